"""`yield`, `global` and `nonlocal` bear on a whole function, even from where they never run."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import Any

from codemods.fold.flow import leaves, own_nodes
from codemods.fold.text import Edit, Text
from codemods.fold.values import Values
from codemods.remove import blocks
from codemods.remove_lines import is_string

Function = ast.FunctionDef | ast.AsyncFunctionDef
_Declaration = ast.Global | ast.Nonlocal
_NEVER_REACHED = "yield  # never reached, but it makes this a generator"


def declaration(like: _Declaration, names: Sequence[str]) -> str:
    return f"{type(like).__name__.lower()} {', '.join(names)}"


def repairs(text: Text, values: Values, function: Function) -> Iterator[Edit]:
    """Put back what a function must not lose."""
    body, dropped = function.body, text.marks()
    first = body[1] if is_string(body[0]) and body[1:] else body[0]
    is_inline = bool(text.bare[text.starts[first.lineno] : text.span(first)[0]].strip())
    between = "; " if is_inline else text.newline + text.indent(first.lineno)
    own = list(own_nodes(body))
    for node in own:
        if isinstance(node, _Declaration) and text.span(node)[0] in dropped:
            names = [name for name in node.names if _is_needed(text, function, name)]
            if names and not any(one is node for one, _ in values.folding.undeclared):
                at = text.extent(first)[0]
                yield at, at, declaration(node, names) + between
    yields = [node for node in own if isinstance(node, ast.Yield | ast.YieldFrom)]
    if yields and all(text.span(node)[0] in dropped for node in yields):
        lines = ["return", _NEVER_REACHED]
        if any(leaves(statement, values) for statement in body):
            lines = [_NEVER_REACHED]
        elif isinstance(function, ast.FunctionDef):
            lines = ["yield from ()"]
        at = text.span(body[-1])[1] if is_inline else text.extent(function)[1]
        yield at, at, "".join(between + line for line in lines)


def idle_declarations(
    text: Text, values: Values, body: list[ast.stmt]
) -> Iterator[tuple[ast.stmt, str]]:
    """The names of `global` and `nonlocal` statements that only dropped code assigned."""
    for statement in filter(values.is_edited, body):
        for block in blocks(statement):
            yield from idle_declarations(text, values, block)
        own = list(own_nodes(statement.body)) if isinstance(statement, Function) else []
        for node in own:
            if isinstance(node, _Declaration) and text.span(node)[0] not in text.marks():
                assert isinstance(statement, Function)
                for name in set(node.names).intersection(map(_bound, own)):
                    if not _is_needed(text, statement, name):
                        yield node, name


def _is_needed(text: Text, function: Function, name: str) -> bool:
    """Whether a name would mean another variable without its declaration."""
    dropped = text.marks()
    nodes: list[Any] = [node for node in own_nodes(function.body) if _bound(node) == name]
    if text.indent(function.lineno):  # a function around it may have such a variable
        nodes += (n for n in ast.walk(function) if isinstance(n, ast.Name) and n.id == name)
    return any(text.span(node)[0] not in dropped for node in nodes)


def _bound(node: ast.AST) -> str | None:
    """The name that a node binds or deletes."""
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    return getattr(node, "name", None) or getattr(node, "rest", None)
