"""The project at one moment, with all that can be asked about what importing it does."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

from migrate.effects.cycles import ImportCycles
from migrate.effects.definition_order import DefinitionOrder
from migrate.effects.footprints import Footprints
from migrate.effects.imports import ImportEffects
from migrate.effects.loading import Loading
from migrate.effects.purity import Effects
from migrate.effects.rebinding import writers
from migrate.index.symbols import Symbol
from migrate.references.model import Model
from migrate.resolve.namespaces import module_symbol
from migrate.resolve.referents import Referents

if TYPE_CHECKING:
    from migrate.refactor.move.checks.lookups import Lookups
    from migrate.refactor.prune.liveness import Liveness


class Version:
    def __init__(self, model: Model) -> None:
        self.model, self.referents = model, Referents(model)
        self.effects = Effects(model)
        self.footprints = Footprints(model, self.effects)
        self.imports = ImportEffects(model, self.effects)
        self.cycles = ImportCycles(model, self.effects)
        self.loading = Loading(model, self.imports, self.cycles)
        self.order = DefinitionOrder(model, self.referents)
        self.writers = cache(partial(writers, model))

    @cached_property
    def liveness(self) -> Liveness:
        """A plain rename never needs it, and loading its code takes time."""
        from migrate.refactor.prune.liveness import Liveness

        return Liveness(self.model)

    @cached_property
    def _lookups(self) -> Lookups:
        from migrate.refactor.move.checks.lookups import Lookups

        return Lookups(self.liveness)

    def found_by_place(
        self,
        path: str,
        name: str,
        *,
        is_sought: bool = False,
        is_unchanged: Callable[[str], bool] = lambda module: False,
    ) -> str:
        """How code may come upon a module's name without spelling it, as a clause."""
        graph, symbol = self.liveness.graph, Symbol(path, 0, name)
        edges = [*self._lookups.edges(symbol, is_unchanged), *graph.roots.conventions(symbol, 1)]
        if not name.startswith("_"):
            # Code that is merely told a module's name asks it for names that it already had.
            loads = graph.module_loads
            edges += self._lookups.opened(path) if is_sought else loads.loaded(path, only_open=True)
        return f"it {edges[0].reason} ({self.liveness.place(edges[0])})" if edges else ""

    def is_deferred(self, path: str, importer: str) -> bool:
        """Whether the project, its tests aside, imports a module only inside functions.

        For a package as the `importer`, also one that it leaves to its users, as tests show.
        """
        model, is_test, is_imported = self.model, self.liveness.code.paths.is_test, False
        stem = module_symbol(path).name
        paths = model.search.files_containing(stem)
        paths = [one for one in paths if importer.endswith("__init__.py") or not is_test(one)]
        for file in model.smallest_first(paths):
            for entry in file.facts.imports:
                if path in self.loading.of_entries(file.path, [entry]):
                    if not is_test(file.path) and entry in self.cycles.running_imports(file.path):
                        return False
                    is_imported = True
        return is_imported

    def is_walked(self, path: str) -> bool:
        return any(self.liveness.graph.module_loads.loaded(path))
