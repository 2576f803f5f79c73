"""What the codemod must know of a file's expressions: effects, builtins and truth values."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, Any

from codemods.fold.flow import own_nodes
from codemods.remove_lines import Definition
from migrate.effects.purity import Effects
from migrate.index.facts import Attribute, Derived, Name, line_of
from migrate.index.file import File
from migrate.infer.values import Function
from migrate.refactor.prune.members.deletions import start_of

if TYPE_CHECKING:
    from migrate.refactor.retire.units import Unit

# A `try` that names one of these errors may be there for such a node. For a call, any `try` may.
_RAISING: dict[type, tuple[str, ...]] = {
    ast.Attribute: ("AttributeError",),
    ast.Name: ("NameError", "UnboundLocalError"),
    ast.Compare: ("TypeError",),
    ast.BinOp: ("TypeError",),
    ast.Call: (),
}
_DIVIDING = (ast.Div, ast.FloorDiv, ast.Mod)
_CONVERTING = ("int", "float")


class UnitContext:
    def __init__(self, unit: Unit, effects: Effects) -> None:
        self._unit, self._file, self._model, self._effects = unit, unit.file, unit.model, effects

    def acts(self, node: Any) -> bool:
        """Beside effects, a likely exception counts, and any that a `try` is there to catch."""
        if isinstance(node, ast.For | ast.comprehension):
            return self._loop_acts(node)
        if isinstance(node, ast.Constant | ast.Tuple | ast.List | ast.UnaryOp | ast.Slice):
            return False
        if self.is_guarded(node):
            return True
        match node:
            case (
                ast.Subscript(value=ast.Attribute(attr="shape")) | ast.Subscript(slice=ast.Slice())
            ):
                return False
            case ast.Subscript() | ast.Starred():
                return True
            case ast.BinOp(left=ast.Constant(value=str())):
                return False
            case ast.BinOp():
                return isinstance(node.op, _DIVIDING) and not getattr(node.right, "value", 0)
            case ast.Call(func=ast.Name(id=name)) if name in _CONVERTING:
                return True
            case ast.Name() | ast.Attribute() | ast.Call():
                if (index := self._unit.index(node)) < 0:
                    return isinstance(node, ast.Call)
                scope = self._file.scope_of(index)
                return self._effects.in_span(self._file, range(index, index + 1), scope)
        return any(map(self._loop_acts, getattr(node, "generators", ())))

    def is_guarded(self, node: ast.AST) -> bool:
        """Whether it stands in a `try` that may be there for what it raises."""
        if (errors := _RAISING.get(type(node))) is None:
            return False
        for outer in self._unit.above(node):
            if isinstance(outer, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
                break
            if isinstance(outer, ast.Try) and node in outer.body:
                caught = " ".join(ast.unparse(h.type or h) for h in outer.handlers if h.type)
                if any(map(caught.__contains__, errors)) if errors else outer.handlers:
                    return True
            node = outer
        return False

    def is_builtin(self, node: ast.Name) -> bool:
        if (index := self._unit.index(node)) < 0:
            return False
        target = self._model.names.of_name(self._file, index)
        return not target.symbols and target.outside == f"builtins.{node.id}"

    def is_boolean(self, node: ast.expr) -> bool:
        """By its annotation, or by all that is assigned to it."""
        return self._is_boolean(self._file, self._unit.index(node), depth=0)

    def _is_boolean(self, file: File, index: int, depth: int) -> bool:
        model, expr = self._model, file.expr(index)
        if expr is None or depth > 1:
            return False
        if not isinstance(expr, Name | Attribute):
            callees = model.types.value(file, getattr(expr, "func", -1))
            return bool(callees) and all(
                isinstance(one, Function)
                and one.file.path_of(one.body.returns) == "bool"
                and not self.is_async(one)
                for one in callees
            )
        if isinstance(expr, Attribute):
            return False  # `x: bool = None` is too common
        homes = file.declaring_scopes(expr.id, expr.scope, index)
        bindings = [b for home in homes for b in file.bindings_of(expr.id, home)]
        return bool(bindings) and all(
            b.kind == "assign" and self._is_boolean(file, b.value, depth + 1) for b in bindings
        )

    def is_async(self, function: Function) -> bool:
        rows = self._model.files.source(function.file.path).rows
        return rows[line_of(function.body.at) - 1].lstrip().startswith("async")

    def only_looks_up(self, node: ast.expr) -> bool:
        """Whether the way to a flag does nothing but find it, or complain that it is not there."""
        if isinstance(node, ast.Attribute):
            return self.only_looks_up(node.value) and not self._runs_code(node)
        if not isinstance(node, ast.Call) or node.args or node.keywords:
            return isinstance(node, ast.Name) or not self._unit.values.effects(node)
        callees = self._model.types.value(self._file, self._unit.index(node.func))
        is_getter = bool(callees) and all(map(self.is_getter, callees))
        return (is_getter or not self._runs_code(node)) and self.only_looks_up(node.func)

    def _runs_code(self, node: ast.expr) -> bool:
        index = self._unit.index(node)
        span = range(index, index + 1)
        return index < 0 or self._effects.in_span(self._file, span, self._file.scope_of(index))

    def is_getter(self, callee: object) -> bool:
        if not isinstance(callee, Function) or not self._model.keeps_function(callee):
            return False
        file, body = callee.file, callee.body
        rows = self._model.files.source(file.path).rows[line_of(body.at) : body.last_line]
        is_plain = not any("=" in row.replace("==", "") or "del " in row for row in rows)
        span = range(body.first, body.last)
        return is_plain and not self._effects.in_span(file, span, callee.scope, depth=1)

    def _loop_acts(self, loop: ast.For | ast.comprehension) -> bool:
        """Whether it may use up what it goes through, or leaves variables that others read."""
        if isinstance(loop, ast.For):
            inside = set(ast.walk(loop))
            home = next(
                (one for one in self._unit.above(loop) if isinstance(one, Definition)), None
            )
            targets = [one for one in own_nodes([loop.target]) if isinstance(one, ast.expr)]
            names = {one.id for one in targets if isinstance(one, ast.Name)}
            if not all(isinstance(one, ast.Name | ast.Tuple) for one in targets):
                return True
            for one in ast.walk(home or self._unit.tree):
                if isinstance(one, ast.Name) and one.id in names and one not in inside:
                    if not isinstance(one.ctx, ast.Store) and not self._is_rebound(one):
                        return True
        source = loop.iter
        if isinstance(source, ast.Call):
            return not (isinstance(source.func, ast.Name) and source.func.id == "range")
        if (index := self._unit.index(source)) < 0:
            return not isinstance(source, ast.List | ast.Tuple | ast.Constant)
        loops = [p for p in self._file.parents(index) if type(self._file.exprs[p]) is Derived]
        scope = self._file.scope_of(index)
        return not loops or self._effects.in_span(self._file, range(loops[0], loops[0] + 1), scope)

    def _is_rebound(self, read: ast.Name) -> bool:
        """Whether a loop around a read gives it its own value."""
        loops = (one for one in self._unit.above(read) if isinstance(one, ast.For))
        return any(
            read.id in (getattr(part, "id", "") for part in ast.walk(loop.target))
            and start_of(loop.body[0]) <= start_of(read)
            and not loop.orelse
            for loop in loops
        )
