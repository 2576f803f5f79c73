"""A project's routes, and the classes whose objects may be in what they return."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from migrate.infer.frameworks import endpoints, slots
from migrate.infer.values import UNKNOWN, Class, Function, Instance, Values
from migrate.models import fastapi
from migrate.refactor.rename.checks.handovers import Handovers
from migrate.references.model import Model


def routes(model: Model) -> Iterator[tuple[Function, endpoints.Route]]:
    names = "|".join(fastapi.ROUTES)
    for file in model.files.load(model.search.matching(rf"@[\w.]+\.(?:{names})\(")):
        for number in sorted({n for name in fastapi.ROUTES for n in file.decorated.get(name, ())}):
            function = Function(file, number)
            found = endpoints.decorating(model, function)
            yield from ((function, one) for one in found)
    for file, call in slots.calls(model, ["add_api_route"]):
        for given in slots.given(file, call, fastapi.INJECTING):
            for function in model.calls.functions(model.interprocedural.value(file, given)):
                yield function, endpoints.Route(file, call, "fastapi")


def may_be_returned(model: Model, cls: Class) -> bool:
    """What a route returns escapes, itself or inside an object whose class declares it."""
    escapes = model.slices.objects(cls, until_escape=True).escapes
    return bool(escapes) or any(model.once(Handovers).holding(cls))


def returned(model: Model, function: Function) -> Values:
    """What a route returns, and what the containers among that hold."""
    types, containers = model.types, model.types.containers
    found = frozenset().union(*(types.value(function.file, one) for one in function.body.returned))
    fresh = found
    while fresh:
        held = frozenset(one for one in fresh if not isinstance(one, Instance)) - UNKNOWN
        inner = containers.elements(held) | containers.looked_up(held, UNKNOWN) if held else held
        found, fresh = found | inner, inner - found
    return found


def within(model: Model, classes: Iterable[Class]) -> set[Class]:
    """Some classes, their bases, and the classes that their annotations name, and so on."""
    found: set[Class] = set()
    pending = list(classes)
    while pending:
        if (cls := pending.pop()) not in found:
            found.add(cls)
            pending += model.hierarchy.ancestry(cls).classes
            for binding in (b for bindings in cls.body.bindings.values() for b in bindings):
                pending += slots.classes_in(model, cls.file, binding.annotation)
    return found
