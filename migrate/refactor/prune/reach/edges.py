"""The terms of the proof: what holds a definition, and how firmly."""

from __future__ import annotations

from enum import IntEnum
from typing import Literal, NamedTuple

from migrate.index.symbols import Symbol


class Level(IntEnum):
    """A chain is as firm as its weakest hold, and a definition as its firmest chain."""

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
    hops: int = 0  # the classes that are handed out between it and the member in question


ReachNode = Symbol | ApiNode

EdgeKind = Literal[
    "use",  # code that surely names it
    "guess",  # an attribute of its name, on a receiver that is not known
    "api",
    "rule",  # anything else: a root, a convention, a doubt
]


class ReachEdge(NamedTuple):
    """One reason for a node to stay. It counts if `source` is reached; None is a root."""

    source: ReachNode | None
    level: Level
    path: str
    line: int  # of the code; in a notebook that is not the line of the file
    reason: str  # a clause about what is held, such as "is used here"
    kind: EdgeKind = "rule"
