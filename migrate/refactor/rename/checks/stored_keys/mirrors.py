"""A schema reads the attributes of any object by the names of its own fields."""

from __future__ import annotations

from migrate import models
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.values import Class
from migrate.references.model import Model


def stored_key(model: Model, file: File, symbol: Symbol) -> str | None:
    cls, name = Class(file, symbol.scope), symbol.name
    if cls.body.kind != "class" or name.startswith("_") or model.kind(symbol) == "method":
        return None
    for base, switches in models.MIRRORING_BASES.items():
        words = (base.partition(".")[0], *switches)
        used = [bool(model.search.files_containing(word)) for word in words]
        if not used[0] or (switches and not any(used[1:])):
            continue
        if model.hierarchy.derives_from(cls, [base]):
            continue
        for user in model.files.load(model.search.files_containing(name)):
            for schema in (Class(user, scope) for scope in user.classes):
                if _spells(schema, name) and model.hierarchy.derives_from(schema, [base]):
                    place = model.place(user.path, schema.body.at)
                    return f"a name that `{schema.body.name}` ({place}) reads off other objects"
    return None


def _spells(schema: Class, name: str) -> bool:
    """As a field, or in a string such as `attribute="owner.size"`."""
    file, kinds = schema.file, {b.kind for b in schema.body.bindings.get(name, ())}
    return bool(kinds & {"assign", "declare"}) or any(
        name in (file.text(index) or "").split(".")
        and file.scopes[file.scope_of(index)].kind == "class"
        for index in file.inside(schema.scope, file.facts.texts)
    )
