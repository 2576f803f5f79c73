"""What a search of the bytes tells without parsing: which files are worth a closer look.

Each answer may hold too much, and the facts of the files then settle it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

from stringzilla import contains

from migrate.index.survey import (
    Accesses,
    ClassName,
    Flags,
    Headers,
    class_headers,
    class_makers,
    command_line_flags,
    computed_accesses,
    imported_names,
)
from migrate.index.targets import may_bind, may_store
from migrate.index.words import WordIndex
from migrate.workspace.parallel import Shared
from migrate.workspace.tree import Tree

_Index = TypeVar("_Index")
_LARGE_TREE = 300  # Python files; below this, a second process costs more than it saves
_LITERAL_START = re.compile(r"(?:[\w ]|\\[.(/ -]){3,}(?![?*{])")  # of a pattern; found much faster
_SURVEYS = (class_headers, imported_names, computed_accesses, command_line_flags)


def among_imported(name: str) -> str:
    """A pattern for what follows `import`, up to a name in its list."""
    return rf"(?:\((?:[^)#]|#[^\r\n]*+)*?|(?:.|\\\r?\n)*?)(?<!\w){re.escape(name)}(?!\w)"


def word_pattern(name: str) -> re.Pattern[str]:
    """`name` as a whole word. Only ASCII letters join it, so Chinese text may touch it."""
    quoted = re.escape(name)
    return re.compile(rf"{quoted}(?<![A-Za-z0-9_]{quoted})(?![A-Za-z0-9_])")


def _plain(path: str, data: bytes) -> bytes:
    if path.endswith(".ipynb"):
        data += data.replace(b"\\n", b" ").replace(b"\\t", b" ")
    return data


class Search:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._holding: dict[str, list[str]] = {}
        self._containing: dict[str, list[str]] = {}
        self._holds: dict[tuple[str, tuple[str, ...]], bool] = {}
        self._matching: dict[tuple[str, tuple[str, ...]], list[str]] = {}
        self._binding: dict[tuple[str, str], bool] = {}
        self.parsed: frozenset[str] = frozenset()  # their facts are at hand, and quicker to ask
        self._ahead: Shared[Callable[[Tree], Any], Any] | None = None
        self._surveys: dict[object, Any] = {}
        self._storing: dict[str, list[str]] = {}
        self._families: dict[str, list[ClassName]] = {}
        self._lines: dict[str, frozenset[ClassName]] = {}

    def files_containing(self, name: str) -> list[str]:
        """The Python files that hold a whole word."""
        if name.isascii() and name.isidentifier():
            found = self._index.containing(name)
            large = [path for path in self._oversized if self.contains(path, name)]
            return found + large if large else found
        if name not in self._holding:
            word = re.escape(name.encode())
            # In a notebook, `\n` or `\t` may stand right before the word.
            whole = re.compile(rb"%s(?:(?<!\w%s)|(?<=\\[nt]%s))(?!\w)" % (word, word, word))
            near = self.files_with_text(name)
            self._holding[name] = self._tree.files_containing(whole, near)
        return self._holding[name]

    def files_with_text(self, text: str) -> list[str]:
        """The Python files that hold a text, also as part of a word."""
        if text not in self._containing:
            self._containing[text] = self._tree.files_containing(
                text.encode(), self._tree.python_paths()
            )
        return list(self._containing[text])

    @property
    def is_large(self) -> bool:
        return len(self._tree.python_paths()) > _LARGE_TREE

    def expect_every_word(self) -> None:
        self._index.tabulate()

    @contextmanager
    def looking_ahead(self) -> Iterator[None]:
        """Have another core survey the tree meanwhile."""
        tree = self._tree
        self._ahead = Shared(lambda survey: survey(tree), _SURVEYS) if self.is_large else None
        try:
            yield
        finally:
            if self._ahead:
                self._ahead.close()
                self._ahead = None

    def finish_surveys(self) -> None:
        """Help with those under way. A process that is forked before would make them again."""
        ahead, self._ahead = self._ahead, None
        for number, found in ahead.results() if ahead else ():
            self._surveys[_SURVEYS[number]] = found

    def contains(self, path: str, *needles: str) -> bool:
        key = path, needles
        if key not in self._holds:
            self._holds[key] = path in self._tree and self._is_held(path, needles)
        return self._holds[key]

    def _is_held(self, path: str, needles: tuple[str, ...]) -> bool:
        if path.endswith(".py") and not self._tree.is_oversized(path):
            data = self._tree.searchable(path)
            return any(contains(data, needle.encode()) for needle in needles)
        return any(self._tree.files_containing(needle.encode(), [path]) for needle in needles)

    def may_bind(self, path: str, name: str) -> bool:
        """Whether a file may bind a name, or set an attribute of that name."""
        key = path, name
        if key not in self._binding:
            self._binding[key] = self.contains(path, name) and (
                self._is_unsearchable(path) or may_bind(self._tree.searchable(path), name)
            )
        return self._binding[key]

    def _is_unsearchable(self, path: str) -> bool:
        """Whether only the words of a file can be told from its bytes, and not its syntax."""
        return path.endswith(".ipynb") or self._tree.is_oversized(path)

    def matching(self, pattern: str, paths: list[str] | None = None) -> list[str]:
        among: Sequence[str] = self._tree.python_paths() if paths is None else paths
        key = pattern, tuple(among)  # each definition of a common name asks the same again
        if key not in self._matching:
            if "|" not in pattern and (start := _LITERAL_START.match(pattern)):
                among = self._tree.files_containing(start[0].replace("\\", "").encode(), among)
            self._matching[key] = self._tree.files_containing(re.compile(pattern.encode()), among)
        return list(self._matching[key])

    def calling(self, builtin: str) -> list[str]:
        """The files that may call a builtin, as against a method or a definition of its name."""
        return self.matching(rf"{builtin}\((?<![\w.]{builtin}\()(?<!def {builtin}\()")

    def descendants(self, name: str) -> list[ClassName]:
        """The classes whose headers lead, name by name, to a class called `name`."""
        if name not in self._families:
            found: dict[ClassName, None] = {}
            pending, seen = [name], {name}
            while pending:
                base = pending.pop()
                below = self._headers.below.get(base, ())
                found.update(dict.fromkeys(below))
                for other in (*(child for _, child in below), *self._headers.aliases.get(base, ())):
                    if other not in seen:
                        seen.add(other)
                        pending.append(other)
            self._families[name] = list(found)
        return self._families[name]

    def has_several_bases(self, where: ClassName) -> bool:
        """Whether a class's header may name several bases."""
        return where in self._headers.several

    def other_ancestors(self, where: ClassName) -> frozenset[ClassName]:
        """All classes that the header of a class with several bases leads up to, name by name."""
        headers = self._headers
        bases = headers.bases[where] if where in headers.several else ()
        return frozenset().union(*map(self._ancestors, bases))

    def _ancestors(self, name: str) -> frozenset[ClassName]:
        """The classes called `name`, and all that their headers lead up to."""
        if name not in self._lines:
            headers = self._headers
            found: set[ClassName] = set()
            pending, seen = [name], {name}
            while pending:
                base = pending.pop()
                for spelled in (base, *headers.originals.get(base, ())):
                    called = headers.called.get(spelled, ())
                    found.update(called)
                    fresh = {above for one in called for above in headers.bases[one]} - seen
                    seen |= fresh
                    pending += fresh
            self._lines[name] = frozenset(found)
        return self._lines[name]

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
        return self._surveyed(imported_names)

    @cached_property
    def accessing(self) -> dict[str, Accesses]:
        """The files that may pick an attribute by a computed name."""
        return self._surveyed(computed_accesses)

    @cached_property
    def making_classes(self) -> dict[str, set[str]]:
        return self._surveyed(class_makers)

    @cached_property
    def flags(self) -> Flags:
        return self._surveyed(command_line_flags)

    @cached_property
    def _oversized(self) -> list[str]:
        """These cannot be split into words."""
        return [*filter(self._tree.is_oversized, self._tree.python_paths())]

    @cached_property
    def _index(self) -> WordIndex[str]:
        tree = self._tree
        paths = (path for path in tree.python_paths() if not tree.is_oversized(path))
        return WordIndex((path, _plain(path, tree.searchable(path))) for path in paths)

    @cached_property
    def _headers(self) -> Headers:
        return self._surveyed(class_headers)

    def _surveyed(self, survey: Callable[[Tree], _Index]) -> _Index:
        self.finish_surveys()
        found: _Index = self._surveys[survey] if survey in self._surveys else survey(self._tree)
        return found
