"""Take names out of one import or one `__all__` statement, keeping its layout."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import TypeVar

import libcst as cst

from codemods.remove_lines import LINE_LENGTH

_LAZY = re.compile(r"lazy[\s\\]+")  # a keyword that libcst does not know
_Item = TypeVar("_Item", bound=cst.CSTNode)
_Gap = cst.BaseParenthesizableWhitespace


def without_items(statement: str, positions: Collection[int], indent: str) -> str:
    """An import without the names at these positions. At least one name must be left."""
    if lazy := _LAZY.match(statement):
        return lazy[0] + without_items(statement[lazy.end() :], positions, indent + lazy[0])
    module, node = parse_statement(statement)
    if isinstance(node, cst.ImportFrom) and node.lpar and node.rpar:
        assert not isinstance(node.names, cst.ImportStar)
        names, first, last = _drop(
            node.names, positions, node.lpar.whitespace_after, node.rpar.whitespace_before
        )
        node = node.with_changes(names=names, lpar=cst.LeftParen(first), rpar=cst.RightParen(last))
        joined = node.with_changes(names=_in_a_row(names), lpar=None, rpar=None)
        spaced = joined.with_changes(whitespace_after_import=cst.SimpleWhitespace(" "))
        return _tidiest(module, node, spaced, names, indent)
    assert isinstance(node, cst.Import | cst.ImportFrom)
    assert not isinstance(node.names, cst.ImportStar)
    kept = [name for position, name in enumerate(node.names) if position not in positions]
    return module.code_for_node(node.with_changes(names=_in_a_row(kept)))


def without_strings(display: str, strings: Collection[str], indent: str) -> str:
    """A list, tuple or set display without these strings."""
    module, statement = parse_statement(display)
    node = cst.ensure_type(statement, cst.Expr).value
    assert isinstance(node, cst.List | cst.Tuple | cst.Set)
    positions = {
        position
        for position, element in enumerate(node.elements)
        if isinstance(element.value, cst.SimpleString | cst.ConcatenatedString)
        and element.value.evaluated_value in strings
    }
    if len(positions) == len(node.elements):
        return {cst.List: "[]", cst.Tuple: "()", cst.Set: "set()"}[type(node)]
    if isinstance(node, cst.Tuple) and not node.lpar:
        kept = [item for position, item in enumerate(node.elements) if position not in positions]
        return module.code_for_node(node.with_changes(elements=_in_a_row(kept)))
    if isinstance(node, cst.List):
        opening: cst.CSTNode = node.lbracket
        closing: cst.CSTNode = node.rbracket
        gaps = node.lbracket.whitespace_after, node.rbracket.whitespace_before
    elif isinstance(node, cst.Set):
        opening, closing = node.lbrace, node.rbrace
        gaps = node.lbrace.whitespace_after, node.rbrace.whitespace_before
    else:
        opening, closing = node.lpar[-1], node.rpar[0]
        gaps = node.lpar[-1].whitespace_after, node.rpar[0].whitespace_before
    elements, first, last = _drop(node.elements, positions, *gaps)

    def rebuilt(items: Sequence[cst.BaseElement], before: _Gap, after: _Gap) -> cst.CSTNode:
        new = node.with_deep_changes(opening, whitespace_after=before)
        return new.with_changes(elements=items, **_closing(node, closing, after))

    nothing = cst.SimpleWhitespace("")
    joined = rebuilt(_in_a_row(elements), nothing, nothing)
    return _tidiest(module, rebuilt(elements, first, last), joined, elements, indent)


def exploded(statement: str, indent: str, step: str, newline: str) -> str:
    """A one-line `from` import with a name on each line, so that each has room for a comment."""
    if lazy := _LAZY.match(statement):
        return lazy[0] + exploded(statement[lazy.end() :], indent, step, newline)
    module, node = parse_statement(statement)
    assert isinstance(node, cst.ImportFrom) and not isinstance(node.names, cst.ImportStar)
    source = "." * len(node.relative) + (module.code_for_node(node.module) if node.module else "")
    names = [module.code_for_node(name) for name in _in_a_row(node.names)]
    rows = [f"{indent}{step}{name}," for name in names]
    return newline.join([f"from {source} import (", *rows, f"{indent})"])


def parse_statement(statement: str) -> tuple[cst.Module, cst.BaseSmallStatement]:
    module = cst.parse_module(statement)
    return module, cst.ensure_type(module.body[0], cst.SimpleStatementLine).body[0]


def _closing(node: cst.CSTNode, bracket: cst.CSTNode, gap: _Gap) -> dict[str, object]:
    new = bracket.with_changes(whitespace_before=gap)
    if isinstance(node, cst.Tuple):
        return {"rpar": [new, *node.rpar[1:]]}
    return {"rbracket" if isinstance(node, cst.List) else "rbrace": new}


def comma_of(item: cst.CSTNode) -> object:
    assert isinstance(item, cst.ImportAlias | cst.Element | cst.StarredElement)
    return item.comma


def _in_a_row(items: Sequence[_Item]) -> list[_Item]:
    return [item.with_changes(comma=cst.MaybeSentinel.DEFAULT) for item in items]


def _tidiest(
    module: cst.Module, spread: cst.CSTNode, joined: cst.CSTNode, items: Sequence[_Item], lead: str
) -> str:
    """Join the lines where a formatter would: no comment, no trailing comma, and room for it."""
    text, line = module.code_for_node(spread), module.code_for_node(joined)
    held_open = "#" in text or isinstance(comma_of(items[-1]), cst.Comma)
    return text if held_open or len(lead + line) > LINE_LENGTH else line


def _drop(
    items: Sequence[_Item], positions: Collection[int], first: _Gap, last: _Gap
) -> tuple[list[_Item], _Gap, _Gap]:
    """The items that stay, and the gaps inside the two brackets."""
    commas = [comma_of(item) for item in items]
    between: list[_Gap] = [
        cst.ensure_type(comma, cst.Comma).whitespace_after for comma in commas[:-1]
    ]
    if isinstance(final := commas[-1], cst.Comma) and not final.whitespace_after.empty:
        last = final.whitespace_after
    gaps, kept = [first, *between, last], list(items)  # gap i stands before item i
    for position in sorted(positions, reverse=True):
        del kept[position]
        gaps[position : position + 2] = [
            _merge(gaps[position], gaps[position + 1], position == 0, position == len(kept))
        ]
    spaced: list[_Item] = [
        item.with_changes(comma=cst.Comma(whitespace_after=gap))
        for item, gap in zip(kept[:-1], gaps[1:], strict=False)
    ]
    ending = cst.Comma() if isinstance(final, cst.Comma) else cst.MaybeSentinel.DEFAULT
    return [*spaced, kept[-1].with_changes(comma=ending)], gaps[0], gaps[-1]


def _merge(before: _Gap, after: _Gap, is_first: bool, is_last: bool) -> _Gap:
    """One gap for the two around an item that goes."""
    if not isinstance(before, cst.ParenthesizedWhitespace):
        breaks = isinstance(after, cst.ParenthesizedWhitespace)
        return before if is_first or not (breaks or is_last) else after
    if not isinstance(after, cst.ParenthesizedWhitespace):
        return after if is_last and not before.first_line.comment else before
    # The item had a line to itself, and its trailing comment goes. A comment above it may head
    # the items that follow, so that goes only if they have a heading of their own.
    above = after.empty_lines if is_last or after.empty_lines else before.empty_lines
    return after.with_changes(first_line=before.first_line, empty_lines=above)
