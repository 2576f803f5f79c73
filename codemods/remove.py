"""Remove statements and parts of statements from a source, and nothing else.

Whole statements are cut by their lines. Only an import or a list that loses a name goes through
libcst, which is many times slower than `ast`.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from codemods.remove_entries import Subject, without_entry
from codemods.remove_items import Function, without_arguments, without_parameters
from codemods.remove_lines import LINE_LENGTH, Edit, Gap, Lines, is_string

_ASSIGNS = re.compile(r"(?:[^=#]|#[^\r\n]*)*+=[\s\\]*")
_NAMES = re.compile(r"(?:[\s\\]*\)|\s*#.*+)*([\s\\]*as[\s\\]+[^\s\\:]+)")
_NOQA = "  # noqa: F401"


@dataclass
class Removals:
    """What to do to one source. The nodes are those of its syntax tree."""

    statements: set[ast.stmt] = field(default_factory=set)
    imported: set[ast.alias] = field(default_factory=set)
    # List, tuple or set displays, each with the strings that it loses.
    strings: dict[ast.expr, set[str]] = field(default_factory=dict)
    # Imported names that stay only for what importing them does. They are marked for linters.
    marked: set[ast.alias] = field(default_factory=set)
    # Imports that lose every name, each with the statement that keeps its effect.
    replaced: dict[ast.stmt, str] = field(default_factory=dict)
    # Calls and functions, each with the arguments or parameters that it loses.
    items: dict[ast.Call | Function, set[ast.AST]] = field(default_factory=dict)
    # Assignments that lose some targets, and still work out their value.
    targets: dict[ast.Assign | ast.AnnAssign, set[ast.AST]] = field(default_factory=dict)
    # Handlers that lose their `as name`.
    caught: set[ast.ExceptHandler] = field(default_factory=set)
    # Docstrings, each with the names whose entries it loses.
    entries: dict[ast.stmt, set[tuple[str, Subject]]] = field(default_factory=dict)


def remove(source: str, tree: ast.Module, removals: Removals) -> str:
    """The source without what `removals` names. `tree` is the source's syntax tree."""
    cutter = _Cutter(source, removals)
    edits = [*cutter.block(tree, tree.body, 0), *cutter.displays(removals.strings), *cutter.parts()]
    pieces, done = [], 0
    for start, end, text in sorted(edits):
        if start >= done:  # else it lies within something that has gone
            pieces += [source[done:start], text]
            done = end
        elif end > done:  # two cuts share the blank lines between them
            pieces[-1], done = text, end
    return "".join([*pieces, source[done:]])


def blocks(statement: ast.stmt) -> Iterator[list[ast.stmt]]:
    """The lists of statements directly inside a statement, in order."""
    if body := getattr(statement, "body", None):
        yield body
    for clause in (*getattr(statement, "handlers", ()), *getattr(statement, "cases", ())):
        yield clause.body
    for name in ("orelse", "finalbody"):
        if body := getattr(statement, name, None):
            yield body


