"""marshmallow: a field names its schema's methods, and a nested schema, in strings."""

from __future__ import annotations

from typing import TYPE_CHECKING

from migrate.index.symbols import Resolution
from migrate.infer.frameworks.framework import Argument, Framework
from migrate.infer.values import Class
from migrate.models.marshmallow import SCHEMAS

if TYPE_CHECKING:
    from migrate.infer.program import Program


def _argument_target(model: Program, given: Argument, name: str) -> Resolution | None:
    file, called = given.file, given.file.last_name(given.call)
    if called not in ("Method", "validates", "Nested", "Pluck"):
        return None
    schema = Class(file, file.scope_of(given.call))
    if schema.body.kind != "class" or not model.hierarchy.derives_from(schema, SCHEMAS):
        return None
    if called in ("Method", "validates"):
        return model.hierarchy.member(schema, name)
    registered = [s for s in model.globals_named(name, imports=False) if model.kind(s) == "class"]
    return Resolution.of(*registered) if registered else None


FRAMEWORK = Framework(argument_target=_argument_target)
