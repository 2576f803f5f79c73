"""Where a file's comments, strings and logical lines are, without parsing it.

`tokenize` is too slow for this, and knows only the f-strings of the running Python.
"""

from __future__ import annotations

import re
import sys
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

Span = tuple[int, int]

_MAX_FIELD_DEPTH = 150  # CPython's own limit
_TOKEN = re.compile(r"""#[^\r\n]*|"(?:"")?|'(?:'')?""")
_PREFIX = re.compile(r"(?<!\w)(?:[rR][bBfFtT]?|[bBfFtT][rR]?|[uU])\Z")
_BODY = {
    '"': re.compile(r'(?:[^"\\\r\n]++|\\(?:\r\n|.)?)*+', re.S),
    "'": re.compile(r"(?:[^'\\\r\n]++|\\(?:\r\n|.)?)*+", re.S),
    '"""': re.compile(r'(?:[^"\\]++|\\.?|"(?!""))*+', re.S),
    "'''": re.compile(r"(?:[^'\\]++|\\.?|'(?!''))*+", re.S),
}
_IN_TEXT = re.compile(r"""\\(?:\r\n|[^{}])?|[{}"'\r\n]""")
_CHARACTER_NAME = re.compile(r"\{[\w -]*\}")
_IN_FIELD = re.compile(r"""#[^\r\n]*|"(?:"")?|'(?:'')?|[][(){}:]|!=?""")
_CONVERSION = re.compile(r"!(\w*)(?:\s|#[^\r\n]*)*")
_BRACKET_OR_BREAK = re.compile(r"[][(){}\n]|\\\r?\n|\\\r|\r")


@dataclass(frozen=True, slots=True)
class Field:
    """A replacement field of an f-string or t-string, braces included."""

    start: int
    end: int
    expression: Span  # with the `=` of `{x=}`
    conversion: str | None
    spec: tuple[Span | Field, ...] | None


@dataclass(frozen=True, slots=True)
class Formatted:
    """An f-string or t-string, from its prefix to its closing quote."""

    start: int
    end: int
    prefix: str  # in lower case
    parts: tuple[Span | Field, ...]
    well_formed: bool


@dataclass
class Layout:
    """Sorted, half-open spans of character offsets."""

    code: str = field(repr=False)
    comments: list[Span] = field(default_factory=list)
    # Literal text only: no prefix or quotes, and of an f-string's fields only the format spec.
    strings: list[Span] = field(default_factory=list)
    # Whole string tokens, apart from those nested in an f-string.
    literals: list[Span] = field(default_factory=list)
    formatted: dict[int, Formatted] = field(default_factory=dict)  # by start

    @cached_property
    def bare(self) -> str:
        """The code at the same offsets, with comments blanked and each literal a run of `"`."""
        fills = [(*span, " ") for span in self.comments] + [(*span, '"') for span in self.literals]
        pieces: list[str] = []
        done = 0
        for start, end, fill in sorted(fills):
            if start >= done:
                pieces += (self.code[done:start], fill * (end - start))
                done = end
        return "".join([*pieces, self.code[done:]])

    @cached_property
    def lines(self) -> list[Span]:
        """Logical lines, from the first token to the end of the last."""
        bare, breaks, depth = self.bare, [], 0
        for match in _BRACKET_OR_BREAK.finditer(bare):
            token = match[0]
            if token in "\r\n":
                if not depth:
                    breaks.append(match.start())
            elif token in "([{":
                depth += 1
            elif depth and token in ")]}":
                depth -= 1
        lines, start = [], 0
        for end in (*breaks, len(bare)):
            if line := bare[start:end].lstrip(" \t\f\r\n\\"):
                first = end - len(line)
                lines.append((first, first + len(line.rstrip(" \t\f\r\n\\"))))
            start = end + 1
        return lines

    def kind_at(self, offset: int) -> Literal["code", "string", "comment"]:
        if _covers(self.strings, offset):
            return "string"
        return "comment" if _covers(self.comments, offset) else "code"

    def line_at(self, offset: int) -> Span:
        """The logical line that holds the offset, else the last one before it, else the first."""
        if not self.lines:
            return (0, 0)
        return self.lines[max(bisect_right(self.lines, (offset, sys.maxsize)) - 1, 0)]


