"""Whether a hand-written wrapper does what its target does, and nothing more than warn."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from codemods.aliases.shapes import is_resumable
from codemods.aliases.source import Function, Source, decorator_names, imported_name, last_name

_BINDING = {"classmethod", "staticmethod"}
_WARNERS = {
    "warnings.warn",
    "warnings.deprecated",
    "typing_extensions.deprecated",
    "deprecated.deprecated",
}
_LOG_METHODS = {"warning", "warn", "warning_once"}
# What a message may be made of, so that building it has no effect.
_INERT = (
    ast.Constant, ast.Name, ast.Attribute, ast.JoinedStr, ast.FormattedValue, ast.BinOp,
    ast.operator, ast.expr_context, ast.Tuple,
)  # fmt: skip


def forwarded_call(line: ast.stmt) -> ast.Call | None:
    value = line.value if isinstance(line, ast.Return | ast.Expr) else None
    if isinstance(value, ast.Await | ast.YieldFrom):
        value = value.value
    return value if isinstance(value, ast.Call) else None


def warning_fault(source: Source, warning: ast.expr, inside: Function | None = None) -> str:
    """Why a call or decorator that speaks of deprecation may do more than warn."""
    callee = warning.func if isinstance(warning, ast.Call) else warning
    arguments: list[ast.expr] = []
    if isinstance(warning, ast.Call):
        arguments = [*warning.args, *(word.value for word in warning.keywords)]
    if not all(isinstance(part, _INERT) for value in arguments for part in ast.walk(value)):
        return "its warning runs other code"
    logs = isinstance(callee, ast.Attribute) and "log" in last_name(callee.value).lower()
    if _origin(source, callee, inside) in _WARNERS or (logs and last_name(callee) in _LOG_METHODS):
        return ""
    return f"{ast.unparse(callee)} may do more than warn"


def _origin(source: Source, callee: ast.expr, inside: Function | None) -> str:
    """The dotted name that an imported name stands for."""
    root, dot, rest = ast.unparse(callee).partition(".")
    local = [line for line in (inside.body if inside else ()) if isinstance(line, ast.Import)]
    origins = set()
    for node in source.bindings.get(root) or local:
        if not isinstance(node, ast.Import | ast.ImportFrom):
            return ""
        prefix = f"{'.' * node.level}{node.module}." if isinstance(node, ast.ImportFrom) else ""
        origins |= {prefix + a.name + dot + rest for a in node.names if imported_name(a) == root}
    return min(origins) if origins and origins <= _WARNERS else ""


def forwarding_fault(
    wrapper: Function, call: ast.Call, is_method: bool, bound: Sequence[ast.stmt]
) -> str:
    """Why calling the wrapper may differ from calling what it calls, which `bound` defines."""
    marks = {name for name in decorator_names(wrapper) if "deprecat" not in name.lower()}
    if marks - _BINDING:
        return f"@{min(marks - _BINDING)} may change what it does"
    target = next((node for node in reversed(bound) if isinstance(node, Function)), None)
    if target and marks != _BINDING & set(decorator_names(target)):
        return "it is bound differently"
    skipped = int(is_method and "staticmethod" not in marks)
    receiver = call.func.value if isinstance(call.func, ast.Attribute) else None
    if skipped and last_name(receiver) != _positional(wrapper.args)[0]:
        return "it passes over overrides of the new name"
    return (
        _result_fault(wrapper, call, target)
        or _arguments_fault(wrapper.args, call, skipped)
        or _signature_fault(wrapper.args, call, target, skipped)
    )


def _result_fault(wrapper: Function, call: ast.Call, target: Function | None) -> str:
    line = wrapper.body[-1]
    assert isinstance(line, ast.Return | ast.Expr)
    if isinstance(wrapper, ast.AsyncFunctionDef) != isinstance(line.value, ast.Await):
        return "it does not await the result"
    if target and line.value is not call:
        awaits = isinstance(line.value, ast.Await)
        if not is_resumable(target) or awaits != isinstance(target, ast.AsyncFunctionDef):
            return "it does not return the result as it is"
    if isinstance(line, ast.Return):
        return ""
    gives_nothing = (
        target is not None
        and not any(isinstance(part, ast.Return) and part.value for part in ast.walk(target))
        and is_resumable(target) == (line.value is not call)
        and not set(decorator_names(target)) - _BINDING
    )
    return "" if gives_nothing else "it does not return the result"


def _positional(parameters: ast.arguments) -> list[str]:
    return [arg.arg for arg in (*parameters.posonlyargs, *parameters.args)] or [""]


def _arguments_fault(parameters: ast.arguments, call: ast.Call, skipped: int) -> str:
    """Each parameter must be passed once: in its own place, or under its own name."""
    positional = [name for name in _positional(parameters)[skipped:] if name]
    in_order = positional + ([f"*{parameters.vararg.arg}"] if parameters.vararg else [])
    passed = [ast.unparse(value) for value in call.args]
    wanted = {f"{name}={name}" for name in in_order[len(passed) :]}
    wanted |= {f"{arg.arg}={arg.arg}" for arg in parameters.kwonlyargs}
    wanted |= {f"**{parameters.kwarg.arg}"} if parameters.kwarg else set()
    by_name = {ast.unparse(word) for word in call.keywords}
    if passed != in_order[: len(passed)] or by_name != wanted:
        return "it does not pass every argument on as it is"
    return ""


def _signature_fault(
    parameters: ast.arguments, call: ast.Call, target: Function | None, skipped: int
) -> str:
    named = [name for name in _positional(parameters)[skipped:] if name] or parameters.kwonlyargs
    if not named and parameters.vararg and parameters.kwarg:
        return ""
    if target is None:
        return f"{last_name(call)} is defined elsewhere, so their parameters may differ"
    ours, theirs = _signature(parameters)[skipped:], _signature(target.args)[skipped:]
    if parameters.vararg and parameters.kwarg and not parameters.kwonlyargs:
        ours, theirs = ours[:-2], theirs[: len(ours) - 2]
    return "" if ours == theirs else "its parameters or their defaults differ"


def _signature(parameters: ast.arguments) -> list[str]:
    """Each parameter with its kind and default, but without its annotation."""
    positional = [f"/{arg.arg}" for arg in parameters.posonlyargs]
    positional += [arg.arg for arg in parameters.args]
    defaults = [None] * (len(positional) - len(parameters.defaults)) + [*parameters.defaults]
    names = [*positional, *(f"*{arg.arg}" for arg in parameters.kwonlyargs)]
    values = [*defaults, *parameters.kw_defaults]
    spelled = [f"{n}={ast.unparse(v)}" if v else n for n, v in zip(names, values, strict=True)]
    return spelled + ["*"] * bool(parameters.vararg) + ["**"] * bool(parameters.kwarg)
