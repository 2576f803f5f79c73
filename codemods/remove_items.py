"""Take arguments out of a call, or parameters out of a `def`, keeping the layout of the rest.

The edits are as small as the items, so that those of a call inside an argument do not clash.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from codemods.remove_lines import Edit, Lines

Function = ast.FunctionDef | ast.AsyncFunctionDef

_BLANK = re.compile(r"(?:[\s\\]|#[^\r\n]*)*")
_REST_OF_LINE = re.compile(r"[ \t]*(?:#[^\r\n]*)?(?:\r\n|\r|\n)")
_COMMENTS_ABOVE = re.compile(r"(?:(?<=[\r\n])[ \t]*#[^\r\n]*(?:\r\n|\r|\n))+\Z")


class _Item(NamedTuple):
    start: int
    end: int
    after: int  # its comma, if it has one


def without_arguments(
    source: str, lines: Lines, call: ast.Call, gone: Collection[ast.AST]
) -> Iterator[Edit]:
    nodes: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
    nodes.sort(key=lines.span)
    start, end = lines.span(nodes[0])
    if end == lines.span(call)[1]:  # a generator that shares the call's brackets
        yield start + 1, end - 1, ""
        return
    brackets = _List(source, lines.span(call.func)[1], map(lines.span, nodes))
    yield from brackets.without({n for n, node in enumerate(nodes) if node in gone})


def without_parameters(
    source: str, lines: Lines, function: Function, gone: Collection[ast.AST]
) -> Iterator[Edit]:
    args = function.args
    names = [*args.posonlyargs, *args.args, args.vararg, *args.kwonlyargs, args.kwarg]
    nodes = [*getattr(function, "type_params", ()), *names, *args.defaults, *args.kw_defaults]
    brackets = _List(source, lines.span(function)[0], map(lines.span, filter(None, nodes)))
    starts = {lines.span(name)[0] for name in names if name and name in gone}
    idle = {
        sign
        for sign, marked in (("/", args.posonlyargs), ("*", args.kwonlyargs))
        if all(name in gone for name in marked)
    }
    yield from brackets.without(
        {
            number
            for number, (start, end, _) in enumerate(brackets.items)
            if start in starts or source[start:end] in idle
        }
    )


class _List:
    """The items in the first round brackets after an offset. `nodes` may hold any character."""

    def __init__(self, source: str, at: int, nodes: Iterable[tuple[int, int]]) -> None:
        self._source, ends = source, dict(nodes)
        while source[at := _skip(source, at)] != "(":
            at = ends.get(at, at + 1)
        self._opening = at = at + 1
        self.items: list[_Item] = []
        depth, start, end = 0, -1, -1
        while (sign := source[at := _skip(source, at)]) != ")" or depth:
            if sign == "," and not depth:
                self.items.append(_Item(start, end, at := at + 1))
                start = -1
                continue
            start = at if start < 0 else start
            depth += 0 if at in ends else {"(": 1, ")": -1}.get(sign, 0)
            at = end = ends.get(at, at + 1)
        self.items += [_Item(start, end, end)] if start >= 0 else []
        self._closing = at

    def without(self, gone: Collection[int]) -> Iterator[Edit]:
        if len(gone) == len(self.items):
            yield self._opening, self._closing, ""
            return
        for goes, group in groupby(range(len(self.items)), gone.__contains__):
            if goes:
                run = list(group)
                yield *self._extent(run[0], run[-1]), ""

    def _extent(self, first: int, last: int) -> tuple[int, int]:
        source, items = self._source, self.items
        start, after = items[first].start, items[last].after
        before = items[first - 1].after if first else self._opening
        following = items[last + 1].start if last + 1 < len(items) else None
        lead, rest = source[before:start], _REST_OF_LINE.match(source, after)
        indent = re.search(r"(?<=[\r\n])[ \t]*\Z", lead)
        if indent and rest:
            # A comment above may head the items that follow, unless it names this one.
            above = _COMMENTS_ABOVE.search(lead[: indent.start()])
            heads_more = following is not None and not source[rest.end() : following].strip(" \t")
            if above and heads_more and _words(source[start:after])[0] not in _words(above[0]):
                above = None
            return before + (above or indent).start(), rest.end()
        if following is not None and not rest:
            return start, following
        if following is None and "#" not in lead:
            return items[first - 1].end, items[last].end
        if following is not None and "#" not in source[after:following] and not first:
            return start, following
        return (start if "#" in lead or "\n" in lead else before), after


def _skip(source: str, at: int) -> int:
    blank = _BLANK.match(source, at)
    assert blank is not None
    return blank.end()


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text) or [text]
