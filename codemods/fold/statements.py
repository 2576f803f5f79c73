"""Fold one source: `fold` gives a draft, and `finish` closes the gaps that it leaves."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from codemods.fold.clauses import Block, Clauses
from codemods.fold.expressions import Expressions
from codemods.fold.flow import leaves, own_nodes
from codemods.fold.scopes import Function, declaration, idle_declarations, repairs
from codemods.fold.text import Edit, Marks, Text
from codemods.fold.values import Context, Folding, Values
from codemods.remove import Removals, blocks, remove
from codemods.remove_items import without_parameters

# What stands in a draft for a statement that goes. With a block, it takes its comments along.
_GONE = "__folded_away__"
_GONE_WITH_COMMENTS = f"while {_GONE}: pass"


class Draft(NamedTuple):
    code: str
    dropped: Marks  # the offsets of the original that are left out
    effects: list[ast.expr]  # those that have become statements


def fold(text: Text, tree: ast.Module, folding: Folding, context: Context) -> Draft:
    text.forget_marks()
    values = Values(folding, context)
    expressions = Expressions(text, values)
    edits = _Statements(text, values, expressions).block(tree.body, False).edits
    if idle := set(idle_declarations(text, values, tree.body)):
        return fold(text, tree, replace(folding, undeclared=folding.undeclared | idle), context)
    return Draft(text.spliced(0, len(text.source), edits), text.marks(), [*expressions.kept])


def finish(draft: str, tree: ast.Module) -> str:
    """`tree` is the draft's."""
    return remove(draft, tree, Removals(statements=set(_placeholders(tree.body))))


