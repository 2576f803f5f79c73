"""marshmallow."""

from migrate.models.library import LibraryModel

SCHEMAS = ("marshmallow.Schema", "marshmallow.schema.Schema", "flask_marshmallow.Schema")

MODEL = LibraryModel(
    mirroring_bases=dict.fromkeys(SCHEMAS, ""),
    reads={"marshmallow": "lookups", **dict.fromkeys(SCHEMAS, "fields lookups")},
)
