"""The project's files as the alias codemods want them."""

from __future__ import annotations

import ast
import tomllib
from pathlib import PurePosixPath
from typing import Any

from codemods.aliases.source import Source
from codemods.aliases.spec import AliasError, Setting
from migrate.findings import Finding, Level, Place
from migrate.syntax.parse import ParseFailure, parse
from migrate.workspace.text import decode
from migrate.workspace.tree import Tree

_WIDTH_KEYS = (
    ("pyproject.toml", ("tool", "black", "line-length")),
    (".ruff.toml", ("line-length",)),
    ("ruff.toml", ("line-length",)),
    ("pyproject.toml", ("tool", "ruff", "line-length")),
)


def source_of(text: str) -> Source:
    return Source(text, _parse)


def source_in(tree: Tree, path: str) -> Source:
    return source_of(decode(tree.read(path), python=True).text)


def _parse(text: str) -> ast.Module:
    try:
        return parse(text)
    except ParseFailure as failure:
        raise AliasError(failure.line, failure.reason, "fix the file first") from None


def as_finding(error: AliasError, path: str, level: Level = "error") -> Finding:
    way_out = f"{error.way_out[0].upper()}{error.way_out[1:]}."
    return Finding(level, "alias-impossible", Place(path, error.line), error.cause, way_out)


def layout_for(tree: Tree, path: str) -> Setting:
    file = PurePosixPath(path)
    submodules: frozenset[str] = frozenset()
    if file.name == "__init__.py":
        folder = path.removesuffix(file.name)
        inside = (other[len(folder) :] for other in tree.paths if other.startswith(folder))
        submodules = frozenset(name.partition("/")[0].partition(".")[0] for name in inside)
    return Setting(path, _width(tree, file), submodules=submodules)


def _width(tree: Tree, file: PurePosixPath) -> int:
    """The line length that the nearest settings give black or ruff."""
    for folder in file.parents:
        for name, keys in _WIDTH_KEYS:
            value = _table(tree, str(folder / name))
            for key in keys:
                value = value.get(key) if isinstance(value, dict) else None
            if isinstance(value, int):
                return value
    return Setting.width


def _table(tree: Tree, path: str) -> Any:
    try:
        return tomllib.loads(decode(tree.read(path), python=False).text) if path in tree else {}
    except tomllib.TOMLDecodeError:
        return {}  # another tool's broken settings only cost the layout
