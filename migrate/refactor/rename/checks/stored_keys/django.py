"""Django: tables, columns, submitted and serialised fields, settings, and what templates spell."""

from __future__ import annotations

import posixpath
import re

from migrate.index.facts import Call
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.frameworks import slots
from migrate.infer.frameworks.django import (
    is_below,
    is_settings,
    member_of_model,
    models_of,
    options,
)
from migrate.infer.values import Class, ExternalInstance, ExternalValue, Function, Instance
from migrate.models import django
from migrate.refactor.rename.checks.stored_keys.columns import column_key
from migrate.references.model import Model

_SUBMITTED = "a key of submitted and serialised data"


def stored_key(model: Model, file: File, symbol: Symbol) -> str | None:
    if not slots.uses(model, django.PACKAGES):
        return None
    scope, name = file.scopes[symbol.scope], symbol.name
    for binding in scope.bindings.get(name, ()):
        if binding.kind == "class" and _has_table(model, Class(file, binding.value)):
            return "the name of a table in the database"
        if binding.kind == "function" and (key := _of_function(Function(file, binding.value))):
            return key
        if binding.kind == "parameter":
            return _of_parameter(Function(file, symbol.scope), name)
    if scope.kind == "class":
        return _of_member(model, Class(file, symbol.scope), name) or _serialised(model, symbol)
    if scope.kind == "module" and name.isupper() and is_settings(model, file.path):
        return _of_setting(model, symbol)
    return None


def module_key(model: Model, path: str) -> str | None:
    """`path` is a module's file, or a package's `__init__.py` or folder."""
    if not slots.uses(model, django.PACKAGES):
        return None
    stem = path.removesuffix(".py").removesuffix("/__init__")
    for folder, key in django.MODULE_KEYS.items():
        if f"/{posixpath.dirname(stem)}".endswith(f"/{folder}") and stem[-1:] != "_":
            return None if posixpath.basename(stem).startswith("_") else key
    if stem.endswith("/management/commands"):
        return "the folder in which Django finds commands"
    paths = [p for p in model.tree.python_paths() if p.startswith(f"{stem}/models")]
    classes = (Class(file, n) for file in model.files.load(paths) for n in file.classes)
    config = model.files.get(f"{stem}/apps.py") if f"{stem}/apps.py" in model.tree else None
    has_label = config and any(config.has_member(n, "label") for n in config.classes)
    if not has_label and any(_has_table(model, cls) for cls in classes):
        return "the label of an application, with which its tables' names start"
    return None


def _has_table(model: Model, cls: Class) -> bool:
    """Migrations, content types and permissions have the name, also with `db_table`."""
    if not model.hierarchy.derives_from(cls, [django.MODEL_BASE]):
        return False
    own = (one for one in options(model, cls) if one.body.parent == cls.scope)
    return not any(one.file is cls.file and one.defines("abstract") for one in own)


def _made_by(model: Model, file: File, call: int) -> list[str]:
    """The libraries' classes of which a call makes an object."""
    found: list[str] = []
    for value in model.types.value(file, call) if type(file.expr(call)) is Call else ():
        if isinstance(value, ExternalInstance | ExternalValue):
            found.append(value.dotted)
        elif isinstance(value, Instance):
            found += model.hierarchy.ancestry(value.cls).external
    return found


def _of_member(model: Model, cls: Class, name: str) -> str | None:
    file = cls.file
    for binding in (b for b in cls.body.bindings.get(name, ()) if b.kind == "assign"):
        if file.last_name(binding.value) == "auto" and is_below(model, cls, [django.CHOICES]):
            return "the value that is stored for this choice"
        made = _made_by(model, file, binding.value)
        made = [one for one in made if not one.startswith(("builtins.", "re.", "datetime."))]
        if made and is_below(model, cls, (*django.FORM_BASES, *django.SERIALIZER_BASES)):
            if any(one.endswith(django.FIELDS) or "serializers" in one for one in made):
                return _SUBMITTED
        elif fields := [one for one in made if one.endswith(django.FIELDS)]:
            if any(one.startswith(("django.forms.", "rest_framework.")) for one in fields):
                return _SUBMITTED
            if is_below(model, cls, [django.MODEL_BASE]):
                is_relation = any(one.endswith(django.RELATIONS) for one in fields)
                title = None if is_relation else slots.keyword(file, binding.value, "db_column")
                return column_key(model, name, file, title)
    return None


def _serialised(model: Model, symbol: Symbol) -> str | None:
    """A serializer reads the attribute that has the name of its field."""
    name = symbol.name
    if not slots.uses(model, ["rest_framework"]):
        return None
    for file in model.files.load(model.search.files_containing(name)):
        readers = [
            Class(file, number)
            for number in file.classes
            for binding in file.scopes[number].bindings.get(name, ())
            if binding.kind == "assign" and type(file.expr(binding.value)) is Call
            if slots.keyword(file, binding.value, "source") is None
            if file.last_name(binding.value) != "SerializerMethodField"
        ]
        for index in (index for index in file.facts.texts if file.text(index) == name):
            meta = slots.class_around(file, index)
            if meta and meta.body.name == "Meta" and file.scopes[meta.body.parent].kind == "class":
                outer = Class(file, meta.body.parent)
                if not outer.defines(name) and models_of(model, outer):
                    readers.append(outer)
        for cls in readers:
            if is_below(model, cls, django.SERIALIZER_BASES):
                if symbol in member_of_model(model, cls, name).symbols:
                    return f"a key of the data that `{cls.body.name}` writes"
    return None


def _registration(function: Function) -> int | None:
    """The decorator, or the call, that makes a template's tag or filter of a function."""
    file, body = function.file, function.body
    if not file.has_name("Library"):
        return None
    reads = file.facts.names.get(body.name, ())
    users = (*body.decorators, *(call for read in reads for call in file.parents(read)))
    return next((one for one in users if file.last_name(one) in django.TEMPLATE_DECORATORS), None)


def _of_function(function: Function) -> str | None:
    file = function.file
    if (call := _registration(function)) is not None:
        first = [*getattr(file.expr(call), "args", ())][:1]
        is_titled = file.last_name(call) != "inclusion_tag" and any(map(file.text, first))
        if not is_titled and slots.keyword(file, call, "name") is None:
            return "the name by which templates use this tag or filter"
    for index in function.body.decorators:
        if slots.given(file, index, django.ACTIONS):
            if any(slots.keyword(file, index, part) is None for part in ("url_path", "url_name")):
                return "a part of this action's URL, and of that URL's name"
    return None


def _of_parameter(function: Function, name: str) -> str | None:
    file, call = function.file, _registration(function)
    if call is None or file.last_name(call) == "tag":
        return None
    if file.last_name(call) == "filter":
        return "a keyword that Django passes to a filter" if name == "autoescape" else None
    return "a keyword that templates may give to this tag"


def _of_setting(model: Model, symbol: Symbol) -> str | None:
    """An installed application reads its settings by name."""
    if not any(model.search.contains(symbol.path, word) for word in ("import *", *django.SETTINGS)):
        return None
    uses = (one for one in model.references(symbol.name) if symbol in one.target.symbols)
    is_read = any(one.role not in ("definition", "keyword") and not one.is_store for one in uses)
    asking = re.compile(rf"""settings(?:\.|,\s*["']){symbol.name}\b""".encode())
    if (
        not is_read
        or model.library.matches("django", asking)
        or symbol.name.startswith(django.SETTING_PREFIXES)
    ):
        return "a setting that Django or an installed application may read"
    return None
