"""Base classes, subclasses, and where a member of a class may come from."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from migrate import models
from migrate.index.facts import Call, Subscript
from migrate.index.survey import ClassName
from migrate.index.symbols import Resolution, Symbol
from migrate.infer.values import (
    Class,
    ClassObject,
    External,
    ExternalInstance,
    ExternalValue,
    Function,
    Values,
)

if TYPE_CHECKING:
    from migrate.infer.program import Program

_NO_MEMBERS = frozenset(
    {"builtins.object", "abc.ABC", "typing.Generic", "typing.Protocol"}
    | {"typing_extensions.Generic", "typing_extensions.Protocol"}
)


class Ancestry(NamedTuple):
    classes: tuple[Class, ...]  # the class itself, then the project's classes above it
    external: tuple[str, ...]  # the libraries' classes that those name as bases
    is_open: bool  # some base is computed, and could be anything
    is_chain: bool  # single inheritance all the way, so the order is sure


class Hierarchy:
    def __init__(self, model: Program) -> None:
        self._model = model
        self._ancestries: dict[Class, Ancestry] = {}
        self._members: dict[tuple[Class, str, bool], Resolution] = {}
        self._joints: dict[Class, list[tuple[ClassName, set[str]]]] = {}
        self._partners: dict[Class, list[Class]] = {}
        self._subclasses: dict[Class, list[Class]] = {}
        self._below: dict[tuple[Class, str], list[Class]] = {}

    def ancestry(self, cls: Class) -> Ancestry:
        if cls not in self._ancestries:
            self._ancestries[cls] = Ancestry((cls,), (), False, True)  # a base may share its name
            self._ancestries[cls] = self._ancestry(cls)
        return self._ancestries[cls]

    def derives_from(self, cls: Class, dotted: Iterable[str]) -> bool:
        """Whether a library's class of one of these names is above a class."""
        wanted = set(dotted)
        external = self.ancestry(cls).external
        if not wanted.isdisjoint(external):
            return True
        return any(self._model.library.derives_from(base, wanted) for base in external)

    def is_protocol(self, cls: Class) -> bool:
        return any(cls.file.last_name(base) == "Protocol" for base in cls.body.bases)

    def is_typed_dict(self, cls: Class) -> bool:
        return any(base.endswith(".TypedDict") for base in self.ancestry(cls).external)

    def metaclasses(self, cls: Class) -> list[Class]:
        """The project's metaclasses of a class, its own or inherited."""
        return [
            value.cls
            for above in self.ancestry(cls).classes
            for keyword in above.body.keywords
            if keyword.name == "metaclass"
            for value in self._model.types.value(above.file, keyword.value)
            if isinstance(value, ClassObject)
        ]

    def has_fields(self, cls: Class) -> bool:
        """Whether the annotated names in a class's own body are its constructor's keywords."""
        decorators = self._model.decorators(cls.file, cls.scope)
        if not models.FIELD_DECORATORS.isdisjoint(decorators):
            return True
        return self.derives_from(cls, models.FIELD_BASES)

    def member(self, cls: Class, name: str, exact: bool = False) -> Resolution:
        """What `x.name` reaches, where `x` is the class or an instance. Empty if nothing has it."""
        key = cls, name, exact
        if key not in self._members:
            above = self.inherited(cls, name)
            below = [] if exact else self.relatives(cls, name)
            self._members[key] = Resolution.union(
                [above, Resolution.of(*(c.member(name) for c in below))]
            )
        return self._members[key]

    def inherited(self, cls: Class, name: str, *, skip_own: bool = False) -> Resolution:
        ancestry = self.ancestry(cls)
        found, hidden = [], False
        for above in ancestry.classes[skip_own:]:
            bindings = above.body.bindings.get(name, ())
            if (bindings and not hidden) or name in (above.body.attributes or ()):
                found.append(above.member(name))
            last = above.body.last
            is_sure = any(b.kind != "declare" and b.until == last for b in bindings)
            hidden = hidden or (is_sure and ancestry.is_chain)
        outside = "" if hidden else self.library_owner(cls, name)
        return Resolution(frozenset(found), outside, ancestry.is_open and not hidden)

    def library_owner(self, cls: Class, name: str) -> str:
        """The library's base class that has a member, or calls methods named like it."""
        for base in self.ancestry(cls).external:
            if self._model.library.members(base).covers(name):
                return f"{base}.{name}"
        return ""

    def unreadable_base(self, cls: Class) -> str:
        """A library's base class of which not all members are known."""
        external = self.ancestry(cls).external
        return next((b for b in external if not self._model.library.members(b).is_complete), "")

    def overridden(self, cls: Class, name: str) -> list[Symbol]:
        """The members that share a slot with `cls.name`, other than those of its subclasses."""
        others = [*self.ancestry(cls).classes[1:], *self.co_bases_defining(cls, name)]
        others += [meta for meta in self.metaclasses(cls) if name in (meta.body.attributes or ())]
        return [other.member(name) for other in others if other.defines(name)]

    def relatives(self, cls: Class, name: str) -> list[Class]:
        """The subclasses that define a member, and the other bases of subclasses that do."""
        key = cls, name
        if key not in self._below:
            search = self._model.search
            if search.parsed:
                subclasses = self.subclasses(cls)
            else:
                named = search.descendants(cls.body.name)
                subclasses = [
                    *self._confirmed(cls, [w for w in named if search.may_define(w[0], name)])
                ]
            self._below[key] = [
                *(c for c in subclasses if c.defines(name)),
                *self.co_bases_defining(cls, name),
            ]
        return self._below[key]

    def subclasses_defining(self, dotted: str, name: str) -> list[Class]:
        """The project's classes below a library's class that define a member."""
        search = self._model.search
        named = set(search.descendants(dotted.rpartition(".")[2]))
        paths = sorted({path for path, _ in named if search.may_define(path, name)})
        return [
            Class(file, scope)
            for file in self._model.files.load(paths)
            for scope in file.classes
            if (file.path, file.scopes[scope].name) in named and file.has_member(scope, name)
        ]

    def subclasses(self, cls: Class, holding: str = "") -> list[Class]:
        """All classes below `cls`, or just those in files that hold a word."""
        search = self._model.search
        named = search.descendants(cls.body.name)
        if holding:
            return [*self._confirmed(cls, [w for w in named if search.contains(w[0], holding)])]
        if cls not in self._subclasses:
            self._subclasses[cls] = [*self._confirmed(cls, named)]
        return self._subclasses[cls]

    def co_bases_defining(self, cls: Class, name: str) -> list[Class]:
        """The other bases of subclasses that define a member."""
        search = self._model.search
        if search.parsed:
            return [other for other in self.co_bases(cls) if other.defines(name)]
        # Parse only the subclasses that may also derive from another class with the member.
        if cls not in self._joints:
            below = search.descendants(cls.body.name)
            kin = {*below, *((one.file.path, one.body.name) for one in self.ancestry(cls).classes)}
            self._joints[cls] = [
                (where, {path for path, _ in search.other_ancestors(where) - kin})
                for where in filter(search.has_several_bases, below)
            ]
        named = [
            w for w, paths in self._joints[cls] if any(search.may_define(p, name) for p in paths)
        ]
        return [
            other for other in self._beside(cls, self._confirmed(cls, named)) if other.defines(name)
        ]

    def co_bases(self, cls: Class) -> list[Class]:
        """All classes that a subclass mixes a class with."""
        if cls not in self._partners:
            self._partners[cls] = self._beside(cls, self.multi_base_subclasses(cls))
        return self._partners[cls]

    def multi_base_subclasses(self, cls: Class) -> Iterator[Class]:
        """The classes below one whose headers name several bases."""
        search = self._model.search
        return self._confirmed(
            cls, [*filter(search.has_several_bases, search.descendants(cls.body.name))]
        )

    def _beside(self, cls: Class, joints: Iterable[Class]) -> list[Class]:
        above = (c for one in joints for c in self.ancestry(one).classes[1:])
        own = self.ancestry(cls).classes
        return [
            c for c in dict.fromkeys(above) if c not in own and cls not in self.ancestry(c).classes
        ]

    def _confirmed(self, cls: Class, named: list[tuple[str, str]]) -> Iterator[Class]:
        wanted = set(named)
        for file in self._model.files.load(sorted({path for path, _ in named})):
            for scope in file.classes:
                if (file.path, file.scopes[scope].name) in wanted:
                    ancestry = self.ancestry(other := Class(file, scope))
                    if other != cls and (cls in ancestry.classes or ancestry.is_open):
                        yield other

    def _ancestry(self, cls: Class) -> Ancestry:
        classes = [cls]
        external: list[str] = []
        is_open, count = False, 0
        is_chain = True
        for base in cls.body.bases:
            values = self._base_values(cls, base)
            is_open = is_open or not values
            for value in sorted(values, key=repr):
                if isinstance(value, ClassObject):
                    above = self.ancestry(value.cls)
                    classes = [c for c in classes if c == cls or c not in above.classes]
                    classes += [c for c in above.classes if c != cls]
                    external += above.external
                    is_open = is_open or above.is_open or not value.exact
                    is_chain, count = is_chain and above.is_chain, count + 1
                elif isinstance(value, External | ExternalInstance | ExternalValue):
                    if value.dotted not in _NO_MEMBERS:
                        external.append(value.dotted)
                        count += 1
                else:
                    is_open = True
        unique = tuple(dict.fromkeys(external))
        return Ancestry(tuple(classes), unique, is_open, is_chain and count <= 1)

    def _base_values(self, cls: Class, base: int) -> Values:
        expr, value = cls.file.expr(base), self._model.types.value
        if type(expr) is Subscript:
            return self._base_values(cls, expr.value)
        if type(expr) is Call and cls.file.last_name(base) == "with_metaclass":
            return frozenset().union(*(value(cls.file, arg) for arg in expr.args[1:]))
        found = value(cls.file, base)
        aliased = (self._model.types.origin(one) for one in found if not isinstance(one, Function))
        return frozenset().union(*aliased)
