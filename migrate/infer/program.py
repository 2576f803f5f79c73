"""The resolver, with classes, members and calls. These depend on each other in Python."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from migrate import models
from migrate.index.extract.own_aliases import DECORATORS
from migrate.index.facts import OPAQUE, Attribute, Call
from migrate.index.file import File
from migrate.index.index import Index
from migrate.index.search import Search
from migrate.index.symbols import MODULE_ITSELF, Kind, Symbol
from migrate.infer.calls import Calls
from migrate.infer.hierarchy import Hierarchy
from migrate.infer.inference import Inference
from migrate.infer.passed_modules import PassedModules
from migrate.infer.values import Class, ClassObject, External, ExternalValue, Function
from migrate.resolve.namespaces import module_symbol
from migrate.resolve.resolver import Resolver
from migrate.workspace.project import Project

ReadTest = Callable[[File, int], bool]
ResolvedRead = tuple[File, int, frozenset[Symbol], bool]  # and whether it may reach any member

_MAX_CALLER_HOPS = 3  # past these, a parameter is unknown


class Program(Resolver):
    def __init__(
        self, project: Project, like: Index | None = None, search: Search | None = None
    ) -> None:
        super().__init__(project, like, search)
        self.passed_modules = PassedModules(self)
        self.hierarchy = Hierarchy(self)
        self.types = Inference(self)
        self.interprocedural = self.types  # for what `types` leaves open
        for _ in range(_MAX_CALLER_HOPS):
            self.interprocedural = Inference(self, callers=self.interprocedural)
        self.calls = Calls(self)
        self._definers: dict[str, list[Class]] = {}
        self._origins = self.memo.cached(self.origins)
        self.decorators = self.memo.cached(self._decorators, lambda *_: [])

    def reads(
        self, name: str, symbols: set[Symbol], paths: Iterable[str]
    ) -> Iterator[tuple[File, int]]:
        """The Name and Attribute expressions in some files that may read one of the symbols."""
        return self.reading(symbols, self.resolved_reads(name, paths))

    def resolved_reads(
        self, name: str, paths: Iterable[str], is_wanted: ReadTest = lambda *_: True
    ) -> Iterator[ResolvedRead]:
        """The reads of a name in some files, whichever definition they reach."""
        for file in self.files.load(paths):
            aliases = [e.alias for e in file.renaming_imports if e.name == name and e.alias]
            for spelled in dict.fromkeys((name, *aliases)):
                for index in file.facts.names.get(spelled, ()):
                    if is_wanted(file, index):
                        yield file, index, self.names.of_name(file, index).symbols, False
            for index in file.facts.attributes.get(name, ()):
                expr = file.exprs[index]
                if type(expr) is Attribute and expr.stored is None and is_wanted(file, index):
                    target = self.types.members.of_attribute(file, index)
                    yield file, index, target.symbols, target.unknown

    def reading(
        self, symbols: set[Symbol], reads: Iterable[ResolvedRead]
    ) -> Iterator[tuple[File, int]]:
        """Those that may read one of the symbols."""
        is_member = not symbols or any(self._is_in_class(symbol) for symbol in symbols)
        for file, index, reached, is_open in reads:
            if (is_open and is_member) or self._leads_to(reached, symbols):
                yield file, index

    def near(self, symbols: Iterable[Symbol], paths: list[str]) -> list[str]:
        """The files of some definitions, and those of `paths` that name their class or module."""
        found: set[str] = set()
        for path, scope, _ in (one for one in symbols if one.scope >= 0):
            home = self.files[path].scopes[scope].name if scope else module_symbol(path).name
            word = re.escape(home)
            found.update([path], self.search.matching(rf"{word}\b(?<!\w{word})", paths))
        return sorted(found)

    def classes_defining(self, name: str) -> list[Class]:
        if name not in self._definers:
            paths = (p for p in self.search.files_containing(name) if self.defines_member(p, name))
            files = self.files.load(paths)
            self._definers[name] = [
                Class(file, scope)
                for file in files
                for scope in file.classes
                if file.has_member(scope, name)
            ]
        return self._definers[name]

    def members_named(self, name: str) -> list[Symbol]:
        return [cls.member(name) for cls in self.classes_defining(name)]

    def has_member_named(self, name: str, test: Callable[[Symbol], bool] = bool) -> bool:
        """Whether one of `members_named` passes a test. It parses no more files than it takes."""
        if name in self._definers:
            return any(map(test, self.members_named(name)))
        paths = self.search.files_containing(name)
        paths = sorted(paths, key=lambda one: (not self.files.is_parsed(one), self.tree.size(one)))
        files = (self.files[path] for path in paths if self.defines_member(path, name))
        return any(
            file.has_member(scope, name) and test(Class(file, scope).member(name))
            for file in files
            for scope in file.classes
        )

    def kind(self, symbol: Symbol) -> Kind:
        if symbol.scope < 0:
            return "module" if symbol.scope == MODULE_ITSELF else "attribute"
        file = self.files.get(symbol.path)
        if file is None:
            return "variable"
        scope = file.scopes[symbol.scope]
        bindings = scope.bindings.get(symbol.name, [])
        kinds = {binding.kind for binding in bindings}
        if scope.kind not in ("module", "class"):
            return "parameter" if "parameter" in kinds else "local"
        if "class" in kinds:
            return "class"
        if scope.kind == "module":
            return (
                "function" if "function" in kinds else "import" if "import" in kinds else "variable"
            )
        if "function" in kinds:
            bodies = (file.scopes[b.value] for b in bindings if b.kind == "function")
            names = (file.last_name(decorator) for body in bodies for decorator in body.decorators)
            return "property" if any("property" in name.lower() for name in names) else "method"
        if self.is_field(Class(file, symbol.scope), symbol.name):
            return "field"
        return "class attribute" if kinds - {"declare"} else "attribute"

    def is_field(self, cls: Class, name: str) -> bool:
        bindings = [b for b in cls.body.bindings.get(name, ()) if b.kind in ("assign", "declare")]
        if not bindings or name.startswith("__") or not self.hierarchy.has_fields(cls):
            return False
        file = cls.file
        return any(
            file.last_name(binding.annotation) != "ClassVar"
            if binding.annotation != OPAQUE
            else binding.kind == "declare" or type(file.expr(binding.value)) is Call
            for binding in bindings
        )

    def _decorators(self, file: File, scope: int) -> list[str]:
        """A dotted name for each decorator, without its call: a library's, or the project's own."""
        return [self._decorator(file, decorator) for decorator in file.scopes[scope].decorators]

    def keeps_function(self, function: Function) -> bool:
        """Whether its decorators leave a function's arguments and result as written."""
        return all(
            name in models.TRANSPARENT_DECORATORS
            or name.endswith((".setter", ".deleter", *DECORATORS))
            for name in self.decorators(function.file, function.scope)
        )

    def _decorator(self, file: File, index: int) -> str:
        while type(expr := file.expr(index)) is Call:
            index = expr.func
        values = self.types.value(file, index)
        names = sorted(v.dotted for v in values if isinstance(v, External | ExternalValue))
        names += sorted(
            self.describe(v.file.symbol(v.scope)).replace(":", ".")
            for v in values
            if isinstance(v, Function) and not file.path_of(index).endswith((".setter", ".deleter"))
        )
        for cls in (v.cls for v in values if isinstance(v, ClassObject)):
            if not self.hierarchy.member(cls, "__call__").symbols:  # it decorates as its base does
                names += (f"{base}.__call__" for base in self.hierarchy.ancestry(cls).external[:1])
        return names[0] if names else file.path_of(index) or "?"

    def _is_in_class(self, symbol: Symbol) -> bool:
        file = self.files.get(symbol.path) if symbol.scope >= 0 else None
        return file is not None and file.scopes[symbol.scope].kind == "class"

    def _leads_to(self, found: frozenset[Symbol], wanted: set[Symbol]) -> bool:
        return not (wanted.isdisjoint(found) and wanted.isdisjoint(self._origins(found)))
