"""Statements to scopes, bindings and imports."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from typing import Any

from migrate.index.extract import embedded, own_aliases
from migrate.index.extract.builder import Builder, Guard, end_of, start_of
from migrate.index.extract.expressions import (
    add_call,
    all_parameters,
    annotation,
    assign,
    bind_parameters,
    condition,
    keywords,
    last_name,
    parameter_defaults,
    visit,
    visit_all,
    visit_as,
)
from migrate.index.facts import (
    NONE,
    OPAQUE,
    Attribute,
    Binding,
    Derived,
    Facts,
    Import,
    Operation,
    Statement,
)
from migrate.syntax.newer import TYPE_ALIAS

_LEAVES = (ast.Return, ast.Raise, ast.Continue, ast.Break)


def extract(tree: ast.Module, code: str) -> Facts:
    if any(sign in code for sign in own_aliases.SIGNS):
        own_aliases.simplify(tree)
    builder = Builder(code)
    _run(builder, tree.body)
    return builder.finish()


def _run(b: Builder, body: Iterable[ast.stmt]) -> None:
    if b.here.kind not in ("module", "class"):
        for node in body:
            _VISITORS[type(node)](b, node)
        return
    parent = len(b.statements) - 1
    while parent >= 0 and b.statements[parent].last >= 0:
        parent = b.statements[parent].parent
    for node in body:
        kind = type(node).__name__
        lines = _first_line(node), node.end_lineno or 0
        statement = Statement(kind, b.scope, parent, *lines, node.col_offset, len(b.exprs), -1)
        statement.typing_only = is_for_type_checkers(node)
        b.statements.append(statement)
        _VISITORS[type(node)](b, node)
        statement.last = len(b.exprs)


def _first_line(node: ast.stmt) -> int:
    decorators = getattr(node, "decorator_list", None)
    return int(decorators[0].lineno) if decorators else node.lineno


def _block(b: Builder, body: list[ast.stmt], guards: Iterable[Guard] = ()) -> None:
    if body:
        outer = b.open_block()
        if guards:
            b.guard(guards)
        _run(b, body)
        b.close_block(outer)


def is_for_type_checkers(node: ast.AST) -> bool:
    """Whether it is an `if TYPE_CHECKING:` with no `else`."""
    return type(node) is ast.If and not node.orelse and last_name(node.test) == "TYPE_CHECKING"


def _if(b: Builder, node: ast.If) -> None:
    holds, fails = condition(b, node.test)
    imported = len(b.imports)
    _block(b, node.body, holds)
    if len(b.imports) > imported and is_for_type_checkers(node):
        starts = set(map(start_of, node.body))
        for entry in b.imports[imported:]:
            entry.typing_only |= entry.start in starts
    _block(b, node.orelse, fails)
    if not node.orelse and isinstance(node.body[-1], _LEAVES):
        b.guard(fails)


def _assert(b: Builder, node: ast.Assert) -> None:
    b.here.acts = True
    holds, _ = condition(b, node.test)
    if node.msg is not None:
        visit_as(b, node.msg, "message")
    b.guard(holds)


def _for(b: Builder, node: ast.For) -> None:
    element = b.add(Derived("element", visit(b, node.iter)))
    outer = b.open_block()
    assign(b, node.target, element)
    _run(b, node.body)
    b.close_block(outer)
    b.here.loops += ((element, len(b.exprs)),)
    _block(b, node.orelse)


def _while(b: Builder, node: ast.While) -> None:
    start = len(b.exprs)
    holds, _ = condition(b, node.test)
    _block(b, node.body, holds)
    b.here.loops += ((start, len(b.exprs)),)
    _block(b, node.orelse)


def _with(b: Builder, node: ast.With) -> None:
    for item in node.items:
        entered = b.add(Derived("enter", visit(b, item.context_expr)))
        if item.optional_vars is not None:
            assign(b, item.optional_vars, entered)
    _block(b, node.body)


def _try(b: Builder, node: ast.Try) -> None:
    _block(b, node.body)
    for handler in node.handlers:
        outer = b.open_block()
        if handler.type is not None:
            caught = b.add(Derived("instance", visit(b, handler.type)))
            if handler.name:
                at = b.find_word(handler.name, end_of(handler.type))
                b.bind(handler.name, "assign", at, caught)
        _run(b, handler.body)
        b.close_block(outer)
    _block(b, node.orelse)
    _block(b, node.finalbody)


def _match(b: Builder, node: ast.Match) -> None:
    subject = visit(b, node.subject)
    plain = ast.MatchValue | ast.MatchSingleton | ast.MatchOr | ast.MatchAs
    patterns = (part for case in node.cases for part in ast.walk(case.pattern))
    if any(isinstance(one, ast.pattern) and not isinstance(one, plain) for one in patterns):
        b.add(Derived("pattern", subject))
    for case in node.cases:
        outer = b.open_block()
        _pattern(b, case.pattern, subject)
        if case.guard is not None:
            visit(b, case.guard)
        _run(b, case.body)
        b.close_block(outer)


def _pattern(b: Builder, node: ast.pattern, subject: int) -> int:
    """Bind a pattern's captures; return what is known of the value that it matches."""
    match node:
        case ast.MatchValue():
            b.add(Operation("==", [subject, visit(b, node.value)]))
        case ast.MatchClass():
            subject = b.add(Derived("instance", visit(b, node.cls)))
            after = end_of(node.cls)
            for inner in node.patterns:
                _pattern(b, inner, OPAQUE)
                after = end_of(inner)
            for name, inner in zip(node.kwd_attrs, node.kwd_patterns, strict=True):
                member = b.add(Attribute(subject, name, b.find_word(name, after)))
                b.attributes[name].append(member)
                _pattern(b, inner, member)
                after = end_of(inner)
        case ast.MatchMapping():
            for key, inner in zip(node.keys, node.patterns, strict=True):
                b.add(Operation("in", [visit(b, key), subject]))
                _pattern(b, inner, OPAQUE)
            if node.rest:
                after = end_of(node.patterns[-1]) if node.patterns else start_of(node)
                b.bind(node.rest, "assign", b.find_word(node.rest, after), OPAQUE)
        case ast.MatchSequence():
            for inner in node.patterns:
                _pattern(b, inner, OPAQUE)
        case ast.MatchOr():
            outer = b.open_block()
            for inner in node.patterns:
                _pattern(b, inner, subject)
            b.block = outer  # left unclosed: no alternative's captures hide another's
        case ast.MatchStar(name=str(name)):
            b.bind(name, "assign", b.find_word(name, start_of(node)), OPAQUE)
        case ast.MatchAs(name=str(name)):
            after = start_of(node)
            if node.pattern is not None:
                subject, after = _pattern(b, node.pattern, subject), end_of(node.pattern)
            b.bind(name, "assign", b.find_word(name, after), subject)
    return subject


