"""The files that are folded: each with its tree, its instructions, and what they drop."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from codemods.fold.flow import own_nodes
from codemods.fold.spacing import is_spaced, spaced
from codemods.fold.statements import Draft, finish, fold
from codemods.fold.text import Text
from codemods.fold.values import Folding, Known, Values
from migrate.findings import Place
from migrate.index.facts import Attribute, Derived, Name, line_of, position
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.calls import calls_of
from migrate.infer.values import Function
from migrate.refactor.prune.members.deletions import Nodes, start_of
from migrate.refactor.prune.reach.code import Code
from migrate.syntax.lexer import scan
from migrate.syntax.parse import parse
from migrate.workspace.changes import FileChange

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
Qualified = tuple[str, ...]  # a path, then the names down to a definition

_DIVIDING = (ast.Div, ast.FloorDiv, ast.Mod)
_CONVERTING = ("int", "float")


class Unit(Nodes):
    def __init__(self, code: Code, file: File, gone: frozenset[Qualified]) -> None:
        """The definitions that are `gone` are known to be pruned, and count as dropped."""
        super().__init__(code, file)
        self.model, self._effects, self._gone = code.model, code.effects, gone
        self.path = file.path
        self.source = self.model.files.source(file.path)
        is_notebook = file.path.endswith(".ipynb")
        self.frozen = "is a notebook" if is_notebook else code.paths.frozen(file.path)
        self.folding = Folding()
        self._state: tuple[int, Values, Draft | None] | None = None

    # Instructions, and what they come to

    @property
    def values(self) -> Values:
        size = sum(map(len, vars(self.folding).values()))  # instructions are only ever added
        if self._state is None or self._state[0] != size:
            self._state = size, Values(self.folding, self), None
        return self._state[1]

    @property
    def is_edited(self) -> bool:
        return self.folding != Folding()

    @property
    def draft(self) -> Draft:
        values = self.values
        assert self._state is not None
        draft = self._state[2] or fold(self.text, self.tree, self.folding, self)
        self._state = self._state[0], values, draft
        return draft

    def change(self) -> FileChange:
        code = self.draft.code
        after = finish(code, parse(code))
        if is_spaced(self.source.code, self.tree):
            after = spaced(after, parse(after))
        if not self.source.code.endswith(("\n", "\r")):
            after = after.rstrip("\r\n")
        return FileChange(
            self.path, self.model.tree.read(self.path), self.source.text.encode(after)
        )

    def is_dropped(self, node: Any) -> bool:
        if self._gone and not self._gone.isdisjoint(self.owners(node)):
            return True
        start, end = self.text.span(node)
        is_trailing = isinstance(node, ast.Call | ast.Attribute)  # its head may be folded alone
        return self.is_edited and (end - 1 if is_trailing else start) in self.draft.dropped

    @cached_property
    def text(self) -> Text:
        return Text(self.source.code, lambda code: scan(code).bare)

    # Between the tree and the facts

    def node(self, at: int) -> Any:
        """What is spelled at a position. None inside a string, as in a doctest."""
        return self._nodes[1].get(at)

    def parent(self, node: ast.AST) -> Any:
        return self._nodes[0].get(node)

    def above(self, node: ast.AST) -> Iterator[Any]:
        while (node := self.parent(node)) is not None:
            yield node

    def owners(self, node: ast.AST) -> Iterator[Qualified]:
        """The definitions around a node."""
        names = [one.name for one in self.above(node) if isinstance(one, Definition)][::-1]
        return ((self.path, *names[: n + 1]) for n in range(len(names)))

    def index(self, node: ast.AST) -> int:
        """The expression in the facts for a name, an attribute or a call of one; else -1."""
        file = self.file
        if isinstance(node, ast.Name):
            return -1 if (found := file.name_at(node.id, start_of(node))) is None else found
        if isinstance(node, ast.Attribute):
            alike, at = file.facts.attributes.get(node.attr, ()), name_position(node)
            return next((i for i in alike if getattr(file.exprs[i], "at", 0) == at), -1)
        if isinstance(node, ast.Call) and (func := self.index(node.func)) >= 0:
            return next(calls_of(file, func), -1)
        return -1

    def scope(self, definition: Definition) -> int:
        """The scope that a `def` or `class` opens."""
        start = start_of(definition)
        scopes = enumerate(self.file.scopes)
        return next((n for n, s in scopes if s.name == definition.name and s.at >= start), 0)

    def defaults(self, args: ast.arguments) -> dict[ast.arg, ast.expr | None]:
        ordered = [*args.posonlyargs, *args.args]
        return {
            **dict(zip(ordered[::-1], args.defaults[::-1], strict=False)),
            **dict(zip(args.kwonlyargs, args.kw_defaults, strict=True)),
        }

    def symbols(self, node: ast.AST) -> frozenset[Symbol]:
        """What a name or an attribute refers to. Empty unless that is sure to be the project's."""
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            found = self.file.bound_between(node.id, start_of(node), start_of(node) + 1)
            return frozenset([found.symbol] if found else [])
        if (index := self.index(node)) < 0 or isinstance(node, ast.Call):
            return frozenset()
        if isinstance(node, ast.Name):
            target = self.model.names.of_name(self.file, index)
        else:
            target = self.model.types.members.of_attribute(self.file, index)
        return frozenset() if target.unknown or target.outside else target.symbols

    @cached_property
    def _nodes(self) -> tuple[dict[ast.AST, ast.AST], dict[int, ast.AST]]:
        parents, placed, pending = {}, dict[int, ast.AST](), list[ast.AST]([self.tree])
        for node in pending:
            for child in ast.iter_child_nodes(node):
                parents[child] = node
                pending.append(child)
            if type(node) is ast.Attribute:
                placed[name_position(node)] = node
            elif type(node) in (ast.Name, ast.Constant, ast.arg, ast.keyword):
                if type(parents[node]) is not ast.JoinedStr:
                    placed[start_of(node)] = node
        return parents, placed

    # What the codemod asks

    def acts(self, node: Any) -> bool:
        """Beside effects, a likely exception counts, and any that a `try` is there to catch."""
        if isinstance(node, ast.For | ast.comprehension):
            return self._loop_acts(node)
        if isinstance(node, ast.Constant | ast.Tuple | ast.List | ast.UnaryOp | ast.Slice):
            return False
        if not isinstance(node, ast.Name) and self.is_guarded(node):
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
                if (index := self.index(node)) < 0:
                    return isinstance(node, ast.Call) or self.is_guarded(node)
                scope = self.file.scope_of(index)
                return self._effects.in_span(self.file, range(index, index + 1), scope)
        return any(map(self._loop_acts, getattr(node, "generators", ())))

    def is_guarded(self, node: ast.AST, errors: tuple[str, ...] = ()) -> bool:
        """Whether it stands in a `try` with a handler, for one of these errors or else for any."""
        for outer in self.above(node):
            if isinstance(outer, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
                break
            if isinstance(outer, ast.Try) and node in outer.body:
                caught = " ".join(ast.unparse(h.type or h) for h in outer.handlers if h.type)
                if any(map(caught.__contains__, errors)) if errors else outer.handlers:
                    return True
            node = outer
        return False

    def is_builtin(self, node: ast.Name) -> bool:
        if (index := self.index(node)) < 0:
            return False
        target = self.model.names.of_name(self.file, index)
        return not target.symbols and target.outside == f"builtins.{node.id}"

    def is_boolean(self, node: ast.expr) -> bool:
        """By its annotation, or by all that is assigned to it."""
        return self._is_boolean(self.file, self.index(node), depth=0)

    def _is_boolean(self, file: File, index: int, depth: int) -> bool:
        model, expr = self.model, file.expr(index)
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
        rows = self.model.files.source(function.file.path).rows
        return rows[line_of(function.body.at) - 1].lstrip().startswith("async")

    def only_looks_up(self, node: ast.expr) -> bool:
        """Whether the way to a flag does nothing but find it, or complain that it is not there."""
        if isinstance(node, ast.Attribute):
            return self.only_looks_up(node.value) and not self._runs_code(node)
        if not isinstance(node, ast.Call) or node.args or node.keywords:
            return isinstance(node, ast.Name) or not self.values.effects(node)
        callees = self.model.types.value(self.file, self.index(node.func))
        is_getter = bool(callees) and all(map(self.is_getter, callees))
        return (is_getter or not self._runs_code(node)) and self.only_looks_up(node.func)

    def _runs_code(self, node: ast.expr) -> bool:
        index = self.index(node)
        span = range(index, index + 1)
        return index < 0 or self._effects.in_span(self.file, span, self.file.scope_of(index))

    def is_getter(self, callee: object) -> bool:
        if not isinstance(callee, Function) or not self.model.keeps_function(callee):
            return False
        file, body = callee.file, callee.body
        rows = self.model.files.source(file.path).rows[line_of(body.at) : body.last_line]
        is_plain = not any("=" in row.replace("==", "") or "del " in row for row in rows)
        span = range(body.first, body.last)
        return is_plain and not self._effects.in_span(file, span, callee.scope, depth=1)

    def _loop_acts(self, loop: ast.For | ast.comprehension) -> bool:
        """Whether it may use up what it goes through, or leaves variables that others read."""
        if isinstance(loop, ast.For):
            inside = set(ast.walk(loop))
            home = next((one for one in self.above(loop) if isinstance(one, Definition)), None)
            targets = [one for one in own_nodes([loop.target]) if isinstance(one, ast.expr)]
            names = {one.id for one in targets if isinstance(one, ast.Name)}
            if not all(isinstance(one, ast.Name | ast.Tuple) for one in targets):
                return True
            for one in ast.walk(home or self.tree):
                if isinstance(one, ast.Name) and one.id in names and one not in inside:
                    if not isinstance(one.ctx, ast.Store) and not self._is_rebound(one):
                        return True
        source = loop.iter
        if isinstance(source, ast.Call):
            return not (isinstance(source.func, ast.Name) and source.func.id == "range")
        if (index := self.index(source)) < 0:
            return not isinstance(source, ast.List | ast.Tuple | ast.Constant)
        loops = [p for p in self.file.parents(index) if type(self.file.exprs[p]) is Derived]
        scope = self.file.scope_of(index)
        return not loops or self._effects.in_span(self.file, range(loops[0], loops[0] + 1), scope)

    def _is_rebound(self, read: ast.Name) -> bool:
        """Whether a loop around a read gives it its own value."""
        loops = (one for one in self.above(read) if isinstance(one, ast.For))
        return any(
            read.id in (getattr(part, "id", "") for part in ast.walk(loop.target))
            and start_of(loop.body[0]) <= start_of(read)
            and not loop.orelse
            for loop in loops
        )


def name_position(node: ast.Attribute) -> int:
    """Where the facts place an attribute."""
    return position(
        node.end_lineno or 0, max((node.end_col_offset or 0) - len(node.attr.encode()), 0)
    )


class Spot(NamedTuple):
    """A node, with its file."""

    unit: Unit
    node: Any

    @property
    def place(self) -> Place:
        return self.unit.model.place(self.unit.path, start_of(self.node))

    @property
    def is_dropped(self) -> bool:
        return self.unit.is_dropped(self.node)

    @property
    def parent(self) -> Any:
        return self.unit.parent(self.node)

    @property
    def value(self) -> Known | None:
        return self.unit.values.value(self.node)

    def to(self, node: ast.AST) -> Spot:
        return Spot(self.unit, node)


class Units:
    def __init__(self, code: Code, gone: frozenset[Qualified] = frozenset()) -> None:
        self.code, self.model, self._gone = code, code.model, gone
        self._units: dict[str, Unit] = {}

    def __getitem__(self, path: str) -> Unit:
        if path not in self._units:
            self._units[path] = Unit(self.code, self.model.files[path], self._gone)
        return self._units[path]

    def spot(self, path: str, at: int) -> Spot:
        """What is spelled at a position, or else the statement that holds it."""
        unit = self[path]
        stand_in = ast.Pass(
            lineno=line_of(at), col_offset=0, end_lineno=line_of(at), end_col_offset=0
        )
        return Spot(unit, unit.node(at) or unit.statement(at) or stand_in)

    def edited(self) -> list[Unit]:
        return [unit for _, unit in sorted(self._units.items()) if unit.is_edited]

    def changes(self) -> list[FileChange]:
        changes = (unit.change() for unit in self.edited())
        return [change for change in changes if change.before != change.after]
