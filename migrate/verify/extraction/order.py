"""What a statement evaluates first, which alone can be moved to just before it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Protocol

from migrate.verify.extraction.variables import Comprehension, is_own


class Constants(Protocol):
    """What the project says of the names that are not the function's own."""

    def is_constant(self, node: ast.expr) -> bool:
        """Whether a name or an attribute gives one value, without fail, all through a call."""

    def is_fixed_callee(self, node: ast.Attribute) -> bool:
        """Whether looking a method up has no effect, and no other code changes what it finds."""

    def has_finalizer(self, node: ast.expr) -> bool:
        """Whether it makes an object that does something when the last variable lets it go."""


def is_constant(node: ast.expr, constants: Constants) -> bool:
    match node:
        case ast.Constant() | ast.UnaryOp(ast.USub(), ast.Constant(int() | float())):
            return True
        case ast.Name(name) if name[0] in "$%@":
            return name[0] == "@"
        case ast.Tuple(items, ast.Load()):
            return all(is_constant(item, constants) for item in items)
    return isinstance(node, ast.Name | ast.Attribute) and constants.is_constant(node)


def leading(statement: ast.stmt, constants: Constants) -> Iterator[ast.AST]:
    """The expressions that are sure to be evaluated once, with nothing of effect before them."""
    waiting: list[ast.AST | None] = [statement]
    while waiting and (node := waiting.pop()):
        yield node
        if _is_plain(node, constants):
            continue
        parts = _parts(node)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            if constants.is_fixed_callee(node.func):
                parts[0] = node.func.value if is_own(node.func.value) else ast.Constant(None)
        is_display = isinstance(node, ast.Tuple | ast.List) and isinstance(node.ctx, ast.Load)
        is_inert = is_display or isinstance(node, ast.Slice)
        waiting += [None] * (not is_inert) + [part for part in reversed(parts) if part]


def _is_plain(node: ast.AST, constants: Constants) -> bool:
    is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    return is_read and isinstance(node, ast.expr) and (is_own(node) or is_constant(node, constants))


def _parts(node: ast.AST) -> list[ast.AST | None]:
    """Those that are evaluated in any case, in their order."""
    match node:
        case ast.Assign(targets, value):
            return [value, targets[0]]
        case ast.AugAssign(ast.Name(name), _, value):
            return [ast.Name(name, ast.Load()), value]
        case ast.AugAssign(target):
            return [target]
        case ast.Call(func, args, keywords):
            return [func, *args, *(word.value if word.arg else word for word in keywords)]
        case ast.Dict(keys, values):
            named = [n for n, key in enumerate([*keys, None]) if not isinstance(key, ast.Constant)]
            return list(values[: named[0]]) or [*keys[:1], *values[:1]]
        case (
            ast.Compare(left, _, [right, *_])
            | ast.BinOp(left, _, right)
            | ast.Subscript(left, right)
        ):
            return [left, right]
        case ast.Tuple(items, ast.Load()) | ast.List(items, ast.Load()) | ast.JoinedStr(items):
            return list(items)
        case ast.Slice(lower, upper, step):
            return [lower, upper, step]
        case ast.BoolOp(_, [first, *_]) | ast.If(first) | ast.IfExp(first) | ast.Match(first):
            return [first]
        case ast.For(_, first) | ast.AsyncFor(_, first) | ast.UnaryOp(_, first):
            return [first]
        case ast.With([item, *_]) | ast.AsyncWith([item, *_]):
            return [item.context_expr]
        case ast.Raise(exception):
            return [exception]
    if isinstance(node, Comprehension):
        return [node.generators[0].iter]
    inner = getattr(node, "value", None)
    return [inner] if isinstance(inner, ast.AST) else []
