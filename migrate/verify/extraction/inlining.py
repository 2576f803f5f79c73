"""Put a helper's statements in the place of each call, with every value, effect and order kept."""

from __future__ import annotations

import ast
import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from migrate.verify.extraction import control
from migrate.verify.extraction.control import LOOPS, Jump
from migrate.verify.extraction.dataflow import Flow
from migrate.verify.extraction.normal_form import simplified
from migrate.verify.extraction.order import Constants, leading
from migrate.verify.extraction.variables import (
    SCOPES,
    Body,
    Function,
    UnprovenError,
    assignment,
    blocks,
    blocks_of,
    bound_names,
    captured,
    fresh,
    is_generator,
    replace,
    walk,
)


@dataclass(frozen=True)
class Callee:
    """A helper as one call reaches it."""

    function: Function
    body: Body  # a copy of its own
    is_bound: bool  # so its first parameter is the caller's, and is spelled so already


def inline_calls(
    body: Body, callee_of: Callable[[ast.Call], Callee | None], constants: Constants
) -> None:
    body.statements = control.tidied(body.statements, ast.Return)
    _Inliner(body, callee_of, constants).block(body.statements, ast.Return, in_loop=False)


class _Inliner:
    def __init__(
        self, body: Body, callee_of: Callable[[ast.Call], Callee | None], constants: Constants
    ) -> None:
        self._body, self._callee_of, self._constants = body, callee_of, constants
        self._seen: set[ast.Call] = set()

    def block(self, block: list[ast.stmt], ending: Jump, *, in_loop: bool) -> None:
        number = 0
        while number < len(block):
            statement = block[number]
            after = _jump_of(block[number + 1 :], ending)
            if (expanded := self._expanded(statement, after, in_loop)) is not None:
                block[number : number + 1] = expanded
                continue
            for inner in blocks_of(statement):
                repeats = in_loop or isinstance(statement, LOOPS)
                self.block(inner, control.jump_at_end(statement, inner, after), in_loop=repeats)
            number += 1

    def _expanded(self, statement: ast.stmt, after: Jump, in_loop: bool) -> list[ast.stmt] | None:
        """The statements for one in which the first call of a helper is inlined."""
        inner = {node for block in blocks_of(statement) for node in walk(block)}
        own = [node for node in walk([statement]) if node not in inner]
        for call in (node for node in own if isinstance(node, ast.Call) and node not in self._seen):
            self._seen.add(call)
            if callee := self._callee_of(call):
                self._check_names(callee, own)
                use = _use(callee.function, call, own)
                given = list(_bindings(callee, call))
                code = [*given, *control.tidied(callee.body.statements, None)]
                if use not in leading(statement, self._constants):
                    replace([statement], {use: self._as_expression(callee, given, code)})
                    return [statement]
                if in_loop and _needs_own_frame(callee.body, self._constants):
                    raise UnprovenError
                return _spliced(statement, use, code, after)
        return None

    def _check_names(self, callee: Callee, around: list[ast.AST]) -> None:
        """The names that have no new spelling must mean the same in both functions."""
        body, theirs = self._body, callee.body
        hidden = body.pinned.union(*(bound_names(n)[0] for n in around if isinstance(n, SCOPES)))
        clashes = (_names(theirs.statements) & hidden) | (theirs.pinned & _names(body.statements))
        if clashes - {name for name, _ in _imported(body) & _imported(theirs)}:
            raise UnprovenError
        body.pinned |= theirs.pinned

    def _as_expression(
        self, callee: Callee, given: list[ast.Assign], code: list[ast.stmt]
    ) -> ast.expr:
        """For a call that may run later, often or never: the helper must come down to one."""
        names = [node for node in walk(one.value for one in given) if isinstance(node, ast.Name)]
        unbound = Flow(self._body.statements).unbound
        is_nested = any(isinstance(n, ast.comprehension | ast.NamedExpr) for n in walk(given))
        if captured(code) or callee.body.pinned or is_nested or unbound.intersection(names):
            raise UnprovenError
        # Nothing can assign the caller's variables while the helper runs.
        for name in (one for one in names if one.id[0] in "$%" and isinstance(one.ctx, ast.Load)):
            name.id = f"@{name.id}"
        match _as_value(simplified(code, self._constants)):
            case ast.expr() as value:
                for node in (one for one in ast.walk(value) if isinstance(one, ast.Name)):
                    node.id = node.id[1:] if node.id[:2] in ("@$", "@%") else node.id
                return value
        raise UnprovenError


def _as_value(block: list[ast.stmt]) -> ast.expr | None:
    match block:
        case [] | [ast.Return(None)]:
            return ast.Constant(None)
        case [ast.Return(value)]:
            return value
        case [ast.If(test, body, orelse)]:
            first, second = _as_value(body), _as_value(orelse)
            return first and second and ast.IfExp(test, first, second)
    return None


