"""factory_boy: a factory's declarations, and the keywords that override them, are its model's."""

from __future__ import annotations

from typing import TYPE_CHECKING

from migrate.index.facts import Attribute, Call
from migrate.index.symbols import ANY_PARAMETER, ANYWHERE, Resolution, Symbol
from migrate.infer.frameworks.framework import Argument, Framework
from migrate.infer.values import Class, ClassObject, External
from migrate.models.factory_boy import MAKING, NESTING

if TYPE_CHECKING:
    from migrate.index.file import File
    from migrate.infer.program import Program


def _is_factory(model: Program, cls: Class) -> bool:
    return any(base.startswith("factory.") for base in model.hierarchy.ancestry(cls).external)


def _inner(cls: Class, name: str) -> list[Class]:
    return [Class(cls.file, b.value) for b in cls.body.bindings.get(name, ()) if b.kind == "class"]


def _declaration(model: Program, factory: Class, name: str) -> Resolution:
    """All that shares a name in a factory: declarations, `Params`, and the model's keyword."""
    found = []
    for above in model.hierarchy.ancestry(factory).classes:
        found += [
            Resolution.of(one.member(name))
            for one in (above, *_inner(above, "Params"))
            if name in one.body.bindings
        ]
        for meta in _inner(above, "Meta"):
            for binding in meta.body.bindings.get("model", ()):
                found.append(_keyword(model, meta.file, binding.value, name))
    return Resolution.union(found)


def _keyword(model: Program, file: File, made: int, name: str) -> Resolution:
    values = model.types.value(file, made)
    symbols = [
        Symbol(function.file.path, function.scope, name)
        for function in model.calls.functions(values)
        if any(parameter.name == name for parameter in function.body.parameters)
    ]
    classes = [one.cls for one in values if isinstance(one, ClassObject)]
    if not symbols:
        symbols = [s for cls in classes for s in model.hierarchy.inherited(cls, name).symbols]
    if classes or symbols:
        return Resolution.of(*symbols)
    libraries = sorted(one.dotted for one in values if isinstance(one, External))
    return Resolution(outside=libraries[0]) if libraries else ANY_PARAMETER


def _around(model: Program, file: File, scope: int) -> Class | None:
    """The factory whose body, or whose `Params` or `Meta`, a scope is."""
    if file.scopes[scope].kind == "class" and file.scopes[scope].name in ("Params", "Meta"):
        scope = file.enclosing(scope)
    cls = Class(file, scope)
    return cls if cls.body.kind == "class" and _is_factory(model, cls) else None


def _definition_target(model: Program, file: File, symbol: Symbol) -> Resolution | None:
    scope = file.scopes[symbol.scope]
    factory = _around(model, file, symbol.scope)
    if factory is None or symbol.name.startswith("_"):
        return None
    if scope.name == "Meta" or symbol.name in ("Meta", "Params"):
        return Resolution(outside="an option of factory_boy")
    return _declaration(model, factory, symbol.name)


def _keyword_target(model: Program, file: File, index: int, name: str) -> Resolution | None:
    call, called = file.exprs[index], file.last_name(index)
    assert type(call) is Call
    method, named = file.expr(call.func), call.func
    if called in NESTING and call.args:
        named = call.args[0]
        if file.text(named):  # by its dotted path
            return ANY_PARAMETER
    elif type(method) is Attribute and called in MAKING.split():
        named = method.value
    classes = [one.cls for one in model.types.value(file, named) if isinstance(one, ClassObject)]
    if called == "Trait":
        classes += filter(None, [_around(model, file, file.scope_of(index))])
    found = Resolution.union(_declaration(model, c, name) for c in classes if _is_factory(model, c))
    return None if found.is_empty else found


def _argument_target(model: Program, given: Argument, name: str) -> Resolution | None:
    file = given.file
    if file.last_name(given.call) not in ("SelfAttribute", "Maybe"):
        return None
    factory = _around(model, file, file.scope_of(given.call))
    is_own = factory and file.text(given.expr) == name
    return _declaration(model, factory, name) if factory and is_own else ANYWHERE


FRAMEWORK = Framework(
    argument_target=_argument_target,
    definition_target=_definition_target,
    keyword_target=_keyword_target,
)
