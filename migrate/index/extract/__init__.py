"""One hand-written pass from a syntax tree to facts."""

from migrate.index.extract.statements import extract

__all__ = ["extract"]
