"""Django's, SQLAlchemy's and peewee's models: an attribute's name is a column's."""

from __future__ import annotations

from typing import TYPE_CHECKING

from migrate.analysis.frameworks.framework import Framework
from migrate.analysis.values import Class, ExternalInstance, Foreign

if TYPE_CHECKING:
    from migrate.analysis.file import File
    from migrate.analysis.model import Model
    from migrate.analysis.symbols import Symbol

_LIBRARIES = ("django.db.", "sqlalchemy.", "flask_sqlalchemy.", "sqlmodel.", "peewee.", "tortoise.")
_COLUMNS = ("Field", "ForeignKey", "Column", "mapped_column()", "Column()")
_FORMS = ("django.forms.", "rest_framework.", "wtforms.", "marshmallow.")


def _stored_key(model: Model, file: File, symbol: Symbol) -> str | None:
    scope = file.scopes[symbol.scope]
    for binding in scope.bindings.get(symbol.name, ()):
        if binding.kind == "class" and model.hierarchy.derives_from(
            Class(file, binding.value), ["django.db.models.Model"]
        ):
            return "the name of a table in the database"
        if scope.kind != "class" or binding.kind not in ("assign", "declare"):
            continue
        if file.last_name(binding.annotation) == "Mapped":
            return "a column in the database"
        for value in model.types.value(file, binding.value):
            if isinstance(value, ExternalInstance | Foreign):
                if value.dotted.startswith(_LIBRARIES) and value.dotted.endswith(_COLUMNS):
                    return "a column in the database"
                if value.dotted.startswith(_FORMS) and "field" in value.dotted.lower():
                    return "a key of submitted and serialised data"
    return None


FRAMEWORK = Framework(field_bases="django.db.models.Model", stored_key=_stored_key)
