"""pydantic."""

from migrate.models.library import LibraryModel

BASES = "pydantic.BaseModel pydantic.v1.BaseModel pydantic_settings.BaseSettings sqlmodel.SQLModel"
DATACLASS = "pydantic.dataclasses.dataclass"
_VALIDATING = "RootModel TypeAdapter create_model parse_obj_as validate_call"
_MEMBERS = """model_config model_fields model_computed_fields model_extra model_fields_set
    model_construct model_copy model_dump model_dump_json model_json_schema model_post_init
    model_parametrized_name model_rebuild model_validate model_validate_json model_validate_strings
    Config dict json copy construct schema schema_json validate parse_obj parse_raw parse_file
    from_orm update_forward_refs"""

MODEL = LibraryModel(
    field_decorators=DATACLASS,
    field_bases=BASES,
    self_methods="model_copy model_construct model_validate model_validate_json parse_obj",
    dumping_methods="model_dump",
    known_members={"pydantic.BaseModel": _MEMBERS},
    keyed_bases="pydantic.BaseModel pydantic.v1.BaseModel pydantic_settings.BaseSettings",
    mirroring_bases={"pydantic.BaseModel": "from_attributes orm_mode"},
    reads={
        **dict.fromkeys(("pydantic", "pydantic_settings"), ""),
        **dict.fromkeys((*BASES.split()[:3], DATACLASS), "fields annotations"),
        **{f"pydantic.{name}": "fields annotations" for name in _VALIDATING.split()},
    },
)
