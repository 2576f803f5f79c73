"""FastAPI: the parameters of dependencies, and the fields of what requests and responses hold."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.frameworks import endpoints, slots
from migrate.infer.frameworks.fastapi import declared, injected, is_dependent, is_input
from migrate.infer.values import UNKNOWN, Class, Function, Instance
from migrate.models import fastapi, flask
from migrate.refactor.rename.checks.stored_keys import responses
from migrate.references.model import Model

_PARAMETER = "a parameter of a web request"


def stored_key(model: Model, file: File, symbol: Symbol) -> str | None:
    scope, name = file.scopes[symbol.scope], symbol.name
    if not slots.uses(model, ["fastapi"]):
        return None
    if any(p.name == name and p.kind in ("either", "keyword") for p in scope.parameters):
        function = Function(file, symbol.scope)
        is_filled = _is_injected(model, function) and is_input(model, function, name)
        return _PARAMETER if is_filled else None
    if scope.kind != "class" or name.startswith("_") or model.kind(symbol) in ("method", "class"):
        return None
    cls = Class(file, symbol.scope)
    if _is_pydantic(model, cls):
        return None  # which has a check of its own
    return _of_member(model, cls, name)


def _is_injected(model: Model, function: Function) -> bool:
    values = model.once(injected)
    if any(one.body is function.body for one in model.calls.functions(values)):
        return True
    if not values & UNKNOWN:
        return False
    escapes = model.slices.function(function).escapes
    return any(one.library.rpartition(".")[2] in fastapi.DEPENDING for one in escapes)


def _is_pydantic(model: Model, cls: Class) -> bool:
    return slots.has_base_in(model, cls, ("pydantic", "pydantic_settings", "sqlmodel"))


def _of_member(model: Model, cls: Class, name: str) -> str | None:
    is_field = model.is_field(cls, name)
    twins = [c for c in model.classes_defining(name) if c != cls and model.is_field(c, name)]
    is_near = any(
        model.search.contains(p, "fastapi") for p in model.search.files_containing(cls.body.name)
    )
    if not (is_field or twins or is_near):
        return None
    dependencies = model.once(injected)
    for one in slots.classes(dependencies) if is_field else ():
        if cls in model.hierarchy.ancestry(one).classes:
            if is_input(model, Function(cls.file, cls.scope), name):
                return _PARAMETER
    for function in model.calls.functions(dependencies):
        if is_field and cls in responses.within(model, _taken(model, function)):
            return "a key of the data that a request holds"
    may_be_returned = cache(lambda: responses.may_be_returned(model, cls))
    for function, taken, promised in model.once(_routes):
        title = function.body.name
        if is_field and cls in taken:
            return f"a key of the data that the route `{title}` reads"
        if is_field and cls in promised:
            return f"a key of the data that the route `{title}` writes"
        if promised.isdisjoint(twins) and (promised or model.kind(cls.member(name)) == "property"):
            continue
        if not (is_field or promised or function.file.has_name(cls.body.name)):
            continue
        if not may_be_returned():
            continue
        # A response model reads its fields as attributes. Without one, `vars` gives the keys.
        returned = responses.returned(model, function)
        made = responses.within(
            model, (value.cls for value in returned if isinstance(value, Instance))
        )
        if cls in made or (promised and returned & UNKNOWN):
            return f"a key of the data that the route `{title}` writes"
    return None


def _routes(model: Model) -> list[tuple[Function, set[Class], set[Class]]]:
    """Each with the classes that it declares for the request, and for the response."""
    return [
        (
            function,
            responses.within(model, _taken(model, function)),
            responses.within(model, _promised(model, function, route)),
        )
        for function, route in responses.routes(model)
        if route.package not in flask.PACKAGES
    ]


def _taken(model: Model, function: Function) -> Iterator[Class]:
    for parameter in function.body.parameters:
        if not is_dependent(parts := declared(model, function, parameter.name)):
            yield from (c for where in parts for c in slots.classes(model.types.value(*where)))


def _promised(model: Model, function: Function, route: endpoints.Route) -> Iterator[Class]:
    given = [slots.keyword(route.file, route.call, one) for one in fastapi.RESPONSE_MODELS]
    if given[0] is None:
        yield from slots.classes_in(model, function.file, function.body.returns)
    for index in given:
        yield from slots.classes_in(model, route.file, -1 if index is None else index)
