"""attrs: the field `_size` is the constructor's keyword `size`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from migrate.index.facts import Call
from migrate.index.symbols import Resolution
from migrate.infer.frameworks.framework import Framework
from migrate.infer.values import Class, ClassObject, External, Instance
from migrate.models.attrs import DECORATORS, EVOLVING

if TYPE_CHECKING:
    from migrate.index.file import File
    from migrate.infer.program import Program


def has_derived_keyword(model: Program, cls: Class, name: str) -> bool:
    """Whether a name is a field of an attrs class, with no `alias`."""
    if set(DECORATORS.split()).isdisjoint(model.decorators(cls.file, cls.scope)):
        return False
    calls = (cls.file.expr(binding.value) for binding in cls.body.bindings.get(name, ()))
    has_alias = any(k.name == "alias" for call in calls for k in getattr(call, "keywords", ()))
    return model.is_field(cls, name) and not has_alias


def _keyword_target(model: Program, file: File, index: int, name: str) -> Resolution | None:
    call, private = file.exprs[index], f"_{name}"
    assert type(call) is Call
    callees = model.types.value(file, call.func)
    classes = [one.cls for one in callees if isinstance(one, ClassObject)]
    if call.args and not callees.isdisjoint(map(External, EVOLVING)):
        classes += (v.cls for v in model.types.value(file, call.args[0]) if isinstance(v, Instance))
    above = (one for cls in classes for one in model.hierarchy.ancestry(cls).classes)
    owners = [
        one
        for one in above
        if private in one.body.bindings and "__init__" not in one.body.bindings
        if has_derived_keyword(model, one, private)
    ]
    return Resolution.of(*(one.member(private) for one in owners)) if owners else None


FRAMEWORK = Framework(keyword_target=_keyword_target)
