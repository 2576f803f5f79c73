"""Web frameworks fill a view's parameters from the request, and call its methods, by name."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from migrate.index.symbols import Data, Resolution, Symbol
from migrate.infer.frameworks import endpoints, fastapi, slots
from migrate.infer.frameworks.framework import Framework
from migrate.infer.values import Class, Function
from migrate.models import flask

if TYPE_CHECKING:
    from migrate.index.facts import Scope
    from migrate.index.file import File
    from migrate.infer.program import Program

_ROUTING = re.compile(
    r"urlpatterns|add_url_rule|\b(?:django|flask|werkzeug|quart|bottle|sanic|tornado)"
)
_IN_PATTERN = Resolution(outside=Data("a part of a URL pattern"))


def _in_patterns(model: Program, name: str) -> list[File]:
    return model.with_string(rf"<(?:[^<>:]+:)?{name}>", name)


def _filled_from_pattern(model: Program, function: Scope, name: str) -> Resolution | None:
    files = _in_patterns(model, name)
    is_view = any(parameter.name == "request" for parameter in function.parameters[:2])
    if files and (is_view or any(map(_is_routing, files))):
        return _IN_PATTERN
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


def _of_parameter(model: Program, function: Function, name: str) -> Resolution | None:
    is_flask = slots.uses(model, flask.PACKAGES)
    for route in (endpoints.routes if is_flask else endpoints.decorating)(model, function):
        if route.package in flask.PACKAGES or route.file.last_name(route.call) == "add_url_rule":
            # A rule's `defaults`, and a preprocessor of its values, have the name as a key.
            is_key = _has_hooks(model) and model.with_string(rf"^{name}$", name)
            has_defaults = slots.keyword(route.file, route.call, "defaults") is not None
            if has_defaults or _in_patterns(model, name) or is_key:
                return _IN_PATTERN
        elif fastapi.is_input(model, function, name):
            return Resolution(outside=Data("a parameter of a web request"))
    if function.body.parameters[0].name in ("request", "self"):
        return _filled_from_pattern(model, function.body, name)
    return None


def _has_hooks(model: Program) -> bool:
    return any(map(model.search.files_with_text, flask.VALUE_HOOKS))


def _definition_target(model: Program, file: File, symbol: Symbol) -> Resolution | None:
    scope, name = file.scopes[symbol.scope], symbol.name
    if any(parameter.name == name for parameter in scope.parameters):
        return _of_parameter(model, Function(file, symbol.scope), name)
    if not slots.uses(model, flask.PACKAGES):
        return None
    if scope.kind == "class" and name in flask.VIEW_METHODS:
        heirs = slots.heirs(model, Class(file, symbol.scope))
        if any(model.hierarchy.derives_from(one, flask.VIEW_BASES) for one in heirs):
            return Resolution(outside="a method that Flask calls for a request")
    if scope.kind == "module" and name in flask.FACTORIES and file.has_name("Flask"):
        return Resolution(outside="the name by which the `flask` command finds the application")
    return None


FRAMEWORK = Framework(
    definition_target=_definition_target,
)
