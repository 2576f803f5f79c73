"""Flask: the keys of an application's configuration, and the names that its templates use."""

from __future__ import annotations

from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.frameworks import slots
from migrate.infer.values import Class, Instance
from migrate.models import flask
from migrate.refactor.rename.checks.stored_keys import responses
from migrate.refactor.rename.checks.stored_keys.configuration import is_configuration
from migrate.references.model import Model


def stored_key(model: Model, file: File, symbol: Symbol) -> str | None:
    if not slots.uses(model, flask.PACKAGES):
        return None
    scope, name = file.scopes[symbol.scope], symbol.name
    if name.isupper() and scope.kind in ("module", "class"):
        if is_configuration(model, flask.CONFIGURING, file, symbol.scope):
            return "a key of the application's configuration"
    if scope.kind == "class" and model.kind(symbol) == "field" and scope.decorators:
        for function, route in responses.routes(model):
            values = responses.returned(model, function) if route.package != "fastapi" else ()
            made = (value.cls for value in values if isinstance(value, Instance))
            if Class(file, symbol.scope) in responses.within(model, made):
                return f"a key of the data that the route `{function.body.name}` writes"
    if any(binding.kind == "function" for binding in scope.bindings.get(name, ())):
        bodies = (file.scopes[b.value] for b in scope.bindings[name] if b.kind == "function")
        registering = [one for body in bodies for one in body.decorators]
        adding = (f"add_{one}" for one in flask.TEMPLATE_DECORATORS)
        for user, call in (
            *((file, one) for one in registering),
            *slots.calls(model, adding, name),
        ):
            given = getattr(user.expr(call), "args", [])
            is_ours = call in registering or name in map(user.last_name, given)
            is_titled = any(map(user.text, given)) or slots.keyword(user, call, "name") is not None
            if user.last_name(call).removeprefix("add_") in flask.TEMPLATE_DECORATORS:
                if is_ours and not is_titled:
                    return "the name by which templates use this function"
    return None
