"""What happens on one side of a change as its modules are imported, asked about its syntax."""

from __future__ import annotations

import ast

from migrate.effects.preparation import prepares
from migrate.refactor.move.checks.relocation import Located
from migrate.refactor.move.checks.version import Version
from migrate.verify.align.skeletons import DEFINITIONS
from migrate.verify.align.statements import StatementNode

_QUIET_STATEMENTS = (*DEFINITIONS, ast.Assign, ast.AnnAssign, ast.If, ast.Try, ast.ExceptHandler)


class ImportTime(Version):
    def located(self, statement: StatementNode) -> Located | None:
        """None in a function."""
        numbers = self._numbers(statement)
        outline = self.effects.outline(statement.file.path)
        own = [n for n in numbers if outline.statements[n].column == statement.node.col_offset]
        return Located(outline, own[0]) if len(own) == 1 else None

    def span(self, statement: StatementNode) -> range:
        """The expressions of a statement of a module or a class, and of any other on its line."""
        indexed = self.model.files[statement.file.path].facts.statements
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
        file = self.model.files[statement.file.path]
        if not statement.block.is_local:
            return prepares(file, file.outside_of(("function",), self.span(statement), 0))
        lines = range(statement.node.lineno, statement.node.end_lineno + 1)
        return prepares(file, (i for i in range(len(file.exprs)) if file.line(i) in lines))

    def _numbers(self, statement: StatementNode) -> list[int]:
        """Its number among the index's statements; several where semicolons leave it open."""
        first, kind = statement.file.source.position(statement.span[0])[0], type(statement.node)
        return [
            number
            for number, other in enumerate(self.model.files[statement.file.path].facts.statements)
            if first <= other.first_line <= statement.node.lineno and other.kind == kind.__name__
        ]
