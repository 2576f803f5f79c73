"""Django and its REST framework: settings, names that are looked up, and members in strings."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from migrate.index.facts import Call, Scope
from migrate.index.symbols import ANYWHERE, Data, Resolution, Symbol
from migrate.infer.frameworks import slots
from migrate.infer.frameworks.framework import Framework, Word
from migrate.infer.frameworks.options import OPTIONS
from migrate.infer.values import Class
from migrate.models import django

if TYPE_CHECKING:
    from migrate.index.file import File
    from migrate.infer.program import Program


def is_settings(model: Program, path: str) -> bool:
    """An application's module of defaults reads the site's settings, and is not those."""
    file = model.files[path]
    if any(
        (entry.module, entry.name) == ("django.conf", "settings") for entry in file.facts.imports
    ):
        return False
    if "settings" in path:
        return True
    starred = (m for e in file.stars for m in model.modules.resolve(path, e.module, e.level))
    files = (file, *filter(None, map(model.files.get, starred)))
    return any(one.has_member(0, name) for one in files for name in django.SETTINGS)


def is_below(model: Program, cls: Class, bases: Iterable[str]) -> bool:
    """Whether a class, or one that it is mixed into, derives from one of the library's."""
    return any(model.hierarchy.derives_from(one, bases) for one in slots.heirs(model, cls))


def options(model: Program, cls: Class) -> Iterator[Class]:
    """The `Meta` classes of a class and of its bases."""
    for above in model.hierarchy.ancestry(cls).classes:
        for binding in above.body.bindings.get("Meta", ()):
            if binding.kind == "class":
                yield from model.hierarchy.ancestry(Class(above.file, binding.value)).classes


def models_of(model: Program, cls: Class) -> list[Class]:
    """The models that a serializer or an admin class is for. Empty if that is not known."""
    given = [
        (one.file, binding.value)
        for heir in (cls, *model.hierarchy.subclasses(cls))
        for one in (heir, *options(model, heir))
        for binding in one.body.bindings.get("model", ())
        if binding.kind == "assign"
    ]
    for call in map(cls.file.expr, cls.body.decorators):
        given += [(cls.file, one) for one in getattr(call, "args", ())]
    for file, index in slots.calls(model, ["register"], cls.body.name):
        call = file.exprs[index]
        if type(call) is Call and call.args[1:] and file.last_name(call.args[1]) == cls.body.name:
            items = getattr(file.expr(call.args[0]), "items", call.args[:1])
            given += [(file, one) for one in items]
    found = [slots.classes(model.types.value(*where)) for where in given]
    return [one for some in found for one in some] if all(found) else []


def member_of_model(model: Program, cls: Class, name: str) -> Resolution:
    """What a serializer reads under a name, on the object that it is given."""
    if owners := models_of(model, cls):
        found = Resolution.union(model.hierarchy.member(one, name) for one in owners)
        return Resolution(found.symbols)
    others = (c for c in model.classes_defining(name) if not _is_declarative(model, c))
    return Resolution.of(*(other.member(name) for other in others))


def _is_declarative(model: Program, cls: Class) -> bool:
    bases = (*django.SERIALIZER_BASES, *django.FORM_BASES, *django.VIEW_BASES, *django.ADMIN_BASES)
    return cls.body.name in OPTIONS or model.hierarchy.derives_from(cls, bases)


def _string_target(model: Program, word: Word) -> Resolution | None:
    if not slots.uses(model, django.PACKAGES):
        return None
    file, name, member = word.file, word.name, model.hierarchy.member
    is_whole = not (word.before or word.after)
    for slot in slots.slots_of(model, file, word.expr):
        cls = slots.class_around(file, slot.expr)
        if slot.name in django.VIEW_METHODS and is_whole:
            func = file.expr(getattr(file.exprs[slot.expr], "func", -1))
            views = model.types.value(file, getattr(func, "value", -1))
            return model.types.members.target(views, name)
        if cls is None:
            continue
        if slot.name in django.SERIALIZER_METHODS:
            return member(cls, name)
        if slot.name in django.ADMIN_MEMBERS and is_whole:
            if is_below(model, cls, django.ADMIN_BASES):
                own = member(cls, name)
                return own if own.symbols else member_of_model(model, cls, name)
        if slot.name.endswith(django.SOURCES) and is_below(model, cls, django.SERIALIZER_BASES):
            is_first = not word.before and slot.name.endswith(django.SOURCES[0])
            return member_of_model(model, cls, name) if is_first else ANYWHERE
    return None


