"""A move as its checks see it: the project before and after, and what went where."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from migrate.effects.completion import completed_by, names_bound
from migrate.findings import Finding, Place
from migrate.index.facts import Statement
from migrate.index.file import File
from migrate.index.outline import Outline
from migrate.refactor.move.checks.version import Version
from migrate.resolve.referents import Referent

FORCE = "Leave it where it is, or check this and go ahead with --force."


@dataclass(frozen=True)
class Located:
    """A statement of a module or of a class."""

    outline: Outline
    number: int

    @property
    def file(self) -> File:
        return self.outline.file

    @property
    def path(self) -> str:
        return self.outline.file.path

    @property
    def statement(self) -> Statement:
        return self.outline.statements[self.number]

    @property
    def span(self) -> range:
        return range(self.statement.first, self.statement.last)

    @property
    def place(self) -> Place:
        return Place(self.path, self.statement.first_line)

    @cached_property
    def names(self) -> list[str]:
        """What it binds. A statement that only fills a variable binds none."""
        if self.statement.scope:
            return [symbol.name for symbol in self.outline.makes.get(self.number, ())]
        return names_bound(self.outline, self.number)

    @property
    def title(self) -> str:
        filled = sorted(completed_by(self.outline, self.number))
        return f"what fills `{filled[0]}`" if filled else f"`{[*self.names, 'this'][0]}`"


@dataclass(frozen=True)
class Moved:
    old: Located
    new: Located


@dataclass(frozen=True)
class Relocation:
    before: Version
    after: Version
    statements: Sequence[Moved]
    files: Mapping[str, str]  # the old path of each moved module or folder, to its new one
    is_same: Callable[[Referent, Referent], bool]  # of one before and one after

    def new_path(self, path: str) -> str:
        return self.files.get(path, path)

    def old_path(self, path: str) -> str:
        return self._origins.get(path, path)

    def found_by_place(self, path: str, name: str, *, is_sought: bool = False) -> str:
        """The code that looks names up is the same on both sides, so only one is asked."""

        def is_unchanged(module: str) -> bool:
            was = self.before.referents.member(module, name)
            now = self.after.referents.member(self.new_path(module), name)
            return self.is_same(was, now) if was and now else was is now

        return self.before.found_by_place(
            path, name, is_sought=is_sought, is_unchanged=is_unchanged
        )

    @cached_property
    def ends(self) -> set[str]:
        """The modules that code leaves or joins, by their new paths."""
        crossing = [one for one in self.statements if self.new_path(one.old.path) != one.new.path]
        paths = {path for one in crossing for path in (self.new_path(one.old.path), one.new.path)}
        return paths | {path for path in self.files.values() if path.endswith(".py")}

    @cached_property
    def _origins(self) -> dict[str, str]:
        return {new: old for old, new in self.files.items()}


def refusal(
    rule: str, place: Place, message: str, way_out: str = FORCE, *related: tuple[Place, str]
) -> Finding:
    return Finding("error", rule, place, message, way_out, related)
