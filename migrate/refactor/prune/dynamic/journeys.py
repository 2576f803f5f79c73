"""Where the objects of a class go: every use that can be followed, and where they get out."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from migrate.flow.graph import Step, Use
from migrate.index.facts import Attribute, Call
from migrate.index.file import File
from migrate.infer.calls import calls_of
from migrate.infer.values import Class, ClassObject, Instance
from migrate.refactor.prune.dynamic.handing import UNSEEN, Handover, handover
from migrate.refactor.prune.dynamic.object_flow import MAKER, ObjectFlow
from migrate.refactor.prune.uses.inheritance import Inheritance
from migrate.references.model import Model

# Past these bounds objects count as lost, which makes more of their members unproven.
_MAX_STEPS, _MAX_SHARING_FILES = 300, 4
_MAX_NAMING_FILES = 12
_MAX_SUBCLASSES = 8
_OF_SCOPES = ("returned", "inherited", "described")  # their `by` is no expression


class Exit(NamedTuple):
    given: Handover
    file: File
    expr: int  # negative if it is no one place


class Holder(NamedTuple):
    cls: Class
    member: str  # that holds or returns the object


class Journey(NamedTuple):
    uses: list[Use]  # of an object or the class itself, outside any container
    exits: list[Exit]
    holders: list[Holder]


class Journeys:
    def __init__(self, model: Model, inheritance: Inheritance) -> None:
        self._model, self._inheritance = model, inheritance
        self._flow = ObjectFlow(model, _MAX_STEPS, _MAX_SHARING_FILES)
        self.of, self.starts = cache(self._of), cache(self._starts)
        self._by_name, self._as_self = cache(self._follow_name), cache(self._follow_self)

    def with_subclasses(self, cls: Class) -> list[Class]:
        """Just the class, if it has too many."""
        return [cls] if self._is_wide(cls) else [cls, *self._model.hierarchy.subclasses(cls)]

    def _of(self, cls: Class) -> Journey:
        """Of all objects that have the class's members."""
        below, ancestry = self.with_subclasses(cls), self._model.hierarchy.ancestry
        kin = dict.fromkeys(above for one in below for above in ancestry(one).classes)
        parts = [*map(self._by_name, below), *map(self._as_self, kin)]
        is_error = any(base.endswith(("Error", "Exception")) for base in ancestry(cls).external)
        is_lost = is_error or self._is_wide(cls) or any(map(self._is_common, below))
        return Journey(
            [use for part in parts for use in part.uses],
            [Exit(UNSEEN, cls.file, -1)] * is_lost + [e for part in parts for e in part.exits],
            list(dict.fromkeys(holder for part in parts for holder in part.holders)),
        )

    def _is_wide(self, cls: Class) -> bool:
        return len(self._model.search.descendants(cls.body.name)) > _MAX_SUBCLASSES

    def _is_common(self, cls: Class) -> bool:
        return len(self._model.search.files_containing(cls.body.name)) > _MAX_NAMING_FILES

    def _follow_name(self, cls: Class) -> Journey:
        return self._follow([*self.starts(cls), *self._unnamed(cls)], cls)

    def _unnamed(self, cls: Class) -> Iterator[Step]:
        """Where code gets the class without naming it: as its decorator, or from its base."""
        for file, mention in self._inheritance.listings(cls):
            yield from (Step(file, call, ("item", *MAKER)) for call in calls_of(file, mention))
        for index, function, name in self._inheritance.decorating(cls):
            for step in self._flow.from_parameter(function, name, MAKER):
                yield step._replace(calls=((cls.file, index),))

    def _follow_self(self, cls: Class) -> Journey:
        """From `self` and `cls` in a class's own methods. `self.x` leads nowhere."""
        file, starts = cls.file, []
        for name, wrap in (("self", ()), ("cls", MAKER)):
            for index in file.inside(cls.scope, file.facts.names.get(name, [])):
                after = file.expr(index + 1) if index + 1 < len(file.exprs) else None
                is_member = type(after) is Attribute and after.value == index
                if not is_member or file.last_name(index + 1).startswith("__"):
                    if self._is_own(cls, index):
                        starts.append(Step(file, index, wrap))
        return self._follow(starts, cls)

    def _is_own(self, cls: Class, index: int) -> bool:
        return any(
            isinstance(value, Instance | ClassObject) and value.cls == cls
            for value in self._model.types.value(cls.file, index)
        )

    def _starts(self, cls: Class) -> list[Step]:
        """The reads of the class, and the objects that it plainly makes there."""
        model, symbol = self._model, cls.file.symbol(cls.scope)
        paths = (
            [symbol.path] if self._is_common(cls) else model.search.files_containing(symbol.name)
        )
        is_enum, found = model.types.members.is_enum(cls), []
        for file, read in model.reads(symbol.name, {symbol}, paths):
            made = [*calls_of(file, read)]
            for member in file.parents(read):
                if type(file.exprs[member]) is Attribute and is_enum:
                    made.append(member)
                elif self._is_factory(cls, file.last_name(member)):
                    made += calls_of(file, member)
            found += [Step(file, read, MAKER), *(Step(file, index) for index in made)]
        return found

    def _is_factory(self, cls: Class, name: str) -> bool:
        """`Class.create()` most often makes an object too."""
        return any(
            above.file.last_name(decorator) == "classmethod"
            for above in self._model.hierarchy.ancestry(cls).classes
            for binding in above.body.bindings.get(name, ())
            if binding.kind == "function"
            for decorator in above.file.scopes[binding.value].decorators
        )

    def _follow(self, starts: list[Step], cls: Class) -> Journey:
        uses = sorted(self._flow.uses(starts), key=lambda u: (u.file.path, u.by, u.held))
        exits = (
            Exit(given, use.file, use.held)
            for use in uses
            if use.how != "inherited" or not self._is_plain_heir(Class(use.file, use.by), cls)
            if (given := handover(self._model, use))
        )
        holders = (holder for use in uses for holder in self._holders(use))
        bare = [use for use in uses if use.wrap in ((), MAKER) and use.how not in _OF_SCOPES]
        return Journey(bare, list(dict.fromkeys(exits)), list(dict.fromkeys(holders)))

    def _is_plain_heir(self, subclass: Class, cls: Class) -> bool:
        return cls in self._model.hierarchy.ancestry(subclass).classes

    def _holders(self, use: Use) -> Iterator[Holder]:
        file = use.file
        by = file.expr(use.by) if use.how in ("stored", "argument") else None
        if type(by) is Attribute and by.stored == use.held:
            owners = self._model.types.value(file, by.value)
            yield from (Holder(o.cls, by.name) for o in owners if isinstance(o, Instance))
        elif use.how == "stored":
            for scope, name, _ in file.bound_to(use.held):
                if file.scopes[scope].kind == "class":
                    yield Holder(Class(file, scope), name)
        elif use.how == "argument" and type(by) is Call:
            for callee, name in self._model.calls.receiving(file, use.by, use.held):
                if callee.body.kind == "class":
                    yield Holder(Class(callee.file, callee.scope), name)
        elif use.how == "returned" and file.scopes[owner := file.enclosing(use.by)].kind == "class":
            yield Holder(Class(file, owner), file.scopes[use.by].name)
