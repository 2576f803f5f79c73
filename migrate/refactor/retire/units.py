"""The files that are folded: each with its tree, its instructions, and what they drop."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from codemods.fold.spacing import is_spaced, spaced
from codemods.fold.statements import Draft, finish, fold
from codemods.fold.text import Text
from codemods.fold.values import Folding, Known, Values
from codemods.remove_lines import Definition
from migrate.findings import Place
from migrate.index.facts import line_of, position
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.calls import calls_of
from migrate.refactor.prune.members.deletions import Nodes, start_of
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.retire.context import UnitContext
from migrate.syntax.lexer import scan
from migrate.syntax.parse import parse
from migrate.workspace.changes import FileChange

Qualified = tuple[str, ...]  # a path, then the names down to a definition


class Unit(Nodes):
    def __init__(self, code: Code, file: File, gone: frozenset[Qualified]) -> None:
        """The definitions that are `gone` are known to be pruned, and count as dropped."""
        super().__init__(code, file)
        self.model, self._gone = code.model, gone
        self.context = UnitContext(self, code.effects)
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
            self._state = size, Values(self.folding, self.context), None
        return self._state[1]

    @property
    def is_edited(self) -> bool:
        return self.folding != Folding()

    @property
    def draft(self) -> Draft:
        values = self.values
        assert self._state is not None
        draft = self._state[2] or fold(self.text, self.tree, self.folding, self.context)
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
        ends = (start, end - 1)  # one of them may be folded alone
        return self.is_edited and all(offset in self.draft.dropped for offset in ends)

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
