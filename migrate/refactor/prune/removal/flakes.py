"""pyflakes as a second opinion on an edited file, independent of the analysis."""

from __future__ import annotations

import ast
from collections import Counter

from pyflakes import checker, messages

from migrate.syntax.parse import ParseFailure, parse

_BREAKAGE = (
    messages.UndefinedName,
    messages.UndefinedExport,
    messages.UndefinedLocal,
    messages.ImportStarUsage,  # how an undefined name shows in a file with a star import
)


def new_faults(path: str, before: ast.Module, after: str) -> list[str]:
    """What is wrong with the new code of a file that was not wrong with the old."""
    try:
        faults = _faults(path, parse(after))
    except ParseFailure as failure:
        return [f"it would not parse ({failure.reason})"]
    return sorted(faults - _faults(path, before)) if faults else []


def _faults(path: str, tree: ast.Module) -> Counter[str]:
    try:
        found = checker.Checker(tree, path, withDoctest=True).messages
    except (AttributeError, NotImplementedError):
        return Counter()  # syntax that is newer than this Python, and so than its pyflakes
    return Counter(m.message % m.message_args for m in found if isinstance(m, _BREAKAGE))
