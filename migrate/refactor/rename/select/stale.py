"""Uses of a name that nothing defines any more, such as a merge brings back after a rename."""

from __future__ import annotations

from migrate.index.facts import Attribute, Name
from migrate.index.symbols import NOWHERE, Occurrence, Resolution, Symbol
from migrate.infer.values import ClassObject, Function, Instance, Values
from migrate.models.reflection import ATTRIBUTE_SINKS
from migrate.references.model import Model


def reached_as(model: Model, one: Occurrence, new: str) -> frozenset[Symbol]:
    """The definitions that the occurrence would surely reach if it were spelled `new`."""
    file = model.files[one.path]
    expr, target = file.expr(one.expr), NOWHERE
    if type(expr) is Name:
        target = model.names.lookup(file, new, expr.scope, one.expr)
    elif one.role == "keyword":
        target = model.interprocedural_keywords.target(file, one.expr, new)
    elif objects := receivers(model, one):
        target = model.types.members.target(objects, new)
    elif one.role in ("import", "text"):
        gone = (s for s in one.target.symbols if s.scope == 0 and not model.exists(s))
        target = Resolution.union(model.names.member(symbol.path, new) for symbol in gone)
    return frozenset() if target.is_doubtful else frozenset(filter(model.exists, target.symbols))


def is_own_object(model: Model, one: Occurrence) -> bool:
    """Whether an attribute is set on one of the project's own objects."""
    return any(isinstance(v, Instance | ClassObject | Function) for v in receivers(model, one))


def receivers(model: Model, one: Occurrence) -> Values:
    file = model.files[one.path]
    expr = file.expr(one.expr)
    if type(expr) is Attribute:
        return model.interprocedural.value(file, expr.value)
    for parent in file.parents(one.expr) if one.role == "text" else ():
        if (site := model.sites.at(file, parent)) and site.kind in ATTRIBUTE_SINKS:
            return model.interprocedural.value(file, site.owner)
    return frozenset()
