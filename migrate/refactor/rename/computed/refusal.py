"""The finding that each check of computed names gives."""

from __future__ import annotations

from migrate.findings import Finding, Level, Place
from migrate.index.symbols import Symbol
from migrate.refactor.rename.hints import KEEP_OR_FORCE
from migrate.references.model import Model

_WAY_OUT = f"Spell the names out there, so that they can follow. {KEEP_OR_FORCE}"


def computed_finding(
    model: Model, level: Level, place: Place, symbol: Symbol, cause: str, data: Place | None = None
) -> Finding:
    related = [(model.place_of(symbol), "the definition to be renamed")]
    related += [(data, "the old name stays here")] if data else []
    return Finding(
        level, "computed-name", place, f"{cause} `{symbol.name}`", _WAY_OUT, tuple(related)
    )
