"""Which of many texts hold a word."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Set
from typing import Generic, TypeVar

from stringzilla import contains, find

_Label = TypeVar("_Label")
_WORDS_ONLY = bytes(b if re.fullmatch(rb"\w", bytes([b])) else 32 for b in range(256))
_SCANS_WORTH_A_TABLE = 200  # one pass that splits every text costs about as much
_LEAST_SCAN = 0.2
_NEAR_MISSES = 8


def words_in(data: bytes) -> set[bytes]:
    """The ASCII words of a text, many times faster than a regular expression finds them."""
    return set(data.translate(_WORDS_ONLY).split())


class WordIndex(Generic[_Label]):
    def __init__(self, texts: Iterable[tuple[_Label, bytes]]) -> None:
        self._texts = list(texts)
        self._found: dict[bytes, list[_Label]] = {}
        self._containing: dict[bytes, list[tuple[_Label, bytes]]] = {}
        self._is_complete = False
        self._scans = 0.0  # in passes over all the texts

    def containing(self, word: str) -> list[_Label]:
        """The labels of the texts, in their order."""
        key = word.encode(errors="surrogateescape")  # a module is named as its file is
        if not self._is_complete and key not in self._found:
            if self._scans < _SCANS_WORTH_A_TABLE:
                self._found[key] = self._scan(key)
            else:
                self.tabulate()
        return self._found.get(key, [])

    @property
    def tabulated(self) -> Set[bytes]:
        """Every word, once there is a table of them."""
        return self._found.keys() if self._is_complete else frozenset()

    def with_part(self, part: str) -> list[_Label]:
        """Those in which a word holds some letters."""
        return [label for label, _ in self._with_part(part.encode(errors="surrogateescape"))]

    def tabulate(self) -> None:
        """Get ready for very many questions."""
        if not self._is_complete:
            self._found, self._is_complete = defaultdict(list), True
            for label, data in self._texts:
                for word in words_in(data):
                    self._found[word].append(label)

    def _scan(self, word: bytes) -> list[_Label]:
        if words_in(word) != {word}:
            return []
        whole = b" %s " % word
        hits = self._with_part(word)
        return [label for label, data in hits if contains(data, whole) or _has_whole(data, word)]

    def _with_part(self, part: bytes) -> list[tuple[_Label, bytes]]:
        if part not in self._containing:
            # `max_size` can only stand where `size` was seen.
            known = (texts for other, texts in self._containing.items() if other in part)
            is_few = len(self._texts) < len(self._containing)
            near = self._texts if is_few else min(known, key=len, default=self._texts)
            self._scans += len(near) / (len(self._texts) or 1) + _LEAST_SCAN
            self._containing[part] = [text for text in near if contains(text[1], part)]
        return self._containing[part]


def _has_whole(data: bytes, word: bytes) -> bool:
    at = find(data, word)
    for _ in range(_NEAR_MISSES):
        end = at + len(word)
        if not (data[max(at - 1, 0) : at] + data[end : end + 1]).translate(_WORDS_ONLY).strip():
            return True
        if (at := find(data, word, end)) < 0:
            return False
    return bool(re.compile(rb"%s(?<!\w%s)(?!\w)" % (word, word)).search(data, at))
