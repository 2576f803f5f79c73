"""`from module import x` takes a copy, and `module.x` does not. That shows once `x` is replaced."""

from __future__ import annotations

from collections.abc import Callable

from migrate.findings import Place
from migrate.index.symbols import Symbol
from migrate.refactor.move.checks.version import Version
from migrate.resolve.referents import Referent

Route = list[Symbol | None]  # the variables that a value passes, from the use on; None is a local


def differing_routes(
    was: Referent, now: Referent, new_path: Callable[[str], str]
) -> tuple[Route, Route]:
    """The ways by which two referents of one thing come by it, from where those part."""
    old: Route = [was.variable, *was.copied_from]
    new: Route = [now.variable, *now.copied_from]
    while old and new and (old[0] and new_path(old[0].path)) == (new[0] and new[0].path):
        old, new = old[1:], new[1:]
    return old, new


def replacers(
    before: Version, after: Version, was: Referent, old: Route, new: Route
) -> list[Place] | None:
    """Where code replaces the value on one route and not on the other. None if nothing does."""
    old_writers = [before.writers(one) if one else [] for one in old]
    new_writers = [after.writers(one) if one else [] for one in new]
    is_rebound = any(binding.from_inner for binding in was.bindings)
    is_alike = all((*old, *new)) and [*map(len, old_writers)] == [*map(len, new_writers)]
    if is_alike and (len(old) == 1 or not is_rebound):  # the variable has moved with its patches
        return None
    found = [place for places in old_writers or new_writers for place in places]
    found = found or [place for places in new_writers for place in places]
    return found if found or is_rebound else None
