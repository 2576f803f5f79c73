"""Celery: a message in a queue holds its task's name, and the keywords for it."""

from __future__ import annotations

import posixpath

from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.frameworks import slots
from migrate.models import celery
from migrate.refactor.rename.checks.stored_keys.configuration import is_configuration
from migrate.references.model import Model


def stored_key(model: Model, file: File, symbol: Symbol) -> str | None:
    if not slots.uses(model, celery.PACKAGES):
        return None
    scope, name = file.scopes[symbol.scope], symbol.name
    for binding in scope.bindings.get(name, ()):
        if binding.kind == "function" and _is_untitled_task(file, binding.value):
            return "the name of a task in Celery's queues"
        if binding.kind == "parameter" and _task(file, symbol.scope) is not None:
            uses = (one for one in model.references(name) if one.role in ("keyword", "text"))
            is_passed = any(symbol in one.target.symbols or one.target.outside for one in uses)
            if is_passed or model.with_string(f"^{name}$", name):
                return "a keyword in the messages that Celery queues for this task"
    if scope.kind in ("module", "class") and not name.startswith("_"):
        is_default = posixpath.basename(file.path) == f"{celery.SETTINGS_MODULE}.py"
        if model.kind(symbol) in ("variable", "class attribute", "field"):
            if is_default or is_configuration(model, celery.CONFIGURING, file, symbol.scope):
                return "a setting of Celery"
    return None


def module_key(model: Model, path: str) -> str | None:
    if not slots.uses(model, celery.PACKAGES):
        return None
    folder = path.removesuffix("/__init__.py") + "/"
    paths = (p for p in model.search.files_with_text("task") if p == path or p.startswith(folder))
    for file in model.files.load(paths):
        if any(_is_untitled_task(file, number) for number in range(len(file.scopes))):
            return "a part of the names of tasks in Celery's queues"
    return None


def _task(file: File, scope: int) -> int | None:
    """The decorator that makes a task. An application that a factory makes has no known class."""
    decorators = file.scopes[scope].decorators
    return next((one for one in decorators if slots.callee(file, one) in celery.TASKS), None)


def _is_untitled_task(file: File, scope: int) -> bool:
    decorator = _task(file, scope)
    return decorator is not None and slots.keyword(file, decorator, "name") is None
