"""The blank lines that black wants between statements that folding has made neighbours."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import pairwise

from codemods.remove import blocks
from codemods.remove_lines import Definition, Lines

_Import = ast.Import | ast.ImportFrom


def is_spaced(code: str, tree: ast.Module) -> bool:
    """Whether a file is kept that way."""
    return not any(_missing(Lines(code), tree.body, 2))


def spaced(code: str, tree: ast.Module) -> str:
    lines = Lines(code)
    missing = list(_missing(lines, tree.body, 2))
    for above, count in sorted(missing, reverse=True):
        at = lines.starts[above + 1]
        code = code[:at] + lines.newline * count + code[at:]
    return code


def _missing(lines: Lines, body: list[ast.stmt], around: int) -> Iterator[tuple[int, int]]:
    """A line, and how many more blank ones belong under it."""
    for statement in body:
        for block in blocks(statement):
            yield from _missing(lines, block, 1)
    for first, second in pairwise(body):
        ends_imports = isinstance(first, _Import) and not isinstance(second, _Import)
        is_definition = isinstance(first, Definition) or isinstance(second, Definition)
        is_stub = isinstance(first, Definition) and first.lineno == first.end_lineno
        if (ends_imports or is_definition) and not is_stub and first.end_lineno != second.lineno:
            above, below = lines.comments_below(first), lines.first_line(second)
            blank = sum(map(lines.is_blank, range(above + 1, below)))
            if (count := (around if is_definition else 1) - blank) > 0:
                yield above, count
