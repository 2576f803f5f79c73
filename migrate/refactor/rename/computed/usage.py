"""What the plain uses of a name tell of the computed ones."""

from __future__ import annotations

from migrate.flow.graph import Step
from migrate.index.facts import Text
from migrate.index.file import File
from migrate.index.symbols import Occurrence, Symbol
from migrate.infer.values import (
    Function,
)
from migrate.references.model import Model


class Usage:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._used: dict[str, frozenset[Symbol]] = {}

    def is_uncalled(self, symbol: Symbol) -> bool:
        """A function or a method, also as in `BREAK = CONTINUE`, that no code names."""
        kind = self._model.kind(symbol)
        if kind not in ("method", "function", "class attribute") or not self.is_unused(symbol):
            return False
        return Function in map(type, self._model.types.of_symbol(symbol))

    def is_unused(self, symbol: Symbol) -> bool:
        if (name := symbol.name) not in self._used:
            uses = filter(self._is_use, self._model.references(name))
            self._used[name] = frozenset().union(*{one.target.symbols for one in uses})
        return symbol not in self._used[name]

    def _is_use(self, one: Occurrence) -> bool:
        """`BREAK = CONTINUE` in a class only gives a method a second name."""
        file = self._model.files[one.path]
        homes = [file.scopes[scope].kind for scope, _, _ in file.bound_to(one.expr)]
        return one.role != "definition" and not (one.role == "name" and "class" in homes)


def is_rewritten(model: Model, file: File, call: int, name: str) -> bool:
    """Whether the name comes from a string that follows the rename."""
    found = model.references(name)
    texts = [
        Step(model.files[o.path], o.expr)
        for o in found
        if o.role == "text" and type(model.files[o.path].expr(o.expr)) is Text
    ]
    uses = model.flow.uses(texts)
    by = {use.by for use in uses if use.file is file}
    return call in by or any(call in file.parents(one) for one in by)
