"""Code that goes through all the names of an object: `dir(x)`, `vars(C)`, `C.__dict__`."""

from __future__ import annotations

from migrate.flow.graph import Use
from migrate.index.facts import Attribute, ContainerLiteral, Derived, Operation, Subscript
from migrate.index.file import File
from migrate.infer.values import UNKNOWN, StringPattern, Values
from migrate.models.stdlib import KEYED_METHODS
from migrate.refactor.prune.dynamic.object_flow import MAKER
from migrate.references.model import Model

_TABLES = ("vars", "__dict__")
_TESTS = ("startswith", "endswith")


def may_list(model: Model, use: Use, name: str) -> bool:
    """Whether a use of an object or class goes through its members, and may come upon one."""
    file = use.file
    if use.how == "argument" and file.path_of(getattr(file.exprs[use.by], "func", -1)) == "dir":
        names = listed_names(model, file, use.by)
        return any(not isinstance(one, StringPattern) or one.match(name) for one in names)
    # An instance's own table holds none of its class's members.
    is_table = use.how in ("argument", "receiver") and file.last_name(use.by) in _TABLES
    return is_table and use.wrap == MAKER and is_gone_through(file, use.by)


def listed_names(model: Model, file: File, call: int) -> Values:
    """The names from a `dir(...)` that get past the `startswith` tests of the loop over it."""
    parents = file.parents(call)
    element = file.expr(parents[0]) if len(parents) == 1 else None
    if type(element) is not Derived or not (variables := file.bound_to(parents[0])):
        return UNKNOWN
    scope, variable, _ = variables[0]
    reads = [
        read
        for read in file.reads(variable, scope)
        if not any(file.last_name(parent) in _TESTS for parent in file.parents(read))
    ]
    found = [model.types.value(file, read) for read in reads]
    return frozenset().union(*found) if found and all(found) else UNKNOWN


def sought_affixes(file: File, listing: int) -> Values:
    """The starts and ends of names that the function around a listing of members tests for."""
    scope = file.around(file.scope_of(listing), "function")
    near = file.inside(scope, file.facts.texts) if scope else file.facts.texts
    found: set[StringPattern] = set()
    for index in near:
        text = (file.text(index) or "").removeprefix("^")
        for parent in file.parents(index) if text.isidentifier() else ():
            for test in (
                file.parents(parent) if type(file.exprs[parent]) is ContainerLiteral else [parent]
            ):
                called = file.last_name(test)
                is_slice = getattr(file.exprs[test], "op", "") == "==" and text.endswith("_")
                if called in ("startswith", "match") or is_slice:
                    found.add(StringPattern((text, None)))
                elif called == "endswith":
                    found.add(StringPattern((None, text)))
    return frozenset(found)


def is_gone_through(file: File, table: int) -> bool:
    """Whether more is done with a namespace's dict than to look names up in it."""
    return not all(_is_keyed(file, table, parent) for parent in file.parents(table) or [-1])


def _is_keyed(file: File, table: int, parent: int) -> bool:
    expr = file.expr(parent)
    if type(expr) is Attribute:
        return expr.name in KEYED_METHODS or expr.name == "update"
    if type(expr) is Operation:
        return expr.op == "in"
    return type(expr) is Subscript and expr.value == table
