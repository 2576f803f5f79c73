"""Recognise the code that `write` makes: which aliases a file has, and every line of theirs."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from codemods.aliases import templates
from codemods.aliases.inputs import templates as inputs
from codemods.aliases.inputs.calls import InputAlias, input_aliases
from codemods.aliases.shared import helper_imports, is_shared_module
from codemods.aliases.source import (
    Definition,
    Function,
    Source,
    Span,
    span,
    statements,
    without_docstring,
)
from codemods.aliases.spec import AliasSpec, Form

# A file with aliases of ours holds one of these.
MARKS = (templates.WARN, templates.STUB_COMMENT, templates.SHARED_MODULE)

_DECORATORS: dict[str, Form] = {
    templates.KEYWORDS: "keyword",
    templates.RESUMABLE_KEYWORDS: "keyword",
    templates.FIELDS: "field",
}
_STUB_COMMENT = re.compile(rf"{templates.STUB_COMMENT}(?:, to be removed in (\S+))?\s*$")


@dataclass(frozen=True)
class Piece:
    """Whole lines that serve aliases and nothing else."""

    owner: str  # the definition that it is in or on
    node: ast.stmt | ast.expr
    gap: int = 0  # the blank lines that were written above it
    rank: int = 0  # its position among the decorators or statements, where that matters
    gap_below: int = 0

    @property
    def span(self) -> Span:
        return span(self.node)


@dataclass
class OwnCode:
    lines: dict[AliasSpec, int] = field(default_factory=dict)  # where each alias is declared
    pieces: list[Piece] = field(default_factory=list)
    imports: list[ast.ImportFrom] = field(default_factory=list)  # of helpers
    inputs: list[InputAlias] = field(default_factory=list)  # these share lines with other code

    def add(self, spec: AliasSpec, node: ast.stmt | ast.expr) -> None:
        self.lines.setdefault(spec, node.lineno)


def read(source: Source, *, is_ours: bool = False) -> OwnCode:
    """The aliases of a file. A module that is wholly an alias is read by `modules.read_module`.

    `is_ours` says that what looks like alias code is that, even where the file lacks its helpers.
    """
    own = OwnCode()
    if templates.STUB_COMMENT in source.text:
        _read_stub(source, own)
        _read_attributes(source, own)
    if not (is_ours or templates.WARN in source.text or templates.SHARED_MODULE in source.text):
        return own
    own.imports = helper_imports(source)
    has_helpers = own.imports or source.bindings.keys() & {templates.WARN, inputs.WARN}
    if not (is_ours or has_helpers) or is_shared_module(source):
        return own
    _read_module(source, own)
    own.inputs = input_aliases(source)
    for alias in own.inputs:
        own.add(alias.spec, alias.call)
    for owner, node in source.definitions:
        if owner.partition(".")[0] in templates.HELPERS or _is_inside(node, own):
            continue
        _read_decorators(owner, node, own)
        if isinstance(node, ast.ClassDef):
            _read_class(owner, node, own)
    return own


def _is_inside(node: ast.stmt, own: OwnCode) -> bool:
    return any(piece.span[0] <= node.lineno <= piece.span[1] for piece in own.pieces)


def _read_module(source: Source, own: OwnCode) -> None:
    body = source.tree.body
    for previous, node, following in zip([None, *body], body, [*body[1:], None], strict=False):
        match node:
            case (
                ast.FunctionDef(name=name)
                | ast.ClassDef(name=name)
                | ast.Assign(targets=[ast.Name(name)])
            ) if name in templates.HELPERS:
                below = name in inputs.HELPERS and needs_blank_line(following)
                own.pieces.append(Piece("", node, gap=2, gap_below=below))
            case ast.If() if table := _table(node):
                listed = {
                    old for line in (previous, *node.body, *node.orelse) for old in _exports(line)
                }
                for key, value in zip(table.keys, table.values, strict=True):
                    if isinstance(key, ast.Constant) and len(pair := _strings(value)) == 2:
                        old, (new, remove_in) = str(key.value), pair
                        is_listed = "." in new and old in listed
                        own.add(AliasSpec("name", "", old, new, remove_in, is_listed), key)
                exports = _exports(previous)
                if previous and exports and exports <= {spec.old for spec in own.lines}:
                    own.pieces += [Piece("", previous, gap=2), Piece("", node, gap=1)]
                else:
                    own.pieces.append(Piece("", node, gap=2))


def needs_blank_line(following: ast.stmt | None) -> bool:
    """One blank line stands below a file's imports, and two are wanted below a function."""
    return following is not None and not isinstance(following, Definition)


