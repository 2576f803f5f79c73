"""Base classes, subclasses, and where a member of a class may come from."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from migrate import models
from migrate.index.facts import Call, Subscript
from migrate.index.summaries import ClassName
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

_MANY_CLASSES = 100  # past this, one search of all files is quicker than a look at each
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
        cached = model.memo.cached
        # A base may share the name of its class.
        self.ancestry = cached(self._ancestry, lambda cls: Ancestry((cls,), (), False, True))
        self._member = cached(self._find_member)
        self._subclasses = cached(self._find_subclasses)
        self._mixed_with = cached(self._find_mixed_with)
        self.relatives = cached(self._relatives)
        self.co_bases = cached(self._co_bases)
        self.related = cached(self._related)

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
        return self._member(cls, name, exact)

    def _find_member(self, cls: Class, name: str, exact: bool) -> Resolution:
        below = [] if exact else self.relatives(cls, name)
        return Resolution.union(
            [self.inherited(cls, name), Resolution.of(*(other.member(name) for other in below))]
        )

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

    def _relatives(self, cls: Class, name: str) -> list[Class]:
        """The subclasses that define a member, and the other bases of subclasses that do."""
        below = self._defining(self._model.search.descendants(cls.body.name), name)
        subclasses = (other for other in below if self._is_below(other, cls))
        return [*subclasses, *self.co_bases_defining(cls, name)]

    def subclasses_defining(self, dotted: str, name: str) -> list[Class]:
        """The project's classes below a library's class that define a member."""
        return self._defining(self._model.search.descendants(dotted.rpartition(".")[2]), name)

    def subclasses(self, cls: Class, word: str = "") -> list[Class]:
        """All classes below `cls`, or just those in files that hold a word."""
        return self._subclasses(cls, word)

    def has_subclass(self, cls: Class) -> bool:
        named = self._model.search.descendants(cls.body.name)
        return any(any(self._confirmed(cls, [where])) for where in named)

    def _find_subclasses(self, cls: Class, word: str) -> list[Class]:
        search = self._model.search
        named = search.descendants(cls.body.name)
        return [*self._confirmed(cls, [w for w in named if search.contains(w[0], word)])]

    def co_bases_defining(self, cls: Class, name: str) -> list[Class]:
        """The other bases of subclasses that define a member."""
        # Parse only the subclasses that may also derive from another class with the member.
        paths, mixed = self._mixed_with(cls)
        defining = {path for path in paths if self._model.defines_member(path, name)}
        named = [where for where, others in mixed if not defining.isdisjoint(others)]
        beside = self._beside(cls, self._confirmed(cls, named)) if named else ()
        return [other for other in beside if other.defines(name)]

    def _find_mixed_with(self, cls: Class) -> tuple[set[str], list[tuple[ClassName, set[str]]]]:
        """The files in which other bases of subclasses may stand: all, and by subclass."""
        graph = self._model.search.summaries.classes
        own = {(one.file.path, one.body.name) for one in self.ancestry(cls).classes}
        mixed = [
            (where, {path for path, _ in graph.ancestors(where) - own})
            for where in self._with_several_bases(cls)
        ]
        return {path for _, paths in mixed for path in paths}, mixed

    def _co_bases(self, cls: Class) -> list[Class]:
        """All classes that a subclass mixes a class with."""
        return self._beside(cls, self.multi_base_subclasses(cls))

    def _related(self, cls: Class) -> list[Class]:
        """A class, its subclasses that have several bases, and the ancestors of all those."""
        below = (
            one for one in self.multi_base_subclasses(cls) if cls in self.ancestry(one).classes
        )
        return [*dict.fromkeys(c for one in (cls, *below) for c in self.ancestry(one).classes)]

    def multi_base_subclasses(self, cls: Class) -> Iterator[Class]:
        """The classes below one whose headers name several bases."""
        return self._confirmed(cls, self._with_several_bases(cls))

    def _with_several_bases(self, cls: Class) -> list[ClassName]:
        graph = self._model.search.summaries.classes
        return [one for one in graph.descendants(cls.body.name) if one in graph.with_several_bases]

    def _beside(self, cls: Class, subclasses: Iterable[Class]) -> list[Class]:
        above = (c for one in subclasses for c in self.ancestry(one).classes[1:])
        own = self.ancestry(cls).classes
        return [
            c for c in dict.fromkeys(above) if c not in own and cls not in self.ancestry(c).classes
        ]

    def _confirmed(self, cls: Class, named: list[ClassName]) -> Iterator[Class]:
        return (other for other in self._classes(named) if self._is_below(other, cls))

    def _is_below(self, other: Class, cls: Class) -> bool:
        ancestry = self.ancestry(other)
        return other != cls and (cls in ancestry.classes or ancestry.is_open)

    def _defining(self, named: list[ClassName], name: str) -> list[Class]:
        if len(named) > _MANY_CLASSES:
            holding = set(self._model.search.files_containing(name))
            named = [where for where in named if where[0] in holding]
        likely = [where for where in named if self._model.defines_member(where[0], name)]
        return [cls for cls in self._classes(likely) if cls.defines(name)]

    def _classes(self, named: list[ClassName]) -> Iterator[Class]:
        wanted = set(named)
        for file in self._model.files.load(sorted({path for path, _ in named})):
            for scope in file.classes:
                if (file.path, file.scopes[scope].name) in wanted:
                    yield Class(file, scope)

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
