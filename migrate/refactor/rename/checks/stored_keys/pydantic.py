"""pydantic: a field's name is a key of the data that a model reads and writes."""

from __future__ import annotations

from migrate.findings import Place
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.calls import calls_of
from migrate.infer.values import Class, Instance
from migrate.models.pydantic import BASES, DATACLASS
from migrate.references.model import Model

_DUMPING = ("model_dump", "model_dump_json", "dump_python", "dump_json", "dict", "json")
_BY_NAME = ("populate_by_name", "validate_by_name", "allow_population_by_field_name")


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
    if not has_alias:
        return "a key of the data that this pydantic model reads and writes"
    if place := _by_name(model):
        return f"a key of this pydantic model's data despite its alias, as at {place}"
    return None


def _by_name(model: Model) -> Place | None:
    """Where some model is read or written by the names of its fields, and not their aliases."""
    search = model.search
    for word in _BY_NAME:
        for file in model.files.load(search.files_containing(word)[:1]):
            uses = (*file.facts.keywords.get(word, ()), *file.facts.attributes.get(word, ()))
            return Place(file.path, file.line(uses[0]) if uses else 1)
    for file in model.files.load(search.matching(rf"\.(?:{'|'.join(_DUMPING)})\(")):
        for read in (i for word in _DUMPING for i in file.facts.attributes.get(word, ())):
            owners = model.types.value(file, getattr(file.exprs[read], "value", read))
            is_model = "dump" in file.last_name(read) or any(
                isinstance(v, Instance) for v in owners
            )
            for call in calls_of(file, read) if is_model else ():
                if call not in file.facts.keywords.get("by_alias", ()):
                    return Place(file.path, file.line(call))
    return None
