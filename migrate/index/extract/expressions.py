"""Expressions and assignment targets to rows of the table."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from migrate.index.extract import embedded
from migrate.index.extract.builder import Builder, Guard, end_of, start_of
from migrate.index.facts import (
    NONE,
    OPAQUE,
    SCALAR,
    SLICE,
    Attribute,
    Call,
    ContainerLiteral,
    Definition,
    Derived,
    Keyword,
    Mapping,
    Name,
    Operation,
    Parameter,
    ParameterKind,
    Subscript,
    Template,
    Text,
    TextRole,
    integer,
    integer_of,
)

_MESSAGE_CALLS = frozenset(
    {"print", "warn", "warning", "info", "debug", "error", "exception", "critical", "log"}
    | {"skip", "fail", "xfail", "echo", "deprecated", "info_once", "warning_once"}
)
_MESSAGE_KEYWORDS = frozenset({"help", "description", "reason", "msg", "message", "doc"})
# Subscripts that hold types even outside an annotation, as in an alias or a base class.
_GENERICS = frozenset(
    {"Optional", "Union", "List", "Dict", "Set", "FrozenSet", "Tuple", "Type", "Callable"}
    | {"Iterable", "Iterator", "Sequence", "Mapping", "Awaitable", "Generator", "Annotated"}
    | {"list", "dict", "set", "frozenset", "tuple", "type"}
)
_TYPE_FIRST_CALLS = frozenset({"cast", "ForwardRef"})
_OPERATORS: dict[type, Any] = {ast.Add: "+", ast.Mod: "%", ast.BitOr: "|"}
_COMPARISONS: dict[type, Any] = {ast.Eq: "==", ast.NotEq: "==", ast.In: "in", ast.NotIn: "in"}
_DISPLAYS: dict[type, Any] = {ast.List: "list", ast.Tuple: "tuple", ast.Set: "set"}
_COMPREHENSIONS: dict[type, Any] = {
    ast.ListComp: "list",
    ast.SetComp: "set",
    ast.GeneratorExp: "generator",
}


def last_name(node: ast.AST) -> str:
    """`c` for both `c` and `a.b.c`."""
    if type(node) is ast.Attribute:
        return node.attr
    return node.id if type(node) is ast.Name else ""


def visit(b: Builder, node: Any) -> int:
    return _VISITORS[type(node)](b, node)


def visit_all(b: Builder, nodes: list[ast.expr]) -> list[int]:
    found = []
    for node in nodes:
        found.append(_VISITORS[type(node)](b, node))
    return found


def visit_as(b: Builder, node: ast.AST, role: TextRole) -> int:
    outer, b.role = b.role, role
    index = _VISITORS[type(node)](b, node)
    b.role = outer
    return index


def annotation(b: Builder, node: ast.expr | None) -> int:
    return OPAQUE if node is None else visit_as(b, node, "annotation")


def condition(b: Builder, node: ast.expr) -> tuple[list[Guard], list[Guard]]:
    """Visit a test; return what it tells when it holds, and when it fails."""
    if type(node) is ast.UnaryOp and type(node.op) is ast.Not:
        holds, fails = condition(b, node.operand)
        return fails, holds
    if type(node) is ast.BoolOp:
        is_and, outer, passed = type(node.op) is ast.And, b.open_block(), []
        for value in node.values:
            if guards := condition(b, value)[not is_and]:
                passed += guards
                b.guard(guards)
        b.close_block(outer)
        return (passed, []) if is_and else ([], passed)
    index = visit(b, node)
    if type(node) is ast.Call and type(call := b.exprs[index]) is Call:
        called, func = last_name(node.func), b.exprs[max(call.func, 0)]
        if called == "isinstance" and len(call.args) == 2:
            return [(call.args[0], "guard", call.args[1])], []
        if called in ("startswith", "endswith") and type(func) is Attribute and len(call.args) == 1:
            return [(func.value, "affix", index)], []
    return [], []


def _operands(b: Builder, node: ast.AST) -> int:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.expr):
            visit(b, child)
    return OPAQUE


def _name(b: Builder, node: ast.Name) -> int:
    name, exprs = node.id, b.exprs
    index = len(exprs)
    exprs.append(Name(name, node.lineno << 32 | node.col_offset, b.scope))
    b.names[name].append(index)
    return index


def _attribute(b: Builder, node: Any, stored: int | None = None) -> int:
    inner, name, exprs = node.value, node.attr, b.exprs
    value = _VISITORS[type(inner)](b, inner)
    column = node.end_col_offset - len(name)
    at = node.end_lineno << 32 | (column if column > 0 else 0)
    if not b.is_ascii:
        at = b.word_before(node.end_lineno << 32 | node.end_col_offset)
    index = len(exprs)
    exprs.append(Attribute(value, name, at, stored))
    b.attributes[name].append(index)
    return index


def _call(b: Builder, node: ast.Call) -> int:
    outer, callee = b.role, node.func
    called = last_name(callee)
    # A message's text may pass through `format`; the arguments of any other call are data.
    formats = outer == "message" and (called == "format" or called[:1].isupper())
    b.role = "message" if formats else "data"
    func = _VISITORS[type(callee)](b, callee)
    if called in _MESSAGE_CALLS:
        b.role = "message"
    if not node.args:
        args = []
    elif called in _TYPE_FIRST_CALLS:
        args = [annotation(b, node.args[0]), *visit_all(b, node.args[1:])]
    elif called == "TypeVar":
        args = [visit(b, node.args[0]), *(annotation(b, arg) for arg in node.args[1:])]
    else:
        args = visit_all(b, node.args)
    named = keywords(b, node.keywords, called) if node.keywords else ()
    b.role = outer
    index = add_call(b, func, args, node.lineno << 32 | node.col_offset, named)
    if called in embedded.CLASS_FACTORIES:
        return embedded.made_class(b, node, index)
    return index


def add_call(b: Builder, func: int, args: list[int], at: int, named: tuple[Keyword, ...]) -> int:
    index = len(b.exprs)
    b.exprs.append(Call(func, args, at, named))
    for keyword in named:
        b.keywords[keyword.name or "**"].append(index)
    return index


def keywords(b: Builder, nodes: list[ast.keyword], called: str = "") -> tuple[Keyword, ...]:
    found = []
    for node in nodes:
        name, given = node.arg, node.value
        if name in _MESSAGE_KEYWORDS:
            value = visit_as(b, given, "message")
        elif name is None:  # the keys of `**{...}` are keywords, even in a message
            value = visit_as(b, given, "data")
        elif called == "TypeVar":
            value = annotation(b, given)
        else:
            value = _VISITORS[type(given)](b, given)
        found.append(Keyword(name, value, node.lineno << 32 | node.col_offset))
    return tuple(found)


def _constant(b: Builder, node: ast.Constant) -> int:
    value = node.value
    if type(value) is str:
        if b.role == "annotation" and (parsed := embedded.quoted_type(b, node, value)):
            return visit(b, parsed)
        return _text(b, value, node)
    if type(value) is int:
        return integer(value)
    if type(value) is bytes and value.isascii() and value.decode().isidentifier():
        return _text(b, value.decode(), node)  # `decode` makes a name of it
    if type(value) is bytes and b"import " in value:  # it may be a script
        _text(b, value.decode(errors="replace"), node)
    return NONE if value is None else SCALAR


def _text(b: Builder, value: str, node: ast.expr) -> int:
    if not value.isascii():
        value = value.encode("utf-8", "replace").decode()  # lone surrogates cannot be stored
    index = len(b.exprs)
    b.exprs.append(Text(value, start_of(node), end_of(node), b.role))
    b.texts.append(index)
    return index


def _template(b: Builder, node: Any) -> int:
    parts = []
    for part in node.values:
        if type(part) is ast.Constant:
            parts.append(_text(b, str(part.value), node))
        else:
            parts.append(visit_as(b, part.value, "data"))
            if part.format_spec is not None:
                visit(b, part.format_spec)
    return b.add(Template(parts))


def _subscript(b: Builder, node: ast.Subscript, stored: int | None = None) -> int:
    value, inner, base = visit(b, node.value), node.slice, last_name(node.value)
    at = node.lineno << 32 | node.col_offset
    if type(inner) is ast.Slice and inner.step is None:
        ends = [
            NONE if end is None else visit_as(b, end, "data") for end in (inner.lower, inner.upper)
        ]
        return b.add(Subscript(value, SLICE, at, stored, tuple(ends)))
    typed = base in _GENERICS or (b.role == "annotation" and base != "Literal")
    if base == "Annotated" and type(inner) is ast.Tuple and inner.elts:
        items = [annotation(b, inner.elts[0]), *(visit_as(b, e, "data") for e in inner.elts[1:])]
        index = b.add(ContainerLiteral("tuple", items))
    else:
        index = visit_as(b, inner, "annotation" if typed else "data")
    return b.add(Subscript(value, index, at, stored))


def _slice(b: Builder, node: ast.Slice) -> int:
    for part in (node.lower, node.upper, node.step):
        if part is not None:
            visit(b, part)
    return SLICE


def _binary(b: Builder, node: ast.BinOp) -> int:
    left, right = visit(b, node.left), visit(b, node.right)
    op = _OPERATORS.get(type(node.op), "*")
    return OPAQUE if op == "*" and left < 0 and right < 0 else b.add(Operation(op, [left, right]))


def _compare(b: Builder, node: ast.Compare) -> int:
    outer, b.role = b.role, "data"
    operands = visit_all(b, [node.left, *node.comparators])
    b.role = outer
    if op := _COMPARISONS.get(type(node.ops[0])):
        b.add(Operation(op, operands))
    return SCALAR


def _unary(b: Builder, node: ast.UnaryOp) -> int:
    operand = visit(b, node.operand)
    if type(node.op) is ast.USub and (number := integer_of(operand)) is not None:
        return integer(-number)
    return SCALAR if operand < NONE or type(node.op) is ast.Not else OPAQUE


def _either(b: Builder, node: ast.BoolOp) -> int:
    return b.add(Operation("or", visit_all(b, node.values)))


def _conditional(b: Builder, node: ast.IfExp) -> int:
    visit_as(b, node.test, "data")
    return b.add(Operation("or", [visit(b, node.body), visit(b, node.orelse)]))


def _display(b: Builder, node: ast.List | ast.Tuple | ast.Set) -> int:
    return b.add(ContainerLiteral(_DISPLAYS[type(node)], visit_all(b, node.elts)))


def _mapping(b: Builder, node: ast.Dict) -> int:
    keys: list[int | None] = []
    values = []
    for key, value in zip(node.keys, node.values, strict=True):
        keys.append(None if key is None else visit(b, key))
        values.append(visit(b, value))
    return b.add(Mapping(keys, values))


def _starred(b: Builder, node: ast.Starred) -> int:
    return b.add(Derived("star", visit(b, node.value)))


def _comprehension(b: Builder, node: Any) -> int:
    first = visit_as(b, node.generators[0].iter, "data")  # only this is read outside
    role, b.role = b.role, "data"
    _, outer = b.open_scope("comprehension", "", start_of(node), node.lineno, node.end_lineno)
    for number, clause in enumerate(node.generators):
        source = visit(b, clause.iter) if number else first
        assign(b, clause.target, b.add(Derived("element", source)))
        for test in clause.ifs:
            b.guard(condition(b, test)[0])
    made: Mapping | ContainerLiteral
    if type(node) is ast.DictComp and node.value is None:  # `{**d for ...}`
        made = Mapping([None], [visit(b, node.key)])
    elif type(node) is ast.DictComp:
        made = Mapping([visit(b, node.key)], [visit(b, node.value)])
    else:
        element = visit(b, node.elt)
        kind = _COMPREHENSIONS[type(node)]
        made = ContainerLiteral(kind, [element])
    b.close_scope(outer)
    b.role = role
    return b.add(made)


def _walrus(b: Builder, node: ast.NamedExpr) -> int:
    value = visit(b, node.value)
    home = inner = b.scope
    while b.scopes[home].kind == "comprehension":
        home = b.scopes[home].parent
    if home != inner:
        scope = b.scopes[inner]
        scope.outer = {**(scope.outer or {}), node.target.id: home}
    # It may stand in a branch of the expression, so it hides no earlier binding.
    outer = b.open_block()
    if home != inner and (meant := (b.scopes[home].outer or {}).get(node.target.id)) is not None:
        b.scopes[inner].outer = {**(b.scopes[inner].outer or {}), node.target.id: meant}
    b.bind(node.target.id, "assign", start_of(node.target), value)
    b.close_block(outer)
    return value


def _lambda(b: Builder, node: ast.Lambda) -> int:
    defaults = parameter_defaults(b, node.args)
    _, outer = b.open_scope("lambda", "", start_of(node), node.lineno, node.end_lineno or 0)
    bind_parameters(b, node.args, defaults, {})
    b.here.returned = (visit_as(b, node.body, "data"),)
    return b.add(Definition(b.close_scope(outer)))


def _await(b: Builder, node: ast.Await) -> int:
    return visit(b, node.value)


def _yield(b: Builder, node: ast.Yield | ast.YieldFrom) -> int:
    value = NONE if node.value is None else visit(b, node.value)
    if type(node) is ast.YieldFrom:
        value = b.add(Derived("element", value))
    b.here.yielded += (value,)
    return OPAQUE


def all_parameters(args: ast.arguments) -> list[tuple[ast.arg, ParameterKind]]:
    found: list[tuple[ast.arg, ParameterKind]] = [(a, "either") for a in args.args]
    if args.posonlyargs:
        found[:0] = [(a, "positional") for a in args.posonlyargs]
    if args.vararg:
        found.append((args.vararg, "*"))
    if args.kwonlyargs:
        found += [(a, "keyword") for a in args.kwonlyargs]
    if args.kwarg:
        found.append((args.kwarg, "**"))
    return found


def parameter_defaults(b: Builder, args: ast.arguments) -> dict[str, int]:
    if not args.defaults and not args.kw_defaults:
        return {}
    positional = args.posonlyargs + args.args
    pairs = [
        *zip(positional[len(positional) - len(args.defaults) :], args.defaults, strict=True),
        *zip(args.kwonlyargs, args.kw_defaults, strict=True),
    ]
    return {arg.arg: visit(b, default) for arg, default in pairs if default is not None}


def bind_parameters(
    b: Builder, args: ast.arguments, defaults: dict[str, int], annotations: dict[str, int]
) -> None:
    parameters = []
    for arg, kind in all_parameters(args):
        name = arg.arg
        default = defaults.get(name)
        parameters.append(Parameter(name, kind, default))
        value = OPAQUE if default is None else default
        b.bind(name, "parameter", start_of(arg), value, annotations.get(name, OPAQUE))
    b.here.parameters = tuple(parameters)


def assign(b: Builder, target: ast.expr, value: int, declared: int = OPAQUE) -> None:
    if type(target) is ast.Name:
        b.bind(target.id, "assign", start_of(target), value, declared)
    elif type(target) is ast.Attribute:
        index = _attribute(b, target, value)
        stored = b.exprs[index]
        assert type(stored) is Attribute
        stored.annotation = declared
        if type(target.value) is ast.Name:
            _note_own_attribute(b, target.value.id, target.attr, index)
        b.narrow(index, "assign", value)
    elif type(target) is ast.Subscript:
        _subscript(b, target, value)
    elif isinstance(target, ast.Tuple | ast.List):
        shift = 0  # after a star, parts count from the end
        for number, item in enumerate(target.elts):
            if type(item) is ast.Starred:
                shift = len(target.elts)
                element = b.add(Derived("element", value, number, number + 1 - shift))
                assign(b, item.value, b.add(ContainerLiteral("list", [element])))
            else:
                assign(b, item, b.add(Derived("part", value, number - shift)))


def _note_own_attribute(b: Builder, receiver: str, name: str, index: int) -> None:
    scope = b.here
    while receiver not in scope.bindings and scope.parent > 0:
        scope = b.scopes[scope.parent]
    if scope.kind != "function" or not scope.parameters or scope.parameters[0].name != receiver:
        return
    owner = b.scopes[scope.parent]
    if owner.kind == "generic":
        owner = b.scopes[owner.parent]
    if owner.kind == "class" and all(b.path_of(d) != "staticmethod" for d in scope.decorators):
        if owner.attributes is None:
            owner.attributes = {}
        owner.attributes.setdefault(name, []).append(index)


_VISITORS: dict[type, Callable[[Builder, Any], int]] = defaultdict(lambda: _operands)
_VISITORS |= {
    ast.Name: _name,
    ast.Attribute: _attribute,
    ast.Call: _call,
    ast.Constant: _constant,
    ast.JoinedStr: _template,
    ast.Subscript: _subscript,
    ast.Slice: _slice,
    ast.BinOp: _binary,
    ast.Compare: _compare,
    ast.UnaryOp: _unary,
    ast.BoolOp: _either,
    ast.IfExp: _conditional,
    ast.Dict: _mapping,
    ast.DictComp: _comprehension,
    ast.Starred: _starred,
    ast.NamedExpr: _walrus,
    ast.Lambda: _lambda,
    ast.Await: _await,
    ast.Yield: _yield,
    ast.YieldFrom: _yield,
    **dict.fromkeys(_DISPLAYS, _display),
    **dict.fromkeys(_COMPREHENSIONS, _comprehension),
}
