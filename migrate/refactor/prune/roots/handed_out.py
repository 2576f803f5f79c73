"""The definitions through which one expression's value gets out of its file."""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrate import models
from migrate.index.facts import (
    Attribute,
    Call,
    ContainerLiteral,
    Derived,
    Name,
    Subscript,
    Template,
)
from migrate.index.file import File
from migrate.index.outline import DEFINITIONS, Outline
from migrate.infer.values import ClassObject, Function, Instance
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.reach.edges import ApiNode

_HOOK = re.compile(r"self\.[a-z]\w*")  # a public method, which outside code may override
_KEEPING = frozenset(
    {"list", "tuple", "set", "frozenset", "dict", "sorted", "reversed", "iter", "next", "cast"}
    | {"copy", "deepcopy", "replace", "partial", "field", "property", "defaultdict", "getattr"}
)
_ADDING = frozenset({"append", "add", "extend", "insert", "update", "setdefault"})
INHERITED_FACTORIES = models.SELF_METHODS | {"objects", "from_pretrained"}


def handed_out_by(
    code: Code, outline: Outline, start: int, part: int | None, factories: set[str]
) -> Iterator[ApiNode]:
    """The definitions that return, store or inherit from the value of an expression."""
    file, pending, seen = outline.file, [(start, part)], {(start, part)}
    is_class = factories > INHERITED_FACTORIES
    for index, part in pending:
        number = outline.statement_at(index)
        statement, made = outline.statements[number], outline.makes.get(number, [])
        container = outline.containers[statement.scope]
        if statement.kind not in DEFINITIONS:
            yield from map(ApiNode, made or ([container] if container else []))
        elif made:
            body = file.scopes[outline.body_of(number)]
            if index in file.returners or index == body.returns:
                yield ApiNode(made[0], None if body.yielded else part)
            elif index in body.bases or index in body.decorators:
                yield ApiNode(made[0])  # what a decorator returns takes the definition's place
        following = [
            (read, part)
            for scope, name, _ in file.bound_to(index)
            if scope not in outline.containers
            for read in file.reads(name, scope)
        ]
        for parent in file.parents(index):
            expr = file.exprs[parent]
            if type(expr) is Attribute and expr.stored == index:
                if not expr.name.startswith("_"):
                    yield from [ApiNode(container)] if container else []
                    yield from _owners(code, file, expr.value)
                following += ((read, part) for read in file.facts.attributes[expr.name])
            elif (
                type(expr) is Call
                and file.last_name(parent) == "setattr"
                and expr.args[2:] == [index]
            ):
                yield from _owners(code, file, expr.args[0])
            elif type(expr) is ContainerLiteral and expr.kind == "tuple":
                is_plain = not any(type(file.expr(item)) is Derived for item in expr.items)
                following.append((parent, expr.items.index(index) if is_plain else None))
            elif type(expr) is Derived and expr.how == "part":
                following += [(parent, None)] if part in (None, expr.index) else []
            elif type(expr) is Call and expr.func == index:
                following.append((parent, part))
            elif type(expr) is Subscript and file.last_name(expr.value).lower() == "tuple":
                following.append(
                    (parent, part if len(getattr(file.expr(index), "items", ())) > 2 else None)
                )
            else:
                if type(expr) is Call:
                    following += ((read, part) for read in _inside_callee(file, expr, index))
                    if index == start and is_class and _is_own_function(code, file, expr):
                        following.append((parent, None))  # as a factory does: `build(Pool)`
                    if made and _calls_back(file, expr):
                        yield ApiNode(made[0])
                    elif container and _HOOK.fullmatch(file.path_of(expr.func)):
                        yield ApiNode(container)
                onward = _passing(file, index, parent, factories if index == start else set())
                following += ((other, None) for other in onward)
        fresh = [other for other in following if other not in seen]
        seen.update(fresh)
        pending += fresh


def _owners(code: Code, file: File, receiver: int) -> Iterator[ApiNode]:
    """The classes on which an attribute is set from outside, or on an object that is just made."""
    for value in () if file.path_of(receiver) == "self" else code.model.types.value(file, receiver):
        if isinstance(value, Instance | ClassObject) and value.exact:
            if owner := code.outline(value.cls.file.path).containers.get(value.cls.scope):
                yield ApiNode(owner)


def _is_own_function(code: Code, file: File, call: Call) -> bool:
    return any(isinstance(callee, Function) for callee in code.model.types.value(file, call.func))


def _calls_back(file: File, call: Call) -> bool:
    """Whether the callee is one that a function's caller gives it."""
    func = file.expr(call.func)
    scopes = file.declaring_scopes(func.id, func.scope, call.func) if type(func) is Name else ()
    names = (p.name for declaring in scopes for p in file.scopes[declaring].parameters)
    return file.path_of(call.func) in names and file.path_of(call.func) != "cls"


def _inside_callee(file: File, call: Call, given: int) -> Iterator[int]:
    """The reads of an argument in a method of the same class, called on `self`."""
    owner, _, name = file.path_of(call.func).partition(".")
    cls = file.around(file.scope_of(given), "class") if owner == "self" else None
    for binding in file.scopes[cls].bindings.get(name, ()) if cls else ():
        parameters = file.scopes[binding.value].parameters[1:] if binding.kind == "function" else ()
        named = {keyword.name for keyword in call.keywords if keyword.value == given}
        for position, parameter in enumerate(parameters):
            if parameter.name in named or call.args[position : position + 1] == [given]:
                yield from file.reads(parameter.name, binding.value)


def _passing(file: File, index: int, parent: int, factories: set[str]) -> list[int]:
    """The expressions that may hold a value, once it has gone into `parent`."""
    expr = file.exprs[parent]
    if type(expr) is Subscript and expr.stored == index:
        return _same_holder(file, expr.value)
    if type(expr) is Call:
        called, func = file.last_name(expr.func), file.expr(expr.func)
        if called in _ADDING and type(func) is Attribute:
            return _same_holder(file, func.value)
        keeps = called in _KEEPING or called[:1].isupper()
    elif type(expr) is Attribute:
        keeps = expr.name in ("get", "pop", "values", "items", "copy") or expr.name in factories
    else:
        keeps = type(expr) is not Template and getattr(expr, "op", "") not in ("==", "in")
    return [parent] if keeps else []


def _same_holder(file: File, index: int) -> list[int]:
    expr = file.expr(index)
    if type(expr) is Name:
        return [
            r
            for declaring in file.declaring_scopes(expr.id, expr.scope, index)
            for r in file.reads(expr.id, declaring)
        ]
    return file.facts.attributes[expr.name] if type(expr) is Attribute else []
