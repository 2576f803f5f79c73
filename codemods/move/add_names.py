"""Put a name into a bracketed import or `__all__`, keeping its layout and its comments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

import libcst as cst

from codemods.remove_names import comma_of, parse_statement

_Item = TypeVar("_Item", bound=cst.CSTNode)
_Gap = cst.BaseParenthesizableWhitespace


def with_imported(statement: str, position: int, name: str, alias: str | None) -> str:
    """A `from` import in brackets, with one more name."""
    module, node = parse_statement(statement)
    assert isinstance(node, cst.ImportFrom) and not isinstance(node.names, cst.ImportStar)
    assert node.lpar and node.rpar
    new = cst.ImportAlias(cst.Name(name), cst.AsName(cst.Name(alias)) if alias else None)
    gaps = node.lpar.whitespace_after, node.rpar.whitespace_before
    names, first, last = _inserted(node.names, position, new, *gaps)
    brackets = {"lpar": cst.LeftParen(first), "rpar": cst.RightParen(last)}
    return module.code_for_node(node.with_changes(names=names, **brackets))


def with_string(display: str, position: int, literal: str) -> str:
    """A list, or a tuple in brackets, with one more string."""
    module, statement = parse_statement(f"[{display[1:-1]}]")
    node = cst.ensure_type(cst.ensure_type(statement, cst.Expr).value, cst.List)
    if not node.elements:
        return f"({literal},)" if display[0] == "(" else f"[{literal}]"
    new: cst.BaseElement = cst.Element(cst.SimpleString(literal))
    gaps = node.lbracket.whitespace_after, node.rbracket.whitespace_before
    elements, first, last = _inserted(node.elements, position, new, *gaps)
    if len(node.elements) == 1 and "\n" not in display:  # the comma was a tuple's
        elements[-1] = elements[-1].with_changes(comma=cst.MaybeSentinel.DEFAULT)
    longer = cst.List(elements, cst.LeftSquareBracket(first), cst.RightSquareBracket(last))
    return display[0] + module.code_for_node(longer)[1:-1] + display[-1]


def _inserted(
    items: Sequence[_Item], position: int, new: _Item, first: _Gap, last: _Gap
) -> tuple[list[_Item], _Gap, _Gap]:
    """The items, and the gaps inside the two brackets."""
    commas = [comma_of(item) for item in items]
    between = [cst.ensure_type(comma, cst.Comma).whitespace_after for comma in commas[:-1]]
    if isinstance(final := commas[-1], cst.Comma) and not final.whitespace_after.empty:
        last = final.whitespace_after
    gaps = [first, *between, last]  # gap i stands before item i
    breaks = [gap for gap in gaps[:-1] if isinstance(gap, cst.ParenthesizedWhitespace)]
    is_exploded = bool(breaks) and len(breaks) >= len(between)
    usual: _Gap = cst.SimpleWhitespace(" ")
    if is_exploded:
        usual = cst.ParenthesizedWhitespace(indent=True, last_line=breaks[-1].last_line)
    here = gaps[position]
    if is_exploded and isinstance(here, cst.ParenthesizedWhitespace):
        # A comment at a line's end stays with the item before, and one above with the item after.
        bare = here.with_changes(first_line=cst.TrailingWhitespace())
        pair = [usual.with_changes(first_line=here.first_line), bare]
    else:
        pair = [usual, here] if position else [here, usual]
    gaps[position : position + 1] = pair
    longer = [*items[:position], new, *items[position:]]
    spaced: list[_Item] = [
        item.with_changes(comma=cst.Comma(whitespace_after=gap))
        for item, gap in zip(longer[:-1], gaps[1:], strict=False)
    ]
    comma = cst.Comma() if isinstance(final, cst.Comma) else cst.MaybeSentinel.DEFAULT
    return [*spaced, longer[-1].with_changes(comma=comma)], gaps[0], gaps[-1]
