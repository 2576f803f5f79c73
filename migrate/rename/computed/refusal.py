"""The finding that each check of computed names gives."""

from __future__ import annotations

from migrate.analysis.model import Model
from migrate.analysis.symbols import Symbol
from migrate.findings import Finding, Level, Place
from migrate.rename.ways_out import KEEP_OR_FORCE

_WAY_OUT = f"Spell the names out there, so that they can follow. {KEEP_OR_FORCE}"


def computed_finding(
    model: Model, level: Level, place: Place, symbol: Symbol, cause: str, data: Place | None = None
) -> Finding:
    related = [(model.place_of(symbol), "the definition to be renamed")]
    related += [(data, "the old name stays here")] if data else []
    return Finding(
        level, "computed-name", place, f"{cause} `{symbol.name}`", _WAY_OUT, tuple(related)
    )
