"""pydantic: a field's name is a key of the data that a model reads and writes."""

from __future__ import annotations

from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.values import Class
from migrate.models.pydantic import BASES, DATACLASS
from migrate.references.model import Model


def stored_key(model: Model, file: File, symbol: Symbol) -> str | None:
    cls = Class(file, symbol.scope)
    if cls.body.kind != "class" or symbol.name.startswith("_"):
        return None
    methods = (b.value for b in cls.body.bindings.get(symbol.name, ()) if b.kind == "function")
    if any("pydantic.computed_field" in model.decorators(file, method) for method in methods):
        return "a key of the data that this pydantic model writes"
    if not model.is_field(cls, symbol.name):
        return None
    is_dataclass = DATACLASS in model.decorators(file, cls.scope)
    if not is_dataclass and not model.hierarchy.derives_from(cls, BASES.split()):
        return None
    calls = (file.expr(binding.value) for binding in cls.body.bindings[symbol.name])
    if any(file.last_name(one.value) == "Relationship" for one in cls.body.bindings[symbol.name]):
        return None  # SQLModel leaves it out of the data
    has_alias = any(k.name == "alias" for call in calls for k in getattr(call, "keywords", ()))
    return None if has_alias else "a key of the data that this pydantic model reads and writes"
