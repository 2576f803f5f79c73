"""What was renamed, as aliases and reports need to know it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from migrate.findings import Place
from migrate.index.symbols import MODULE_ITSELF, NO_CLASS, Kind, Symbol
from migrate.references.model import Model


@dataclass(frozen=True)
class Renamed:
    symbol: Symbol  # in the tree before the rename
    kind: Kind
    module: str  # dotted; for a module, its old dotted name
    owner: tuple[str, ...]  # the old names of the classes and functions around it, outermost first
    old: str
    new: str
    line: int  # of its first binding; a rename moves no line
    new_path: str  # differs from `symbol.path` when a module is renamed


@dataclass(frozen=True)
class RenamedInput:
    """One place that declares or reads a name which users type."""

    kind: Literal["flag", "variable", "key"]
    old: str  # as it is typed: `--max-bs`, `APP_MAX_BS`, `max_bs`
    new: str
    place: Place
    # A literal stands in the call that declares or reads it, and an indirect one gets there from
    # afar. A derived one is built from a name. Data is read from a file, or by other code.
    how: Literal["literal", "indirect", "derived", "data"]
    calls: tuple[Place, ...] = ()  # that declare or read it


def describe(
    model: Model, renames: Mapping[Symbol, str], moves: Mapping[str, str]
) -> list[Renamed]:
    described = []
    for symbol, new in sorted(renames.items()):
        file = model.files.get(symbol.path) if symbol.scope >= 0 else None
        if symbol.scope == MODULE_ITSELF or (file and file.scopes[symbol.scope].kind != "doctest"):
            owner = file.owner(symbol.scope) if file else ()
            module, line = model.modules.name(symbol.path), model.place_of(symbol).line
            moved = moves.get(symbol.path, symbol.path)
            described.append(
                Renamed(symbol, model.kind(symbol), module, owner, symbol.name, new, line, moved)
            )
        elif symbol.scope == NO_CLASS:
            described.append(Renamed(symbol, "attribute", "", (), symbol.name, new, 0, ""))
    return described
