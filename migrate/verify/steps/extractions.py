"""The steps that take extractions out of the head, and make inlinings in the base."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from migrate.verify.change import Change
from migrate.verify.comparison import Comparison, Options
from migrate.verify.extraction.edited import extracted_in_base
from migrate.verify.extraction.flattening import Flattened, edits_for, flattened
from migrate.verify.rename_map import RenameMap
from migrate.verify.side import Side
from migrate.verify.steps.step import Step
from migrate.workspace.tree import Tree


def extractions(comparison: Comparison, change: Change, options: Options) -> Step | None:
    if not (paths := _paths(change)):
        return None
    base, head = _sides(comparison, change)
    inlined = list(flattened(base, head, paths, _inverse(change.rename_map)))
    taken = {base.describe(one.caller) for one in inlined}
    found = flattened(head, base, [(new, old) for old, new in paths], change.rename_map)
    extracted = [one for one in found if head.describe(one.caller) not in taken]
    if not inlined and not extracted:
        return None
    step = _described(_callers(head, extracted), _callers(base, inlined))
    made = edits_for(base, head, inlined, are_new=False)
    return replace(step, base=made, head=edits_for(head, base, extracted, are_new=True))


def edited_extractions(comparison: Comparison, change: Change, options: Options) -> Step | None:
    """A block was extracted and also changed. Extracted as it was, it shows just that change."""
    paths = [old for old, new in _paths(change) if old == new]
    if not paths or not change.alignment.added:
        return None
    edits, callers = extracted_in_base(*_sides(comparison, change), paths)
    return replace(_described(callers, {}), base=edits) if edits else None


def _paths(change: Change) -> list[tuple[str, str]]:
    """The old and new path of each changed file but notebooks, if any statement is left over."""
    alignment = change.alignment
    is_left = alignment.altered or alignment.added or alignment.removed
    return [
        (old.path, new.path)
        for old, new in change.counterpart.items()
        if is_left and old is not new and not new.path.endswith(".ipynb")
    ]


def _sides(comparison: Comparison, change: Change) -> tuple[Side, Side]:
    """The first comparison has taken the aliases out of its trees."""

    def as_written(side: Side, tree: Tree) -> Side:
        paths = (p for p in comparison.origin.paths if p.endswith(".py") and p in tree)
        is_same = all(p in side.tree and side.tree.read(p) == tree.read(p) for p in paths)
        return side if is_same else side.with_tree(tree)

    return as_written(change.base, comparison.base.tree), as_written(change.head, comparison.head)


def _inverse(renames: RenameMap) -> RenameMap:
    back = RenameMap()
    for old, news in renames.names.items():
        for new in news:
            back.add(new, old)
    return back


def _callers(side: Side, found: Sequence[Flattened]) -> dict[str, list[str]]:
    callers: defaultdict[str, list[str]] = defaultdict(list)
    for one in found:
        for helper in one.helpers:
            callers[side.describe(helper)].insert(0, side.describe(one.caller))
    return callers


def _described(extracted: Mapping[str, list[str]], inlined: Mapping[str, list[str]]) -> Step:
    """Each leads from a helper to its callers."""
    summary = [f"extracted {name} from {', '.join(some)}" for name, some in extracted.items()]
    summary += [f"inlined {name} into {', '.join(some)}" for name, some in inlined.items()]
    rows = {
        key: [{"symbol": name, "callers": some} for name, some in callers.items()]
        for key, callers in (("extracted", extracted), ("inlined", inlined))
    }
    return Step(summary, data=rows)
