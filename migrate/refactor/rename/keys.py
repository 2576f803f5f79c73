"""What the checks of names that meet the keys of dicts have in common."""

from __future__ import annotations

import re

from migrate.findings import Finding, Level, Place
from migrate.index.symbols import Resolution, Symbol
from migrate.infer.values import (
    Locals,
    Values,
)
from migrate.refactor.rename.hints import KEEP_OR_FORCE
from migrate.references.model import Model

LOADERS = re.compile(
    r"(?:json|yaml|toml|tomllib|tomli|msgpack|pickle|csv)\b.*(?:load|Reader)|\.json\(\)"
)
_WAY_OUT = (
    "Map the old key to the new name there, or change the data with it: in Python, --strings "
    f"does. {KEEP_OR_FORCE}"
)


def in_namespace(model: Model, owners: Values, name: str) -> Resolution:
    """What a key is in `vars` of these objects, or in `locals()`."""
    frames = (Symbol(o.file.path, o.scope, name) for o in owners if isinstance(o, Locals))
    objects = frozenset(one for one in owners if not isinstance(one, Locals))
    found = model.types.members.target(objects, name) if objects else Resolution()
    return Resolution.union([found, Resolution.of(*filter(model.exists, frames))])


def key_finding(
    model: Model, level: Level, place: Place, symbol: Symbol, cause: str, *data: Place
) -> Finding:
    related = [(model.place_of(symbol), "the definition to be renamed")]
    related += [(one, "the old name stays here") for one in data]
    return Finding(level, "data-key", place, f"{cause} `{symbol.name}`", _WAY_OUT, tuple(related))
