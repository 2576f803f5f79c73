"""Values that a function gave to a local and never read, and that the change no longer gives."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator

from codemods.remove import Removals, remove
from migrate.index.facts import Binding, Name, line_of
from migrate.index.outline import is_special
from migrate.index.symbols import Symbol
from migrate.refactor.prune.reach.edges import ReachEdge
from migrate.verify.align.skeletons import FUNCTIONS
from migrate.verify.align.statements import ParsedFile, StatementNode
from migrate.verify.change import Change
from migrate.verify.checks.removals import may_need_its_reads
from migrate.verify.comparison import Comparison, Options
from migrate.verify.extraction.constants import ProjectConstants
from migrate.verify.extraction.order import is_constant
from migrate.verify.side import Side
from migrate.verify.steps.step import Step
from migrate.workspace.changes import FileChange


def unread_stores(comparison: Comparison, change: Change, options: Options) -> Step | None:
    """A value that may fail or have an effect is still worked out."""
    base, tree = change.base, comparison.base.tree
    removals: defaultdict[ParsedFile, Removals] = defaultdict(Removals)
    summary = []
    for statement, name, is_gone in _dropped(change):
        node, file, function = statement.node, statement.file, statement.block.owner
        if not (function and isinstance(function.node, FUNCTIONS)) or file.path.endswith(".ipynb"):
            continue
        if tree.read(file.path) != base.tree.read(file.path):  # its aliases have been taken out
            continue
        if not _is_unread(base, function, statement, name):
            continue
        if isinstance(node, ast.ExceptHandler):
            removals[file].caught.add(node)
        elif is_gone and _is_plain(base, function, node.value):
            removals[file].statements.add(node)
        else:
            removals[file].targets[node] = set(getattr(node, "targets", None) or [node.target])
        summary.append(f"removed an unread value of {base.describe(function)}.{name}")
    edits = [
        FileChange(
            file.path,
            tree.read(file.path),
            file.source.text.encode(remove(file.code, file.tree, some)),
        )
        for file, some in removals.items()
    ]
    return Step([*dict.fromkeys(summary)], base=edits) if edits else None


def _dropped(change: Change) -> Iterator[tuple[StatementNode, str, bool]]:
    """Each statement that no longer binds its one name, and whether it goes altogether."""
    for statement in change.alignment.removed:
        if name := _bound(statement.node):
            yield statement, name, True
    for pair in change.alignment.altered:
        if (name := _bound(pair.old.node)) and not _bound(pair.new.node):
            yield pair.old, name, False


def _bound(node: ast.AST) -> str:
    match node:
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name), _, ast.expr()):
            return name
        case ast.ExceptHandler(name=str(name)):
            return name
    return ""


def _is_plain(side: Side, function: StatementNode, value: ast.expr) -> bool:
    return not may_need_its_reads(function) and is_constant(value, _constants(side, function))


def _constants(side: Side, function: StatementNode) -> ProjectConstants:
    constants = ProjectConstants(side, function)
    scopes = side.indexed(function.file).scopes
    scope = side.body_of(function)
    while scope:
        constants.hidden.update(scopes[scope].bindings)
        scope = scopes[scope].parent
    return constants


def _is_unread(side: Side, function: StatementNode, statement: StatementNode, name: str) -> bool:
    file, home = side.indexed(function.file), side.body_of(function)
    bindings = file.bindings_of(name, home)
    own = [one for one in bindings if line_of(one.at) == statement.node.lineno]
    if len(own) != 1 or is_special(name) or name in (file.scopes[home].outer or ()):
        return False
    if any(one.from_inner or one.kind == "delete" for one in bindings):
        return False
    for index in file.reads(name, home):
        read = file.exprs[index]
        if type(read) is not Name or read.scope != home:
            return False
        if own[0] in file.reaching(bindings, home, index):
            return False
    members = side.import_time.liveness.graph.members
    if any(members.doubts(Symbol(file.path, home, name))):
        return False
    if isinstance(statement.node, ast.ExceptHandler):
        return _are_handlers(function, name, bindings)
    # A later store lets go of an earlier value, which may be all that it is for.
    is_first = own[0] is bindings[0] and (len(bindings) == 1 or not _is_in_loop(statement))
    steps = members.stores.at(file, own[0].at, name, own[0].value)
    return is_first and not any(isinstance(step, ReachEdge) for step in steps)


def _are_handlers(function: StatementNode, name: str, bindings: list[Binding]) -> bool:
    """A handler also deletes its variable, and so lets go of any other value."""
    nodes = (one.node for one in function.walk() if one.block.owner is function)
    handlers = [node for node in nodes if isinstance(node, ast.ExceptHandler) and node.name == name]
    is_nested = any(inner in handlers for one in handlers for inner in [*ast.walk(one)][1:])
    return len(handlers) == len(bindings) and not is_nested


def _is_in_loop(statement: StatementNode) -> bool:
    parent = statement.block.parent
    if parent is None or parent is statement.block.owner:
        return False
    return isinstance(parent.node, ast.For | ast.AsyncFor | ast.While) or _is_in_loop(parent)
