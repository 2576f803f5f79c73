"""Many libraries read their subclasses' options from an inner class, as Django does."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from migrate.index.symbols import Resolution, Symbol
from migrate.infer.frameworks import slots
from migrate.infer.frameworks.framework import Framework
from migrate.infer.values import Class

if TYPE_CHECKING:
    from migrate.index.file import File
    from migrate.infer.program import Program

OPTIONS = ("Meta", "Media")


def _definition_target(model: Program, file: File, symbol: Symbol) -> Resolution | None:
    cls = Class(file, symbol.scope)
    if cls.body.kind != "class":
        return None
    if cls.body.name in OPTIONS and not cls.body.decorators:
        cls = Class(file, file.enclosing(cls.scope))
    elif symbol.name not in OPTIONS:
        return None
    for heir in slots.heirs(model, cls) if cls.body.kind == "class" else ():
        for base in model.hierarchy.ancestry(heir).external:
            if base.partition(".")[0] not in sys.stdlib_module_names:
                return Resolution(outside=f"an option that {base} reads")
    return None


FRAMEWORK = Framework(
    definition_target=_definition_target,
)
