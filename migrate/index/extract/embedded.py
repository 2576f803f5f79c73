"""Code and definitions that stand inside strings: quoted types, doctests, listed fields."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from migrate.index.extract.builder import Builder, start_of
from migrate.index.facts import OPAQUE, Call, Definition, position
from migrate.syntax.parse import ParseFailure, parse

CLASS_FACTORIES = frozenset(
    {"namedtuple", "NamedTuple", "TypedDict", "make_dataclass"}
    | {"Enum", "IntEnum", "StrEnum", "Flag", "IntFlag"}
)
_LISTING_KEYWORDS = ("field_names", "fields", "names")
_OPENING = re.compile(rb"[a-zA-Z]{0,2}(\"\"\"|'''|\"|')")
_PROMPT = re.compile(rb"([ \t]*(?:[rR]?\"\"\"|[rR]?''')?)(>>>|\.\.\.)(?: |$)")


def quoted_type(b: Builder, node: ast.Constant, value: str) -> ast.expr | None:
    """The expression in a string annotation, placed where it stands in the file."""
    opening = _OPENING.match(b.lines[node.lineno - 1], node.col_offset)
    if opening is None or not value.strip():
        return None
    try:
        body = parse(f"({value}\n)").body
    except ParseFailure:
        return None
    if len(body) != 1 or not isinstance(body[0], ast.Expr):
        return None
    _shift(body[0], node.lineno - 1, {1: opening.end() - 1})
    return body[0].value


def doctest_statements(b: Builder, node: ast.expr) -> Iterator[ast.stmt]:
    """The examples of a docstring, placed where they stand in the file."""
    examples: list[tuple[int, list[bytes], dict[int, int]]] = []
    for number in range(node.lineno, (node.end_lineno or 0) + 1):
        line = b.lines[number - 1]
        if prompt := _PROMPT.match(line):
            if prompt[2] == b">>>":
                examples.append((number, [], {}))
            if examples and examples[-1][0] + len(examples[-1][1]) == number:
                _, lines, margins = examples[-1]
                code = line[prompt.end() :]
                if number == node.end_lineno:
                    code = line[prompt.end() : (node.end_col_offset or 0) - 3]
                lines.append(code)
                margins[len(lines)] = prompt.end()
    for first_line, lines, margins in examples:
        try:
            tree = parse(b"\n".join(lines).decode() + "\n")
        except ParseFailure:
            continue
        _shift(tree, first_line - 1, margins)
        yield from tree.body


def _shift(tree: ast.AST, lines: int, margins: dict[int, int]) -> None:
    for node in ast.walk(tree):
        fields = vars(node)
        for line, column in (("lineno", "col_offset"), ("end_lineno", "end_col_offset")):
            if fields.get(line) is not None:
                fields[column] += margins.get(fields[line], 0)
                fields[line] += lines


def listed_names(b: Builder, node: ast.expr) -> Iterator[tuple[str, int]]:
    """The names in `"a b"`, `["a", "b"]`, `[("a", int)]` or `{"a": int}`, with positions."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        at = start_of(node) + 1
        for name in node.value.replace(",", " ").split():
            if name.isidentifier():
                at = b.find_word(name, at)
                yield name, at
                at += len(name.encode())
    elif isinstance(node, ast.List | ast.Tuple | ast.Set):
        for item in node.elts:
            is_pair = isinstance(item, ast.Tuple | ast.List) and item.elts
            yield from listed_names(b, item.elts[0] if is_pair else item)  # type: ignore[attr-defined]
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        for side in (node.left, node.right):
            yield from () if isinstance(side, ast.Constant) else listed_names(b, side)
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        yield from listed_names(b, node.func.value) if node.func.attr == "split" else ()
    elif isinstance(node, ast.Dict):
        for key in filter(None, node.keys):
            yield from listed_names(b, key)


def made_class(b: Builder, node: ast.Call, index: int) -> int:
    """The class that a call like `namedtuple("P", "x y")` makes; else the call itself."""
    title, call = node.args[0] if node.args else None, b.exprs[index]
    fields = [*node.args[1:], *(k.value for k in node.keywords if k.arg in _LISTING_KEYWORDS)]
    if not fields or not isinstance(title, ast.Constant) or type(title.value) is not str:
        return index
    assert isinstance(call, Call)
    at = position(title.lineno, title.col_offset + 1)
    name = title.value if title.value.isidentifier() else ""
    scope, outer = b.open_scope("class", name, at, node.lineno, node.end_lineno or 0)
    scope.bases = (call.func,)
    for field, where in listed_names(b, fields[0]):
        b.bind(field, "declare", where, OPAQUE)
    return b.add(Definition(b.close_scope(outer), index))
