"""The terms of the flow graph: its vertices and edges, and what a search of it finds."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Final, Literal, NamedTuple

from msgspec import Struct

from migrate.findings import Place
from migrate.index.facts import Attribute, Call
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.values import Function


class Level(NamedTuple):
    """One step into a value: to an item, a dict's key or value, or what calling it returns."""

    kind: Literal["item", "key", "value", "return", "callable"]
    slot: int | str | Symbol | None = None  # the item's position or the value's key, if known
    length: int = 0  # of the sequence, if known
    is_tuple: bool = False  # so the position cannot change


ITEM: Final = Level("item")
KEY: Final = Level("key")
VALUE: Final = Level("value")
RETURN: Final = Level("return")  # of a class, that is an instance
CALLABLE: Final = Level("callable")  # what is followed is a function or class, not its result

AccessPath = tuple[Level, ...]  # how an expression holds what is followed, outermost first


class Node(Struct, frozen=True):
    """An expression that holds the value."""

    file: File
    expr: int
    path: AccessPath = ()


class Mutation(Struct, frozen=True):
    """A container that the value is put into, so that every alias of it holds the value."""

    file: File
    expr: int
    path: AccessPath


class Variable(Struct, frozen=True):
    """A module's variable or an attribute. Without symbols, any attribute of that name."""

    name: str
    symbols: frozenset[Symbol]
    path: AccessPath = ()


class Return(Struct, frozen=True):
    """What a function gives to its callers."""

    function: Function
    path: AccessPath = ()


class KeywordName(Struct, frozen=True):
    """The name of a keyword, which becomes a string if `**kwargs` or a dict takes it."""

    file: File
    expr: int  # the call


Vertex = Node | Mutation | Variable | Return | KeywordName


class Spelling(NamedTuple):
    """A string as it is, and as it would be if the name in it changed.

    It is followed for as long as the two differ. See `text.HOLE` for parts that are not known.
    """

    before: str
    after: str


class CallSite(NamedTuple):
    file: File
    call: int  # negative where the result goes to no expression, as a decorator's does
    callee: Function


Derivation = Callable[[Spelling], Iterable[tuple[AccessPath, Spelling]]]


class Edge(NamedTuple):
    to: Vertex
    is_definite: bool = True  # else it rests on a guess, such as the class of a receiver
    enters: CallSite | None = None
    derive: Derivation | None = None  # the strings that are made on the way, and where they lie


class Trail(NamedTuple):
    """The way to a vertex, from its end."""

    vertex: Vertex
    previous: Trail | None

    def places(self) -> list[Place]:
        found: list[Place] = []
        trail: Trail | None = self
        while trail:
            if isinstance(vertex := trail.vertex, Node | Mutation) and vertex.expr >= 0:
                found.append(Place(vertex.file.path, vertex.file.line(vertex.expr)))
            trail = trail.previous
        return list(dict.fromkeys(reversed(found)))


How = Literal[
    "argument",  # of the call `by`
    "unpacked",  # with `**` into the call `by`
    "called",  # by the call `by`
    "receiver",  # of the attribute `by`
    "index",  # of the subscript `by`
    "indexed",  # by the subscript `by`
    "operand",  # of the operation or f-string `by`
    "declared",  # to be of the annotation `by`
    "stored",  # in the attribute or item `by`, or in the class attribute that `by` is the value of
    "returned",  # by the function whose scope is `by`
    "inherited",  # by the class whose scope is `by`
]


class Sink(NamedTuple):
    """One thing that is done with the value."""

    how: How
    file: File
    by: int
    held: int  # the expression that holds the value there, if one does
    path: AccessPath
    is_definite: bool = True  # as every edge on the way is
    text: Spelling | None = None
    trail: Trail | None = None

    @property
    def place(self) -> Place:
        is_scope = self.how in ("returned", "inherited")
        return Place(self.file.path, self.file.line(self.held if is_scope else self.by))


class Escape(NamedTuple):
    """A place past which the value cannot be followed. It may come back anywhere."""

    reason: str  # completes "it goes to ..."
    file: File
    expr: int
    path: AccessPath = ()
    library: str = ""  # the dotted name of the external code that gets it, if that is known
    text: Spelling | None = None
    trail: Trail | None = None
    is_past_bound: bool = False  # the search gave up, in the project's own code
    is_cut_off: bool = False  # and did so with definite edges still ahead

    @property
    def place(self) -> Place:
        return Place(self.file.path, self.file.line(self.expr))


class Slice(NamedTuple):
    """All that may happen to a value. It is known in full only if there is no escape."""

    sinks: tuple[Sink, ...]
    escapes: tuple[Escape, ...]


Outcome = Edge | Sink | Escape


def attribute_taken(sink: Sink) -> str | None:
    """The attribute that is read of the value there, with a dot or by a string."""
    by = sink.file.expr(sink.by) if sink.how in ("receiver", "argument") else None
    if type(by) is Call and by.args[:1] == [sink.held] and by.args[1:]:
        return sink.file.text(by.args[1])
    return by.name if type(by) is Attribute else None


def sink_at(node: Node, how: How, by: int) -> Sink:
    return Sink(how, node.file, by, node.expr, node.path)


def escape_at(node: Node | Mutation, reason: str, library: str = "", by: int = -1) -> Escape:
    return Escape(reason, node.file, node.expr if by < 0 else by, node.path, library)


def to_library(node: Node | Mutation, dotted: str, by: int = -1) -> Escape:
    return escape_at(node, f"`{dotted}`", dotted, by)


def parameter_nodes(function: Function, name: str, path: AccessPath = ()) -> list[Node]:
    file = function.file
    return [Node(file, read, path) for read in file.reads(name, function.scope)]
