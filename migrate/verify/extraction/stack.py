"""Code that can tell which function it runs in, so that one frame more or less changes it."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property

from migrate.models import frames
from migrate.verify.align.skeletons import FUNCTIONS, dotted
from migrate.verify.align.statements import StatementNode
from migrate.verify.extraction.variables import UnprovenError, last_name, walk
from migrate.verify.side import Side

_FAR = 2  # frames up, for code whose reach is not written out


def sees_variables(code: Iterable[ast.AST]) -> bool:
    for node in walk(code):
        match node:
            case ast.Call(ast.Name("vars" | "dir"), [_]):
                continue
            case ast.Call(ast.Name(name)) if name in frames.VARIABLE_READERS:
                return True
            case ast.Call(_, [ast.Constant(str(text)), *_]):
                is_pandas = last_name(node) == "query" and "@" not in text
                if last_name(node) in frames.EXPRESSION_READERS and not is_pandas:
                    return True
            case ast.Attribute(_, "f_locals"):
                return True
    return False


def _frame_names(code: Iterable[ast.AST]) -> Iterator[ast.AST]:
    for node in walk(code):
        if isinstance(node, ast.Name | ast.Attribute | ast.keyword):
            names = (getattr(node, "arg", None) or last_name(node), dotted(node))
            yield from [node] if any(map(frames.STACK_READERS.fullmatch, names)) else ()


def is_aware_of_frame(code: Sequence[ast.AST]) -> bool:
    return any(_frame_names(code)) or sees_variables(code)


def lower_stack_levels(code: Sequence[ast.AST]) -> None:
    """Have each warning of a helper name the same line from its caller's frame."""
    for level in _stack_levels(walk(code, into_scopes=False)):
        if not isinstance(level, ast.Constant) or type(level.value) is not int or level.value < 2:
            raise UnprovenError
        level.value -= 1


def reach(code: Sequence[ast.AST]) -> int:
    """How many frames above its own function it looks."""
    nodes = list(walk(code))
    calls = (node for node in nodes if isinstance(node, ast.Call))
    depths: dict[ast.AST, int] = {
        call.func: _number(call.args[0]) if call.args else 0
        for call in calls
        if last_name(call) == "_getframe"
    }
    named = (node for node in _frame_names(code) if last_name(node) != "__tracebackhide__")
    # A warning that names the line of a call is the same wherever that line stands.
    levels = (_number(level, _FAR + 2) - 2 for level in _stack_levels(nodes))
    return max((0, *(depths.get(node, _FAR) for node in named), *levels))


def _number(node: ast.expr, otherwise: int = _FAR) -> int:
    is_written = isinstance(node, ast.Constant) and isinstance(node.value, int)
    return int(ast.literal_eval(node)) if is_written else otherwise


def _stack_levels(nodes: Iterable[ast.AST]) -> Iterator[ast.expr]:
    for node in nodes:
        if isinstance(node, ast.Call):
            yield from (word.value for word in node.keywords if word.arg == "stacklevel")
            yield from node.args[2:3] if last_name(node) == "warn" else ()


class StackReaders:
    """The project's functions that look at their callers, found by the names that code calls."""

    def __init__(self, side: Side) -> None:
        self._side = side
        self._callers = cache(self._find_callers)

    def is_seen_by_callee(self, code: Iterable[ast.AST]) -> bool:
        called = _called(code)
        return any(self._is_reached(one, depth, called) for one, depth in self._readers)

    def _is_reached(self, function: StatementNode, depth: int, called: set[str]) -> bool:
        names = {_called_as(function)}
        for _ in range(depth - 1):
            names |= {_called_as(caller) for name in names for caller in self._callers(name)}
        return not names.isdisjoint(called)

    def _find_callers(self, name: str) -> list[StatementNode]:
        paths = self._side.model.search.files_containing(name)
        functions = (one for one in self._functions(paths) if name in one.text)
        return [function for function in functions if name in _called(function.node.body)]

    @cached_property
    def _readers(self) -> list[tuple[StatementNode, int]]:
        pattern = rf"{frames.STACK_READERS.pattern}|stacklevel(?!=[12]\b)"
        functions = self._functions(self._side.model.search.matching(pattern))
        return [(one, depth) for one in functions if (depth := reach(one.node.body)) > 0]

    def _functions(self, paths: Iterable[str]) -> Iterator[StatementNode]:
        for file in filter(None, map(self._side.file, paths)):
            statements = (one for block in file.body.walk() for one in block.statements)
            yield from (one for one in statements if isinstance(one.node, FUNCTIONS))


def _called(code: Iterable[ast.AST]) -> set[str]:
    return {last_name(node) for node in walk(code) if isinstance(node, ast.Call)}


def _called_as(function: StatementNode) -> str:
    """A special method goes by its class, and a wrapper by the function that makes it."""
    owner, name = function.block.owner, function.name or ""
    is_implicit = owner and (name.startswith("__") or isinstance(owner.node, FUNCTIONS))
    return _called_as(owner) if owner and is_implicit else name
