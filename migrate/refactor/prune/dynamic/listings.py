"""Code that goes through all the names of an object: `dir(x)`, `vars(C)`, `C.__dict__`."""

from __future__ import annotations

from migrate.index.facts import (
    OPAQUE,
    Attribute,
    Call,
    ContainerLiteral,
    Derived,
    Name,
    Operation,
    Subscript,
)
from migrate.index.file import File
from migrate.infer.calls import calls_of
from migrate.infer.values import UNKNOWN, StringPattern, Values
from migrate.models.stdlib import KEYED_METHODS
from migrate.references.model import Model

_TESTS = ("startswith", "endswith")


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


def keys_of(file: File, table: int) -> list[int] | None:
    """The keys that are looked up in a namespace's dict. None if more is done with it."""
    found: list[int] = []
    if variables := file.bound_to(table):
        scope, name, _ = variables[0]
        is_hidden = file.scopes[scope].kind == "function" or (not scope and name.startswith("_"))
        if variables[1:] or file.parents(table) or not is_hidden or type(file.exprs[table]) is Name:
            return None
        keys = [keys_of(file, read) for read in file.reads(name, scope)]
        return None if None in keys else [key for some in keys for key in some or ()]
    for parent in file.parents(table) or [OPAQUE]:
        expr = file.expr(parent)
        if type(expr) is Attribute and expr.name in KEYED_METHODS:
            calls = map(file.expr, calls_of(file, parent))
            found += (call.args[0] for call in calls if type(call) is Call and call.args)
        elif type(expr) is Subscript and expr.value == table:
            found += [expr.index] if expr.stored is None else []
        elif type(expr) is Operation and expr.op == "in":
            found.append(expr.operands[0])
        elif type(expr) is not Attribute or expr.name != "update":
            return None
    return found
