"""Between character offsets and the lines and UTF-8 columns that `ast` counts in."""

from __future__ import annotations

import re
from bisect import bisect_right
from itertools import accumulate

_LINE_END = re.compile(r"\r\n?|\n")


def line_starts(text: str) -> list[int]:
    if "\r" in text:
        return [0, *(match.end() for match in _LINE_END.finditer(text))]
    return [0, *accumulate([len(line) + 1 for line in text.split("\n")[:-1]])]  # much faster


class Positions:
    def __init__(self, text: str) -> None:
        self._text = text
        self._ascii = text.isascii()
        self._starts = line_starts(text)

    def line(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def offset(self, line: int, column: int) -> int:
        start = self._starts[min(max(line, 1), len(self._starts)) - 1]
        if self._ascii:
            return start + column
        before = self._text[start : start + column].encode("utf-8", "replace")[:column]
        return start + len(before.decode("utf-8", "ignore"))

    def position(self, offset: int) -> tuple[int, int]:
        line = self.line(offset)
        start = self._starts[line - 1]
        if self._ascii:
            return line, offset - start
        return line, len(self._text[start:offset].encode("utf-8", "replace"))
