"""Which names a cycle of imports asks for before they are bound."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from migrate.effects.purity import Effects
from migrate.findings import Place
from migrate.index.facts import Attribute, Import, line_of
from migrate.index.file import File
from migrate.infer.program import Program


class _Load(NamedTuple):
    """One module that an import runs."""

    entry: Import
    module: str
    is_source: bool  # the bound name comes from it, and not from a submodule of it
    is_bound: bool  # the import binds the module itself, and not one of its names


class EarlyRead(NamedTuple):
    place: Place
    cycle: tuple[Place, ...]  # the imports that lead from the half-run module to that place


class ImportCycles:
    def __init__(self, program: Program, effects: Effects) -> None:
        self._program, self._effects = program, effects
        self.asked_too_early = cache(self._asked_too_early)
        self._loads, self._asked = cache(self._find_loads), cache(self._find_asked)

    def around(self, path: str) -> list[str]:
        """The modules that share a cycle with one. A program may import any of them first."""
        importers: dict[str, list[str]] = {path: []}
        wave = [path]
        while wave:
            self._program.files.load(wave)  # in parallel
            known = len(importers)
            for module in wave:
                for other in (*self._package(module), *(one.module for one in self._loads(module))):
                    importers.setdefault(other, []).append(module)
            wave = [*importers][known:]
        found = {path}
        for module in (returning := [path]):
            returning += (fresh := set(importers[module]) - found)
            found |= fresh
        return sorted(found)

    def _asked_too_early(self, start: str) -> dict[str, EarlyRead]:
        """Play through the imports of a process that imports `start` first."""
        missing: dict[str, EarlyRead] = {}
        started: set[str] = set()
        reached: dict[str, int] = {}  # for each half-run module, how far it has got

        def run(path: str) -> None:
            for package in self._package(path):
                if package not in started:
                    run(package)
            if path in started:
                return
            started.add(path)
            for number, (entry, module, is_source, _) in enumerate(self._loads(path)):
                reached[path] = entry.at
                if module not in started:
                    run(module)
                if is_source and module in reached and module != path:
                    # A package gets its submodule as an attribute only once that has run.
                    is_dotted = "." in entry.module and not (entry.name or entry.alias)
                    source = self._program.files[module]
                    for name, at in self._asked(path, number):
                        if is_dotted or not self._is_bound(source, name, reached[module]):
                            steps = [*reached.items()][[*reached].index(module) :]
                            cycle = tuple(self._program.place(*step) for step in steps)
                            missing.setdefault(
                                name, EarlyRead(self._program.place(path, at), cycle)
                            )
            reached.pop(path, None)

        run(start)
        return missing

    def _package(self, path: str) -> list[str]:
        package = self._program.modules.parent(path)
        return [package] if package and package != path else []

    def _find_loads(self, path: str) -> list[_Load]:
        modules, found = self._program.modules, []
        for entry in self.running_imports(path):
            for module in modules.resolve(path, entry.module, entry.level):
                submodule = modules.submodule(module, entry.name) if entry.name else None
                found.append(_Load(entry, module, not submodule, not entry.name))
                found += [_Load(entry, submodule, True, True)] if submodule else []
        return found

    def running_imports(self, path: str) -> Iterator[Import]:
        if self._program.files.get(path):
            outline = self._effects.outline(path)
            for entry in outline.file.facts.imports:
                if entry.scope in outline.containers and not entry.typing_only:
                    if not outline.is_script_code(outline.statement_on(line_of(entry.start))):
                        yield entry

    def _find_asked(self, path: str, number: int) -> list[tuple[str, int]]:
        """The names that a file takes, as it runs, of the module that one import loads."""
        file, (entry, _, _, is_bound) = self._program.files[path], self._loads(path)[number]
        if not is_bound:
            return [(entry.name or "", entry.at)]
        prefix = entry.bound if entry.name or entry.alias else entry.module
        return [
            (expr.name, expr.at)
            for index in file.outside_of(("function", "lambda"), range(len(file.exprs)), 0)
            if type(expr := file.exprs[index]) is Attribute and file.path_of(expr.value) == prefix
            if file.runs_with(file.scope_of(index), 0)
        ]

    def _is_bound(self, file: File, name: str, reached: int) -> bool:
        bindings, starred = file.scopes[0].bindings, self._program.names.starred
        if name == "*":
            return all(binding.at < reached for some in bindings.values() for binding in some)
        places = [binding.at for binding in bindings.get(name, ())]
        places = places or [one.at for one in file.stars if not starred(file, one, name).is_empty]
        return any(at < reached for at in places or [star.at for star in file.stars] or [0])
