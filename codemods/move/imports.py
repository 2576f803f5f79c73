"""Add an import to a run of imports, in the group and at the place that sorting would give it."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from codemods.move import Splice
from codemods.move.import_style import ImportSpec, ImportStatement, ImportStyle, specs_of
from codemods.remove import blocks
from codemods.remove_lines import Definition, Lines, is_string


class Addition(NamedTuple):
    spec: ImportSpec
    comment: str = ""  # at the end of its line
    heading: tuple[str, ...] = ()  # the comments above it
    rows: tuple[str, ...] = ()  # a whole statement as it is to stand; `spec` is its first name


def run_around(lines: Lines, body: Sequence[ast.stmt], member: ast.stmt) -> list[ImportStatement]:
    """The imports that follow one another in a block, one of them being `member`."""
    start = body.index(member)
    while start and _is_in_run(lines, body[start - 1]):
        start -= 1
    run = []
    for statement in body[start:]:
        if not (isinstance(statement, ImportStatement) and _is_in_run(lines, statement)):
            break
        run.append(statement)
    return run


def has_own_lines(lines: Lines, statement: ast.stmt) -> bool:
    """Whether no other statement, and no header, shares a line with it."""
    start, _ = lines.span(statement)
    before = lines.rows[statement.lineno][: start - lines.starts[statement.lineno]]
    return not before.strip() and trailing(lines, statement)[:1] in ("", "#")


def trailing(lines: Lines, statement: ast.stmt) -> str:
    """What follows a statement on its last line."""
    last = statement.end_lineno or statement.lineno
    return lines.rows[last][lines.span(statement)[1] - lines.starts[last] :].strip()


def add_import(
    source: str,
    run: Sequence[ImportStatement],
    addition: Addition,
    style: ImportStyle,
    *,
    beside: ImportStatement | None = None,
    in_place: bool = False,
) -> Splice | None:
    """None if the run has it already.

    It goes `beside` a statement if it must stay `in_place`, or if that one's group is not sorted.
    """
    lines, spec = Lines(source), addition.spec
    if not addition.rows and any(spec in specs_of(statement) for statement in run):
        return None
    groups = _groups(lines, run)
    style = style.as_shown_by(groups)
    for statement in () if in_place or addition.heading or addition.rows else run:
        if _may_join(statement, spec, style):
            return _joined(source, lines, statement, addition, style)
    indent = lines.indent(run[0].lineno)
    rows = [*addition.rows] or style.rendered([spec], indent, addition.comment)
    rows = [*(indent + row for row in (*addition.heading, rows[0])), *rows[1:]]
    group = _group_for(groups, spec, style)
    is_at_home = beside is not None and group is not None and beside in group
    if beside and (in_place or (is_at_home and not style.is_sorted(group or ()))):
        return _after(lines, beside, rows)
    section = style.section(spec)
    if group is None:
        earlier = [one for one in groups if style.section(specs_of(one[0])[0]) < section]
        if earlier:
            return _after(lines, earlier[-1][-1], ["", *rows])
        return _before(lines, run[0], [*rows, ""])

    def key(one: ImportSpec) -> tuple[object, ...]:
        return style.section(one), *style.statement_key(one)

    if lower := [statement for statement in group if key(specs_of(statement)[0]) <= key(spec)]:
        return _after(lines, lower[-1], rows)
    return _before(lines, group[0], rows)


def leading_position(body: Sequence[ast.stmt], *, with_guards: bool) -> int:
    """Where a module's docstring and its first imports end, with those under `try` or `if`."""
    end = int(bool(body) and is_string(body[0]))
    for position, statement in enumerate(body):
        if isinstance(statement, Definition):
            break
        is_guarded = any(
            isinstance(inner, ImportStatement) for b in blocks(statement) for inner in b
        )
        test = ast.unparse(statement.test) if isinstance(statement, ast.If) else ""
        if isinstance(statement, ImportStatement) or (
            is_guarded and "__name__" not in test and (with_guards or "TYPE_CHECKING" not in test)
        ):
            end = position + 1
    return end


