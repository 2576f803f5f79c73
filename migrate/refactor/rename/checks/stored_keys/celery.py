"""Celery: a task without a name of its own is queued under its function's."""

from __future__ import annotations

from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.references.model import Model


def stored_key(model: Model, file: File, symbol: Symbol) -> str | None:
    for binding in file.scopes[symbol.scope].bindings.get(symbol.name, ()):
        if binding.kind == "function":
            for index, name in zip(
                file.scopes[binding.value].decorators,
                model.decorators(file, binding.value),
                strict=False,
            ):
                is_titled = any(k.name == "name" for k in getattr(file.expr(index), "keywords", ()))
                if name.startswith("celery.") and name.endswith("task") and not is_titled:
                    return "the name of a task in Celery's queues"
    return None
