"""Patterns of paths, written as in `.gitignore`."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from migrate.errors import MigrateError


def path_matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """A test of whether a path from the root, or a folder above it, fits the patterns."""
    lines = [pattern[1:] if pattern.startswith("./") else pattern for pattern in patterns]
    if not lines:
        return lambda path: False
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(lines).match_file
    except ValueError as error:
        raise MigrateError(f"Bad path pattern: {error}. Write it as in .gitignore.") from None
