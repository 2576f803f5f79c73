"""Every place in any text file that spells a name to be changed. Each must be accounted for."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

from migrate.findings import Place
from migrate.index.facts import line_of, position
from migrate.models.links import SCRIPT
from migrate.references.model import Model
from migrate.syntax.configuration import format_of
from migrate.syntax.lexer import Layout, Span, scan
from migrate.syntax.native import is_native
from migrate.syntax.positions import line_starts
from migrate.syntax.source import Source
from migrate.workspace.provenance import PROSE_ENDINGS
from migrate.workspace.text import Text, decode, normal_name, odd_names

_LINE_END = re.compile(r"\r\n?|\n")
_DEFINITION = re.compile(r"[ \t]*(?:async +)?def ")
_FLAG_START = re.compile(r"(?<![\w-])--?(?:[A-Za-z0-9_]+-)*\Z")
_ESCAPE = re.compile(r"(?<!\\)(?:\\\\)*\\(?:[ntrfv])\Z")
_HYPHEN = re.compile(r"-\w")
_DEFINE = re.compile(r"""(?<![^\s"'(\[=,;])-D\Z""")  # a compiler's `-DMAX_BS=8`
_PLAIN = re.compile(r"[a-z0-9-]+")
# Where a hyphen is a minus sign, or follows a variable.
_COMPUTING = re.compile(
    r"(?:\$\{?|\(\((?:(?!\)\)).)*|\b(?:let |awk |eval\(|query\(|SELECT |select |WHERE |SET ).*)\Z"
)
_HYPHENATED = re.compile(r"(?<=[a-z0-9]-)\w+|\w+(?=-[a-z])")
_HEAD = re.compile(r"(?<!\w)(?:(?<=--)no-)?+((?:[a-z0-9]+-)*)\Z")  # `--no-x` goes with `--x`
_TAIL = re.compile(r"(?:-[a-z0-9]+(?!\w))+")
_ASCII_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}

Where = Literal["code", "string", "comment", "document", "other"]
Splice = tuple[int, int, str]  # start, end, and the text to stand there


@dataclass(frozen=True)
class Mention:
    name: str  # in normal form
    offset: int  # in the file's text
    end: int
    where: Where
    at: int = 0  # in Python code: the position, as the facts give it
    code_offset: int = 0
    is_flag: bool = False  # `--max-bs`, or words joined by hyphens


class Document:
    """A text file, and its mentions of the names that `is_wanted` picks."""

    def __init__(
        self,
        model: Model,
        path: str,
        needles: list[str],
        is_wanted: Callable[[str], bool],
        *,
        with_strings: bool = False,
    ) -> None:
        """`with_strings`, hyphens join words in Python's strings as they do in other files."""
        self._with_strings = with_strings
        self.path = path
        self.source: Source | None = None
        self.text: Text = decode(model.tree.read(path), python=False)
        self._model, self._needles, self._is_wanted = model, needles, is_wanted
        self._functions: dict[int, Layout] = {}  # by offset

    @cached_property
    def has_mentions(self) -> bool:
        # In a file that is not UTF-8, only the Python reading tells what a name's letters are.
        is_ascii = all(map(str.isascii, self._needles))
        return not is_ascii or any(self._mentions(self._needles, self._is_wanted))

    @cached_property
    def mentions(self) -> list[Mention]:
        return list(self._mentions(self._needles, self._is_wanted))

    def as_python(self) -> Document:
        """The document with its code told from its strings and comments, if it parses."""
        if self._model.files.get(self.path) is not None:
            self.source = self._model.files.source(self.path)
            self.text = self.source.text
        return self

    @cached_property
    def layout(self) -> Layout:
        assert self.source is not None
        return scan(self.source.code)

    def logical_line(self, mention: Mention) -> Span:
        """Of a mention in code. Splitting just the function around it is much faster."""
        line, starts = line_of(mention.at), self._line_starts
        around = (s for s in self._model.files[self.path].scopes if s.kind == "function")
        function = next((s for s in around if s.at <= mention.at and line <= s.last_line), None)
        if function is None:
            return self.layout.line_at(mention.offset)
        start = starts[line_of(function.at) - 1]
        if not _DEFINITION.match(self.text.text, start):
            return self.layout.line_at(mention.offset)
        if start not in self._functions:
            end = starts[function.last_line] if function.last_line < len(starts) else None
            self._functions[start] = scan(self.text.text[start:end])
        first, last = self._functions[start].line_at(mention.offset - start)
        return start + first, start + last

    def place(self, mention: Mention) -> Place:
        line = bisect_right(self._line_starts, mention.offset)
        return Place(self.path, line, mention.offset - self._line_starts[line - 1] + 1)

    def around(self, mention: Mention) -> tuple[str, str]:
        """The text of the line before and after a mention, or the nearest part of a long one."""
        text, end = self.text.text, mention.end
        before = _LINE_END.split(text[max(mention.offset - 300, 0) : mention.offset])[-1]
        return before, _LINE_END.split(text[end : end + 300], maxsplit=1)[0]

    @cached_property
    def _line_starts(self) -> list[int]:
        return line_starts(self.text.text)

    def _mentions(self, needles: list[str], is_wanted: Callable[[str], bool]) -> Iterator[Mention]:
        source, text, seen = self.source, self.text.text, set()
        if source is not None:
            for start, spelled, is_flag in words_in(
                source.code,
                needles,
                lambda at: self.layout.kind_at(at) == "code",
                partial(self._is_joined_in_string, source),
            ):
                if is_wanted(name := normal_name(spelled)):
                    seen.add(offset := source.file_offset(start))
                    at = position(*source.position(start))
                    where: Where = self.layout.kind_at(start)
                    yield Mention(name, offset, offset + len(spelled), where, at, start, is_flag)
            if source.code == text:
                return
        for start, spelled, is_flag in words_in(text, needles, self._subtracts, self._is_joined):
            if start not in seen and is_wanted(name := normal_name(spelled)):
                cells = source.prose if source else ()
                is_prose = is_document(self.path) or any(a <= start < b for a, b in cells)
                where = "document" if is_prose else "other"
                yield Mention(name, start, start + len(spelled), where, is_flag=is_flag)

    def _is_joined(self, offset: int) -> bool:
        if format_of(self.path):
            return True
        return bool(SCRIPT.search(self.path) and _hyphenated(self.text.text, offset))

    def _is_joined_in_string(self, source: Source, offset: int) -> bool:
        """A word that refers to a definition stands for itself, as in a route's `book-list`."""
        word = self._with_strings and _hyphenated(source.code, offset)
        if not word or self.layout.kind_at(offset) != "string":
            return False
        spot = self.path, position(*source.position(offset))
        return all((one.path, one.at) != spot for one in self._model.references(word))

    def _subtracts(self, offset: int) -> bool:
        """Whether a hyphen near a word of a native file is a minus sign."""
        near = self.text.text[max(offset - 80, 0) : offset + 80]
        if not is_native(self.path) or not _HYPHEN.search(near):
            return False
        return self._model.links.native.layout(self.path).kind_at(offset) == "code"