def _given(name: str) -> ast.stmt:
    return assignment(name, ast.Constant(None))


def _jump_of(rest: list[ast.stmt], ending: Jump) -> Jump:
    """The jump that does the same as going on to these statements."""
    match rest[:1]:
        case [ast.Return(None) | ast.Continue() as jump]:
            return type(jump)
    return None if rest else ending


def _names(statements: list[ast.stmt]) -> set[str]:
    return {node.id for node in walk(statements) if isinstance(node, ast.Name)}


def _imported(body: Body) -> set[tuple[str, str]]:
    """The names that nothing but one and the same import binds, each with that import."""
    found: dict[str, set[str]] = {}
    for node in walk(body.statements):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            source = f"{getattr(node, 'level', '')}{getattr(node, 'module', '')} {alias.name}"
            found.setdefault(alias.asname or alias.name.partition(".")[0], set()).add(source)
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            found.setdefault(node.id, set()).update("ab")
        elif isinstance(node, SCOPES) and not isinstance(node, ast.Lambda):
            found.setdefault(node.name, set()).update("ab")
    return {(name, min(sources)) for name, sources in found.items() if len(sources) == 1}


def _use(function: Function, call: ast.Call, around: list[ast.AST]) -> ast.expr:
    """The expression whose value the helper's statements give."""
    yields = is_generator(function)
    is_async = isinstance(function, ast.AsyncFunctionDef)
    if not (yields or is_async):
        return call
    kind = ast.YieldFrom if yields else ast.Await
    for node in () if yields and is_async else around:
        if (
            isinstance(node, ast.YieldFrom | ast.Await)
            and type(node) is kind
            and node.value is call
        ):
            return node
    raise UnprovenError


def _bindings(callee: Callee, call: ast.Call) -> Iterator[ast.Assign]:
    """Each parameter's assignment, in the order in which the call evaluates them."""
    args, variables = callee.function.args, callee.body.parameters
    positional = [arg.arg for arg in (*args.posonlyargs, *args.args)][callee.is_bound :]
    given = dict(zip(positional, call.args, strict=False))
    free = {*positional, *(arg.arg for arg in args.kwonlyargs)} - given.keys()
    by_name = free.difference(arg.arg for arg in args.posonlyargs)
    is_spread = any(isinstance(value, ast.Starred) for value in call.args)
    if args.vararg or args.kwarg or is_spread or len(call.args) > len(positional):
        raise UnprovenError
    defaults = dict(zip(reversed(positional), reversed(args.defaults), strict=False))
    defaults |= {a.arg: v for a, v in zip(args.kwonlyargs, args.kw_defaults, strict=True) if v}
    named = {word.arg or "**": word.value for word in call.keywords}
    if not named.keys() <= by_name or not free - named.keys() <= defaults.keys():
        raise UnprovenError
    given |= named | {name: copy.deepcopy(defaults[name]) for name in sorted(free - named.keys())}
    return (assignment(variables[name], value) for name, value in given.items())


def _needs_own_frame(body: Body, constants: Constants) -> bool:
    """Whether a second run would go otherwise for finding the variables of the first."""
    code = [*map(_given, body.parameters.values())]
    code += control.tidied(copy.deepcopy(body.statements), None)
    lasting = body.pinned - {name for name, _ in _imported(body)}
    for statement in (one for block in blocks(code) for one in block):
        first = (node for node in leading(statement, constants) if isinstance(node, ast.NamedExpr))
        elsewhere = set(walk(code)).difference(walk([statement])) if lasting else set()
        lasting -= {node.target.id for node in first} - {getattr(n, "id", "") for n in elsewhere}
    return bool(lasting or captured(code) or Flow(code).unbound)


def _spliced(
    statement: ast.stmt, use: ast.expr, code: list[ast.stmt], after: Jump
) -> list[ast.stmt]:
    if isinstance(statement, ast.Return) and statement.value is use:
        return [*code, ast.Return(None)]
    if isinstance(statement, ast.Expr) and statement.value is use:
        has_values = any(one.value for one in control.returns_in(code))
        if after is ast.Return and not has_values:
            return [*code, ast.Return(None)]
        if after is ast.Continue and not any(
            isinstance(n, LOOPS) and control.returns_in([n]) for n in walk(code)
        ):
            return control.with_jumps(code, lambda value: [*_discarded(value), ast.Continue()])
        return control.without_returns(code, _discarded)
    result = fresh()
    replace([statement], {use: ast.Name(result, ast.Load())})
    return [*control.without_returns(code, lambda value: [assignment(result, value)]), statement]


def _discarded(value: ast.expr) -> list[ast.stmt]:
    return [assignment(fresh(), value) if isinstance(value, ast.Name) else ast.Expr(value)]
