"""The source files of one installed library, and which of them a project's imports can load."""

from __future__ import annotations

import hashlib
import os
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from stringzilla import contains

from migrate.index.search import Search
from migrate.index.words import WordIndex, words_in
from migrate.workspace.cache import Cache

_WORTH_CACHING = 30  # files
_WORDS_KEPT = 400  # of one run; for more, one table of all words is quicker
_TESTS = re.compile(r"\.(?:test|tests|testing)(?:\..*)?\Z")
_IMPORT = re.compile(rb"import[ \t(\\]((?:\([^)]*+|\\\r?\n|[^\n#])*+)")
_FROM = re.compile(rb"from[ \t]*+([\w.]++)[\s\\]*+\Z")
_DOTTED = re.compile(rb"\w[\w.]*+")
_LOADERS = (b"import_module(", b"__import__(", b"iter_modules(", b"walk_packages(")


class Sources:
    """A file is known by its path. `modules` has them all, apart from the library's tests."""

    def __init__(
        self,
        top: str,
        places: dict[Path, str],
        imported: Iterable[str],
        cache: Cache,
        search: Search,
    ) -> None:
        """`imported` are the dotted names that the project takes from the library."""
        self._top, self._places, self._imported = top, places, sorted(imported)
        self._quoted = re.compile(rb"%s(?<=[\"']%s)\.[\w.]++" % (top.encode(), top.encode()))
        self._cache, self._search = cache, search
        self._texts: dict[str, bytes] = {}
        self._containing: dict[str, list[str]] = {}
        self._loaded: set[str] = set()
        self._pending: deque[str] = deque()

    @cached_property
    def modules(self) -> dict[str, str]:
        """The dotted name of each file."""
        found = {}
        for place, dotted in self._places.items():
            if place.stem != "__init__" and not place.is_dir():
                found[str(place)] = dotted
                continue
            start = str(place if place.is_dir() else place.parent)
            for folder, below, names in os.walk(start):
                package = dotted + folder.removeprefix(start).replace(os.sep, ".")
                below[:] = sorted(name for name in below if self._is_for_users(f"{package}.{name}"))
                for name in sorted(name for name in names if name.endswith((".py", ".pyi"))):
                    module = f"{package}.{name.rpartition('.')[0]}"
                    found[f"{folder}{os.sep}{name}"] = module.removesuffix(".__init__")
        return found

    def _is_for_users(self, package: str) -> bool:
        """A package among the library's tests counts only if the project imports from it."""
        is_test = _TESTS.search(package)
        return not is_test or any(f"{name}.".startswith(f"{package}.") for name in self._imported)

    def text(self, path: str) -> bytes:
        """Nothing, if the file cannot be read."""
        if path not in self._texts:
            if self._search.expected_words() and path not in self._named:
                return _read(path)  # a sweep would come to hold nearly all
            self._texts[path] = _read(path)
        return self._texts[path]

    def texts(self) -> Iterator[bytes]:
        return (self._texts.get(path) or _read(path) for path in self.modules)

    @cached_property
    def named(self) -> list[str]:
        """The files that the project's own imports name."""
        return [*dict.fromkeys(path for name in self._imported for path in self._paths(name))]

    def containing(self, word: str) -> list[str]:
        """The files that hold a word. Where they are many, the answer is kept between runs."""
        if word not in self._containing:
            is_kept = self._cache.folder is not None and len(self.modules) > _WORTH_CACHING
            if not is_kept or len(self._containing) > _WORDS_KEPT:
                return self._find(word)
            if (stored := self._cache.get("libraries", key := f"{self._version} {word}")) is None:
                stored = os.fsencode("\0".join(self._find(word)))
                self._cache.put("libraries", key, stored)
            self._containing[word] = os.fsdecode(stored).split("\0") if stored else []
        return self._containing[word]

    def _find(self, word: str) -> list[str]:
        if word.encode() in self._search.expected_words():
            return self._shared_words.get(word.encode(), [])
        return self._words.containing(word)

    def loaded(self, paths: Iterable[str]) -> Iterator[str]:
        """Those that the project's imports lead to, the ones that they name first."""
        return filter(self._is_loaded, sorted(paths, key=lambda path: path not in self._named))

    def tabulate(self) -> object:
        """Get ready for questions about each of the project's words."""
        return self._shared_words

    def _is_loaded(self, path: str) -> bool:
        if not self._loaded:
            self._add(self.named)
        while path not in self._loaded and self._pending:
            names = set(self._imports_of(self._pending.popleft()))
            self._add(found for name in names for found in self._paths(name))
        return path in self._loaded

    def _add(self, paths: Iterable[str]) -> None:
        fresh = set(paths) - self._loaded
        self._loaded |= fresh
        self._pending += sorted(fresh)

    def _imports_of(self, path: str) -> Iterator[str]:
        """The names in a file's imports and strings. A loader may load all of its own package."""
        data, module = self.text(path), self.modules[path]
        is_package = os.path.basename(path).startswith("__init__.")
        package = module if is_package else module.rpartition(".")[0]
        for found in _IMPORT.finditer(data):
            names = map(bytes.decode, _DOTTED.findall(found[1]))
            start = data.rfind(b"from", max(found.start() - 200, 0), found.start())
            if start >= 0 and (origin := _FROM.match(data, start, found.start())):
                source = origin[1].decode()
                if level := len(source) - len(source.lstrip(".")):
                    above = package.rsplit(".", level - 1)[0]
                    source = f"{above}.{source[level:]}".rstrip(".")
                yield from (f"{source}.{name}" for name in ("*", *names))
            else:
                yield from names
        yield from map(bytes.decode, self._quoted.findall(data))
        if any(contains(data, loader) for loader in _LOADERS):
            yield from (name for name in self._files if name.startswith(f"{package}."))

    def _paths(self, dotted: str) -> Iterator[str]:
        """The files of a module, and of the packages above it."""
        while dotted.startswith(self._top):
            yield from self._files.get(dotted, ())
            dotted = dotted.rpartition(".")[0]

    @cached_property
    def _named(self) -> frozenset[str]:
        return frozenset(self.named)

    @cached_property
    def _files(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path, module in self.modules.items():
            found.setdefault(module, []).append(path)
        return found

    @cached_property
    def _words(self) -> WordIndex[str]:
        return WordIndex((path, self.text(path)) for path in self.modules)

    @cached_property
    def _shared_words(self) -> dict[bytes, list[str]]:
        """The files by each word that the project has too. It takes little room."""
        found, expected = defaultdict(list), self._search.expected_words()
        for path, data in zip(self.modules, self.texts(), strict=True):
            for word in expected & words_in(data):
                found[word].append(path)
        return found

    @cached_property
    def _version(self) -> str:
        """Changes when any file does."""
        digest = hashlib.sha256()
        for path in self.modules:
            with suppress(OSError):
                status = os.stat(path)
                digest.update(os.fsencode(f"{path} {status.st_size} {status.st_ctime_ns}"))
        return digest.hexdigest()


def _read(path: str) -> bytes:
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        return file.read()
    return b""
