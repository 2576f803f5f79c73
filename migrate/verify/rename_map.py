"""The renames of a change, as a way to tell whether they explain a difference in text."""

from __future__ import annotations

import re
from collections import defaultdict

# Latin, Greek and Cyrillic letters join a name. Chinese text only stands beside one.
_JOINED = r"[A-Za-z0-9_\xc0-\xd6\xd8-\xf6\xf8-\u024f\u0386-\u052f]+"
NAME = re.compile(rf"({_JOINED}|[^\W\x00-\x7f]+)")
_SPELLING = re.compile(rf"({_JOINED}(?:-{_JOINED})*|[^\W\x00-\x7f]+)")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\x00-\x7f]+")

Words = tuple[str, ...]


class RenameMap:
    def __init__(self) -> None:
        self.names: dict[str, set[str]] = defaultdict(set)
        self._phrases: set[tuple[Words, Words]] = set()

    def add(self, old: str, new: str) -> None:
        self.names[old].add(new)
        before, after = words(old), words(new)
        # `max_bs` to `max_req` is `bs` to `req`, which also explains `--min-bs` to `--min-req`.
        while len(before) > 1 and len(after) > 1 and before[0] == after[0]:
            before, after = before[1:], after[1:]
        while len(before) > 1 and len(after) > 1 and before[-1] == after[-1]:
            before, after = before[:-1], after[:-1]
        if before:
            self._phrases.add((before, after))

    def has(self, old: str, new: str) -> bool:
        return new in self.names.get(old, ())

    def explains(self, old: str, new: str) -> bool:
        """Whether the texts differ only by renamed words, in any case style."""
        differences = differing(old, new, _SPELLING)
        return differences is not None and all(
            self.has(before, after) or self._explains_spelling(before, after)
            for _, before, after in differences
        )

    def applied(self, text: str) -> str:
        """The text with each old name that has just one new name replaced."""

        def renamed(match: re.Match[str]) -> str:
            news = self.names.get(match[0], ())
            return next(iter(news)) if len(news) == 1 else match[0]

        return NAME.sub(renamed, text)

    def _explains_spelling(self, old: str, new: str) -> bool:
        if differences := differing(old, new):
            if all(self.has(before, after) for _, before, after in differences):
                return True
        same_style = (old.isupper(), old.islower()) == (new.isupper(), new.islower())
        return same_style and words(old) != words(new) and self._leads(words(old), words(new))

    def _leads(self, old: Words, new: Words) -> bool:
        if not old or not new:
            return old == new
        return (old[0] == new[0] and self._leads(old[1:], new[1:])) or any(
            old[: len(before)] == before
            and new[: len(after)] == after
            and self._leads(old[len(before) :], new[len(after) :])
            for before, after in self._phrases
        )


def words(name: str) -> Words:
    return tuple(word.lower() for word in _WORD.findall(name))


def respelled_words(old: str, new: str) -> list[tuple[int, str, str]]:
    """As `differing`, but words that hyphens join are one where their number changes."""
    found = []
    for at, before, after in differing(old, new, _SPELLING) or () if old != new else ():
        is_flag = before.islower() and "_" not in before
        inner = None if is_flag else differing(before, after)
        found += [(at + step, a, b) for step, a, b in inner] if inner else [(at, before, after)]
    return found


def differing(
    old: str, new: str, token: re.Pattern[str] = NAME
) -> list[tuple[int, str, str]] | None:
    """Each name that differs, with its old offset; None if anything but names does."""
    before, after = token.split(old), token.split(new)
    if before[::2] != after[::2]:
        return None
    found, offset = [], 0
    for first, second in zip(before, after, strict=True):
        if first != second:
            found.append((offset, first, second))
        offset += len(first)
    return found