class _Cutter:
    def __init__(self, source: str, removals: Removals) -> None:
        self.source, self.lines, self.removals = source, Lines(source), removals

    def displays(self, strings: Mapping[ast.expr, set[str]]) -> Iterator[Edit]:
        for display, gone in strings.items():
            from codemods.remove_names import without_strings

            start, end = self.lines.span(display)
            lead = self.source[self.lines.starts[display.lineno] : start]
            yield start, end, without_strings(self.source[start:end], gone, lead)

    def parts(self) -> Iterator[Edit]:
        source, lines = self.source, self.lines
        for owner, gone in self.removals.items.items():
            if isinstance(owner, ast.Call):
                yield from without_arguments(source, lines, owner, gone)
            else:
                yield from without_parameters(source, lines, owner, gone)
        for assignment, gone in self.removals.targets.items():
            yield from self._without_targets(assignment, gone)
        for handler in self.removals.caught:
            naming = handler.type and _NAMES.match(source, lines.span(handler.type)[1])
            assert naming
            yield *naming.span(1), ""
        for docstring, names in self.removals.entries.items():
            start, end = lines.span(docstring)
            text = source[start:end]
            for name, subject in sorted(names):
                text = without_entry(text, name, subject)
            yield start, end, text

    def _without_targets(
        self, assignment: ast.Assign | ast.AnnAssign, gone: set[ast.AST]
    ) -> Iterator[Edit]:
        start = self.lines.span(assignment)[0]
        if isinstance(assignment, ast.Assign):
            targets = [(target, target) for target in assignment.targets]
        else:
            targets = [(assignment.target, assignment.annotation)]
        for target, last in targets:
            sign = _ASSIGNS.match(self.source, self.lines.span(last)[1])
            assert sign is not None
            if target in gone:
                yield start, sign.end(), ""
            start = sign.end()

    def block(self, parent: ast.AST, body: list[ast.stmt], floor: int) -> Iterator[Edit]:
        """The edits to one block. `floor` is a line above it that is not a comment."""
        gone = self._gone(body)
        kept = [statement for statement in body if statement not in gone]
        for statement in kept:
            yield from self._within(statement)
        has_docstring = isinstance(parent, ast.Module | ast.ClassDef | Function)
        if has_docstring and kept and kept[0] is not body[0] and is_string(kept[0]):
            gone.remove(last := body[body.index(kept[0]) - 1])
            yield self._as_pass(last)  # or the string would become the docstring
        if not gone:
            return
        if self._shares_header(body[0]):
            yield from self._from_shared_line(body, gone) if kept else self._pass_inline(body)
            return
        rows = self._rows(body)
        if not kept and not isinstance(parent, ast.Module):
            yield self._emptied(parent, body, floor)
            return
        position = 0
        for goes, group in groupby(rows, key=lambda row: all(s in gone for s in row)):
            run = list(group)
            if goes:
                previous = rows[position - 1][-1] if position else None
                after = rows[position + len(run) :]
                statements = [statement for row in run for statement in row]
                gap = Gap(parent, previous, after[0][0] if after else None, statements)
                yield from self._cut(gap, run, floor)
            else:
                for row in run:
                    yield from self._from_shared_line(row, gone)
            position += len(run)

    def _gone(self, body: list[ast.stmt]) -> set[ast.stmt]:
        gone = set()
        for previous, statement in zip([None, *body], body, strict=False):
            names = statement.names if isinstance(statement, ast.Import | ast.ImportFrom) else ()
            emptied = bool(names) and self.removals.imported.issuperset(names)
            documents = isinstance(previous, ast.Assign | ast.AnnAssign) and is_string(statement)
            if (
                statement in self.removals.statements
                or (emptied and statement not in self.removals.replaced)
                or (documents and previous in gone)
            ):
                gone.add(statement)
        return gone

    def _within(self, statement: ast.stmt) -> Iterator[Edit]:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            yield from self._import(statement)
            return
        floor = statement.lineno
        for body in blocks(statement):
            yield from self.block(statement, body, floor)
            floor = body[-1].end_lineno or floor

    def _import(self, statement: ast.Import | ast.ImportFrom) -> Iterator[Edit]:
        start, end = self.lines.span(statement)
        line_end = self.lines.end_of(statement.end_lineno or statement.lineno)
        text, rest = self.source[start:end], self.source[end:line_end]
        if statement in self.removals.replaced:
            yield start, line_end, _with_noqa(self.removals.replaced[statement] + rest)
            return
        gone = {i for i, name in enumerate(statement.names) if name in self.removals.imported}
        marked = [name.name for name in statement.names if name in self.removals.marked]
        if not gone and not marked:
            return
        from codemods.remove_names import exploded, without_items

        indent = self.lines.indent(statement.lineno)
        if gone:
            text = without_items(text, gone, indent)
        rows = re.split(r"(?<=\n)", text + rest)
        if marked and len(rows) == 1 and _with_noqa(rows[0]) != rows[0]:
            too_long = len(indent + text + rest + _NOQA) > LINE_LENGTH
            if too_long and isinstance(statement, ast.ImportFrom):
                step = "\t" if "\t" in indent else "    "
                rows = re.split(r"(?<=\n)", exploded(text, indent, step, self.lines.newline) + rest)
        for name in marked:
            holding = [i for i, row in enumerate(rows) if name in re.split(r"[\s(),;#]+", row)]
            index = len(rows) - 1 if "\\" in text else holding[-1]
            row = rows[index].rstrip("\r\n")
            rows[index] = _with_noqa(row) + rows[index][len(row) :]
        yield start, line_end, "".join(rows)

    def _shares_header(self, statement: ast.stmt) -> bool:
        start, _ = self.lines.span(statement)
        return bool(self.source[self.lines.starts[statement.lineno] : start].strip())

    def _rows(self, body: list[ast.stmt]) -> list[list[ast.stmt]]:
        """The statements, with those that semicolons join in one list."""
        rows = [[body[0]]]
        for statement in body[1:]:
            if statement.lineno == rows[-1][-1].end_lineno:
                rows[-1].append(statement)
            else:
                rows.append([statement])
        return rows

    def _from_shared_line(self, row: list[ast.stmt], gone: set[ast.stmt]) -> Iterator[Edit]:
        spans = [self.lines.span(statement) for statement in row]
        last_kept = max(i for i, statement in enumerate(row) if statement not in gone)
        for index in range(last_kept):
            if row[index] in gone:
                yield spans[index][0], spans[index + 1][0], ""
        if last_kept < len(row) - 1:
            yield spans[last_kept][1], spans[-1][1], ""

    def _as_pass(self, statement: ast.stmt) -> Edit:
        start, end = self.lines.span(statement)
        if (first := self.lines.first_line(statement)) < statement.lineno:  # decorators
            start = self.lines.starts[first] + len(self.lines.indent(first))
        return start, end, "pass"

    def _pass_inline(self, body: list[ast.stmt]) -> Iterator[Edit]:
        yield self.lines.span(body[0])[0], self.lines.span(body[-1])[1], "pass"

    def _emptied(self, parent: ast.AST, body: list[ast.stmt], floor: int) -> Edit:
        """A block that loses everything holds `pass`, but an `else` just goes."""
        lines = self.lines
        first, last = lines.comments_above(body[0], floor), lines.comments_below(body[-1])
        while lines.is_blank(first - 1):
            first -= 1
        if re.match(r"\s*elif\b", lines.rows[body[0].lineno]):
            return lines.starts[first], lines.starts[last + 1], ""
        if body is getattr(parent, "orelse", None) and re.match(
            r"\s*else\b", lines.rows[first - 1]
        ):
            first -= 1
            while lines.is_blank(first - 1):
                first -= 1
            return lines.starts[first], lines.starts[last + 1], ""
        return lines.starts[first], lines.end_of(last), lines.indent(body[0].lineno) + "pass"

    def _cut(self, gap: Gap, rows: Sequence[list[ast.stmt]], floor: int) -> Iterator[Edit]:
        """Cut a run of statements. Comments between them that are nobody's own stay."""
        lines, spans = self.lines, list[tuple[int, int]]()
        floor = (gap.previous.end_lineno or floor) if gap.previous else floor
        for row in rows:
            first, last = lines.comments_above(row[0], floor), lines.comments_below(row[-1])
            if self._heads_survivor(row[0], gap):
                first = lines.first_line(row[0])
            if spans and all(map(lines.is_blank, range(spans[-1][1] + 1, first))):
                first = spans.pop()[0]
            spans.append((first, last))
            floor = last
        for first, last in spans:
            above, below = first - 1, last + 1
            while lines.is_blank(above):
                above -= 1
            while lines.is_blank(below):
                below += 1
            count = lines.blank_lines(gap, above, below, first - above - 1, below - last - 1)
            if lines.is_comment(above) and above == first - 1 and below == last + 1:
                count = 0
            yield lines.starts[above + 1], lines.starts[below], lines.newline * count

    def _heads_survivor(self, statement: ast.stmt, gap: Gap) -> bool:
        """Whether a statement opens a paragraph of simple ones, of which some stay."""
        if gap.following is None or any(blocks(statement)):
            return False
        between = range((statement.end_lineno or 0) + 1, gap.following.lineno)
        return not any(self.lines.is_blank(line) or self.lines.is_comment(line) for line in between)


def _with_noqa(line: str) -> str:
    if re.search(r"#\s*noqa(?!:)|F401", line):
        return line
    widened, count = re.subn(r"(#\s*noqa:\s*)", r"\1F401, ", line, count=1)
    return widened if count else line + _NOQA
