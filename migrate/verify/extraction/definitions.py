"""Once its calls are inlined, a helper's definition goes too, if nothing else may reach it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from codemods.remove import Removals, remove
from migrate.index.symbols import Symbol
from migrate.infer.values import Class
from migrate.verify.align.statements import StatementNode
from migrate.verify.checks.annotations.changes import postpones_annotations
from migrate.verify.checks.annotations.evaluation import evaluation_fault
from migrate.verify.extraction.versions import functions_of
from migrate.verify.side import Side
from migrate.workspace.changes import FileChange

if TYPE_CHECKING:
    from migrate.refactor.prune.liveness import Liveness


def without_unreached(
    side: Side, edits: list[FileChange], helpers: Sequence[StatementNode], *, are_new: bool
) -> list[FileChange]:
    """`edits` inline the calls. An old helper that may be API is left to the check of removals."""
    from migrate.refactor.prune.liveness import Liveness

    if are_new:
        helpers = [helper for helper in helpers if not _has_faulty_annotation(side, helper)]
    else:
        helpers = [one for one in helpers if _is_private(one.name or "")]
    if not helpers:
        return edits
    flat = side.with_tree(side.tree.with_changes(edits))
    helpers = [functions_of(flat.file(one.file.path))[one.qualified_name, 0] for one in helpers]
    liveness = Liveness(flat.model, named=[flat.symbol(one) for one in helpers if are_new])
    going = {flat.symbol(helper): helper for helper in helpers}
    while reached := [s for s in going if _may_be_reached(liveness, s, going)]:
        going = {symbol: helper for symbol, helper in going.items() if symbol not in reached}
    changes = {edit.path: edit for edit in edits}
    for file in dict.fromkeys(helper.file for helper in going.values()):
        removals = Removals(statements={one.node for one in going.values() if one.file is file})
        after = file.source.text.encode(remove(file.code, file.tree, removals))
        changes[file.path] = FileChange(file.path, side.tree.read(file.path), after)
    return list(changes.values())


def _is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def _may_be_reached(liveness: Liveness, helper: Symbol, going: Collection[Symbol]) -> bool:
    """As for a rename, a lookup counts against a private name only if something ties them.

    A string that spells the name does, and so does a pattern that fits it, or a listing.
    """
    model, graph, is_private = liveness.model, liveness.graph, _is_private(helper.name)
    cls = Class(model.files[helper.path], helper.scope)
    escaped = list(graph.escapes.past_the_search(cls)) if helper.scope and is_private else []
    for edge in liveness.edges(helper):
        site = model.sites.at(model.files[edge.path], edge.site) if edge.site >= 0 else None
        is_blind = is_private and site and graph.computed_names.picks_blindly(site, helper.name)
        if not (is_blind or edge in escaped or edge.source in going):
            if edge.source is None or not liveness.is_dead(edge.source):
                return True
    return False


def _has_faulty_annotation(side: Side, helper: StatementNode) -> bool:
    hints = () if postpones_annotations(helper.file) else helper.skeleton.annotations
    return any(evaluation_fault(side, helper, hint) for hint in hints if hint)
