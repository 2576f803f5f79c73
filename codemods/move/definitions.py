"""Take statements out of a block as text, and put text into one, with fitting blank lines."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from codemods.move import Splice
from codemods.move.imports import has_own_lines
from codemods.remove import blocks
from codemods.remove_lines import Definition, Lines, is_string

_OPENS_DEFINITION = re.compile(r"(?:[ \t]*#.*\n)*[ \t]*(?:@|def\s|class\s|async\s+def\s)")
_ENDS_IN_DEFINITION = re.compile(r"(?m)^(?:def|class|async def)\s.*\n(?:(?:[ \t)\]#].*)?\n)*\Z")
_LINE_END = re.compile(r"\r\n?")


class Extent(NamedTuple):
    """Where a statement stands with all that is its own, as `remove` cuts it."""

    statement: ast.stmt
    start: int
    end: int
    gap: int | None  # the blank lines above it, if they alone part it from the one taken before


def extents(
    source: str, body: Sequence[ast.stmt], taken: Collection[ast.stmt], floor: int = 0
) -> list[Extent]:
    """`floor` is a line above the block that is not a comment."""
    lines, found, bottom = Lines(source), list[Extent](), -1
    for number, statement in enumerate(body):
        previous = body[number - 1] if number else None
        documents = isinstance(previous, ast.Assign | ast.AnnAssign) and is_string(statement)
        if statement not in taken and not (documents and previous in taken):
            continue
        first = lines.comments_above(statement, (previous.end_lineno or 0) if previous else floor)
        last = lines.comments_below(statement)
        if _heads_others(lines, statement, [one for one in body[number:] if one not in taken]):
            first = statement.lineno
        between = range(bottom + 1, first)
        is_near = bool(found) and (not any(map(lines.is_blank, between)) or _is_gap(lines, between))
        gap = sum(map(lines.is_blank, between)) if is_near else None
        span = lines.starts[first], lines.end_of(last)
        found.append(
            Extent(
                statement,
                *(span if _stands_alone(lines, statement) else lines.span(statement)),
                gap,
            )
        )
        bottom = last
    return found


def joined(pieces: Sequence[tuple[Extent, str]], spacing: int) -> str:
    """The texts as one, with `\\n` for line ends. `spacing` is the blank lines around a `def`."""
    text, previous = "", None
    for extent, piece in pieces:
        is_wide = any(isinstance(one, Definition) for one in (previous, extent.statement))
        gap = extent.gap if extent.gap is not None else spacing if is_wide else 1
        text += ("\n" * gap if text else "") + _LINE_END.sub("\n", piece) + "\n"
        previous = extent.statement
    return text


def reindented(text: str, old: str, new: str, strings: Sequence[tuple[int, int]]) -> str:
    """With another step of indentation. Lines that start inside one of the `strings` stay."""

    def replacement(found: re.Match[str]) -> str:
        is_inside = any(start <= found.start() < end for start, end in strings)
        return found[0] if is_inside else new * (len(found[0]) // len(old))

    return text if old == new else re.sub(rf"(?m)^(?:{re.escape(old)})+", replacement, text)


def insert(source: str, body: Sequence[ast.stmt], position: int, text: str, spacing: int) -> Splice:
    """Put whole lines before the statement at a position of a module's or a class's body."""
    lines = Lines(source)
    previous = body[position - 1] if position else None
    following = body[position] if position < len(body) else None
    is_nested = bool(body) and bool(lines.indent(lines.first_line(body[0])))
    above = _last_line_above(lines, previous, following, is_nested)
    below = above + 1
    while lines.is_blank(below):
        below += 1
    is_wide = _OPENS_DEFINITION.match(text) or _ends_in_definition(previous)
    before = 0 if not above else spacing if is_wide else 1
    if is_nested and following is None:
        after = below - above - 1
    else:
        is_wide = _ENDS_IN_DEFINITION.search(text) or isinstance(following, Definition)
        after = 0 if below > lines.last else spacing if is_wide else 1
    is_open = above and not lines.rows[above].endswith(("\n", "\r"))
    whole = "\n" * (before + bool(is_open)) + text + "\n" * after
    return lines.starts[above + 1], lines.starts[below], whole.replace("\n", lines.newline)


def _last_line_above(
    lines: Lines, previous: ast.stmt | None, following: ast.stmt | None, is_nested: bool
) -> int:
    if previous is not None and (following is not None or is_nested):
        return lines.comments_below(previous)
    line = lines.last if following is None else lines.comments_above(following, 0) - 1
    while lines.is_blank(line):
        line -= 1
    return line


def _is_gap(lines: Lines, between: range) -> bool:
    return all(map(lines.is_blank, between))


def _stands_alone(lines: Lines, statement: ast.stmt) -> bool:
    return any(blocks(statement)) or has_own_lines(lines, statement)


def _heads_others(lines: Lines, statement: ast.stmt, staying: Sequence[ast.stmt]) -> bool:
    """Whether its comment also speaks of statements that stay, in the same paragraph."""
    following = next((one for one in staying if not is_string(one)), None)
    if following is None or any(blocks(statement)):
        return False
    between = range((statement.end_lineno or 0) + 1, following.lineno)
    return not any(lines.is_blank(line) or lines.is_comment(line) for line in between)


def _ends_in_definition(statement: ast.stmt | None) -> bool:
    while statement is not None and not isinstance(statement, Definition):
        inner = list(blocks(statement))
        statement = inner[-1][-1] if inner else None
    return statement is not None
