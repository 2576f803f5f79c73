"""Classes that `type(title, bases, table)` makes, where the title or the keys are built."""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrate.findings import Finding, Place
from migrate.flow.graph import Step
from migrate.index.facts import Call, Mapping, Operation, Subscript, Template
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.calls import calls_of
from migrate.infer.values import StringPattern
from migrate.refactor.rename.computed.refusal import computed_finding
from migrate.references.model import Model


def made_class_hazards(model: Model, name: str, symbols: list[Symbol]) -> Iterator[Finding]:
    members = [s for s in symbols if s.scope > 0 and model.kind(s) not in ("local", "parameter")]
    variables = [s for s in symbols if model.kind(s) == "variable"]
    makers = model.search.making_classes if members or variables else {}
    paths = (path for path, pieces in makers.items() if any(piece in name for piece in pieces))
    for file in model.files.load(paths):
        for index in (i for read in file.facts.names.get("type", ()) for i in calls_of(file, read)):
            call = file.exprs[index]
            if type(call) is not Call or len(call.args) != 3:
                continue
            title, bases, table = call.args
            for symbol in (s for s in variables if s.path == file.path):
                if any(_fits(model, file, title, name)):
                    cause = "pickle finds a class by its title, and this one may be"
                    place = Place(file.path, file.line(title))
                    yield computed_finding(model, "error", place, symbol, cause)
            for key in _keys(model, file, table) if members else ():
                parts = (fit.groups() for fit in _fits(model, file, key, name))
                if any(
                    all(map(model.search.files_containing, filter(None, some))) for some in parts
                ):
                    if member := _stood_for(model, file, bases, members):
                        cause = "this key of a class that is made at run time may be"
                        place = Place(file.path, file.line(key))
                        yield computed_finding(model, "error", place, member, cause)


def _keys(model: Model, file: File, table: int) -> Iterator[int]:
    """The keys that a dict is written with, or is given through its variable."""
    bindings = file.scopes[file.scope_of(table)].bindings.get(file.path_of(table), ())
    for value in (table, *(binding.value for binding in bindings if binding.kind == "assign")):
        if type(display := file.expr(value)) is Mapping:
            yield from (key for key in display.keys if key is not None)
    for read in model.flow.from_holder(Step(file, table)) if file.path_of(table) else ():
        for user in map(file.expr, file.parents(read.expr)):
            if type(user) is Subscript and user.value == read.expr and user.stored is not None:
                yield user.index


def _fits(model: Model, file: File, index: int, name: str) -> Iterator[re.Match[str]]:
    """The ways in which a built string can spell the name."""
    values = model.types.value(file, index)
    built = (one for one in values if isinstance(one, StringPattern) and one.fixed.strip("_"))
    # A whole string that comes to be a key follows the rename.
    is_joined = type(file.expr(index)) in (Template, Operation)
    return filter(None, (one.match(name) for one in built if is_joined or one.text is None))


def _stood_for(model: Model, file: File, bases: int, members: list[Symbol]) -> Symbol | None:
    """A renamed member that the made one overrides, or that a use of the made one may reach."""
    name, types = members[0].name, model.types
    above = types.containers.elements(types.value(file, bases))
    reached = set(types.members.target(above, name).symbols)
    for one in model.references(name):
        if one.target.unknown or (one.role == "text" and one.path == file.path):
            reached |= one.target.symbols
    return next((symbol for symbol in members if symbol in reached), None)
