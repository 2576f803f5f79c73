"""Objects that get out: handed to a library, probed by name, or passed off as another class."""

from __future__ import annotations

from collections.abc import Iterator

from migrate.flow.graph import Use
from migrate.index.facts import Attribute, Call
from migrate.index.symbols import Symbol
from migrate.infer.dynamic import named_access
from migrate.infer.values import Class, ExternalInstance, Function, Instance
from migrate.models import liveness
from migrate.refactor.prune.dynamic.computed_names import may_spell
from migrate.refactor.prune.dynamic.handing import UNSEEN, Handover
from migrate.refactor.prune.dynamic.journeys import Exit, Journeys
from migrate.refactor.prune.dynamic.listings import may_list
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.reach.edges import Level, ReachEdge
from migrate.refactor.prune.uses.inheritance import Inheritance
from migrate.refactor.prune.uses.names import NameUses

_MAX_HOLDERS = 10  # classes that hold an object, or hold those; with more, it counts as lost


class ObjectEscapes:
    def __init__(self, code: Code, uses: NameUses, inheritance: Inheritance) -> None:
        self._code, self._model, self._uses = code, code.model, uses
        self._inheritance, self._journeys = inheritance, Journeys(code.model, inheritance)

    def edges(self, symbol: Symbol) -> Iterator[ReachEdge]:
        cls, name = Class(self._model.files[symbol.path], symbol.scope), symbol.name
        journey, title = self._journeys.of(cls), cls.body.name
        for way in journey.exits:
            if reason := self._asked_by(way.given, name):
                yield from self._at(way, cls, f"{reason}, which gets a `{title}` here")
        for use in journey.uses:
            if reason := self._probed(use, title, symbol):
                yield from self._code.edges_at(use.file, use.held, reason, Level.UNPROVEN)
            elif use.how == "declared" and not use.wrap:
                yield from self._as_other_class(use, cls, name)
        if self._may_stand_in(cls):
            reason = f"may be used here, as a `{title}` can take the place of another object"
            for (file, index, _), _ in self._uses.named(name).resolved():
                yield from self._code.edges_at(file, index, reason, Level.UNPROVEN, "guess")
        yield from self._inside_others(cls, name)

    def is_computed_base(self, cls: Class) -> bool:
        return any(way.given.is_base for way in self._journeys.of(cls).exits)

    def asked_when_lost(self, name: str) -> str:
        """Why a member may be used on an object that cannot be followed, if it may."""
        return self._asked_by(UNSEEN, name)

    def stand_ins(self, cls: Class) -> Iterator[Symbol]:
        """The names of modules that give a class's members: it, its subclasses, their objects."""
        for one in self._journeys.with_subclasses(cls):
            yield one.file.symbol(one.scope)
            for file, index, _, _ in self._journeys.starts(one):
                if type(file.exprs[index]) is Call:
                    bound = (name for scope, name, _ in file.bound_to(index) if scope == 0)
                    yield from (Symbol(file.path, 0, name) for name in bound)
                    if index in file.returners:
                        yield file.symbol(file.returners[index])

    def _at(self, way: Exit, cls: Class, reason: str) -> Iterator[ReachEdge]:
        if way.expr >= 0:
            return self._code.edges_at(way.file, way.expr, reason, Level.UNPROVEN)
        return iter([ReachEdge(None, Level.UNPROVEN, cls.file.path, cls.body.first_line, reason)])

    def _asked_by(self, given: Handover, name: str) -> str:
        """Why whoever gets an object may use a member, if they may."""
        if name in liveness.PROTOCOL_MEMBERS or (given.is_curious and not name.startswith("_")):
            return f"may be called by {given.to}"
        if name.startswith("_") and not given.library:
            return ""
        if (
            given.is_curious
            and given.library
            and self._model.library.builds_name(given.library, name)
        ):
            return f"has a name of the kind that {given.to} puts together, and may be called by it"
        asker = self._model.library.asking_for(name, given.library)
        return asker and f"has a name that `{asker}` uses, and may be called by {given.to}"

    def _may_stand_in(self, cls: Class) -> bool:
        """A class in a test is as likely as not a fake, put in place in one of many ways."""
        if self._code.paths.is_test(cls.file.path) or self._inheritance.has_unlisted_base(cls):
            return True
        return self._borrows_methods(cls) or any(
            way.given.stands_in for way in self._journeys.of(cls).exits
        )

    def _borrows_methods(self, cls: Class) -> bool:
        """As with `run = Other.run` in the class, or `Class.run = Other.run` after it."""
        bindings = (binding for several in cls.body.bindings.values() for binding in several)
        given = [(cls.file, binding.value) for binding in bindings if binding.kind == "assign"]
        for use in self._journeys.of(cls).uses:
            by = use.file.expr(use.by) if use.how == "receiver" and use.wrap else None
            if type(by) is Attribute and by.stored is not None:
                given.append((use.file, by.stored))
        return any(
            file.last_name(index) == "__dict__"
            or any(isinstance(one, Function) for one in self._model.types.value(file, index))
            for file, index in given
            if "." in file.path_of(index) or file.last_name(index) == "__dict__"
        )

    def _inside_others(self, cls: Class, name: str) -> Iterator[ReachEdge]:
        """Whoever gets an object also gets what it holds and what its methods return."""
        journeys, title = self._journeys, cls.body.name
        holders = journeys.of(cls).holders
        for outer, member in holders if not name.startswith("_") else ():
            for way in journeys.of(outer).exits if not member.startswith("_") else ():
                if way.given.is_curious:
                    reason = f"may be called by {way.given.to}, which gets a `{title}` in "
                    yield from self._at(way, outer, f"{reason}a `{outer.body.name}` here")
        if not holders or not (unseen := self._asked_by(UNSEEN, name)):
            return
        around = list(dict.fromkeys(outer for outer, _ in holders))
        for outer in around:
            if len(around) > _MAX_HOLDERS or self._has_library_base(outer):
                yield from self._at(Exit(UNSEEN, cls.file, -1), cls, unseen)
                return
            for way in journeys.of(outer).exits:
                if reason := self._asked_by(way.given, name):
                    inside = f"which gets a `{title}` in a `{outer.body.name}` here"
                    yield from self._at(way, outer, f"{reason}, {inside}")
            around += dict.fromkeys(c for c, _ in journeys.of(outer).holders if c not in around)

    def _has_library_base(self, cls: Class) -> bool:
        external = self._model.hierarchy.ancestry(cls).external
        return not all(map(liveness.is_plain_base, external))

    def _probed(self, use: Use, title: str, symbol: Symbol) -> str:
        model, name, file, by = self._model, symbol.name, use.file, use.file.expr(use.by)
        if use.how == "receiver" and type(by) is Attribute and by.name == name:
            return f"may be used here, where a `{title}` stands in for another class"
        shape = named_access(file, by) if use.how == "argument" and type(by) is Call else None
        if shape and shape.receiver == use.held:
            runs = not shape.is_store or model.kind(symbol) == "property"
            if runs and any(may_spell(model, file, index, name) for index in shape.names):
                return f"may be picked by name here, from a `{title}`"
        if may_list(model, use, name):
            return f"may be found here, among the members of `{title}`"
        is_test = type(by) is Call and file.last_name(by.func) in ("isinstance", "issubclass")
        if use.how == "declared" or (use.how == "argument" and is_test):
            hint = getattr(by, "args", [use.by])[-1]
            for promised in model.types.declared(file, hint):
                if isinstance(promised, ExternalInstance) and self._demands(promised.dotted, name):
                    return f"may be needed here, for a `{title}` to pass as a `{promised.dotted}`"
        return ""

    def _demands(self, dotted: str, name: str) -> bool:
        return not dotted.startswith("builtins.") and self._model.library.members(dotted).covers(
            name
        )

    def _as_other_class(self, use: Use, cls: Class, name: str) -> Iterator[ReachEdge]:
        """Whatever calls the declared class's member calls this one too."""
        hierarchy = self._model.hierarchy
        declared = [
            v.cls for v in self._model.types.declared(use.file, use.by) if isinstance(v, Instance)
        ]
        if any(
            one in self._model.hierarchy.related(cls) or cls in hierarchy.ancestry(one).classes
            for one in declared
        ):
            return
        for other in declared:
            for member in hierarchy.member(other, name).symbols:
                reason = f"may be called, as its class stands in for `{other.body.name}` here"
                yield ReachEdge(
                    member, Level.UNPROVEN, use.file.path, use.file.line(use.by), reason
                )
