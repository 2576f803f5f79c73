"""Where the values that a definition makes enter the flow graph."""

from __future__ import annotations

from collections.abc import Iterator

from migrate.flow.graph import FlowGraph
from migrate.flow.modules import module_values
from migrate.flow.nodes import (
    CALLABLE,
    ITEM,
    RETURN,
    AccessPath,
    Edge,
    Node,
    Outcome,
    Slice,
    escape_at,
    parameter_nodes,
    to_library,
)
from migrate.index.facts import Attribute, Definition
from migrate.infer.calls import calls_of
from migrate.infer.program import Program
from migrate.infer.values import UNKNOWN, Class, ClassObject, Function, Instance
from migrate.models import liveness

_MAX_SUBCLASSES = 200  # past that, the objects of a class escape


class Definitions:
    def __init__(self, program: Program, graph: FlowGraph) -> None:
        self._program, self._graph = program, graph

    def function(self, function: Function, *, until_escape: bool = False) -> Slice:
        """Of a function as a value. Its path is `CALLABLE`, and each call is a `called` sink."""
        starts = self._graph.variables.of_definition(function, (CALLABLE,))
        return self._graph.forward(starts, until_escape=until_escape)

    def class_object(self, cls: Class, *, until_escape: bool = False) -> Slice:
        """Of a class and its subclasses as values, with the path `CALLABLE`."""
        starts = self._starts(cls, (CALLABLE,))
        return self._graph.forward(starts, until_escape=until_escape)

    def objects(self, cls: Class, *, until_escape: bool = False) -> Slice:
        """Of all that has a class's members: instances, and with the path `RETURN`, classes."""
        return self._graph.forward(self._starts(cls, (RETURN,)), until_escape=until_escape)

    def annotated_objects(self, cls: Class) -> Slice:
        """The same, but through no guessed call whose parameter is declared as another class."""
        hierarchy, types = self._program.hierarchy, self._program.types
        related = {cls, *hierarchy.related(cls), *hierarchy.ancestry(cls).classes}

        def refutes(edge: Edge) -> bool:
            if not edge.enters or type(node := edge.to) is not Node or node.path:
                return False
            return all(
                isinstance(value, Instance)
                and value.cls not in related
                and not hierarchy.ancestry(value.cls).external  # it may be a protocol
                for value in types.value(node.file, node.expr) or UNKNOWN
            )

        return self._graph.forward(self._starts(cls, (RETURN,)), refutes=refutes)

    def module(self, path: str, *, until_escape: bool = False) -> Slice:
        """Of a module where an import binds it, and it is used as more than a prefix."""
        starts = (Node(*read) for read in module_values(self._program, path))
        return self._graph.forward(starts, until_escape=until_escape)

    def _starts(self, cls: Class, path: AccessPath) -> Iterator[Outcome]:
        hierarchy, header = self._program.hierarchy, Node(cls.file, cls.body.first, path)
        below = hierarchy.subclasses(cls)
        if len(below) > _MAX_SUBCLASSES:
            below = []
            yield escape_at(header, "more subclasses than a search follows")._replace(
                is_past_bound=True, is_cut_off=True
            )
        for one in (cls, *below):
            yield from self._by_name(one, path)
            yield from self._listed(one, path)
        related = dict.fromkeys(c for one in (cls, *below) for c in hierarchy.ancestry(one).classes)
        for one in related:
            yield from self._as_self(one, path)
        for meta in hierarchy.metaclasses(cls):
            yield from self._as_class(meta, path)
        for base in hierarchy.ancestry(cls).external:
            if not liveness.is_plain_base(base):
                yield to_library(header, base)
            elif path == (RETURN,) and base.endswith(("Error", "Exception")):
                yield escape_at(header, "whatever catches it")

    def _by_name(self, cls: Class, path: AccessPath) -> Iterator[Outcome]:
        program, file, last = self._program, cls.file, cls.body.last
        if last < len(file.exprs) and type(file.exprs[last]) is Definition:  # made by a call
            if getattr(file.exprs[last], "scope", 0) == cls.scope:
                yield Edge(Node(file, last, path))
        yield from self._graph.variables.of_definition(cls, path)
        if path == (RETURN,) and program.types.members.is_enum(cls):
            yield escape_at(Node(file, cls.body.first), "whatever uses the enumeration")

    def _as_self(self, cls: Class, path: AccessPath) -> Iterator[Outcome]:
        """The first parameter of each method. `self.x` leads nowhere, and is left out."""
        file = cls.file
        for bindings in cls.body.bindings.values():
            for method in (Function(file, b.value) for b in bindings if b.kind == "function"):
                for first in method.body.parameters[:1]:
                    reads = file.reads(first.name, method.scope)
                    values = self._program.types.value(file, reads[0]) if reads else ()
                    if ClassObject(cls, False) in values:
                        yield from (Edge(Node(file, read, path)) for read in reads)
                    elif Instance(cls) in values and path == (RETURN,):
                        nodes = (Node(file, read) for read in reads)
                        yield from (Edge(node) for node in nodes if not _is_plain_member(node))

    def _as_class(self, meta: Class, path: AccessPath) -> Iterator[Outcome]:
        """In a metaclass's methods, `self` is the class, and so is what `__new__` makes."""
        file = meta.file
        for name, bindings in meta.body.bindings.items():
            for method in (Function(file, b.value) for b in bindings if b.kind == "function"):
                if name != "__new__":
                    for first in method.body.parameters[:1]:
                        yield from map(Edge, parameter_nodes(method, first.name, path))
                for new in file.inside(method.scope, file.facts.attributes.get("__new__", [])):
                    yield from (Edge(Node(file, call, path)) for call in calls_of(file, new))

    def _listed(self, cls: Class, path: AccessPath) -> Iterator[Outcome]:
        """`Base.__subclasses__()` hands a class out without naming it."""
        program = self._program
        above = program.hierarchy.ancestry(cls).classes[1:]
        for file in program.files.load(
            program.search.files_containing("__subclasses__") if above else ()
        ):
            for index in file.facts.attributes.get("__subclasses__", ()):
                owners = program.types.value(file, getattr(file.exprs[index], "value", index))
                if any(not isinstance(one, ClassObject) or one.cls in above for one in owners):
                    yield Edge(Node(file, index, (RETURN, ITEM, *path)), False)


def _is_plain_member(node: Node) -> bool:
    """Whether it is `self` in `self.size`."""
    after = node.file.expr(node.expr + 1) if node.expr + 1 < len(node.file.exprs) else None
    return type(after) is Attribute and after.value == node.expr and not after.name.endswith("__")