def _open_generic(b: Builder, node: Any) -> list[Binding] | None:
    parameters = getattr(node, "type_params", None)
    if not parameters:
        return None
    _, outer = b.open_scope("generic", "", start_of(node), node.lineno, node.end_lineno)
    for parameter in parameters:
        b.bind(parameter.name, "assign", b.find_word(parameter.name, start_of(parameter)), OPAQUE)
        annotation(b, getattr(parameter, "bound", None))
        annotation(b, getattr(parameter, "default_value", None))
    return outer


def _function(b: Builder, node: ast.FunctionDef) -> None:
    decorators = tuple(visit_all(b, node.decorator_list))
    defaults = parameter_defaults(b, node.args)
    generic = _open_generic(b, node)
    annotations = {arg.arg: annotation(b, arg.annotation) for arg, _ in all_parameters(node.args)}
    returns = annotation(b, node.returns)
    at = b.find_word(node.name, start_of(node) + 3)
    scope, outer = b.open_scope("function", node.name, at, _first_line(node), node.end_lineno or 0)
    scope.decorators, scope.returns = decorators, returns
    bind_parameters(b, node.args, defaults, annotations)
    _run(b, node.body)
    index = b.close_scope(outer)
    if generic is not None:
        b.close_scope(generic)
    b.bind(node.name, "function", at, index)


def _class(b: Builder, node: ast.ClassDef) -> None:
    decorators = tuple(visit_all(b, node.decorator_list))
    generic = _open_generic(b, node)
    bases = tuple(_base(b, base) for base in node.bases)
    named = keywords(b, node.keywords)
    metaclass = [keyword.value for keyword in named if keyword.name == "metaclass"]
    for keyword in named:  # these go to the metaclass and to the bases' `__init_subclass__`
        if keyword.name != "metaclass":
            hook = b.add(Attribute(bases[0] if bases else OPAQUE, "__init_subclass__", keyword.at))
            if metaclass:
                hook = b.add(Operation("or", [*metaclass, hook] if bases else metaclass))
            add_call(b, hook, [], keyword.at, (keyword,))
    at = b.find_word(node.name, start_of(node) + 5)
    scope, outer = b.open_scope("class", node.name, at, _first_line(node), node.end_lineno or 0)
    scope.decorators, scope.bases, scope.keywords = decorators, bases, named
    _run(b, node.body)
    index = b.close_scope(outer)
    if generic is not None:
        b.close_scope(generic)
    b.bind(node.name, "class", at, index)


