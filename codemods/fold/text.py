"""A source's text: brackets, clauses and indentation, and which of its parts are dropped."""

from __future__ import annotations

import ast
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from codemods.remove_lines import Lines

Span = tuple[int, int]
Edit = tuple[int, int, str]
# Gives a text at the same offsets, with comments blanked and each string a run of `"`.
Mask = Callable[[str], str]

_SPACE = " \t\f\r\n\\"
_LINE_START = re.compile(r"\A|(?<=\n)|(?<=\r)(?!\n)")
_TOKEN = re.compile(r"[^\s;\\]")


class Clause(NamedTuple):
    """One of `if`, `elif`, `else`, `case`, `except` and their like, with its block."""

    top: int  # the start of the line of the first comment that heads it, or else of its own
    start: int
    colon: int
    end: int  # of its last line, before the line break
    indent: str
    body: list[ast.stmt]
    test: ast.expr | None = None


class Text(Lines):
    def __init__(self, source: str, mask: Mask) -> None:
        super().__init__(source)
        self.source, self.mask, self.bare = source, mask, mask(source)
        found = re.search(r":[ \t]*[\r\n]+([ \t]+)\S", self.bare)
        self.step = found[1] if found else "    "
        self.quote = "'" if source.count("'") > 2 * source.count('"') else '"'
        self._marks: dict[Span, bool] = {}

    def drop(self, span: Span) -> None:
        self._marks[span] = True

    def keep(self, span: Span) -> None:
        """Make an exception inside what is dropped."""
        self._marks[span] = False

    def marks(self) -> Marks:
        return Marks(self._marks)

    def forget_marks(self) -> None:
        self._marks = {}

    def spliced(self, start: int, end: int, edits: Iterable[Edit]) -> str:
        pieces = []
        for first, last, text in sorted(edits, key=lambda edit: edit[:2]):
            if first >= start or last > start:  # else it lies within what has gone
                pieces += [self.source[start : max(start, first)], text]
                start = last
        return "".join([*pieces, self.source[start:end]])

    def bracketed(self, node: ast.expr, parent: ast.AST) -> Span:
        """An expression with the brackets that group it, and not those of a call."""
        start, end = self.span(node)
        limit = self.span(parent)[1] if isinstance(parent, ast.Call) else len(self.source) + 1
        while True:
            before, after = self._skip(start - 1, -1), self._skip(end, 1)
            if self.source[max(before, 0) : before + 1] + self.source[after : after + 1] != "()":
                return start, end
            if after + 1 == limit or isinstance(parent, ast.ClassDef):
                return start, end
            start, end = before, after + 1

    def has_comment(self, start: int, end: int) -> bool:
        return any(self.source[i] == "#" and self.bare[i] == " " for i in range(start, end))

    def line_at(self, offset: int) -> int:
        return min(bisect_right(self.starts, offset) - 1, self.last)

    def extent(self, statement: ast.stmt) -> Span:
        """A statement with its decorators, and the comments that are indented into its body."""
        start, end = self.span(statement)
        if (first := self.first_line(statement)) < statement.lineno:
            start = self.starts[first] + len(self.indent(first))
        if hasattr(statement, "body") or hasattr(statement, "cases"):
            end = self.end_of(self.comments_below(statement))
        return start, end

    def has_line_alone(self, statement: ast.stmt) -> bool:
        start, end = self.span(statement)
        rest = self.bare[end : self.end_of(statement.end_lineno or 0)]
        return not (self.bare[self.starts[statement.lineno] : start] + rest).strip()

    def clause(self, after: int, body: list[ast.stmt], test: ast.expr | None = None) -> Clause:
        """The clause whose keyword is the first token from an offset on."""
        found = _TOKEN.search(self.bare, after)
        assert found
        line = top = self.line_at(found.start())
        while self.starts[top - 1] > after and self.is_comment(top - 1):
            top -= 1
        indent, last = self.indent(line), body[-1].end_lineno or 0
        for below in range(last + 1, self.last + 1):
            if self.is_comment(below) and len(self.indent(below)) > len(indent):
                last = below
            elif not self.is_blank(below):
                break
        colon = self.bare.rindex(":", 0, self.extent(body[0])[0])
        return Clause(self.starts[top], found.start(), colon, self.end_of(last), indent, body, test)

    def clauses(self, node: Any) -> list[Clause]:
        """Those of an `if` with its `elif`s, of a loop, a `with` or a `try`."""
        found = [self.clause(self.span(node)[0], node.body, getattr(node, "test", None))]
        while isinstance(node, ast.If) and self._is_elif(node.orelse):
            node = node.orelse[0]
            assert isinstance(node, ast.If)
            found.append(self.clause(found[-1].end, node.body, node.test))
        handled = [handler.body for handler in getattr(node, "handlers", ())]
        for body in (*handled, getattr(node, "orelse", ()), getattr(node, "finalbody", ())):
            if body:
                found.append(self.clause(found[-1].end, list(body)))
        return found

    def shifted(self, text: str, old: str, new: str) -> str:
        """Whole lines at another indentation. Those inside a string stay as they are."""
        starts = [found.start() for found in _LINE_START.finditer(self.mask(text))]
        rows = (text[a:b] for a, b in zip(starts, [*starts[1:], len(text)], strict=True))
        return "".join(
            new + row[len(old) :] if row.strip() and row.startswith(old) else row for row in rows
        )

    def without(self, spans: Sequence[Span], gone: set[int]) -> list[Edit]:
        """The edits that take some items out of a list with commas."""
        kept = [number for number in range(len(spans)) if number not in gone]
        for number in gone:
            self.drop(spans[number])
        if not kept:
            closing = self._skip(spans[-1][1], 1)
            closing = self._skip(closing + 1, 1) if self.source[closing] == "," else closing
            return [(self._skip(spans[0][0] - 1, -1) + 1, closing, "")]
        edits = [(spans[n][0], spans[n + 1][0], "") for n in gone if n < kept[-1]]
        if kept[-1] < len(spans) - 1:
            edits.append((spans[kept[-1]][1], spans[-1][1], ""))
        return edits

    def _is_elif(self, body: list[ast.stmt]) -> bool:
        is_if = len(body) == 1 and isinstance(body[0], ast.If)
        return is_if and self.source.startswith("elif", self.span(body[0])[0])

    def _skip(self, at: int, step: int) -> int:
        while 0 <= at < len(self.source) and (self.source[at] in _SPACE or self.bare[at] == " "):
            at += step
        return at


class Marks:
    """Which offsets of a source are dropped."""

    def __init__(self, marks: dict[Span, bool]) -> None:
        self._marks = sorted(marks.items(), key=lambda mark: mark[0][1] - mark[0][0])
        self.spans = sorted(span for span, is_dropped in marks.items() if is_dropped)

    def __contains__(self, offset: int) -> bool:
        return next((gone for (start, end), gone in self._marks if start <= offset < end), False)
