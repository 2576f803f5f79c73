"""How libraries get a class or a function: as a base, decorator, annotation or argument."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Literal, NamedTuple

from migrate import models
from migrate.findings import Place
from migrate.flow.nodes import Slice, Trail
from migrate.index.facts import OPAQUE, Call
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.values import (
    Class,
    External,
    ExternalInstance,
    ExternalValue,
    Function,
    Inherited,
)
from migrate.models.library import Aspect
from migrate.references.model import Model
from migrate.resolve.library_reflection import Reading


class Handover(NamedTuple):
    how: Literal["base", "decorator", "annotation", "argument"]
    library: str  # the dotted name of the code that is given it
    place: Place
    trail: Trail | None = None
    is_base: bool = False  # the code is a base class, here or of the class with the annotation


class Handovers:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._direct, self.of_objects = cache(self._find_direct), cache(self._of_objects)

    def reading(self, handover: Handover, aspect: Aspect) -> Reading | None:
        reflection = self._model.library.reflection
        ask = reflection.of_subclass if handover.is_base else reflection.of_argument
        if handover.how == "annotation" and not ask(handover.library, "annotations"):
            return None
        if handover.how != "base" and models.names_read(handover.library) is None:
            ask = reflection.of_argument
        return ask(handover.library, aspect)

    def of_function(self, function: Function) -> Iterator[Handover]:
        yield from self._decorating(function.file, function.scope)
        yield from self._arguments(self._model.slices.function(function))

    def of_class(self, cls: Class) -> Iterator[Handover]:
        """Of a class, its subclasses, and whatever names one of them in an annotation."""
        yield from self._direct(cls)
        pending = [one.file.symbol(one.scope) for one in self._with_subclasses(cls)]
        seen: set[Symbol | Class | Function] = set(pending)
        while pending:
            for place, holder in self._holders(pending.pop()):
                if holder in seen:
                    continue
                seen.add(holder)
                if isinstance(holder, Symbol):
                    pending.append(holder)
                    continue
                if isinstance(holder, Class):
                    pending.append(holder.file.symbol(holder.scope))
                    given = self._direct(holder)
                else:
                    given = list(self.of_function(holder))
                yield from (h._replace(how="annotation", place=place, trail=None) for h in given)
        yield from self._as_setting(cls)

    def _find_direct(self, cls: Class) -> list[Handover]:
        model, found = self._model, []
        for one in self._with_subclasses(cls):
            place = model.place(one.file.path, one.body.at)
            found += [Handover("base", base, place, is_base=True) for base in self._bases(one)]
            for above in model.hierarchy.ancestry(one).classes:
                metas = (k.value for k in above.body.keywords if k.name == "metaclass")
                names = (name for meta in metas for name in self._libraries(above.file, meta))
                found += [Handover("base", name, place) for name in names]
            found += self._decorating(one.file, one.scope)
        return [*found, *self._arguments(model.slices.class_object(cls))]

    def _of_objects(self, cls: Class) -> list[Handover]:
        return list(self._arguments(self._model.slices.objects(cls)))

    def _with_subclasses(self, cls: Class) -> list[Class]:
        hierarchy = self._model.hierarchy
        return [
            cls,
            *(c for c in hierarchy.subclasses(cls) if cls in hierarchy.ancestry(c).classes),
        ]

    def _bases(self, cls: Class) -> tuple[str, ...]:
        return self._model.hierarchy.ancestry(cls).external

    def _decorating(self, file: File, scope: int) -> Iterator[Handover]:
        for index in file.scopes[scope].decorators:
            place = Place(file.path, file.line(index))
            names = self._libraries(file, getattr(file.expr(index), "func", index))
            yield from (Handover("decorator", name, place) for name in names)

    def _libraries(self, file: File, index: int) -> Iterable[str]:
        found = set()
        for value in self._model.interprocedural.value(file, index):
            if isinstance(value, External | ExternalInstance | ExternalValue):
                found.add(value.dotted)
            elif isinstance(value, Inherited):
                found.update(f"{base}.{value.name}" for base in self._bases(value.cls))
        return sorted(found)

    def _arguments(self, found: Slice) -> Iterator[Handover]:
        """The calls that are known to be a library's, and to get the value."""
        calls = {(s.file, s.by) for s in found.sinks if s.how == "argument" and s.is_definite}
        for escape in found.escapes:
            if escape.library and (escape.file, escape.expr) in calls:
                func = getattr(escape.file.expr(escape.expr), "func", OPAQUE)
                if self._libraries(escape.file, func) or escape.library.endswith(".__init__"):
                    yield Handover("argument", escape.library, escape.place, escape.trail)

    def _mentions(self, symbol: Symbol) -> Iterator[tuple[File, int]]:
        """The whole expressions, other than calls of it, in which a class or an alias is named."""
        model = self._model
        paths = model.search.files_containing(symbol.name)
        for file, index in model.reads(symbol.name, {symbol}, paths):
            users = file.parents(index)
            if not any(getattr(file.exprs[user], "func", None) == index for user in users):
                while file.parents(index):
                    index = file.parents(index)[0]
                yield file, index

    def _holders(self, symbol: Symbol) -> Iterator[tuple[Place, Symbol | Class | Function]]:
        """The classes and functions with an annotation that names a type, and its aliases."""
        for file, index in self._mentions(symbol):
            place = Place(file.path, file.line(index))
            for scope in {file.scope_of(index), file.next_function(index) or 0}:
                body = file.scopes[scope]
                hints = {b.annotation for bindings in body.bindings.values() for b in bindings}
                if body.kind == "class" and index in hints:
                    yield place, Class(file, scope)
                elif body.kind == "function" and index < body.first:
                    if index == body.returns or index in hints:
                        yield place, Function(file, scope)
            if type(file.exprs[index]) is not Call:
                aliases = (name for scope, name, _ in file.bound_to(index) if not scope)
                yield from ((place, Symbol(file.path, 0, name)) for name in aliases)

    def _as_setting(self, cls: Class) -> Iterator[Handover]:
        """`model = Book`, in a library's subclass or in a class of options inside one."""
        for file, index in self._mentions(cls.file.symbol(cls.scope)):
            for scope, _, _ in file.bound_to(index) if file.path_of(index) else ():
                while file.scopes[scope].kind == "class":
                    for base in self._bases(Class(file, scope)):
                        yield Handover("argument", base, Place(file.path, file.line(index)))
                    scope = file.enclosing(scope)
