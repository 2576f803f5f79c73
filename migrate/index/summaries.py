"""The summary of every file. After an edit, only that file is scanned again."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

import msgspec

from migrate.index import scanning, words
from migrate.index.scanning import Summary, searched_words, summarise
from migrate.workspace import text
from migrate.workspace.parallel import Shared
from migrate.workspace.project import Project

ClassName = tuple[str, str]  # path, name

_DECODER = msgspec.msgpack.Decoder(dict[bytes, Summary])
_BATCH = 40  # files
_PARALLEL_BATCHES = 8
_GENERATIONS = 2  # so that two versions of a tree can take turns


class Summaries:
    def __init__(self, project: Project, like: Summaries | None = None) -> None:
        """`like` is of another version of the tree. The files that it shares are not scanned."""
        self._tree, self._cache, self._like = project.tree, project.cache, like
        self.are_kept = project.cache.folder is not None and not like
        self._found: dict[str, Summary] = {}
        self._keys: dict[str, bytes] = {}
        self._stored: dict[bytes, Summary] = {}
        self._scanning: Shared[list[str], dict[str, Summary]] | None = None

    def start(self) -> None:
        """Have other cores scan the files of which no summary is at hand."""
        if self._scanning is None and "by_path" not in vars(self):
            missing = self._missing()
            batches = [missing[at : at + _BATCH] for at in range(0, len(missing), _BATCH)]
            is_much = len(batches) > _PARALLEL_BATCHES
            self._scanning = Shared(self._scanned, batches, worthwhile=is_much)

    def stop(self) -> None:
        if self._scanning:
            self._scanning.close()
            self._scanning = None

    @cached_property
    def by_path(self) -> dict[str, Summary]:
        """In the order of the paths. A file that is too large to read has none."""
        self.start()
        assert self._scanning is not None
        for _, scanned in self._scanning.results():
            self._found |= scanned
        self._scanning = self._like = None
        current = {key: self._found[path] for path, key in self._keys.items()}
        if not current.keys() <= self._stored.keys():
            kept = [*(current | self._stored | current).items()][: len(current) * _GENERATIONS]
            self._cache.put("summaries", self._entry, msgspec.msgpack.encode(dict(kept)))
        self._stored = {}
        return dict(sorted(self._found.items()))

    @cached_property
    def classes(self) -> ClassGraph:
        return ClassGraph(self.by_path)

    def _missing(self) -> list[str]:
        tree, like = self._tree, self._like
        paths = [path for path in tree.python_paths() if not tree.is_oversized(path)]
        if like:
            shared = like.by_path
            same = (p for p in paths if p in shared and like._tree.read(p) == tree.read(p))
            self._found = {path: shared[path] for path in same}
        elif self.are_kept:
            with suppress(msgspec.DecodeError):
                self._stored = _DECODER.decode(self._cache.get("summaries", self._entry) or b"")
            self._keys = {path: _key(path, tree.read(path)) for path in paths}
            self._found = {p: self._stored[k] for p, k in self._keys.items() if k in self._stored}
        return [path for path in paths if path not in self._found]

    def _scanned(self, paths: list[str]) -> dict[str, Summary]:
        found = {path: summarise(path, self._tree.searchable(path)) for path in paths}
        for path in paths if self.are_kept else ():
            distinct = words.words_in(searched_words(path, self._tree.searchable(path)))
            found[path].words = b" %s " % b" ".join(distinct)
        return found

    @property
    def _entry(self) -> str:
        return f"{_scanner()}-{self._tree.root}"


class ClassGraph:
    """What the `class` lines say, by spelling alone."""

    def __init__(self, summaries: dict[str, Summary]) -> None:
        self._called: defaultdict[str, list[ClassName]] = defaultdict(list)
        self._below: defaultdict[str, list[ClassName]] = defaultdict(list)
        self._bases: defaultdict[ClassName, list[str]] = defaultdict(list)
        self.with_several_bases: set[ClassName] = set()
        for path, summary in summaries.items():
            for name, bases, has_several in summary.classes:
                self._called[name].append(where := (path, name))
                self._bases[where] += bases
                for base in bases:
                    self._below[base].append(where)
                if has_several:
                    self.with_several_bases.add(where)
        self._aliases: defaultdict[str, set[str]] = defaultdict(set)
        self._originals: defaultdict[str, set[str]] = defaultdict(set)
        given = defaultdict(set)
        for summary in summaries.values():
            for alias, value in summary.aliases:
                given[alias].add(value)
        pending = [*self._below]
        while pending:  # an alias may be of another
            alias = pending.pop()
            for original in scanning.words(" ".join(given.pop(alias, ()))):
                self._aliases[original].add(alias)
                self._originals[alias].add(original)
                pending.append(original)
        self.descendants, self._ancestors = cache(self._descendants), cache(self._find_ancestors)

    def _descendants(self, name: str) -> list[ClassName]:
        found: set[ClassName] = set()
        pending, seen = [name], {name}
        while pending:
            below = self._below.get(base := pending.pop(), ())
            found.update(below)
            fresh = {*(child for _, child in below), *self._aliases.get(base, ())} - seen
            seen |= fresh
            pending += fresh
        return sorted(found)

    def ancestors(self, where: ClassName) -> frozenset[ClassName]:
        """All classes that a class's header leads up to."""
        return frozenset().union(*map(self._ancestors, self._bases[where]))

    def _find_ancestors(self, name: str) -> frozenset[ClassName]:
        """The classes called `name`, and all that their headers lead up to."""
        found: set[ClassName] = set()
        pending, seen = [name], {name}
        while pending:
            called = self._called.get(base := pending.pop(), ())
            found.update(called)
            above = (other for one in called for other in self._bases[one])
            fresh = {*above, *self._originals.get(base, ())} - seen
            seen |= fresh
            pending += fresh
        return frozenset(found)


def _key(path: str, data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16] + bytes([path.endswith(".ipynb")])


@cache
def _scanner() -> str:
    """Changes whenever the code that makes summaries does, so no release reads another's."""
    code = (Path(str(module.__file__)).read_bytes() for module in (scanning, text, words))
    return hashlib.sha256(b"".join(code)).hexdigest()[:16]
