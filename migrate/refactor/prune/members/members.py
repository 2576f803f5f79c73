"""The edges to a parameter, an attribute or a local, and the deletions that remove one.

Those that share an argument, a store or a slot are a family, and go together or not at all.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from migrate.index.facts import Name
from migrate.index.symbols import Symbol
from migrate.refactor.prune.dynamic.frames import Frames
from migrate.refactor.prune.members.attributes import Attributes
from migrate.refactor.prune.members.callers import Callers
from migrate.refactor.prune.members.deletions import Deletion, Step, Trees
from migrate.refactor.prune.members.enumerations import Enumerations
from migrate.refactor.prune.members.parameters import Parameters
from migrate.refactor.prune.members.stores import MAY_KEEP_ALIVE, Stores
from migrate.refactor.prune.members.whole_objects import WholeObjects
from migrate.refactor.prune.reach.edges import Level, ReachEdge, doubt_at

if TYPE_CHECKING:
    from migrate.refactor.prune.reach.graph import ReachGraph

GOES_WITH = "shares an argument or a slot with a namesake here"


class Members:
    def __init__(self, graph: ReachGraph) -> None:
        self._graph, self._code, self._model = graph, graph.code, graph.code.model
        code, trees = graph.code, Trees(graph.code)
        self.callers, self.stores = Callers(graph), Stores(code, trees)
        self.parameters = Parameters(code, self.callers, trees)
        self._attributes = Attributes(code, self.stores, trees)
        self._enumerations = Enumerations(code, graph.uses, trees)
        self._whole_objects = WholeObjects(code, graph.escapes)
        self._frames = Frames(code)
        self._steps = cache(lambda symbol: [*self._find_steps(symbol)])
        self._linked = cache(lambda symbol: [*self._find_linked(symbol)])

    def family(self, symbol: Symbol) -> list[Symbol]:
        found = [symbol]
        for one in found:
            if self._code.is_member(one):
                found += (other for other in self._linked(one) if other not in found)
        return found

    def deletions(self, symbol: Symbol) -> list[Deletion]:
        return [step for step in self._steps(symbol) if isinstance(step, Deletion)]

    def reads(self, symbol: Symbol) -> Iterator[ReachEdge]:
        """Of a parameter or a local. One that is only passed on hangs on the parameter there."""
        file, passed = self._model.files[symbol.path], []
        is_parameter = self._model.kind(symbol) == "parameter"
        for index in file.reads(symbol.name, symbol.scope):
            read = file.exprs[index]
            assert type(read) is Name
            taker = self.parameters.receiving(file, index) if is_parameter else None
            if taker and not self._code.outline(file.path).is_doctest(index):
                reason, line = "is passed on here", file.line(index)
                passed.append(ReachEdge(taker, Level.LIVE, file.path, line, reason, "use", index))
            else:
                yield from self._code.edges_at(file, index, "is read here", kind="use")
        yield from passed

    def links(self, symbol: Symbol) -> Iterator[ReachEdge]:
        for other in self._find_linked(symbol):  # an override that reads it spares the rest
            path, line = other.path, self._model.place_of(other).line
            if self._code.is_member(other):
                yield ReachEdge(other, Level.LIVE, path, line, GOES_WITH, "use")
            else:
                yield doubt_at(path, line, "shares its slot with the definition here")

    def obstacles(self, symbol: Symbol) -> Iterator[ReachEdge]:
        """Why it could not be taken out, even if nothing read it."""
        if self._model.kind(symbol) == "parameter":
            yield from self.parameters.unknown_callers(symbol)
        yield from (step for step in self._steps(symbol) if isinstance(step, ReachEdge))

    def doubts(self, symbol: Symbol) -> Iterator[ReachEdge]:
        """What may read it without naming it."""
        if self._code.is_local(symbol):
            yield from self._frames.reads_of_local(symbol)
            return
        if self._is_enumerated(symbol):
            yield from self._enumerations.lookups(symbol)
            return
        yield from self._attributes.watchers(symbol)
        if self._attributes.is_stored(symbol):
            yield from self._whole_objects.edges(symbol)
        if self._attributes.is_field(symbol):
            yield from self.parameters.unknown_callers(symbol)
            for one in self.parameters.arguments(symbol):
                if one.value >= 0 and self.stores.holds_resource(one.file, one.value):
                    yield from self._code.doubts_at(one.file, one.call, MAY_KEEP_ALIVE)

    def _is_enumerated(self, symbol: Symbol) -> bool:
        cls = self._attributes.owner(symbol)
        return symbol.name in cls.body.bindings and self._model.types.members.is_enum(cls)

    def _find_linked(self, symbol: Symbol) -> Iterator[Symbol]:
        seen = {symbol}
        for other in self._sharing(symbol):
            if other not in seen and other.scope >= 0:
                seen.add(other)
                yield other

    def _sharing(self, symbol: Symbol) -> Iterator[Symbol]:
        kind = self._model.kind(symbol)
        if kind == "parameter":
            yield from self.parameters.namesakes(symbol)
        elif kind != "local":
            yield from self._attributes.namesakes(symbol)
        if kind in ("parameter", "field"):
            yield from (s for one in self.parameters.arguments(symbol) for s in sorted(one.takers))

    def _find_steps(self, symbol: Symbol) -> Iterator[Step]:
        kind = self._model.kind(symbol)
        if kind == "parameter":
            yield from self.parameters.declaration(symbol)
        if kind in ("parameter", "local"):
            yield from self.stores.of_local(symbol)
        else:
            is_forced = self._graph.is_retired(symbol)
            yield from self._attributes.deletions(symbol, is_forced=is_forced)
            yield from self._enumerations.obstacles(symbol) if self._is_enumerated(symbol) else ()
        if kind in ("parameter", "field"):
            yield from self.parameters.deletions(symbol)
