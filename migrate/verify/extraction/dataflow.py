"""Where each variable of a function is live, on a graph with every way that control may take."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from migrate.models import frames
from migrate.verify.extraction.variables import (
    UnprovenError,
    captured,
    fresh,
    is_variable,
    last_name,
    walk,
)

Mention = ast.Name | ast.ExceptHandler


@dataclass(eq=False)
class _Node:
    """It reads, and then writes."""

    reads: list[ast.Name] = field(default_factory=list)
    writes: list[Mention] = field(default_factory=list)
    unbinds: frozenset[str] = frozenset()
    copied: str = ""  # the variable, if all that it does is to copy one
    successors: list[_Node] = field(default_factory=list)
    live: set[str] = field(default_factory=set)  # as it starts


@dataclass(frozen=True)
class _Exits:
    """Where each kind of jump goes."""

    raising: _Node
    returning: _Node
    breaking: _Node
    continuing: _Node


def name_of(mention: Mention) -> str:
    return mention.id if isinstance(mention, ast.Name) else mention.name or ""


def may_swallow(statement: ast.With | ast.AsyncWith) -> bool:
    """Whether an exception in its body may end there."""
    names = (last_name(item.context_expr) for item in statement.items)
    return not all(map(frames.RAISING_CONTEXTS.fullmatch, names))


class Flow:
    def __init__(self, statements: Sequence[ast.stmt]) -> None:
        self._nodes: list[_Node] = []
        self._closures: list[tuple[_Node, list[ast.Name]]] = []
        self._handlers: list[ast.ExceptHandler] = []
        end = self._node()
        self._entry = self._block(statements, end, _Exits(end, end, end, end))
        for node, reads in self._closures:
            for later in _reachable(node):
                later.reads += reads
        self._find_live()

    @cached_property
    def unbound(self) -> set[ast.AST]:
        """The reads that may find no value."""
        missing = {self._entry: {name.id for node in self._nodes for name in node.reads}}
        waiting = [self._entry]
        while waiting:
            node = waiting.pop()
            after = (missing[node] - set(map(name_of, node.writes))) | node.unbinds
            for other in node.successors:
                if other not in missing or not after <= missing[other]:
                    missing[other] = after | missing.get(other, set())
                    waiting.append(other)
        return {one for node, names in missing.items() for one in node.reads if one.id in names}

    @cached_property
    def conflicts(self) -> defaultdict[str, set[str]]:
        """For each variable, those that may hold another value while both are needed."""
        found: defaultdict[str, set[str]] = defaultdict(set)
        for node in self._nodes:
            written = {*map(name_of, node.writes), *node.unbinds}
            live = written.union(*(other.live for other in node.successors)) - {node.copied}
            for name in written:
                for other in live - {name}:
                    found[name].add(other)
                    found[other].add(name)
        return found

    def split(self) -> None:
        """Give a name of its own to each set of assignments and reads that belong together."""
        parents: dict[object, object] = {}

        def root(key: object) -> object:
            while (parent := parents.setdefault(key, key)) != key:
                parents[key], key = parents[parent], parent
            return key

        def join(first: object, second: object) -> None:
            parents[root(first)] = root(second)

        for node in self._nodes:
            written = {name_of(one): one for one in node.writes}
            for one in node.writes:
                join(one, written[name_of(one)])
            for read in node.reads:
                join(read, (node, read.id))
            for other in node.successors:
                for name in other.live:
                    join((other, name), written.get(name) or (node, name))
        for handler in self._handlers:  # it deletes whatever its body has assigned to that name
            for inner in walk(handler.body):
                if isinstance(inner, Mention) and name_of(inner) == handler.name:
                    join(inner, handler)
        names: defaultdict[object, str] = defaultdict(fresh)
        for one in {one for node in self._nodes for one in (*node.reads, *node.writes)}:
            setattr(one, "id" if isinstance(one, ast.Name) else "name", names[root(one)])

    def _find_live(self) -> None:
        is_settled = False
        while not is_settled:
            is_settled = True
            for node in self._nodes:
                live = set[str]().union(*(other.live for other in node.successors))
                live = (live - set(map(name_of, node.writes))) | {one.id for one in node.reads}
                if live != node.live:
                    node.live, is_settled = live, False

    def _node(self, *successors: _Node) -> _Node:
        self._nodes.append(node := _Node(successors=list(successors)))
        return node

    def _evaluating(self, parts: Iterable[ast.AST | None], exits: _Exits, *then: _Node) -> _Node:
        """A node for code that runs from left to right. It may fail before or after it writes."""
        code = [part for part in parts if part]
        names = [one for one in walk(code) if isinstance(one, ast.Name) and is_variable(one)]
        reads = [one for one in names if not isinstance(one.ctx, ast.Store)]
        writes = [one for one in names if not isinstance(one.ctx, ast.Load)]
        node = self._node(*then, exits.raising)
        node.reads, node.writes = reads, list(writes)
        node.unbinds = frozenset(one.id for one in writes if isinstance(one.ctx, ast.Del))
        if later := captured(code):
            self._closures.append((node, later))
        return self._node(node, exits.raising)

    def _storing(self, targets: Sequence[ast.expr | None], exits: _Exits, then: _Node) -> _Node:
        for target in reversed(targets):
            if isinstance(target, ast.Tuple | ast.List):
                then = self._storing(target.elts, exits, then)
            else:
                then = self._evaluating([target], exits, then)
        return then

    def _block(self, statements: Sequence[ast.stmt], then: _Node, exits: _Exits) -> _Node:
        for statement in reversed(statements):
            then = self._statement(statement, then, exits)
        return then

    def _statement(self, node: ast.stmt, then: _Node, exits: _Exits) -> _Node:
        match node:
            case ast.Assign([ast.Name() as target], ast.Name() as value) if is_variable(target):
                copy = self._node(then)
                copy.reads, copy.writes = [value] * is_variable(value), [target]
                copy.copied = value.id
                return self._node(copy, exits.raising)
            case ast.Assign([ast.Name() as target], value):
                store = self._node(then)
                store.writes = [target] * is_variable(target)
                return self._evaluating([value], exits, store)
            case ast.Assign(targets, value):
                return self._evaluating([value], exits, self._storing(targets, exits, then))
            case ast.AugAssign(ast.Name() as target) if is_variable(target):
                start = self._evaluating([node], exits, then)
                start.reads.append(target)
                return start
            case ast.Return(value):
                return self._evaluating([value], exits, exits.returning)
            case ast.Raise():
                return self._evaluating([node], exits)
            case ast.Break() | ast.Continue():
                jump = exits.breaking if isinstance(node, ast.Break) else exits.continuing
                return self._node(jump, exits.raising)
            case ast.If(test, body, orelse):
                branches = (self._block(block, then, exits) for block in (body, orelse))
                return self._evaluating([test], exits, *branches)
            case ast.While() | ast.For() | ast.AsyncFor():
                return self._loop(node, then, exits)
            case ast.With() | ast.AsyncWith():
                return self._with(node, then, exits)
            case ast.Try():
                return self._try(node, then, exits)
            case ast.Match(subject, cases):
                other = then
                for case in reversed(cases):
                    start = self._block(case.body, then, exits)
                    is_sure = isinstance(case.pattern, ast.MatchAs) and not case.pattern.pattern
                    ways = [start] if is_sure and not case.guard else [start, other]
                    other = self._evaluating([case.pattern, case.guard], exits, *ways)
                return self._evaluating([subject], exits, other)
            case ast.TryStar() | ast.AnnAssign():
                raise UnprovenError
        return self._evaluating([node], exits, then)

    def _loop(self, node: ast.While | ast.For | ast.AsyncFor, then: _Node, exits: _Exits) -> _Node:
        top, done = self._node(exits.raising), self._block(node.orelse, then, exits)
        body = self._block(node.body, top, replace(exits, breaking=then, continuing=top))
        if isinstance(node, ast.While):
            is_endless = isinstance(node.test, ast.Constant) and node.test.value
            top.successors.append(
                self._evaluating([node.test], exits, body, *[done] * (not is_endless))
            )
            return top
        top.successors += [self._storing([node.target], exits, body), done]
        return self._evaluating([node.iter], exits, top)

    def _with(self, node: ast.With | ast.AsyncWith, then: _Node, exits: _Exits) -> _Node:
        leaving = self._node(exits.raising, *[then] * may_swallow(node))
        inner = replace(exits, raising=leaving)
        start = self._block(node.body, self._node(then, leaving), inner)
        for item in reversed(node.items):
            store = self._storing([item.optional_vars], inner, start)
            start = self._evaluating(
                [item.context_expr], exits if item is node.items[0] else inner, store
            )
        return start

    def _try(self, node: ast.Try, then: _Node, exits: _Exits) -> _Node:
        if node.finalbody:
            ways = (then, exits.raising, exits.returning, exits.breaking, exits.continuing)
            then, *jumps = [self._block(node.finalbody, way, exits) for way in ways]
            exits = _Exits(*jumps)
        raising = exits.raising
        for handler in reversed(node.handlers):
            raising = self._evaluating(
                [handler.type], exits, self._handler(handler, then, exits), raising
            )
        done = self._block(node.orelse, then, exits)
        return self._node(self._block(node.body, done, replace(exits, raising=raising)), raising)

    def _handler(self, handler: ast.ExceptHandler, then: _Node, exits: _Exits) -> _Node:
        """Its variable is deleted on every way out."""
        if not (handler.name or "").startswith("$"):
            return self._block(handler.body, then, exits)
        ways = (then, exits.raising, exits.returning, exits.breaking, exits.continuing)
        leaving = [self._node(way) for way in ways]
        for node in leaving:
            node.unbinds = frozenset([name_of(handler)])
        start = self._node(self._block(handler.body, leaving[0], _Exits(*leaving[1:])))
        start.writes = [handler]
        self._handlers.append(handler)
        return start


def _reachable(start: _Node) -> Iterator[_Node]:
    seen, waiting = {start}, [start]
    while waiting:
        yield (node := waiting.pop())
        waiting += (new := [other for other in dict.fromkeys(node.successors) if other not in seen])
        seen.update(new)
