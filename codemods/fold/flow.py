"""Which case of a `match` is taken, and which statements control can get past."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import Any

from codemods.fold.values import Values

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
_LOOPS = (ast.For, ast.AsyncFor, ast.While)


def own_nodes(nodes: Iterable[ast.AST], apart: tuple[type, ...] = _SCOPES) -> Iterator[ast.AST]:
    """These and all inside them, but not what is inside a function or class."""
    for node in nodes:
        yield node
        if not isinstance(node, apart):
            yield from own_nodes(ast.iter_child_nodes(node), apart)


def captures(pattern: ast.pattern) -> list[str]:
    names = (getattr(one, "name", getattr(one, "rest", None)) for one in ast.walk(pattern))
    return [name for name in names if name]


def is_irrefutable(pattern: ast.pattern) -> bool:
    if isinstance(pattern, ast.MatchOr):
        return any(map(is_irrefutable, pattern.patterns))
    return isinstance(pattern, ast.MatchAs) and (
        pattern.pattern is None or is_irrefutable(pattern.pattern)
    )


def fits(values: Values, pattern: ast.pattern, subject: ast.expr) -> bool | None:
    """Whether a pattern matches a subject whose value folding has made known."""
    known = values.value(subject) if values.decision(subject) is not None else None
    if known is None:
        return None
    match pattern:
        case ast.MatchValue() if literal := values.value(pattern.value):
            return bool(known.value == literal.value)
        case ast.MatchSingleton():
            return known.value is pattern.value
        case ast.MatchAs():
            return pattern.pattern is None or fits(values, pattern.pattern, subject)
        case ast.MatchOr():
            results = [fits(values, one, subject) for one in pattern.patterns]
            return True if True in results else None if None in results else False
        case ast.MatchSequence() if not isinstance(known.value, tuple | list):
            return False
        case ast.MatchMapping() if not isinstance(known.value, dict):
            return False
    return None


def live_cases(values: Values, node: ast.Match) -> tuple[list[ast.match_case], bool]:
    """The cases that may be tried, and whether one of them is sure to be taken."""
    found = []
    for case in node.cases:
        matches = is_irrefutable(case.pattern) or fits(values, case.pattern, node.subject)
        passes = True if case.guard is None else values.decision(case.guard)
        is_silent = not (captures(case.pattern) or (case.guard and values.effects(case.guard)))
        if matches is False or (passes is False and is_silent):
            continue
        found.append(case)
        if matches and passes:
            return found, True
    return found, False


def leaves(statement: Any, values: Values) -> bool:
    """Whether control never gets to the next statement."""

    def any_leaves(body: list[ast.stmt]) -> bool:
        return any(leaves(one, values) for one in body)

    match statement:
        case ast.Return() | ast.Raise() | ast.Continue() | ast.Break():
            return True
        case ast.If():
            taken = values.decision(statement.test)
            bodies = {True: statement.body, False: statement.orelse}
            return all(any_leaves(body) for when, body in bodies.items() if taken in (None, when))
        case ast.While():
            taken = values.truth(statement.test)
            if taken is False:
                return any_leaves(statement.orelse)
            return bool(taken) and not _may_break(statement.body)
        case ast.Match():
            cases, is_sure = live_cases(values, statement)
            return is_sure and all(any_leaves(case.body) for case in cases)
        case ast.Try():
            ways = [statement.body + statement.orelse, *(one.body for one in statement.handlers)]
            return any_leaves(statement.finalbody) or all(map(any_leaves, ways))
        case ast.With() | ast.AsyncWith() if values.folding.removed.issuperset(statement.items):
            return any_leaves(statement.body)
    return False  # a context manager may swallow an exception


def _may_break(body: list[ast.stmt]) -> bool:
    return any(
        isinstance(node, ast.Break) or (isinstance(node, _LOOPS) and _may_break(node.orelse))
        for node in own_nodes(body, (*_SCOPES, *_LOOPS))
    )
