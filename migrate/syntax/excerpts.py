"""The part of a module that bears on one of its names, cut out without parsing the rest."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from migrate.syntax.lexer import Span, scan

_AT_THE_MARGIN = re.compile(
    r"\n(?<!\\\n)(?<!\\\r\n)(?=\f*[^\s)\]}])(?!(?:else|elif|except|finally)\b)"
)
_DEFINITION = re.compile(r"(?m)^\f*(?:async[ \t]+)?(?:def|class)[ \t]+(\w+)")
_STAR = re.compile(r"import[\s\\]*\*")
_WORD = re.compile(r"\w+")


class Excerpts:
    def __init__(self, code: str) -> None:
        self._code = code
        self._stars: list[Span] = []
        self._binding: defaultdict[str, list[Span]] = defaultdict(list)
        bare = scan(code).bare
        for span in _statements(bare):
            text = bare[slice(*span)]
            if _STAR.search(text):
                self._stars.append(span)
            elif (header := _DEFINITION.search(text)) and "global" not in text:
                self._binding[header[1]].append(span)
            else:
                for word in set(_WORD.findall(text)):
                    self._binding[word].append(span)

    def about(self, name: str) -> str:
        """The module's own statements that may bind a name, in their order."""
        spans = sorted([*self._stars, *self._binding.get(name, ())])
        return "".join(self._code[start:end] for start, end in spans)


def _statements(bare: str) -> Iterator[Span]:
    """Each with its decorators and its blocks. `bare` has no strings and no comments."""
    start = line = depth = 0
    for found in _AT_THE_MARGIN.finditer(bare):
        text, line = bare[line : found.end()], found.end()
        if not depth:
            is_decorator = text.lstrip().startswith("@")
        depth += sum(map(text.count, "([{")) - sum(map(text.count, ")]}"))
        if not depth and not is_decorator:
            yield start, line
            start = line
    yield start, len(bare)
