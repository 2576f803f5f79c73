"""Names that are keys of data which outlives the program: one file a library."""

from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.refactor.rename.checks.stored_keys import (
    celery,
    django,
    fastapi,
    flask,
    mirrors,
    msgspec,
    pydantic,
    sqlalchemy,
    torch,
)
from migrate.references.model import Model

_LIBRARIES = (
    sqlalchemy, celery, django, fastapi, flask, pydantic, torch, msgspec, mirrors,
)  # fmt: skip


def stored_key(model: Model, file: File, symbol: Symbol) -> str:
    """Where a definition's name is stored, in words, if it is."""
    answers = (one.stored_key(model, file, symbol) for one in _LIBRARIES)
    return next(filter(None, answers), "")


def module_key(model: Model, path: str) -> str:
    """The same for the name of a module or a package."""
    return django.module_key(model, path) or celery.module_key(model, path) or ""
