"""Definitions, and the answer to "what can this occurrence refer to?"."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

Kind = Literal[
    "module",
    "class",
    "function",
    "variable",  # of a module
    "import",  # a name that an import binds in a module
    "method",
    "property",
    "field",  # of a dataclass, a named tuple, a TypedDict or a model
    "class attribute",
    "attribute",  # of instances
    "parameter",
    "local",
]

MODULE_ITSELF = -1
NO_CLASS = -2


class Symbol(NamedTuple):
    """A name in one scope of one file. All bindings of it there are one symbol.

    Instance attributes belong to their class's scope. A module has the scope MODULE_ITSELF, and
    attributes set on objects of no known class share one symbol with the scope NO_CLASS.
    """

    path: str
    scope: int
    name: str


def classless_attribute(name: str) -> Symbol:
    return Symbol("", NO_CLASS, name)


class Data(str):
    """An `outside` that is the project's own data, such as a dict's key or a flag."""


# What `**kwargs` swallows unread ties nothing down: beside a real target it is dropped.
UNREAD = Data("a keyword that nothing reads")


class Resolution(NamedTuple):
    """Some of the project's definitions, something outside it, or any member of that name."""

    symbols: frozenset[Symbol] = frozenset()
    outside: str = ""  # what else it reaches, in words: a library's name, a parsed flag
    unknown: bool = False  # any member of that name
    any_parameter: bool = False  # a keyword for a callable that is not known

    @staticmethod
    def of(*symbols: Symbol) -> Resolution:
        return Resolution(frozenset(symbols))

    @staticmethod
    def union(targets: Iterable[Resolution]) -> Resolution:
        targets = [*targets]
        if len(targets) == 1 and targets[0].outside != UNREAD:
            return targets[0]
        symbols: set[Symbol] = set()
        outside, unknown, any_parameter = "", False, False
        for target in targets:
            symbols |= target.symbols
            if target.outside:
                outside = min(outside or target.outside, target.outside, key=_libraries_first)
            unknown = unknown or target.unknown
            any_parameter = any_parameter or target.any_parameter
        if outside == UNREAD and (symbols or any_parameter):
            outside = ""
        return Resolution(frozenset(symbols), outside, unknown, any_parameter)

    @property
    def is_empty(self) -> bool:
        return not (self.symbols or self.outside or self.unknown or self.any_parameter)

    @property
    def is_doubtful(self) -> bool:
        return self.unknown or self.any_parameter


def _libraries_first(outside: str) -> tuple[bool, str]:
    return isinstance(outside, Data), outside


NOWHERE = Resolution()
ANYWHERE = Resolution(unknown=True)
ANY_PARAMETER = Resolution(any_parameter=True)

Role = Literal["definition", "import", "name", "attribute", "keyword", "text"]


class Occurrence(NamedTuple):
    """One place where code, or text that refers to code, spells a name."""

    path: str
    at: int  # a position; see `facts.position`
    name: str
    role: Role
    target: Resolution
    expr: int = -1  # the Name, Attribute, Call or Text in the file's facts, if there is one
    is_store: bool = False
    # A string may name a definition and be data too: a key that is written out, or looked up.
    also: Literal["", "output", "lookup"] = ""
    doubt: str = ""  # a library's member that an unknown receiver may have instead

    @property
    def line(self) -> int:
        return self.at >> 32
