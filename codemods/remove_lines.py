"""Which lines go with a statement, and how many blank lines close the gap that it leaves."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass

LINE_LENGTH = 88  # black's default, and the shortest in common use

Edit = tuple[int, int, str]  # the text that takes the place of a span
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_Import = ast.Import | ast.ImportFrom

# Comments that speak of more than the next statement: banners, and switches for other tools.
_NOT_ITS_OWN = re.compile(
    r"#\s*([-=#*~_+/─━═]{3,}|(fmt|yapf|isort|ruff|flake8|mypy|pyright|pylint)\s*:"
    r"|(end)?region\b|%%|copyright\b|spdx-)",
    re.IGNORECASE,
)
_CLAUSE = re.compile(r"\s*(else|elif|except|finally|case)\b")
_OPENS_DEFINITION = re.compile(r"\s*(@|def\s|class\s|async\s+def\s)")


@dataclass(frozen=True)
class Gap:
    """A run of statements that goes, between the statements of its block that stay."""

    parent: ast.AST
    previous: ast.stmt | None
    following: ast.stmt | None
    gone: Sequence[ast.stmt]


class Lines:
    """A source's lines as Python counts them, numbered from 1, each with its line end."""

    def __init__(self, source: str) -> None:
        self.rows = ["", *re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", source)]
        self.last = len(self.rows) - 1
        self.starts = [0]
        for row in self.rows:
            self.starts.append(self.starts[-1] + len(row))
        found = re.search(r"\r\n|\r|\n", source)
        self.newline = found[0] if found else "\n"

    def offset(self, line: int, byte_column: int) -> int:
        row = self.rows[line].encode("utf-8", "surrogatepass")
        return self.starts[line] + len(row[:byte_column].decode("utf-8", "surrogatepass"))

    def span(
        self, node: ast.stmt | ast.expr | ast.alias | ast.arg | ast.keyword
    ) -> tuple[int, int]:
        assert node.end_lineno is not None and node.end_col_offset is not None
        start = self.offset(node.lineno, node.col_offset)
        return start, self.offset(node.end_lineno, node.end_col_offset)

    def end_of(self, line: int) -> int:
        """The offset of a line's end, before the line break."""
        return self.starts[line] + len(self.rows[line].rstrip("\r\n"))

    def indent(self, line: int) -> str:
        row = self.rows[line].lstrip("\f")
        return row[: len(row) - len(row.lstrip(" \t"))]

    def is_blank(self, line: int) -> bool:
        return 1 <= line <= self.last and not self.rows[line].strip(" \t\r\n")

    def is_comment(self, line: int) -> bool:
        return 1 <= line <= self.last and self.rows[line].lstrip().startswith("#")

    def first_line(self, statement: ast.stmt) -> int:
        """The line of the first decorator, else the statement's own."""
        if not isinstance(statement, Definition) or not statement.decorator_list:
            return statement.lineno
        line = statement.decorator_list[0].lineno
        while not self.rows[line].lstrip().startswith("@"):  # `@(` may stand on a line above
            line -= 1
        return line

    def comments_above(self, statement: ast.stmt, floor: int) -> int:
        """The first line of a statement with its own comments. No line up to `floor` is one."""
        first = top = self.first_line(statement)
        indent = self.indent(first)
        while top - 1 > floor and self.is_comment(top - 1) and self.indent(top - 1) == indent:
            top -= 1
        if all(self.is_blank(line) for line in range(1, top)):
            return first  # the file's header
        for line in range(first - 1, top - 1, -1):
            if _NOT_ITS_OWN.match(self.rows[line].lstrip()):
                return line + 1
        return top

    def comments_below(self, statement: ast.stmt) -> int:
        """The last line of a statement, with the comments that are indented into its body."""
        last = line = statement.end_lineno or statement.lineno
        depth = len(self.indent(statement.lineno))
        while self.is_blank(line + 1) or (
            self.is_comment(line + 1) and len(self.indent(line + 1)) > depth
        ):
            line += 1
            if self.is_comment(line):
                last = line
        return last

    def blank_lines(self, gap: Gap, above: int, below: int, before: int, after: int) -> int:
        """How many blank lines belong between two lines that become neighbours.

        `before` and `after` are the numbers that stood around what goes. The rules are black's,
        but where a file is sparser or denser than black would have it, it stays so.
        """
        if above < 1 or below > self.last:
            return 0
        opens_definition = self._opens_definition(below)
        under_comment = self.is_comment(above)
        if gap.following is None and len(self.indent(below)) < len(self._indent_of(gap)):
            return self._at_block_end(gap, below, after, under_comment)
        if gap.previous is None and not under_comment and not isinstance(gap.parent, ast.Module):
            if opens_definition and not isinstance(gap.parent, Definition):
                return 1
            return before if opens_definition else 0
        widest = max(before, after)
        if opens_definition:
            return widest
        if isinstance(gap.previous, _Import) and not under_comment:
            return min(widest, 1) if isinstance(gap.following, _Import) else 1
        if gap.previous is not None and not is_string(gap.previous):
            return widest
        return min(widest, 1)

    def _at_block_end(self, gap: Gap, below: int, after: int, under_comment: bool) -> int:
        is_clause = bool(_CLAUSE.match(self.rows[below]))
        if _ends_in_definition(gap.previous) and not under_comment:
            return max(after, 1 if is_clause or self.indent(below) else min(after + 2, 2))
        return 0 if is_clause and isinstance(gap.gone[-1], Definition) else after

    def _indent_of(self, gap: Gap) -> str:
        return self.indent(gap.gone[0].lineno)

    def _opens_definition(self, line: int) -> bool:
        while self.is_comment(line):
            line += 1
        return line <= self.last and bool(_OPENS_DEFINITION.match(self.rows[line]))


def is_string(statement: ast.stmt) -> bool:
    value = statement.value if isinstance(statement, ast.Expr) else None
    return isinstance(value, ast.Constant) and isinstance(value.value, str)


def _ends_in_definition(statement: ast.stmt | None) -> bool:
    if isinstance(statement, ast.If):
        return _ends_in_definition((statement.orelse or statement.body)[-1])
    return isinstance(statement, Definition)
