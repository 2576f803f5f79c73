"""Which of many texts hold a word."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate
from typing import Generic, TypeVar

_Title = TypeVar("_Title")
_WORDS_ONLY = bytes(b if re.fullmatch(rb"\w", bytes([b])) else 32 for b in range(256))
_SCANS_WORTH_A_TABLE = 150


def words_in(data: bytes) -> set[bytes]:
    """The ASCII words of a text, many times faster than a regular expression finds them."""
    return set(data.translate(_WORDS_ONLY).split())


class Vocabulary(Generic[_Title]):
    """Each text's distinct words, in one string: small, quick to scan and to send to a process."""

    def __init__(self, texts: Iterable[tuple[_Title, bytes]]) -> None:
        lists = {title: b" %s " % b" ".join(words_in(data)) for title, data in texts}
        self._titles, self._words = [*lists], b"".join(lists.values())
        self._starts = [0, *accumulate(map(len, lists.values()))]
        self._found: dict[bytes, list[_Title]] = {}
        self._is_complete = False

    def holding(self, word: str) -> list[_Title]:
        """The titles of the texts, in their order."""
        key = word.encode()
        if not self._is_complete and key not in self._found:
            if len(self._found) < _SCANS_WORTH_A_TABLE:
                self._found[key] = self._scan(b" %s " % key)
            else:
                self.tabulate()
        return self._found.get(key, [])

    def tabulate(self) -> None:
        """Get ready for very many questions."""
        if not self._is_complete:
            self._found, self._is_complete = defaultdict(list), True
            for title, start, end in zip(
                self._titles, self._starts, self._starts[1:], strict=False
            ):
                for word in self._words[start:end].split():
                    self._found[word].append(title)

    def _scan(self, needle: bytes) -> list[_Title]:
        found, at = [], 0
        while (at := self._words.find(needle, at)) >= 0:
            number = bisect_right(self._starts, at)
            found.append(self._titles[number - 1])
            at = self._starts[number]
        return found
