"""The two versions of the changed files, lined up statement by statement."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from migrate.verify.align.matching import (
    Matcher,
    match_definitions,
    match_loosely,
    match_surely,
    out_of_order,
)
from migrate.verify.align.skeletons import FUNCTIONS, Token
from migrate.verify.align.statements import Block, ParsedFile, StatementNode

_GLOBAL = re.compile(r"global\s")


@dataclass(frozen=True, eq=False)
class Pair:
    old: StatementNode
    new: StatementNode

    @cached_property
    def differences(self) -> list[tuple[Token, Token]]:
        """The tokens that differ, in a pair with equal shapes."""
        if self.old.text == self.new.text:
            return []
        tokens = zip(self.old.skeleton.tokens, self.new.skeleton.tokens, strict=True)
        return [(old, new) for old, new in tokens if old.value != new.value]


class Alignment:
    """Most functions of a changed file are untouched, so they stay closed until they matter."""

    def __init__(self, files: Sequence[tuple[ParsedFile | None, ParsedFile | None]]) -> None:
        self.pairs: list[Pair] = []  # with equal shapes
        self.altered: list[Pair] = []  # with different shapes
        self.displaced: list[Pair] = []  # in another file, or in another order
        self.removed: list[StatementNode] = []
        self.added: list[StatementNode] = []
        self.blocks: list[tuple[Block, Block]] = []
        self.successor: dict[StatementNode, StatementNode] = {}
        self._closed: dict[ParsedFile, list[Pair]] = defaultdict(list)
        self._line_up_modules(files)

    def add_untouched(self, file: ParsedFile) -> None:
        """Take in a file that the change may affect without touching it."""
        self._line_up(file.body, file.body)

    def open(self, words: Iterable[str], file: ParsedFile) -> None:
        """Line up the closed functions, of an old file, that hold any of the words."""
        wanted = set(words)
        for pair in self._closed.pop(file, ()) if wanted else ():
            if pair.old.may_mention(wanted):
                self._compare(pair, eagerly=True)
            else:
                self._closed[pair.old.file].append(pair)

    def _line_up_modules(
        self, files: Sequence[tuple[ParsedFile | None, ParsedFile | None]]
    ) -> None:
        homes = {old: new for old, new in files if old and new}
        pool: Matcher[StatementNode] = Matcher([], [])
        for old, new in files:
            if old and new:
                self.blocks.append((old.body, new.body))
                matcher = match_surely(old.body, new.body)
            else:
                matcher = Matcher(*(file.body.statements if file else [] for file in (old, new)))
            pool.pairs += matcher.pairs
            pool.old += matcher.old
            pool.new += matcher.new
        match_definitions(pool)
        staying: dict[ParsedFile, list[tuple[StatementNode, StatementNode]]] = {
            old: [] for old in homes
        }
        for before, after in pool.pairs:
            if homes.get(before.file) is after.file:
                staying[before.file].append((before, after))
            else:
                self.displaced.append(pair := Pair(before, after))
                self._compare(pair, eagerly=True)
        unmatched: dict[ParsedFile, list[StatementNode]] = defaultdict(list)
        for statement in (*pool.old, *pool.new):
            unmatched[statement.file].append(statement)
        for old, new in homes.items():
            rest = Matcher(unmatched[old], unmatched[new])
            match_loosely(rest)
            self._take(staying[old] + rest.pairs, eagerly=False)
        placed = set(self.successor.values())
        self.removed += (s for s in pool.old if s not in self.successor)
        self.added += (s for s in pool.new if s not in placed)
        self._line_up_methods()

    def _line_up_methods(self) -> None:
        """Those that one class loses and another gets."""
        methods = Matcher(
            *([s for s in some if _is_method(s)] for some in (self.removed, self.added))
        )
        for old, new in methods.by(lambda s: s.shape, _by_name).pairs:
            self.removed.remove(old)
            self.added.remove(new)
            self.displaced.append(pair := Pair(old, new))
            self._compare(pair, eagerly=True)

    def _line_up(self, old: Block, new: Block, *, eagerly: bool = False) -> None:
        self.blocks.append((old, new))
        matcher = match_surely(old, new)
        if not old.is_local:
            match_definitions(matcher)
        match_loosely(matcher)
        self._take(matcher.pairs, eagerly=eagerly)
        self.removed += matcher.old
        self.added += matcher.new

    def _take(self, pairs: list[tuple[StatementNode, StatementNode]], *, eagerly: bool) -> None:
        displaced = {old for old, _ in out_of_order(pairs)}
        for old, new in pairs:
            pair = Pair(old, new)
            if old in displaced:
                self.displaced.append(pair)
            self._compare(pair, eagerly=eagerly or old in displaced)

    def _compare(self, pair: Pair, *, eagerly: bool) -> None:
        old, new = pair.old, pair.new
        self.successor[old] = new
        if not eagerly and isinstance(old.node, FUNCTIONS) and _is_untouched(old, new):
            self._closed[pair.old.file].append(pair)
            return
        eagerly = eagerly or isinstance(old.node, FUNCTIONS)  # its closures share its variables
        same = old.skeleton.shape == new.skeleton.shape
        (self.pairs if same else self.altered).append(pair)
        if [block.part for block in old.blocks] == [block.part for block in new.blocks]:
            for before, after in zip(old.blocks, new.blocks, strict=True):
                self._line_up(before, after, eagerly=eagerly)


def _is_method(statement: StatementNode) -> bool:
    return statement.kind == "method" and statement.block.is_scope


def _by_name(old: StatementNode, new: StatementNode) -> float:
    return old.name == new.name


def _is_untouched(old: StatementNode, new: StatementNode) -> bool:
    node: ast.FunctionDef = old.node
    # The text starts after the first line's indentation, and a `global` binds outside.
    return (
        old.text == new.text
        and node.col_offset == new.node.col_offset
        and not _GLOBAL.search(old.text)
    )
