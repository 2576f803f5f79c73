"""The lookups by a computed name that may come upon a module's definition.

Pruning reads all the files that anything ties to a name. A definition that moves still exists, so
here only those are read that can have its module in hand, or that spell a part of its name.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache

from migrate.flow.nodes import Sink
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.values import Module
from migrate.models.reflection import Kind
from migrate.refactor.move.checks.neighbours import neighbours
from migrate.refactor.prune.dynamic.computed_names import ComputedNames
from migrate.refactor.prune.dynamic.ties import Ties
from migrate.refactor.prune.liveness import Liveness
from migrate.refactor.prune.reach.edges import ReachEdge

_SHORTEST_PIECE = 3
_KINDS: tuple[Kind, ...] = ("get", "test", "table", "list", "pairs", "evaluate")
_SINKS = ("getattr", "hasattr", "attrgetter", "getmembers", "vars", "__dict__")


class Lookups(Ties):
    def __init__(self, liveness: Liveness) -> None:
        self._loads = liveness.graph.module_loads
        super().__init__(liveness.code, self._find_holding)
        self._names = ComputedNames(liveness.code, self, self._loads.may_be_value)
        self._spelling = cache(self._find_spelling)
        self._paths, self._holding = cache(self._find_paths), cache(self._find_holding)

    def edges(self, symbol: Symbol, is_unchanged: Callable[[str], bool]) -> Iterator[ReachEdge]:
        """Not those into another module that has the name, or lacks it, as it did."""
        sites = self._model.sites
        for edge in self._names.edges(symbol):
            here = (one for one in sites.of(_KINDS, [edge.path]) if one.place.line == edge.line)
            owners = {owner for site in here for owner in sites.owners(site)}
            others = {one.path for one in owners if isinstance(one, Module)} - {symbol.path}
            if not (others and len(others) == len(owners) and all(map(is_unchanged, others))):
                yield edge
        if self._is_taken_from_any(symbol.name):
            yield from self._loads.asking_for(symbol.path, symbol.name)

    def opened(self, module: str) -> list[ReachEdge]:
        """The doubts about all of a module's names, less the strings that say what is wanted."""
        named = self._loads.named(module)
        found = self._loads.opened(module)
        return [edge for edge in found if not (edge in named and self._is_specific(edge, module))]

    def _is_specific(self, edge: ReachEdge, module: str) -> bool:
        """As `("pkg.mod", "Name")` and `["-m", "pkg.mod"]` are."""
        model = self._model
        file = model.files.get(edge.path) if edge.path.endswith(".py") else None
        dotted, members = model.modules.name(module), model.files[module].scopes[0].bindings
        if file and any(
            s.kind == "doctest" and s.first_line <= edge.line <= s.last_line for s in file.scopes
        ):
            return True  # an example shows what it takes
        return file is not None and any(
            other == "-m" or other in members
            for index in file.facts.texts
            if file.text(index) == dotted and file.line(index) == edge.line
            for other in map(file.text, neighbours(file, index))
        )

    def paths(self, symbol: Symbol) -> set[str]:
        return self._paths(symbol)

    def paths_of_name(self, symbol: Symbol) -> set[str]:
        return self._spelling(symbol.name)

    def holds_name(self, file: File, symbol: Symbol) -> bool:
        return file.path in self._spelling(symbol.name)

    def holds(self, file: File, symbol: Symbol) -> bool:
        return file.path in self._paths(symbol)

    def _find_paths(self, symbol: Symbol) -> set[str]:
        own = {symbol.path, *(file.path for file in self._code.starring(symbol))}
        holding = {path for module in own for path in self._holding(module)}
        holding.update(filter(self._looks_into_itself, own))
        return {*holding, *self._spelling(symbol.name), *self._by_frame}

    def _find_spelling(self, name: str) -> set[str]:
        """The files that a string of the name gets to, or that build one."""
        search = self._model.search
        quoting = search.matching(rf"""{name}\\?["']""", search.files_containing(name))
        reached = (sink.file.path for sink in self._strings(name, quoting))
        return {*quoting, *reached, *self._building(name)}

    def _looks_into_itself(self, path: str) -> bool:
        sites = self._model.sites
        return "__annotations__" in self._model.files[path].facts.names or any(
            site.kind == "evaluate"
            or site.file.last_name(site.expr) in ("globals", "locals")
            or Module(path) in sites.owners(site, interprocedural=False)
            for site in sites.of(_KINDS, [path])
        )

    def _building(self, name: str) -> Iterator[str]:
        """The files that look names up, and join the start or the end of this one to more."""
        search = self._model.search
        asking = sorted({path for word in _SINKS for path in search.files_containing(word)})
        lengths = range(_SHORTEST_PIECE, len(name))
        starts = "|".join(name[:length] for length in lengths)
        ends = "|".join(name[-length:] for length in lengths)
        head, tail = name[:_SHORTEST_PIECE], name[-_SHORTEST_PIECE:]
        for rough, exact in (
            (rf"""{head}(?<=["']{head})""", rf"""["'](?:{starts})(?:[{{%]|(?<=_)["']|["']\s*\+)"""),
            (rf"""{tail}["']""", rf"""(?:}}|%s|["'](?=_)|\+\s*["'])(?:{ends})["']"""),
        ):
            yield from search.matching(exact, search.matching(rough, asking)) if lengths else ()

    def _strings(self, name: str, paths: list[str]) -> Iterator[Sink]:
        for file in self._model.files.load(paths):
            for index in file.facts.texts:
                if file.text(index) == name and index not in (file.exports or {}).get(name, ()):
                    yield from self._code.texts.slice_of(file, index).sinks

    def _find_holding(self, module: str) -> list[str]:
        """The files that a module gets to as a value, or from a loader that may mean it."""
        model = self._model
        found = [sink.file.path for sink in model.slices.module(module).sinks]
        for loader in self._loads.loaders:
            if loader.may_load and loader.may_load(module):
                sinks = model.graph.forward(loader.results).sinks
                found += (loader.file.path, *(sink.file.path for sink in sinks))
        return found

    def _is_taken_from_any(self, name: str) -> bool:
        """Whether code asks for the name of something that may be any module."""
        model = self._model
        is_quoted = model.search.matching(
            rf"""["']{name}["']""", model.search.files_containing(name)
        )
        return bool(is_quoted) or any(
            file.path_of(index).partition(".")[0] not in (*file.imported_names, "self")
            for file, index in model.attributes_named(name)
        )
