"""A local name that serves two purposes may become two names, and two such may become one.

That is a rename if every read can get its value from just the same assignments as before.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator

from migrate.index.extract.builder import start_of
from migrate.index.facts import Name
from migrate.index.file import BindingId
from migrate.index.symbols import Symbol
from migrate.resolve.referents import Referent
from migrate.verify.align.alignment import Pair
from migrate.verify.align.skeletons import FUNCTIONS, DottedName
from migrate.verify.align.statements import StatementNode
from migrate.verify.change import Change
from migrate.verify.side import Side

_SEES_NAMES = {"locals", "vars", "dir", "eval", "exec", "f_locals"}
_NameUse = tuple[Pair, ast.Name, ast.Name]


def regrouped_names(change: Change) -> Iterator[_NameUse]:
    """Every use of the locals that a function splits or merges, and reads as before."""
    by_function: dict[StatementNode, list[Pair]] = defaultdict(list)
    for pair in change.alignment.pairs:
        if (owner := pair.old.block.owner) and isinstance(owner.node, FUNCTIONS):
            by_function[owner].append(pair)
    for old, pairs in by_function.items():
        function = Pair(old, change.alignment.successor[old])
        if not _may_be_tangled(function, pairs):
            continue
        uses = list(_uses_of_locals(change, pairs))
        tangled = _tangled(change, old, uses)
        uses = [(pair, a, b) for pair, a, b in uses if (a.id, b.id) in tangled]
        if uses and _reads_as_before(change, function, uses):
            yield from uses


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


def _uses_of_locals(change: Change, pairs: list[Pair]) -> Iterator[_NameUse]:
    def is_local(side: Side, statement: StatementNode, root: ast.Name) -> bool:
        homes = [variable.scope for variable in side.variables(statement.file, root, root.id)]
        return homes == [side.scope_of(statement.block)]

    for pair in pairs:
        for old, new in zip(pair.old.skeleton.tokens, pair.new.skeleton.tokens, strict=True):
            if isinstance(old, DottedName) and isinstance(new, DottedName):
                before, after = old.nodes[0], new.nodes[0]
                if len(old.names) == len(new.names) and is_local(change.base, pair.old, before):
                    if is_local(change.head, pair.new, after):
                        yield pair, before, after


def _tangled(change: Change, function: StatementNode, uses: list[_NameUse]) -> set[tuple[str, str]]:
    """The pairs of an old and a new name that are not one to one."""
    links = {(old.id, new.id) for _, old, new in uses}
    for node in ast.walk(function.node.args):
        if isinstance(node, ast.arg) and isinstance(now := change.nodes.get(node), ast.arg):
            links.add((node.arg, now.arg))
    return {(a, b) for a, b in links if any((a == c) != (b == d) for c, d in links)}


def _reads_as_before(change: Change, function: Pair, uses: list[_NameUse]) -> bool:
    base, head = change.base, change.head
    return (
        all(_is_in_line(base, function.old, name) for name in {old.id for _, old, _ in uses})
        and all(_is_in_line(head, function.new, name) for name in {new.id for _, _, new in uses})
        and all(
            change.is_same(_reaching(base, function.old, old), _reaching(head, function.new, new))
            for _, old, new in uses
        )
    )


def _is_in_line(side: Side, function: StatementNode, name: str) -> bool:
    """Whether only the function's own statements assign and read a local, each in its turn."""
    file, home = side.indexed(function.file), side.body_of(function)
    ids = (BindingId(Symbol(file.path, home, name), b.at) for b in file.bindings_of(name, home))
    nodes = (found and found.node for found in map(side.binder, ids))
    if not all(isinstance(node, ast.Name | ast.arg) for node in nodes):
        return False
    if any(b.from_inner or b.kind == "delete" for b in file.bindings_of(name, home)):
        return False
    scopes = {expr.scope for expr in map(file.expr, file.reads(name, home)) if type(expr) is Name}
    # The index does not tell a generator, which may read much later, from a comprehension.
    is_eager = not any(ast.GeneratorExp in s.skeleton.shape for s in _naming(function, name))
    return not function.may_mention(_SEES_NAMES) and all(
        scope == home or (is_eager and file.runs_with(scope, home)) for scope in scopes
    )


def _naming(function: StatementNode, name: str) -> Iterator[StatementNode]:
    return (statement for statement in function.walk() if statement.may_mention({name}))


def _reaching(side: Side, function: StatementNode, use: ast.Name) -> Referent:
    """The assignments that a use may read. There are none for a plain target."""
    file, home = side.indexed(function.file), side.body_of(function)
    read = file.name_at(use.id, start_of(use))
    found = [] if read is None else file.reaching(file.bindings_of(use.id, home), home, read)
    return Referent(tuple(BindingId(Symbol(file.path, home, use.id), b.at) for b in found))
