"""What a class's bases, subclasses and decorators ask of its members."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from functools import cache, cached_property

from migrate import models
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.calls import calls_of
from migrate.infer.values import Class, ClassObject, Function
from migrate.models import liveness
from migrate.models.reflection import LISTERS
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.reach.edges import Level, ReachEdge, doubt_at

_COMPUTES_NAMES = re.compile(rb"""\bdir\(|getmembers|getattr\([^,]+,\s*(?!["']\w+["']\s*[,)])""")


class Inheritance:
    def __init__(self, code: Code) -> None:
        self._code, self._model = code, code.model
        self._externals: dict[Class, list[str]] = {}
        self._libraries: dict[str, bool] = {}
        self._descendants = cache(lambda name: frozenset(code.model.search.descendants(name)))

    def overrides(self, symbol: Symbol, line: int) -> Iterator[ReachEdge]:
        """A library calls the members that its own classes have."""
        cls = Class(self._model.files[symbol.path], symbol.scope)
        for base in self._external_bases(cls):
            if self._model.library.members(base).covers(symbol.name):
                reason = f"is called by its library's base class `{base}`"
                yield ReachEdge(None, Level.LIVE, symbol.path, line, reason)

    def doubts(self, symbol: Symbol, line: int) -> Iterator[ReachEdge]:
        model, name = self._model, symbol.name
        cls = Class(model.files[symbol.path], symbol.scope)
        if _is_decorated(cls, name, "abstract"):
            reason = "is abstract, and so decides which classes can be made"
            yield ReachEdge(None, Level.UNPROVEN, symbol.path, line, reason, "demand")
        if reason := self._asked_for(cls, name):
            yield doubt_at(symbol.path, line, reason)
        if not name.startswith("_") and (reason := self._as_options(cls)):
            yield doubt_at(symbol.path, line, reason)
        for other in self._model.hierarchy.related(cls):
            if other != cls and _is_decorated(other, name, "abstract"):
                reason = f"implements an abstract method of `{other.body.name}`"
                yield ReachEdge(
                    other.member(name), Level.UNPROVEN, symbol.path, line, reason, "demand"
                )
        # Only a protocol or an `@override` matters here, and most files have neither.
        paths = self._demanding.intersection(model.search.files_containing(name))
        for other in (Class(f, n) for f in model.files.load(sorted(paths)) for n in f.classes):
            if other == cls:
                continue
            if model.hierarchy.is_protocol(other) and name in other.body.bindings:
                reason = f"may be needed to match the protocol `{other.body.name}`"
                yield ReachEdge(self._node(other, name), Level.UNPROVEN, symbol.path, line, reason)
            elif _is_decorated(other, name, "override") and cls in self._model.hierarchy.related(
                other
            ):
                reason = f"is overridden by `{other.body.name}`, which says so with `@override`"
                source = self._node(other, name)
                yield ReachEdge(source, Level.UNPROVEN, symbol.path, line, reason, "demand")

    def as_subclass(self, cls: Class) -> Iterator[ReachEdge]:
        reason = "may be found here, among the subclasses of its base"
        for file, index in self.listings(cls):
            yield from self._code.doubts_at(file, index, reason)

    def listings(self, cls: Class) -> Iterator[tuple[File, int]]:
        """The mentions of `__subclasses__` that may list a class."""
        above = self._model.hierarchy.ancestry(cls).classes[1:]
        for file, index in self._subclass_lists if above else ():
            values = self._model.types.value(file, getattr(file.exprs[index], "value", -1))
            if not all(isinstance(value, ClassObject) for value in values):
                values = self._model.interprocedural.value(
                    file, getattr(file.exprs[index], "value", -1)
                )
            if any(not isinstance(value, ClassObject) or value.cls in above for value in values):
                yield file, index

    def unnamed_reads(self, cls: Class) -> Iterator[tuple[File, int]]:
        """Where code gets a class without naming it: from its base, or as its decorator."""
        for file, mention in self.listings(cls):
            yield from ((file, call) for call in calls_of(file, mention))
        for _, function, parameter in self.decorating(cls):
            file = function.file  # what a decorator returns has the class's name again
            yield from (
                (file, i) for i in file.reads(parameter, function.scope) if i not in file.returners
            )

    def decorating(self, cls: Class) -> Iterator[tuple[int, Function, str]]:
        """Each decorator that is the project's, with its function and the class's name in there."""
        for index in cls.body.decorators:
            for value in self._model.types.value(cls.file, index):
                if isinstance(value, Function):
                    yield from (
                        (index, value, p.name) for p in value.body.parameters[value.bound :][:1]
                    )

    def has_unlisted_base(self, cls: Class) -> bool:
        """Whether a class has a base that its `class` line does not spell, such as `db.Model`.

        Subclasses are found from those lines, so a use through that base overlooks this class.
        """
        hierarchy, below = self._model.hierarchy, self._descendants
        return any(
            (subclass.file.path, subclass.body.name) not in below(above.body.name)
            for subclass in (cls, *hierarchy.multi_base_subclasses(cls))
            for above in hierarchy.ancestry(subclass).classes[1:]
        )

    def _node(self, cls: Class, name: str) -> Symbol | None:
        """A member, if it is judged by itself; inside a function it may run at any time."""
        is_judged = cls.scope in self._code.outline(cls.file.path).containers
        return cls.member(name) if is_judged else None

    def _as_options(self, cls: Class) -> str:
        """Whoever looks for an inner class, such as `Meta`, looks into it too."""
        outer, title = Class(cls.file, cls.file.enclosing(cls.scope)), cls.body.name
        reason = self._asked_for(outer, title) if outer.body.kind == "class" else ""
        return reason and f"is a member of `{title}`, which {reason}"

    def _asked_for(self, cls: Class, name: str) -> str:
        model, effects = self._model, self._code.effects
        if model.hierarchy.is_protocol(cls):
            return "is a member of a protocol, and so decides which classes match it"
        if liveness.DISPLAY_HOOKS.fullmatch(name):
            return "has a name of the kind that libraries look for on any object"
        is_class = any(binding.kind == "class" for binding in cls.body.bindings.get(name, ()))
        is_data = self._code.is_attribute(cls.member(name))
        if is_class and name in ("Meta", "Config", "Media", "Options", "Settings"):
            return "is the kind of inner class that libraries read options from"
        if is_class and model.types.members.is_enum(cls):
            return "is a member of an enumeration, before Python 3.13"
        for other in self._model.hierarchy.related(cls):
            if model.hierarchy.ancestry(other).is_open:
                return f"may be called by a base of `{other.body.name}` that is computed"
            if model.is_field(other, name) and not is_data:
                return f"stands in for a field of `{other.body.name}`, which generated code uses"
            if metaclass := effects.metaclass(other):
                return f"may be found by the metaclass `{metaclass}`"
            if decorator := self._searching_decorator(other):
                return f"may be found by the decorator `{decorator}` of `{other.body.name}`"
        for base in self._external_bases(cls):
            if not model.library.members(base).is_complete and not liveness.is_plain_base(base):
                return f"may be called by the base class `{base}`, which cannot be read"
            if self._may_call(base, name):
                return f"may be called by the library of its base class `{base}`"
        return ""

    def _may_call(self, base: str, name: str) -> bool:
        """Libraries call hooks that the base class does not define, also from their other files."""
        library, top = self._model.library, base.partition(".")[0]
        if base in models.KNOWN_MEMBERS or top in ("builtins", "typing", "abc", "torch"):
            return top == "torch" and name in liveness.TORCH_HOOKS
        is_public = not name.startswith("_")
        if base in liveness.REFLECTIVE and is_public:
            return True
        if not library.members(base).is_complete and name in liveness.PROTOCOL_MEMBERS:
            return True
        if top not in sys.stdlib_module_names and is_public:
            if top not in self._libraries:
                self._libraries[top] = library.matches(top, _COMPUTES_NAMES)
            if self._libraries[top]:
                return True
        is_hook = not is_public and top not in sys.stdlib_module_names
        return library.may_use(base, name) or (is_hook and library.builds_name(base, name))

    def _searching_decorator(self, cls: Class) -> str:
        name = self._code.effects.unknown_decorator(cls.file, cls.scope)
        for index in cls.body.decorators if name and name not in liveness.MEMBER_DECORATORS else ():
            called = getattr(cls.file.expr(index), "func", index)
            for value in self._model.types.value(cls.file, called):
                if getattr(value, "dotted", "") in liveness.HARMLESS_DECORATORS:
                    continue
                if not isinstance(value, Function) or self._reflects(value):
                    return name
        return ""

    def _reflects(self, function: Function) -> bool:
        inside = range(function.body.first, function.body.last)
        sites = (self._model.sites.at(function.file, index) for index in inside)
        return any(site and site.kind in ("get", *LISTERS) for site in sites)

    def _external_bases(self, cls: Class) -> list[str]:
        if cls not in self._externals:
            ancestries = map(self._model.hierarchy.ancestry, self._model.hierarchy.related(cls))
            self._externals[cls] = sorted({base for one in ancestries for base in one.external})
        return self._externals[cls]

    @cached_property
    def _demanding(self) -> set[str]:
        return {
            p
            for word in ("Protocol", "override")
            for p in self._model.search.files_containing(word)
        }

    @cached_property
    def _subclass_lists(self) -> list[tuple[File, int]]:
        return list(self._model.attributes_named("__subclasses__"))


def _is_decorated(cls: Class, name: str, start: str) -> bool:
    return any(
        cls.file.last_name(decorator).startswith(start)
        for binding in cls.body.bindings.get(name, ())
        if binding.kind == "function"
        for decorator in cls.file.scopes[binding.value].decorators
    )
