"""Guessing which statement, and which file, became which.

A wrong guess can fail a good change but never pass a bad one: every pair is checked afterwards.
"""

from __future__ import annotations

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from typing import Generic, TypeVar

from migrate.verify.align.skeletons import DEFINITIONS
from migrate.verify.align.statements import Block, ParsedFile, StatementNode

_Item = TypeVar("_Item")
_MAX_COMPARISONS = 10_000
_WORD = re.compile(r"\w+")


class Matcher(Generic[_Item]):
    """Pairs off two lists in rounds, from the surest evidence to the weakest."""

    def __init__(self, old: Sequence[_Item], new: Sequence[_Item]) -> None:
        self.old, self.new = list(old), list(new)
        self.pairs: list[tuple[_Item, _Item]] = []

    def by(
        self,
        key: Callable[[_Item], object],
        likeness: Callable[[_Item, _Item], float] | None = None,
        at_least: float = 0,
    ) -> Matcher[_Item]:
        """Pair items with equal keys: the most alike first, else in order."""
        if not (self.old and self.new):
            return self
        groups: dict[object, tuple[list[_Item], list[_Item]]] = defaultdict(lambda: ([], []))
        for side, items in enumerate((self.old, self.new)):
            for item in items:
                if (value := key(item)) is not None:
                    groups[value][side].append(item)
        taken: set[int] = set()
        for old, new in groups.values():
            if likeness and (at_least or len(old) * len(new) > 1) and _is_few(old, new):
                scored = [(likeness(a, b), a, b) for a in old for b in new]
                scored.sort(key=lambda entry: -entry[0])
                candidates = [(a, b) for score, a, b in scored if score >= at_least]
            else:
                candidates = [] if at_least else list(zip(old, new, strict=False))
            for a, b in candidates:
                if id(a) not in taken and id(b) not in taken:
                    taken |= {id(a), id(b)}
                    self.pairs.append((a, b))
        self.old = [item for item in self.old if id(item) not in taken]
        self.new = [item for item in self.new if id(item) not in taken]
        return self


def match_files(deleted: Sequence[ParsedFile], added: Sequence[ParsedFile]) -> Matcher[ParsedFile]:
    def by_path(old: ParsedFile, new: ParsedFile) -> float:
        return SequenceMatcher(None, old.path, new.path).ratio()

    def shapes(file: ParsedFile) -> tuple[int, ...]:
        return tuple(statement.shape for statement in file.body.statements)

    def by_content(old: ParsedFile, new: ParsedFile) -> float:
        return _overlap(_words(old.code), _words(new.code)) + by_path(old, new) / 10

    matcher = Matcher(deleted, added)
    matcher.by(lambda file: (file.code, file.path.rpartition("/")[2]), by_path)
    matcher.by(lambda file: file.code.strip() or None, by_path)
    matcher.by(lambda file: shapes(file) or file.path.rpartition("/")[2], by_content)
    matcher.by(lambda file: file.path.rpartition(".")[2], by_content, at_least=0.7)
    return matcher.by(
        lambda file: None if file.code.strip() else file.path.rpartition("/")[0], by_path
    )


def match_surely(old: Block, new: Block) -> Matcher[StatementNode]:
    """The pairs of two blocks that no statement of another file could have a better claim to."""
    matcher = Matcher(old.statements, new.statements)
    if _keeps_its_order(old.statements, new.statements):
        matcher.pairs, matcher.old, matcher.new = list(zip(matcher.old, matcher.new)), [], []  # noqa: B905
        return matcher
    if old.is_local:
        return _match_in_order(matcher)
    matcher.by(lambda statement: statement.text)
    matcher.by(lambda s: (s.name, s.shape) if s.name else None)
    return matcher.by(lambda s: None if s.name else s.shape, _likeness)


def match_definitions(matcher: Matcher[StatementNode]) -> None:
    """Pair what is left of one block, or of the top level of all files."""

    def by_shape_and_home(old: StatementNode, new: StatementNode) -> float:
        return _likeness(old, new) + 2 * (old.name == new.name) + (old.file.path == new.file.path)

    matcher.by(lambda s: (s.name, s.shape) if s.name else None, by_shape_and_home)
    # A value that differs only in its names is more often another one than a renamed one.
    matcher.by(lambda s: (s.file.path, s.name) if s.target else None)
    matcher.by(lambda s: (s.file.path, s.name) if s.kind == "class" else None, _lost_members, 1)
    matcher.by(lambda s: (s.file.path, s.shape) if s.name else None, by_shape_and_home)
    matcher.by(lambda s: (s.file.path, s.name, type(s.node)) if s.name else None)
    matcher.by(lambda s: s.shape if s.name else None, by_shape_and_home)
    matcher.by(lambda s: (s.name, type(s.node)) if s.name else None, by_shape_and_home)
    matcher.by(lambda s: type(s.node) if isinstance(s.node, DEFINITIONS) else None, _likeness, 0.6)
    matcher.by(lambda s: None if s.name else ast.dump(s.node))
    matcher.by(lambda s: _slot(s) if isinstance(s.node, DEFINITIONS) else None, _like_built, 0.8)
    matcher.by(lambda s: None if s.name else (s.shape, *_WORD.findall(s.text)[:1]), _likeness)


