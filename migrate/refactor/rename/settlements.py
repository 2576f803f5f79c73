"""`--follow` and `--leave`: the user's word on places that may or may not mean a renamed name."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from migrate.findings import Finding, Place
from migrate.refactor.rename.hints import OLD_NAME_STAYS
from migrate.workspace.globs import path_matcher
from migrate.workspace.settings import RenameEntry

# A refusal under any other rule does not hang on what one place means.
_UNDECIDED = (
    "ambiguous", "computed-name", "data-key", "external", "generated-source", "link", "template",
)  # fmt: skip
_NAMED_FLAGS = 3  # places of one refusal for which the flags are spelled out


class Settlements:
    """A flag settles only what a refusal hangs on, so a whole file's sure uses are never left."""

    def __init__(self, entry: RenameEntry, spelling: set[Place]) -> None:
        """`spelling` are the lines that hold an old name."""
        self._spelling = spelling
        self._flags = {
            (flag, given): _matcher(given)
            for flag, places in (("--follow", entry.follow), ("--leave", entry.leave))
            for given in places
        }
        self._used: set[tuple[str, str]] = set()
        self.followed: set[Place] = set()
        self.left: set[Place] = set()

    def __contains__(self, place: object) -> bool:
        return place in self.followed or place in self.left

    def take(self, findings: Iterable[Finding]) -> bool:
        """Settle the refusals that a flag covers. Return whether any is new."""
        count = len(self.followed) + len(self.left)
        for place in {place for one in findings for place in _undecided(one)[:1]}:
            covering = [key for key, covers in self._flags.items() if covers(place)]
            covering = [key for key in covering if key[0] == "--leave" or place in self._spelling]
            if covering and place not in self:
                # One line is more to the point than a file, and a file more than a pattern.
                key = max(covering, key=lambda key: (key[1] == str(place), key[1] == place.path))
                (self.followed if key[0] == "--follow" else self.left).add(place)
                self._used.add(key)
        return len(self.followed) + len(self.left) > count

    def spares(self, place: Place) -> bool:
        """Whether `--leave` covers a place, which needs no refusal where text goes by word."""
        covering = {
            key for key, covers in self._flags.items() if key[0] == "--leave" and covers(place)
        }
        if covering and place not in self.followed:
            self._used |= covering
            self.left.add(place)
        return place in self.left

    def remaining(self, findings: Iterable[Finding]) -> list[Finding]:
        return [one for one in findings if not any(place in self for place in _undecided(one)[:1])]

    def with_flags(self, finding: Finding) -> Finding:
        """A refusal whose way out starts with the flags that settle it."""
        places = _undecided(finding)[:_NAMED_FLAGS]
        leave = " ".join(f"--leave {shlex.quote(str(place))}" for place in places)
        if not places:
            return finding
        if not self._spelling.issuperset(places):
            hint = f"If that cannot concern the renamed name, add {leave}."
        else:
            follow = leave.replace("--leave ", "--follow ")
            hint = f"If that means the renamed name, add {follow}; if not, {leave}."
        return replace(finding, way_out=f"{hint} {finding.way_out}")

    def idle_flags(self) -> Iterator[Finding]:
        for flag, given in self._flags.keys() - self._used:
            path, line = _split(given)
            message = f"{flag} {given} settles nothing: no refusal hangs on that place"
            yield Finding("warning", "unused-option", Place(path, line), message)


def _undecided(finding: Finding) -> list[Place]:
    """The place that a refusal hangs on, and the like ones that are reported with it."""
    if finding.level != "error" or finding.rule not in _UNDECIDED or not finding.place.line:
        return []
    staying = [place for place, part in finding.related if part == OLD_NAME_STAYS]
    alike = [place for place, part in finding.related if part == "here too"]
    return [Place(one.path, one.line) for one in staying[:1] or (finding.place, *alike)]


def _split(given: str) -> tuple[str, int]:
    path, _, line = given.rpartition(":")
    return (path, int(line)) if path and line.isdecimal() else (given, 0)


def _matcher(given: str) -> Callable[[Place], bool]:
    path, line = _split(given)
    covers = path_matcher([path if "*" in path else f"/{path.removeprefix('./')}"])
    return lambda place: line in (0, place.line) and (place.path == path or covers(place.path))
