"""Write a file's aliases, and take them out again.

Every change takes all of them out and writes those that remain, so the text depends only on which
aliases there are, and not on the order in which they came and went.
"""

from __future__ import annotations

import ast
import builtins
import copy
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from codemods.aliases import shapes, templates
from codemods.aliases.attributes import attribute_edits
from codemods.aliases.imports import (
    leading_imports,
    line_removal,
    module_of,
    standard_imports,
    used_names,
    with_imports,
    without_imports,
    without_name,
)
from codemods.aliases.inputs.calls import input_aliases, is_in_place, without_input_aliases
from codemods.aliases.members import body_indent, keyword_edit, member_edits
from codemods.aliases.names import name_edits
from codemods.aliases.read import OwnCode, Piece, needs_blank_line, read
from codemods.aliases.shared import helper_blocks, helper_imports, with_helper_import
from codemods.aliases.source import Definition, Edit, Source, insertion, span, without_docstring
from codemods.aliases.spec import AliasError, AliasSpec, Setting
from codemods.aliases.style import Style


def set_aliases(source: Source, specs: Collection[AliasSpec], setting: Setting) -> Source:
    """The source with just these aliases. It must be renamed already.

    Those of flags and variables stay where they stand: `inputs.calls` adds them.
    """
    own = read(source, is_ours=setting.has_moved_code)
    plain = _without(source, own, {spec for spec in specs if spec.is_input})
    for spec in sorted({spec for spec in specs if spec.form == "attribute"}):
        plain = plain.edited(attribute_edits(plain, spec))
    if not (specs := [spec for spec in specs if spec.form != "attribute"]):
        return plain
    tables = (source.code(piece.node) for piece in own.pieces if isinstance(piece.node, ast.If))
    guarded = any("co_names" in code or "starred=True" in code for code in tables)
    setting = replace(setting, star_imported=setting.star_imported or guarded)
    return _write(plain, sorted({spec for spec in specs if not spec.is_input}), setting)


def altered_line(source: Source, setting: Setting) -> int:
    """The first line of alias code that is not as `set_aliases` writes it, layout aside; or 0."""
    own = read(source)
    if not own.lines and not own.pieces:
        return 0
    setting = replace(setting, helpers=module_of(own.imports[0]) if own.imports else "")
    fresh = set_aliases(source, own.lines.keys(), setting)
    written = read(fresh)
    expected = Counter(_meanings(fresh, written.pieces))
    for piece, meaning in zip(own.pieces, _meanings(source, own.pieces), strict=True):
        if not expected[meaning]:
            return piece.span[0]
        expected[meaning] -= 1
    users = [piece.node for piece in own.pieces if piece.owner or isinstance(piece.node, ast.If)]
    users += [alias.call for alias in own.inputs]
    if early := next((node for node in users if _comes_too_early(source, node)), None):
        return early.lineno
    if misplaced := next((alias for alias in own.inputs if not is_in_place(source, alias)), None):
        return misplaced.call.lineno
    is_whole = not +expected and _imported(own) == _imported(written)
    return 0 if is_whole else min(own.lines.values(), default=1)


def _imported(own: OwnCode) -> set[tuple[str, str, str | None]]:
    return {(module_of(node), one.name, one.asname) for node in own.imports for one in node.names}


def _meanings(source: Source, pieces: Sequence[Piece]) -> Iterator[tuple[str, int, str]]:
    """What each piece does: its syntax tree, with imports under their standard names."""
    standard = {name: f"${standard}" for name, standard, _ in standard_imports(source)}
    for piece in pieces:
        node = copy.deepcopy(piece.node)
        for part in ast.walk(node):
            if isinstance(part, ast.Name):
                part.id = standard.get(part.id, part.id)
        yield piece.owner, piece.rank, ast.dump(node)


def _comes_too_early(source: Source, code: ast.stmt | ast.expr) -> bool:
    """Whether it stands above a helper that it needs."""
    helpers = used_names(code) & templates.HELPERS.keys()
    needed = (node for name in helpers for node in source.bindings.get(name, ()))
    return any(node.lineno > span(code)[0] for node in needed)


def _without(source: Source, own: OwnCode, staying: Collection[AliasSpec]) -> Source:
    if not (own.pieces or own.imports or own.inputs):
        return source
    names = {name for piece in own.pieces for name in used_names(piece.node)}
    imported = names & {name for name, _, _ in standard_imports(source)}
    left = source.edited(source.removal(*p.span, p.gap, p.gap_below) for p in own.pieces)
    left = without_input_aliases(left, {alias.spec for alias in own.inputs} - set(staying))
    while found := helper_imports(left):
        left = left.edited([line_removal(left, found[0])])
    for helper in sorted(templates.HELPERS.keys() & left.bindings.keys()):
        if isinstance(left.bindings[helper][0], ast.ImportFrom):  # a move has imported it
            left = left.with_text(without_name(left, helper))
    _check_helpers_are_unused(left, templates.HELPERS.keys() & source.bindings.keys())
    return without_imports(left, imported)


def _check_helpers_are_unused(source: Source, helpers: Collection[str]) -> None:
    if any(helper in source.text for helper in helpers):
        called = {alias.call.func for alias in input_aliases(source)}
        for node in ast.walk(source.tree):
            if isinstance(node, ast.Name) and node.id in helpers and node not in called:
                cause = f"code that is no alias uses {node.id}, which only aliases may use"
                raise AliasError(0, cause, "give that code a function of its own")


