"""A function's variables, under names that nothing else has, so that code can move among them.

A local becomes `$1`, and a comprehension's variable `%2`. `@name` is a value that cannot change,
such as what a parameter was given. A local is *pinned*, and keeps its name, if a definition, an
import, a pattern or `:=` binds it, or an inner function assigns it.
"""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count

from migrate.models import frames
from migrate.verify.align.skeletons import FUNCTIONS

Function = ast.FunctionDef | ast.AsyncFunctionDef
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
SCOPES = (*FUNCTIONS, ast.Lambda, ast.ClassDef)

_numbers = count()


class UnprovenError(Exception):
    """The code has a shape that cannot be shown to behave the same."""


@dataclass
class Body:
    statements: list[ast.stmt]
    parameters: dict[str, str]  # each one's variable
    pinned: set[str]


def fresh(sign: str = "$") -> str:
    return f"{sign}{next(_numbers)}"


def is_variable(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Name) and node.id[0] == "$"


def is_own(node: ast.AST) -> bool:
    """Whether it reads something that no other function can change."""
    return isinstance(node, ast.Name) and node.id[0] in "$%@"


def last_name(node: ast.AST) -> str:
    """`c`, for each of `c`, `a.b.c` and `a().c(...)`."""
    node = node.func if isinstance(node, ast.Call) else node
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))


def is_generator(function: Function) -> bool:
    nodes = walk(function.body, into_scopes=False)
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes)


def fix_parameter(body: Body, name: str, value: str) -> bool:
    """Spell a parameter as a value that cannot change, if the body never assigns it."""
    variable, nodes = body.parameters[name], list(walk(body.statements))
    mentions = [node for node in nodes if isinstance(node, ast.Name) and node.id == variable]
    is_caught = any(isinstance(n, ast.ExceptHandler) and n.name == variable for n in nodes)
    if name in body.pinned or is_caught or any(type(n.ctx) is not ast.Load for n in mentions):
        return False
    for mention in mentions:
        mention.id = value
    return True


def assignment(name: str, value: ast.expr) -> ast.Assign:
    return ast.Assign([ast.Name(name, ast.Store())], value, lineno=0)


def walk(nodes: Iterable[ast.AST], *, into_scopes: bool = True) -> Iterator[ast.AST]:
    """Depth first. Without `into_scopes`, only what the function itself runs of an inner one."""
    waiting = list(nodes)[::-1]
    while waiting:
        yield (node := waiting.pop())
        is_closed = not into_scopes and isinstance(node, SCOPES)
        waiting += reversed(_header(node) if is_closed else list(ast.iter_child_nodes(node)))


def _header(scope: ast.AST) -> list[ast.AST]:
    """What is evaluated where a function or a class is defined."""
    return [part for part in ast.iter_child_nodes(scope) if part not in _inside(scope)]


def _inside(scope: ast.AST) -> list[ast.AST]:
    body = getattr(scope, "body", [])
    return body if isinstance(body, list) else [body]


def parameters_of(function: Function | ast.Lambda) -> list[str]:
    args = function.args
    every = (*args.posonlyargs, *args.args, args.vararg, *args.kwonlyargs, args.kwarg)
    return [arg.arg for arg in every if arg]


def bound_names(scope: ast.AST) -> tuple[set[str], set[str]]:
    """The locals of a function or a class, and those of them that are pinned."""
    plain = set(parameters_of(scope)) if isinstance(scope, Function | ast.Lambda) else set()
    pinned: set[str] = set()
    declared: set[str] = set()
    targets: set[ast.AST] = set()
    for node in walk(_inside(scope), into_scopes=False):
        match node:
            case ast.comprehension(target):
                targets.update(ast.walk(target))
            case ast.Name(name, ast.Store() | ast.Del()) if node not in targets:
                plain.add(name)
            case ast.ExceptHandler(name=str(name)):
                plain.add(name)
            case ast.Global(names) | ast.Nonlocal(names):
                declared.update(names)
            case ast.alias(name, asname):
                pinned.add(asname or name.partition(".")[0])
            case ast.NamedExpr(ast.Name(name)) | ast.MatchMapping(rest=str(name)):
                pinned.add(name)
            case _ if isinstance(title := getattr(node, "name", None), str):
                pinned.add(title)
    inner = (
        n for node in walk(_inside(scope)) if isinstance(node, ast.Nonlocal) for n in node.names
    )
    pinned |= plain.intersection(inner)
    return (plain | pinned) - declared, pinned - declared


