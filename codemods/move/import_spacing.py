"""The blank lines that a project's settings ask for among a module's imports, and after them."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import pairwise

from codemods.move import Splice
from codemods.move.import_style import ImportStatement, ImportStyle, specs_of
from codemods.remove_lines import Lines


def spacing_faults(source: str, tree: ast.Module, style: ImportStyle) -> Iterator[Splice]:
    """Each with the blank lines that should stand there."""
    lines = Lines(source)
    for above, below in pairwise(tree.body):
        first = end = (above.end_lineno or 0) + 1
        while lines.is_blank(end):
            end += 1
        wanted = _wanted(above, below, style) if first <= below.lineno else None
        if wanted is not None and wanted != end - first:
            yield lines.starts[first], lines.starts[end], lines.newline * wanted


def _wanted(above: ast.stmt, below: ast.stmt, style: ImportStyle) -> int | None:
    if not isinstance(above, ImportStatement):
        return None
    if not isinstance(below, ImportStatement):
        return style.lines_after
    if style.lines_between_types is None or style.within_sections:
        return None
    if style.section(specs_of(above)[0]) != style.section(specs_of(below)[0]):
        return None
    return style.lines_between_types if type(above) is not type(below) else 0
