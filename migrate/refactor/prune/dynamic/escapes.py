"""Objects that escape: given to a library, searched by name, or passed off as another class."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from migrate.flow.nodes import RETURN, Node, Sink
from migrate.index.facts import Attribute, Call
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer import narrowing
from migrate.infer.values import Class, ExternalInstance, Function, Instance
from migrate.models import liveness
from migrate.refactor.prune.dynamic.computed_names import ComputedNames
from migrate.refactor.prune.dynamic.recipients import (
    UNKNOWN_CODE,
    Recipient,
    Recipients,
    recipients,
)
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.reach.edges import EdgeKind, Level, ReachEdge, doubt_at
from migrate.refactor.prune.uses.inheritance import Inheritance
from migrate.refactor.prune.uses.names import NameUses

_MAX_OWNERS = 10  # classes that store an object, or store those; with more, it escapes


class _Objects(NamedTuple):
    """What the flow graph says of all objects that have a class's members."""

    sinks: list[Sink]  # of an object or the class itself, outside any container
    recipients: Recipients
    owners: list[tuple[Class, str]]  # the members of other classes that store or return one


class ObjectEscapes:
    def __init__(
        self, code: Code, uses: NameUses, inheritance: Inheritance, computed: ComputedNames
    ) -> None:
        self._code, self._model, self._uses = code, code.model, uses
        self._inheritance, self._computed = inheritance, computed
        self._objects, self._is_substitute = cache(self._follow), cache(self._may_substitute)

    def edges(self, symbol: Symbol) -> Iterator[ReachEdge]:
        cls, name = Class(self._model.files[symbol.path], symbol.scope), symbol.name
        objects, title = self._objects(cls), cls.body.name
        yield from self._to_recipients(cls, name, f"a `{title}`")
        yield from self.past_the_search(cls)
        for sink in objects.sinks:
            if sink.how == "receiver" and getattr(sink.file.expr(sink.by), "name", "") == name:
                yield from self._as_receiver(sink, cls, symbol)
            elif reason := self._searched(sink, title, symbol):
                yield from self._code.doubts_at(sink.file, sink.by, reason)
            elif sink.how == "declared" and not sink.path:
                yield from self._as_other_class(sink, cls, name)
        if self._is_substitute(cls):
            reason = f"may be used here, as a `{title}` can take the place of another object"
            for (file, index, _), target in self._uses.named(name).resolved():
                if symbol not in target.symbols and not self._uses.is_store(symbol, file, index):
                    yield from self._code.edges_at(file, index, reason, Level.UNPROVEN, "guess")
        if any(recipient.is_base for recipient in objects.recipients):
            yield from self._computed.on_any_self(name)
        if not name.startswith("_"):
            yield from self._inside_others(cls, name)

    def past_the_search(self, cls: Class) -> Iterator[ReachEdge]:
        for escape in [one for one in self._code.objects(cls).escapes if one.is_cut_off][:1]:
            reason = f"may be used past here, where a `{cls.body.name}` goes to {escape.reason}"
            yield doubt_at(escape.file.path, escape.place.line, reason)

    def may_stand_in(self, cls: Class, method: Symbol) -> bool:
        """Whether a class's objects may get the calls that are meant for another's method."""
        sinks = (one for one in self._objects(cls).sinks if one.how == "declared" and not one.path)
        return self._is_substitute(cls) or any(
            edge.source == method
            for sink in sinks
            for edge in self._as_other_class(sink, cls, method.name)
        )

    def holders(self, cls: Class) -> list[Class]:
        """The classes whose objects store one of a class."""
        kind, owners = self._model.kind, self._objects(cls).owners
        return [*dict.fromkeys(c for c, name in owners if kind(c.member(name)) != "method")]

    def asked_by(self, recipient: Recipient, name: str) -> str:
        """Why whoever gets an object may use a member, if they may."""
        library, is_private = self._model.library, name.startswith("_")
        if name in liveness.PROTOCOL_MEMBERS or (recipient.is_reflective and not is_private):
            return f"may be called by {recipient.name}"
        if is_private and not recipient.library:
            return ""
        if recipient.is_reflective and library.builds_name(recipient.library, name):
            return f"has a name that {recipient.name} may put together, and may be called by it"
        asker = library.asking_for(name, recipient.library)
        return asker and f"has a name that `{asker}` uses, and may be called by {recipient.name}"

    def globals_of(self, cls: Class) -> Iterator[Symbol]:
        """The names of modules that give a class's members: it, its subclasses, their objects."""
        for one in (cls, *self._model.hierarchy.subclasses(cls)):
            yield one.file.symbol(one.scope)
        for sink in self._objects(cls).sinks:
            if sink.how == "called" and sink.path and sink.is_definite:
                file, call = sink.file, sink.by
                yield from (Symbol(file.path, s, name) for s, name, _ in file.bound_to(call))
                if call in file.returners:
                    yield file.symbol(file.returners[call])

    def _follow(self, cls: Class) -> _Objects:
        found = self._code.objects(cls)
        return _Objects(
            [
                sink
                for sink in found.sinks
                if sink.path in ((), (RETURN,)) and sink.how not in ("returned", "inherited")
            ],
            recipients(self._model, found, cls),
            list(dict.fromkeys(owner for sink in found.sinks for owner in self._owners(sink))),
        )

    def _owners(self, sink: Sink) -> Iterator[tuple[Class, str]]:
        file = sink.file
        if sink.how == "returned":
            if file.scopes[owner := file.enclosing(sink.by)].kind == "class":
                yield Class(file, owner), file.scopes[sink.by].name
        elif sink.how == "argument":
            for callee, name in self._model.calls.receiving(file, sink.by, sink.held):
                if callee.body.kind == "class":
                    yield Class(callee.file, callee.scope), name
        elif sink.how == "stored":
            if type(by := file.expr(sink.by)) is Attribute and by.stored == sink.held:
                values = self._model.types.value(file, by.value)
                classes = (value.cls for value in values if isinstance(value, Instance))
                yield from ((cls, by.name) for cls in sorted(classes, key=repr))
            for scope, name, _ in file.bound_to(sink.held):
                if file.scopes[scope].kind == "class":
                    yield Class(file, scope), name

    def _to_recipients(self, cls: Class, name: str, what: str) -> Iterator[ReachEdge]:
        for recipient, places in self._objects(cls).recipients.items():
            if recipient == UNKNOWN_CODE:
                places = [(cls.file, -1)]  # it may come back anywhere
            if reason := self.asked_by(recipient, name):
                yield from self._at(cls, places, f"{reason}, which gets {what} here")

    def _at(self, cls: Class, places: list[tuple[File, int]], reason: str) -> Iterator[ReachEdge]:
        for file, index in places:
            if 0 <= index < len(file.exprs):
                yield from self._code.doubts_at(file, index, reason)
            else:
                yield doubt_at(cls.file.path, cls.body.first_line, reason)

    def _inside_others(self, cls: Class, name: str) -> Iterator[ReachEdge]:
        """Whoever gets an object also gets what it stores and what its methods return."""
        owners, title = self._objects(cls).owners, cls.body.name
        for outer in dict.fromkeys(c for c, member in owners if not member.startswith("_")):
            for recipient, places in self._objects(outer).recipients.items():
                if recipient.is_reflective:
                    what = f"a `{title}` in a `{outer.body.name}`"
                    reason = f"may be called by {recipient.name}, which gets {what} here"
                    yield from self._at(outer, places, reason)
        if not owners or not (reason := self.asked_by(UNKNOWN_CODE, name)):
            return
        around = list(dict.fromkeys(outer for outer, _ in owners))
        for outer in around:
            if len(around) > _MAX_OWNERS:
                yield doubt_at(cls.file.path, cls.body.first_line, reason)
                return
            yield from self._to_recipients(outer, name, f"a `{title}` in a `{outer.body.name}`")
            around += dict.fromkeys(c for c, _ in self._objects(outer).owners if c not in around)

    def _may_substitute(self, cls: Class) -> bool:
        """A class in a test is as likely as not a fake, put in place in one of many ways."""
        if self._code.paths.is_test(cls.file.path) or self._inheritance.has_unlisted_base(cls):
            return True
        return self._borrows_methods(cls) or any(
            recipient.substitutes for recipient in self._objects(cls).recipients
        )

    def _borrows_methods(self, cls: Class) -> bool:
        """As with `run = Other.run` in the class, or `Class.run = Other.run` after it."""
        bindings = (binding for several in cls.body.bindings.values() for binding in several)
        given = [(cls.file, binding.value) for binding in bindings if binding.kind == "assign"]
        for sink in self._objects(cls).sinks:
            by = sink.file.expr(sink.by) if sink.how == "receiver" and sink.path else None
            if type(by) is Attribute and by.stored is not None:
                given.append((sink.file, by.stored))
        return any(
            file.last_name(index) == "__dict__"
            or any(isinstance(one, Function) for one in self._model.types.value(file, index))
            for file, index in given
            if "." in file.path_of(index) or file.last_name(index) == "__dict__"
        )

    def _as_receiver(self, sink: Sink, cls: Class, symbol: Symbol) -> Iterator[ReachEdge]:
        """An object gets to an attribute of the member's name, whatever that is declared to be."""
        made = narrowing.of_path(self._model.types, sink.file, sink.held)
        is_just_made = made and all(isinstance(one, Instance) and one.exact for one in made)
        target = self._model.types.members.of_attribute(sink.file, sink.by)
        slot = self._model.hierarchy.member(cls, symbol.name).symbols
        is_seen = target.unknown or not slot.isdisjoint(target.symbols)
        if is_just_made and not is_seen:
            return  # whatever the attribute held before is not there now
        if not (is_seen and self._uses.is_store(symbol, sink.file, sink.by)):
            reason = f"may be used here, where a `{cls.body.name}` stands in for another class"
            kind: EdgeKind = "demand" if is_seen else "rule"
            yield from self._code.edges_at(sink.file, sink.by, reason, Level.UNPROVEN, kind)

    def _searched(self, sink: Sink, title: str, symbol: Symbol) -> str:
        """Why one thing that is done with an object may need a member, if it may."""
        model, name, file, by = self._model, symbol.name, sink.file, sink.file.expr(sink.by)
        if self._computed.may_pick(sink, symbol):
            return f"may be picked by name here, from a `{title}`"
        is_test = type(by) is Call and file.last_name(by.func) in ("isinstance", "issubclass")
        if sink.how == "declared" or (sink.how == "argument" and is_test):
            for promised in model.types.declared(file, getattr(by, "args", [sink.by])[-1]):
                if isinstance(promised, ExternalInstance) and self._demands(promised.dotted, name):
                    return f"may be needed here, for a `{title}` to pass as a `{promised.dotted}`"
        return ""

    def _demands(self, dotted: str, name: str) -> bool:
        members = self._model.library.members
        return not dotted.startswith("builtins.") and members(dotted).covers(name)

    def _as_other_class(self, sink: Sink, cls: Class, name: str) -> Iterator[ReachEdge]:
        """Whatever calls the declared class's member calls this one too."""
        hierarchy, file = self._model.hierarchy, sink.file
        values = self._model.types.declared(file, sink.by)
        declared = sorted((one.cls for one in values if isinstance(one, Instance)), key=repr)
        related = hierarchy.related(cls)
        if any(one in related or cls in hierarchy.ancestry(one).classes for one in declared):
            return
        for other in (one for one in declared if not self._is_downcast(sink, cls, one)):
            for member in sorted(hierarchy.member(other, name).symbols):
                reason = f"may be called, as its class stands in for `{other.body.name}` here"
                yield ReachEdge(member, Level.UNPROVEN, file.path, file.line(sink.by), reason)

    def _is_downcast(self, sink: Sink, cls: Class, declared: Class) -> bool:
        """Whether a value of a common base is declared to be of a sibling's class.

        An assignment may say so, or the sibling's method that takes its own class: in
        `one.merge(other)`, it runs only when both are of that class.
        """
        types, ancestry = self._model.types, self._model.hierarchy.ancestry
        node = sink.trail and sink.trail.vertex
        values = types.value(node.file, node.expr) if type(node) is Node else ()
        if values and all(isinstance(one, Instance) and one.cls == declared for one in values):
            return True  # it was declared so before, and is judged there
        is_assigned = sink.held >= 0 and bool(sink.file.bound_to(sink.held))
        if not is_assigned and Class(sink.file, sink.file.scope_of(sink.by)) != declared:
            return False
        shared = set(ancestry(cls).classes).intersection(ancestry(declared).classes)
        return any(isinstance(value, Instance) and value.cls in shared for value in values)
