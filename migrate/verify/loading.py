"""What happens on one side of a change as its modules are imported."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from migrate.findings import Place
from migrate.index import facts
from migrate.index.file import File as FactsFile
from migrate.index.symbols import Symbol
from migrate.references.model import Model
from migrate.verify.align.skeletons import DEFINITIONS
from migrate.verify.align.statements import StatementNode

if TYPE_CHECKING:
    from migrate.refactor.prune.liveness import Liveness

_QUIET_STATEMENTS = (ast.Assign, ast.AnnAssign, ast.If, ast.Try, ast.ExceptHandler)


class Loading:
    """A plain rename asks none of this, and so never loads the analysis of liveness."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._too_early: dict[str, tuple[dict[str, Place], set[str]]] = {}

    @cached_property
    def liveness(self) -> Liveness:
        from migrate.refactor.prune.liveness import Liveness

        return Liveness(self._model)

    def effect_of(self, statement: StatementNode) -> str:
        """What a statement of a module or a class does besides binding names, as a clause."""
        code, path = self.liveness.code, statement.file.path
        is_alias = type(statement.node).__name__ == "TypeAlias"
        if not is_alias and not isinstance(statement.node, (*DEFINITIONS, *_QUIET_STATEMENTS)):
            return "runs code"
        if statement.block.is_local or path.endswith(".pyi"):
            return "" if path.endswith(".pyi") else "runs code"
        outline = code.outline(path)
        if not isinstance(statement.node, DEFINITIONS):
            inner = (s for block in statement.blocks for s in block.statements)
            if effect := next(filter(None, map(self.effect_of, inner)), ""):
                return effect
        if isinstance(statement.node, ast.ExceptHandler):
            return ""
        line, kind = statement.file.source.position(statement.span[0])[0], type(statement.node)
        numbers = [
            number
            for number, other in enumerate(outline.statements)
            if other.first_line <= statement.node.lineno and other.first_line >= line
            if other.kind == kind.__name__
        ]
        effects = (code.effect_of(outline, number) for number in numbers)
        return next(filter(None, effects), "") if numbers else "runs code"

    def found_by_place(self, path: str, name: str, *, is_sought: bool = False) -> str:
        """How code may come upon a module's name without spelling it, as a clause."""
        graph, symbol = self.liveness.graph, Symbol(path, 0, name)
        holds = [*graph.computed_names.edges(symbol), *graph.roots.conventions(symbol, 1)]
        if not name.startswith("_"):
            # Code that is merely told a module's name asks it for names that it already had.
            holds += (
                graph.module_loads.opened(path)
                if is_sought
                else graph.module_loads.loaded(path, only_open=True)
            )
        return f"it {holds[0].reason} ({self.liveness.place(holds[0])})" if holds else ""

    def is_walked(self, path: str) -> bool:
        return any(self.liveness.graph.module_loads.loaded(path))

    def too_early(self, start: str) -> tuple[dict[str, Place], set[str]]:
        """Importing `start` first: the names asked of half-run modules, and the cycles' modules."""
        if start not in self._too_early:
            run = _Run(self._model, self.liveness)
            run.load(start)
            self._too_early[start] = run.missing, run.in_cycles
        return self._too_early[start]


class _Run:
    """One process's imports, played through without running anything."""

    def __init__(self, model: Model, liveness: Liveness) -> None:
        self._model, self._code = model, liveness.code
        self._started: set[str] = set()
        self._reached: dict[str, int] = {}  # for each half-run module, how far it has got
        self.missing: dict[str, Place] = {}
        self.in_cycles: set[str] = set()

    def load(self, path: str) -> None:
        if (package := self._model.modules.parent(path)) and package != path:
            self.load(package)
        if path in self._started or (file := self._model.files.get(path)) is None:
            return
        self._started.add(path)
        outline = self._code.outline(path)
        for entry in file.facts.imports:
            if entry.scope in outline.containers:
                number = outline.statement_on(facts.line_of(entry.start))
                if not (entry.typing_only or outline.is_script_code(number)):
                    self._reached[path] = entry.at
                    self._import(file, entry)
        self._reached.pop(path, None)

    def _import(self, file: FactsFile, entry: facts.Import) -> None:
        modules = self._model.modules
        for module in modules.resolve(file.path, entry.module, entry.level):
            self.load(module)
            submodule = modules.submodule(module, entry.name) if entry.name else None
            if submodule:
                self.load(submodule)
            source = submodule or module
            if source in self._reached and source != file.path:
                waiting = list(self._reached)
                self.in_cycles.update(waiting[waiting.index(source) :])
                for name, at in self._asked(
                    file, entry, is_module=bool(submodule or not entry.name)
                ):
                    if not self._is_ready(source, name):
                        self.missing.setdefault(name, self._model.place(file.path, at))

    def _asked(
        self, file: FactsFile, entry: facts.Import, *, is_module: bool
    ) -> Iterator[tuple[str, int]]:
        if not is_module:
            yield entry.name or "", entry.at
            return
        prefix = entry.bound if entry.name or entry.alias else entry.module
        for index, expr in enumerate(file.exprs):
            if type(expr) is facts.Attribute and file.path_of(expr.value) == prefix:
                if file.runs_with(file.scope_of(index), 0):
                    yield expr.name, expr.at

    def _is_ready(self, module: str, name: str) -> bool:
        file, reached = self._model.files[module], self._reached[module]
        if name == "*":
            return all(b.at < reached for bs in file.scopes[0].bindings.values() for b in bs)
        places = [binding.at for binding in file.scopes[0].bindings.get(name, ())]
        return any(at < reached for at in places or [star.at for star in file.stars] or [0])
