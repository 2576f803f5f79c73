"""Edits of whole lines of the head, and the lines that belong to a statement."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from migrate.verify.align.statements import Block, ParsedFile, StatementNode

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


class Edit(NamedTuple):
    """Lines of a file of the head, counted from 0, and the text that stood for them."""

    path: str
    rows: range
    text: str = ""
    rank: int = 0  # orders what is put in at one place


def split_lines(text: str) -> list[str]:
    return _LINE.findall(text)


@lru_cache(maxsize=16)
def _lines(code: str) -> list[str]:
    return split_lines(code)


def lines_of(file: ParsedFile) -> list[str]:
    return _lines(file.code)


def line_end(file: ParsedFile) -> str:
    found = re.search(r"\r\n|\r|\n", file.code)
    return found[0] if found else "\n"


def applied(file: ParsedFile, edits: Iterable[Edit]) -> str:
    """An edit within another's lines is part of that one."""
    lines, ending = lines_of(file), line_end(file)
    pieces: list[str] = []
    done = 0
    for edit in sorted(set(edits), key=_order):
        if edit.rows.start >= done:
            pieces += ("".join(lines[done : edit.rows.start]), edit.text)
        done = max(done, edit.rows.stop)
    *pieces, last = [*filter(None, (*pieces, "".join(lines[done:])))] or [""]
    return "".join(p if p.endswith(("\n", "\r")) else p + ending for p in pieces) + last


def _order(edit: Edit) -> tuple[object, ...]:
    return edit.rows.start, bool(edit.rows), -len(edit.rows), edit.rank, edit.text


def rows_of(statement: StatementNode, *, header: bool = False) -> range:
    start, end = statement.header if header else statement.span
    position = statement.file.source.position
    return range(position(start)[0] - 1, position(max(end - 1, start))[0])


def node_rows(node: Any) -> range:
    return range(node.lineno - 1, node.end_lineno)


def with_lead(
    file: ParsedFile, rows: range, *, is_first: bool = False, other: ParsedFile | None = None
) -> range:
    """With the comments above, and the blank lines that part it from the rest of its block.

    A comment that the `other` version of the file has too does not belong to it.
    """
    lines, start, stop = lines_of(file), rows.start, rows.stop

    def is_comment(row: int) -> bool:
        at = file.source.offset(row + 1, 0) + len(indent_of(lines[row]))
        return lines[row].lstrip().startswith("#") and file.layout.kind_at(at + 1) != "string"

    while start > 1 and is_comment(start - 1):
        if other and lines[start - 1] in lines_of(other):
            return range(start, stop)
        start -= 1
    while not is_first and start and lines[start - 1].isspace():
        start -= 1
    while is_first and stop < len(lines) and lines[stop].isspace():
        stop += 1
    return range(start, stop)


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def nodes_of(block: Block) -> Sequence[Any]:
    """Also those that lining up sets aside."""
    return getattr(block.parent.node, block.part) if block.parent else block.file.tree.body


def has_own_lines(file: ParsedFile, node: Any) -> bool:
    """Whether no semicolon or one-line block puts other code beside a statement."""
    if isinstance(node, ast.match_case):
        return True
    lines = lines_of(file)
    before = lines[node.lineno - 1].encode()[: node.col_offset]
    after = lines[node.end_lineno - 1].encode()[node.end_col_offset :]
    return not before.strip() and not after.lstrip().startswith(b";")


def is_spread(block: Block) -> bool:
    """Whether lines can be put into it, or taken out, without a keyword coming or going."""
    nodes = nodes_of(block)
    if block.part in ("handlers", "cases") or block.parent is None:
        return all(has_own_lines(block.file, node) for node in nodes)
    is_elif = bool(nodes) and nodes[0].col_offset == getattr(block.parent.node, "col_offset", -1)
    return bool(nodes) and not is_elif and all(has_own_lines(block.file, n) for n in nodes)
