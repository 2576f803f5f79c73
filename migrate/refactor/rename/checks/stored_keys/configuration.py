"""Flask and Celery make settings of the attributes of a class or a module that they are given."""

from __future__ import annotations

import re

from migrate.index.file import File
from migrate.infer.frameworks import slots
from migrate.infer.values import Class, ClassObject, Instance, Module, StringPattern, Value
from migrate.references.model import Model

_LIKELY = re.compile("conf|settings", re.IGNORECASE)


def is_configuration(model: Model, method: str, file: File, scope: int) -> bool:
    """Whether a method of this name may be given a class or a module, or its dotted name."""
    for user, call in slots.calls(model, [method]):
        for given in getattr(user.exprs[call], "args", ())[:1]:
            values = model.interprocedural.value(user, given)
            if any(_may_be(model, value, file, scope) for value in values):
                return True
    return False


def _may_be(model: Model, value: Value, file: File, scope: int) -> bool:
    cls = Class(file, scope)
    match value:
        case ClassObject() | Instance():
            above = model.hierarchy.ancestry(value.cls).classes
            return cls in above or (
                scope > 0 and value.cls in model.hierarchy.ancestry(cls).classes
            )
        case Module():
            return not scope and value.path == file.path
        case StringPattern(text=str(text)):
            names = [model.modules.name(file.path)]
            if scope:
                names = [one.body.name for one in (cls, *model.hierarchy.subclasses(cls))]
            return any(re.search(rf"(?:^|[.:]){re.escape(name)}$", text) for name in names)
    return bool(_LIKELY.search(f"{file.path} {cls.body.name}"))
