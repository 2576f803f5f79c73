"""The old name of an attribute that is set on a function: each store is followed by a second."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from codemods.aliases import templates
from codemods.aliases.source import Edit, Source, insertion, span
from codemods.aliases.spec import AliasError, AliasSpec


def attribute_edits(source: Source, spec: AliasSpec) -> Iterator[Edit]:
    line = f"{spec.owner}.{spec.old} = {spec.owner}.{spec.new}  {templates.stub_comment(spec)}"
    for node in ast.walk(source.tree):
        if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign) and _sets(node, spec):
            indent = source.indent(node.lineno)
            if node.col_offset != len(indent):
                cause = f"{spec.new} is set by a statement that shares its line"
                raise AliasError(node.lineno, cause, "give it a line of its own")
            yield insertion(span(node)[1], [indent + line], gap=0)


def _sets(statement: ast.Assign | ast.AugAssign | ast.AnnAssign, spec: AliasSpec) -> bool:
    return statement.value is not None and any(
        isinstance(node, ast.Attribute)
        and isinstance(node.ctx, ast.Store)
        and ast.unparse(node) == f"{spec.owner}.{spec.new}"
        for node in ast.walk(statement)
    )