def leading_run(
    lines: Lines, body: Sequence[ast.stmt], spec: ImportSpec, style: ImportStyle
) -> list[ImportStatement]:
    """Of the runs above a module's first definition, the one that an import belongs in."""
    runs: list[list[ImportStatement]] = []
    for statement in body[: leading_position(body, with_guards=True)]:
        if _is_in_run(lines, statement) and not (runs and statement in runs[-1]):
            runs.append(run_around(lines, body, statement))
    section = style.section(spec)
    if not section:
        return runs[0] if runs and runs[0][0] is body[is_string(body[0])] else []
    kin = [run for run in runs if section in (style.section(specs_of(one)[0]) for one in run)]
    return next(iter(kin or runs), [])


def _is_in_run(lines: Lines, statement: ast.stmt) -> bool:
    return isinstance(statement, ImportStatement) and has_own_lines(lines, statement)


def _groups(lines: Lines, run: Sequence[ImportStatement]) -> list[list[ImportStatement]]:
    """A blank line parts them."""
    groups = [[run[0]]]
    for statement in run[1:]:
        between = range((groups[-1][-1].end_lineno or 0) + 1, statement.lineno)
        if any(map(lines.is_blank, between)):
            groups.append([])
        groups[-1].append(statement)
    return groups


def _group_for(
    groups: list[list[ImportStatement]], spec: ImportSpec, style: ImportStyle
) -> list[ImportStatement] | None:
    """One with imports of the same package, or else of the same section, or else a mixed one."""

    def firsts(group: list[ImportStatement]) -> list[ImportSpec]:
        return [specs_of(statement)[0] for statement in group]

    def package(one: ImportSpec) -> str:
        return "." if one.level else one.module.partition(".")[0]

    section = style.section(spec)
    kin = [g for g in groups if package(spec) in map(package, firsts(g))]
    kin = kin or [g for g in groups if section in map(style.section, firsts(g))]
    if kin:
        lower = [g for g in kin if style.statement_key(firsts(g)[0]) <= style.statement_key(spec)]
        return lower[-1] if lower else kin[0]
    sections = ({style.section(one) for one in firsts(group)} for group in groups)
    mixed = (g for g, own in zip(groups, sections, strict=True) if min(own) < section < max(own))
    return next(mixed, None)


def _may_join(statement: ImportStatement, spec: ImportSpec, style: ImportStyle) -> bool:
    specs = [spec, *specs_of(statement)]
    return (
        not (style.single_line or getattr(statement, "is_lazy", False))
        and all(one.name not in (None, "*") and one.source == spec.source for one in specs)
        and (style.combines_as or not any(one.alias for one in specs))
    )


def _joined(
    source: str, lines: Lines, statement: ImportStatement, addition: Addition, style: ImportStyle
) -> Splice:
    start, end = lines.span(statement)
    text, specs, spec = source[start:end], specs_of(statement), addition.spec
    is_sorted = specs == sorted(specs, key=style.name_key)
    position = sum(not is_sorted or style.name_key(one) <= style.name_key(spec) for one in specs)
    own, indent = trailing(lines, statement), lines.indent(statement.lineno)
    comment = (
        ""
        if addition.comment in (own, "") or addition.comment in text.split("\n")[0]
        else addition.comment
    )
    if "#" in text or text.removesuffix(")").rstrip().endswith(","):
        from codemods.move.add_names import with_imported

        text = with_imported(text, position, spec.name or "", spec.alias)
    else:
        specs.insert(position, spec)
        style = replace(style, line_length=0, grid=False) if comment else style
        text = lines.newline.join(style.rendered(specs, indent, own))
        end = lines.end_of(statement.end_lineno or 0)
    if comment:  # it is the name's own, so it stands on that one's line
        alone = rf"(?m)(?<=\s){re.escape(spec.item)},?(?=\r?$)"
        text = re.sub(alone, lambda found: f"{found[0]}  {comment}", text, count=1)
    return start, end, text


def _after(lines: Lines, statement: ast.stmt, rows: Sequence[str]) -> Splice:
    at = lines.end_of(statement.end_lineno or statement.lineno)
    return at, at, "".join(lines.newline + row for row in rows)


def _before(lines: Lines, statement: ast.stmt, rows: Sequence[str]) -> Splice:
    """A comment above a group is taken for its heading, and stays on top."""
    at = lines.starts[statement.lineno]
    return at, at, "".join(row + lines.newline for row in rows)