def _base(b: Builder, node: ast.expr) -> int:
    return annotation(b, node) if type(node) is ast.Subscript else visit(b, node)


def _type_alias(b: Builder, node: Any) -> None:
    generic = _open_generic(b, node)
    value = annotation(b, node.value)
    if generic is not None:
        b.close_scope(generic)
    assign(b, node.name, value)


def _assign(b: Builder, node: ast.Assign) -> None:
    value = visit(b, node.value)
    for target in node.targets:
        assign(b, target, value)
        if b.here.kind == "class" and last_name(target) == "__slots__":
            for name, at in embedded.listed_names(b, node.value):
                b.bind(name, "declare", at, OPAQUE)


def _annotated(b: Builder, node: ast.AnnAssign) -> None:
    declared, target = annotation(b, node.annotation), node.target
    if node.value is None and type(target) is ast.Name:
        b.bind(target.id, "declare", start_of(target), OPAQUE, declared)
    elif last_name(node.annotation) == "TypeAlias":
        assign(b, target, annotation(b, node.value))
    else:
        assign(b, target, NONE if node.value is None else visit(b, node.value), declared)


def _augmented(b: Builder, node: ast.AugAssign) -> None:
    b.here.acts = True
    operands = [visit(b, node.target), visit(b, node.value)]
    value = b.add(Operation("|" if type(node.op) is ast.BitOr else "+", operands, True))
    if type(node.target) is ast.Name:
        assign(b, node.target, value)
    else:
        b.narrow(operands[0], "assign", value)


def _expression(b: Builder, node: ast.Expr) -> None:
    value = node.value
    if type(value) is not ast.Constant or type(value.value) is not str:
        visit(b, value)
        return
    visit_as(b, value, "docstring")
    if ">>>" in value.value and b.here.kind != "doctest":
        inner = b.scope
        b.enter(0)  # examples run in a copy of the module's globals
        _, outer = b.open_scope("doctest", "", start_of(node), node.lineno, node.end_lineno or 0)
        _run(b, embedded.doctest_statements(b, value))
        b.close_scope(outer)
        b.enter(inner)


def _return(b: Builder, node: ast.Return) -> None:
    if node.value is not None:
        b.here.returned += (visit(b, node.value),)


def _raise(b: Builder, node: ast.Raise) -> None:
    b.here.acts = True
    for part in (node.exc, node.cause):
        if part is not None:
            visit_as(b, part, "message")


def _delete(b: Builder, node: ast.Delete) -> None:
    b.here.acts = True
    targets = list(node.targets)
    for target in targets:
        if isinstance(target, ast.Tuple | ast.List):
            targets += target.elts
        elif type(target) is ast.Name:
            b.deletions.append(visit(b, target))
        else:
            visit(b, target)


def _import(b: Builder, node: ast.Import | ast.ImportFrom) -> None:
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            module, level, name = node.module or "", node.level, alias.name
        else:
            module, level, name = alias.name, 0, None
        at, now = start_of(alias), len(b.exprs)
        entry = Import(module, level, name, alias.asname, at, start_of(node), b.scope, now)
        entry.is_lazy = bool(getattr(node, "is_lazy", False))
        b.imports.append(entry)
        if alias.asname:
            at = b.word_before(end_of(alias))
        if name != "*":
            b.bind(entry.bound, "import", at, len(b.imports) - 1)


def _outer(b: Builder, node: ast.Global | ast.Nonlocal) -> None:
    at = start_of(node)
    for name in node.names:
        b.declare_outer(name, isinstance(node, ast.Global))
        at = b.find_word(name, at)
        b.add_name(name, at)
        at += len(name.encode())


_VISITORS: dict[type, Callable[[Builder, Any], None]] = {
    ast.Assign: _assign,
    ast.AnnAssign: _annotated,
    ast.AugAssign: _augmented,
    ast.Expr: _expression,
    ast.Return: _return,
    ast.Raise: _raise,
    ast.Delete: _delete,
    ast.Assert: _assert,
    ast.If: _if,
    ast.While: _while,
    ast.Match: _match,
    ast.ClassDef: _class,
    TYPE_ALIAS: _type_alias,
    **dict.fromkeys((ast.For, ast.AsyncFor), _for),
    **dict.fromkeys((ast.With, ast.AsyncWith), _with),
    **dict.fromkeys((ast.Try, ast.TryStar), _try),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef), _function),
    **dict.fromkeys((ast.Import, ast.ImportFrom), _import),
    **dict.fromkeys((ast.Global, ast.Nonlocal), _outer),
    **dict.fromkeys((ast.Pass, ast.Break, ast.Continue), lambda builder, node: None),
}
