"""What a command has to say, as plain data that every report format can print."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

# error: stops a write or fails a check. warning: worth reading. note: listed for completeness.
Level = Literal["error", "warning", "note"]


@dataclass(frozen=True, order=True)
class Place:
    """A line of a file. The path is from the root, with `/`; line 0 means the whole file."""

    path: str
    line: int = 0
    column: int = 0  # from 1, in characters; 0 when unknown

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


@dataclass(frozen=True)
class Finding:
    """One thing to know about one place. Reports group findings by rule."""

    level: Level
    rule: str  # stable and kebab-case, such as "collision"
    place: Place
    message: str  # the cause
    way_out: str = ""
    related: tuple[tuple[Place, str], ...] = ()  # the other places involved, each with its part
    diff: str = ""  # a few lines of unified diff, or of output with a space before each
    id: str = ""  # what `verify --accept` takes


@dataclass(frozen=True)
class Report:
    """The outcome of a command."""

    command: str
    headline: str
    summary: tuple[str, ...] = ()  # a few lines, such as one for each renamed identifier
    findings: tuple[Finding, ...] = ()
    data: Mapping[str, object] = field(default_factory=dict)  # the command's own JSON keys


@dataclass(frozen=True)
class FileDiff:
    """One file of a patch. It has no mode where it is absent, and no bytes if it is binary."""

    old_path: str
    path: str
    before: bytes | None
    after: bytes | None
    old_mode: str | None
    mode: str | None
    is_binary: bool = False


def counted(number: int, noun: str) -> str:
    """Such as "1 file" or "2,400 files"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
