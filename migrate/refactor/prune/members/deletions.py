"""The pieces of code that go with a member, and the syntax trees in which they are found."""

from __future__ import annotations

import ast
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from migrate.index.facts import OPAQUE, Call, position
from migrate.index.file import File
from migrate.models import liveness
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.reach.edges import Level, ReachEdge
from migrate.syntax.parse import parse

DeletionKind = Literal[
    "statement",
    "target",  # of an assignment whose value is still worked out
    "item",  # an argument or a parameter
    "string",  # of `__slots__`
    "import",  # one name of an import inside a function
    "marked",  # the same, which stays for its effect
    "parameter",  # its entry in a docstring
    "attribute",  # the same
]
_KEPT_TREES = 24
_ACTING = (ast.Await, ast.Yield, ast.YieldFrom, ast.NamedExpr)


class Deletion(NamedTuple):
    kind: DeletionKind
    path: str
    at: int  # where the node starts
    spans: tuple[range, ...] = ()  # the expressions that go with it
    name: str = ""  # of an entry


Step = Deletion | ReachEdge  # an edge is an obstacle to the removal


def start_of(node: ast.AST) -> int:
    return position(getattr(node, "lineno", 0), getattr(node, "col_offset", 0))


def _end_of(node: ast.AST) -> int:
    return position(getattr(node, "end_lineno", 0), getattr(node, "end_col_offset", 0))


def holding(node: ast.AST, at: int) -> Iterator[ast.AST]:
    """The nodes that hold a position, outermost first."""
    for child in ast.iter_child_nodes(node):
        decorators = getattr(child, "decorator_list", None)
        if not hasattr(child, "lineno"):
            yield from holding(child, at)
        elif start_of(decorators[0] if decorators else child) <= at < _end_of(child):
            yield child
            yield from holding(child, at)


def _may_raise(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute):
        return getattr(node.value, "id", "") not in ("self", "cls")
    return isinstance(node, ast.Subscript | ast.Call | ast.Div | ast.FloorDiv | ast.Mod)


def _catches(node: ast.AST) -> bool:
    if isinstance(node, ast.With | ast.AsyncWith):
        managers = " ".join(ast.unparse(item.context_expr).lower() for item in node.items)
        return "raises" in managers or "suppress" in managers
    return bool(getattr(node, "handlers", None))


def obstacle(code: Code, file: File, index: int, reason: str) -> Iterator[ReachEdge]:
    """It counts as a use, so that dead code which holds it goes too."""
    return code.edges_at(file, index, reason, Level.UNPROVEN, "use")


class Nodes:
    """One file's syntax tree beside its facts, which keep neither literals nor extents."""

    def __init__(self, code: Code, file: File) -> None:
        self._code, self.file = code, file
        self.tree = parse(code.model.files.source(file.path).code)

    def statement(self, at: int) -> ast.stmt | None:
        found = [node for node in holding(self.tree, at) if isinstance(node, ast.stmt)]
        return found[-1] if found else None

    def call(self, index: int) -> ast.Call | None:
        """None for one in a doctest, or in a string."""
        file, at = self.file, getattr(self.file.exprs[index], "at", 0)
        nodes = [n for n in holding(self.tree, at) if type(n) is ast.Call and start_of(n) == at]
        chained = self._placed[bisect_left(self._placed, (at,)) :]
        inner = 0
        for other, number in chained:  # `a.f().g()` has two calls that start alike
            if other != at or number >= index:
                break
            inner += type(file.exprs[number]) is Call
        return nodes[-1 - inner] if inner < len(nodes) else None

    def span(self, node: ast.AST | None) -> range:
        """The expressions of a node."""
        placed, exprs = self._placed, self.file.exprs
        first, last = (bisect_left(placed, (f(node),)) if node else 0 for f in (start_of, _end_of))
        if not (indexes := [index for _, index in placed[first:last]]):
            return range(0)
        end = max(indexes) + 1
        while end < len(exprs) and not hasattr(exprs[end], "at"):
            end += 1
        return range(min(indexes), end)

    def has_effect(self, node: ast.AST | None) -> bool:
        if node is None:
            return False
        span, file = self.span(node), self.file
        scope = file.scope_of(span.start)
        while scope and file.scopes[scope].at >= start_of(node):
            scope = file.scopes[scope].parent
        acts = any(isinstance(part, _ACTING) for part in ast.walk(node))
        return acts or self._code.effects.in_span(file, span, scope) or self._is_check(node, span)

    def _is_check(self, node: ast.AST, span: range) -> bool:
        """Whether code may count on the error that working out a value may raise."""
        file, value = self.file, self._code.model.types.value
        for call in (one for one in map(file.expr, span) if type(one) is Call and one.args):
            if not (call.args[0] < OPAQUE or file.text(call.args[0]) is not None):
                callees = value(file, call.func)
                if any(getattr(one, "dotted", "") in liveness.PARSING_CALLS for one in callees):
                    return True
        if not any(map(_may_raise, ast.walk(node))):
            return False
        is_caught = False
        for outer in holding(self.tree, start_of(node)):
            is_caught = _catches(outer) or (is_caught and not isinstance(outer, ast.FunctionDef))
        return is_caught

    def entry(self, scope: int, kind: DeletionKind, name: str) -> Iterator[Deletion]:
        """Of the docstring of a function or class."""
        node = self.statement(self.file.scopes[scope].at)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            if name in (ast.get_docstring(node, clean=False) or ""):
                yield Deletion(kind, self.file.path, start_of(node.body[0]), name=name)

    @cached_property
    def _placed(self) -> list[tuple[int, int]]:
        places = ((getattr(expr, "at", 0), index) for index, expr in enumerate(self.file.exprs))
        return sorted(place for place in places if place[0])


class Trees:
    """Few are kept, as a tree takes ten times the room of its facts."""

    def __init__(self, code: Code) -> None:
        self.of = lru_cache(_KEPT_TREES)(lambda file: Nodes(code, file))
