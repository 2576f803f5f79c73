"""SQLAlchemy: relationships name classes and attributes in strings, and filters in keywords."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from migrate.index.symbols import Resolution
from migrate.infer.frameworks import slots
from migrate.infer.frameworks.framework import Framework, Word
from migrate.infer.values import Class
from migrate.models import sqlalchemy as orm
from migrate.resolve.namespaces import module_symbol

if TYPE_CHECKING:
    from migrate.index.file import File
    from migrate.infer.program import Program

_OWNER = re.compile(r"(\w+)\s*\.\s*\Z")
_TABLES = ("__tablename__", "__table__")


def is_mapped(model: Program, cls: Class) -> bool:
    """A mixin counts. So does a class whose base comes from a library that wraps SQLAlchemy."""
    return slots.has_base_in(model, cls, orm.PACKAGES) or any(
        name in _TABLES or declaration(above, name)
        for above in model.hierarchy.ancestry(cls).classes
        for name in above.body.bindings
    )


def declaration(cls: Class, name: str) -> tuple[str, int] | None:
    """The constructor that maps an attribute, and its call. A bare `Mapped[int]` is a column."""
    file = cls.file
    for binding in cls.body.bindings.get(name, ()):
        values = [binding.value] if binding.kind == "assign" else []
        if binding.kind == "function" and file.scopes[binding.value].decorators:  # `declared_attr`
            values += file.scopes[binding.value].returned
        for value in values:
            if slots.callee(file, value) == "deferred":
                value = next(iter(getattr(file.expr(value), "args", ())), value)
            if (called := slots.callee(file, value)) in (*orm.COLUMNS, *orm.DERIVED):
                return called, value
        if slots.callee(file, binding.annotation) == "Mapped":
            return orm.COLUMNS[0], -1
    return None


def _classes_named(model: Program, name: str) -> list[Class]:
    files = model.files.load(model.search.files_containing(name))
    found = (Class(file, n) for file in files for n in file.classes if file.scopes[n].name == name)
    return [cls for cls in found if is_mapped(model, cls)]


def _members(model: Program, owners: list[Class], name: str) -> Resolution:
    """Of some classes; if none is known, of any that is mapped."""
    owners = owners or [cls for cls in model.classes_defining(name) if is_mapped(model, cls)]
    return Resolution.union(model.hierarchy.member(cls, name) for cls in owners)


def _in_expression(model: Program, word: Word) -> Resolution | None:
    before, after = word.before, word.after
    if before.count("'") % 2 or before.count('"') % 2:
        return None
    if named := _classes_named(model, word.name):
        return Resolution.of(*(cls.file.symbol(cls.scope) for cls in named))
    owners = _classes_named(model, owner[1]) if (owner := _OWNER.search(before)) else []
    if owners:
        return _members(model, owners, word.name)
    # A class's name may be qualified by the last parts of its module's.
    for part in re.findall(r"\w+", tail[0]) if (tail := re.match(r"(?:\.\w+)+", after)) else ():
        for cls in _classes_named(model, part):
            path: str | None = cls.file.path
            while path and module_symbol(path).name != word.name:
                path = model.modules.parent(path)
            if path:
                return Resolution.of(module_symbol(path))
    return None


def _opposite(model: Program, file: File, call: int) -> list[Class]:
    """The classes at the other end of a relationship."""
    found = []
    for one in slots.given(file, call, orm.TARGETS):
        text = file.text(one)
        found += _classes_named(model, text.rpartition(".")[2]) if text else []
        found += slots.classes(model.types.value(file, one))
    for _, _, binding in file.bound_to(call):
        found += slots.classes_in(model, file, binding.annotation)
    return [cls for cls in found if is_mapped(model, cls)]


def _string_target(model: Program, word: Word) -> Resolution | None:
    if not slots.uses(model, orm.PACKAGES):
        return None
    file, name = word.file, word.name
    for slot in slots.slots_of(model, file, word.expr):
        if slot.name in orm.EXPRESSIONS:
            return _in_expression(model, word)
        if slot.name in orm.OPPOSITE_MEMBERS:
            return _members(model, _opposite(model, file, slot.expr), name)
        if slot.name in orm.OWN_MEMBERS and (cls := slots.class_around(file, slot.expr)):
            return _members(model, [cls], name)
        if slot.name in orm.MEMBERS:
            return _members(model, [], name)
    return None


def _keyword_target(model: Program, file: File, call: int, name: str) -> Resolution | None:
    """A column is left out: a filter of a table, and not of a class, goes by the table's keys."""
    if file.last_name(call) not in orm.FILTERS or not slots.uses(model, orm.PACKAGES):
        return None
    owners = [cls for cls in model.classes_defining(name) if is_mapped(model, cls)]
    mapped = [(cls, declaration(cls, name)) for cls in owners]
    derived = [cls for cls, made in mapped if made is None or made[0] not in orm.COLUMNS]
    if not derived or slots.is_own(model, file, call):
        return None
    return Resolution.of(*(cls.member(name) for cls in owners))


def _is_title(model: Program, file: File, index: int) -> bool:
    found = slots.slots_of(model, file, index) if slots.uses(model, orm.PACKAGES) else ()
    return any(slot.name in orm.TITLES for slot in found)


FRAMEWORK = Framework(
    is_title=_is_title,
    string_target=_string_target,
    keyword_target=_keyword_target,
)