def _table(node: ast.If) -> ast.Dict | None:
    match node.orelse or node.body:
        case [ast.Assign([ast.Name(templates.TABLE)], ast.Dict() as table), *_]:
            return table
    return None


def _exports(node: ast.stmt | None) -> set[str]:
    match node:
        case ast.AugAssign(ast.Name("__all__"), ast.Add(), names):
            return set(_strings(names))
    return set()


def _strings(node: ast.expr) -> list[str]:
    """The items of a display or the arguments of a call, if all of them are strings."""
    items = node.args if isinstance(node, ast.Call) else getattr(node, "elts", [])
    values = [item.value if isinstance(item, ast.Constant) else None for item in items]
    strings = [value for value in values if isinstance(value, str)]
    return strings if len(strings) == len(values) else []


def _called(node: ast.AST) -> str:
    """The helper that a call, or a statement that is little more than one, calls."""
    match node:
        case ast.Call(func=ast.Name(name)):
            return name
        case ast.Expr(value) | ast.Assign(value=value):
            return _called(value)
    return ""


def _read_decorators(owner: str, node: Definition, own: OwnCode) -> None:
    for rank, decorator in enumerate(node.decorator_list):
        if isinstance(decorator, ast.Call) and (form := _DECORATORS.get(_called(decorator))):
            own.pieces.append(Piece(owner, decorator, rank=rank))
            for word in decorator.keywords:
                if word.arg and len(pair := _strings(word.value)) == 2:
                    own.add(AliasSpec(form, owner, word.arg, pair[0], pair[1]), word.value)


def _read_class(owner: str, node: ast.ClassDef, own: OwnCode) -> None:
    for member in node.body:
        match member:
            case ast.Assign(value=call) if _called(call) == templates.DESCRIPTOR:
                _read_member(owner, member, call, own)
            case ast.FunctionDef(name="__init_subclass__" | "__setstate__"):
                own.pieces += _hook_pieces(owner, member)
            case ast.FunctionDef(body=[ast.Expr(call), _]) if _called(call) == templates.WARN:
                _read_member(owner, member, call, own)


def _read_member(owner: str, member: ast.stmt, call: ast.expr, own: OwnCode) -> None:
    if len(words := _strings(call)) in (2, 3):
        own.add(AliasSpec("member", owner, words[0], words[1], "".join(words[2:])), member)
        own.pieces.append(Piece(owner, member, gap=1))


def _hook_pieces(owner: str, hook: Function) -> Iterator[Piece]:
    body = without_docstring(hook)
    marked = ast.get_docstring(hook) == templates.SUBCLASS_HOOK_DOC
    if len(body) == 2 and (marked or _called(body[1]) == templates.RESTORE_STATE):
        yield Piece(owner, hook, gap=1)
        return
    for rank, line in enumerate(body):
        if _called(line) in (templates.ADOPT, templates.RENAME_STATE):
            yield Piece(f"{owner}.{hook.name}", line, rank=rank)


def _read_stub(source: Source, own: OwnCode) -> None:
    for owner, body in source.namespaces:
        for node in statements(body):
            match node:
                case ast.Assign([ast.Name(old)], ast.Name(new)):
                    if comment := _STUB_COMMENT.search(source.line(span(node)[1])):
                        form: Form = "member" if owner else "name"
                        own.add(AliasSpec(form, owner, old, new, comment[1] or ""), node)
                        own.pieces.append(Piece(owner, node, gap=1))


def _read_attributes(source: Source, own: OwnCode) -> None:
    for node in ast.walk(source.tree):
        match node:
            case ast.Assign([ast.Attribute(target, old)], ast.Attribute(owner, new)):
                comment = _STUB_COMMENT.search(source.line(span(node)[1]))
                if comment and ast.unparse(target) == (name := ast.unparse(owner)):
                    own.add(AliasSpec("attribute", name, old, new, comment[1] or ""), node)
                    own.pieces.append(Piece("", node))