def body_of(function: Function) -> Body:
    """A copy of the function's statements, with new names for its variables."""
    if any(getattr(node, "type_params", None) for node in walk([function])):
        raise UnprovenError
    names, pinned = bound_names(function)
    renames = {name: fresh() for name in sorted(names - pinned)}
    statements = copy.deepcopy(function.body)
    for statement in statements:
        _rename(statement, renames, renames)
    return Body(
        statements, {name: renames.get(name, name) for name in parameters_of(function)}, pinned
    )


def _rename(node: ast.AST, here: Mapping[str, str], inherited: Mapping[str, str]) -> None:
    """`inherited` is what an inner scope sees, which leaves out a class's own names."""
    if isinstance(node, ast.Name):
        node.id = here.get(node.id, node.id)
    elif isinstance(node, SCOPES):
        own = bound_names(node)[0]
        if isinstance(node, ast.ClassDef) and own & inherited.keys():
            raise UnprovenError
        declarations = walk(_inside(node), into_scopes=False)
        own.update(n for one in declarations if isinstance(one, ast.Global) for n in one.names)
        visible = {old: new for old, new in inherited.items() if old not in own}
        for part in _header(node):
            _rename(part, here, inherited)
        for part in _inside(node):
            _rename(part, visible, visible)
    elif isinstance(node, Comprehension):
        first = node.generators[0]
        outer, first.iter = first.iter, ast.Constant(None)
        _rename(outer, here, inherited)
        visible = {**inherited, **{name: fresh("%") for name in targets_of(node)}}
        for part in ast.iter_child_nodes(node):
            _rename(part, visible, visible)
        first.iter = outer
    else:
        if isinstance(node, ast.ExceptHandler) and node.name:
            node.name = here.get(node.name, node.name)
        for part in ast.iter_child_nodes(node):
            _rename(part, here, inherited)


def targets_of(node: Comprehension) -> list[str]:
    names = (n for n in walk(one.target for one in node.generators) if isinstance(n, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def captured(nodes: Iterable[ast.AST]) -> list[ast.Name]:
    """The reads of variables that a closure or a generator may make at some later time."""
    found: list[ast.Name] = []
    consumed: set[ast.AST] = set()
    for node in walk(nodes):
        if isinstance(node, ast.Call):
            if last_name(node) in frames.CONSUMERS:
                consumed.update(one for one in node.args[:1] if isinstance(one, ast.GeneratorExp))
            if last_name(node) in frames.KEY_CONSUMERS:
                consumed.update(word.value for word in node.keywords if word.arg == "key")
        elif isinstance(node, (*SCOPES, ast.GeneratorExp)) and node not in consumed:
            early = node.generators[0].iter if isinstance(node, ast.GeneratorExp) else None
            now = set(walk([early] if early else _header(node)))
            names = (one for one in ast.walk(node) if isinstance(one, ast.Name))
            found += (name for name in names if is_variable(name) and name not in now)
    return found


def replace(nodes: Iterable[ast.AST], replacements: Mapping[ast.AST, ast.expr]) -> None:
    """Put expressions in the place of others, anywhere below these nodes."""
    for node in list(walk(nodes)):
        for field, value in ast.iter_fields(node):
            if isinstance(value, list):
                value[:] = [replacements.get(item, item) for item in value]
            elif isinstance(value, ast.AST) and value in replacements:
                setattr(node, field, replacements[value])


def blocks(statements: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
    """A block, and all those in it that belong to the same function."""
    yield statements
    for statement in statements:
        for block in blocks_of(statement):
            yield from blocks(block)


def blocks_of(statement: ast.stmt) -> list[list[ast.stmt]]:
    if isinstance(statement, SCOPES):
        return []
    clauses = (*getattr(statement, "handlers", ()), *getattr(statement, "cases", ()))
    own = (getattr(statement, field, None) for field in ("body", "orelse", "finalbody"))
    return [*(block for block in own if block is not None), *(clause.body for clause in clauses)]
