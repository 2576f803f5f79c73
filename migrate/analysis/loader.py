"""Facts of files on demand: from memory, from the cache, or parsed on every core."""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from migrate.analysis.extract import extract
from migrate.analysis.facts import Facts
from migrate.analysis.file import File
from migrate.analysis.syntax.parse import ParseFailure, parse
from migrate.analysis.syntax.source import Source, read_source
from migrate.errors import RefusedError
from migrate.workspace.memory import without_collection
from migrate.workspace.parallel import Background, parallel_map
from migrate.workspace.project import Project

_PARALLEL_BYTES = 200_000
_AHEAD_BYTES = 5_000_000  # more is better shared among all cores
_Parsed = tuple[str, bytes | ParseFailure]
_DECODER = msgspec.msgpack.Decoder(Facts)
_RECURSION_LIMIT = 20_000


class Loader:
    def __init__(self, project: Project, like: Loader | None = None) -> None:
        self._project = project
        self._files: dict[str, File | None] = {}
        self._sources: dict[str, Source] = {}
        self._by_content: dict[str, Facts] = like._by_content if like else {}
        self._ahead: tuple[set[str], Background[list[_Parsed]]] | None = None
        self.failures: dict[str, ParseFailure] = {}  # of the files asked for so far
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))

    def get(self, path: str) -> File | None:
        """None if the file is absent or does not parse; see `failures`."""
        if path not in self._files:
            self.load([path])
        return self._files[path]

    def __getitem__(self, path: str) -> File:
        """A file that is known to parse, such as a symbol's."""
        file = self._files.get(path) or self.get(path)
        assert file is not None, path
        return file

    def is_parsed(self, path: str) -> bool:
        return self._files.get(path) is not None

    def load(self, paths: Iterable[str]) -> list[File]:
        """Those of the files that parse."""
        wanted = list(paths)
        if unread := [path for path in wanted if path not in self._files]:
            self._load(unread)
        return [file for path in wanted if (file := self._files[path])]

    def _load(self, wanted: list[str]) -> None:
        if self._ahead and not self._ahead[0].isdisjoint(wanted):
            (_, parsing), self._ahead = self._ahead, None
            for key, result in parsing.result():
                self._remember(key, result)
        jobs: dict[str, tuple[str, bytes]] = {}
        for path in wanted:
            if path not in self._files:
                self._files[path] = None
                if (data := self._read(path)) is not None:
                    if facts := self._recall(_key(path, data)):
                        self._files[path] = File(path, facts)
                    else:
                        jobs[path] = path, data
        self._parse(sorted(jobs.values(), key=lambda job: -len(job[1])))

    @contextmanager
    def loading_ahead(self, paths: Iterable[str]) -> Iterator[None]:
        """Have another core parse files that will be asked for."""
        jobs = [(path, data) for path in paths if (data := self._read(path)) is not None]
        jobs = [job for job in jobs if self._recall(_key(*job)) is None]
        if not _PARALLEL_BYTES < sum(len(data) for _, data in jobs) < _AHEAD_BYTES:
            yield
            return
        parsing = Background(lambda: [(_key(*job), _packed_facts(job)) for job in jobs])
        self._ahead = {path for path, _ in jobs}, parsing
        try:
            yield
        finally:
            self._ahead = None
            parsing.close()

    def source(self, path: str) -> Source:
        if path not in self._sources:
            self._sources[path] = read_source(path, self._project.tree.read(path))
        return self._sources[path]

    def external(self, path: Path) -> File | None:
        """A library's file, if it can be read."""
        try:
            data = path.read_bytes()
        except OSError:
            return None
        key = _key(path.name, data)
        facts = self._recall(key) or self._remember(key, _facts((path.name, data)))
        return File(str(path), facts) if isinstance(facts, Facts) else None

    def _read(self, path: str) -> bytes | None:
        try:
            return self._project.tree.read(path) if path in self._project.tree else None
        except RefusedError as error:
            self.failures[path] = ParseFailure(1, str(error).removeprefix(f"{path}: "))
            return None

    def _parse(self, jobs: list[tuple[str, bytes]]) -> None:
        results: Iterable[Facts | bytes | ParseFailure]
        if len(jobs) > 1 and sum(len(data) for _, data in jobs) > _PARALLEL_BYTES:
            # Every 97th job in turn, so that no worker's share is all the large files.
            jobs = [job for start in range(97) for job in jobs[start::97]]
            results = parallel_map(_packed_facts, jobs)
        else:
            results = map(_facts, jobs)
        for done, (result, (path, data)) in enumerate(zip(results, jobs, strict=True), 1):
            facts = self._remember(_key(path, data), result)
            if isinstance(facts, ParseFailure):
                self.failures[path] = facts
            else:
                self._files[path] = File(path, facts)
            if len(jobs) > 50:
                self._project.progress("Reading", done, len(jobs))

    def _recall(self, key: str) -> Facts | None:
        if key not in self._by_content and (stored := self._project.cache.get("facts", key)):
            try:
                self._by_content[key] = _unpacked(stored)
            except msgspec.DecodeError:
                return None
        return self._by_content.get(key)

    def _remember(self, key: str, result: Facts | bytes | ParseFailure) -> Facts | ParseFailure:
        if isinstance(result, ParseFailure):
            return result
        if self._project.cache.folder is not None:
            packed = result if isinstance(result, bytes) else msgspec.msgpack.encode(result)
            self._project.cache.put("facts", key, packed)
        self._by_content[key] = _unpacked(result) if isinstance(result, bytes) else result
        return self._by_content[key]


def _facts(job: tuple[str, bytes]) -> Facts | ParseFailure:
    try:
        with without_collection():
            code = read_source(*job).code
            return extract(parse(code), code)
    except ParseFailure as failure:
        return failure
    except RecursionError:
        return ParseFailure(1, "the code is nested too deeply")


def _packed_facts(job: tuple[str, bytes]) -> bytes | ParseFailure:
    facts = _facts(job)
    return facts if isinstance(facts, ParseFailure) else msgspec.msgpack.encode(facts)


def _unpacked(packed: bytes) -> Facts:
    """Decoding makes a string for each use of a name. Sharing them saves a tenth of the room."""
    facts = _DECODER.decode(packed)
    exprs: list[Any] = facts.exprs
    for name, indexes in facts.names.items():
        for index in indexes:
            exprs[index].id = name
    for name, indexes in facts.attributes.items():
        for index in indexes:
            exprs[index].name = name
    return facts


def _key(path: str, data: bytes) -> str:
    return f"{_extractor()}-{path.endswith('.ipynb'):d}-{hashlib.sha256(data).hexdigest()}"


@cache
def _extractor() -> str:
    """Changes whenever the code that makes facts does, so no release reads another's."""
    here = Path(__file__).parent
    digest = hashlib.sha256(sys.version.encode())
    for path in sorted([here / "facts.py", *here.glob("extract/*.py"), *here.glob("syntax/*.py")]):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
