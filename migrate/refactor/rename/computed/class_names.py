"""A class's `__name__` may pick a method, as in `"visit_" + type(node).__name__`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from migrate.findings import Finding
from migrate.index.facts import Operation
from migrate.index.symbols import Symbol
from migrate.refactor.rename.computed.refusal import computed_finding
from migrate.refactor.rename.spelled import Spellings
from migrate.references.model import Model


class ClassNames:
    def __init__(self, model: Model, renames: Mapping[Symbol, str], spellings: Spellings) -> None:
        self._model, self._renames, self._spellings = model, renames, spellings

    def of_class(self, symbol: Symbol, new: str) -> Iterator[Finding]:
        model, name = self._model, symbol.name
        for spelled in self._spellings.of(name):
            for parent in (
                map(spelled.file.expr, spelled.file.parents(spelled.expr)) if spelled.file else ()
            ):
                if (
                    type(parent) is Operation
                    and spelled.file
                    and any(
                        spelled.file.last_name(operand) == "__name__" for operand in parent.operands
                    )
                ):
                    yield computed_finding(
                        self._model,
                        "error",
                        spelled.place,
                        symbol,
                        "a class's `__name__` is compared with",
                    )
        method = re.compile(rf"def +(\w+_)({name}|{name.lower()})\(")
        holding = model.search.files_with_text(f"_{name}(")
        for file in model.files.load(
            [*holding, *model.search.files_with_text(f"_{name.lower()}(")]
        ):
            for prefix, tail in method.findall(model.files.source(file.path).code):
                wanted = prefix + (new if tail == name else new.lower())
                stale = [
                    m for m in model.members_named(prefix + tail) if self._renames.get(m) != wanted
                ]
                piece = rf"[\"']{prefix}[\"'{{%]"
                builds = rf"(?s){piece}.{{0,80}}__name__|__name__.{{0,200}}{piece}"
                if stale and model.search.matching(builds, model.search.files_with_text(prefix)):
                    cause = f"`{prefix}{tail}` is picked by the `__name__` of"
                    yield computed_finding(
                        self._model, "error", model.place_of(stale[0]), symbol, cause
                    )
