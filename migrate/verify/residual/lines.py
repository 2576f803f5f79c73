"""Two versions of a file, line by line."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from migrate.findings import FileDiff, Place
from migrate.workspace.tree import Tree


class Hunk(NamedTuple):
    """Lines of the first version, counted from 0, and those that the second has for them."""

    start: int
    end: int
    lines: list[bytes]


def hunks(before: Sequence[bytes], after: Sequence[bytes]) -> list[Hunk]:
    steps = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return [Hunk(a, b, list(after[c:d])) for tag, a, b, c, d in steps if tag != "equal"]


def changed_lines(diff: FileDiff) -> int:
    """Those added and those removed, as a patch counts them."""
    before, after = ((data or b"").splitlines(keepends=True) for data in (diff.before, diff.after))
    # A line that only one side has cannot match, and without those a rename needs no search.
    shared = set(before).intersection(after)
    first, second = ([line for line in lines if line in shared] for lines in (before, after))
    if first == second:
        same = len(first)
    else:
        same = sum(run.size for run in SequenceMatcher(None, first, second).get_matching_blocks())
    return len(before) + len(after) - 2 * same


def carried(place: Place, source: Tree, target: Tree) -> Place:
    """A line of one tree in another, as nearly as can be told."""
    path = place.path
    if source is target or not place.line or path not in source or path not in target:
        return place
    if source.is_oversized(path) or (before := source.read(path)) == (after := target.read(path)):
        return place
    runs = SequenceMatcher(None, before.splitlines(), after.splitlines())
    for _, start, end, new_start, new_end in runs.get_opcodes():
        if start < place.line <= end:
            return Place(path, min(new_start + place.line - start, max(new_end, 1)))
    return place


def merged(ancestor: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Both sides' edits together, or None if they touch the same lines."""
    lines = ancestor.splitlines(keepends=True)
    edits = [one for side in (ours, theirs) for one in hunks(lines, side.splitlines(keepends=True))]
    result: list[bytes] = []
    done = 0
    for start, end, new in sorted(edits, key=lambda hunk: hunk[:2]):
        if start < done:
            return None
        result += (*lines[done:start], *new)
        done = end
    return b"".join((*result, *lines[done:]))
