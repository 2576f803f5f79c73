"""Imports at the top of a function's body."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from codemods.move import Splice
from codemods.move.import_style import ImportSpec, ImportStatement, ImportStyle
from codemods.move.imports import Addition, add_import, run_around
from codemods.remove_lines import is_string
from migrate.index.facts import Scope, line_of
from migrate.refactor.move.editing.text import Edited, Parsed


def first_statement(parsed: Parsed, function: Scope) -> ast.stmt | None:
    """After the docstring. None if it shares a line with the header, or there is none."""
    nodes = (
        one
        for one in ast.walk(parsed.tree)
        if isinstance(one, ast.FunctionDef | ast.AsyncFunctionDef)
    )
    for node in (node for node in nodes if node.lineno == line_of(function.at)):
        for first in node.body[is_string(node.body[0]) :][:1]:
            lead = parsed.code[parsed.lines.starts[first.lineno] : parsed.start(first)]
            return None if lead.strip() else first
    return None


def imports_above(
    parsed: Parsed, first: ast.stmt, specs: Sequence[ImportSpec], style: ImportStyle
) -> Splice:
    lines = parsed.lines
    top = lines.comments_above(first, 0)
    block = Edited(Parsed(f"if 0:\n{lines.indent(first.lineno)}{specs[0]}\n"))
    for spec in specs[1:]:
        guard = block.now.tree.body[0]
        assert isinstance(guard, ast.If)
        run = run_around(block.now.lines, guard.body, guard.body[0])
        block.apply([add_import(block.now.code, run, Addition(spec), style)])
    text = block.now.code.partition("\n")[2] + "\n" * (not isinstance(first, ImportStatement))
    return lines.starts[top], lines.starts[top], text.replace("\n", lines.newline)
