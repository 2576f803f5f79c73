"""Words inside identifiers, and their replacement in each identifier's own case style."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple


class Word(NamedTuple):
    start: int
    end: int
    text: str


def split_words(name: str) -> list[Word]:
    """`maxBs`, `max_bs` and `MaxBS` hold two words each. Digits end the word before them."""
    words, start = [], 0
    for at in range(1, len(name) + 1):
        before, here, after = name[at - 1], name[at : at + 1], name[at + 1 : at + 2]
        is_plural = after == "s" and not name[at + 2 : at + 3].islower()  # `GPUs`
        if before in "_-":
            start = at
        elif (
            here in ("", "_", "-")
            or (here.isupper() and (not before.isupper() or (after.islower() and not is_plural)))
            or (before.isdigit() and not here.isdigit())
        ):
            words.append(Word(start, at, name[start:at]))
            start = at
    return words


def _edges(name: str) -> tuple[str, str]:
    return name[: len(name) - len(name.lstrip("_"))], name[len(name.rstrip("_")) :]


class Respelling:
    """OLD to NEW, for any name that holds OLD's words."""

    def __init__(self, old: str, new: str, *, exact: bool, in_capitals: bool = False) -> None:
        """With `in_capitals`, an exact name changes in upper case too, as in a variable."""
        self.old, self.new = old, new
        self._capitals = old.upper() if in_capitals else old
        self._olds = [word.text.lower() for word in split_words(old)]
        self._news = [word.text for word in split_words(new)]
        # A change of only case or underscores says nothing about other styles.
        is_restyling = self._olds == [word.lower() for word in self._news]
        has_words = bool(self._olds and self._news)
        self.exact = exact or is_restyling or not has_words or _edges(old) != _edges(new)

    @property
    def needles(self) -> list[str]:
        """Text that holds a name to be changed holds one of these, once it is in lower case."""
        if self.exact:
            return list(dict.fromkeys((self.old.lower(), self.old.lower().replace("_", "-"))))
        return list(dict.fromkeys(separator.join(self._olds) for separator in ("_", "", "-")))

    @property
    def signs(self) -> list[str]:
        """It also holds one of these as it is: a word is in lower, title or upper case."""
        word = max(self._olds, key=len, default="")
        return [word[1:], word[:-1].upper()] if word.isascii() and word.isalpha() else [""]

    def __call__(self, name: str) -> str:
        if name == self.old:
            return self.new
        if self.exact and name == self._capitals:
            return self.new.upper()
        if self.exact:
            return self.new.replace("_", "-") if name.replace("-", "_") == self.old else name
        words, pieces, done = split_words(name), [], 0
        for first in self._matches(name, words):
            found = words[first : first + len(self._olds)]
            pieces += [name[done : found[0].start], self._styled(name, words, first, found)]
            done = found[-1].start + len(self._olds[-1])
        return "".join([*pieces, name[done:]])

    def in_text(self, text: str) -> str:
        """Words that hyphens join are tried as one name first."""

        def respelled(found: re.Match[str]) -> str:
            whole = self(found[0])
            return whole if whole != found[0] else "-".join(map(self, found[0].split("-")))

        return re.sub(r"\w+(?:-\w+)*", respelled, text)

    def _matches(self, name: str, words: list[Word]) -> Iterator[int]:
        texts = [word.text.lower() for word in words]
        news, count = [word.lower() for word in self._news], len(self._olds)
        # `size` to `batch_size` must leave `batch_size` alone, or a second run would change it.
        settled = {
            first + offset
            for first in _runs(texts, news)
            for offset in range(len(news) if len(news) > count else 0)
        }
        lead, trail = _edges(self.old)
        free = 0
        for first in _runs(texts, self._olds):
            found = words[first : first + count]
            separators = {name[a.end : b.start] for a, b in itertools.pairwise(found)}
            fits_edges = name.endswith(lead, 0, found[0].start) and name.startswith(
                trail, found[-1].end
            )
            is_new = settled.issuperset(range(first, first + count))
            if first >= free and fits_edges and separators <= {"", "_", "-"} and not is_new:
                free = first + count
                yield first

    def _styled(self, name: str, words: list[Word], first: int, found: list[Word]) -> str:
        near = words[max(first - 1, 0) : first + len(found) + 1] if len(found) == 1 else found
        separators = [name[a.end : b.start][:1] for a, b in itertools.pairwise(near)]
        is_title = found[0].text[0].isupper() and not name.isupper()
        separator = (
            "_" if "_" in separators else separators[0] if separators else "" if is_title else "_"
        )
        # In `test_Pool`, the last part is a class's name.
        if is_title and len(found) == 1 and not found[0].text.isupper() and name[0].islower():
            separator = ""
        if all(word.text.isupper() for word in found) and (separator or name.isupper()):
            return (separator or "_").join(word.upper() for word in self._news)
        if separator and not is_title:
            return separator.join(word.lower() for word in self._news)
        # An acronym stays one: as NEW was typed, or as the single word that it replaces.
        is_acronym = len(self._news) == len(found) == 1 and found[0].text[1:].isupper()
        titled = [
            word.upper()
            if is_acronym
            else word
            if word.isupper() and not self.new.isupper()
            else word.capitalize()
            for word in self._news
        ]
        if separator and found[-1].text.islower():
            titled[1:] = [word.lower() for word in titled[1:]]
        return separator.join(titled if is_title else [titled[0].lower(), *titled[1:]])


def _runs(texts: list[str], wanted: list[str]) -> Iterator[int]:
    """Where the wanted words stand in order. The last may be followed by digits, as in `bs2`."""
    for first in range(len(texts) - len(wanted) + 1):
        *head, last = texts[first : first + len(wanted)]
        bare = last if wanted[-1][-1].isdigit() else last.rstrip("0123456789")
        if [*head, bare] == wanted:
            yield first