def _placeholders(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in body:
        part = statement.test if isinstance(statement, ast.While) else None
        part = statement.value if isinstance(statement, ast.Expr) else part
        if isinstance(part, ast.Name) and part.id == _GONE:
            yield statement
        for block in blocks(statement):
            yield from _placeholders(block)


class _Statements:
    def __init__(self, text: Text, values: Values, expressions: Expressions) -> None:
        self._text, self._values, self._folding = text, values, values.folding
        self._unfolded = Values(Folding(), values.context)
        self._expressions = expressions
        self._clauses = Clauses(text, values, self._expressions, self.block)
        self._written: dict[ast.stmt, str] = {}

    def block(self, body: list[ast.stmt], is_unwrapped: bool) -> Block:
        text, values = self._text, self._values
        edits, left, is_reached = list[Edit](), 0, True
        for statement in body:
            is_needless = is_unwrapped and isinstance(statement, ast.Pass)
            if is_reached and not is_needless and not values.is_edited(statement):
                left += 1
                continue
            start, end = text.extent(statement)
            if not is_reached or is_needless or statement in self._folding.removed:
                text.drop((start, end))
                new = ""
            else:
                if statement not in self._written:
                    self._written[statement] = self._statement(statement).lstrip()
                new = self._written[statement]
                is_reached = not leaves(statement, values) or leaves(statement, self._unfolded)
            left += bool(new)
            edits += self._replacing(statement, new, is_reached, statement is body[0])
        return Block(edits, not left)

    def _replacing(
        self, statement: ast.stmt, new: str, is_reached: bool, is_first: bool
    ) -> Iterator[Edit]:
        text, is_compound = self._text, any(blocks(statement))
        loses_comments = statement in self._folding.uncommented or self._is_misheaded(statement)
        if not new:
            is_whole = (loses_comments or not is_reached) and text.has_line_alone(statement)
            new = _GONE_WITH_COMMENTS if is_whole or is_compound else _GONE
        elif loses_comments:
            top = text.comments_above(statement, 0)
            yield text.starts[top], text.starts[text.first_line(statement)], ""
        if is_first and is_compound and text.mask(new).lstrip().startswith('"'):
            new = _GONE + text.newline + text.indent(statement.lineno) + new  # it is no docstring
        yield *text.extent(statement), new

    def _is_misheaded(self, node: ast.stmt) -> bool:
        """Where each branch has a comment above it, the first goes with its branch."""
        if not isinstance(node, ast.If) or self._values.decision(node.test) is not False:
            return False
        text = self._text
        return any(text.has_comment(one.top, one.start) for one in text.clauses(node)[1:2])

    def _statement(self, node: Any) -> str:
        clauses, written = self._clauses, None
        match node:
            case ast.If():
                written = clauses.of_if(node)
            case ast.While():
                written = clauses.of_while(node)
            case ast.For():
                written = clauses.of_for(node, self.block(node.body, False).is_emptied)
            case ast.Match():
                written = clauses.of_match(node)
            case ast.Try() | ast.TryStar():
                written = clauses.of_try(node)
            case ast.With() | ast.AsyncWith():
                written = clauses.of_with(node)
            case ast.Assert() if self._values.decision(node.test):
                written = self._only_effects(node, node.test)
            case ast.Global() | ast.Nonlocal():
                written = self._without_names(node)
            case ast.Assign() | ast.AnnAssign() | ast.Expr() | ast.Return():
                written = self._of_value(node)
        return self._in_place(node) if written is None else written

    def _in_place(self, node: Any) -> str:
        text = self._text
        edits = list(self._expressions.edits(node))
        for body in blocks(node):
            own = self.block(body, False).edits
            edits += self._without_last_jump(node, own) if body is getattr(node, "body", 0) else own
        for decorator in self._folding.removed.intersection(getattr(node, "decorator_list", ())):
            start, end = text.bracketed(decorator, node)  # type: ignore[arg-type]
            text.drop((start, end))
            after = text.line_at(end) + 1
            edits.append(
                (text.bare.rindex("@", 0, start), text.starts[after] + len(text.indent(after)), "")
            )
        if isinstance(node, Function):
            edits += self._without_parameters(node)
            edits += repairs(text, self._values, node)
        return text.spliced(*text.extent(node), edits)

    def _without_parameters(self, node: Function) -> list[Edit]:
        text, gone = self._text, self._folding.removed.intersection(ast.walk(node.args))
        gone = {one for one in gone if isinstance(one, ast.arg)}
        edits = [*without_parameters(text.source, text, node, gone)] if gone else []
        for start, end, _ in edits:
            text.drop((start, end))
        return edits

    def _without_last_jump(self, node: Any, edits: list[Edit]) -> list[Edit]:
        """A `return` or `continue` that has come out of a branch to end its block does nothing."""
        text = self._text
        jump = "continue" if isinstance(node, ast.For | ast.AsyncFor) else "return"
        staying = [edit for edit in edits if edit[2] not in (_GONE, _GONE_WITH_COMMENTS)]
        if (
            not staying
            or not staying[-1][2].endswith(jump)
            or not isinstance(node, Function | ast.For | ast.AsyncFor)
        ):
            return edits
        if jump == "return" and any(
            isinstance(one, ast.Yield | ast.YieldFrom) for one in own_nodes(node.body)
        ):
            return edits
        start, end, new = staying[-1]
        later = [one for one in node.body if text.extent(one)[0] > start]
        head, sign, last = (text.newline + text.indent(node.body[0].lineno) + new).rpartition(
            text.newline
        )
        is_last = len(later) == len(edits) - edits.index(staying[-1]) - 1
        if is_last and last == text.indent(node.body[0].lineno) + jump:
            shorter = (head + sign + last.replace(jump, _GONE)).lstrip()
            return [(start, end, shorter) if edit is staying[-1] else edit for edit in edits]
        return edits

    def _of_value(self, node: Any) -> str | None:
        """A simple statement that loses targets, or whose value is known but has an effect."""
        text, values, value = self._text, self._values, node.value
        targets = getattr(node, "targets", [node.target] if hasattr(node, "target") else [])
        gone = [target for target in targets if target in self._folding.unbound]
        is_choice = isinstance(value, ast.BoolOp | ast.IfExp) and not values.effects(value)
        is_spent = isinstance(node, ast.Expr) and (is_choice or values.decision(value) is not None)
        if is_spent or (gone and len(gone) == len(targets)):
            return self._only_effects(node, value)
        if gone:
            starts = [text.bracketed(one, node)[0] for one in (*targets, value)]
            edits = [(starts[n], starts[n + 1], "") for n, one in enumerate(targets) if one in gone]
            for start, end, _ in edits:
                text.drop((start, end))
            return text.spliced(*text.span(node), [*edits, self._expressions.edit(value, node)])
        early = value.test if isinstance(value, ast.IfExp) else value
        is_decided = early is not None and values.decision(early) is not None
        if not is_decided or (early is value and not values.value(value)):
            return None
        before = self._as_statements(node, early)
        values.done.add(early)
        lines = [*before, self._in_place(node)]
        values.done.remove(early)
        self._as_statements(node, early)  # they stay, though all round them was dropped since
        return self._joined(node, lines)

    def _only_effects(self, node: ast.stmt, value: ast.expr | None) -> str:
        self._text.drop(self._text.span(node))
        return self._joined(node, self._as_statements(node, value) if value else [])

    def _as_statements(self, node: ast.stmt, value: ast.expr) -> list[str]:
        indent = self._text.indent(node.lineno) if self._text.has_line_alone(node) else None
        return self._expressions.statements(self._values.effects(value), indent)

    def _joined(self, node: ast.stmt, statements: list[str]) -> str:
        text = self._text
        between = text.newline + text.indent(node.lineno) if text.has_line_alone(node) else "; "
        return between.join(statement.lstrip() for statement in statements)

    def _without_names(self, node: ast.Global | ast.Nonlocal) -> str:
        names = [name for name in node.names if (node, name) not in self._folding.undeclared]
        self._text.drop(self._text.span(node))
        return declaration(node, names) if names else ""
