"""Whether the object that has a renamed member may be the one that some expression holds."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from migrate.flow.nodes import RETURN, VALUE, Escape, Sink, Slice
from migrate.flow.sites import Site
from migrate.index.facts import Attribute
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.frameworks import slots
from migrate.infer.values import (
    UNKNOWN,
    Class,
    ClassObject,
    ExternalValue,
    Instance,
    SomeModule,
    Unknown,
    Value,
    just,
)
from migrate.models import top_package
from migrate.refactor.rename.checks.handovers import Handovers
from migrate.refactor.rename.checks.proposal import Proposal, Related, route
from migrate.refactor.rename.checks.strings.mentions import StringMentions
from migrate.references.keys import in_namespace, is_metaclass


class Reach(NamedTuple):
    """How a site may come to look into the owner of a symbol."""

    symbol: Symbol
    is_sure: bool  # that the owner gets there; else it escapes, or gets there by a guess
    way: Sink | Escape | None = None

    def related(self) -> list[Related]:
        if isinstance(self.way, Escape):
            return [(self.way.place, f"its owner goes to {self.way.reason}")]
        return [
            (place, "its owner comes by this line")
            for place, _ in route(self.way and self.way.trail)[:2]
        ]


class Owners:
    def __init__(self, proposal: Proposal, mentions: StringMentions) -> None:
        self._proposal, self._model, self._mentions = proposal, proposal.model, mentions
        self._holders = cache(self._find_holders)

    def known(
        self, site: Site, symbols: Iterable[Symbol], *, interprocedural: bool = True
    ) -> Reach | None:
        """By inference alone."""
        owners = self._model.sites.owners(site, interprocedural=interprocedural)
        for owner in sorted(owners, key=repr):
            if not isinstance(owner, Unknown | ExternalValue):
                for symbol in symbols:
                    if isinstance(owner, Instance) and owner.cls in self._metaclasses(symbol):
                        return Reach(symbol, True)
                    if symbol in in_namespace(self._model, just(owner), symbol.name).symbols:
                        return Reach(
                            symbol, not isinstance(owner, SomeModule) or bool(owner.name.fixed)
                        )
        return None

    def possible(self, site: Site, name: str) -> Reach | None:
        """By following the owner, if the site's object is of no known class."""
        if not self.is_open(site):
            return None
        found = None
        for symbol in self._proposal.members(name):
            if symbol.scope <= 0 or site.owner < 0:
                found = found or Reach(symbol, False)
            elif way := self.way_to(
                Class(self._model.files[symbol.path], symbol.scope), site.file, site.owner
            ):
                if isinstance(way, Sink) and way.is_definite:
                    return Reach(symbol, True, way)
                found = found or Reach(symbol, False, way)
        return found

    def through_holders(self, site: Site, name: str) -> Reach | None:
        """A listing that is applied to its own values reaches the objects in an object.

        It is applied so by recursion, or by the library that it is a callback of.
        """
        model = self._model
        if site.kind != "table" or not self.is_open(site):
            return None
        values = model.graph.forward([model.sites.result(site, (VALUE,))])
        callers = [one.library for one in values.escapes if one.path[:1] == (RETURN,)]
        is_returned = any(one.how == "returned" for one in values.sinks)
        if values.escapes and is_returned and (around := slots.class_around(site.file, site.expr)):
            callers += model.hierarchy.ancestry(around).external
        libraries = {*map(top_package, callers)} - {""}
        place = site.file, site.owner
        is_recursive = any((one.file, one.held) == place and not one.path for one in values.sinks)
        for symbol in self._proposal.members(name) if libraries or is_recursive else ():
            for cls in self._with_holders(symbol):
                holders, found = self._holders(cls)
                if is_recursive and place in holders:
                    return Reach(symbol, True, holders[place])
                for escape in found.escapes:
                    if top_package(escape.library) in libraries:
                        return Reach(symbol, True, escape)
        return None

    def _with_holders(self, member: Symbol) -> Iterator[Class]:
        """A member's class, the classes whose attributes hold its objects, and so on."""
        model = self._model
        classes = self._classes_of([member])
        for cls in classes:
            yield cls
            # By guesses, nearly every class of a large project holds every other.
            sinks = self._holders(cls)[1].sinks
            stores = (one for one in sinks if one.how == "stored" and one.is_definite)
            attributes = [
                symbol
                for one in stores
                if type(one.file.expr(one.by)) is Attribute
                for symbol in sorted(model.types.members.of_attribute(one.file, one.by).symbols)
            ]
            holding = (*self._classes_of(attributes), *model.once(Handovers).holding(cls))
            classes += [one for one in dict.fromkeys(holding) if one not in classes]

    def _classes_of(self, members: list[Symbol]) -> list[Class]:
        return [Class(self._model.files[one.path], one.scope) for one in members if one.scope > 0]

    def is_unknown(self, site: Site) -> bool:
        """A library's object, such as a frame's code, may stand for the project's function."""
        owners = self._model.sites.owners(site)
        is_code = site.file.last_name(site.expr).startswith("co_")
        return bool(owners & UNKNOWN) or (is_code and self.is_open(site))

    def is_open(self, site: Site) -> bool:
        return any(map(self._may_be_any, self._model.sites.owners(site)))

    def way_to(self, cls: Class, file: File, expr: int) -> Sink | Escape | None:
        """How an expression may come to hold a class or one of its objects."""
        holders, found = self._holders(cls)
        if way := holders.get((file, expr)) or next(iter(found.escapes), None):
            return way
        # One computed name may get it out of an attribute, and the next look into it.
        stores = (sink for sink in found.sinks if sink.how == "stored")
        return next((s._replace(is_definite=False) for s in stores if self._is_picked(s)), None)

    def _is_picked(self, store: Sink) -> bool:
        names = [name for _, name, _ in store.file.bound_to(store.by)] or [
            store.file.last_name(store.by)
        ]
        return any(self._mentions.tie(name, False) for name in names)

    def _metaclasses(self, symbol: Symbol) -> list[Class]:
        cls = Class(self._model.files[symbol.path], symbol.scope) if symbol.scope > 0 else None
        return self._model.hierarchy.metaclasses(cls) if cls and cls.body.kind == "class" else []

    def _may_be_any(self, value: Value) -> bool:
        if isinstance(value, Instance | ClassObject):
            is_proxy = isinstance(value, Instance) and self._model.types.members.fallbacks(
                value.cls
            )
            return (
                bool(is_proxy)
                or is_metaclass(self._model, value.cls)
                or self._model.hierarchy.ancestry(value.cls).is_open
            )
        return isinstance(value, Unknown | ExternalValue)

    def _find_holders(self, cls: Class) -> tuple[dict[tuple[File, int], Sink], Slice]:
        found = self._model.slices.objects(cls)
        bare = (s for s in reversed(found.sinks) if all(level.kind == "return" for level in s.path))
        return {(sink.file, sink.held): sink for sink in bare if len(sink.path) < 2}, found
