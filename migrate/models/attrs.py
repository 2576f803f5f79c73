"""attrs, which works as dataclasses do, but drops the underscores of a field from its keyword."""

from migrate.models.library import LibraryModel

DECORATORS = """attr.s attr.attrs attr.define attr.frozen attr.mutable attr.dataclass attrs.define
    attrs.frozen attrs.mutable"""
EVOLVING = ("attr.evolve", "attrs.evolve")

MODEL = LibraryModel(
    field_decorators=DECORATORS,
    replacing_calls=" ".join(EVOLVING),
    dumping_calls="attr.asdict attrs.asdict",
    field_listers="attr.fields attrs.fields",
    reads={"attr": "", "attrs": ""},
)
