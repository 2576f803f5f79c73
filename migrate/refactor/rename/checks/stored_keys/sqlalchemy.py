"""SQLAlchemy: the names of columns, of tables, and of the enumerations that columns hold."""

from __future__ import annotations

from collections.abc import Iterator

from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.frameworks import slots
from migrate.infer.frameworks.sqlalchemy import declaration, is_mapped
from migrate.infer.values import Class
from migrate.models import sqlalchemy as orm
from migrate.refactor.rename.checks.stored_keys.columns import column_key
from migrate.references.model import Model

_TABLE = "the name of a table in the database"


def stored_key(model: Model, file: File, symbol: Symbol) -> str | None:
    if not slots.uses(model, orm.PACKAGES):
        return None
    owner, name = Class(file, symbol.scope), symbol.name
    for binding in owner.body.bindings.get(name, ()):
        if binding.kind == "class":
            return _of_class(model, Class(file, binding.value))
    if owner.body.kind != "class":
        return None
    if model.kind(symbol) in ("attribute", "field") and not declaration(owner, name):
        if any(above.defines("__table__") for above in model.hierarchy.ancestry(owner).classes):
            return "mapped to the column of this name, if the table has one"
    if model.types.members.is_enum(owner):
        is_stored = model.kind(symbol) == "class attribute" and any(
            slots.keyword(*where, "values_callable") is None for where in _holding(model, owner)
        )
        return "stored by its name in a column of the database" if is_stored else None
    if made := declaration(owner, name):
        titles = (one for one in slots.given(file, made[1], orm.COLUMN_TITLES) if file.text(one))
        return column_key(model, name, file, next(titles, None)) if made[0] in orm.COLUMNS else None
    return "a column in the database" if _is_table_field(model, owner, name) else None


def _is_table(cls: Class) -> bool:
    return any(keyword.name == "table" for keyword in cls.body.keywords)


def _is_table_field(model: Model, cls: Class, name: str) -> bool:
    """Of SQLModel, where an alias changes the key of the data and not the column."""
    hierarchy = model.hierarchy
    if not model.is_field(cls, name) or name.startswith("_"):
        return False
    tables = filter(_is_table, (cls, *hierarchy.subclasses(cls)))
    return any(hierarchy.derives_from(table, [orm.SQLMODEL]) for table in tables)


def _of_class(model: Model, cls: Class) -> str | None:
    hierarchy, own = model.hierarchy, cls.body.bindings
    if model.types.members.is_enum(cls):
        untitled = (w for w in _holding(model, cls) if slots.keyword(*w, "name") is None)
        return "the name of a type in the database" if next(untitled, None) else None
    is_titled = any(b.kind == "assign" for b in own.get("__tablename__", ()))
    if is_titled or "__table__" in own or "__abstract__" in own:
        return None
    ancestry = hierarchy.ancestry(cls)
    if hierarchy.derives_from(cls, [orm.SQLMODEL]):
        return _TABLE if _is_table(cls) else None
    computing = (b for c in ancestry.classes[1:] for b in c.body.bindings.get("__tablename__", ()))
    if orm.FLASK_BASE in ancestry.external or any(b.kind == "function" for b in computing):
        return _TABLE
    # A library that wraps SQLAlchemy may name the table, as Flask-SQLAlchemy does.
    is_wrapped = ancestry.is_open or not all(b.startswith("sqlalchemy.") for b in ancestry.external)
    return _TABLE if is_wrapped and is_mapped(model, cls) else None


def _holding(model: Model, enum: Class) -> Iterator[tuple[File, int]]:
    """The `Enum` types of an enumeration, and the annotations that make one."""
    for file, call in slots.calls(model, orm.ENUM_TYPES):
        given = getattr(file.exprs[call], "args", ())[:1]
        if any(enum in slots.classes(model.types.value(file, one)) for one in given):
            yield file, call
    paths = {path for word in ("Mapped", "table") for path in model.search.files_containing(word)}
    owners = {Class(file, n) for file in model.files.load(sorted(paths)) for n in file.classes}
    above = {c for cls in owners if _is_table(cls) for c in model.hierarchy.ancestry(cls).classes}
    for cls in owners | above:
        for name, (binding, *_) in cls.body.bindings.items():
            if binding.annotation >= 0 and (cls in above or declaration(cls, name)):
                if enum in slots.classes_in(model, cls.file, binding.annotation):
                    if not _has_own_type(cls.file, binding.value):
                        yield cls.file, binding.annotation


def _has_own_type(file: File, index: int) -> bool:
    """Whether a column's type is written out, so that its annotation makes none."""
    if slots.keyword(file, index, "sa_column", "sa_type", "type_") is not None:
        return True
    given = getattr(file.expr(index), "args", ()) if file.last_name(index) in orm.COLUMNS else ()
    return any(file.last_name(one) not in orm.COLUMN_OPTIONS for one in given)
