"""The terms of the proof: what reaches a definition, and how surely."""

from __future__ import annotations

from enum import IntEnum
from typing import Literal, NamedTuple

from migrate.index.symbols import Symbol


class Level(IntEnum):
    """A chain is as strong as its weakest edge, and a definition as its strongest chain."""

    DEAD = 0
    UNPROVEN = 1
    TESTED = 2  # live, but only tests reach it
    LIVE = 3

    @property
    def verdict(self) -> str:
        return ("dead", "unproven", "live", "live")[self]


class ApiNode(NamedTuple):
    """That outside code can get at a definition, which makes its public members API."""

    symbol: Symbol
    part: int | None = None  # just this part of the tuple that a function returns
    is_made_inside: bool = False  # just that it gets objects which the project makes of a class


ReachNode = Symbol | ApiNode

EdgeKind = Literal[
    "use",  # code that surely names it
    "guess",  # an attribute of its name, on a receiver that is not known
    "api",
    "demand",  # it must be there, but this is no further call of it
    "rule",  # anything else: a root, a convention, a doubt
]


class ReachEdge(NamedTuple):
    """One reason for a node to stay. It counts if `source` is reached; None is a root."""

    source: ReachNode | None
    level: Level
    path: str
    line: int  # of the code; in a notebook that is not the line of the file
    reason: str  # a clause about the node, such as "is used here"
    kind: EdgeKind = "rule"
    site: int = -1  # the index of the expression; of an import inside a function, its position


def doubt_at(path: str, line: int, reason: str) -> ReachEdge:
    """A doubt that stands whatever else is reached."""
    return ReachEdge(None, Level.UNPROVEN, path, line, reason)