def match_loosely(matcher: Matcher[StatementNode]) -> None:
    """Pair statements that are merely alike, so that a report can show what changed in them."""
    matcher.by(lambda s: None if isinstance(s.node, DEFINITIONS) else type(s.node), _likeness, 0.5)
    matcher.by(lambda s: None if s.name else (type(s.node), s.position))
    matcher.by(lambda s: _slot(s)[1:] if s.block.is_local else None, _like_built, 0.8)


def out_of_order(
    pairs: Sequence[tuple[StatementNode, StatementNode]],
) -> list[tuple[StatementNode, StatementNode]]:
    """The fewest pairs, definitions for choice, without which the rest keep their order."""
    ordered = sorted(pairs, key=lambda pair: pair[0].position)
    positions = [new.position for _, new in ordered]
    if positions == sorted(positions):
        return []
    best: list[
        tuple[int, int]
    ] = []  # the weight of the best run that ends here, and its last but one
    for index, (old, _) in enumerate(ordered):
        earlier = ((best[i][0], i) for i in range(index) if positions[i] < positions[index])
        weight, previous = max(earlier, default=(0, -1))
        cost = 1 if isinstance(old.node, DEFINITIONS) else 2 if old.name else len(ordered) * 2
        best.append((weight + cost, previous))
    kept, index = set(), max(range(len(best)), key=best.__getitem__)
    while index >= 0:
        kept.add(index)
        index = best[index][1]
    return [pair for index, pair in enumerate(ordered) if index not in kept]


def _keeps_its_order(old: list[StatementNode], new: list[StatementNode]) -> bool:
    if len(old) != len(new):
        return False
    before, after = [s.name or "" for s in old], [s.name or "" for s in new]
    if before != after and sorted(before) == sorted(after):
        return False
    return all(
        (a.name == b.name and a.name and type(a.node) is type(b.node))
        or a.text == b.text
        or a.shape == b.shape
        for a, b in zip(old, new, strict=True)
    )


def _match_in_order(matcher: Matcher[StatementNode]) -> Matcher[StatementNode]:
    old, new = matcher.old, matcher.new
    # Of two neighbours with one shape, the one that stays is told by its text.
    kept = {s.text for s in old} & {s.text for s in new} if len(old) != len(new) else set()
    before, after = ([(s.shape, s.text in kept and s.text) for s in some] for some in (old, new))
    runs = SequenceMatcher(None, before, after, autojunk=False)
    matcher.old, matcher.new = [], []
    for tag, a, a_end, b, b_end in runs.get_opcodes():
        if tag == "equal":
            matcher.pairs += zip(old[a:a_end], new[b:b_end], strict=True)
            continue
        gap = Matcher(old[a:a_end], new[b:b_end])
        gap.by(lambda s: tuple(s.skeleton.shape) if s.blocks else None, _likeness)
        if len(gap.old) == len(gap.new) == 1 and not isinstance(gap.old[0].node, ast.AnnAssign):
            gap.by(lambda s: type(s.node))
        matcher.pairs += gap.pairs
        matcher.old += gap.old
        matcher.new += gap.new
    return matcher.by(lambda s: s.shape, _likeness, at_least=0.5)


def _lost_members(old: StatementNode, new: StatementNode) -> float:
    """A class that only loses members may come to look like any other small one."""
    before, after = ({member.text for member in s.blocks[0].statements} for s in (old, new))
    return float(after < before)


def _likeness(old: StatementNode, new: StatementNode) -> float:
    names = SequenceMatcher(None, old.name or "", new.name or "").ratio()
    return _overlap(_words(old.text), _words(new.text)) + names / 10


def _slot(statement: StatementNode) -> tuple[object, ...]:
    return statement.file.path, statement.position, type(statement.node)


def _like_built(old: StatementNode, new: StatementNode) -> float:
    """Whatever its names are, as when a small function is renamed throughout and edited."""
    before, after = (Counter(type(n).__name__ for n in ast.walk(s.node)) for s in (old, new))
    return _overlap(before, after)


def _words(text: str) -> Counter[str]:
    return Counter(_WORD.findall(text))


def _overlap(old: Counter[str], new: Counter[str]) -> float:
    return 2 * (old & new).total() / ((old.total() + new.total()) or 1)


def _is_few(old: Sequence[object], new: Sequence[object]) -> bool:
    return len(old) * len(new) <= _MAX_COMPARISONS
