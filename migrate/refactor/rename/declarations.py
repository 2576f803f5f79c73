"""Class attributes that declare a field to a base class, which then knows the field by its name."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from migrate import models
from migrate.findings import Finding, Level
from migrate.index.symbols import Symbol
from migrate.infer.values import Class, ExternalInstance, ExternalValue, Instance
from migrate.refactor.rename.checks.stored_keys import stored_key
from migrate.refactor.rename.hints import KEEP_OR_FORCE
from migrate.references.model import Model

_FIELDS = ("Field", "Column", "Property")
_WAY_OUT = f"Check what stores or sends that name, and give it the old one there. {KEEP_OR_FORCE}"


def declaration_hazards(model: Model, symbol: Symbol) -> Iterator[Finding]:
    """For the libraries that `frameworks` does not know, and the project's own metaclasses."""
    cls = Class(model.files[symbol.path], symbol.scope)
    bindings = [one for one in cls.body.bindings.get(symbol.name, ()) if one.kind == "assign"]
    if not (bindings and cls.body.bases) or stored_key(model, cls.file, symbol):
        return
    values = [value for one in bindings for value in model.types.value(cls.file, one.value)]
    made = sorted(one.dotted for one in values if isinstance(one, ExternalInstance | ExternalValue))
    bases = {_top(base): base for base in model.hierarchy.ancestry(cls).external}
    for dotted in made:
        if _top(dotted) in bases and not _is_known(dotted):
            level: Level = "error" if dotted.endswith(_FIELDS) else "warning"
            yield _finding(model, symbol, level, bases[_top(dotted)])
            return
    if any(isinstance(one, Instance) and one.cls != cls for one in values):
        for meta in model.hierarchy.metaclasses(cls):
            yield _finding(model, symbol, "warning", meta.body.name)
            return


def _top(dotted: str) -> str:
    return dotted.partition(".")[0]


def _is_known(dotted: str) -> bool:
    return _top(dotted) in sys.stdlib_module_names or dotted.startswith(models.DECLARING)


def _finding(model: Model, symbol: Symbol, level: Level, reader: str) -> Finding:
    message = f"{reader} may make a key or a label of the name `{symbol.name}`"
    return Finding(level, "stored-key", model.place_of(symbol), message, _WAY_OUT)
