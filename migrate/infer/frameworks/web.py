"""FastAPI, Flask, Django and Celery: names that requests, routes and settings spell."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from migrate.index.symbols import Data, Resolution, Symbol
from migrate.infer.frameworks.framework import Framework

if TYPE_CHECKING:
    from migrate.index.facts import Scope
    from migrate.index.file import File
    from migrate.infer.program import Program

_ROUTES = frozenset({"route", "api_route", "get", "post", "put", "patch", "delete", "websocket"})
_ROUTING = re.compile(
    r"urlpatterns|add_url_rule|\b(?:django|flask|werkzeug|quart|bottle|sanic|tornado)"
)


def _is_settings(path: str) -> bool:
    return "settings" in path


def _attribute_target(model: Program, dotted: str, name: str) -> Resolution | None:
    if dotted != "django.conf.settings":
        return None
    return Resolution.of(*(s for s in model.globals_named(name) if _is_settings(s.path)))


def _is_route(file: File, scope: int) -> bool:
    return any(
        file.last_name(index) in _ROUTES
        and any(
            (file.text(arg) or "").startswith("/") for arg in getattr(file.expr(index), "args", ())
        )
        for index in file.scopes[scope].decorators
    )


def _filled_from_pattern(model: Program, function: Scope, name: str) -> Resolution | None:
    files = model.with_string(rf"<(?:\w+:)?{name}>", name)
    is_view = any(parameter.name == "request" for parameter in function.parameters[:2])
    if files and (is_view or any(map(_is_routing, files))):
        return Resolution(outside=Data("a part of a URL pattern"))
    # A dispatcher may unpack the groups into a method that it picks at run time.
    if files and model.with_string(rf"\?P<{name}>", name):
        if any(
            "**" in file.facts.keywords for file, _ in model.calls_named("groupdict", "groupdict")
        ):
            return Resolution(outside=Data("a regular expression's group, which `**` may pass"))
    return None


def _is_routing(file: File) -> bool:
    modules = (entry.module for entry in file.facts.imports)
    words = (*modules, *file.scopes[0].bindings, *file.facts.attributes)
    return any(map(_ROUTING.search, words))


def _definition_target(model: Program, file: File, symbol: Symbol) -> Resolution | None:
    scope, name = file.scopes[symbol.scope], symbol.name
    if any(parameter.name == name for parameter in scope.parameters):
        if _is_route(file, symbol.scope):
            return Resolution(outside=Data("a parameter of a web request"))
        if scope.parameters[0].name in ("request", "self"):
            return _filled_from_pattern(model, scope, name)
    elif symbol.scope == 0 and name.isupper() and _is_settings(file.path):
        if model.library.module_has("django.conf.global_settings", name):
            return Resolution(outside="a setting of Django")
    return None


FRAMEWORK = Framework(
    attribute_target=_attribute_target,
    definition_target=_definition_target,
)
