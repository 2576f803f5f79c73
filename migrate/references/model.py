"""The model of names. It parses only the files that a question leads to."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property

from migrate.findings import Place
from migrate.flow.graph import Flow
from migrate.index.extract.own_aliases import DECORATORS
from migrate.index.facts import OPAQUE, Attribute, Call, line_of
from migrate.index.file import File
from migrate.index.loader import Loader
from migrate.index.search import Search, among_imported
from migrate.index.symbols import MODULE_ITSELF, NO_CLASS, Data, Kind, Occurrence, Symbol
from migrate.infer import frameworks
from migrate.infer.calls import Calls
from migrate.infer.hierarchy import Hierarchy
from migrate.infer.inference import Inference
from migrate.infer.passed_modules import PassedModules
from migrate.infer.values import Class, External, ExternalValue, Function
from migrate.references.strings import Strings
from migrate.references.uses import references
from migrate.resolve.library import Library
from migrate.resolve.modules import Modules
from migrate.resolve.namespaces import Namespaces
from migrate.workspace.project import Project


class Model:
    def __init__(
        self, project: Project, like: Model | None = None, search: Search | None = None
    ) -> None:
        """`like` is a model of another version of the tree, whose parsed files are shared.
        `search` is one of this tree that is under way already.
        """
        self.project, self.tree = project, project.tree
        self.files: Loader = Loader(project, like.files if like else None)
        self.search = search or Search(project.tree)
        self.library = Library(self, project.libraries)
        self.passed_modules = PassedModules(self)
        self.names = Namespaces(self)
        self.hierarchy = Hierarchy(self)
        self.types = Inference(self)
        self.interprocedural = Inference(
            self, follow_callers=True
        )  # slower; for what `types` leaves open
        self.calls = Calls(self)
        self.flow = Flow(self)
        self.strings = Strings(self)
        self._references: dict[str, list[Occurrence]] = {}
        self._definers: dict[str, list[Class]] = {}
        self._globals: dict[tuple[str, bool], list[Symbol]] = {}
        self._decorators: dict[tuple[File, int], list[str]] = {}

    @cached_property
    def modules(self) -> Modules:
        return Modules(self.project, self.library.is_installed)

    def prefetching(self, work: Callable[[], object]) -> AbstractContextManager[None]:
        """Have another core do work that is likely to come, for the sake of what it parses."""
        if not self.search.is_large:
            return nullcontext()
        self.search.finish_surveys()
        return self.files.prefetching(work)

    def references(self, name: str) -> list[Occurrence]:
        """Every occurrence of a name in code, and in the strings that refer to code."""
        if name not in self._references:
            self._references[name] = references(self, name)
        return self._references[name]

    def reads(
        self, name: str, symbols: set[Symbol], paths: Iterable[str]
    ) -> Iterator[tuple[File, int]]:
        """The Name and Attribute expressions in some files that may read one of the symbols."""
        is_member = not symbols or any(self._is_in_class(symbol) for symbol in symbols)
        for file in self.files.load(paths):
            aliases = [e.alias for e in file.renaming_imports if e.name == name and e.alias]
            for spelled in dict.fromkeys((name, *aliases)):
                for index in file.facts.names.get(spelled, ()):
                    if self._leads_to(self.names.of_name(file, index).symbols, symbols):
                        yield file, index
            for index in file.facts.attributes.get(name, ()):
                expr = file.exprs[index]
                if type(expr) is Attribute and expr.stored is None:
                    target = self.types.members.of_attribute(file, index)
                    if (target.unknown and is_member) or self._leads_to(target.symbols, symbols):
                        yield file, index

    def may_read(self, name: str, symbols: set[Symbol], paths: list[str]) -> list[str]:
        """Other files get at a module's name only as an attribute, or by importing it."""
        if {symbol.scope for symbol in symbols} != {0}:
            return paths
        found = {symbol.path for symbol in symbols}
        found.update(self.search.matching(rf"\.\s*{name}\b", paths))
        found.update(self.search.matching(rf"import[\s\\]*(?:\*|{among_imported(name)})", paths))
        return [path for path in paths if path in found]

    def origins(self, symbols: Iterable[Symbol]) -> set[Symbol]:
        """The symbols, and all that the imports among them lead to."""
        found, pending = set(symbols), list(symbols)
        while pending:
            symbol = pending.pop()
            file = self.files.get(symbol.path) if symbol.scope >= 0 else None
            for binding in file.scopes[symbol.scope].bindings.get(symbol.name, ()) if file else ():
                if file and binding.kind == "import":
                    fresh = (
                        self.names.imported(file, file.facts.imports[binding.value]).symbols - found
                    )
                    found |= fresh
                    pending += fresh
        return found

    def classes_defining(self, name: str) -> list[Class]:
        if name not in self._definers:
            paths = (
                p for p in self.search.files_containing(name) if self.search.may_define(p, name)
            )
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

    def globals_named(self, name: str, *, imports: bool = True) -> list[Symbol]:
        if (name, imports) not in self._globals:
            self._globals[name, imports] = [
                Symbol(file.path, 0, name)
                for file in self.files.load(self.search.files_containing(name))
                if any(imports or b.kind != "import" for b in file.scopes[0].bindings.get(name, ()))
            ]
        return list(self._globals[name, imports])

    def exists(self, symbol: Symbol) -> bool:
        """A use of an undefined name gets a symbol too, which nothing binds."""
        file = self.files.get(symbol.path) if symbol.scope >= 0 else None
        return symbol.scope < 0 or (file is not None and file.has_member(symbol.scope, symbol.name))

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

    def place(self, path: str, at: int) -> Place:
        """A position as people count it: in a notebook, the line of the file."""
        line = line_of(at)
        return Place(
            path, self.files.source(path).file_line(line) if path.endswith(".ipynb") else line
        )

    def place_of(self, symbol: Symbol) -> Place:
        """Where a symbol is first bound."""
        file = self.files.get(symbol.path) if symbol.scope >= 0 else None
        if file is None:
            return Place(symbol.path)
        scope = file.scopes[symbol.scope]
        stores = map(file.expr, (scope.attributes or {}).get(symbol.name, ()))
        places = [binding.at for binding in scope.bindings.get(symbol.name, ())]
        places += [store.at for store in stores if type(store) is Attribute]
        return self.place(symbol.path, min(places, default=scope.at))

    def describe(self, symbol: Symbol) -> str:
        """`pkg.mod:Class.member`."""
        if symbol.scope == NO_CLASS:
            return f".{symbol.name}"
        module = self.modules.name(symbol.path)
        if symbol.scope == MODULE_ITSELF:
            return module
        file = self.files.get(symbol.path)
        return f"{module}:{'.'.join((*(file.owner(symbol.scope) if file else ()), symbol.name))}"

    def decorators(self, file: File, scope: int) -> list[str]:
        """A dotted name for each decorator, without its call: a library's, or the project's own."""
        key = file, scope
        if key not in self._decorators:
            self._decorators[key] = []
            self._decorators[key] = [
                self._decorator(file, d) for d in file.scopes[scope].decorators
            ]
        return self._decorators[key]

    def keeps_function(self, function: Function) -> bool:
        """Whether its decorators leave a function's arguments and result as written."""
        return all(
            name in frameworks.TRANSPARENT_DECORATORS
            or name.endswith((".setter", ".deleter", *DECORATORS))
            for name in self.decorators(function.file, function.scope)
        )

    def flag_named(self, name: str) -> str:
        """The command-line flag whose parsed value is the attribute `name`, if there is one."""
        path = self.search.flags.parsed.get(name)
        return Data(f"the flag --{name.replace('_', '-')} ({path})") if path else ""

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
        return names[0] if names else file.path_of(index) or "?"

    def _is_in_class(self, symbol: Symbol) -> bool:
        file = self.files.get(symbol.path) if symbol.scope >= 0 else None
        return file is not None and file.scopes[symbol.scope].kind == "class"

    def _leads_to(self, found: frozenset[Symbol], wanted: set[Symbol]) -> bool:
        return not (wanted.isdisjoint(found) and wanted.isdisjoint(self.origins(found)))
