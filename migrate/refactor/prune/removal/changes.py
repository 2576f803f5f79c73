"""From what goes to a plan: the report with its proofs, and the changes of the files."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from migrate.findings import Finding, Place
from migrate.index.facts import line_of
from migrate.index.symbols import Symbol
from migrate.refactor.prune import proof
from migrate.refactor.prune.liveness import Liveness
from migrate.refactor.prune.members.deletions import Deletion
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.reach.edges import ReachEdge
from migrate.refactor.prune.removal.cascade import Cascade
from migrate.refactor.prune.removal.cuts import Cut, cuts
from migrate.refactor.prune.result import PruneResult
from migrate.references.model import Model
from migrate.resolve.namespaces import module_symbol
from migrate.workspace.changes import FileChange, Plan
from migrate.workspace.memory import collecting_the_new

_Edit = Callable[[Code, dict[str, Cut]], tuple[list[FileChange], list[Finding]]]


def api_notes(cascade: Cascade) -> list[Finding]:
    liveness = cascade.liveness
    return [
        Finding(
            "warning",
            "stops-at-api",
            liveness.model.place_of(symbol),
            f"`{proof.short(liveness, symbol)}` has no use left in the project, but it is API.",
            f"To remove it too: `migrate prune-dead {liveness.describe(symbol)}`.",
        )
        for symbol in cascade.stopped_at_api
    ]


def editing(edits: bool) -> _Edit | None:
    if not edits:
        return None
    from migrate.refactor.prune.removal.edits import edited  # slow to load

    return edited


def removing(cascade: Cascade) -> tuple[PruneResult, dict[str, Cut]]:
    going = [symbol for symbol in cascade.going if not cascade.is_inside_another(symbol)]
    deletions = [one for some in cascade.deletions.values() for one in some]
    return result_of(cascade.liveness, going, deletions, cascade.owned)


def result_of(
    liveness: Liveness,
    going: list[Symbol],
    deletions: Sequence[Deletion] = (),
    owned: Callable[[ReachEdge], ReachEdge] = lambda edge: edge,
) -> tuple[PruneResult, dict[str, Cut]]:
    model, losses, gone = liveness.model, cuts(liveness, going, deletions), set(going)
    removed = [proof.of_dead(liveness, symbol, gone, owned) for symbol in _symbols(model, losses)]
    result = PruneResult(
        removed=tuple(removed),
        kept_imports=tuple(
            (Place(path, line_of(entry.at)), entry.module or entry.name or "")
            for path, cut in losses.items()
            for entry in (*cut.marked, *cut.replaced)
        ),
        unparsed=tuple(
            (Place(path, failure.line), failure.reason)
            for path, failure in sorted(model.files.failures.items())
        ),
        changed_files=tuple(path for path, cut in losses.items() if cut != Cut()),
    )
    return proof.with_assumptions(liveness, result, losses) if losses else result, losses


def _symbols(model: Model, losses: dict[str, Cut]) -> Iterator[Symbol]:
    for path, cut in losses.items():
        yield from (
            [module_symbol(path)]
            if cut.is_whole
            else sorted([*cut.symbols, *cut.members], key=model.place_of)
        )


def planned(
    liveness: Liveness,
    result: PruneResult,
    losses: dict[str, Cut],
    edit: _Edit | None,
    notes: Sequence[Finding] = (),
) -> Plan:
    """Without `edit`, the plan has only its report."""
    if not (edit and losses):
        return Plan(result.report(notes))
    from migrate.refactor.prune.removal.mentions import left_mentions

    model = liveness.model
    with collecting_the_new():
        changes, refusals = edit(liveness.code, losses)
    definitions = [
        symbol
        for symbol in _symbols(model, losses)
        if model.kind(symbol) not in ("import", "parameter", "local")
    ]
    findings = [*notes, *(refusals or left_mentions(liveness, definitions, changes))]
    return Plan(result.report(findings), tuple(changes))
