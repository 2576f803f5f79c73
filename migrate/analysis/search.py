"""What a search of the bytes tells without parsing: which files are worth a closer look.

Each answer may hold too much, and the facts of the files then settle it.
"""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from migrate.workspace.text import WIDE_MARKS, decode
from migrate.workspace.tree import Tree

_WORD = rb"[\w\x80-\xff]+"
_WORDS = re.compile(_WORD)
_CLASS = re.compile(rb"class +(%s)(?:\[[^\n]*\])? *\((?=(.{0,3000}?)\) *:)" % _WORD, re.DOTALL)
_IMPORT_AS = re.compile(rb" as +(%s)" % _WORD)
_ALIAS = re.compile(rb"\n[ \t]*(_*[A-Z]\w*)(?: *: *\w+)? *= *([^\n]*)")
_FOREIGN_STORE = re.compile(
    rb"\.(?<!\bself\.)(%s)(?: *=[^=]|(?=(?:, *[\w.]+)+ = ))" % _WORD,
)
_SET_BY_NAME = re.compile(rb"setattr\(\s*[^,]+,\s*[\"'](%s)[\"']" % _WORD)
_IMPORTED = re.compile(rb"\n[ \t]*(?:from +([\w.]+) +import|import +([\w., ]+))")

_SEARCHES_WORTH_AN_INDEX = 20  # one pass that splits every file costs about as much
_WORDS_ONLY = bytes(b if re.fullmatch(rb"\w", bytes([b])) else 32 for b in range(256))

ClassName = tuple[str, str]  # path, name


def word_pattern(name: str) -> re.Pattern[str]:
    """`name` as a whole word. Only ASCII letters join it, so Chinese text may touch it."""
    quoted = re.escape(name)
    return re.compile(rf"{quoted}(?<![A-Za-z0-9_]{quoted})(?![A-Za-z0-9_])")


def words_in(data: bytes) -> set[bytes]:
    """The ASCII words of a text, many times faster than a regular expression finds them."""
    return set(data.translate(_WORDS_ONLY).split())


def _text(word: bytes) -> str:
    return word.decode(errors="replace")


class Search:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._holding: dict[str, list[str]] = {}
        self._folded: dict[tuple[str, ...], list[str]] = {}
        self._families: dict[str, list[ClassName]] = {}

    def holding(self, name: str) -> list[str]:
        """The Python files that hold a whole word."""
        is_busy = len(self._holding) >= _SEARCHES_WORTH_AN_INDEX
        if is_busy and name.isascii() and name.isidentifier():
            return self._index.get(name.encode(), [])
        if name not in self._holding:
            word = re.escape(name.encode())
            # In a notebook, `\n` or `\t` may stand right before the word.
            whole = re.compile(rb"%s(?:(?<!\w%s)|(?<=\\[nt]%s))(?!\w)" % (word, word, word))
            near = self.containing(name)
            self._holding[name] = self._tree.holding(whole, near)
        return self._holding[name]

    def containing(self, text: str) -> list[str]:
        """The Python files that hold a text, also as part of a word."""
        paths: Sequence[str] = self._tree.python_paths()
        for needles, found in self._folded.items():
            if any(needle in text.lower() for needle in needles):
                paths = sorted(set(found).intersection(paths))
        return self._tree.holding(text.encode(), paths)

    def holding_words(self, needles: list[str]) -> list[str]:
        """The text files that hold one of some lower-case texts, in any case."""
        key = tuple(needles)
        if key not in self._folded:
            self._folded[key] = self._tree.holding_folded(needles)
        return self._folded[key]

    def holds(self, path: str, *needles: str) -> bool:
        return path in self._tree and any(self._tree.holding(n.encode(), [path]) for n in needles)

    def matching(self, pattern: str, paths: list[str] | None = None) -> list[str]:
        among = self._tree.python_paths() if paths is None else paths
        return self._tree.holding(re.compile(pattern.encode()), among)

    def descendants(self, name: str) -> list[ClassName]:
        """The classes whose headers lead, name by name, to a class called `name`."""
        if name not in self._families:
            found: dict[ClassName, None] = {}
            pending, seen = [name], {name}
            while pending:
                base = pending.pop()
                below = self._headers[0].get(base, ())
                found.update(dict.fromkeys(below))
                for other in (*(child for _, child in below), *self._aliases.get(base, ())):
                    if other not in seen:
                        seen.add(other)
                        pending.append(other)
            self._families[name] = list(found)
        return self._families[name]

    def has_several_bases(self, where: ClassName) -> bool:
        return where in self._headers[1]

    def storing(self, name: str) -> list[str]:
        """The files that may set the attribute on something other than `self`."""
        return self._foreign_stores.get(name, [])

    @cached_property
    def imported(self) -> frozenset[str]:
        """The dotted names in the project's absolute import statements."""
        found: set[bytes] = set()
        for _, data in self._python():
            for source, plain in _IMPORTED.findall(b"\n" + data.removeprefix(BOM_UTF8)):
                found.update(
                    part.split()[0] for part in (source or plain).split(b",") if part.strip()
                )
        return frozenset(_text(name) for name in found if not name.startswith(b"."))

    def _python(self) -> Iterator[tuple[str, bytes]]:
        for path in self._tree.python_paths():
            if not self._tree.is_oversized(path):
                yield path, self._tree.read(path)

    @cached_property
    def _index(self) -> dict[bytes, list[str]]:
        found = defaultdict(list)
        for path in self._tree.python_paths():
            if self._tree.is_oversized(path):
                continue
            data = self._tree.read(path)
            if data.startswith(WIDE_MARKS):
                data = decode(data, python=True).text.encode("utf-8", "surrogateescape")
            words = words_in(data)
            if path.endswith(".ipynb"):
                words |= words_in(data.replace(b"\\n", b" ").replace(b"\\t", b" "))
            for word in words:
                found[word].append(path)
        for path in filter(self._tree.is_oversized, self._tree.python_paths()):
            for paths in found.values():  # it cannot be split, so it may hold any word
                paths.append(path)
        return found

    @cached_property
    def _headers(self) -> tuple[dict[str, list[ClassName]], set[ClassName]]:
        below, several = defaultdict(list), set()
        for path, data in self._python():
            for name, bases in _CLASS.findall(data):
                where = path, _text(name)
                for base in set(_WORDS.findall(bases)):
                    below[_text(base)].append(where)
                if b"," in bases:
                    several.add(where)
        return below, several

    @cached_property
    def _aliases(self) -> dict[str, set[str]]:
        """Other names of a class, among the names that stand in a class header."""
        bases = {name.encode() for name in self._headers[0]}
        found = defaultdict(set)
        for _, data in self._python():
            for match in _IMPORT_AS.finditer(data):
                if match[1] in bases:
                    before = _WORDS.findall(data, max(match.start() - 200, 0), match.start())
                    found[_text(before[-1]) if before else ""].add(_text(match[1]))
            for alias, value in _ALIAS.findall(data):
                if alias in bases:
                    for word in _WORDS.findall(value):
                        found[_text(word)].add(_text(alias))
        return found

    @cached_property
    def _foreign_stores(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path, data in self._python():
            for name in {*_FOREIGN_STORE.findall(data), *_SET_BY_NAME.findall(data)}:
                found[_text(name)].append(path)
        return found
