"""Recognise aliases that people wrote: code that warns, and then hands over to the new name."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from codemods.aliases.handwritten.forwarding import forwarded_call, forwarding_fault, warning_fault
from codemods.aliases.handwritten.keywords import old_keywords
from codemods.aliases.source import (
    Definition,
    Function,
    Source,
    bindings,
    decorator_names,
    last_name,
    span,
    statements,
    without_docstring,
)
from codemods.aliases.spec import AliasSpec

_VERSION = re.compile(r"remov\w*\b[^\n]{0,24}?\b(?:in|at|with) (?:\w+ )?v?(\d+(?:\.\d+)*)", re.I)
_SIGN = re.compile("deprecat|FutureWarning", re.IGNORECASE)
# A decorator that deprecates only some arguments, as ours do, makes no alias of its function.
_MARK = re.compile("(?!.*(?:keyword|arg|param|field)).*deprecat", re.IGNORECASE)
_ACCESSORS = {"property", "setter", "deleter"}


@dataclass(frozen=True)
class HandWritten:
    spec: AliasSpec
    kind: str
    nodes: tuple[ast.stmt, ...]  # a property has up to three
    fault: str  # why using it may differ from using the new name; "" if it does not
    parameter: ast.arg | None = None  # of an old keyword that has one


def read_handwritten(source: Source) -> list[HandWritten]:
    found: list[HandWritten] = []
    for owner, body in source.namespaces:
        names = bindings(body) if owner else source.bindings
        for old, nodes in names.items():
            if old == "__getattr__" and not owner and isinstance(nodes[-1], ast.FunctionDef):
                found += _branches(source, nodes[-1])
            elif not old.endswith("__") and (alias := _alias(source, owner, old, nodes, names)):
                found.append(alias)
    for owner, node in source.definitions:
        found += _keywords(source, owner, node) if isinstance(node, Function) else ()
    return found


def _keywords(source: Source, owner: str, function: Function) -> Iterator[HandWritten]:
    for one in old_keywords(function):
        if calls := _warnings(one.warnings):
            faults = (one.fault, *(warning_fault(source, call, function) for call in calls))
            spec = AliasSpec("keyword", owner, one.old, one.new, _version(source, one.test))
            fault = next(filter(None, faults), "")
            yield HandWritten(spec, "keyword", (one.test,), fault, one.parameter)


def read_shim(source: Source, path: str) -> HandWritten | None:
    """A module that only warns, and imports everything from another one of its package."""
    *package, old = path.removesuffix(".py").split("/")
    new, lines = "", []
    for node in without_docstring(source.tree):
        match node:
            case ast.ImportFrom(str(module), [ast.alias("*")], level) if not new:
                *parents, new = module.split(".")
                is_tail = package[-len(parents) :] == parents  # with no parents: both are empty
                if not (is_tail if level == 0 else level == 1 and not parents):
                    return None
            case ast.ImportFrom("warnings" | "__future__"):
                pass
            case _:
                lines.append(node)
    if new in ("", old) or old == "__init__" or not (calls := _warnings(lines)):
        return None
    fault = next(filter(None, (warning_fault(source, call) for call in calls)), "")
    spec = AliasSpec("module", "", old, new, _version(source, lines[-1]))
    return HandWritten(spec, "module", tuple(source.tree.body), fault)


def _alias(
    source: Source,
    owner: str,
    old: str,
    nodes: Sequence[ast.stmt],
    names: dict[str, list[ast.stmt]],
) -> HandWritten | None:
    """Every binding of the name has to hand over to one and the same new name."""
    handovers = []
    for node in nodes:
        if (handover := _handover(source, owner, node, names)) is None:
            return None
        handovers.append(handover)
    kind, new, _ = handovers[0]
    if new == old or any(other != new for _, other, _ in handovers):
        return None
    if not owner and new not in names:
        return None
    spec = AliasSpec("member" if owner else "name", owner, old, new, _version(source, nodes[0]))
    fault = next((fault for _, _, fault in handovers if fault), "")
    if kind == "property" and not fault and _is_settable(new, names) and len(nodes) == 1:
        fault = f"it cannot be set, but {new} can"
    return HandWritten(spec, kind, tuple(nodes), fault)


def _is_settable(name: str, names: dict[str, list[ast.stmt]]) -> bool:
    getters = [node for node in names.get(name, ()) if isinstance(node, Function)]
    return not getters or any("setter" in decorator_names(node) for node in getters)


def _handover(
    source: Source, owner: str, node: ast.stmt, names: dict[str, list[ast.stmt]]
) -> tuple[str, str, str] | None:
    """The kind, the new name and the fault of a statement that is an alias."""
    match node:
        case ast.Assign([ast.Name()], ast.Call(ast.Call() as mark, [ast.Name(new)], [])) if (
            last_name(mark) == "deprecated"
        ):
            fault = "it marks the new name as deprecated too" if _is_class(new, names) else ""
            return "method" if owner else "function", new, fault or warning_fault(source, mark)
        case ast.ClassDef(bases=[ast.Name(new)]) if _marks(node) and _is_empty(node):
            return "class", new, f"it is a subclass, so a {new} is no instance of it"
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return _wrapper(source, owner, node, names)
    return None


def _is_class(name: str, names: dict[str, list[ast.stmt]]) -> bool:
    return any(isinstance(node, ast.ClassDef) for node in names.get(name, ()))


def _marks(node: Definition) -> list[ast.expr]:
    return [mark for mark in node.decorator_list if _MARK.match(last_name(mark))]


def _is_empty(node: ast.ClassDef) -> bool:
    return all(
        isinstance(line, ast.Pass)
        or (isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant))
        for line in node.body
    )


def _warnings(lines: Sequence[ast.stmt]) -> list[ast.expr] | None:
    """The calls, if these lines do nothing but warn of a deprecation."""
    calls = []
    for line in lines:
        match line:
            case ast.Import([ast.alias("warnings", None)]):
                continue
            case ast.Expr(ast.Call() as call) if _SIGN.search(ast.unparse(call)):
                calls.append(line.value)
            case _:
                return None
    return calls


def _wrapper(
    source: Source, owner: str, node: Function, names: dict[str, list[ast.stmt]]
) -> tuple[str, str, str] | None:
    body = without_docstring(node)
    calls = _warnings(body[:-1])
    if not body or calls is None or not (warnings := [*_marks(node), *calls]):
        return None
    is_accessor = bool(_ACCESSORS & set(decorator_names(node)))
    call = None if is_accessor else forwarded_call(body[-1])
    new = _sibling(_accessed(body[-1]) if is_accessor else call and call.func, owner, node)
    if not new:
        return None
    if not is_accessor and _has_other_role(node, names.get(new, ())):
        return None
    fault = next(filter(None, (warning_fault(source, call, node) for call in warnings)), "")
    if call is not None:
        fault = forwarding_fault(node, call, bool(owner), names.get(new, ())) or fault
        return "method" if owner else "function", new, fault
    return "property", new, _accessor_fault(node, body[-1]) or fault


def _has_other_role(node: Function, targets: Sequence[ast.stmt]) -> bool:
    """Whether a decorator of its own makes it more than a name: a route or a registered plugin."""
    shared = {ast.dump(d) for t in targets if isinstance(t, Function) for d in t.decorator_list}
    others = (d for d in node.decorator_list if d not in _marks(node) and ast.dump(d) not in shared)
    return any(last_name(other) not in ("classmethod", "staticmethod") for other in others)


def _accessed(line: ast.stmt) -> ast.expr | None:
    match line:
        case ast.Return(target) | ast.Assign([target]) | ast.Delete([target]):
            return target
    return None


def _accessor_fault(node: Function, line: ast.stmt) -> str:
    roles = [name for name in decorator_names(node) if "deprecat" not in name.lower()]
    match roles, line, node.args.args:
        case (["property"], ast.Return(), [_]) | (["deleter"], ast.Delete(), [_]):
            return ""
        case ["setter"], ast.Assign(value=ast.Name(value)), [_, given] if value == given.arg:
            return ""
    return "it does not pass the value on as it is"


def _sibling(target: ast.expr | None, owner: str, node: Function) -> str:
    """The name, if the expression is another name of the same module or class."""
    receivers = [arg.arg for arg in (*node.args.posonlyargs, *node.args.args)][:1]
    if "staticmethod" in decorator_names(node):
        receivers = []
    match target:
        case ast.Name(name) if not owner:
            return name
        case ast.Attribute(ast.Name(receiver), name) if owner and receiver in (owner, *receivers):
            return name
    return ""


def _branches(source: Source, hook: ast.FunctionDef) -> Iterator[HandWritten]:
    """`if name == "old": warn; return new`, in a module's `__getattr__`."""
    parameters = [arg.arg for arg in (*hook.args.posonlyargs, *hook.args.args)]
    for node in statements(hook.body):
        match node:
            case ast.If(
                ast.Compare(ast.Name(asked), [ast.Eq()], [ast.Constant(str(old))]),
                [*lines, ast.Return(ast.Name(new))],
                [],
            ) if [asked] == parameters and node in hook.body and (calls := _warnings(lines)):
                if new in source.bindings and old not in source.bindings:
                    faults = (warning_fault(source, call, hook) for call in calls)
                    spec = AliasSpec("name", "", old, new, _version(source, node))
                    yield HandWritten(spec, "name", (node,), next(filter(None, faults), ""))


def emptied_hook(source: Source, gone: set[ast.stmt]) -> ast.stmt | None:
    """The module's `__getattr__`, if without these branches it does nothing but raise."""
    for hook in source.bindings.get("__getattr__", ()):
        if isinstance(hook, ast.FunctionDef) and gone & set(hook.body):
            rest = [line for line in without_docstring(hook) if line not in gone]
            calls = (part for line in rest for part in ast.walk(line) if isinstance(part, ast.Call))
            if any(last_name(call) not in ("AttributeError", "format") for call in calls):
                return None
            match rest:
                case [ast.Raise(error)] | [ast.Assign(), ast.Raise(error)]:
                    return hook if last_name(error) == "AttributeError" else None
    return None


def _version(source: Source, node: ast.stmt) -> str:
    """The version that its message, docstring or comments say it will be removed in."""
    strings = (part.value for part in ast.walk(node) if isinstance(part, ast.Constant))
    lines = source.lines[source.top(node) - 1 : span(node)[1]]
    texts = [*(text for text in strings if isinstance(text, str)), *lines]
    return next((found[1] for text in texts if (found := _VERSION.search(text))), "")
