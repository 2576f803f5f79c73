"""The API: what code outside the project may name, and the classes that it is handed."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from copy import copy
from itertools import tee

from migrate.index.facts import line_of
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
        self._known: dict[ApiNode, Iterator[ReachEdge]] = {}  # each copy starts anew
        self._levels: dict[str, ApiLevel] = {}

    def api_of(self, path: str) -> ApiLevel:
        if path not in self._levels:
            is_shipped = self._api is None and self._code.paths.is_shipped(path)
            self._levels[path] = self._api or ("public" if is_shipped else "exported")
        return self._levels[path]

    def standing(self, symbol: Symbol, line: int) -> Iterator[ReachEdge]:
        """The edges to a definition, or on its being exposed, that its own name gives it."""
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
        if node not in self._known:
            self._known[node] = tee(self._edges(node), 1)[0]
        return copy(self._known[node])

    def _edges(self, node: ApiNode) -> Iterator[ReachEdge]:
        symbol, outline = node.symbol, self._code.outline(node.symbol.path)
        line = outline.line(symbol)
        yield from self._roots.kept(symbol, line)
        if self._api == "none":
            return
        if not node.is_made_inside:
            yield from self.standing(symbol, line)
        factories = self._factories(symbol)
        for file, entry, _ in self._uses.importers(symbol) if not symbol.scope else ():
            if entry.scope == 0:
                alias = node._replace(symbol=Symbol(file.path, 0, entry.bound))
                at = line_of(entry.at)
                yield ReachEdge(alias, Level.LIVE, file.path, at, "is handed on here", "api")
            else:
                for index in file.reads(entry.bound, entry.scope):
                    yield from self._handed(file, index, node, factories)
        for file, index, is_sure in self._uses.reads(symbol):
            if is_sure or (symbol.scope and self._uses.has_no_namesake(symbol)):
                yield from self._handed(file, index, node, factories)
        for body in outline.bodies(symbol, "class"):
            for file, index in self._inheritance.unnamed_reads(Class(outline.file, body)):
                yield from self._handed(file, index, node._replace(part=None), factories)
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
        api, modules = self.api_of(path), self._model.modules
        if api == "none" or (self._code.paths.is_test(path) and not self._is_for_testers(path)):
            return False
        names = map(modules.name, (path, *modules.links_to(path)))
        if api == "public" and any("._" not in f".{dotted}" for dotted in names):
            return True
        return any(self._exports_module(package, path) for package in self._packages_above(path))

    def _is_for_testers(self, path: str) -> bool:
        """A package's `test_utils.py` that holds no test is there for the tests of its users."""
        folder, name = posixpath.split(path)
        if self._code.paths.is_test(f"{folder}/") or name == "conftest.py":
            return False
        is_packaged = f"{folder}/__init__.py" in self._model.tree
        file = self._model.files.get(path) if is_packaged else None
        if file is None or any(scope.name.startswith("test") for scope in file.scopes):
            return False
        return "__main__" not in map(file.text, file.facts.texts)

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
        self, file: File, index: int, node: ApiNode, factories: set[str]
    ) -> Iterator[ReachEdge]:
        outline = self._code.outline(file.path)
        if outline.is_doctest(index):
            return
        is_base = outline.statements[outline.statement_at(index)].kind == "ClassDef"
        reason = "is a base class here" if is_base else "is handed out here"
        for source in dict.fromkeys(
            handed_out_by(self._code, outline, index, node.part, factories)
        ):
            if is_base:
                source = source._replace(is_made_inside=node.is_made_inside)
            elif owner := _giving_back(outline, index, source.symbol):
                source = ApiNode(owner, is_made_inside=True)
            elif node.is_made_inside and _is_own_type(outline, index, source.symbol, node.symbol):
                continue
            yield ReachEdge(source, Level.LIVE, file.path, file.line(index), reason, "api")


def _giving_back(outline: Outline, index: int, member: Symbol) -> Symbol | None:
    """The class of a public method that is declared to return what the constructor demands.

    Outside code that makes an object of that class has had the value before.
    """
    file = outline.file
    if not member.scope or member.name.startswith("_") or file.scope_of(index) != member.scope:
        return None
    reads = file.facts.names.get(file.path_of(index), [])
    for constructor in outline.bodies(member._replace(name="__init__"), "function"):
        body = file.scopes[constructor]
        for parameter in (p for p in body.parameters if p.default is None):
            if body.bindings[parameter.name][0].annotation in reads:
                return outline.containers[member.scope]
    return None


def _is_own_type(outline: Outline, index: int, member: Symbol, cls: Symbol) -> bool:
    """Whether it is a class in the header of its own method, which takes an object to call."""
    file = outline.file
    if outline.containers.get(member.scope) != cls or file.scope_of(index) != member.scope:
        return False
    return not any(file.scopes[body].decorators for body in outline.bodies(member))


def _lists(file: File, name: str) -> bool:
    texts = (file.text(index) or "" for index in file.facts.texts)
    return any(text == name or text.endswith((f".{name}", f":{name}")) for text in texts)
