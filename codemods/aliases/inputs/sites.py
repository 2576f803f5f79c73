"""Where a file declares a flag or reads an environment variable, and how an alias goes there."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from codemods.aliases.inputs import templates
from codemods.aliases.source import Definition, Function, Source, last_name

_READING_METHODS = ("get", "pop", "setdefault")

# below: a statement after the node. above: a decorator over it. around: a call that wraps it.
Placement = Literal["below", "above", "around"]


@dataclass(frozen=True)
class Site:
    helper: str
    placement: Placement
    node: ast.stmt | ast.expr
    whole: ast.stmt | ast.expr  # the declaration or the read
    names: tuple[str, ...]  # those that are written out
    is_computed: bool = False  # so it may have others
    subject: ast.expr | None = None  # the parser or app, unless the node is wrapped

    @property
    def form(self) -> Literal["flag", "environment"]:
        return "environment" if self.helper == templates.ENVIRONMENT else "flag"


def sites(source: Source) -> list[Site]:
    """In an order that neither a rename nor a new alias changes."""
    top = (node for node in source.tree.body if getattr(node, "name", "") not in templates.HELPERS)
    nodes = [node for statement in top for node in _in_order(statement)]
    found = [site for node in nodes for site in _variables(node)]
    if "add_argument" in source.text:
        found += _argparse_flags(source, nodes)
    if "click" in source.text:
        found += _click_flags(nodes)
    if "typer" in source.text:
        found += _typer_flags(nodes)
    return found


def _in_order(node: ast.AST) -> Iterator[ast.AST]:
    """Depth first, so that wrapping a node moves no other."""
    waiting = [node]
    while waiting:
        yield (part := waiting.pop())
        waiting += reversed(list(ast.iter_child_nodes(part)))


def unwrapped(node: ast.expr) -> ast.expr:
    """What stands inside the aliases that wrap an expression."""
    while isinstance(node, ast.Call) and last_name(node.func) in templates.HELPERS and node.args:
        node = node.args[3] if len(node.args) > 3 else node.args[len(node.args) > 1]
    return node


def _variables(node: ast.AST) -> Iterator[Site]:
    key = None
    match node:
        case ast.Call(ast.Attribute(table, method), [first, *_]) if _is_environ(table):
            key = first if method in _READING_METHODS else None
        case ast.Call(ast.Name("getenv") | ast.Attribute(attr="getenv"), args, keywords):
            key = next(iter([*args, *(word.value for word in keywords if word.arg == "key")]), None)
        case (
            ast.Subscript(table, first, ast.Load() | ast.Del())
            | ast.AugAssign(ast.Subscript(table, first))
            | ast.Compare(first, [ast.In() | ast.NotIn()], [table])
        ) if _is_environ(table):
            key = first
    if key and not isinstance(key, ast.Starred) and isinstance(node, ast.stmt | ast.expr):
        names = _strings([unwrapped(key)])
        yield Site(templates.ENVIRONMENT, "around", key, node, names, is_computed=not names)


def _is_environ(node: ast.expr) -> bool:
    return isinstance(node, ast.Name | ast.Attribute) and last_name(node) == "environ"


def _strings(arguments: list[ast.expr]) -> tuple[str, ...]:
    values = (node.value for node in arguments if isinstance(node, ast.Constant))
    return tuple(value for value in values if isinstance(value, str))


def _is_path(node: ast.expr) -> bool:
    """Whether evaluating it again gives the same object."""
    return isinstance(node, ast.Name) or (isinstance(node, ast.Attribute) and _is_path(node.value))


def _argparse_flags(source: Source, nodes: list[ast.AST]) -> Iterator[Site]:
    whole = {unwrapped(node.value): node for node in nodes if isinstance(node, ast.Expr)}
    shorthands = {  # as after `add = parser.add_argument`
        last_name(node.targets[0])
        for node in nodes
        if isinstance(node, ast.Assign) and getattr(node.value, "attr", "") == "add_argument"
    }
    for node in (node for node in nodes if isinstance(node, ast.Call) and node.args):
        names, line = _strings(node.args), whole.get(node)
        is_computed = len(names) < len(node.args)
        match node.func:
            case ast.Attribute(parser, "add_argument") if _is_of_parser(source, node, parser):
                if line and _is_path(parser) and source.stands_alone(line):
                    yield Site(templates.ARGPARSE, "below", line, node, names, is_computed, parser)
                else:
                    yield Site(templates.ARGPARSE, "around", node, node, names, is_computed)
            case ast.Name(name) if name in shorthands and "argparse" in source.text:
                yield Site(templates.ARGPARSE, "around", node, node, names, is_computed)


def _is_of_parser(source: Source, call: ast.Call, receiver: ast.expr) -> bool:
    """Selenium's options have a method of this name too, which takes one string."""
    name = last_name(receiver).lower()
    if call.keywords or call.args[1:] or "parser" in name or "group" in name:
        return True
    return "argparse" in source.text and "option" not in name


