"""Dotted paths in strings and configuration, for code that now lives elsewhere."""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrate.verify.rename_map import RenameMap, differing

_PATH = re.compile(r"(\w+(?:[.:/]\w+)*)")
_SEPARATOR = re.compile(r"[.:]")


class Relocations:
    def __init__(self, rename_map: RenameMap) -> None:
        self._rename_map = rename_map
        self.dotted: dict[str, str] = {}  # `pkg.mod` or `pkg.mod.name`, old to new
        self.files: dict[str, str] = {}

    def explains(self, old: str, new: str) -> bool:
        """Whether the texts differ only in paths that follow what they lead to."""
        differences = differing(old, new, _PATH)
        return differences is not None and all(
            self.leads_on(before, after) for _, before, after in differences
        )

    def leads_on(self, old: str, new: str) -> bool:
        if self.files.get(old) == new:
            return True
        if old.count(":") != new.count(":"):
            return False
        before, after = _SEPARATOR.sub(".", old), _SEPARATOR.sub(".", new)
        for start in _prefixes(before):
            if (moved := self.dotted.get(start)) and f"{after}.".startswith(f"{moved}."):
                rest = differing(before[len(start) :], after[len(moved) :])
                return rest is not None and all(self._rename_map.has(a, b) for _, a, b in rest)
        return False


def _prefixes(dotted: str) -> Iterator[str]:
    while dotted:
        yield dotted
        dotted = dotted.rpartition(".")[0]
