"""Prune what folding leaves, and tidy up after the pruning."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

from migrate.findings import Finding, Place
from migrate.index.symbols import Symbol
from migrate.refactor.prune.leftovers import counterparts, in_sequence, line_map, prune_after
from migrate.refactor.retire.tidying import tidied, with_imports_marked
from migrate.references.model import Model
from migrate.workspace.changes import FileChange
from migrate.workspace.settings import ApiLevel

Row = dict[str, Any]  # of the report's "removed"


class Pruned(NamedTuple):
    changes: tuple[FileChange, ...]
    removed: list[Row]
    findings: list[Finding]
    summary: tuple[str, ...]


def pruned(
    model: Model,
    changes: Sequence[FileChange],
    api: ApiLevel | None,
    *,
    retired: Sequence[Symbol] = (),
    kept: Sequence[Symbol] = (),
    orphans: Sequence[Symbol] = (),
) -> Pruned:
    """Pruning may empty a block, whose test may be the last use of something else."""
    plan = prune_after(model, changes, retired=retired, kept=kept, orphans=orphans, api=api)
    removed = cast("list[Row]", plan.report.data.get("removed", []))
    found = Pruned(plan.changes, removed, list(plan.report.findings), plan.report.summary)
    later, edits = tidied(model, changes, plan.changes)
    if not edits:
        marked = (with_imports_marked(model, later, change) for change in plan.changes)
        return found._replace(changes=tuple(marked))
    more = pruned(later, edits, api, kept=[*counterparts(model, later, kept)])
    back = line_map(model, later)
    rows = [row | {"line": back(Place(row["path"], row["line"])).line} for row in more.removed]
    findings = [
        one if one.rule == "still-named" else replace(one, place=back(one.place))
        for one in more.findings
    ]
    whole = in_sequence(plan.changes, more.changes)
    last = Model(replace(model.project, tree=model.tree.with_changes(whole)), like=later)
    marked = (with_imports_marked(model, last, change) for change in whole)
    return Pruned(tuple(marked), [*removed, *rows], [*found.findings, *findings], found.summary)