def _click_flags(nodes: list[ast.AST]) -> Iterator[Site]:
    decorators = {
        one for node in nodes if isinstance(node, Definition) for one in node.decorator_list
    }
    spellings = _spellings(nodes, "option", ("click", "rich_click", "asyncclick"))
    for node in nodes:
        if isinstance(node, ast.Call) and _is_path(node.func):
            if ast.unparse(node.func) in spellings:
                placement: Placement = "above" if node in decorators else "around"
                is_computed = len(_strings(node.args)) < len(node.args)
                yield Site(templates.CLICK, placement, node, node, _flags(node.args), is_computed)


def _spellings(nodes: list[ast.AST], name: str, modules: tuple[str, ...]) -> set[str]:
    """How the file's imports let it spell a name of one of these modules."""
    found = set()
    for node in nodes:
        if isinstance(node, ast.Import):
            found |= {f"{a.asname or a.name}.{name}" for a in node.names if a.name in modules}
        elif isinstance(node, ast.ImportFrom) and node.module in modules:
            found |= {a.asname or name for a in node.names if a.name == name}
    return found


def _flags(arguments: list[ast.expr]) -> tuple[str, ...]:
    parts = (part.strip() for text in _strings(arguments) for part in text.split("/"))
    return tuple(part for part in parts if part.startswith("-"))


def _typer_flags(nodes: list[ast.AST]) -> Iterator[Site]:
    functions = [node for node in nodes if isinstance(node, Function)]
    runners = _spellings(nodes, "run", ("typer",))
    imports = (node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom))
    is_imported = any("typer" in ast.unparse(node).replace(",", " ").split() for node in imports)
    for function in functions if is_imported else ():
        for call in function.decorator_list:
            match call:
                case ast.Call(ast.Attribute(app, "command" | "callback")) if _is_path(app):
                    names = tuple(_options(function))
                    yield Site(templates.TYPER, "above", call, call, names, subject=app)
    for node in nodes:
        match node:
            case ast.Call(run, [ast.Name(name)]) if ast.unparse(unwrapped(run)) in runners:
                names = tuple(flag for f in functions if f.name == name for flag in _options(f))
                yield Site(templates.TYPER_RUN, "around", run, node, names)


def _options(function: Function) -> Iterator[str]:
    """The flags that typer makes of a function's parameters."""
    args = function.args
    positional = [*args.posonlyargs, *args.args]
    defaults = [None] * (len(positional) - len(args.defaults)) + [*args.defaults, *args.kw_defaults]
    for arg, default in zip([*positional, *args.kwonlyargs], defaults, strict=True):
        parts = [default, *(ast.walk(arg.annotation) if arg.annotation else ())]
        calls = {last_name(part): part for part in parts if isinstance(part, ast.Call)}
        if "Argument" not in calls and (default or "Option" in calls):
            named = _flags(calls["Option"].args) if "Option" in calls else ()
            yield from named or ["--" + arg.arg.lower().replace("_", "-")]
