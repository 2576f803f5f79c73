"""Dotted paths in strings and configuration, for code that now lives elsewhere."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from migrate.refactor.move.editing.text import spliced
from migrate.refactor.move.paths import respelled_paths
from migrate.verify.rename_map import RenameMap, differing

_PATH = re.compile(r"(\w+(?:[.:/]\w+)*)")
_SEPARATOR = re.compile(r"[.:]")


class Relocations:
    def __init__(self, rename_map: RenameMap) -> None:
        self._rename_map = rename_map
        self.dotted: dict[str, str] = {}  # `pkg.mod` or `pkg.mod.name`, old to new
        self.files: dict[str, str] = {}
        self.imported: dict[str, str] = {}  # the names whose imports went with moved code

    def are_followed(self, old: str, new: str) -> bool:
        """Whether a text is what `migrate move` makes of it."""
        moved = {a: b for a, b, last in self._to_other_parents if last in old}
        members = {path: set(re.findall(r"\w+", old)) for path in moved}
        return bool(moved) and spliced(old, [*respelled_paths(old, moved, members)]) == new

    @cached_property
    def _to_other_parents(self) -> list[tuple[str, str, str]]:
        """Asked for only once all paths have been noted."""
        paths = (*self.dotted.items(), *self.imported.items(), *self.files.items())
        return [(a, b, _last(a)) for a, b in paths if _parent(a) != _parent(b)]

    def explains(self, old: str, new: str) -> bool:
        """Whether the texts differ only in paths that follow what they lead to."""
        differences = differing(old, new, _PATH)
        return differences is not None and all(
            self.leads_on(before, after) for _, before, after in differences
        )

    def explains_code(
        self, old: str, new: str, had: Mapping[str, str], has: Mapping[str, str]
    ) -> bool:
        """The same for code, which reaches a module by a name that its file `had` or `has`."""

        def spelled_out(dotted: str, imported: Mapping[str, str]) -> str:
            root, dot, rest = dotted.partition(".")
            return imported.get(root, root) + dot + rest

        differences = differing(old, new, _PATH)
        shortened = {
            (".".join(a.split(".")[-2:]), ".".join(b.split(".")[-2:]))
            for a, b in self.dotted.items()
        }
        return differences is not None and all(
            now.partition(".")[0] in has
            and any(
                f"{before}.".startswith(f"{a}.") and after == b + before.removeprefix(a)
                for a, b in shortened
            )
            for _, was, now in differences
            for before, after in [(spelled_out(was, had), spelled_out(now, has))]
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


def _parent(path: str) -> str:
    return path.rpartition("/" if path.endswith(".py") or "/" in path else ".")[0]


def _last(path: str) -> str:
    return path.removeprefix(_parent(path)).lstrip("./")


def _prefixes(dotted: str) -> Iterator[str]:
    while dotted:
        yield dotted
        dotted = dotted.rpartition(".")[0]
