"""Statements with clauses: `if`, loops, `match`, `try` and `with`.

Each method gives whole lines, indented and with no final line break, or "" if nothing is left.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from codemods.fold import literals
from codemods.fold.expressions import Expressions
from codemods.fold.flow import captures, fits, live_cases
from codemods.fold.text import Clause, Edit, Text
from codemods.fold.values import Values

_FOR_TOOLS = re.compile(r"#\s*(noqa|pragma|type:|pylint|pyright|fmt)")


class Block(NamedTuple):
    edits: list[Edit]
    is_emptied: bool


class Clauses:
    def __init__(
        self,
        text: Text,
        values: Values,
        expressions: Expressions,
        block: Callable[[list[ast.stmt], bool], Block],
    ) -> None:
        """`block` folds a list of statements; if told that it joins another, `pass` goes too."""
        self._text, self._values, self._expressions, self._block = text, values, expressions, block

    def of_if(self, node: ast.If) -> str:
        return self._branches(self._text.clauses(node), node)

    def of_while(self, node: ast.While) -> str | None:
        text, taken = self._text, self._values.decision(node.test)
        if taken is None:
            return None
        loop, *otherwise = text.clauses(node)
        if not taken:
            self._drop(loop)
            return self._lines(*self._effects(loop), *map(self._unwrapped, otherwise))
        for clause in otherwise:
            self._drop(clause)
        if not (effects := self._effects(loop)):
            return self._written(loop, "while True")[0]
        body = self._lines(*effects, self._unwrapped(loop))
        return self._lines(f"{loop.indent}while True:", self._indented(body, loop.indent))

    def of_for(self, node: ast.For, is_emptied: bool) -> str | None:
        """A loop with nothing left to do goes."""
        values = self._values
        if not is_emptied or node.orelse or values.effects(node.iter) or values.context.acts(node):
            return None
        self._text.drop(self._text.span(node))
        return ""

    def of_match(self, node: ast.Match) -> str | None:
        text, values = self._text, self._values
        cases = live_cases(values, node)[0]
        clauses, after = {}, text.bare.index(":", text.bracketed(node.subject, node)[1]) + 1
        for case in node.cases:
            clauses[case] = text.clause(after, case.body, case.guard)
            after = clauses[case].end
            if case not in cases:
                self._drop(clauses[case])
        indent = text.indent(node.lineno)
        is_decided = all(fits(values, case.pattern, node.subject) for case in cases)
        names = [name for case in cases for name in captures(case.pattern)]
        is_plain = bool(cases) and not any(
            isinstance(one, ast.MatchOr) and captures(one) for one in ast.walk(cases[0].pattern)
        )
        if not is_decided or (names and (cases[1:] or not is_plain)):
            head = text.spliced(*self._header(node, clauses), [self._edit(node.subject, node)])
            return self._lines(head, *(self._case(case, clauses[case]) for case in cases))
        text.drop(text.span(node.subject))
        lines = self._expressions.statements(values.effects(node.subject), indent)
        if known := values.value(node.subject):
            lines += [f"{indent}{n} = {literals.spelled(known.value, text.quote)}" for n in names]
        for case in cases:
            text.drop(text.span(case.pattern))  # type: ignore[arg-type]
            if names:
                text.keep(text.span(case.pattern))  # type: ignore[arg-type]
        chain = self._branches([clauses[case] for case in cases], node)
        return self._lines(*lines, chain and text.shifted(chain, clauses[cases[0]].indent, indent))

    def of_try(self, node: Any) -> str | None:
        """None unless the guarded block or the `finally` is left empty."""
        first, *others = clauses = self._text.clauses(node)
        handlers, rest = others[: len(node.handlers)], others[len(node.handlers) :]
        if self._block(node.body, False).is_emptied:
            for clause in (first, *handlers):
                self._drop(clause)
            return self._lines(*map(self._unwrapped, rest))
        if not node.finalbody or not self._block(node.finalbody, False).is_emptied:
            return None
        if not handlers:
            return self._unwrapped(first)
        edits = [edit for clause in clauses[:-1] for edit in self._block(clause.body, False).edits]
        edits += self._expressions.edits(node)
        return self._text.spliced(first.top, clauses[-2].end, edits)

    def of_with(self, node: ast.With | ast.AsyncWith) -> str | None:
        text, removed = self._text, self._values.folding.removed
        if not (gone := {n for n, item in enumerate(node.items) if item in removed}):
            return None
        (clause,) = text.clauses(node)
        if len(gone) == len(node.items):
            text.drop((clause.start, clause.colon))
            return self._unwrapped(clause)
        spans = [
            (
                text.bracketed(item.context_expr, node)[0],
                text.bracketed(item.optional_vars or item.context_expr, node)[1],
            )
            for item in node.items
        ]
        edits = [*text.without(spans, gone), *self._expressions.edits(node)]
        return text.spliced(clause.top, clause.end, [*edits, *self._block(node.body, False).edits])

    def _branches(self, clauses: Sequence[Clause], node: ast.stmt) -> str:
        values = self._values
        kept: list[tuple[Clause, str, bool]] = []  # each with its text, and whether it is emptied
        for number, clause in enumerate(clauses):
            taken = True if clause.test is None else values.decision(clause.test)
            rest = clauses[number + 1 :]
            if taken is None:
                assert clause.test is not None
                kept.append((clause, *self._written(clause, self._head(clause, node, bool(kept)))))
                continue
            if kept and clause.test and values.effects(clause.test):
                inner = self._indented(self._branches(clauses[number:], node), clause.indent)
                kept.append((clause, self._lines(f"{clause.indent}else:", inner), False))
                break
            for dead in rest if taken else [clause]:
                self._drop(dead)
            effects = self._effects(clause)
            if not kept:
                return self._lines(
                    *effects, self._unwrapped(clause) if taken else self._branches(rest, node)
                )
            if taken:
                written, is_emptied = self._written(clause, "else")
                is_idle = clause.test and all(isinstance(one, ast.Pass) for one in clause.body)
                kept.append((clause._replace(test=None), written, is_emptied or bool(is_idle)))
                break
        return self._without_emptied(kept, node)

    def _without_emptied(self, kept: list[tuple[Clause, str, bool]], node: ast.stmt) -> str:
        while kept and kept[-1][2]:
            clause = kept[-1][0]
            if kept[1:] and clause.test and self._values.effects(clause.test):
                break
            kept.pop()
            self._drop(clause)
            if not kept:
                return self._lines(*self._effects(clause))
        if len(kept) == 2 and kept[0][2] and kept[1][0].test is None:
            (first, _, _), (other, _, _) = kept
            assert first.test is not None
            return self._written(other, f"if {self._expressions.negated(first.test, node)}")[0]
        return self._lines(*(written for _, written, _ in kept))

    def _head(self, clause: Clause, node: ast.stmt, follows: bool) -> str:
        assert clause.test is not None
        text, keyword = self._text, "elif" if follows else "if"
        start, end, test = self._edit(clause.test, node, True)
        is_tight = text.source[start - 1] == "f" and test.startswith("(")
        return f"{keyword}{'' if is_tight else ' '}{test}{text.source[end : clause.colon]}"

    def _header(self, node: ast.Match, clauses: dict[ast.match_case, Clause]) -> tuple[int, int]:
        text, top = self._text, clauses[node.cases[0]].top
        return text.starts[node.lineno], len(text.source[:top].rstrip())

    def _case(self, case: ast.match_case, clause: Clause) -> str:
        text, guard = self._text, case.guard
        edits = list(self._block(case.body, False).edits)
        if guard and self._values.decision(guard) and not self._values.effects(guard):
            start, end = text.bracketed(guard, case)
            text.drop((start, end))
            edits.append((len(text.bare[: text.bare.rindex("if", 0, start)].rstrip()), end, ""))
        elif guard:
            edits.append(self._edit(guard, case, True))
        return self._gap(clause) + text.spliced(clause.top, clause.end, edits)

    def _edit(self, node: ast.expr, parent: ast.AST, is_test: bool = False) -> Edit:
        return self._expressions.edit(node, parent, is_test)

    def _written(self, clause: Clause, head: str) -> tuple[str, bool]:
        """A clause under a new header, and whether its block is emptied."""
        edits, is_emptied = self._block(clause.body, False)
        edits = [(clause.start, clause.colon, head), *edits]
        return self._gap(clause) + self._text.spliced(clause.top, clause.end, edits), is_emptied

    def _gap(self, clause: Clause) -> str:
        """The blank line that stood above a clause."""
        text = self._text
        is_first = text.source.startswith(("if", "while"), clause.start)
        return text.newline * (not is_first and text.is_blank(text.line_at(clause.top) - 1))

    def _unwrapped(self, clause: Clause) -> str:
        """A clause's block, at the indentation of its header and with the header's comments."""
        text, indent = self._text, clause.indent
        edits, is_emptied = self._block(clause.body, True)
        if is_emptied:
            return ""
        line, first = text.line_at(clause.colon), clause.body[0]
        above = text.source[clause.top : clause.start].rstrip()
        if first.lineno == line:
            return self._lines(above, indent + text.spliced(text.span(first)[0], clause.end, edits))
        remark = text.source[clause.colon + 1 : text.end_of(line)].strip()
        remark = "" if not remark or _FOR_TOOLS.match(remark) else indent + remark
        while text.is_blank(line + 1):
            line += 1
        body = text.spliced(text.starts[line + 1], clause.end, edits)
        return self._lines(above, remark, text.shifted(body, text.indent(first.lineno), indent))

    def _effects(self, clause: Clause) -> list[str]:
        """What is left of a test that is no longer needed."""
        if clause.test is None:
            return []
        self._text.drop(self._text.span(clause.test))
        return self._expressions.statements(self._values.effects(clause.test), clause.indent)

    def _drop(self, clause: Clause) -> None:
        self._text.drop((clause.start, clause.end))

    def _indented(self, lines: str, indent: str) -> str:
        return self._text.shifted(lines, indent, indent + self._text.step)

    def _lines(self, *parts: str) -> str:
        return self._text.newline.join(filter(None, parts)).lstrip("\r\n")
