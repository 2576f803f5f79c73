"""One renamed definition, as aliases and reports need to know it."""

from __future__ import annotations

from dataclasses import dataclass

from migrate.analysis.symbols import Kind, Symbol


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
