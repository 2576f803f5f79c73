"""Members of a class that `type(title, bases, table)` makes, where the table's keys are built."""

from __future__ import annotations

from collections.abc import Iterator

from migrate.analysis.calls import calls_of
from migrate.analysis.facts import Call, Mapping, Subscript
from migrate.analysis.file import File
from migrate.analysis.flow import Step
from migrate.analysis.model import Model
from migrate.analysis.symbols import Symbol
from migrate.analysis.values import Spelling
from migrate.findings import Finding, Place
from migrate.rename.computed.refusal import computed_finding


def made_class_hazards(model: Model, name: str, symbols: list[Symbol]) -> Iterator[Finding]:
    members = [s for s in symbols if s.scope > 0 and model.kind(s) not in ("local", "parameter")]
    makers = model.search.making_classes if members else {}
    paths = (path for path, pieces in makers.items() if any(piece in name for piece in pieces))
    for file in model.files.load(paths):
        for index in (i for read in file.facts.names.get("type", ()) for i in calls_of(file, read)):
            call = file.exprs[index]
            if type(call) is not Call or len(call.args) != 3:
                continue
            for key in _keys(model, file, call.args[2]):
                if _may_spell(model, file, key, name):
                    if symbol := _stood_for(model, file, call.args[1], members):
                        cause = "this key of a class that is made at run time may be"
                        place = Place(file.path, file.line(key))
                        yield computed_finding(model, "error", place, symbol, cause)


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


def _may_spell(model: Model, file: File, key: int, name: str) -> bool:
    """Whether a built key fits the name, and the project holds the parts that vary."""
    values = () if file.text(key) is not None else model.types.value(file, key)
    built = (one for one in values if isinstance(one, Spelling) and one.fixed.strip("_"))
    fits = filter(None, (one.match(name) for one in built if not _is_copied(file, one)))
    return any(all(not part or model.search.holding(part) for part in f.groups()) for f in fits)


def _is_copied(file: File, key: Spelling) -> bool:
    """A whole string that comes to be a key follows the rename."""
    return key.text is not None and key.text in map(file.text, file.facts.texts)


def _stood_for(model: Model, file: File, bases: int, members: list[Symbol]) -> Symbol | None:
    """A renamed member that the made one overrides, or that shares an untyped use with it."""
    name, types = members[0].name, model.types
    reached = set(
        types.members.target(types.containers.elements(types.value(file, bases)), name).symbols
    )
    reached.update(
        s for one in model.references(name) if one.target.unknown for s in one.target.symbols
    )
    return next((symbol for symbol in members if symbol in reached), None)
