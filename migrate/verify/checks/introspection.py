"""Whether running code may read a definition's annotations or its docstring.

It may if the definition gets to a reader, or to a library that reads such things, or if it
escapes while the project has a reader that could be given anything.
"""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterable
from functools import cached_property

from migrate.flow.nodes import (
    CALLABLE,
    ITEM,
    VALUE,
    AccessPath,
    Escape,
    Level,
    Node,
    Sink,
    Slice,
    attribute_taken,
)
from migrate.flow.sites import Site
from migrate.index.facts import OPAQUE, Name
from migrate.infer.calls import calls_of
from migrate.infer.values import (
    UNKNOWN,
    Class,
    ClassObject,
    ExternalValue,
    Function,
    Instance,
    Module,
    Value,
    Values,
)
from migrate.models.liveness import NON_REFLECTIVE
from migrate.models.reflection import Kind
from migrate.verify.align.skeletons import DEFINITIONS, FUNCTIONS, dotted
from migrate.verify.align.statements import ParsedFile, StatementNode
from migrate.verify.checks.readers import (
    Metadata,
    Reader,
    direct_readers,
    signature_readers,
)
from migrate.verify.side import Side

_PLAIN_DECORATORS = re.compile(
    r"(builtins\.)?(staticmethod|classmethod|property)|.*\.(setter|getter|deleter)|(abc|contextlib|unittest|mock)\..*"
    r"|functools\.(wraps|cache|lru_cache|cached_property|total_ordering)|pytest\.(fixture|mark\..*)"
    r"|typing(_extensions)?\.(?!runtime_checkable).*|warnings\.deprecated|torch\.(no_grad|inference_mode)"
)
_PLAIN_BASES = re.compile(
    r"\w+|(abc|collections|unittest|threading|logging|io|contextlib)\..*"
    r"|typing(_extensions)?\.(Generic|Protocol)|torch\.nn\.Module"
)
# How the result of each kind of lookup holds a function that it finds.
_FOUND: dict[Kind, AccessPath] = {
    "get": (CALLABLE,),
    "table": (VALUE, CALLABLE),
    "pairs": (ITEM, Level("item", 1, 2, True), CALLABLE),
}
_CALLED_FOR_A_CLASS = ("__init__", "__new__", "__call__")


