"""A local name that serves two purposes may become two names, and two such may become one.

That is a rename if every read can get its value from just the same assignments as before.
"""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from migrate.verify.align.alignment import Pair
from migrate.verify.align.skeletons import DEFINITIONS, FUNCTIONS, DottedName
from migrate.verify.align.statements import Block, StatementNode
from migrate.verify.change import Change
from migrate.verify.scopes import Scopes, bound_by

Writers = frozenset[ast.AST]

_SEES_NAMES = re.compile(r"\b(?:locals|vars|dir|eval|exec|global|nonlocal|f_locals)\b")
_UNORDERED = frozenset({ast.Lambda, ast.GeneratorExp, ast.NamedExpr, ast.Delete})


def regrouped_names(change: Change) -> Iterator[tuple[Pair, ast.Name, ast.Name]]:
    """Every mention of the locals that a function splits or merges, and reads as before."""
    by_function: dict[StatementNode, list[Pair]] = defaultdict(list)
    for pair in change.alignment.pairs:
        if (owner := pair.old.block.owner) and isinstance(owner.node, FUNCTIONS):
            by_function[owner].append(pair)
    for old, pairs in by_function.items():
        new = change.alignment.successor[old]
        if not _may_be_tangled(Pair(old, new), pairs):
            continue
        mentions = list(_mentions(change.base.scopes, pairs))
        tangled = _tangled(change, old, mentions)
        mentions = [(pair, a, b) for pair, a, b in mentions if (a.id, b.id) in tangled]
        if mentions and _reads_as_before(change, Pair(old, new), mentions):
            yield from mentions


def _may_be_tangled(function: Pair, pairs: list[Pair]) -> bool:
    """A quick test, by spelling alone."""
    roots = [
        (old.names[0], new.names[0])
        for pair in pairs
        for old, new in pair.differences
        if isinstance(old, DottedName)
        and isinstance(new, DottedName)
        and old.names[0] != new.names[0]
    ]
    olds, news = {old for old, _ in roots}, {new for _, new in roots}
    is_one_to_one = len(olds) == len(news) == len(set(roots))
    return bool(roots) and (
        not is_one_to_one or function.new.may_mention(olds) or function.old.may_mention(news)
    )


def _mentions(scopes: Scopes, pairs: list[Pair]) -> Iterator[tuple[Pair, ast.Name, ast.Name]]:
    for pair in pairs:
        sides = pair.old, pair.new
        for old, new in zip(*(side.skeleton.tokens for side in sides), strict=True):
            if isinstance(old, DottedName) and isinstance(new, DottedName):
                roots = old.nodes[0], new.nodes[0]
                if len(old.names) == len(new.names) and all(
                    scopes.of_node(side, root).home(root.id) is scopes.of_block(side.block)
                    for side, root in zip(sides, roots, strict=True)
                ):
                    yield pair, *roots


def _tangled(
    change: Change, function: StatementNode, mentions: list[tuple[Pair, ast.Name, ast.Name]]
) -> set[tuple[str, str]]:
    """The pairs of an old and a new name that are not one to one."""
    links = {(old.id, new.id) for _, old, new in mentions}
    for node in ast.walk(function.node.args):
        if isinstance(node, ast.arg) and isinstance(now := change.nodes.get(node), ast.arg):
            links.add((node.arg, now.arg))
    return {(a, b) for a, b in links if any((a == c) != (b == d) for c, d in links)}


def _reads_as_before(
    change: Change, function: Pair, mentions: list[tuple[Pair, ast.Name, ast.Name]]
) -> bool:
    scopes = change.base.scopes
    before = {name: _Reaching(scopes, function.old, name) for name in {m[1].id for m in mentions}}
    after = {name: _Reaching(scopes, function.new, name) for name in {m[2].id for m in mentions}}
    if not all(one.is_followed for one in (*before.values(), *after.values())):
        return False
    return all(
        {change.nodes.get(site) for site in before[old.id].reads[old]} == after[new.id].reads[new]
        for _, old, new in mentions
    )


class _Reaching:
    """The assignments that each read of a local may see, over more paths than can really run."""

    def __init__(self, scopes: Scopes, function: StatementNode, name: str) -> None:
        self._scopes, self._name, self._scope = scopes, name, scopes.of_body(function)
        self.reads: defaultdict[ast.AST, Writers] = defaultdict(frozenset)
        sites = [binding.site for binding in self._scope.bindings[name]]
        is_plain = all(isinstance(site, ast.Name | ast.arg) for site in sites)
        self.is_followed = is_plain and not _SEES_NAMES.search(function.text)
        self._block(function.blocks[0], frozenset(s for s in sites if isinstance(s, ast.arg)))

    def _block(self, block: Block, state: Writers) -> Writers:
        for statement in block.statements:
            state = self._statement(statement, state)
        return state

    def _statement(self, statement: StatementNode, state: Writers) -> Writers:
        node = statement.node
        if isinstance(node, DEFINITIONS):
            self.is_followed &= not re.search(rf"\b{self._name}\b", statement.text)
            return state
        if isinstance(node, ast.If):
            self._header(statement, state)
            return frozenset().union(*(self._block(block, state) for block in statement.blocks))
        if not statement.blocks:
            state = self._header(statement, state)
            return frozenset() if isinstance(node, ast.Return | ast.Raise) else state
        # A jump or an exception may leave a block after any of its assignments.
        every = state.union(*map(self._stores, statement.walk()))
        entry = self._header(statement, every if isinstance(node, ast.While) else state)
        is_reset = isinstance(node, ast.For | ast.AsyncFor) and self._stores(statement)
        runs_once = isinstance(node, ast.With | ast.AsyncWith | ast.Try | ast.ExceptHandler)
        for number, block in enumerate(statement.blocks):
            self._block(block, entry if number == 0 and (is_reset or runs_once) else every)
        return every

    def _header(self, statement: StatementNode, state: Writers) -> Writers:
        node, stores = statement.node, self._stores(statement)
        value = getattr(node, "value", None) or getattr(node, "iter", None)
        is_first = set(ast.walk(value)) if value else set()
        for chain in self._chains(statement):
            root = chain.nodes[0]
            self.is_followed &= _UNORDERED.isdisjoint(statement.skeleton.shape)
            if not bound_by(chain) or isinstance(node, ast.AugAssign):
                self.reads[root] |= state if root in is_first else state | stores
        self.is_followed &= len(stores) < 2
        is_declaration = isinstance(node, ast.AnnAssign) and not node.value
        return state if is_declaration else stores or state

    def _stores(self, statement: StatementNode) -> Writers:
        return frozenset(chain.nodes[0] for chain in self._chains(statement) if bound_by(chain))

    def _chains(self, statement: StatementNode) -> Iterator[DottedName]:
        for token in statement.skeleton.tokens:
            if isinstance(token, DottedName) and token.names[0] == self._name:
                if self._scopes.of_node(statement, token.nodes[0]).home(self._name) is self._scope:
                    yield token
