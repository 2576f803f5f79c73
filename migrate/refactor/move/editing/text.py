"""A source under edit, in which what stood at an offset at the start can still be found."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from functools import cached_property

from codemods.move import Splice
from codemods.remove import blocks
from codemods.remove_lines import Lines
from migrate.syntax.parse import parse


class Parsed:
    def __init__(self, code: str) -> None:
        self.code = code

    @cached_property
    def tree(self) -> ast.Module:
        return parse(self.code)

    @cached_property
    def lines(self) -> Lines:
        return Lines(self.code)

    def start(self, statement: ast.stmt) -> int:
        return self.lines.span(statement)[0]

    def statement_at(self, offset: int) -> tuple[ast.stmt, list[ast.stmt]] | None:
        """The statement that starts at an offset, and its block. None in a string."""
        pending = [self.tree.body]
        for body in pending:
            for statement in body:
                start, end = self.lines.span(statement)
                if start == offset:
                    return statement, body
                if start < offset < end:
                    pending += blocks(statement)
        return None


class Edited:
    def __init__(self, original: Parsed) -> None:
        self.now = original
        self._made: list[Splice] = []

    def apply(self, splices: Iterable[Splice | None]) -> None:
        """Their offsets are those of the code as it is now."""
        if made := sorted(set(filter(None, splices))):
            self.now = Parsed(spliced(self.now.code, made))
            self._made += reversed(made)

    def find(self, offset: int) -> tuple[ast.stmt, list[ast.stmt]]:
        """The statement that started at an offset of the original, and its block."""
        for start, end, text in self._made:
            offset += len(text) - (end - start) if end <= offset else 0
        found = self.now.statement_at(offset)
        assert found is not None
        return found


def spliced(text: str, splices: Sequence[Splice], start: int = 0, end: int | None = None) -> str:
    """A text, or a part of it, with the splices that lie inside."""
    end = len(text) if end is None else end
    pieces, done = [], start
    for first, last, new in sorted(set(splices)):
        if done <= first and last <= end:
            pieces += [text[done:first], new]
            done = last
    return "".join([*pieces, text[done:end]])
