"""Moved code may get a second logger, type variable or guarded import, like the one that it had."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from migrate.refactor.move.checks.copies import may_be_copied, may_stand_for_another
from migrate.refactor.move.contents import global_reads
from migrate.verify.align.statements import ImportNode, ParsedFile, StatementNode
from migrate.verify.change import Change
from migrate.verify.checks.imports.fallbacks import bound_names


def note_copies(change: Change) -> None:
    """Take such statements out of what was added and removed."""
    words: dict[tuple[ParsedFile, ParsedFile], set[str]] = {}
    for pair in change.alignment.displaced:
        if change.counterpart.get(pair.old.file) is not pair.new.file and not pair.old.is_fallback:
            ends = pair.old.file, pair.new.file
            words.setdefault(ends, set()).update(re.findall(r"\w+", pair.old.text))
    for (source, target), wanted in words.items():
        candidates = []
        for old in reversed(source.body.statements):  # a guard's test is bound above it
            if not isinstance(old.node, ast.If | ast.Try | ast.Assign):
                continue
            if not wanted.isdisjoint(bound_names(old)):
                twins = [new for new in target.body.statements if _looks_alike(old, new)]
                candidates += [(old, new) for new in twins]
                wanted.update(re.findall(r"\w+", old.text) if twins else ())
        for old, new in reversed(candidates):
            if _is_copy(change, old, new):
                _note(change, old, new)


def _looks_alike(old: StatementNode, new: StatementNode) -> bool:
    """An `if` may have lost the branches whose imports are not needed."""
    if isinstance(old.node, ast.If) and isinstance(new.node, ast.If):
        return ast.dump(old.node.test) == ast.dump(new.node.test)
    return old.shape == new.shape and bound_names(old) == bound_names(new)


def _is_copy(change: Change, old: StatementNode, new: StatementNode) -> bool:
    base, head = change.base, change.head
    was, now = base.import_time.located(old), head.import_time.located(new)
    is_new = new in change.alignment.added or change.alignment.successor.get(old) is new
    may_stand = may_be_copied if is_new else may_stand_for_another
    if not (was and now and may_stand(base.import_time, was.file, was.number)):
        return False
    if not may_stand_for_another(head.import_time, now.file, now.number):
        return False
    if change.alignment.successor.get(old) is new and old.name:
        return False  # it has moved, like any definition
    reads = global_reads(now.file, [now.span]).keys() - set(now.names)
    before = [(way, _binding(change, one, is_old=True)) for way, one in _leaves(old, ())]
    after = [(way, _binding(change, one, is_old=False)) for way, one in _leaves(new, ())]
    needed = [leaf for leaf in before if isinstance(old.node, ast.Try) or leaf[1][0] in now.names]
    return after == needed and all(
        change.is_same(base.referent_in(old.block, name), head.referent_in(new.block, name))
        for name in reads
    )


def _leaves(
    statement: StatementNode, way: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], ImportNode | StatementNode]]:
    """Each import and assignment, with the tests and the branches that lead to it."""
    node = statement.node
    if not statement.blocks:
        yield way, statement
    test = getattr(node, "test", None) or getattr(node, "type", None)
    for block in statement.blocks:
        inner = (*way, ast.dump(test) if test else "", block.part)
        yield from ((inner, entry) for entry in sorted(block.imports, key=lambda one: one.name))
        for other in block.statements:
            yield from _leaves(other, inner)


def _binding(
    change: Change, leaf: ImportNode | StatementNode, *, is_old: bool
) -> tuple[str | None, object]:
    if isinstance(leaf, StatementNode):
        return leaf.name, ast.dump(leaf.node)
    if is_old:
        return leaf.name, change.carried(change.base.imported(leaf))
    return leaf.name, change.identities(change.head.imported(leaf))


def _note(change: Change, old: StatementNode, new: StatementNode) -> None:
    alignment = change.alignment
    change.copied.add(old)
    change.doubled.update((old.file.path, new.file.path, name) for name in bound_names(new))
    alignment.added[:] = [one for one in alignment.added if one is not new]
    alignment.removed[:] = [one for one in alignment.removed if one is not old]