def scan(code: str) -> Layout:
    """The layout of any text: one that is not valid Python gets a best guess."""
    scanner = _Scanner(Layout(code))
    layout, position = scanner.layout, 0
    while match := _TOKEN.search(code, position):
        if match[0][0] == "#":
            layout.comments.append(match.span())
            position = match.end()
        else:
            start, position = scanner.literal(match, 0)
            layout.literals.append((start, position))
    return layout


def _covers(spans: Sequence[Span], offset: int) -> bool:
    index = bisect_right(spans, (offset, sys.maxsize))
    return index > 0 and offset < spans[index - 1][1]


class _Scanner:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.code = layout.code
        self.faults = 0

    def literal(self, opening: re.Match[str], depth: int) -> Span:
        code, quote = self.code, opening[0]
        start, body = opening.span()
        prefix = ""
        if code[start - 1] in "rRbBfFtTuU" and (
            found := _PREFIX.search(code, max(start - 2, 0), start)
        ):
            start, prefix = found.start(), found[0].lower()
        faults, parts = self.faults, None
        if ("f" in prefix or "t" in prefix) and depth < _MAX_FIELD_DEPTH:
            parts, end = self._text(body, quote, "r" in prefix, depth, in_spec=False)
        else:
            text = _BODY[quote].match(code, body)
            end = text.end() if text else body
            self.faults += depth >= _MAX_FIELD_DEPTH
            if end > body:
                self.layout.strings.append((body, end))
        if code.startswith(quote, end):
            end += len(quote)
        else:
            self.faults += 1
        if parts is not None:
            sound = faults == self.faults
            self.layout.formatted[start] = Formatted(start, end, prefix, parts, sound)
        return start, end

    def _text(
        self, start: int, quote: str, raw: bool, depth: int, *, in_spec: bool
    ) -> tuple[tuple[Span | Field, ...], int]:
        """The parts up to the closing quote, or up to the brace that ends a format spec."""
        code, position = self.code, start
        parts: list[Span | Field] = []
        while True:
            match = _IN_TEXT.search(code, position)
            token, at = (match[0], match.start()) if match else ("", len(code))
            position = at + len(token)
            if token == "\\N" and not raw and (name := _CHARACTER_NAME.match(code, position)):
                position = name.end()
                continue
            if token in ("{", "}") and not in_spec and code.startswith(token, position):
                position += 1
                continue
            ends = (
                not token
                or code.startswith(quote, at)
                or (token == "}" and in_spec)
                or (token in ("\r", "\n") and len(quote) == 1 and not in_spec)
            )
            if not ends and (token != "{" or depth >= _MAX_FIELD_DEPTH):
                self.faults += token in ("{", "}")
                continue
            if at > start:
                parts.append((start, at))
                self.layout.strings.append((start, at))
            if ends:
                return tuple(parts), at
            parts.append(replacement := self._field(at, quote, raw, depth + 1))
            start = position = replacement.end

    def _field(self, start: int, quote: str, raw: bool, depth: int) -> Field:
        code, position, brackets = self.code, start + 1, 0
        stop = len(code)
        while match := _IN_FIELD.search(code, position):
            token, position = match[0], match.end()
            if token[0] == "#":
                self.layout.comments.append(match.span())
            elif token[0] in "\"'":
                position = self.literal(match, depth)[1]
            elif token in "([{":
                brackets += 1
            elif brackets:
                brackets -= token in ")]}"
            elif token in "}:!":
                stop = match.start()
                break
        position, conversion, spec = stop, None, None
        if match := _CONVERSION.match(code, position):
            conversion, position = match[1], match.end()
            self.faults += conversion not in ("r", "s", "a")
        if code.startswith(":", position):
            spec, position = self._text(position + 1, quote, raw, depth, in_spec=True)
        closed = code.startswith("}", position)
        self.faults += not closed
        return Field(start, position + closed, (start + 1, stop), conversion, spec)
