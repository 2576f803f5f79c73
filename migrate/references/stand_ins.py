"""Objects and functions that stand in for others, as fakes do, and so must keep their names."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from migrate.flow.nodes import Node, Sink, Slice
from migrate.index.facts import Attribute, Call
from migrate.index.file import File
from migrate.index.symbols import Occurrence, Resolution, Symbol, classless_attribute
from migrate.infer.calls import calls_of
from migrate.infer.values import Class, Function
from migrate.references.model import Model
from migrate.references.uses import RenameGroups

StandIn = tuple[Symbol, Occurrence]  # a definition, and an occurrence that seems not to reach it


def with_stand_ins(model: Model, name: str, found: list[Occurrence]) -> list[Occurrence]:
    more: defaultdict[Occurrence, list[Symbol]] = defaultdict(list)
    for symbol, one in stand_ins(model, name, found):
        more[one].append(symbol)
    return [o._replace(target=Resolution.union([o.target, Resolution.of(*more[o])])) for o in found]


def stand_ins(model: Model, name: str, found: list[Occurrence]) -> Iterator[StandIn]:
    families = RenameGroups(found)
    yield from _objects(model, name, found, families)
    yield from _functions(model, found, families)


def _are_apart(symbols: list[Symbol], uses: list[Occurrence], families: RenameGroups) -> bool:
    return len(set(map(families.leader, symbols))) > 1 or any(one.target.outside for one in uses)


def _objects(
    model: Model, name: str, found: list[Occurrence], families: RenameGroups
) -> Iterator[StandIn]:
    """An object may be used in place of the class that an annotation names."""
    reads = {(one.path, one.expr): one for one in found if one.role == "attribute"}
    loose, classes = classless_attribute(name), model.classes_defining(name)
    records = [
        Node(model.files[one.path], one.expr)
        for one in found
        if one.role == "keyword" and loose in one.target.symbols
    ]
    symbols = [cls.member(name) for cls in classes] + [loose] * bool(records)
    if not reads or not _are_apart(symbols, list(reads.values()), families):
        return
    flows = [*map(model.slices.objects, classes), model.graph.forward(records)]
    for symbol, uses in zip(symbols, flows, strict=False):
        yield from ((symbol, reads[spot]) for u in _receivers(uses) if (spot := _spot(u)) in reads)


def _functions(model: Model, found: list[Occurrence], families: RenameGroups) -> Iterator[StandIn]:
    """A fake's method, or a function that is patched in, gets the keywords of the real one."""
    calls = {(one.path, one.expr): one for one in found if one.role == "keyword"}
    defined = {s for one in found if one.role == "definition" for s in one.target.symbols}
    parameters = sorted(symbol for symbol in defined if model.kind(symbol) == "parameter")
    if not _are_apart(parameters, list(calls.values()), families):
        return
    by_callee = defaultdict(list)
    for one in calls.values():
        by_callee[model.files[one.path].last_name(one.expr)].append(one)
    for symbol in parameters if calls else ():
        function = Function(file := model.files[symbol.path], symbol.scope)
        owner, title = file.enclosing(symbol.scope), function.body.name
        for replaced in _patched_over(function):
            yield from ((symbol, one) for one in by_callee.get(replaced, ()))
        misses = any(symbol not in one.target.symbols for one in by_callee.get(title, ()))
        if misses and file.scopes[owner].kind == "class":
            for use in _receivers(model.slices.objects(Class(file, owner))):
                for call in (
                    calls_of(use.file, use.by) if use.file.last_name(use.by) == title else ()
                ):
                    if (use.file.path, call) in calls:
                        yield symbol, calls[use.file.path, call]


def _receivers(found: Slice) -> Iterator[Sink]:
    return (s for s in found.sinks if s.how == "receiver" and not s.path and s.is_definite)


def _spot(use: Sink) -> tuple[str, int]:
    return use.file.path, use.by


def _patched_over(function: Function) -> Iterator[str]:
    """The names that a function is put under, by assignment, `setattr` or `patch`."""
    file, body = function.file, function.body
    own = (
        [body.last]
        if body.kind == "lambda"
        else file.reads(body.name, file.symbol(function.scope).scope)
    )
    for read in own:
        for parent in map(file.expr, file.parents(read)):
            if type(parent) is Attribute and parent.stored == read:
                yield parent.name
            elif type(parent) is Call and parent.func != read and _is_patch(file, parent):
                texts = filter(None, map(file.text, parent.args))
                yield from (text.rpartition(".")[2] for text in texts)


def _is_patch(file: File, call: Call) -> bool:
    return file.path_of(call.func).endswith(("patch", "patch.object", "setattr"))