def _write(source: Source, specs: Sequence[AliasSpec], setting: Setting) -> Source:
    style = Style.of(source, setting.width)
    owners = {spec.owner for spec in specs if spec.form == "member"}
    classes = (node for owner, node in source.definitions if owner in owners)
    source = source.edited(edit for node in classes for edit in _unfolded(source, style, node))
    if setting.is_stub:
        return source.edited(_stub_edits(source, specs))
    # A first rendering tells which imports are needed; they move the lines for the second.
    edits = _edits(source, style, setting, specs)
    _check_names_are_free(source, edits)
    first = min((edit.first for edit in edits), default=0)
    source, style.spellings = with_imports(source, list(style.spellings), first, setting)
    if setting.helpers:
        source = with_helper_import(source, style, setting.helpers, _called(source, edits))
    return source.edited(_edits(source, style, setting, specs))


def _unfolded(source: Source, style: Style, node: Definition) -> Iterator[Edit]:
    """Moves a body that stands on the line of its header to a line of its own."""
    first = node.body[0]
    line = source.lines[first.lineno - 1].encode()
    header, body = line[: first.col_offset].decode(), line[first.col_offset :].decode()
    if header.strip() and not isinstance(first, Definition):
        indent = source.indent(node.lineno) + style.step
        yield Edit(first.lineno, first.lineno, [header.rstrip(), indent + body])


def _edits(
    source: Source, style: Style, setting: Setting, specs: Sequence[AliasSpec]
) -> list[Edit]:
    edits: list[Edit] = []
    features: set[str] = set()
    placed = {spec for spec in specs if spec.form == "name"}
    for owner, node in reversed(source.definitions):  # inner classes end before outer ones
        here = [spec for spec in specs if spec.owner == owner and _fits(spec, node)]
        placed.update(here)
        members = [spec for spec in here if spec.form == "member"]
        if keywords := [spec for spec in here if spec.form != "member"]:
            edits.append(keyword_edit(source, style, node, keywords))
        if isinstance(node, ast.ClassDef) and members:
            edits += member_edits(source, style, owner, node, members)
        if isinstance(node, ast.ClassDef) and keywords:
            features.add("tuples" if shapes.has_base(node, "NamedTuple") else "fields")
    for spec in specs:
        if spec not in placed:
            cause = f"{spec.owner} has no {spec.new} for the alias {spec.old} to stand for"
            raise AliasError(0, cause, "mend or remove that alias by hand")
    table = [spec for spec in specs if spec.form == "name"]
    tail = list(name_edits(source, style, setting, table)) if table else []
    if setting.helpers:
        return [*edits, *tail]
    blocks = helper_blocks(style, _called(source, [*edits, *tail]), features)
    if input_aliases(source):  # these may run anywhere
        code = without_docstring(source.tree)[len(leading_imports(source)) :]
        home = _last_filled(source, source.top(code[0]) - 1)
        blocks[-1] += [""] * needs_blank_line(code[0])
    else:
        home = _helpers_home(source, edits)
    return [*edits, *(insertion(home, block, gap=2) for block in blocks), *tail]


def _called(source: Source, edits: Sequence[Edit]) -> set[str]:
    """The helpers that the file's aliases name."""
    return (_words(edits) & templates.HELPERS.keys()) | {a.helper for a in input_aliases(source)}


def _fits(spec: AliasSpec, node: Definition) -> bool:
    if isinstance(node, ast.ClassDef):
        return spec.form in ("member", "field")
    return spec.form == "keyword" and shapes.takes_keyword(node, spec.new)


def _helpers_home(source: Source, edits: Sequence[Edit]) -> int:
    """The line after which helpers go: just above the first definition that needs one."""
    if not edits:
        return len(source.lines)
    first = min(edit.first for edit in edits)
    body = source.tree.body
    # An edit is at the top of, in, or right below the statement that it belongs to.
    user = next(node for node in body if source.bottom(node) + 1 >= first and _may_hold(node))
    earlier = [node for node in body[: body.index(user) + 1] if isinstance(node, Definition)]
    return _last_filled(source, source.top(earlier[-1] if earlier else user) - 1)


def _last_filled(source: Source, line: int) -> int:
    while source.is_blank(line):
        line -= 1
    return line


def _may_hold(node: ast.stmt) -> bool:
    return any(isinstance(part, Definition) for part in ast.walk(node))


def _words(edits: Sequence[Edit]) -> set[str]:
    return {word for edit in edits for line in edit.lines for word in re.findall(r"\w+", line)}


def _check_names_are_free(source: Source, edits: Sequence[Edit]) -> None:
    code = "\n".join(line for edit in edits for line in edit.lines)
    called = set(re.findall(r"(?<![.\w])(?<!def )(\w+)\(", code)) | {"property", "dict", "tuple"}
    ours = {*templates.HELPERS, templates.TABLE} | (called & vars(builtins).keys())
    for name in sorted(ours & (_words(edits) | _called(source, edits)) & source.bindings.keys()):
        node = source.bindings[name][0]
        if not (isinstance(node, ast.ImportFrom) and node.module == "builtins"):
            cause = f"the code for aliases needs the name {name}, which this file binds"
            raise AliasError(node.lineno, cause, f"rename {name} first")


def _stub_edits(source: Source, specs: Sequence[AliasSpec]) -> Iterator[Edit]:
    """A stub hides its module from checkers, so it has to declare the old names itself."""

    def lines(owner: str, indent: str) -> list[str]:
        return [
            f"{indent}{spec.old} = {spec.new}  {templates.stub_comment(spec)}"
            for spec in specs
            if spec.owner == owner and not spec.is_moved
        ]

    for owner, node in reversed(source.definitions):
        if isinstance(node, ast.ClassDef) and lines(owner, ""):
            yield insertion(span(node)[1], lines(owner, body_indent(source, node)), gap=1)
    if module_lines := lines("", ""):
        yield insertion(len(source.lines), module_lines, gap=1)
