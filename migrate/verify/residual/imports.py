"""Imports follow the code that is put back or taken out, so that the result still runs."""

from __future__ import annotations

import ast
import copy
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from migrate.verify.align.statements import ImportNode, ParsedFile
from migrate.verify.residual.edits import (
    Edit,
    has_own_lines,
    indent_of,
    line_end,
    lines_of,
    node_rows,
)


def without_names(file: ParsedFile, entries: Iterable[ImportNode]) -> Iterator[Edit]:
    going: dict[ast.Import | ast.ImportFrom, list[ast.alias]] = defaultdict(list)
    for entry in entries:
        going[entry.node].append(entry.alias)
    for node, aliases in going.items():
        if not has_own_lines(file, node):
            continue
        rest = copy.copy(node)
        rest.names = [alias for alias in node.names if alias not in aliases]
        taken = {node.lineno, node.end_lineno, *(alias.lineno for alias in rest.names)}
        if not rest.names:
            yield Edit(file.path, node_rows(node))
        elif taken.isdisjoint(alias.lineno for alias in aliases):
            yield from (Edit(file.path, node_rows(alias)) for alias in aliases)
        else:
            indent = indent_of(lines_of(file)[node.lineno - 1])
            yield Edit(file.path, node_rows(node), indent + ast.unparse(rest) + line_end(file))


def mended(
    reverted: ParsedFile, head: ParsedFile, sources: Sequence[ParsedFile], gone: Collection[str]
) -> Iterator[Edit]:
    """`sources` are the old files that its code comes from, and `gone` the imports that fail."""
    known = {str(entry) for file in sources for entry in file.imports}
    read, bound = _names(reverted)
    idle = _names(head)[0] - read
    dropped = [
        entry
        for entry in reverted.imports
        if str(entry) in gone or (entry.name in idle and str(entry) not in known)
    ]
    yield from without_names(reverted, dropped)
    bound |= {entry.name for entry in reverted.imports if entry not in dropped}
    head_read, head_bound = _names(head)
    wanted = read - bound - (head_read - head_bound - {entry.name for entry in head.imports})
    missing = {e.name: e for file in sources for e in file.global_imports if e.name in wanted}
    row = _below_imports(reverted)
    for rank, entry in enumerate(missing.values()):
        yield Edit(reverted.path, range(row, row), f"{entry}{line_end(reverted)}", rank)


def _names(file: ParsedFile) -> tuple[set[str], set[str]]:
    """Those that it reads anywhere, and those that its top level defines."""
    read = {node.id for node in ast.walk(file.tree) if isinstance(node, ast.Name)}
    return read | file.listed, {s.name for s in file.body.statements if s.name}


def _below_imports(file: ParsedFile) -> int:
    row = 0
    for node in file.tree.body:
        is_docstring = node is file.tree.body[0] and ast.get_docstring(file.tree) is not None
        if not (is_docstring or isinstance(node, ast.Import | ast.ImportFrom)):
            break
        row = node.end_lineno or row
    return row
