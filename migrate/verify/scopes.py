"""Which statements bind a variable.

The model of names treats all bindings of a name as one symbol. The gate has to tell them apart,
and to follow each from one side to the other, so it ties them to the aligned syntax nodes.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Literal

from migrate.verify.align.skeletons import DEFINITIONS, DottedName, Identifier
from migrate.verify.align.statements import Block, ImportNode, ParsedFile, StatementNode

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_NESTING = frozenset({ast.Lambda, *_COMPREHENSIONS})
_BINDING_WORDS = (*DEFINITIONS, ast.ExceptHandler, ast.MatchAs, ast.MatchStar, ast.MatchMapping)
_TYPE_PARAMETERS = ("TypeVar", "ParamSpec", "TypeVarTuple")

Moment = tuple[int, int]  # a line and a column


@dataclass(frozen=True, eq=False)
class Binding:
    site: ast.AST | ImportNode
    statement: StatementNode | None  # None for an import
    since: Moment  # when it has taken effect
    from_inner: bool = False  # through `global` or `nonlocal`, so at any time


@dataclass(eq=False)
class Scope:
    kind: Literal["module", "class", "function", "comprehension", "generic"]
    file: ParsedFile
    parent: Scope | None
    bindings: dict[str, list[Binding]] = field(default_factory=lambda: defaultdict(list))
    outer: dict[str, type[ast.stmt]] = field(default_factory=dict)  # Global or Nonlocal
    stars: list[ImportNode] = field(default_factory=list)

    @property
    def module(self) -> Scope:
        return self.parent.module if self.parent else self

    def home(self, name: str, at: Moment | None = None) -> Scope:
        """The scope whose variable a name is. `at` is the moment of a read."""
        scope, sees_class = self, True
        while scope.parent:
            if scope.kind != "class" or sees_class:
                if scope.outer.get(name) is ast.Global:
                    break
                if name in scope.bindings and name not in scope.outer:
                    bindings = scope.bindings[name]
                    if scope.kind == "class" and at and all(b.since > at for b in bindings):
                        break
                    return scope
            sees_class = sees_class and scope.kind == "generic"
            scope = scope.parent
        return self.module

    def runs_with(self, home: Scope) -> bool:
        """Whether code here runs in order with the body of `home`, and not when called."""
        scope = self
        while scope is not home and scope.parent and scope.kind != "function":
            scope = scope.parent
        return scope is home


class Scopes:
    """The scopes of files, each built when it is first asked for."""

    def __init__(self) -> None:
        self._bodies: dict[ParsedFile | StatementNode, Scope] = {}
        self._headers: dict[StatementNode, Scope] = {}
        self._nested: dict[ast.AST, Scope] = {}  # for nodes in a lambda or a comprehension

    def of_module(self, file: ParsedFile) -> Scope:
        if file not in self._bodies:
            self._bodies[file] = scope = Scope("module", file, None)
            self._fill(scope, [file.body])
        return self._bodies[file]

    def of_block(self, block: Block) -> Scope:
        owner = block.owner
        return self.of_body(owner) if owner else self.of_module(block.file)

    def of_body(self, definition: StatementNode) -> Scope:
        outside = self.of_block(definition.block)
        if definition not in self._bodies:
            is_class = isinstance(definition.node, ast.ClassDef)
            parent = self._headers.get(definition, outside)
            scope = Scope("class" if is_class else "function", definition.file, parent)
            self._bodies[definition] = scope
            if not is_class:
                _bind_parameters(scope, definition.node.args, definition)
            self._fill(scope, definition.blocks)
        return self._bodies[definition]

    def of_node(self, statement: StatementNode, node: ast.AST) -> Scope:
        """The scope in which a name of the statement is bound or looked up."""
        scope = self.of_block(statement.block)
        if node in self._nested:
            return self._nested[node]
        if isinstance(node, ast.arg):
            return self.of_body(statement)
        is_own_name = node is statement.node or node is statement.target
        return scope if is_own_name else self._headers.get(statement, scope)

    def _fill(self, scope: Scope, blocks: list[Block]) -> None:
        found: list[tuple[str, Binding]] = []
        reaching_out: list[StatementNode] = []
        pending = list(blocks)
        while pending:
            block = pending.pop()
            for entry in block.imports:
                since = entry.alias.lineno, entry.alias.col_offset
                if entry.name == "*":
                    scope.stars.append(entry)
                else:
                    found.append((entry.name, Binding(entry, None, since)))
            for statement in block.statements:
                found += self._bindings(statement, scope)
                if not isinstance(statement.node, DEFINITIONS):
                    pending += statement.blocks
                elif "global " in statement.text or "nonlocal " in statement.text:
                    reaching_out.append(statement)
        for name, binding in sorted(found, key=lambda pair: pair[1].since):
            if name in scope.outer and scope.parent:
                inner = Binding(binding.site, binding.statement, binding.since, from_inner=True)
                scope.home(name).bindings[name].append(inner)
            else:
                scope.bindings[name].append(binding)
        for definition in reaching_out:
            self.of_body(definition)

    def _bindings(self, statement: StatementNode, scope: Scope) -> list[tuple[str, Binding]]:
        node, outline = statement.node, statement.skeleton
        if isinstance(node, ast.Global | ast.Nonlocal):
            scope.outer.update(dict.fromkeys(node.names, type(node)))
            return []
        if isinstance(node, ast.AnnAssign) and not node.value:
            if statement.name and scope.kind == "function":
                scope.bindings.setdefault(statement.name, [])
            return []
        header = scope
        if getattr(node, "type_params", None):
            header = self._headers[statement] = Scope("generic", scope.file, scope)
        if not _NESTING.isdisjoint(outline.shape):
            for part in _header_parts(node):
                self._enter(part, header, header, statement)
        found = []
        is_simple = not statement.blocks or isinstance(node, DEFINITIONS)
        for token in outline.tokens:
            site = bound_by(token)
            if site is None or isinstance(site, ast.arg) or site in self._nested:
                continue
            if type(site).__name__ in _TYPE_PARAMETERS:
                header.bindings[token.value].append(Binding(site, statement, (0, 0)))
            elif is_simple and ast.NamedExpr not in outline.shape:
                since = node.end_lineno, node.end_col_offset
                found.append((token.value, Binding(site, statement, since)))
            else:
                found.append((token.value, Binding(site, statement, moment(site))))
        return found

    def _enter(self, node: Any, scope: Scope, top: Scope, statement: StatementNode) -> None:
        """Give each name inside a lambda or a comprehension its scope."""
        parts = [(child, scope) for child in ast.iter_child_nodes(node)]
        if isinstance(node, ast.Lambda):
            inner = Scope("function", scope.file, scope)
            self._nested.update(dict.fromkeys(_bind_parameters(inner, node.args, statement), inner))
            parts = [(node.args, scope), (node.body, inner)]
        elif isinstance(node, _COMPREHENSIONS):
            inner = Scope("comprehension", scope.file, scope)
            first = node.generators[0]
            rest = [child for child, _ in parts if child is not first]
            parts = [(first.iter, scope), *((p, inner) for p in (first.target, *first.ifs, *rest))]
        elif isinstance(node, ast.NamedExpr):
            home = scope
            while home.kind == "comprehension" and home.parent:
                home = home.parent
            parts = [(node.target, home), (node.value, scope)]
        elif isinstance(node, ast.Name) and scope is not top:
            self._nested[node] = scope
            if not isinstance(node.ctx, ast.Load):
                scope.bindings[node.id].append(Binding(node, statement, (0, 0)))
        for child, child_scope in parts:
            self._enter(child, child_scope, top, statement)


def bound_by(token: object) -> Any:
    """The node, if the token binds or deletes a variable."""
    if isinstance(token, DottedName):
        node = token.nodes[0]
        return None if len(token.nodes) > 1 or isinstance(node.ctx, ast.Load) else node
    if isinstance(token, Identifier) and (
        isinstance(token.node, (*_BINDING_WORDS, ast.arg))
        or type(token.node).__name__ in _TYPE_PARAMETERS
    ):
        return token.node
    return None


def moment(node: Any) -> Moment:
    return node.lineno, node.col_offset


def _bind_parameters(
    scope: Scope, listed: ast.arguments, statement: StatementNode
) -> list[ast.arg]:
    every = (*listed.posonlyargs, *listed.args, listed.vararg, *listed.kwonlyargs, listed.kwarg)
    parameters = [parameter for parameter in every if parameter]
    for parameter in parameters:
        scope.bindings[parameter.arg].append(Binding(parameter, statement, (0, 0)))
    return parameters


def _header_parts(node: ast.AST) -> list[ast.AST]:
    nested = (ast.stmt, ast.ExceptHandler, ast.match_case)
    return [child for child in ast.iter_child_nodes(node) if not isinstance(child, nested)]
