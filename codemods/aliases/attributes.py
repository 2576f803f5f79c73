"""The old name of an attribute that is set on a function: each store is followed by a second."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace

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


def as_renamed(before: Source, after: Source, spec: AliasSpec) -> set[AliasSpec]:
    """The aliases that follow the same stores, after a rename has respelled those."""
    return {
        replace(spec, owner=ast.unparse(new.value), new=new.attr)
        for old, new in zip(_stores(before.tree), _stores(after.tree), strict=False)
        if ast.unparse(old) == f"{spec.owner}.{spec.new}"
    }


def _stores(node: ast.AST) -> Iterator[ast.Attribute]:
    attributes = (part for part in ast.walk(node) if isinstance(part, ast.Attribute))
    return (part for part in attributes if isinstance(part.ctx, ast.Store))


def _sets(statement: ast.Assign | ast.AugAssign | ast.AnnAssign, spec: AliasSpec) -> bool:
    targets = map(ast.unparse, _stores(statement))
    return statement.value is not None and f"{spec.owner}.{spec.new}" in targets