class Introspection:
    def __init__(self, side: Side, metadata: Metadata) -> None:
        self._side, self._model, self._metadata = side, side.model, metadata
        self._graph, self._slices = side.model.graph, side.model.slices

    def of_module(self, file: ParsedFile) -> bool:
        return (
            any(r.file.path == file.path and _is_bare(r) for r in self._readers)
            or Module(file.path) in self._known
            or (
                self._has_open_reader
                and self._is_read(self._slices.module(file.path), by_libraries=False)
            )
        )

    def of_definition(self, definition: StatementNode) -> bool:
        decorators = definition.node.decorator_list
        if any(self._header_may_read(definition, one, _PLAIN_DECORATORS) for one in decorators):
            return True
        if isinstance(definition.node, FUNCTIONS):
            return self._of_function(definition)
        cls = self._class(definition)
        return (
            self._base_may_read(definition, set())
            or self._is_class_read(cls)
            or (self._has_open_reader and self._is_read(self._objects(cls), by_libraries=False))
            or any(map(self._has_reader_inside, (cls, *self._model.hierarchy.metaclasses(cls))))
        )

    def missing_library(self, definition: StatementNode | None) -> str:
        """A decorator or a base of a definition, from a library that cannot be read."""
        node = definition.node if definition else None
        for part in (*getattr(node, "decorator_list", ()), *getattr(node, "bases", ())):
            assert definition
            origin = self._side.referent_in(definition.block, dotted(part)).origin
            if origin and origin.kind == "external":
                if not self._model.library.is_installed(origin.name):
                    return origin.name
        return ""

    def of_objects(self, definition: StatementNode) -> bool:
        """Whether it may be read through an instance, by a library too."""
        return self._is_read(self._objects(self._class(definition)))

    def _of_function(self, definition: StatementNode) -> bool:
        owner, name = definition.block.owner, definition.node.name
        cls = self._class(owner) if owner and isinstance(owner.node, ast.ClassDef) else None
        if cls and self._metadata.attribute == "__doc__" and name.startswith("do_"):
            if any(entry.module in ("cmd", "cmd2") for entry in definition.file.global_imports):
                return True
        function = Function(self._side.indexed(definition.file), self._side.body_of(definition))
        if any(_may_be(value, function) for value in self._known):
            return True
        if cls and name in _CALLED_FOR_A_CLASS and self._is_class_read(cls):
            return True
        if cls and name.startswith("__") and name.endswith("__"):
            # Every class has such methods, so they are sought from this one, and not by name.
            sinks = self._objects(cls).sinks if self._has_open_reader else ()
            taken = (Node(s.file, s.by, (CALLABLE,)) for s in sinks if attribute_taken(s) == name)
            if self._is_read(self._graph.forward(taken)):
                return True
        elif self._is_read(self._as_value(function)):
            return True
        return (bool(cls) or owner is None) and self._is_looked_up(definition.file, cls)

    def _is_class_read(self, cls: Class) -> bool:
        ancestry = self._model.hierarchy.ancestry
        known = (value.cls for value in self._known if isinstance(value, ClassObject | Instance))
        if any(cls in ancestry(one).classes or one in ancestry(cls).classes for one in known):
            return True
        return self._is_read(self._slices.class_object(cls))

    def _as_value(self, function: Function) -> Slice:
        """Its slice without the plain calls. They read nothing, and a method may have thousands."""
        model, name = self._model, function.body.name
        symbol, starts = function.file.symbol(function.scope), []
        is_plain = all(
            map(_PLAIN_DECORATORS.fullmatch, model.decorators(function.file, function.scope))
        )
        paths = model.search.matching(rf"{name}\b(?!\()", model.search.files_containing(name))
        for file in model.files.load(paths):
            is_plain &= name not in (
                *map(file.text, file.facts.texts),
                *(e.name for e in file.renaming_imports),
            )
            reads = (*file.facts.names.get(name, ()), *file.facts.attributes.get(name, ()))
            if values := {read for read in reads if not any(calls_of(file, read))}:
                found = (read for _, read in model.reads(name, {symbol}, [file.path]))
                starts += [Node(file, read, (CALLABLE,)) for read in found if read in values]
        return model.graph.forward(starts) if is_plain else model.slices.function(function)

    def _is_looked_up(self, file: ParsedFile, cls: Class | None) -> bool:
        """Whether a reader gets functions out of a class or a module without naming them."""
        if not self._has_open_reader:
            return False
        sites = self._model.sites
        whole = self._objects(cls) if cls else self._slices.module(file.path)
        reached = ((sites.at(s.file, s.by), s) for s in whole.sinks if _is_taken_itself(s))
        lookups = [site for site, sink in reached if site and site.owner == sink.held]
        if cls is None:
            own = sites.of(_FOUND, [file.path])
            lookups += (site for site in own if Module(file.path) in sites.owners(site))
        if whole.escapes:
            lookups += self._open_lookups
        metaclasses = self._model.hierarchy.metaclasses(cls) if cls else ()
        return self._reaches_reader(lookups) or any(map(self._has_reader_inside, metaclasses))

    def _reaches_reader(self, lookups: Iterable[Site]) -> bool:
        return any(
            any(map(self._is_at_reader, self._graph.forward([start]).sinks))
            for site in lookups
            if site.kind in _FOUND and site.is_computed
            for start in [Node(site.file, site.expr, _FOUND[site.kind])]
        )

    def _is_read(self, found: Slice, *, by_libraries: bool = True) -> bool:
        libraries = {escape.library for escape in found.escapes if escape.library}
        return (
            any(map(self._is_at_reader, found.sinks))
            or (by_libraries and any(map(self._library_reads, sorted(libraries))))
            or (any(map(_may_come_back, found.escapes)) and self._has_open_reader)
            or (
                by_libraries
                and not all(e.library for e in found.escapes)
                and self._imports_a_reader
            )
        )

    def _is_at_reader(self, sink: Sink) -> bool:
        if not _is_taken_itself(sink):
            return False
        scope = sink.file.scope_of(sink.held)
        return any(
            reader.owner == sink.held
            # `vars(cls).get("__annotations__")`, or `map(getdoc, ...)`
            or (
                reader.owner == OPAQUE
                and not _is_bare(reader)
                and reader.file.scope_of(reader.expr) == scope
            )
            for reader in self._readers
            if reader.file.path == sink.file.path
        )

    def _has_reader_inside(self, cls: Class) -> bool:
        """One that needs no object: in a class's own body, or on the dict that a metaclass gets."""
        body = range(cls.body.first, cls.body.last)
        return any(
            r.file is cls.file and r.owner == OPAQUE and r.expr in body for r in self._readers
        )

    def _base_may_read(self, definition: StatementNode, seen: set[StatementNode]) -> bool:
        seen.add(definition)
        node = definition.node
        for base in (*node.bases, *(keyword.value for keyword in node.keywords)):
            parents = self._side.statements(self._side.referent_in(definition.block, dotted(base)))
            if parents and all(isinstance(parent.node, ast.ClassDef) for parent in parents):
                if any(self._base_may_read(p, seen) for p in parents if p not in seen):
                    return True
            elif self._header_may_read(definition, base, _PLAIN_BASES):
                return True
        return False

    def _header_may_read(
        self, definition: StatementNode, node: ast.expr, plain: re.Pattern[str]
    ) -> bool:
        """For a decorator or a base. The graph follows those that the project defines."""
        referent = self._side.referent_in(definition.block, dotted(node))
        rest, makers = dotted(node).split(".")[referent.length :], self._side.statements(referent)
        if makers and not rest and not isinstance(node, ast.Call):
            if all(isinstance(maker.node, FUNCTIONS) for maker in makers):
                return False
        bodies = (self._class(maker) for maker in makers if isinstance(maker.node, DEFINITIONS))
        if any(
            r.file is b.file and b.body.first <= r.expr < b.body.last
            for b in bodies
            for r in self._readers
        ):
            return True
        name = ".".join([referent.origin.name if referent.origin else "?", *rest])
        if plain.fullmatch(name) or self._is_idle(name):
            return False
        suspects = self._metadata.suspects
        words = (word for entry in definition.file.imports for word in entry.words)
        return not suspects or any(word.startswith(suspects) for word in words)

    def _library_reads(self, callee: str) -> bool:
        name, metadata = callee.partition("(")[0], self._metadata
        if self._is_idle(name):
            return False
        if re.search(rf"\b(?:{metadata.libraries})\b", callee):
            return True
        if (
            metadata.in_libraries is None
            or name in NON_REFLECTIVE
            or _PLAIN_DECORATORS.fullmatch(name)
        ):
            return False
        if name.partition(".")[0] in sys.stdlib_module_names:
            return False  # its readers are known by name
        library = self._model.library
        return not library.has_code(callee) or library.matches(callee, metadata.in_libraries)

    def _is_open(self, site: Site) -> bool:
        """Whether it looks into something unknown, or into what a library hands back."""
        owners = self._model.sites.owners(site)
        return bool(owners & UNKNOWN) or any(isinstance(one, ExternalValue) for one in owners)

    def _is_idle(self, name: str) -> bool:
        return bool(self._metadata.idle and re.fullmatch(self._metadata.idle, name))

    def _class(self, definition: StatementNode) -> Class:
        return Class(self._side.indexed(definition.file), self._side.body_of(definition))

    def _objects(self, cls: Class) -> Slice:
        return self._slices.objects(cls)

    @cached_property
    def _readers(self) -> list[Reader]:
        found = list(direct_readers(self._model, self._metadata))
        if self._metadata.attribute == "__annotations__":
            found += signature_readers(self._model)
        return found

    @cached_property
    def _imports_a_reader(self) -> bool:
        """Whether the project uses a library that reads it, to which an escaped value may get."""
        packages = {dotted.partition(".")[0] for dotted in self._model.search.imported}
        for package in filter(re.compile(self._metadata.libraries).fullmatch, sorted(packages)):
            for file in self._model.in_batches(self._model.search.files_containing(package)):
                if any(entry.module.partition(".")[0] == package for entry in file.facts.imports):
                    return True
        return False

    @cached_property
    def _known(self) -> Values:
        """What inference knows the readers to be given."""
        sites = (Site("get", *reader) for reader in self._readers)
        return frozenset().union(*map(self._model.sites.owners, sites))

    @cached_property
    def _has_open_reader(self) -> bool:
        """Whether some reader's argument is not known, so that an escaped value may be it."""
        sites = (Site("get", *reader) for reader in self._readers if not _is_bare(reader))
        return any(map(self._is_open, sites))

    @cached_property
    def _open_lookups(self) -> list[Site]:
        """The lookups on an unknown object, beside a reader, whose results go to one."""
        near = self._model.sites.of(_FOUND, {reader.file.path for reader in self._readers})
        feeding = (site for site in near if self._reaches_reader([site]))
        return [site for site in feeding if self._is_open(site)]


def _may_be(value: Value, function: Function) -> bool:
    if isinstance(value, Function):
        return (value.file, value.scope) == (function.file, function.scope)
    # As `type(module).forward` is, where the annotation of `module` names a library's class.
    return isinstance(value, ExternalValue) and value.dotted.endswith(f".{function.body.name}")


def _is_bare(reader: Reader) -> bool:
    """Whether it is the variable `__doc__` or `__annotations__` of its own module or class."""
    expr = reader.file.exprs[reader.expr]
    return type(expr) is Name and expr.id.startswith("__")


def _is_taken_itself(sink: Sink) -> bool:
    """As against a container that holds it."""
    is_whole = all(level.kind in ("callable", "return") for level in sink.path)
    return is_whole and sink.how in ("receiver", "argument")


def _may_come_back(escape: Escape) -> bool:
    return escape.library.partition("(")[0] not in NON_REFLECTIVE
