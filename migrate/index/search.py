"""What a search of the bytes tells without parsing: which files are worth a closer look.

Each answer may hold too much, and the facts of the files then settle it.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

from stringzilla import contains

from migrate.index.scanning import searched_words
from migrate.index.summaries import ClassName, Summaries
from migrate.index.targets import may_bind, may_store
from migrate.index.words import WordIndex
from migrate.workspace.project import Project

_LARGE_TREE = 300  # Python files; below this, a second process costs more than it saves
_LITERAL_START = re.compile(r"(?:[\w ]|\\[.(/ -]){3,}(?![?*{])")  # of a pattern; found much faster


def among_imported(name: str) -> str:
    """A pattern for what follows `import`, up to a name in its list."""
    return rf"(?:\((?:[^)#]|#[^\r\n]*+)*?|(?:.|\\\r?\n)*?)(?<!\w){re.escape(name)}(?!\w)"


def word_pattern(name: str) -> re.Pattern[str]:
    """`name` as a whole word. Only ASCII letters join it, so Chinese text may touch it."""
    quoted = re.escape(name)
    return re.compile(rf"{quoted}(?<![A-Za-z0-9_]{quoted})(?![A-Za-z0-9_])")


class Flags(NamedTuple):
    quoted: dict[str, list[str]]  # by each string such as "--max-bs", the files that hold it
    parsed: dict[str, list[str]]  # by each attribute that a parser may set, the files that say so


class Search:
    def __init__(self, project: Project, like: Search | None = None) -> None:
        """`like` searches another version of the tree, and answers for the files that both have."""
        self._tree, self._like = project.tree, like
        self.summaries: Summaries = Summaries(project, like.summaries if like else None)
        self._expects_all = False
        self._with_word: dict[str, list[str]] = {}
        self._containing: dict[str, list[str]] = {}
        self._found: dict[tuple[str, tuple[str, ...]], bool] = {}
        self._matching: dict[tuple[str, tuple[str, ...]], list[str]] = {}
        self._binding: dict[tuple[str, str], bool] = {}
        self._storing: dict[str, list[str]] = {}

    def files_containing(self, name: str) -> list[str]:
        """The Python files that hold a whole word."""
        if name.isascii() and name.isidentifier():
            found = self._index.containing(name)
            if self._like:
                found = sorted(
                    [*found, *self._shared.intersection(self._like.files_containing(name))]
                )
            large = [path for path in self._oversized if self.contains(path, name)]
            return found + large if large else found
        if name not in self._with_word:
            word = re.escape(os.fsencode(name))
            # In a notebook, `\n` or `\t` may stand right before the word.
            whole = re.compile(rb"%s(?:(?<!\w%s)|(?<=\\[nt]%s))(?!\w)" % (word, word, word))
            near = self.files_with_text(name)
            self._with_word[name] = self._tree.files_containing(whole, near)
        return self._with_word[name]

    def files_with_text(self, text: str) -> list[str]:
        """The Python files that hold a text, also as part of a word."""
        if text not in self._containing:
            if re.fullmatch(r"\w+", text, re.ASCII) and not (self._oversized or self._like):
                self._containing[text] = self._index.with_part(text)
            else:
                paths = self._tree.python_paths()
                self._containing[text] = self._tree.files_containing(os.fsencode(text), paths)
        return list(self._containing[text])

    @property
    def is_large(self) -> bool:
        """Whether a second process is worth starting. No answer may depend on it."""
        return len(self._tree.python_paths()) > _LARGE_TREE

    def expected_words(self) -> Set[bytes]:
        """All of the project's words if nearly each will be asked about, else none."""
        return self._index.tabulated if self._expects_all else frozenset()

    def expect_every_word(self) -> None:
        self._expects_all = True
        self._index.tabulate()

    @contextmanager
    def looking_ahead(self) -> Iterator[None]:
        """Have other cores summarise the files meanwhile."""
        self.summaries.start()
        try:
            yield
        finally:
            self.summaries.stop()

    def finish_summaries(self) -> None:
        """Help with those under way. A process that is forked before would make them again."""
        _ = self.summaries.by_path

    def contains(self, path: str, *needles: str) -> bool:
        key = path, needles
        if key not in self._found:
            self._found[key] = path in self._tree and self._is_held(path, needles)
        return self._found[key]

    def _is_held(self, path: str, needles: tuple[str, ...]) -> bool:
        if path.endswith(".py") and not self._tree.is_oversized(path):
            data = self._tree.searchable(path)
            return any(contains(data, os.fsencode(needle)) for needle in needles)
        return any(self._tree.files_containing(os.fsencode(needle), [path]) for needle in needles)

    def may_bind(self, path: str, name: str) -> bool:
        """Whether a file may bind a name, or set an attribute of that name."""
        key = path, name
        if key not in self._binding:
            self._binding[key] = self.contains(path, name) and (
                self._is_unsearchable(path) or may_bind(self._tree.searchable(path), name)
            )
        return self._binding[key]

    def may_define(self, path: str, name: str) -> bool:
        """The same, but not by an import."""
        if self._is_unsearchable(path):
            return True
        return may_bind(self._tree.searchable(path), name, by_import=False)

    def _is_unsearchable(self, path: str) -> bool:
        """Whether only the words of a file can be told from its bytes, and not its syntax."""
        return path.endswith(".ipynb") or self._tree.is_oversized(path)

    def matching(self, pattern: str, paths: list[str] | None = None) -> list[str]:
        among: Sequence[str] = self._tree.python_paths() if paths is None else paths
        key = pattern, tuple(among)  # each definition of a common name asks the same again
        if key not in self._matching:
            if "|" not in pattern and (start := _LITERAL_START.match(pattern)):
                among = self._tree.files_containing(os.fsencode(start[0].replace("\\", "")), among)
            self._matching[key] = self._tree.files_containing(
                re.compile(os.fsencode(pattern)), among
            )
        return list(self._matching[key])

    def descendants(self, name: str) -> list[ClassName]:
        """The classes whose headers lead, name by name, to a class called `name`."""
        return self.summaries.classes.descendants(name)

    def storing(self, name: str) -> list[str]:
        """The files that may set the attribute on something other than `self`."""
        if name not in self._storing:
            self._storing[name] = [
                path
                for path in self.files_containing(name)
                if self._is_unsearchable(path) or may_store(self._tree.searchable(path), name)
            ]
        return self._storing[name]

    @cached_property
    def imported(self) -> frozenset[str]:
        """The dotted names in the project's absolute import statements."""
        return frozenset().union(*(one.imports for one in self.summaries.by_path.values()))

    @cached_property
    def imported_packages(self) -> frozenset[str]:
        return frozenset(dotted.partition(".")[0] for dotted in self.imported)

    @cached_property
    def making_classes(self) -> dict[str, list[str]]:
        return {path: one.pieces for path, one in self.summaries.by_path.items() if one.pieces}

    @cached_property
    def flags(self) -> Flags:
        flags = Flags({}, {})
        for path, summary in self.summaries.by_path.items():
            for table, words in zip(flags, (summary.flags, summary.parsed), strict=True):
                for word in words:
                    table.setdefault(word, []).append(path)
        return flags

    @cached_property
    def _oversized(self) -> list[str]:
        """These cannot be split into words."""
        return [*filter(self._tree.is_oversized, self._tree.python_paths())]

    @cached_property
    def _shared(self) -> frozenset[str]:
        """The files that `like` has with the same bytes."""
        if self._like is None:
            return frozenset()
        tree, other = self._tree, self._like._tree
        both = set(tree.python_paths()).intersection(other.python_paths())
        both.difference_update(self._oversized, self._like._oversized)
        return frozenset(path for path in both if tree.read(path) == other.read(path))

    @cached_property
    def _index(self) -> WordIndex[str]:
        tree = self._tree
        if self.summaries.are_kept:  # much less to search than the text
            return WordIndex((path, one.words) for path, one in self.summaries.by_path.items())
        paths = (
            path
            for path in tree.python_paths()
            if not (path in self._shared or tree.is_oversized(path))
        )
        return WordIndex((path, searched_words(path, tree.searchable(path))) for path in paths)
