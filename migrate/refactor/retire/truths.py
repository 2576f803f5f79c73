"""After `fast = ready() and FLAG`, only the truth of `fast` may be known. Its tests fold too."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from migrate.index.symbols import Symbol
from migrate.refactor.retire.flags.reflection import may_be_set
from migrate.refactor.retire.units import Spot
from migrate.refactor.retire.uses import UseFinder, Uses, last_name

_QUESTION = re.compile(r"_*(is|has|can|should|supports)_")


class Truths:
    """Only of locals and of modules' variables that are bound once."""

    def __init__(self, finder: UseFinder) -> None:
        self._finder, self._model = finder, finder.model
        self._tried: set[Symbol] = set()
        self._followed: list[Uses] = []

    def follow(self) -> bool:
        """Whether anything new is known."""
        count = len(self._followed)
        for symbol, value in list(self._candidates()):
            if symbol not in self._tried:
                self._tried.add(symbol)
                self._try(symbol, value)
        return len(self._followed) > count

    def drop_unread(self) -> None:
        """Of a local, so that what is left of its value is written as statements."""
        for uses in self._followed:
            if uses.symbols[0].scope and all(read.spot.is_dropped for read in uses.reads):
                target = uses.stores[0].spot
                target.unit.folding.unbound.add(target.node)

    def _candidates(self) -> Iterator[tuple[Symbol, Spot]]:
        for unit in self._finder.units.edited():
            reads = (*unit.folding.known, *unit.folding.truths)
            for node in dict.fromkeys(one for read in reads for one in unit.above(read)):
                match node:
                    case ast.Assign(targets=[ast.Name() as target], value=ast.BoolOp() as value):
                        if unit.values.decision(value) is not None and not unit.values.value(value):
                            yield from ((one, Spot(unit, value)) for one in unit.symbols(target))

    def _try(self, symbol: Symbol, value: Spot) -> None:
        kind, truth = self._model.kind(symbol), bool(value.unit.values.decision(value.node))
        if kind not in ("local", "variable") or not _keeps_its_truth(value):
            return
        uses = self._finder.of([symbol])
        binding = value.unit.file.scopes[symbol.scope].bindings[symbol.name][0]
        reads = [read.spot for read in uses.reads if read.is_sure and not read.is_guess]
        if kind == "local":
            reads = [
                one for one in reads if binding.since <= one.unit.index(one.node) < binding.until
            ]
        elif may_be_set(self._finder.units.code, symbol):
            return
        if len(uses.stores) == 1 and not uses.definitions:
            for unit, node in (read for read in reads if not isinstance(read.node, ast.Call)):
                unit.folding.truths[node] = truth
            self._followed.append(uses)


def _keeps_its_truth(value: Spot) -> bool:
    """An empty list, by contrast, may be filled later."""
    unit, node = value
    if isinstance(node, ast.BoolOp):
        return all(_keeps_its_truth(value.to(one)) for one in unit.values.live_operands(node))
    if isinstance(node, ast.Call) and _QUESTION.match(last_name(node.func)):
        return True
    return isinstance(node, ast.Compare) or unit.values.is_boolean(node)
