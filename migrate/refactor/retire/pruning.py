"""Prune what folding leaves, and fold the blocks that pruning leaves with only `pass`."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any, NamedTuple, cast

from migrate.findings import Finding, Place
from migrate.index.symbols import Symbol
from migrate.refactor.prune.leftovers import counterparts, in_sequence, line_map, prune_after
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.retire.units import Definition, Units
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
    later, edits = _without_new_pass(model, changes, plan.changes)
    if later is None or not edits:
        return found
    more = pruned(later, edits, api, kept=[*counterparts(model, later, kept)])
    back = line_map(model, later)
    rows = [row | {"line": back(Place(row["path"], row["line"])).line} for row in more.removed]
    findings = [
        one if one.rule == "still-named" else replace(one, place=back(one.place))
        for one in more.findings
    ]
    return Pruned(
        in_sequence(plan.changes, more.changes),
        [*removed, *rows],
        [*found.findings, *findings],
        found.summary,
    )


def new_lines(old: bytes, new: bytes) -> set[int]:
    """The lines of a file that its earlier version lacks, indentation aside."""
    before, after = ([row.strip() for row in data.splitlines()] for data in (old, new))
    blocks = SequenceMatcher(None, before, after).get_opcodes()
    return {
        n + 1 for kind, _, _, start, end in blocks if kind != "equal" for n in range(start, end)
    }


def _without_new_pass(
    model: Model, folds: Sequence[FileChange], changes: Sequence[FileChange]
) -> tuple[Model | None, list[FileChange]]:
    folded, fresh = model.tree.with_changes(folds), {}
    for change in changes:
        if change.after is not None and change.path.endswith(".py"):
            old, rows = folded.read(change.path), change.after.splitlines()
            if change.after.count(b"pass") > old.count(b"pass"):
                lines = new_lines(old, change.after)
                fresh[change.path] = {n for n in lines if rows[n - 1].endswith(b"pass")}
    if not any(fresh.values()):
        return None, []
    later = Model(replace(model.project, tree=model.tree.with_changes(changes)), like=model)
    units = Units(Code(later))
    for path, lines in fresh.items():
        for node in ast.walk(units[path].tree):
            if isinstance(node, ast.Pass) and node.lineno in lines:
                if not isinstance(units[path].parent(node), Definition):
                    units[path].folding.removed.add(node)
    return later, units.changes()
