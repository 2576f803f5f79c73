"""Flask and FastAPI name a route after its function, and `url_for` spells that name."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from migrate.index.symbols import Resolution, Symbol
from migrate.infer.frameworks import slots
from migrate.infer.frameworks.framework import Framework, Word
from migrate.infer.values import ExternalInstance, Function
from migrate.models import fastapi, flask

if TYPE_CHECKING:
    from collections.abc import Iterator

    from migrate.index.file import File
    from migrate.infer.program import Program

PACKAGES = (*flask.PACKAGES, *fastapi.PACKAGES)
ENDPOINTS = flask.ENDPOINTS | fastapi.ENDPOINTS
_ROUTES, _VIEWS = {*flask.ROUTES, *fastapi.ROUTES}, flask.VIEWS | fastapi.VIEWS
_TITLES = flask.TITLES | fastapi.TITLES
_IN_TEMPLATE = re.compile(r"""(?:\burl_for\(|\.endpoint *[=!]=) *["']((?:[\w.]*[.:])?)\Z""")
_PATH_KEYWORDS = ("path", "rule")


class Route(NamedTuple):
    """The call that makes a route of a function."""

    file: File
    call: int
    package: str  # of the application or router; empty if that is not known

    @property
    def receiver(self) -> int:
        func = self.file.expr(getattr(self.file.expr(self.call), "func", -1))
        return int(getattr(func, "value", -1))

    @property
    def is_titled(self) -> bool:
        return any(one >= 0 for one in slots.given(self.file, self.call, _TITLES))


def decorating(model: Program, function: Function) -> Iterator[Route]:
    file = function.file
    for index in function.body.decorators:
        if file.last_name(index) in _ROUTES:
            route = _route(model, file, index)
            given = [*getattr(file.expr(index), "args", ())][:1]
            path = file.text(next(iter(given), slots.keyword(file, index, *_PATH_KEYWORDS)))
            is_likely = path == "" and route.receiver >= 0 and slots.uses(model, PACKAGES)
            if route.package in PACKAGES or is_likely or (path or "").startswith("/"):
                yield route


def routes(model: Program, function: Function) -> list[Route]:
    found, name = list(decorating(model, function)), function.body.name
    for file, call in slots.calls_at(model, _VIEWS, name) if slots.uses(model, PACKAGES) else ():
        values = (
            v for one in slots.given(file, call, _VIEWS) for v in model.types.value(file, one)
        )
        if any(type(v) is Function and v.body is function.body for v in values):
            found.append(_route(model, file, call))
    return found


def _route(model: Program, file: File, call: int) -> Route:
    route = Route(file, call, "")
    for value in sorted(model.types.value(file, route.receiver), key=repr):
        cls = getattr(value, "cls", None)
        bases = model.hierarchy.ancestry(cls).external if cls else ()
        for dotted in (*bases, *([value.dotted] if type(value) is ExternalInstance else ())):
            return route._replace(package=dotted.partition(".")[0])
    return route


def endpoints(model: Program, name: str) -> dict[Symbol, set[str | None]]:
    """The functions that give a route this name, each with its blueprints. None is any."""
    found: dict[Symbol, set[str | None]] = {}
    for file in model.files.load(model.search.files_containing(name)):
        for number, scope in enumerate(file.scopes):
            if scope.kind == "function" and scope.name == name:
                for route in routes(model, Function(file, number)):
                    if not route.is_titled:
                        found.setdefault(file.symbol(number), set()).update(_prefixes(model, route))
    return found


def _prefixes(model: Program, route: Route) -> Iterator[str | None]:
    """The names of a route's blueprint. An application's own routes have an empty one."""
    file, receiver = route.file, route.receiver
    name = file.last_name(receiver)
    if name in file.facts.names and file.path_of(receiver) == name:
        target = model.names.of_name(file, receiver)
    elif name and file.path_of(receiver):
        target = model.types.members.of_attribute(file, receiver)
    else:
        target = Resolution()
    made = [
        (home, binding.value)
        for symbol in model.origins(target.symbols)
        if symbol.scope >= 0 and (home := model.files.get(symbol.path))
        for binding in home.scopes[symbol.scope].bindings.get(symbol.name, ())
        if binding.kind == "assign"
    ]
    for home, call in made:
        if slots.callee(home, call) == "Flask":
            yield ""
        else:
            titles = slots.given(home, call, ("Blueprint(0)", "Blueprint(name)"))
            yield home.text(next(iter(titles), None))
    registering = slots.calls(model, ["register_blueprint"])
    if not made or any(slots.keyword(*call, "name") is not None for call in registering):
        yield None


def named(model: Program, path: str, before: str, name: str) -> list[Symbol]:
    """The functions that an endpoint in a file may mean. `before` is `admin.`, `.` or empty."""
    found = endpoints(model, name)
    if before == ".":  # in the blueprint that handles the request
        return [symbol for symbol in found if symbol.path == path] or list(found)
    prefix = re.split("[.:]", f".{before}")[-2]
    return [symbol for symbol, prefixes in found.items() if not prefixes.isdisjoint((prefix, None))]


def _string_target(model: Program, word: Word) -> Resolution | None:
    if word.after or word.before[-1:] not in ".:" or not slots.uses(model, PACKAGES):
        return None
    if any(slot.name in ENDPOINTS for slot in slots.slots_of(model, word.file, word.expr)):
        return Resolution.of(*named(model, word.file.path, word.before, word.name))
    return None


def _template_target(
    model: Program, path: str, before: str, name: str, after: str
) -> Resolution | None:
    found = _IN_TEMPLATE.search(before) if after.startswith(("'", '"')) else None
    if found is None or not slots.uses(model, PACKAGES):
        return None
    symbols = named(model, path, found[1], name)
    # A template does not say which blueprint shows it.
    return Resolution.of(*symbols) if len(symbols) == 1 else None


FRAMEWORK = Framework(
    template_target=_template_target,
    string_target=_string_target,
)
