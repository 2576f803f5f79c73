"""Keeps the user's modules from being imported in place of this program's own."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

_HOME = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_SIBLINGS = ("codemods", "runtime")  # common names, which a user's project may have too


class _SiblingFinder:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [_HOME]) if name in _SIBLINGS else None


def prefer_own_code() -> None:
    """Search the current folder and PYTHONPATH last, and find our other packages beside us."""
    sys.meta_path.insert(0, _SiblingFinder)
    try:
        given = [".", *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
        theirs = {os.path.abspath(path) for path in given} - {_HOME}
    except FileNotFoundError:  # the current folder is gone, which the command will report
        return
    sys.path.sort(key=lambda path: os.path.abspath(path) in theirs)
