"""Names that are keys of data which outlives the program: one file a library."""

from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.refactor.rename.checks.stored_keys import celery, orm, pydantic, torch
from migrate.references.model import Model


def stored_key(model: Model, file: File, symbol: Symbol) -> str:
    """Where a definition's name is stored, in words, if it is."""
    answers = (one.stored_key(model, file, symbol) for one in (orm, pydantic, torch, celery))
    return next(filter(None, answers), "")