def spliced(text: str, splices: Iterable[Splice]) -> str:
    pieces, done = [], 0
    for start, end, new in sorted(splices):
        pieces += [text[done:start], new]
        done = end
    return "".join([*pieces, text[done:]])


def is_document(path: str) -> bool:
    lower = path.lower()
    is_in_docs = lower.endswith(".txt") and re.search(r"(?:^|/)docs?/(?!.*requirements)", lower)
    return lower.endswith(PROSE_ENDINGS) or bool(is_in_docs) or lower.rpartition("/")[2] == "readme"


def words_in(
    text: str, needles: list[str], is_code: Callable[[int], bool], is_joined: Callable[[int], bool]
) -> Iterator[tuple[int, str, bool]]:
    """The offset and spelling of each whole word that holds a needle, and whether it is a flag.

    Hyphens join the words of a flag, and where `is_joined` those of any name in lower case.
    """
    lower = text.lower()
    if len(lower) != len(text):
        lower = text.translate(_ASCII_LOWER)
    pattern = re.compile("|".join(map(re.escape, sorted(needles, key=len, reverse=True))))
    odd = (word for word in odd_names(text) if pattern.search(normal_name(word[0]).lower()))
    done = 0
    for hit in sorted([*odd, *pattern.finditer(lower)], key=re.Match.start):
        start, end = hit.span()
        if start < done:
            continue
        in_code = is_code(start)
        if in_code and "-" in hit[0]:
            continue
        joins = _joins_identifier if in_code else _joins_word
        while start and joins(text[start - 1]):
            start -= 1
        while end < len(text) and joins(text[end]):
            end += 1
        if (
            not in_code
            and start < hit.start()
            and _ESCAPE.search(text, max(start - 9, 0), start + 1)
        ):
            start += 1
        is_flag = "-" in hit[0] or bool(_FLAG_START.search(text, max(start - 80, 0), start))
        if (
            not in_code
            and start < hit.start()
            and _DEFINE.search(text, max(start - 2, 0), start + 1)
        ):
            start, is_flag = start + 1, False
        elif not in_code and _PLAIN.fullmatch(text, start, end) and (is_flag or is_joined(start)):
            head = _HEAD.search(text, max(start - 80, done), start)
            tail = _TAIL.match(text, end)
            start, end = start - len(head[1] if head else ""), tail.end() if tail else end
            is_flag = is_flag or "-" in text[start:end]
        done = end
        yield start, text[start:end], is_flag and not in_code


def _hyphenated(text: str, offset: int) -> str:
    """The word at an offset, if a hyphen joins it to another."""
    found = _HYPHENATED.match(text, offset)
    return found[0] if found and not _COMPUTING.search(text, max(offset - 300, 0), offset) else ""


def _joins_identifier(char: str) -> bool:
    return f"a{char}".isidentifier()


def _joins_word(char: str) -> bool:
    """In a script without case, such as Chinese, no space divides a name from the text."""
    return char == "_" or unicodedata.category(char) in ("Lu", "Ll", "Lt", "Nd", "Mn")
