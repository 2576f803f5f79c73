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
from codemods.aliases.imports import standard_imports, used_names, with_imports, without_imports
from codemods.aliases.members import body_indent, keyword_edit, member_edits
from codemods.aliases.names import name_edits
from codemods.aliases.read import Piece, read
from codemods.aliases.source import Definition, Edit, Source, insertion, span
from codemods.aliases.spec import AliasError, AliasSpec, Setting
from codemods.aliases.style import Style


def set_aliases(source: Source, specs: Collection[AliasSpec], setting: Setting) -> Source:
    """The source with just these aliases. It must be renamed already."""
    pieces = read(source).pieces
    plain = _without(source, pieces)
    for spec in sorted({spec for spec in specs if spec.form == "attribute"}):
        plain = plain.edited(attribute_edits(plain, spec))
    if not (specs := [spec for spec in specs if spec.form != "attribute"]):
        return plain
    guarded = any("co_names" in source.code(piece.node) for piece in pieces)
    setting = replace(setting, star_imported=setting.star_imported or guarded)
    return _write(plain, sorted(set(specs)), setting)


def altered_line(source: Source, setting: Setting) -> int:
    """The first line of alias code that is not as `set_aliases` writes it, layout aside; or 0."""
    own = read(source)
    if not own.pieces:
        return 0
    fresh = set_aliases(source, own.lines.keys(), setting)
    expected = Counter(_meanings(fresh, read(fresh).pieces))
    for piece, meaning in zip(own.pieces, _meanings(source, own.pieces), strict=True):
        if not expected[meaning] or _comes_too_early(source, piece):
            return piece.span[0]
        expected[meaning] -= 1
    return min(own.lines.values()) if +expected else 0


def _meanings(source: Source, pieces: Sequence[Piece]) -> Iterator[tuple[str, int, str]]:
    """What each piece does: its syntax tree, with imports under their standard names."""
    standard = {name: f"${standard}" for name, standard, _ in standard_imports(source)}
    for piece in pieces:
        node = copy.deepcopy(piece.node)
        for part in ast.walk(node):
            if isinstance(part, ast.Name):
                part.id = standard.get(part.id, part.id)
        yield piece.owner, piece.rank, ast.dump(node)


def _comes_too_early(source: Source, piece: Piece) -> bool:
    """Whether it stands above a helper that it needs."""
    if not piece.owner:
        return False
    helpers = used_names(piece.node) & templates.HELPERS.keys()
    needed = (node for name in helpers for node in source.bindings.get(name, ()))
    return any(node.lineno > piece.span[0] for node in needed)


def _without(source: Source, pieces: Sequence[Piece]) -> Source:
    if not pieces:
        return source
    names = {name for piece in pieces for name in used_names(piece.node)}
    imported = names & {name for name, _, _ in standard_imports(source)}
    stripped = source.edited(source.removal(*piece.span, piece.gap) for piece in pieces)
    return without_imports(stripped, imported)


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
    first = min(edit.first for edit in edits)
    source, style.spellings = with_imports(source, list(style.spellings), first, setting)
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
    home = _helpers_home(source, edits)
    table = [spec for spec in specs if spec.form == "name"]
    tail = list(name_edits(source, style, setting, table)) if table else []
    return [*edits, *_helper_edits(style, [*edits, *tail], home, features), *tail]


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
    line = source.top(earlier[-1] if earlier else user) - 1
    while source.is_blank(line):
        line -= 1
    return line


def _may_hold(node: ast.stmt) -> bool:
    return any(isinstance(part, Definition) for part in ast.walk(node))


def _helper_edits(
    style: Style, edits: Sequence[Edit], home: int, features: set[str]
) -> Iterator[Edit]:
    needed = {templates.WARN} | _words(edits)
    if needed & {templates.KEYWORDS, templates.RESUMABLE_KEYWORDS, templates.FIELDS}:
        needed |= {templates.DECORATED} if style.typed else set()
    needed |= {templates.REPLACE_FRAMES} if templates.FIELDS in needed else set()
    features = features | ({"overrides"} if templates.ADOPT in needed else set())
    for name, template in templates.HELPERS.items():
        if name in needed:
            yield insertion(home, style.render(template, features=features), gap=2)


def _words(edits: Sequence[Edit]) -> set[str]:
    return {word for edit in edits for line in edit.lines for word in re.findall(r"\w+", line)}


def _check_names_are_free(source: Source, edits: Sequence[Edit]) -> None:
    code = "\n".join(line for edit in edits for line in edit.lines)
    called = set(re.findall(r"(?<![.\w])(?<!def )(\w+)\(", code)) | {"property", "dict", "tuple"}
    ours = {*templates.HELPERS, templates.TABLE} | (called & vars(builtins).keys())
    for name in sorted(ours & _words(edits) & source.bindings.keys()):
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
            if spec.owner == owner
        ]

    for owner, node in reversed(source.definitions):
        if isinstance(node, ast.ClassDef) and lines(owner, ""):
            yield insertion(span(node)[1], lines(owner, body_indent(source, node)), gap=1)
    if module_lines := lines("", ""):
        yield insertion(len(source.lines), module_lines, gap=1)
