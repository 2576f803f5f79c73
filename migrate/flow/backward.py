"""The graph's other direction: what the name at a lookup may be. It asks the inference."""

from __future__ import annotations

from typing import NamedTuple

from migrate.flow.sites import Sites
from migrate.flow.text import HOLE, patterns
from migrate.index.facts import Attribute, Derived, Name
from migrate.index.file import File
from migrate.infer.containers import union
from migrate.infer.inference import Inference
from migrate.infer.values import NOTHING, UNKNOWN, FieldName, Values
from migrate.models.reflection import HOOKS


class Names(NamedTuple):
    patterns: list[str]  # literals, and strings with holes that have some fixed letters
    listed: Values  # the objects whose members' names it goes through
    is_open: bool  # it may be any string, such as one that has escaped
    is_title: bool = False  # it may be made of the `__name__` of some class or function
    is_private: bool = False  # it may be any string with an underscore before it


def backward(types: Inference, sites: Sites, file: File, index: int) -> Names:
    if listed := _members_gone_through(sites, file, index):
        return Names(_fixed(patterns(types.model.types.value(file, index))), listed, False)
    values = types.value(file, index)
    if types is not types.model.types:  # callers are asked only about what is left open
        local = types.model.types.value(file, index)
        values = values if HOLE in "".join(patterns(local)) else local
    fields = [value for value in values if isinstance(value, FieldName)]
    found = patterns(values.difference(fields)) if len(fields) < len(values or UNKNOWN) else []
    fixed = _fixed(found)
    is_open = len(fixed) < len(found) and not _is_given_by_python(file, index)
    listed = union(field.of for field in fields)
    return Names(fixed, listed, is_open, _follows_title(file, index), f"_{HOLE}" in found)


def _fixed(found: list[str]) -> list[str]:
    return [pattern for pattern in found if pattern.strip(f"{HOLE}_.")]


def _members_gone_through(sites: Sites, file: File, index: int) -> Values:
    """The object in `for name in dir(it)`."""
    name, found = file.expr(index), NOTHING
    if type(name) is not Name:
        return NOTHING
    scope = file.scopes[file.declaring_scopes(name.id, name.scope, index)[0]]
    for loop in (file.expr(binding.value) for binding in scope.bindings.get(name.id, ())):
        is_loop = type(loop) is Derived and loop.how == "element" and loop.value >= 0
        site = sites.at(file, loop.value) if is_loop and type(loop) is Derived else None
        if site is None or site.kind != "list":
            return NOTHING
        found |= sites.owners(site, interprocedural=False)
    return found


def _is_given_by_python(file: File, index: int) -> bool:
    """`__getattr__` and its kin get names that other code spells out, and so does a test case."""
    name = file.expr(index)
    if type(name) is not Name:
        return type(name) is Attribute and name.name == "_testMethodName"
    scope = file.scopes[file.declaring_scopes(name.id, name.scope, index)[0]]
    return scope.name in HOOKS and name.id in [parameter.name for parameter in scope.parameters[:2]]


def _follows_title(file: File, index: int) -> bool:
    """Whether the same function, or else the same line, has read a `__name__` before."""
    function = file.around(file.scope_of(index), "function") or 0
    titles = file.inside(function, file.facts.attributes.get("__name__", []))
    return any(one <= index and (function or file.line(one) == file.line(index)) for one in titles)
