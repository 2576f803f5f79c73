"""msgspec."""

from migrate.models.library import LibraryModel

STRUCT = "msgspec.Struct"
CODECS = ("json", "msgpack", "toml", "yaml", "convert", "to_builtins")

MODEL = LibraryModel(
    field_bases=STRUCT,
    keyed_bases=STRUCT,
    replacing_calls="msgspec.structs.replace",
    dumping_calls="msgspec.structs.asdict",
    field_listers="msgspec.structs.fields",
    known_members={STRUCT: ""},
    reads={
        "msgspec": "",
        STRUCT: "fields annotations",
        **{f"msgspec.{codec}": "fields annotations" for codec in CODECS},
    },
)
