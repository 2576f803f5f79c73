"""libcst at work on single lines. It takes long to load, so another core can do that early."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from typing import NamedTuple

from migrate.errors import RefusedError
from migrate.workspace.parallel import Standby, parallel_map

_PARALLEL_LINES = 300


class Line(NamedTuple):
    """A logical line in which identifiers change. Its comments and strings are changed already."""

    code: str
    wanted: tuple[tuple[tuple[str, int], str], ...]
    expected: str


class Editor(Standby[Sequence[Line], list[str]]):
    def __init__(self, *, ahead: bool = False) -> None:
        super().__init__(_load, _all_renamed, worthwhile=ahead)


def _load() -> None:
    importlib.import_module("codemods.rename")


def _all_renamed(lines: Sequence[Line]) -> list[str]:
    if lines:
        _load()  # once, before the workers fork
    return list(parallel_map(_renamed, lines, worthwhile=len(lines) > _PARALLEL_LINES))


def _renamed(line: Line) -> str:
    from codemods.rename import rename_in_line

    renamed = rename_in_line(line.code, dict(line.wanted))
    if renamed is None or len(renamed) != len(line.expected):
        return line.expected  # libcst cannot take the line, or drops odd white space from it
    if renamed != line.expected:
        raise RefusedError(f"libcst and the analysis disagree on the names in: {line.code}")
    return renamed
