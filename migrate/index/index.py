"""A project's files, and what each says by itself. Only those that are asked for are parsed."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from migrate.findings import Place
from migrate.index.facts import Attribute, line_of
from migrate.index.loader import Loader
from migrate.index.search import Search, among_imported
from migrate.index.symbols import Data, Symbol
from migrate.workspace.project import Project


class Index:
    def __init__(
        self, project: Project, like: Index | None = None, search: Search | None = None
    ) -> None:
        """`like` is an index of another version of the tree, whose parsed files are shared.

        `search` is one of this tree that is under way already.
        """
        self.project, self.tree = project, project.tree
        self.files: Loader = Loader(project, like.files if like else None)
        self.search = search or Search(project.tree)
        self._globals: dict[tuple[str, bool], list[Symbol]] = {}

    def prefetching(self, work: Callable[[], object]) -> AbstractContextManager[None]:
        """Have another core do work that is likely to come, for the sake of what it parses."""
        if not self.search.is_large:
            return nullcontext()
        self.search.finish_surveys()
        return self.files.prefetching(work)

    def may_read(self, name: str, symbols: set[Symbol], paths: list[str]) -> list[str]:
        """Other files get at a module's name only as an attribute, or by importing it."""
        if {symbol.scope for symbol in symbols} != {0}:
            return paths
        found = {symbol.path for symbol in symbols}
        found.update(self.search.matching(rf"\.\s*{name}\b", paths))
        found.update(self.search.matching(rf"import[\s\\]*(?:\*|{among_imported(name)})", paths))
        return [path for path in paths if path in found]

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

    def flag_named(self, name: str) -> str:
        """The command-line flag whose parsed value is the attribute `name`, if there is one."""
        path = self.search.flags.parsed.get(name)
        return Data(f"the flag --{name.replace('_', '-')} ({path})") if path else ""
