"""What happens on one side of a change as its modules are imported, asked about its syntax."""

from __future__ import annotations

import ast
from functools import cached_property
from typing import TYPE_CHECKING

from migrate.effects.cycles import ImportCycles
from migrate.effects.imports import ImportEffects
from migrate.effects.preparation import prepares
from migrate.effects.purity import Effects
from migrate.index.symbols import Symbol
from migrate.references.model import Model
from migrate.verify.align.skeletons import DEFINITIONS
from migrate.verify.align.statements import StatementNode

if TYPE_CHECKING:
    from migrate.refactor.prune.liveness import Liveness

_QUIET_STATEMENTS = (*DEFINITIONS, ast.Assign, ast.AnnAssign, ast.If, ast.Try, ast.ExceptHandler)


class ImportTime:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.effects = Effects(model)
        self.imports = ImportEffects(model, self.effects)
        self.cycles = ImportCycles(model, self.effects)

    @cached_property
    def liveness(self) -> Liveness:
        """A plain rename never needs it, and loading its code takes time."""
        from migrate.refactor.prune.liveness import Liveness

        return Liveness(self._model)

    def span(self, statement: StatementNode) -> range:
        """The expressions of a statement of a module or a class, and of any other on its line."""
        indexed = self._model.files[statement.file.path].facts.statements
        found = [indexed[number] for number in self._numbers(statement)]
        return range(found[0].first, found[-1].last) if found else range(0)

    def effect_of(self, statement: StatementNode) -> str:
        """What a statement does besides binding names, as a clause."""
        node, path = statement.node, statement.file.path
        if not isinstance(node, _QUIET_STATEMENTS) and type(node).__name__ != "TypeAlias":
            return "runs code"
        if statement.block.is_local or path.endswith(".pyi"):
            return "" if path.endswith(".pyi") else "runs code"
        blocks = () if isinstance(node, DEFINITIONS) else statement.blocks
        inner = (self.effect_of(s) for block in blocks for s in block.statements)
        if (effect := next(filter(None, inner), "")) or isinstance(node, ast.ExceptHandler):
            return effect
        outline, numbers = self.effects.outline(path), self._numbers(statement)
        effects = (self.effects.of_statement(outline, number) for number in numbers)
        return next(filter(None, effects), "") if numbers else "runs code"

    def prepares(self, statement: StatementNode) -> bool:
        """Whether imports may have to come after it."""
        file = self._model.files[statement.file.path]
        if not statement.block.is_local:
            return prepares(file, file.outside_of(("function",), self.span(statement), 0))
        lines = range(statement.node.lineno, statement.node.end_lineno + 1)
        return prepares(file, (i for i in range(len(file.exprs)) if file.line(i) in lines))

    def found_by_place(self, path: str, name: str, *, is_sought: bool = False) -> str:
        """How code may come upon a module's name without spelling it, as a clause."""
        graph, symbol = self.liveness.graph, Symbol(path, 0, name)
        edges = [*graph.computed_names.edges(symbol), *graph.roots.conventions(symbol, 1)]
        edges += graph.module_loads.asking_for(path, name)
        if not name.startswith("_"):
            # Code that is merely told a module's name asks it for names that it already had.
            loads = graph.module_loads
            edges += loads.opened(path) if is_sought else loads.loaded(path, only_open=True)
        return f"it {edges[0].reason} ({self.liveness.place(edges[0])})" if edges else ""

    def is_walked(self, path: str) -> bool:
        return any(self.liveness.graph.module_loads.loaded(path))

    def _numbers(self, statement: StatementNode) -> list[int]:
        """Its number among the index's statements; several where semicolons leave it open."""
        first, kind = statement.file.source.position(statement.span[0])[0], type(statement.node)
        return [
            number
            for number, other in enumerate(self._model.files[statement.file.path].facts.statements)
            if first <= other.first_line <= statement.node.lineno and other.kind == kind.__name__
        ]
