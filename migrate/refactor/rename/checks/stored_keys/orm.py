"""Django's, SQLAlchemy's and peewee's models: an attribute's name is a column's."""

from __future__ import annotations

import re

from migrate.findings import Place
from migrate.index.facts import Call
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.values import Class, ExternalInstance, ExternalValue
from migrate.models.orm import LIBRARIES
from migrate.references.model import Model

_COLUMNS = ("Field", "ForeignKey", "Column", "mapped_column()", "Column()")
_RELATIONS = ("ForeignKey", "ForeignKeyField", "OneToOneField", "ManyToManyField")
_TITLES = ("db_column", "column_name", "source_field")
_FORMS = ("django.forms.", "rest_framework.", "wtforms.", "marshmallow.")


def stored_key(model: Model, file: File, symbol: Symbol) -> str | None:
    scope = file.scopes[symbol.scope]
    for binding in scope.bindings.get(symbol.name, ()):
        if binding.kind == "class" and model.hierarchy.derives_from(
            Class(file, binding.value), ["django.db.models.Model"]
        ):
            return "the name of a table in the database"
        if scope.kind != "class" or binding.kind not in ("assign", "declare"):
            continue
        values = model.types.value(file, binding.value)
        made = [one.dotted for one in values if isinstance(one, ExternalInstance | ExternalValue)]
        is_column = any(one.startswith(LIBRARIES) and one.endswith(_COLUMNS) for one in made)
        if is_column or file.last_name(binding.annotation) == "Mapped":
            if (title := _column_title(file, binding.value)) is None:
                return "a column in the database"
            if place := _spelled_elsewhere(model, symbol.name, (file, title)):
                return f"a field that a query or a migration may spell, as at {place}"
        if any(one.startswith(_FORMS) and "field" in one.lower() for one in made):
            return "a key of submitted and serialised data"
    return None


def _column_title(file: File, index: int) -> int | None:
    """The string that gives a column a name of its own."""
    call = file.expr(index)
    if type(call) is not Call or file.last_name(index) in _RELATIONS:
        return None
    is_alchemy = file.last_name(index) in ("Column", "mapped_column")
    keywords = ("name",) if is_alchemy else _TITLES
    given = [*call.args[:is_alchemy], *(k.value for k in call.keywords if k.name in keywords)]
    return next((one for one in given if file.text(one)), None)


def _spelled_elsewhere(model: Model, name: str, title: tuple[File, int]) -> Place | None:
    """A keyword or a string that cannot follow the field: `filter(size__gt=1)`, `"-size"`."""
    found = model.references(name)
    for one in found:
        if one.role == "keyword" and (one.target.outside or not one.target.symbols):
            return model.place(one.path, one.at)
    following = {(one.path, one.expr) for one in found if one.role == "text"}
    part = re.compile(rf"(?:(?<!\w)|(?<=__)|(?<=get_)|(?<=_by_)){name}(?:(?!\w)|__|_display)")
    for file in model.files.load(model.search.files_with_text(name)):
        derived = (*file.facts.keywords.items(), *file.facts.attributes.items())
        spots = [uses[0] for word, uses in derived if word != name and part.search(word)]
        spots += [
            index
            for index in file.facts.texts
            if getattr(file.exprs[index], "role", "") == "data"
            and part.search(file.text(index) or "")
            and (file, index) != title
            and (file.path, index) not in following
        ]
        if spots:
            return Place(file.path, file.line(spots[0]))
    return None
