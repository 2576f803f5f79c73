"""Which of the project's modules run when some are imported, and in which order."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import takewhile

from migrate.effects.cycles import ImportCycles
from migrate.effects.imports import LIBRARY, ImportEffects
from migrate.index.facts import Import, line_of
from migrate.infer.program import Program
from migrate.models.liveness import PLATFORM_MODULES

_BATCH = 8  # files; a search that ends early should not have parsed many more than it needed


class Loading:
    def __init__(self, program: Program, imports: ImportEffects, cycles: ImportCycles) -> None:
        self._program, self._imports, self._cycles = program, imports, cycles
        self.direct, self.libraries = cache(self._direct), cache(self._libraries)

    def _direct(self, path: str) -> list[str]:
        """What a module's own imports load as it runs, in order, with packages first."""
        return self.of_entries(path, self._cycles.running_imports(path))

    def of_file(self, path: str) -> list[str]:
        """Its packages, and then what its own imports load."""
        packages = reversed(self._imports.with_packages(path)[1:])
        return [*dict.fromkeys((*packages, *self.direct(path)))]

    def of_entries(self, path: str, entries: Iterable[Import]) -> list[str]:
        found = (
            module
            for entry in entries
            if not entry.typing_only
            for module in reversed(self._imports.loaded_by(path, entry))
        )
        return [m for m in dict.fromkeys(found) if not m.startswith(LIBRARY) and m != path]

    def _libraries(self, path: str, *, only_sure: bool = False) -> set[str]:
        """The top-level names of those that a module imports as it runs."""
        file, resolve = self._program.files.get(path), self._program.modules.resolve
        return {
            top
            for entry in self._cycles.running_imports(path)
            if not (entry.level or resolve(path, top := entry.module.partition(".")[0]))
            if top not in sys.stdlib_module_names or top in PLATFORM_MODULES
            if not (only_sure and file and file.is_conditional(line_of(entry.start)))
        }

    def outside_modules(self, paths: Iterable[str]) -> set[str]:
        """What some modules import as they run, of libraries and of the standard library."""
        resolve = self._program.modules.resolve
        return {
            entry.module.partition(".")[0]
            for path in paths
            for entry in self._cycles.running_imports(path)
            if not (entry.level or entry.module == "__future__" or resolve(path, entry.module))
        }

    def absent_libraries(self, path: str) -> set[str]:
        """Those that a module always imports, and that are not installed or not on every system."""
        is_installed = self._program.library.is_installed
        sure = self.libraries(path, only_sure=True)
        return {top for top in sure if top in PLATFORM_MODULES or not is_installed(top)}

    def reached(self, starts: Iterable[str], without: Collection[str] = ()) -> Iterator[str]:
        """All that may run with these, nearest first. Files are parsed as the search goes on."""
        pending = [module for module in dict.fromkeys(starts) if module not in without]
        seen = {*pending, *without}
        yield from list(pending)
        for number, module in enumerate(pending):
            if not self._program.files.are_parsed([module]):
                self._program.files.load(pending[number : number + max(_BATCH, number)])
            fresh = [other for other in self.direct(module) if other not in seen]
            seen.update(fresh)
            pending += fresh
            yield from fresh

    def unreached(self, starts: Sequence[str], wanted: Iterable[str], running: str) -> set[str]:
        """Those of some modules that do not run with `starts`, which a `running` one imports."""
        missing = set(wanted).difference(starts)
        for module in self.reached(starts, [running]) if missing else ():
            missing.discard(module)
            if not missing:
                break
        return missing

    def in_order(self, starts: Sequence[str], running: str) -> list[str]:
        """All that may run with these, in the order in which they end."""
        found, seen = list[str](), {running}

        def run(modules: Iterable[str]) -> None:
            for module in modules:
                if module not in seen:
                    seen.add(module)
                    run(self.direct(module))
                    found.append(module)

        list(self.reached(starts, [running]))  # parses in parallel
        run(starts)
        return found


def common_start(first: Sequence[str], second: Sequence[str]) -> list[str]:
    pairs = zip(first, second, strict=False)
    return [one for one, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
