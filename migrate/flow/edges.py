"""The edges that leave one expression. Whatever has no model here is an escape."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from migrate.flow import containers, text
from migrate.flow.arguments import Arguments
from migrate.flow.implicit import to_descriptor, to_external_objects, to_header_reader
from migrate.flow.nodes import (
    CALLABLE,
    ITEM,
    KEY,
    RETURN,
    AccessPath,
    Derivation,
    Edge,
    Level,
    Mutation,
    Node,
    Outcome,
    Return,
    Sink,
    Variable,
    escape_at,
    parameter_nodes,
    sink_at,
    to_library,
)
from migrate.flow.sites import Sites
from migrate.flow.summaries import Given, through
from migrate.index.facts import (
    OPAQUE,
    SLICE,
    Attribute,
    Binding,
    Call,
    ContainerLiteral,
    Derived,
    Mapping,
    Name,
    Operation,
    Subscript,
    Template,
)
from migrate.index.symbols import Symbol
from migrate.infer.calls import calls_of
from migrate.infer.containers import union
from migrate.infer.program import Program
from migrate.infer.values import (
    UNKNOWN,
    Class,
    External,
    ExternalInstance,
    ExternalValue,
    Function,
    Instance,
    StringPattern,
    Values,
)
from migrate.models import liveness
from migrate.models.reflection import ATTRIBUTE_SINKS, NAME_HOLDERS
from migrate.models.summaries import METHODS, STRING_METHODS

_CLASS_LISTS = ("__mro__", "__bases__")


class Edges:
    """Those for strings, or those for objects: `x.strip()` and `x + y` mean something else."""

    def __init__(
        self, program: Program, sites: Sites, arguments: Arguments, *, is_text: bool
    ) -> None:
        self._program, self._sites, self._arguments = program, sites, arguments
        self._is_text = is_text

    def of_node(self, node: Node) -> Iterator[Outcome]:
        file, index, path = node.file, node.expr, node.path
        for scope, name, binding in file.bound_to(index):
            yield from self._bound(node, Symbol(file.path, scope, name), binding)
        if (returner := file.returners.get(index)) is not None:
            body = file.scopes[returner]
            is_entered = any("contextmanager" in file.last_name(one) for one in body.decorators)
            result = (ITEM, *path) if index in body.yielded and not is_entered else path
            if body.returns != OPAQUE:
                yield Sink("declared", file, body.returns, index, result)
            yield Sink("returned", file, returner, index, result)
            yield Edge(Return(Function(file, returner), result))
        for parent in file.parents(index):
            yield from self._into(node, parent)
        if path[:1] in ((RETURN,), (CALLABLE,)) and not file.parents(index):
            yield from self._in_header(node)
        if not self._is_text:
            yield from to_header_reader(self._program, node)

    def _bound(self, node: Node, symbol: Symbol, binding: Binding) -> Iterator[Outcome]:
        file, scope = node.file, node.file.scopes[symbol.scope]
        if binding.annotation != OPAQUE:
            yield sink_at(node, "declared", binding.annotation)
        if scope.kind == "class":
            yield sink_at(node, "stored", node.expr)
            yield from self._to_bases(node, Class(file, symbol.scope))
        if scope.kind in ("module", "class"):
            yield Edge(Variable(symbol.name, frozenset([symbol]), node.path))
            return
        bindings = scope.bindings[symbol.name]
        for read in file.reads(symbol.name, symbol.scope):
            name = file.exprs[read]
            is_direct = type(name) is Name and file.runs_with(name.scope, symbol.scope)
            if not is_direct or binding in file.reaching(bindings, symbol.scope, read):
                yield Edge(Node(file, read, node.path))

    def _to_bases(self, node: Node, cls: Class) -> Iterator[Outcome]:
        """A library's base class or a metaclass may read a class's body, and its `Meta` too."""
        program, outer = self._program, Class(cls.file, cls.file.enclosing(cls.scope))
        for one in (cls, outer) if outer.body.kind == "class" else (cls,):
            for base in program.hierarchy.ancestry(one).external:
                if base.startswith("enum.") or not liveness.is_plain_base(base):
                    yield to_library(node, base)
        for meta in program.hierarchy.metaclasses(cls)[:1]:
            yield escape_at(node, f"the metaclass `{meta.body.name}`")

    def _in_header(self, node: Node) -> Iterator[Outcome]:
        file = node.file
        for number in file.classes:
            if node.expr in file.scopes[number].bases:
                yield sink_at(node, "inherited", number)
        for number in file.decorated.get(file.last_name(node.expr), ()):
            # What a decorator returns takes the place of the definition.
            if node.expr in file.scopes[number].decorators and node.path[0] == RETURN:
                symbol = file.symbol(number)
                if node.path[1:] and file.scopes[symbol.scope].kind in ("module", "class"):
                    yield Edge(Variable(symbol.name, frozenset([symbol]), node.path[1:]), False)

    def _into(self, node: Node, parent: int) -> Iterator[Outcome]:
        file, path = node.file, node.path
        match expr := file.exprs[parent]:
            case ContainerLiteral():
                yield containers.into_literal(node, parent, expr)
            case Mapping():
                yield containers.into_mapping(self._program, node, parent, expr)
            case Derived(how="enter" | "instance"):
                if expr.how == "enter":
                    yield Edge(Node(file, parent, path))
            case Derived(how="pattern"):
                if path or not self._is_text:
                    yield escape_at(node, "a pattern of `match`")
            case Derived():
                yield from containers.out_of_unpacking(node, parent, expr) if path else ()
            case Operation(op="or"):
                yield Edge(Node(file, parent, path))
            case Operation():
                yield sink_at(node, "operand", parent)
                yield from self._operation(node, parent, expr)
            case Template(parts=parts):
                yield sink_at(node, "operand", parent)
                if self._is_text:
                    types = self._program.types
                    derive = text.IN_PROSE if path else text.joined(types, file, parts, node.expr)
                    yield Edge(Node(file, parent), derive=derive)
            case Subscript():
                yield from self._subscript(node, parent, expr)
            case Attribute(stored=stored) if stored == node.expr:
                yield from self._stored(node, parent, expr)
            case Attribute():
                yield sink_at(node, "receiver", parent)
                yield from self._member(node, parent, expr.name) if expr.stored is None else ()
            case Call(func=func) if func == node.expr:
                yield sink_at(node, "called", parent)
                if path[:1] == (RETURN,):
                    yield Edge(Node(file, parent, path[1:]))
            case Call():
                yield from self._argument(node, parent, expr)

    def _argument(self, node: Node, parent: int, call: Call) -> Iterator[Outcome]:
        file, site = node.file, self._sites.at(node.file, parent)
        if (
            site
            and site.kind == "set"
            and call.args[-1:] == [node.expr]
            and node.expr not in site.names
        ):
            if name := file.text(site.names[0]):
                yield sink_at(node, "argument", parent)
                yield from self._to_attribute(node, site.owner, name)
                return
        if site and site.kind in ATTRIBUTE_SINKS and node.expr in (site.owner, *site.names):
            yield sink_at(node, "argument", parent)
            return
        if not (self._is_text or node.path) and file.path_of(call.func) == "type" and not site:
            yield Edge(Node(file, parent, (RETURN,)))
        if site and site.kind in ("define", "declare"):
            yield escape_at(node, "a class that is made at run time", by=parent)
        yield from self._arguments.of_argument(node, parent, call, is_text=self._is_text)

    def _operation(self, node: Node, parent: int, expr: Operation) -> Iterator[Outcome]:
        types, file, path = self._program.types, node.file, node.path
        left = expr.operands[0]
        if not self._is_text:
            others = (types.value(file, one) for one in expr.operands if one != node.expr)
            yield from to_external_objects(node, parent, union(others))
        elif node.expr != left and self._overloads(types.value(file, left), expr.op):
            yield escape_at(node, "an operator", by=parent)
        if expr.op in ("==", "in"):
            if expr.op == "in" and node.expr == left:
                yield from self._to_special(node, parent, expr.operands[1], "__contains__", 0)
            return
        edge: Edge | None = None
        if expr.op == "%" and node.expr != left:
            if self._is_text:
                derive = (
                    text.IN_PROSE
                    if path[1:]
                    else text.filled(types, file, left, text.PERCENT_FIELD)
                )
                edge = Edge(Node(file, parent), derive=derive)
        elif path:
            if path[0] not in (RETURN, CALLABLE):  # else it is a type, as in `A | None`
                outer = ITEM if path[0].kind == "item" else path[0]
                edge = Edge(Node(file, parent, (outer, *path[1:])))
        elif self._is_text:
            derive = text.with_fields_filled if expr.op == "%" else text.IN_PROSE
            if expr.op == "+":
                derive = text.joined(types, file, expr.operands, node.expr)
            edge = Edge(Node(file, parent), derive=derive)
        elif not any(isinstance(one, StringPattern) for one in types.value(file, left)):
            yield escape_at(node, "an operator", by=parent)
        if edge and isinstance(edge.to, Node):
            yield edge
            if (
                expr.in_place
                and node.expr != left
                and (edge.to.path or type(file.expr(left)) is not Name)
            ):
                yield edge._replace(to=Mutation(file, left, edge.to.path))

    def _overloads(self, values: Values, op: str) -> bool:
        """Whether an operator may run a method of the project's. `in` is followed into one."""
        classes = [value.cls for value in values if isinstance(value, Instance)]
        if op in ("==", "in"):
            return op == "==" and any(
                self._program.hierarchy.member(cls, "__eq__").symbols for cls in classes
            )
        return bool(classes)

    def _subscript(self, node: Node, parent: int, expr: Subscript) -> Iterator[Outcome]:
        program, file, path = self._program, node.file, node.path
        if node.expr == expr.value:
            yield sink_at(node, "indexed", parent)
            if expr.stored is not None:
                return
            if path[:1] in ((RETURN,), (CALLABLE,)):  # `kernel[grid]` and `Box[int]`
                yield Edge(Node(file, parent, path))
            elif path:
                yield from containers.out_of_subscript(program, node, parent, expr)
            elif self._is_text and expr.index == SLICE:
                derive = text.by_slice(program.types, file, expr)
                yield from self._derived(node, parent, derive)
            return
        is_key = node.expr == expr.index
        yield sink_at(node, "index" if is_key else "stored", parent)
        if self._is_text and file.last_name(expr.value) == "Literal":
            yield escape_at(node, "a type, which says that input may be this string", by=parent)
        special = "__getitem__" if expr.stored is None else "__setitem__"
        yield from self._to_special(node, parent, expr.value, special, int(not is_key))
        if expr.stored is None:
            return
        if is_key or expr.index != SLICE:
            level = KEY if is_key else containers.value_under(program, file, expr.index)
            yield Edge(Mutation(file, expr.value, (level, *path)))
        if not is_key and file.text(expr.index) is None:  # it may be a list
            inner = path[1:] if expr.index == SLICE else path
            yield Edge(Mutation(file, expr.value, (ITEM, *inner)), expr.index < OPAQUE)

    def _to_special(
        self, node: Node, by: int, receiver: int, method: str, position: int
    ) -> Iterator[Outcome]:
        """`table[key]` and `key in table` call a method, if the table is not a builtin one."""
        program, given = self._program, Given(node, by, position)
        values = program.types.value(node.file, receiver)
        for value in sorted(values, key=repr):
            if isinstance(value, Instance):
                methods = program.types.members.value(frozenset([value]), method)
                for function in program.calls.functions(methods):
                    yield from self._arguments.enter(given, function, is_definite=True)
            elif isinstance(value, External | ExternalInstance | ExternalValue):
                if value.dotted not in liveness.NON_REFLECTIVE and "()" not in value.dotted:
                    yield to_library(node, value.dotted, by)
        for function in self._reflecting if self._is_text and values & UNKNOWN else ():
            if function.body.name == method:
                yield from self._arguments.enter(given, function, is_definite=False)

    @cached_property
    def _reflecting(self) -> list[Function]:
        """The special methods that let an object's attributes be used as the keys of a dict."""
        search, specials = self._program.search, ("__getitem__", "__setitem__", "__contains__")
        paths = {path for name in specials for path in search.matching(f"def {name}")}
        scopes = (
            (site.file, site.file.scope_of(site.expr))
            for site in self._sites.of((*ATTRIBUTE_SINKS, "table"), paths)
        )
        found = (Function(file, scope, True) for file, scope in dict.fromkeys(scopes))
        return [function for function in found if function.body.name in specials]

    def _stored(self, node: Node, parent: int, expr: Attribute) -> Iterator[Outcome]:
        if expr.annotation != OPAQUE:
            yield sink_at(node, "declared", expr.annotation)
        yield sink_at(node, "stored", parent)
        yield from self._to_attribute(node, expr.value, expr.name, parent)

    def _to_attribute(
        self, node: Node, owner: int, name: str, store: int = -1
    ) -> Iterator[Outcome]:
        program, file, members = self._program, node.file, self._program.types.members
        if store >= 0:
            target = members.of_attribute(file, store)
        else:
            target = members.target(program.types.value(file, owner), name)
        yield Edge(Variable(name, frozenset() if target.unknown else target.symbols, node.path))
        if target.outside:
            yield to_library(node, target.outside, store)
        for symbol in sorted(target.symbols):
            if not self._is_text:
                yield from to_descriptor(program, node, store, symbol)
            if program.kind(symbol) == "property":
                for setter in program.calls.functions(program.types.of_symbol(symbol)):
                    for parameter in setter.body.parameters[1:2]:
                        yield from map(Edge, parameter_nodes(setter, parameter.name, node.path))

    def _member(self, node: Node, attribute: int, name: str) -> Iterator[Outcome]:
        file, path = node.file, node.path
        if path[:1] in ((RETURN,), (CALLABLE,)):
            if name in _CLASS_LISTS:
                yield Edge(Node(file, attribute, (ITEM, *path)))
            elif name == "mro":
                yield Edge(Node(file, attribute, (RETURN, ITEM, *path)))
            elif name in ("__func__", "__wrapped__", "__call__", "__new__"):
                yield Edge(Node(file, attribute, path))
        elif path or self._is_text:
            yield from self._builtin_member(node, attribute, name)
        elif name == "__class__":
            yield Edge(Node(file, attribute, (RETURN,)))

    def _builtin_member(self, node: Node, attribute: int, name: str) -> Iterator[Outcome]:
        """Of a string or a container."""
        program, file = self._program, node.file
        calls = list(calls_of(file, attribute))
        if not calls and name == "value" and not node.path:  # of an enumeration's member
            yield Edge(Node(file, attribute), False)
        elif not calls and name in NAME_HOLDERS and not node.path:
            paths: list[AccessPath] = [(Level(kind),) for kind in NAME_HOLDERS[name]] or [()]
            yield from (Edge(Node(file, attribute, path)) for path in paths)
        elif (
            not calls
            and METHODS.get(name)
            and (file.parents(attribute) or file.bound_to(attribute))
        ):
            yield escape_at(node, f"the bound method `{name}`", by=attribute)
        for index in calls:
            call = file.exprs[index]
            if not node.path and name in STRING_METHODS and type(call) is Call:
                yield from self._derived(
                    node, index, text.by_method(program.types, file, name, call)
                )
            elif name in METHODS:
                yield from through(
                    program, METHODS[name], Given(node, index), is_text=self._is_text
                )
            elif not any(isinstance(v, Instance) for v in program.types.value(file, node.expr)):
                yield escape_at(node, f"`{name}`, which has no model", by=index)

    def _derived(self, node: Node, result: int, derive: Derivation | None) -> Iterator[Outcome]:
        yield Edge(Node(node.file, result), derive is not None, derive=derive)
        if derive is None:
            yield escape_at(node, text.CUTTING, by=result)
