"""Edges from the arguments of a call: into the project's functions, or out to a library."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from types import UnionType
from typing import NamedTuple

from migrate.flow.nodes import (
    ITEM,
    KEY,
    AccessPath,
    CallSite,
    Edge,
    KeywordName,
    Level,
    Mutation,
    Node,
    Outcome,
    Sink,
    Spelling,
    Variable,
    escape_at,
    parameter_nodes,
    sink_at,
    to_library,
)
from migrate.flow.summaries import Given, through
from migrate.index.facts import OPAQUE, Attribute, Call, Derived, Parameter
from migrate.index.file import File
from migrate.infer import frameworks
from migrate.infer.program import Program
from migrate.infer.values import (
    UNKNOWN,
    Class,
    ClassObject,
    External,
    ExternalValue,
    Function,
    Inherited,
    Instance,
    Partial,
    Value,
    Values,
    just,
)
from migrate.models import DUCK_METHODS, liveness
from migrate.models.summaries import FUNCTIONS, METHODS, RAISED, Summary

_MAKE_DICTS = ("dict", "OrderedDict", "defaultdict")


class Callees(NamedTuple):
    """All that a call may run."""

    functions: list[tuple[Function, bool]]  # each with whether it is definite
    partials: list[Function]  # for which the positions of the arguments are not known
    summaries: list[Summary]
    libraries: list[str]  # that have no summary; an empty name is a callee that is not known


class Arguments:
    def __init__(self, program: Program) -> None:
        self._program = program
        self.callees, self._namesakes = cache(self._callees), cache(self._find_namesakes)

    def of_argument(
        self, node: Node, index: int, call: Call, *, is_text: bool
    ) -> Iterator[Outcome]:
        file, path = node.file, node.path
        keyword = next((k for k in call.keywords if k.value == node.expr), None)
        if keyword is not None and keyword.name is None:
            yield sink_at(node, "unpacked", index)
            if path[:1] == (KEY,):
                yield from self._of_key(node, index)
            elif path and path[0].kind == "value":
                key = path[0].slot if isinstance(path[0].slot, str) else ""
                inner = Node(file, node.expr, path[1:])
                yield from self.given(Given(inner, index, keyword=key), is_text=is_text)
            return
        yield sink_at(node, "argument", index)
        if file.last_name(call.func) == "parametrize" and call.args[1:2] == [node.expr]:
            yield from _parametrized(node, index, call.args[0])
        elif keyword is not None:
            yield from self.given(Given(node, index, keyword=keyword.name), is_text=is_text)
        else:
            position = call.args.index(node.expr)
            stars = [n for n, arg in enumerate(call.args[: position + 1]) if _is_star(file, arg)]
            given = Given(node, index, min(stars, default=position), is_spread=bool(stars))
            yield from self.given(given, is_text=is_text)

    def of_keyword_name(self, name: KeywordName) -> Iterator[Outcome]:
        yield Sink("unpacked", name.file, name.expr, OPAQUE, (KEY,))
        yield from self._of_key(Node(name.file, name.expr, (KEY,)), name.expr)

    def given(self, given: Given, *, is_text: bool) -> Iterator[Outcome]:
        program, node = self._program, given.node
        callees = self.callees(node.file, given.call)
        for function, is_definite in callees.functions:
            yield from self.enter(given, function, is_definite=is_definite)
        anywhere = given if given.position is None else given._replace(position=0, is_spread=True)
        for function in callees.partials:
            yield from self.enter(anywhere, function, is_definite=given.position is None)
        for summary in callees.summaries:
            yield from through(program, summary, given, is_text=is_text)
        yield from _escapes(node, given.call, callees.libraries)
        if callees.libraries:
            yield from self._to_callbacks(given)

    def enter(self, given: Given, function: Function, *, is_definite: bool) -> Iterator[Outcome]:
        """To the parameters that may get an argument. A class stands for its fields."""
        node, file, body = given.node, function.file, function.body
        if body.kind == "class":
            yield from self._to_fields(given, Class(file, function.scope))
            return
        taking = _taking(body.parameters[function.bound :], given)
        site = CallSite(node.file, given.call, function)
        is_definite &= len(taking) == 1
        for parameter in taking:
            path = node.path
            if (annotation := body.bindings[parameter.name][0].annotation) != OPAQUE:
                yield Sink("declared", file, annotation, OPAQUE, path)
            if parameter.kind in ("*", "**"):
                path = (
                    ITEM if parameter.kind == "*" else Level("value", given.keyword or None),
                    *path,
                )
            for read in parameter_nodes(function, parameter.name, path):
                yield Edge(read, is_definite, site)

    def _to_fields(self, given: Given, cls: Class) -> Iterator[Outcome]:
        program, node = self._program, given.node
        fields = [Parameter(name, "either") for name in program.calls.fields(cls)]
        taking = _taking(fields, given)
        for field in taking:
            symbols = program.hierarchy.inherited(cls, field.name).symbols
            yield Edge(Variable(field.name, symbols, node.path), len(taking) == 1)
            for base in program.hierarchy.ancestry(cls).external:
                if base.lower().endswith("namedtuple"):
                    level = Level("item", fields.index(field), len(fields), True)
                    yield Edge(Node(node.file, given.call, (level, *node.path)))
                elif base.endswith("TypedDict"):
                    yield Edge(
                        Node(node.file, given.call, (Level("value", field.name), *node.path))
                    )
                elif not liveness.is_plain_base(base):
                    yield to_library(node, base, given.call)

    def _of_key(self, node: Node, index: int) -> Iterator[Outcome]:
        """A key of `**` that no parameter takes is a key of the callee's `**kwargs`."""
        file, callees = node.file, self.callees(node.file, index)
        for function, is_definite in (*callees.functions, *((f, True) for f in callees.partials)):
            parameters = function.body.parameters
            if parameters and parameters[-1].kind == "**":
                named = frozenset(p.name for p in parameters if p.kind in ("either", "keyword"))
                site, derive = CallSite(file, index, function), partial(_unless, named)
                for read in parameter_nodes(function, parameters[-1].name, node.path):
                    yield Edge(read, is_definite, site, derive)
        method = file.expr(getattr(file.exprs[index], "func", OPAQUE))
        if file.last_name(index) in _MAKE_DICTS:
            yield Edge(Node(file, index, node.path))
        elif callees.summaries and type(method) is Attribute and method.name == "update":
            yield Edge(Mutation(file, method.value, node.path))
        yield from _escapes(node, index, callees.libraries)

    def _to_callbacks(self, given: Given) -> Iterator[Outcome]:
        """A library may pass one argument on to another, as `partial(f, x)` and `Thread` do."""
        node, call = given.node, given.expr
        others = [
            one for one in (*call.args, *(k.value for k in call.keywords)) if one != node.expr
        ]
        if given.keyword in ("args", "kwargs") and node.path:
            node = Node(node.file, node.expr, node.path[1:])
        elif given.keyword:
            others = call.args
        onward = Given(node, -1, 0, is_spread=True)
        if given.keyword not in (None, "args", "kwargs"):
            onward = Given(node, -1, keyword=given.keyword)
        for other in (one for one in others if node.file.path_of(one)):
            values = self._program.types.value(node.file, other)
            for function in self._program.calls.functions(_only(values, Function)):
                yield from self.enter(onward, function, is_definite=False)
            if given.keyword in ("args", "kwargs"):
                outside = (one.dotted for one in values if isinstance(one, External))
                yield from _escapes(node, given.call, sorted(outside))

    def _callees(self, file: File, index: int) -> Callees:
        program, call = self._program, file.exprs[index]
        assert type(call) is Call
        found, method = Callees([], [], [], []), file.expr(call.func)
        values = program.types.value(file, call.func)
        if values & UNKNOWN and type(method) is not Attribute:
            values = program.interprocedural.value(file, call.func)
        name = method.name if type(method) is Attribute else ""
        for value in sorted(values or UNKNOWN, key=repr):
            self._add(found, value, name)
        if values & UNKNOWN and type(method) is Attribute:
            self._add_namesakes(found, file, call.func, method)
        elif not values or values & UNKNOWN:
            found.libraries.append("")
        return found

    def _add(self, found: Callees, value: Value, method: str) -> None:
        program = self._program
        match value:
            case Function():
                found.functions.append((value, True))
                self._add_decorators(found, value)
            case Partial(inner=inner):
                found.partials.extend(program.calls.functions(inner))
                if inner != _only(inner, Function | ClassObject):
                    found.libraries.append("")
            case ClassObject(cls=cls, exact=exact):
                for one in (cls, *([] if exact else program.hierarchy.subclasses(cls, "__init__"))):
                    made = list(program.calls.constructors(one))
                    found.functions.extend((function, True) for function in made)
                    if not made:
                        self._add(found, Inherited(one, "__init__"), "__init__")
            case Instance(cls=cls):
                own = program.hierarchy.member(cls, "__call__").symbols
                name = "__call__" if own else frameworks.call_method(program, cls)
                runs = program.types.members.value(just(value), name)
                for run in sorted(runs - just(value), key=repr):
                    self._add(found, run, name)
                if runs & UNKNOWN:
                    found.libraries.append("")
            case Inherited(cls=cls, name=name):
                for base in program.hierarchy.ancestry(cls).external:
                    is_own_container = base.startswith(("builtins.", "collections.", "typing."))
                    if base.endswith(("Error", "Exception", "Warning")):
                        found.summaries.append(FUNCTIONS[RAISED])
                    elif name in METHODS and not is_own_container:
                        _add_external(found, f"{base}.{name}", name)
                    elif METHODS.get(name) != ():
                        found.libraries.append(f"{base}.{name}")
            case External(dotted=dotted) | ExternalValue(dotted=dotted):
                _add_external(found, dotted, method)
            case _ if value not in UNKNOWN:
                found.libraries.append(getattr(value, "dotted", ""))

    def _add_decorators(self, found: Callees, function: Function) -> None:
        program, file = self._program, function.file
        if program.keeps_function(function):
            return
        names = program.decorators(file, function.scope)
        for index, dotted in zip(function.body.decorators, names, strict=False):
            if dotted not in liveness.HARMLESS_DECORATORS:
                decorators = _only(program.types.value(file, index), Function)
                wrappers = _only(program.types.results.of(decorators), Function)
                found.functions.extend((f, False) for f in program.calls.functions(wrappers))
                if not decorators:
                    found.libraries.append(dotted)

    def _add_namesakes(self, found: Callees, file: File, func: int, method: Attribute) -> None:
        """The receiver is not known, or the attribute holds a callable that is not."""
        program, name = self._program, method.name
        target = program.types.members.of_attribute(file, func)
        if not target.unknown:
            if any(program.kind(symbol) not in ("method", "function") for symbol in target.symbols):
                found.libraries.append("")
            elif not target.symbols:
                _add_external(found, target.outside, name)
            return
        functions, is_all = self._namesakes(name)
        slots = {self._first_definer(function) for function in functions}
        is_definite = len(slots) == 1 and name not in METHODS
        found.functions.extend((function, is_definite) for function in functions)
        if name in METHODS:
            found.summaries.append(METHODS[name])
        if not is_all or not (name in METHODS or (functions and name not in DUCK_METHODS)):
            found.libraries.append("")
        elif name not in METHODS and (owner := program.library.owner_of(name)):
            found.libraries.append(owner)

    def _find_namesakes(self, name: str) -> tuple[list[Function], bool]:
        """The methods of a name, and whether the project has no other callable members of it."""
        program = self._program
        if (methods := program.calls.methods_named(name)) is None:
            return [], False
        has_others = name not in METHODS and program.has_member_named(
            name, lambda member: program.kind(member) != "method"
        )
        return program.calls.functions(methods), not has_others

    def _first_definer(self, method: Function) -> Class:
        owner = Class(method.file, method.file.enclosing(method.scope))
        above = self._program.hierarchy.ancestry(owner).classes if method.bound else ()
        return next((cls for cls in reversed(above) if cls.defines(method.body.name)), owner)


