"""Flask: the keys of an application's configuration, and the names that its templates use."""

from __future__ import annotations

from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.frameworks import slots
from migrate.models import flask
from migrate.refactor.rename.checks.stored_keys.configuration import is_configuration
from migrate.references.model import Model


def stored_key(model: Model, file: File, symbol: Symbol) -> str | None:
    if not slots.uses(model, flask.PACKAGES):
        return None
    scope, name = file.scopes[symbol.scope], symbol.name
    if name.isupper() and scope.kind in ("module", "class"):
        if is_configuration(model, flask.CONFIGURING, file, symbol.scope):
            return "a key of the application's configuration"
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
