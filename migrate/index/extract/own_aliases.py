"""The code that `rename --alias` writes, reduced to what it means.

Its helpers look names up by strings, and would put every name near them in doubt. All that they do
is make an old name stand for a new one, so that is what the analysis is shown.
"""

from __future__ import annotations

import ast
import copy
from typing import TypeVar

_Node = TypeVar("_Node", bound=ast.AST)

SIGNS = ("def _warn_renamed", "_deprecated_aliases import")
_OF_OPTIONS = ("_alias_click_flag", "_alias_typer_flag")
DECORATORS = (
    "_deprecated_keywords", "_deprecated_coroutine_keywords", "_deprecated_fields", *_OF_OPTIONS,
)  # fmt: skip
_OF_INPUTS = frozenset({"_alias_env", "_alias_flag", "_alias_typer_run", *_OF_OPTIONS})
HELPERS = _OF_INPUTS | {
    *DECORATORS, "_DeprecatedAlias", "_Decorated", "_adopt_overrides", "_alias_in_parser",
    "_alias_names", "_flag_spellings", "_forward_moved", "_forward_writes", "_rename_state",
    "_replace_frames", "_restore_state", "_warn_renamed", "_warn_renamed_input",
}  # fmt: skip


class _Unwrapper(ast.NodeTransformer):
    """The alias of a flag or variable becomes what it wraps, and a decorator keeps only its app."""

    def __init__(self) -> None:
        self._decorators: set[ast.AST] = set()

    def visit(self, node: ast.AST) -> ast.AST:
        self._decorators.update(getattr(node, "decorator_list", ()))
        self.generic_visit(node)
        if not (isinstance(node, ast.Call) and _helper(node) in _OF_INPUTS and node.args[2:]):
            return node
        if node not in self._decorators:
            return node.args[3 if node.args[3:] else 1]
        node.args = node.args[3:]
        return node


def simplify(tree: ast.Module) -> None:
    """Helpers become empty functions that stay in use, along with all that they name."""
    imports = (node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom))
    needed = HELPERS | {alias.asname or alias.name for node in imports for alias in node.names}
    body: list[ast.stmt] = []
    for node in tree.body:
        match node:
            case (
                ast.FunctionDef(name=name)
                | ast.ClassDef(name=name)
                | ast.Assign(targets=[ast.Name(name)])
            ) if name in HELPERS:
                itself = _at(ast.Name(name, ast.Load()), node)
                body += [_emptied(node), _mention([itself, *_reads([node], needed)], node)]
            case ast.If(body=[ast.Assign([ast.Name("_RENAMED")]), *_]):
                body.append(_mention(_reads([node], needed), node))
            case ast.ImportFrom(module=str(module)) if module.endswith("_deprecated_aliases"):
                body += [node, _mention(_imported(node), node)]
            case ast.If(orelse=[ast.Assign([ast.Name("_RENAMED")]), *_]):
                olds = (n.targets[0] for n in node.body if isinstance(n, ast.Assign))
                kept: list[ast.expr] = [
                    _at(ast.Name(ast.unparse(old), ast.Load()), old) for old in olds
                ]
                kept += [name for line in node.body for name in _imported(line)]
                node.orelse = [_mention([*kept, *_reads(node.orelse, needed)], node.orelse[0])]
                body.append(node)
            case _:
                for part in ast.walk(_Unwrapper().visit(node)):
                    _simplify_definition(part)
                body.append(node)
    tree.body = body


def _simplify_definition(node: ast.AST) -> None:
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return
    node.decorator_list = [
        one.func if isinstance(one, ast.Call) and _helper(one) and not one.args else one
        for one in node.decorator_list
    ]
    defined = {getattr(line, "name", "") for line in node.body}
    for number, line in enumerate(node.body):
        match line:
            case ast.Assign(value=ast.Call(args=[_, ast.Constant(new) as text, *_]) as call) if (
                _helper(call) == "_DeprecatedAlias"
            ):
                line.value = _at(ast.Constant(...), text)
                if isinstance(new, str) and new in defined:
                    line.value = _at(ast.Name(new, ast.Load()), text)
                    line.value.col_offset += 1
            case ast.Assign(value=call) | ast.Expr(call) if _helper(call):
                node.body[number] = _at(ast.Pass(), line)


def _helper(node: ast.expr) -> str:
    match node:
        case ast.Call(ast.Name(name)) if name in HELPERS:
            return name
    return ""


def _emptied(node: ast.stmt) -> ast.stmt:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        node = copy.copy(node)
        node.body = [_at(ast.Pass(), node.body[-1])]
    return node


def _imported(node: ast.stmt) -> list[ast.expr]:
    names = node.names if isinstance(node, ast.ImportFrom) else []
    return [_at(ast.Name(one.asname or one.name, ast.Load()), one) for one in names]


def _reads(lines: list[ast.stmt], names: frozenset[str]) -> list[ast.expr]:
    parts = (part for line in lines for part in ast.walk(line) if isinstance(part, ast.Name))
    return [part for part in parts if part.id in names and isinstance(part.ctx, ast.Load)]


def _mention(names: list[ast.expr], place: ast.stmt) -> ast.stmt:
    return _at(ast.Expr(_at(ast.Tuple(names, ast.Load()), place)), place)


def _at(node: _Node, place: ast.AST) -> _Node:
    return ast.copy_location(node, place)
