"""How tightly an expression binds, and how tightly it must where it stands."""

from __future__ import annotations

import ast
from enum import IntEnum, auto

from codemods.fold.text import Text


class Level(IntEnum):
    BRACKETED = auto()  # a walrus, a `yield`, a bare tuple
    CHOICE = auto()  # a conditional expression or a lambda
    OR = auto()
    AND = auto()
    NOT = auto()
    COMPARISON = auto()
    BITWISE = auto()
    SUM = auto()
    PRODUCT = auto()
    UNARY = auto()
    NUMBER = auto()  # `1.real` does not parse
    ATOM = auto()


def level_of(node: ast.expr, text: Text | None = None) -> Level:
    match node:
        case ast.NamedExpr() | ast.Yield() | ast.YieldFrom():
            return Level.BRACKETED
        case ast.Tuple() if text and node.elts:
            is_bare = text.bracketed(node.elts[0], node)[0] == text.span(node)[0]
            return Level.BRACKETED if is_bare else Level.ATOM
        case ast.IfExp() | ast.Lambda():
            return Level.CHOICE
        case ast.BoolOp():
            return Level.OR if isinstance(node.op, ast.Or) else Level.AND
        case ast.UnaryOp(op=ast.Not()):
            return Level.NOT
        case ast.Compare():
            return Level.COMPARISON
        case ast.BinOp(op=ast.Add() | ast.Sub()):
            return Level.SUM
        case ast.BinOp(op=ast.Mult() | ast.Div() | ast.FloorDiv() | ast.Mod() | ast.MatMult()):
            return Level.PRODUCT
        case ast.BinOp(op=ast.Pow()) | ast.UnaryOp() | ast.Await():
            return Level.UNARY
        case ast.BinOp():
            return Level.BITWISE
        case ast.Constant(value=int() | float()):
            return Level.NUMBER
    return Level.ATOM


def level_wanted(node: ast.expr, parent: ast.AST) -> Level:
    """Below this, what takes the place of `node` needs brackets."""
    match parent:
        case ast.BoolOp() | ast.UnaryOp(op=ast.Not()):
            wanted = level_of(parent)
        case ast.Compare() | ast.BinOp() | ast.UnaryOp():
            wanted = Level(level_of(parent) + 1)
        case ast.Await():
            wanted = Level.NUMBER
        case ast.Attribute() | ast.Subscript() if node is parent.value:
            wanted = Level.ATOM
        case ast.Call() if node is parent.func:
            wanted = Level.ATOM
        case ast.IfExp() if node is not parent.orelse:
            wanted = Level.OR
        case ast.comprehension() | ast.FormattedValue():
            wanted = Level.OR
        case ast.Starred():
            wanted = Level.BITWISE
        case ast.Dict() if node in parent.values and not parent.keys[parent.values.index(node)]:
            wanted = Level.BITWISE
        case _:
            wanted = Level.CHOICE
    return wanted
