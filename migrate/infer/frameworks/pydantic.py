"""pydantic: a field's name is a key of the data that a model reads and writes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from migrate.index.symbols import Resolution, Symbol
from migrate.infer.frameworks.framework import Framework
from migrate.infer.values import Class

if TYPE_CHECKING:
    from migrate.flow.graph import Use
    from migrate.index.file import File
    from migrate.references.model import Model

_BASES = "pydantic.BaseModel pydantic.v1.BaseModel pydantic_settings.BaseSettings sqlmodel.SQLModel"
_DATACLASS = "pydantic.dataclasses.dataclass"
_NAMING_FIELDS = ("validator", "field_validator", "field_serializer")
_MEMBERS = """model_config model_fields model_computed_fields model_extra model_fields_set
    model_construct model_copy model_dump model_dump_json model_json_schema model_post_init
    model_parametrized_name model_rebuild model_validate model_validate_json model_validate_strings
    Config dict json copy construct schema schema_json validate parse_obj parse_raw parse_file
    from_orm update_forward_refs"""


def _stored_key(model: Model, file: File, symbol: Symbol) -> str | None:
    cls = Class(file, symbol.scope)
    if cls.body.kind != "class" or symbol.name.startswith("_"):
        return None
    methods = (b.value for b in cls.body.bindings.get(symbol.name, ()) if b.kind == "function")
    if any("pydantic.computed_field" in model.decorators(file, method) for method in methods):
        return "a key of the data that this pydantic model writes"
    if not model.is_field(cls, symbol.name):
        return None
    is_dataclass = _DATACLASS in model.decorators(file, cls.scope)
    if not is_dataclass and not model.hierarchy.derives_from(cls, _BASES.split()):
        return None
    calls = (file.expr(binding.value) for binding in cls.body.bindings[symbol.name])
    has_alias = any(k.name == "alias" for call in calls for k in getattr(call, "keywords", ()))
    return None if has_alias else "a key of the data that this pydantic model reads and writes"


def _argument_target(model: Model, use: Use, name: str) -> Resolution | None:
    file = use.file
    owner = file.scope_of(use.by) if file.last_name(use.by) in _NAMING_FIELDS else 0
    return (
        model.hierarchy.member(Class(file, owner), name)
        if file.scopes[owner].kind == "class"
        else None
    )


FRAMEWORK = Framework(
    field_decorators=_DATACLASS,
    field_bases=_BASES,
    self_methods="model_copy model_construct model_validate model_validate_json parse_obj",
    dumping_methods="model_dump",
    known_members={"pydantic.BaseModel": _MEMBERS},
    argument_target=_argument_target,
    declaring="pydantic.",
    stored_key=_stored_key,
)