def _settings(model: Program, name: str) -> Resolution:
    return Resolution.of(*(s for s in model.globals_named(name) if is_settings(model, s.path)))


def _attribute_target(model: Program, dotted: str, name: str) -> Resolution | None:
    if dotted != "django.conf.settings":
        return None
    found = _settings(model, name)
    return found if found.symbols else Resolution(outside="a setting of the site")


def _keyword_target(model: Program, file: File, call: int, name: str) -> Resolution | None:
    called = slots.callee(file, call)
    if called not in (*django.SETTING_CALLS, *django.CREATING_CALLS):
        return None
    if not slots.uses(model, django.PACKAGES) or slots.is_own(model, file, call):
        return None
    if called in django.SETTING_CALLS:
        found = _settings(model, name) if name.isupper() else Resolution()
    else:  # it passes them to the model, which also sets properties
        owners = (
            c for c in model.classes_defining(name) if is_below(model, c, [django.MODEL_BASE])
        )
        members = (cls.member(name) for cls in owners)
        found = Resolution.of(*(one for one in members if model.kind(one) == "property"))
    return found if found.symbols else None


def _definition_target(model: Program, file: File, symbol: Symbol) -> Resolution | None:
    scope, name = file.scopes[symbol.scope], symbol.name
    if scope.name == "handle" and name in _keywords(scope):
        owner = Class(file, file.enclosing(symbol.scope))
        if owner.body.kind == "class" and is_below(model, owner, django.COMMAND_BASES):
            return Resolution(outside=Data("a command's flag or argument"))
    if scope.kind not in ("module", "class") or not slots.uses(model, django.PACKAGES):
        return None
    if scope.kind == "class":
        use = _use_of_member(model, Class(file, symbol.scope), name)
        return Resolution(outside=use) if use else None
    if name.isupper() and is_settings(model, file.path):
        if model.library.module_has("django.conf.global_settings", name):
            return Resolution(outside="a setting of Django")
    for folder, names in django.MODULE_NAMES.items():
        if name in names.split() and folder in file.path:
            return Resolution(outside="a name that Django looks up in this module")
    return None


def _keywords(method: Scope) -> list[str]:
    return [one.name for one in method.parameters[1:] if one.kind in ("either", "keyword")]


def _use_of_member(model: Program, cls: Class, name: str) -> str:
    """Why Django, which does not spell it in a base class, needs a member's name."""
    file = cls.file
    for base, patterns in django.COMPUTED_METHODS.items():
        fitting = (re.fullmatch(one.replace("*", "(.+)"), name) for one in patterns.split())
        if (fit := next(filter(None, fitting), None)) and is_below(model, cls, [base]):
            if not fit.groups() or _has_field(model, cls, fit[1], name):
                return f"a method that {base} finds by its name"
    for setting, hooks in django.HOOKS.items():
        if name in hooks.split():
            below = (cls, *model.hierarchy.subclasses(cls))
            paths = (f"{model.modules.name(c.file.path)}.{c.body.name}" for c in below)
            takes_response = "get_response" in file.facts.names and setting == "MIDDLEWARE"
            if takes_response or any(map(model.search.files_with_text, paths)):
                return f"a member that Django uses on each class in {setting}"
    return ""


def _has_field(model: Program, cls: Class, field: str, method: str) -> bool:
    """Whether a form or a serializer may have a field, for which it then finds a method."""
    for heir in (cls, *model.hierarchy.subclasses(cls)):
        for above in model.hierarchy.ancestry(heir).classes:
            for binding in above.body.bindings.get(field, ()):
                titles = slots.given(above.file, binding.value, django.SERIALIZER_METHODS)
                if binding.kind == "assign" and not (titles and method.startswith("get_")):
                    return True
        if any(one.defines(field) for one in models_of(model, heir)):
            return True
    return bool(model.with_string(f"^{field}$", field)) and not method.startswith("get_")


FRAMEWORK = Framework(
    attribute_target=_attribute_target,
    definition_target=_definition_target,
    keyword_target=_keyword_target,
    string_target=_string_target,
)
