"""Strings that spell a part of an old name, such as `"on_"`, and may be joined into the whole."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache

from migrate.findings import Place
from migrate.flow.nodes import Node, Sink, Slice, Spelling
from migrate.flow.text import MARK, fits, holes_filled
from migrate.index.facts import Text
from migrate.index.file import File
from migrate.refactor.rename.words import split_words
from migrate.references.model import Model


class Fragments:
    def __init__(
        self,
        model: Model,
        news: Callable[[str], set[str]],
        changes: Callable[[str], bool] = lambda _: False,
    ) -> None:
        """`news` tells what a name becomes. A fragment that `changes` with it is passed over."""
        self._model, self._news, self._changes = model, news, changes
        self.may_join_into = cache(self._may_join_into)
        self.strings, self._is_spelled = cache(self._find_strings), cache(self._is_a_string)

    def files(self, name: str) -> set[str]:
        return {file.path for file, _ in self.strings(name)}

    def slices(self, name: str) -> Iterator[tuple[Place, Slice]]:
        for file, index in self.strings(name):
            text = file.text(index) or ""
            found = self._model.graph.forward([Node(file, index)], Spelling(text, text + MARK))
            yield Place(file.path, file.line(index)), found

    def sinks(self, name: str) -> Iterator[tuple[Place, Sink]]:
        """Where a string that is made of a fragment may be the name."""
        for place, found in self.slices(name):
            for sink in found.sinks:
                if sink.text and sink.text.before.strip("\0_") and fits(sink.text.before, name):
                    yield place, sink

    def fills(self, pattern: str, name: str) -> bool:
        """Whether strings that stay spell all that a pattern lacks of the name."""
        parts = holes_filled(pattern, name) or ()
        return all(self._is_spelled(part) and not self._changes(part) for part in parts)

    def _may_join_into(self, name: str) -> bool:
        """Whether strings spell all of the name's words, so that `"_".join` could make it."""
        words, reached = split_words(name), {0}
        for end in range(1, len(words) + 1):
            starts = (start for start in sorted(reached) if (start, end) != (0, len(words)))
            if any(self._is_spelled(name[words[s].start : words[end - 1].end]) for s in starts):
                reached.add(end)
        return len(words) > 1 and len(words) in reached

    def _find_strings(self, name: str) -> list[tuple[File, int]]:
        """Those with a piece that runs up to a joint between two of the name's words."""
        model = self._model
        found: dict[tuple[File, int], None] = {}
        for fragment in self._telling(name):
            piece = re.compile(rf"(?:(?<!\w)|(?<=%[sd])){re.escape(fragment)}(?!\w)")
            quoted = (
                rf"""{re.escape(fragment)}(?<![A-Za-ce-rt-z0-9_]{re.escape(fragment)})["'{{%]"""
            )
            paths = model.search.matching(quoted, model.search.files_with_text(fragment))
            for file in model.files.load(paths):
                for index in file.facts.texts:
                    text = file.exprs[index]
                    if type(text) is Text and text.role == "data" and piece.search(text.value):
                        found[file, index] = None
        return list(found)

    def _telling(self, name: str) -> Iterator[str]:
        """The fragments that the new name lacks, and those beside a part that a string spells."""
        words = split_words(name)
        news = self._news(name)
        starts = [0, *(word.end for word in words[:-1])]
        ends = [*(word.start for word in words[1:]), len(name)]
        for first, start in enumerate(starts):
            for end in ends[first:]:
                fragment, rest = name[start:end], (name[:start], name[end:])
                pattern = ("\0" if start else "") + fragment + ("\0" if rest[1] else "")
                if not any(rest) or len(fragment.strip("_-")) < 2:
                    continue
                if any(map(self._changes, (fragment, *rest))) and (
                    self._changes(fragment) or all(fits(pattern, new) for new in news)
                ):
                    continue
                if not all(fits(pattern, new) for new in news) or (
                    not all(rest) and self._is_spelled("".join(rest))
                ):
                    yield fragment

    def _is_a_string(self, part: str) -> bool:
        """Whether a string is just this, or a class is called so."""
        model = self._model
        spellings = f'"{part}"', f"'{part}'", f"class {part}"
        paths = model.search.files_containing(part) if part.isidentifier() else []
        return any(
            any(file.text(index) == part for index in file.facts.texts)
            or any(file.scopes[scope].name == part for scope in file.classes)
            for path in paths
            if model.search.contains(path, *spellings) and (file := model.files.get(path))
        )
