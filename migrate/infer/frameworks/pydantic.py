"""pydantic: a validator or a serializer names its fields in strings."""

from __future__ import annotations

from typing import TYPE_CHECKING

from migrate.index.symbols import Resolution
from migrate.infer.frameworks.framework import Argument, Framework
from migrate.infer.values import Class

if TYPE_CHECKING:
    from migrate.infer.program import Program

_NAMING_FIELDS = ("validator", "field_validator", "field_serializer")


def _argument_target(model: Program, given: Argument, name: str) -> Resolution | None:
    file = given.file
    owner = file.scope_of(given.call) if file.last_name(given.call) in _NAMING_FIELDS else 0
    return (
        model.hierarchy.member(Class(file, owner), name)
        if file.scopes[owner].kind == "class"
        else None
    )


FRAMEWORK = Framework(
    argument_target=_argument_target,
)
