"""Whether a test checks only code that the change removes, so that it may go with that code."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from migrate.verify.align.skeletons import (
    FUNCTIONS,
    DottedName,
    Identifier,
    Token,
    bound_by,
    dotted,
)
from migrate.verify.align.statements import StatementNode
from migrate.verify.change import Change

_CHECKS = ("assert", "raises", "warns", "fail", "check")


@dataclass
class _Uses:
    """What some code reaches in the project, through the tests' own helpers too."""

    definitions: set[StatementNode] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)


class DeadTests:
    def __init__(self, change: Change, removed: Iterable[StatementNode]) -> None:
        self._change, self._base = change, change.base
        self._is_test = change.base.import_time.liveness.code.paths.is_test
        self._members = [s for s in removed if s.block.owner and not self._is_test(s.file.path)]

    def tests_only_what_went(self, test: StatementNode) -> bool:
        methods = [s for s in test.walk() if s is not test and (s.name or "").startswith("test")]
        is_suite = isinstance(test.node, ast.ClassDef) and methods
        setup = [s for s in test.blocks[0].statements if s not in methods] if is_suite else []
        return all(
            self._touches_nothing_else(one)
            or self._checks_nothing_else(one)
            or (bool(setup) and self._touches_nothing_else(one, setup))
            for one in (methods if is_suite else [test])
        )

    def _touches_nothing_else(
        self, test: StatementNode, setup: Sequence[StatementNode] = ()
    ) -> bool:
        """It may make an object of a class that stays, to call a method that does not."""
        statements = (inner for outer in (test, *setup) for inner in outer.walk())
        uses = self._uses(((s, token) for s in statements for token in s.skeleton.tokens), test)
        owners = {one.block.owner for one in self._members if one.name in uses.attributes}
        return self._has_gone(uses) and not (
            uses.definitions - self._change.gone - owners or self._has_sibling(uses)
        )

    def _checks_nothing_else(self, test: StatementNode) -> bool:
        """Code that stays may prepare the input. Each check must be of the removed code."""
        results: set[str] = set()  # the variables that hold what it gave
        changed: set[str] = set()  # those that it may have changed, which any code may then show
        checks, has_run = 0, False
        statements = test.walk() if isinstance(test.node, FUNCTIONS) else ()
        for statement in sorted(statements, key=lambda one: one.place):
            tokens = statement.skeleton.tokens
            calls = [*self._calls_of_removed(statement)]
            inputs = {node for call in calls for node in ast.walk(call)}
            rest = [token for token in tokens if _node(token) not in inputs]
            uses = self._uses(((statement, token) for token in rest), test)
            read = {token.names[0] for token in tokens if isinstance(token, DottedName)}
            is_pure = not (uses.definitions - self._change.gone or self._has_sibling(uses, test))
            is_direct = bool(calls or read & results or self._has_gone(uses))
            is_of_mock = has_run and read.isdisjoint({*_variables(test), "self"})
            follows = bool(read & changed) or (is_pure and (is_direct or is_of_mock))
            if _is_check(statement):
                inner = (one for s in statement.walk() for one in self._calls_of_removed(s))
                if not (follows or (statement.blocks and any(inner))):
                    return False
                checks += 1
            bound = {token.value for token in tokens if bound_by(token)}
            results = results | bound if follows else results - bound
            changed -= bound
            if isinstance(statement.node, ast.Expr) and statement.node.value in calls:
                has_run = True
                changed |= {name for name in read if name in _variables(test)} - {"self"}
        return checks > 0

    def _calls_of_removed(self, statement: StatementNode) -> Iterator[ast.Call]:
        """Those in the statement itself, and not in its blocks."""
        callees = {
            _last_node(token)
            for token in statement.skeleton.tokens
            if self._is_removed(statement, token)
        }
        for node in ast.walk(statement.node) if callees else ():
            if isinstance(node, ast.Call) and node.func in callees:
                yield node

    def _is_removed(self, statement: StatementNode, token: Token) -> bool:
        name = token.value.rpartition(".")[2]
        if isinstance(_last_node(token), ast.Attribute):
            if any(member.name == name for member in self._members):
                return True
        if not isinstance(token, DottedName):
            return False
        found = self._base.statements(self._base.referent(statement.file, token))
        return any(s in self._change.gone and not self._is_test(s.file.path) for s in found)

    def _has_gone(self, uses: _Uses) -> bool:
        is_called = any(member.name in uses.attributes for member in self._members)
        return is_called or not uses.definitions.isdisjoint(self._change.gone)

    def _has_sibling(self, uses: _Uses, test: StatementNode | None = None) -> bool:
        """Whether it uses what stays of a class whose removed member it, or `test`, calls."""
        called = [
            member
            for member in self._members
            if member.name in uses.attributes or (test and test.may_mention({member.name or ""}))
        ]
        owners = filter(None, (member.block.owner for member in called))
        siblings = {s.name for owner in owners for s in owner.blocks[0].statements if s.blocks}
        return bool(siblings.intersection(uses.attributes) - {member.name for member in called})

    def _uses(self, tokens: Iterable[tuple[StatementNode, Token]], test: StatementNode) -> _Uses:
        uses, pending, seen = _Uses(), list(tokens), {test}
        for statement, token in pending:
            if isinstance(token, Identifier) and isinstance(token.node, ast.Attribute):
                uses.attributes.add(token.value)
            elif isinstance(token, DottedName):
                referent = self._base.referent(statement.file, token)
                if not (referent.origin and referent.origin.kind == "external"):
                    uses.attributes.update(token.names[referent.length :])
                for source in set(self._base.statements(referent)) - seen:
                    seen.add(source)
                    if source.block.is_local:
                        continue
                    if self._is_test(source.file.path):
                        pending += ((s, one) for s in source.walk() for one in s.skeleton.tokens)
                    else:
                        uses.definitions.add(source)
        return uses


def _is_check(statement: StatementNode) -> bool:
    """An `assert`, a call such as `self.assertEqual`, or a block such as `pytest.raises`."""
    node = statement.node
    calls = [item.context_expr for item in getattr(node, "items", ())]
    calls += [node.value] if isinstance(node, ast.Expr) else []
    names = (dotted(call).rpartition(".")[2].lstrip("_") for call in calls)
    return isinstance(node, ast.Assert) or any(n.startswith(_CHECKS) for n in names)


def _variables(test: StatementNode) -> set[str]:
    return {token.value for s in test.walk() for token in s.skeleton.tokens if bound_by(token)}


def _node(token: Token) -> object:
    return token.nodes[0] if isinstance(token, DottedName) else token.node


def _last_node(token: Token) -> object:
    return token.nodes[-1] if isinstance(token, DottedName) else token.node
