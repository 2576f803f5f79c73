"""`prune-dead`: which definitions go, the edits, and the report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial

from migrate.errors import MigrateError
from migrate.findings import Finding, Place, Report, counted
from migrate.index.facts import line_of
from migrate.index.outline import Outline
from migrate.index.symbols import MODULE_ITSELF, Symbol
from migrate.refactor.prune import proof
from migrate.refactor.prune.liveness import Liveness
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.removal.cascade import Cascade, with_contents
from migrate.refactor.prune.removal.cuts import Cut, cuts, worth_removing
from migrate.refactor.prune.sweep import Sweep, newly_dead, read_everything, sweep
from migrate.refactor.prune.sweep_cache import SweepCache
from migrate.references.lookup import find_symbols
from migrate.references.model import Model
from migrate.resolve.namespaces import module_symbol
from migrate.workspace.changes import FileChange, Plan
from migrate.workspace.git import GitError, git, resolve_commit
from migrate.workspace.memory import collecting_the_new, without_collection
from migrate.workspace.parallel import Background
from migrate.workspace.project import Project
from migrate.workspace.settings import ApiLevel
from migrate.workspace.tree import revision_tree

COMMAND = "prune-dead"
_Edit = Callable[[Code, dict[str, Cut]], tuple[list[FileChange], list[Finding]]]


def plan_prune(
    project: Project,
    symbols: Sequence[str] = (),
    *,
    api: ApiLevel | None = None,
    since: str | None = None,
    edits: bool = True,
) -> Plan:
    """Without `edits` the plan has only its report, which is much faster to make."""
    if symbols and since is not None:
        raise MigrateError("Give either symbols or --since, not both.")
    # With `edits`, or another revision, there is more to a plan than its report.
    cache = SweepCache(project, api) if not symbols and since is None and not edits else None
    if cache and (report := cache.recall()):
        return Plan(report)
    with without_collection():
        model = Model(project)
        if symbols:
            with model.search.looking_ahead():
                return _targeted(model, symbols, api, edits)
        if since is not None:
            return _since(model, since, api, edits)
        liveness = Liveness(model, api)
        found = sweep(liveness)
        plan = _plan(liveness, worth_removing(liveness, found.dead), _editing(edits), found=found)
        if cache:
            cache.keep(plan.report, found.consulted | model.library.consulted())
        return plan


def named_definitions(model: Model, spelled: str) -> list[Symbol]:
    """What a SYMBOL names, if that is something with a verdict of its own."""
    found = find_symbols(model, spelled)
    for symbol in found:
        if symbol.scope == MODULE_ITSELF and model.files.get(symbol.path) is None:
            problem = "does not parse" if symbol.path in model.tree else "is a folder"
            raise MigrateError(f"`{spelled}` {problem}. Name a module or a definition.")
        if symbol.scope >= 0 and symbol.scope not in Outline(model.files[symbol.path]).containers:
            raise MigrateError(
                f"{model.place_of(symbol)}: `{spelled}` is inside a function, and lives and dies "
                "with it. Name the function."
            )
    return found


def _targeted(model: Model, spelled: Sequence[str], api: ApiLevel | None, edits: bool) -> Plan:
    named = [symbol for one in spelled for symbol in named_definitions(model, one)]
    named = with_contents(Liveness(model, api), [*named, *_modules_inside(model, named)])
    liveness = Liveness(model, api, named=named)
    with model.prefetching(liveness.graph.prefetch):
        return _plan_named(liveness, named, edits)


def _plan_named(liveness: Liveness, named: list[Symbol], edits: bool) -> Plan:
    model = liveness.model
    if held := [s for s in named if not (liveness.is_unheld(s) or liveness.is_dead(s))]:
        modules = {symbol.path for symbol in held if symbol.scope == MODULE_ITSELF}
        held = [s for s in held if s.scope == MODULE_ITSELF or s.path not in modules]
        findings = tuple(proof.refusal(liveness, symbol) for symbol in held)
        kept = [
            proof.entry(liveness, symbol, f"{finding.place}: {finding.message}")
            for symbol, finding in zip(held, findings, strict=True)
        ]
        data = {
            "removed": [],
            **{
                rule: [e for e, f in zip(kept, findings, strict=True) if f.rule == rule]
                for rule in ("live", "unproven")
            },
        }
        return Plan(Report(COMMAND, "Not proven dead.", findings=findings, data=data))
    if not edits:
        return _with_cascade(liveness, named, None)
    from migrate.refactor.prune.removal.edits import edited, standing_by

    with closing(standing_by(worthwhile=model.search.is_large)) as editor:
        return _with_cascade(liveness, named, partial(edited, editor=editor))


def _with_cascade(liveness: Liveness, named: list[Symbol], edit: _Edit | None) -> Plan:
    model, cascade = liveness.model, Cascade(liveness, named)
    notes = [
        Finding(
            "warning",
            "stops-at-api",
            model.place_of(symbol),
            f"`{proof.short(liveness, symbol)}` has no use left in the project, but it is API.",
            f"To remove it too: `migrate prune-dead {liveness.describe(symbol)}`.",
        )
        for symbol in cascade.stopped_at_api
    ]
    return _plan(liveness, list(cascade.going), edit, notes=notes)


def _editing(edits: bool) -> _Edit | None:
    if not edits:
        return None
    from migrate.refactor.prune.removal.edits import edited  # slow to load

    return edited


def _modules_inside(model: Model, named: list[Symbol]) -> Iterator[Symbol]:
    """Naming a package names all its modules."""
    for symbol in named:
        if symbol.scope == MODULE_ITSELF and symbol.path.endswith("__init__.py"):
            folder = symbol.path.removesuffix("__init__.py")
            inside = [path for path in model.tree.python_paths() if path.startswith(folder)]
            for path in inside:
                yield from named_definitions(model, f"{path}:") if path != symbol.path else ()


def _since(model: Model, revision: str, api: ApiLevel | None, edits: bool) -> Plan:
    before, liveness = Liveness(_base_model(model, revision), api), Liveness(model, api)
    read_everything(liveness)
    # In a process of its own, so that the proofs about the two versions do not add up in memory.
    sweeping = Background(
        lambda: worth_removing(liveness, sweep(liveness).dead), worthwhile=model.search.is_large
    )
    with closing(sweeping):
        fresh = newly_dead(liveness, before, sweeping.result())
    return _plan(liveness, list(Cascade(liveness, fresh).going), _editing(edits))


def _base_model(model: Model, revision: str) -> Model:
    """The project where the work tree's history leaves the revision's."""
    project = model.project
    commit = resolve_commit(project.tree.root, revision)
    with suppress(GitError):  # a shallow clone may hold both commits and not their ancestor
        commit = git(project.tree.root, "merge-base", commit, "HEAD").decode().strip()
    tree = revision_tree(project.tree.root, commit, like=project.tree)
    return Model(replace(project, tree=tree.without(project.settings.exclude)), like=model)


def _plan(
    liveness: Liveness,
    going: list[Symbol],
    edit: _Edit | None,
    *,
    found: Sweep | None = None,
    notes: Sequence[Finding] = (),
) -> Plan:
    """Without `edit`, the plan has only its report."""
    found = found or Sweep()
    model, losses = liveness.model, cuts(liveness, going)
    removed = [
        symbol
        for path, cut in losses.items()
        for symbol in (
            [module_symbol(path)] if cut.is_whole else sorted(cut.symbols, key=model.place_of)
        )
    ]
    gone = set(going)
    proofs = [proof.Proof(liveness, symbol, gone) for symbol in removed]
    findings = [
        *(one.finding() for one in proofs),
        *notes,
        *_kept_imports(losses),
        *_unparsed(model),
    ]
    changes: list[FileChange] = []
    if edit and losses:
        from migrate.refactor.prune.removal.mentions import left_mentions

        with collecting_the_new():
            changes, refusals = edit(liveness.code, losses)
        definitions = [symbol for symbol in removed if model.kind(symbol) != "import"]
        findings += refusals or left_mentions(liveness, definitions, changes)
    unproven = [(symbol, proof.doubt(liveness, symbol)[0]) for symbol in found.unproven]
    findings += _kept(liveness, found, unproven)
    assumed = proof.assumptions(liveness, list(losses))
    data = {
        "removed": [one.data() for one in proofs],
        "unproven": [proof.entry(liveness, symbol, reason) for symbol, reason in unproven],
        "only_tested": [proof.entry(liveness, s, "only tests reach it") for s in found.only_tested],
        "unreached_modules": [
            proof.entry(liveness, module_symbol(path), "nothing imports or runs it")
            for path in found.unreached_modules
        ],
        "assumptions": assumed,
        "changed_files": [path for path, cut in losses.items() if cut != Cut()],
    }
    summary = tuple(f"Assumed: {assumption}." for assumption in assumed)
    report = Report(COMMAND, _headline(model, removed), summary, tuple(findings), data)
    return Plan(report, tuple(changes))


def _headline(model: Model, removed: list[Symbol]) -> str:
    if not removed:
        return "No dead code to remove."
    kinds = Counter(map(model.kind, removed))
    plurals = {"class": "classes", "property": "properties"}
    parts = [
        f"{n:,} {plurals.get(kind, f'{kind}s') if n > 1 else kind}"
        for kind, n in kinds.most_common()
    ]
    return f"Proven dead: {', '.join(parts)}, in {counted(len({s.path for s in removed}), 'file')}."


def _kept(
    liveness: Liveness, found: Sweep, unproven: list[tuple[Symbol, str]]
) -> Iterator[Finding]:
    place = liveness.model.place_of
    for symbol, reason in unproven:
        message = f"`{proof.short(liveness, symbol)}` stays: {reason}."
        yield Finding(
            "note", "unproven", place(symbol), message, "`migrate why SYMBOL` shows the chain."
        )
    for symbol in found.only_tested:
        message = f"`{proof.short(liveness, symbol)}` stays, though only tests reach it."
        yield Finding("note", "only-tested", place(symbol), message, "Remove its tests to free it.")
    for path in found.unreached_modules:
        yield Finding(
            "note",
            "unreached-module",
            Place(path),
            "nothing imports or runs this module.",
            "`migrate prune-dead PATH` removes a module.",
        )


def _kept_imports(losses: dict[str, Cut]) -> Iterator[Finding]:
    for path, cut in losses.items():
        for entry in (*cut.marked, *cut.replaced):
            yield Finding(
                "note",
                "kept-import",
                Place(path, line_of(entry.at)),
                f"`{entry.module or entry.name}` stays imported, as other code may count on that.",
                "Delete the line if none does.",
            )


def _unparsed(model: Model) -> Iterator[Finding]:
    for path, failure in sorted(model.files.failures.items()):
        yield Finding(
            "warning",
            "unparsed",
            Place(path, failure.line),
            f"does not parse ({failure.reason}), so each word in it counts as a possible use.",
            "Mend it, or leave it out with `exclude` in the settings.",
        )
