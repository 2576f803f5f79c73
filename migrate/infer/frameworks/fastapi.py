"""FastAPI: the parameters of routes and of their dependencies are filled from the request."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from migrate.index.facts import Call, Subscript
from migrate.infer.frameworks import slots
from migrate.infer.values import UNKNOWN, Function, Partial, Values
from migrate.models import fastapi

if TYPE_CHECKING:
    from migrate.index.file import File
    from migrate.infer.program import Program

Where = tuple["File", int]


def declared(model: Program, function: Function, name: str) -> list[Where]:
    """The default of a parameter, or of a dataclass's field, and the parts of its annotation."""
    file, body = function.file, function.body
    binding = body.bindings[name][0]
    default = next((p.default for p in body.parameters if p.name == name), binding.value)
    found = slots.parts(model, file, binding.annotation)
    return found if default is None or default < 0 else [(file, default), *found]


def is_dependent(parts: list[Where]) -> bool:
    return any(slots.callee(*where) in fastapi.DEPENDING for where in parts)


def is_input(model: Program, function: Function, name: str) -> bool:
    """Whether a request spells the name, if FastAPI calls the function."""
    parts = declared(model, function, name)
    if is_dependent(parts) or name in ("self", "cls"):
        return False
    if any(slots.callee(*where) in fastapi.INJECTED for where in parts):
        return any(slots.callee(*where) in fastapi.SOURCES for where in parts)
    for file, index in parts:
        if slots.callee(file, index) in fastapi.SOURCES:
            return not file.text(slots.keyword(file, index, "alias"))
    if not _is_body(model, function, name):
        return True
    # One body is the request's whole content. Of several, each is a key in it.
    functions = dict.fromkeys((function, *model.calls.functions(injected(model, depends=True))))
    bodies = {
        (one.file, one.scope, p.name)
        for one in functions
        for p in one.body.parameters
        if _is_body(model, one, p.name, or_part=True)
    }
    return len(bodies) > 1


def _is_body(model: Program, function: Function, name: str, *, or_part: bool = False) -> bool:
    parts = declared(model, function, name)
    called = {slots.callee(*where) for where in parts}
    if is_dependent(parts):
        return False
    if not called.isdisjoint(fastapi.SOURCES):
        return or_part and not called.isdisjoint(fastapi.BODIES)
    if or_part and called & {"dict", "Dict", "list", "List", "set", "Set", "tuple", "Tuple"}:
        return True
    classes = (cls for where in parts for cls in slots.classes(model.types.value(*where)))
    return any(map(model.hierarchy.has_fields, classes))


def injected(model: Program, *, depends: bool = False) -> Values:
    """The dependencies, and unless just those are asked for, what `add_api_route` is given."""
    found: Values = frozenset()
    for file, index in _injections(model, depends=depends):
        found |= model.interprocedural.value(file, index) or UNKNOWN
    return found.union(*(value.inner for value in found if isinstance(value, Partial)))


def _injections(model: Program, *, depends: bool) -> Iterator[Where]:
    if not slots.uses(model, fastapi.PACKAGES):
        return
    for file, call in slots.calls_at(model, fastapi.INJECTING):
        if given := slots.given(file, call, fastapi.INJECTING):
            if not depends or slots.callee(file, call) in fastapi.DEPENDING:
                yield file, given[0]
            continue
        # `Depends()` calls the class of the annotation.
        yield from ((file, binding.annotation) for _, _, binding in file.bound_to(call))
        for items in (getattr(file.exprs[parent], "items", ()) for parent in file.parents(call)):
            yield from ((file, one) for one in items[:1] if type(file.expr(one)) is not Call)
    for file, index in model.attributes_named(fastapi.OVERRIDES):
        for store in map(file.expr, file.parents(index)):
            if type(store) is Subscript and store.stored is not None:
                yield file, store.stored
