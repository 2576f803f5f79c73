"""What a write would do, as plain data."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from migrate.findings import Finding, Place, Report


@dataclass(frozen=True)
class FileChange:
    """One file's bytes before and after. `None` means that the file is absent."""

    path: str
    before: bytes | None
    after: bytes | None
    moved_from: str | None = None  # a new file keeps the mode of the one that it replaces
    mode: str | None = None  # git's, if it is not that: for a link, the bytes are its target


@dataclass(frozen=True)
class Parts:
    """What a plan can do without, each part by the name that `--keep` takes."""

    places: Mapping[str, Place]  # a part comes before those that can only go with it
    without: Callable[[Sequence[str]], Plan]


@dataclass(frozen=True)
class Plan:
    """The edits that a command would make, and what it has to say about them."""

    report: Report
    changes: tuple[FileChange, ...] = ()
    parts: Parts | None = field(default=None, compare=False, repr=False)

    @property
    def paths(self) -> tuple[str, ...]:
        """The files that a write would change."""
        return tuple(change.path for change in self.changes if change.before != change.after)

    @property
    def refusals(self) -> tuple[Finding, ...]:
        """The findings that make the plan unsafe to apply."""
        return tuple(finding for finding in self.report.findings if finding.level == "error")


@dataclass(frozen=True)
class Undone:
    """What `undo` did."""

    command: str  # the command whose write was taken back
    paths: tuple[str, ...]
    saved: tuple[tuple[str, str], ...] = ()  # each file that held other bytes, and their copy
