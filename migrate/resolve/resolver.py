"""The index, with imports resolved across modules and into installed libraries."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from migrate.index.index import Index
from migrate.index.search import Search
from migrate.index.symbols import MODULE_ITSELF, NO_CLASS, Symbol
from migrate.resolve.library import Library
from migrate.resolve.modules import Modules
from migrate.resolve.namespaces import Namespaces
from migrate.workspace.project import Project


class Resolver(Index):
    def __init__(
        self, project: Project, like: Index | None = None, search: Search | None = None
    ) -> None:
        super().__init__(project, like, search)
        self.library = Library(self, project.libraries)
        self.names = Namespaces(self)

    @cached_property
    def modules(self) -> Modules:
        return Modules(self.project, self.library.is_installed)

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

    def describe(self, symbol: Symbol) -> str:
        """`pkg.mod:Class.member`."""
        if symbol.scope == NO_CLASS:
            return f".{symbol.name}"
        module = self.modules.name(symbol.path)
        if symbol.scope == MODULE_ITSELF:
            return module
        file = self.files.get(symbol.path)
        return f"{module}:{'.'.join((*(file.owner(symbol.scope) if file else ()), symbol.name))}"
