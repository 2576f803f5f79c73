"""The edits of the head that put one statement back as it was."""

from __future__ import annotations

import ast
from typing import Any

from migrate.verify.align.statements import Block, ImportNode, ParsedFile, StatementNode
from migrate.verify.change import Change
from migrate.verify.checks.names.renames import Replay
from migrate.verify.residual.edits import (
    Edit,
    has_own_lines,
    indent_of,
    is_spread,
    lines_of,
    node_rows,
    nodes_of,
    rows_of,
    with_lead,
)
from migrate.verify.residual.old_text import old_text


class Reverter:
    """Each method gives no edit where only the whole file will do."""

    def __init__(self, change: Change, replay: Replay) -> None:
        alignment = change.alignment
        self._replay, self._successor = replay, alignment.successor
        self.predecessor = {new: old for old, new in alignment.successor.items()}
        self.displaced = {pair.new for pair in alignment.displaced}
        self.undone: set[StatementNode] = set()  # the displaced ones that have been put back
        self.new_block = dict(alignment.blocks)
        self.old_block = {new: old for old, new in alignment.blocks}

    def header(self, old: StatementNode, new: StatementNode, *, renamed: bool = True) -> list[Edit]:
        """A statement without its blocks, if those can stay."""
        is_split = _outline(old) == _outline(new) and all(map(_header_has_own_lines, (old, new)))
        if not is_split:
            return self.whole(new, renamed=renamed)
        rows = rows_of(old, header=True)
        text = old_text(old.file, rows, self._replay if renamed else None, _shift(old, new))
        return [Edit(new.file.path, rows_of(new, header=True), text)]

    def whole(self, new: StatementNode | None, *, renamed: bool = True) -> list[Edit]:
        """A statement with its blocks, or the nearest one around it that has lines of its own."""
        while new and (old := self.predecessor.get(new)):
            if all(has_own_lines(s.file, s.node) and not _is_elif(s) for s in (old, new)):
                replay = self._replay if renamed else None
                text = old_text(old.file, rows_of(old), replay, _shift(old, new))
                return [Edit(new.file.path, rows_of(new), text)]
            new = new.block.parent
        return []

    def added(self, new: StatementNode) -> list[Edit]:
        old = self.old_block.get(new.block)
        if not (is_spread(new.block) and (old is None or is_spread(old))):
            return self.whole(new.block.parent)
        if old and new.block.parent and not old.statements:  # it held `pass`, or a docstring
            return self.whole(new.block.parent)
        rows = rows_of(new)
        return [
            Edit(
                new.file.path,
                with_lead(
                    new.file,
                    rows,
                    is_first=self._leads(new.block, rows),
                    other=old.file if old else None,
                ),
            )
        ]

    def removed(self, old: StatementNode) -> list[Edit]:
        return self.put_back(old.block, rows_of(old), old.position)

    def moved(self, new: StatementNode) -> list[Edit]:
        """The move that a statement is part of."""
        around: StatementNode | None = new
        while around and around not in self.displaced:
            around = around.block.parent
        if around is None:
            return []
        gone, back = self.added(around), self.removed(self.predecessor[around])
        self.undone.add(around)
        return gone + back if gone and back else []

    def put_back(self, block: Block, rows: range, position: int) -> list[Edit]:
        """Lines that stood in an old block after so many of its statements."""
        new = self.new_block.get(block)
        if new is None:  # the file is deleted
            return [] if block.parent else [Edit(block.file.path, range(0), "", rows.start)]
        if not (is_spread(block) and is_spread(new)) or (new.parent and not new.statements):
            return self.whole(new.parent)
        is_first = self._leads(block, rows)
        spaced = with_lead(block.file, rows, is_first=is_first, other=new.file)
        text = old_text(block.file, spaced, self._replay, (_indent(block), _indent(new)))
        at = self._row_for(block, new, rows, position)
        return [Edit(new.file.path, range(at, at), text, rows.start)]

    def docstring(self, old: ParsedFile, new: ParsedFile, before: Any, after: Any) -> list[Edit]:
        """That of a module or a definition, given both its nodes."""
        was, now = _docstring_rows(before), _docstring_rows(after)
        sides = (old, before), (new, after)
        if not all(node.body and has_own_lines(file, node.body[0]) for file, node in sides):
            return []
        indents = [indent_of(lines_of(file)[node.body[0].lineno - 1]) for file, node in sides]
        return [Edit(new.path, now, old_text(old, was, None, (indents[0], indents[1])))]

    def import_statement(self, old: ImportNode) -> list[Edit]:
        return self.put_back(old.block, node_rows(old.node), old.position)

    def _leads(self, block: Block, rows: range) -> bool:
        """Whether code that stays follows these lines in their block, and none comes before."""
        going = {
            s.node
            for s in block.statements
            if (s not in self._successor and s not in self.predecessor)
            or self._successor.get(s, s) in self.displaced
        }
        first = next((node for node in nodes_of(block) if node not in going), None)
        return first is not None and _first_row(first) >= rows.start

    def _row_for(self, old: Block, new: Block, rows: range, position: int) -> int:
        """Below the nearest statement that stays in its order, and below what led up to it."""
        before = (self._successor.get(s) for s in reversed(old.statements[:position]))
        anchor = next((s for s in before if s and s.block is new and s not in self.displaced), None)
        following = new.statements[anchor.position + 1 if anchor else 0 :]
        row = rows_of(anchor).stop if anchor else 0
        end = rows_of(following[0]).start if following else len(lines_of(new.file))
        top = rows_of(old.statements[position - 1]).stop if position else 0
        # Imports and docstrings are no statements here, and may stand on either side of it.
        had = [n for n in nodes_of(old) if top <= _first_row(n) < rows.start]
        aside = [n for n in nodes_of(new) if row <= _first_row(n) < end]
        if aside and (had or (not anchor and position)):
            is_head = len(had) == 1 and all(isinstance(n[0], ast.Expr) for n in (had, aside))
            return int(aside[0 if is_head else -1].end_lineno)
        if anchor or not nodes_of(new):
            return row
        first = nodes_of(new)[0]
        if aside and isinstance(first, ast.Expr):
            return int(first.end_lineno or 0)
        start = _first_row(first) if aside else end
        return with_lead(new.file, range(start, start), is_first=True).start


def _first_row(node: Any) -> int:
    lead = [getattr(node, "pattern", node), *getattr(node, "decorator_list", ())]
    return int(min(one.lineno for one in lead)) - 1


def _indent(block: Block) -> str:
    nodes = nodes_of(block)
    return indent_of(lines_of(block.file)[_first_row(nodes[0])]) if nodes else ""


def _shift(old: StatementNode, new: StatementNode) -> tuple[str, str]:
    was, now = (indent_of(lines_of(s.file)[rows_of(s).start]) for s in (old, new))
    return was, now


def _outline(statement: StatementNode) -> tuple[object, ...]:
    return _is_elif(statement), *(block.part for block in statement.blocks)


def _is_elif(statement: StatementNode) -> bool:
    return isinstance(statement.node, ast.If) and statement.text.startswith("elif")


def _header_has_own_lines(statement: StatementNode) -> bool:
    inner = [nodes_of(block)[0] for block in statement.blocks[:1] if nodes_of(block)]
    return all(has_own_lines(statement.file, node) for node in (statement.node, *inner))


def _docstring_rows(node: Any) -> range:
    if ast.get_docstring(node) is not None:
        return node_rows(node.body[0])
    first = _first_row(node.body[0]) if node.body else 0
    return range(first, first)