def _unless(names: frozenset[str], text: Spelling) -> Iterator[tuple[AccessPath, Spelling]]:
    if text.before not in names:
        yield (), text


def _add_external(found: Callees, dotted: str, method: str) -> None:
    if dotted in FUNCTIONS:
        found.summaries.append(FUNCTIONS[dotted])
        return
    if method in METHODS:
        found.summaries.append(METHODS[method])
    is_standard = dotted.partition(".")[0] in sys.stdlib_module_names
    is_function = dotted.count(".") == 1  # `os.remove` is no method of a list
    if method not in METHODS or is_function or not (is_standard or METHODS[method] == ()):
        found.libraries.append(dotted)


def _escapes(node: Node, call: int, libraries: Iterable[str]) -> Iterator[Outcome]:
    for dotted in dict.fromkeys(libraries):
        unknown = f"`{node.file.last_name(call) or 'a callable'}`, which is not known"
        yield to_library(node, dotted, call) if dotted else escape_at(node, unknown, by=call)


def _taking(parameters: Sequence[Parameter], given: Given) -> list[Parameter]:
    by_kind = {kind: [p for p in parameters if p.kind == kind] for kind in ("*", "**")}
    if given.position is None:
        named = [p for p in parameters if p.kind in ("either", "keyword")]
        if not given.keyword:
            return named + by_kind["**"]
        return [p for p in named if p.name == given.keyword] or by_kind["**"]
    later = [p for p in parameters if p.kind in ("positional", "either")][given.position :]
    return later + by_kind["*"] if given.is_spread else later[:1] or by_kind["*"]


def _only(values: Values, kind: type | UnionType) -> Values:
    return frozenset(value for value in values if isinstance(value, kind))


def _is_star(file: File, index: int) -> bool:
    return type(expr := file.expr(index)) is Derived and expr.how == "star"


def _parametrized(node: Node, mark: int, naming: int) -> Iterator[Outcome]:
    """pytest hands each row's values to the test's parameters."""
    file, row = node.file, node.path[1:]
    listed = [naming, *getattr(file.expr(naming), "items", ())]
    names = " ".join(filter(None, map(file.text, listed))).replace(",", " ").split()
    tests = [Function(file, n) for n, scope in enumerate(file.scopes) if mark in scope.decorators]
    if not (node.path and tests and names and tests[0].body.kind == "function"):
        yield to_library(node, "pytest.mark.parametrize", mark)
        return
    if len(names) > 1 and row:
        column = row[0].slot
        names, row = names[column : column + 1] if isinstance(column, int) else names, row[1:]
    for name in names:
        yield from map(Edge, parameter_nodes(tests[0], name, row))
