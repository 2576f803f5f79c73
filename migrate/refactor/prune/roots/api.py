"""The API: what code outside the project may name, and the classes that it is handed."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from copy import copy
from itertools import tee

from migrate.index.file import File
from migrate.index.outline import Outline, is_special
from migrate.index.symbols import Symbol
from migrate.infer.values import Class
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.reach.edges import ApiNode, Level, ReachEdge
from migrate.refactor.prune.roots.entry_points import EntryPoints
from migrate.refactor.prune.roots.handed_out import INHERITED_FACTORIES, handed_out_by
from migrate.refactor.prune.uses.inheritance import Inheritance
from migrate.refactor.prune.uses.names import NameUses
from migrate.resolve.namespaces import module_symbol
from migrate.workspace.settings import ApiLevel

_MAX_FILES = 12  # what a method of a commoner name returns is followed only within its class
# An exported class hands out another, which hands out a third, and so on. In a large project
# that leads everywhere, so there the API ends after this many.
MAX_HOPS = 3
_HANDED_OUT = "is handed out here"


class ApiReach:
    def __init__(
        self,
        code: Code,
        uses: NameUses,
        roots: EntryPoints,
        inheritance: Inheritance,
        api: ApiLevel | None,
    ) -> None:
        self._code, self._model = code, code.model
        self._uses, self._roots, self._inheritance = uses, roots, inheritance
        self._api = api or code.model.project.settings.api
        self._known: dict[
            tuple[Symbol, int | None], Iterator[ReachEdge]
        ] = {}  # each copy starts anew
        self._classes: dict[Symbol, bool] = {}
        self._levels: dict[str, ApiLevel] = {}

    def api_of(self, path: str) -> ApiLevel:
        if path not in self._levels:
            is_shipped = self._api is None and self._code.paths.is_shipped(path)
            self._levels[path] = self._api or ("public" if is_shipped else "exported")
        return self._levels[path]

    def standing(self, symbol: Symbol, line: int) -> Iterator[ReachEdge]:
        """The holds on a definition, or on its being exposed, that its own name gives it."""
        if symbol.scope == 0:
            if reason := self.export(symbol):
                yield ReachEdge(None, Level.LIVE, symbol.path, line, reason, "api")
        elif not symbol.name.startswith("_") or is_special(symbol.name):
            cls = Class(self._model.files[symbol.path], symbol.scope)
            for other in self._model.hierarchy.related(cls):
                owner = self._code.outline(other.file.path).containers.get(other.scope)
                if owner and (other == cls or other.defines(symbol.name)):
                    reason = f"is API, as a public member of `{other.body.name}`"
                    yield ReachEdge(ApiNode(owner), Level.LIVE, symbol.path, line, reason, "api")

    def edges(self, node: ApiNode) -> Iterator[ReachEdge]:
        key = node.symbol, node.part
        if key not in self._known:
            self._known[key] = tee(self._edges(*key), 1)[0]
        counts = self._model.search.is_large and self._is_class(node.symbol)
        for edge in copy(self._known[key]):
            if isinstance(edge.source, ApiNode):
                hops = node.hops + (counts and edge.reason == _HANDED_OUT)
                if hops > MAX_HOPS:
                    continue
                if hops:
                    edge = ReachEdge(ApiNode(edge.source.symbol, edge.source.part, hops), *edge[1:])
            yield edge

    def _is_class(self, symbol: Symbol) -> bool:
        if symbol not in self._classes:
            self._classes[symbol] = "class" in map(self._model.kind, self._model.origins([symbol]))
        return self._classes[symbol]

    def _edges(self, symbol: Symbol, part: int | None) -> Iterator[ReachEdge]:
        outline = self._code.outline(symbol.path)
        line = outline.line(symbol)
        yield from self._roots.kept(symbol, line)
        if self._api == "none":
            return
        yield from self.standing(symbol, line)
        factories = self._factories(symbol)
        for file, entry, _ in self._uses.importers(symbol) if not symbol.scope else ():
            at, reason = entry.at >> 32, "is handed on here"
            if entry.scope == 0:
                yield ReachEdge(
                    ApiNode(Symbol(file.path, 0, entry.bound), part),
                    Level.LIVE,
                    file.path,
                    at,
                    reason,
                    "api",
                )
            else:
                for index in file.reads(entry.bound, entry.scope):
                    yield from self._handed(file, index, part, factories)
        is_common = (
            symbol.scope and len(self._model.search.files_containing(symbol.name)) > _MAX_FILES
        )
        reads = self._uses.near_reads if is_common else self._uses.reads
        for file, index, is_sure in reads(symbol):
            if is_sure:
                yield from self._handed(file, index, part, factories)
        for body in outline.bodies(symbol, "class"):
            for file, index in self._inheritance.unnamed_reads(Class(outline.file, body)):
                yield from self._handed(file, index, None, factories)
            external = self._model.hierarchy.ancestry(Class(outline.file, body)).external
            if any(base.endswith(("Error", "Exception")) for base in external):
                reason = "is an exception, which outside code may catch"
                yield ReachEdge(symbol, Level.LIVE, symbol.path, line, reason, "api")

    def export(self, symbol: Symbol) -> str:
        """Why a name of a module is API, if it is."""
        outline = self._code.outline(symbol.path)
        if reason := self._export_from(outline.file, symbol.name, outline):
            return reason
        others = (
            self._export_from(file, symbol.name, None) for file in self._code.starring(symbol)
        )
        return next(filter(None, others), "") or self._lazy_export(outline, symbol)

    def _lazy_export(self, outline: Outline, symbol: Symbol) -> str:
        """A package's `__getattr__` may load the names that it lists from the modules below it."""
        name, search = symbol.name, self._model.search
        if name.startswith("_") or outline.is_import(symbol):
            return ""
        for package in self._packages_above(symbol.path):
            if search.contains(package, "__getattr__") and search.contains(package, name):
                file = self._model.files.get(package)
                if file and "__getattr__" in file.scopes[0].bindings and _lists(file, name):
                    return f"is API, which the `__getattr__` of {package} may hand out"
        return ""

    def _packages_above(self, path: str) -> list[str]:
        """Those whose names are API."""
        above = self._code.import_effects.with_packages(path)[1:]
        return [package for package in above if self.api_of(package) != "none"]

    def is_api_module(self, path: str) -> bool:
        api, dotted = self.api_of(path), self._model.modules.name(path)
        if api == "none" or (self._code.paths.is_test(path) and not self._is_for_testers(path)):
            return False
        if api == "public" and not any(part.startswith("_") for part in dotted.split(".")):
            return True
        return any(self._exports_module(package, path) for package in self._packages_above(path))

    def _is_for_testers(self, path: str) -> bool:
        """A package's `test_utils.py` that holds no test is there for the tests of its users."""
        folder, name = posixpath.split(path)
        if self._code.paths.is_test(f"{folder}/") or name == "conftest.py":
            return False
        is_packaged = f"{folder}/__init__.py" in self._model.tree
        return is_packaged and not self._model.search.contains(path, "def test", "__main__")

    def _exports_module(self, package: str, path: str) -> bool:
        module = module_symbol(path)
        is_named = self._model.search.contains(package, module.name)
        if (file := self._model.files.get(package) if is_named else None) is None:
            return False
        names = {module.name}.intersection(file.exports or ())
        names.update(
            entry.bound
            for entry in file.facts.imports
            if not entry.scope and (entry.name or entry.module.rpartition(".")[2]) == module.name
        )
        found = (self._model.names.member(package, n) for n in names if not n.startswith("_"))
        return any(module in self._model.origins(target.symbols) for target in found)

    def _export_from(self, file: File, name: str, outline: Outline | None) -> str:
        """`outline` is that of the file, if it binds the name itself and not through a star."""
        path = file.path
        if self.api_of(path) == "none":
            return ""
        if name in (file.exports or ()):
            return f"is API, listed in the `__all__` of {path}"
        if name == "__getattr__" and (self.is_api_module(path) or "__init__." in path):
            return f"is API, as it makes the names of {path}"
        if name.startswith("_"):
            return ""
        symbol = Symbol(path, 0, name)
        if file.exports is not None and file.facts.names.keys() & {
            "dir",
            "globals",
            "vars",
            "locals",
        }:
            return f"is API, as the `__all__` of {path} may be computed"
        if posixpath.basename(path).startswith("__init__."):
            is_tool = outline is not None and self._roots.is_tool(outline, symbol)
            return "" if is_tool else f"is API, as a name in {path}"
        if outline is None:
            # A module that only stars another is there to pass its names on.
            is_facade = all(
                b.kind == "import" for bs in file.scopes[0].bindings.values() for b in bs
            )
            return f"is API, passed on by {path}" if is_facade and self.is_api_module(path) else ""
        if outline.is_import(symbol):
            entries = outline.imports(symbol)
            if not any(entry.alias == (entry.name or entry.module) for entry in entries):
                return ""
        return "is API, as a public name of a public module" if self.is_api_module(path) else ""

    def _factories(self, symbol: Symbol) -> set[str]:
        """The members through which a class may give an object of its own: `C.create`, `C.RED`."""
        found: set[str] = set()
        for origin in self._model.origins([symbol]):
            file = self._model.files.get(origin.path) if origin.scope >= 0 else None
            for body in self._code.outline(origin.path).bodies(origin, "class") if file else ():
                for above in self._model.hierarchy.ancestry(
                    Class(self._model.files[origin.path], body)
                ).classes:
                    found.update(above.body.bindings)
        return found | INHERITED_FACTORIES

    def _handed(
        self, file: File, index: int, part: int | None, factories: set[str]
    ) -> Iterator[ReachEdge]:
        outline = self._code.outline(file.path)
        if outline.is_doctest(index):
            return
        for owner in dict.fromkeys(handed_out_by(self._code, outline, index, part, factories)):
            is_base = outline.statements[outline.statement_at(index)].kind == "ClassDef"
            reason = "is a base class here" if is_base else _HANDED_OUT
            yield ReachEdge(owner, Level.LIVE, file.path, file.line(index), reason, "api")


def _lists(file: File, name: str) -> bool:
    texts = (file.text(index) or "" for index in file.facts.texts)
    return any(text == name or text.endswith((f".{name}", f":{name}")) for text in texts)
