"""When an alias is due for removal."""

from __future__ import annotations

from packaging.version import InvalidVersion, Version

from migrate.errors import MigrateError

EVERY = "all"


def parse_version(text: str, option: str) -> Version:
    try:
        return Version(text)
    except InvalidVersion:
        raise MigrateError(f"{option} needs a version such as 2.0, not {text!r}.") from None


def checked_version(remove_in: str | None) -> str:
    """The value of --remove-in, or "" for undated aliases."""
    if version := (remove_in or "").strip():
        parse_version(version, "--remove-in")
    return version


def is_due(remove_in: str, by: str) -> bool:
    """An alias without a readable version is due only with every other."""
    if by == EVERY:
        return True
    try:
        return Version(remove_in) <= Version(by)
    except InvalidVersion:
        return False
