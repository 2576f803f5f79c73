"""One shape for the ways to write the same branches, and a function's body without `return`."""

from __future__ import annotations

import ast
from collections.abc import Callable

from migrate.verify.extraction.dataflow import may_swallow
from migrate.verify.extraction.variables import (
    UnprovenError,
    assignment,
    blocks_of,
    fresh,
    walk,
)

LOOPS = (ast.For, ast.AsyncFor, ast.While)
Jump = type[ast.Return] | type[ast.Continue] | None

_OPPOSITES = {ast.IsNot: ast.Is, ast.NotIn: ast.In}


def never_ends(block: list[ast.stmt]) -> bool:
    """Whether every way through it jumps elsewhere."""
    match block[-1:]:
        case [ast.Return() | ast.Raise() | ast.Break() | ast.Continue()]:
            return True
        case [ast.If(_, body, orelse)]:
            return never_ends(body) and never_ends(orelse)
        case [ast.Try(body, handlers, orelse)]:
            return never_ends(body + orelse) and all(never_ends(one.body) for one in handlers)
        case [ast.With() | ast.AsyncWith() as statement]:
            return never_ends(statement.body) and not may_swallow(statement)
        case [ast.While(ast.Constant(True), body)]:
            return not any(isinstance(node, ast.Break) for node in walk(body))
    return False


def jump_at_end(statement: ast.stmt, block: list[ast.stmt], outer: Jump) -> Jump:
    """The jump that does the same as reaching the end of one of a statement's blocks.

    `outer` is the one that does the same as reaching the end of the statement.
    """
    if isinstance(statement, LOOPS) and block is statement.body:
        return ast.Continue
    if isinstance(statement, ast.Try):
        is_followed = block is statement.body and statement.orelse
        return None if is_followed or block is statement.finalbody else outer
    return outer


def tidied(block: list[ast.stmt], ending: Jump) -> list[ast.stmt]:
    """What follows a branch that jumps goes into the other branch, and needless jumps go."""
    done: list[ast.stmt] = []
    waiting = block[::-1]
    while waiting and not never_ends(done):
        statement = waiting.pop()
        if (simpler := _simpler(statement)) is not None:
            waiting += reversed(simpler)
            continue
        if (other := _only_way_on(statement)) is not None:
            other += reversed(waiting)
            waiting = []
        done.append(statement)
    match done[-1:]:
        case [ast.Return(None) | ast.Continue() as jump] if type(jump) is ending:
            return tidied(done[:-1], ending)
    for statement in done:
        for inner in blocks_of(statement):
            outer = ending if statement is done[-1] else None
            inner[:] = tidied(inner, jump_at_end(statement, inner, outer))
    return done


def _only_way_on(statement: ast.stmt) -> list[ast.stmt] | None:
    """The block whose end is the only way to the next statement."""
    match statement:
        case ast.If(_, body, orelse) if never_ends(body) != never_ends(orelse):
            return orelse if never_ends(body) else body
        case ast.Try(body, handlers, orelse, []) if not never_ends(body + orelse):
            return orelse if all(never_ends(one.body) for one in handlers) else None
    return None


def _simpler(statement: ast.stmt) -> list[ast.stmt] | None:
    match statement:
        case ast.Pass() | ast.Global() | ast.Expr(ast.Constant()):
            return []
        case ast.AnnAssign(target, _, value) if value or isinstance(target, ast.Name):
            return [ast.Assign([target], value, lineno=0)] if value else []
        case ast.Return(ast.Constant(None)):
            return [ast.Return(None)]
        case ast.If(ast.Constant(value), body, orelse):
            return body if value else orelse
        case ast.If(ast.UnaryOp(ast.Not(), test), body, orelse):
            return [ast.If(test, orelse, body)]
        case ast.If(ast.Compare(left, [op], [right]), body, orelse) if type(op) in _OPPOSITES:
            return [ast.If(ast.Compare(left, [_OPPOSITES[type(op)]()], [right]), orelse, body)]
        case ast.If(ast.Compare(ast.Constant(value), [ast.Is()], [ast.Constant(None)]), yes, no):
            return yes if value is None else no
        case ast.Return(ast.IfExp(test, first, second)):
            return [ast.If(test, [ast.Return(first)], [ast.Return(second)])]
        case ast.Assign([ast.Name(name)], ast.IfExp(test, first, second)):
            return [ast.If(test, [assignment(name, first)], [assignment(name, second)])]
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
            if not any(isinstance(one, ast.Starred) for one in (*targets, *values)):
                return _one_by_one(targets, values)
    return None


def _one_by_one(targets: list[ast.expr], values: list[ast.expr]) -> list[ast.stmt]:
    names = [fresh() for _ in values]
    stores = (
        ast.Assign([t], ast.Name(n, ast.Load()), lineno=0)
        for t, n in zip(targets, names, strict=True)
    )
    return [*map(assignment, names, values), *stores]


Result = Callable[[ast.expr], list[ast.stmt]]


def returns_in(block: list[ast.stmt]) -> list[ast.Return]:
    return [node for node in walk(block, into_scopes=False) if isinstance(node, ast.Return)]


def without_returns(block: list[ast.stmt], result: Result) -> list[ast.stmt]:
    """A function's body that runs on to its end, and hands its value to `result`."""
    number = next((n for n, one in enumerate(block) if returns_in([one])), None)
    if number is None:
        return block if never_ends(block) else [*block, *result(ast.Constant(None))]
    before, statement, rest = block[:number], block[number], block[number + 1 :]
    if isinstance(statement, ast.Return):
        return [*before, *result(statement.value or ast.Constant(None))]
    if isinstance(statement, LOOPS):
        return [*before, _leaving_by_break(statement, rest, result)]
    if rest and not never_ends([statement]):
        if (other := _only_way_on(statement)) is None:
            raise UnprovenError
        other += rest
    match statement:
        case ast.If(_, body, orelse):
            inner = [body, orelse]
        case ast.With() | ast.AsyncWith():
            before += result(ast.Constant(None)) if may_swallow(statement) else []
            inner = [statement.body]
        case ast.Try(body, handlers, orelse, final) if not returns_in(final + body * bool(orelse)):
            inner = [orelse or body, *(handler.body for handler in handlers)]
        case ast.Match(_, [*_, ast.match_case(ast.MatchAs(None), None)] as cases):
            inner = [case.body for case in cases]
        case _:
            raise UnprovenError
    for one in inner:
        one[:] = without_returns(one, result)
    return [*before, statement]


def _leaving_by_break(
    loop: ast.For | ast.AsyncFor | ast.While, rest: list[ast.stmt], result: Result
) -> ast.stmt:
    if any(isinstance(node, ast.Break) for node in walk(loop.body)):
        raise UnprovenError
    loop.body = with_jumps(loop.body, lambda value: [*result(value), ast.Break()])
    is_endless = never_ends([ast.While(getattr(loop, "test", ast.Constant(False)), [], [])])
    loop.orelse = [] if is_endless else without_returns(loop.orelse + rest, result)
    return loop


def with_jumps(block: list[ast.stmt], jump: Result) -> list[ast.stmt]:
    """A block with each `return` replaced by statements that end in `break` or `continue`."""
    done: list[ast.stmt] = []
    for statement in block:
        if isinstance(statement, ast.Return):
            done += jump(statement.value or ast.Constant(None))
            continue
        if isinstance(statement, LOOPS) and returns_in(statement.body):
            raise UnprovenError
        for inner in blocks_of(statement):
            inner[:] = with_jumps(inner, jump)
        done.append(statement)
    return done
