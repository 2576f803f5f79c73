"""How libraries get a class or a function: as a base, decorator, annotation or argument."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, partial
from itertools import chain
from typing import Literal, NamedTuple

from migrate import models
from migrate.findings import Place
from migrate.flow.graph import FlowGraph
from migrate.flow.nodes import CALLABLE, Edge, Node, Outcome, Trail, parameter_nodes
from migrate.index.facts import OPAQUE, Attribute, Call
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.calls import calls_of
from migrate.infer.program import ResolvedRead
from migrate.infer.values import (
    Class,
    External,
    ExternalInstance,
    ExternalValue,
    Function,
    Inherited,
    Instance,
)
from migrate.models import top_package
from migrate.models.library import Aspect
from migrate.references.model import Model
from migrate.resolve.library_reflection import Reading

_MAX_VERTICES = 200  # from one mention; a library that is further off is not asked
# Supersets, in the text, of the ways to name a definition. They spare parsing the other files.
_AS_VALUE = (
    r"""(?:[(,={{]|\W\[|["'\dA-Z]:|\.\w+:|\b(?:return|yield|or|else|lambda.*:))(?:\s|#.*)*+(?:[\w.()]+\.)?"""
    r"{0}\b(?![.(=])|\b{0} as "
)
_REACH = 200  # bytes before a name, in which `_AS_VALUE` starts
_CALLED = r"{0}\("
_AS_FIELD = r"(?m)^[ \t]*\w+ *(?::[^=\n]*(?:\[\s[^=]*?)?|=.*)\b{0}\b.*(?<!,)$"
_DECORATOR = r"(?m)^[ \t]*@(?!(?:{0})\b)\w+\."


class Handover(NamedTuple):
    how: Literal["base", "decorator", "annotation", "argument"]
    library: str  # the dotted name of the code that is given it
    place: Place
    trail: Trail | None = None
    is_base: bool = False  # the code is a base class, here or of the class with the annotation


class Handovers:
    def __init__(self, model: Model) -> None:
        self._model = model
        # It follows a value into calls, but a variable only within the file that declares it.
        self._graph = FlowGraph(model, model.sites, _MAX_VERTICES, max_reads=0)
        self._as_values, self._paths = cache(self._find_as_values), cache(self._find_paths)
        self._value_reads = cache(self._find_value_reads)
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
        yield from self._arguments(self._as_values(function))

    def of_class(self, cls: Class) -> Iterator[Handover]:
        """Of a class and its subclasses."""
        yield from self._direct(cls)
        yield from self._as_setting(cls)

    def of_type(self, cls: Class) -> Iterator[Handover]:
        """Also of whatever names one of them in an annotation, and so on."""
        yield from self.of_class(cls)
        pending = [one.file.symbol(one.scope) for one in self._with_subclasses(cls)]
        seen: set[Symbol | Class | Function] = set(pending)
        while pending:
            for place, holder in self._holders(pending.pop(), _AS_FIELD, self._with_libraries):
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

    def holding(self, cls: Class) -> Iterator[Class]:
        """The classes with an annotation that names a class or a subclass, also by an alias."""
        named = [one.file.symbol(one.scope) for one in self._with_subclasses(cls)]
        for symbol in named:
            for _, holder in self._holders(symbol, _AS_FIELD):
                if isinstance(holder, Class):
                    yield holder
                elif isinstance(holder, Symbol) and holder not in named:
                    named.append(holder)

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
            found += self._arguments(self._as_values(one))
        return found

    def _of_objects(self, cls: Class) -> list[Handover]:
        """From where one is made, is `self`, or is declared to be in a file with a library."""
        starts: list[Node] = []
        for one in self._with_subclasses(cls):
            symbol = one.file.symbol(one.scope)
            paths = self._paths(symbol.name, _CALLED)
            for file, read in self._model.reads(symbol.name, {symbol}, paths):
                starts += (Node(file, call) for call in calls_of(file, read))
            for _, holder in self._holders(symbol, self._with_libraries):
                if isinstance(holder, Function):
                    starts += self._declared(holder, one)
            methods = (b for bs in one.body.bindings.values() for b in bs if b.kind == "function")
            for method in methods:
                starts += self._declared(Function(one.file, method.value), one)
        # A module that the project's own package lacks is code out of view, and no library.
        resolve = partial(self._model.modules.resolve, cls.file.path)
        found = self._arguments(map(Edge, starts))
        return [one for one in found if not resolve(top_package(one.library))]

    def _declared(self, function: Function, cls: Class) -> Iterator[Node]:
        """Where a parameter that holds an object of a class is passed on."""
        file = function.file
        for parameter in function.body.parameters:
            for node in parameter_nodes(function, parameter.name):
                if any(type(file.exprs[user]) is Call for user in file.parents(node.expr)):
                    values = self._model.types.value(file, node.expr)
                    if any(isinstance(one, Instance) and one.cls == cls for one in values):
                        yield node

    def _find_as_values(self, defined: Class | Function) -> list[Outcome]:
        file, path = defined.file, (CALLABLE,)
        to_decorators = (
            edge
            for edge in self._graph.variables.of_definition(defined, path)
            if isinstance(edge, Edge) and edge.enters
        )
        symbol = file.symbol(defined.scope)
        name, paths = symbol.name, self._paths(symbol.name, _AS_VALUE)
        if file.scopes[symbol.scope].kind == "class":
            paths = self._model.narrowed(paths, rf"\.\s*{name}\b")
        else:
            paths = self._model.may_read(name, {symbol}, paths)
        self._model.files.load(paths)
        found = (self._value_reads(name, path) for path in sorted({file.path, *paths}))
        reads = self._model.reading({symbol}, chain.from_iterable(found))
        return [*to_decorators, *(Edge(Node(*read, path)) for read in reads)]

    def _find_value_reads(self, name: str, path: str) -> list[ResolvedRead]:
        """Hundreds of methods may share a name, and each asks about these."""
        return [*self._model.resolved_reads(name, [path], _is_value)]

    def _find_paths(self, name: str, form: str) -> list[str]:
        search = self._model.search
        paths = search.files_containing(name)
        if form != _AS_VALUE:
            return search.matching(form.format(name), paths)
        # A pattern that starts with no literal is slow, so it is tried only next to the name.
        word, near = (
            re.compile(rb"%s\b(?![.(])" % name.encode()),
            re.compile(form.format(name).encode()),
        )
        texts = ((path, self._model.tree.searchable(path)) for path in paths)
        return [
            path
            for path, data in texts
            if any(near.search(data, m.start() - _REACH, m.end() + 4) for m in word.finditer(data))
        ]

    @cached_property
    def _with_libraries(self) -> str:
        """The sign of a file that names a library which may read names, or an object of one."""
        model = self._model
        tops = set(model.search.imported_packages)
        quiet = sorted(filter(models.reads_nothing, tops))
        others = sorted(t for t in tops.difference(quiet) if not model.modules.resolve("", t))
        importing = rf"|^[ \t]*(?:from|import) (?:{'|'.join(map(re.escape, others))})\b"
        return _DECORATOR.format("|".join(["self", *quiet])) + importing * bool(others)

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

    def _arguments(self, starts: Iterable[Outcome]) -> Iterator[Handover]:
        """The calls that are known to be a library's, and to get the value."""
        for start in starts:
            found = self._graph.forward([start], is_definite=True)
            for escape in (one for one in found.escapes if one.library):
                if any(s.how == "argument" and s[1:3] == escape[1:3] for s in found.sinks):
                    func = getattr(escape.file.expr(escape.expr), "func", OPAQUE)
                    if self._libraries(escape.file, func) or escape.library.endswith(".__init__"):
                        yield Handover("argument", escape.library, escape.place, escape.trail)

    def _mentions(self, symbol: Symbol, *forms: str) -> Iterator[tuple[File, int]]:
        """The whole expressions, other than calls of it, in which a class or an alias is named."""
        paths = {symbol.path}.union(*(self._paths(symbol.name, form) for form in forms))
        reads = self._model.resolved_reads(symbol.name, sorted(paths), _is_uncalled)
        for file, index in self._model.reading({symbol}, reads):
            while file.parents(index):
                index = file.parents(index)[0]
            yield file, index

    def _holders(
        self, symbol: Symbol, *forms: str
    ) -> Iterator[tuple[Place, Symbol | Class | Function]]:
        """The classes and functions with an annotation that names a type, and its aliases."""
        for file, index in self._mentions(symbol, *forms):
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
        for file, index in self._mentions(cls.file.symbol(cls.scope), _AS_VALUE):
            for scope, _, _ in file.bound_to(index) if file.path_of(index) else ():
                while file.scopes[scope].kind == "class":
                    for base in self._bases(Class(file, scope)):
                        yield Handover("argument", base, Place(file.path, file.line(index)))
                    scope = file.enclosing(scope)


def _is_uncalled(file: File, read: int) -> bool:
    return not any(calls_of(file, read))


def _is_value(file: File, read: int) -> bool:
    """Whether a class or a function is used other than to call it, look into it or test for it."""
    users = file.parents(read)
    is_plain = any(
        getattr(file.exprs[user], "func", None) == read
        or (type(expr := file.exprs[user]) is Attribute and expr.value == read)
        or file.last_name(user) in ("isinstance", "issubclass")
        for user in users
    )
    return not is_plain and bool(users or file.bound_to(read) or read in file.returners)
