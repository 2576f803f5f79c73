"""Facts of files on demand: from memory, from the cache, or parsed on every core."""

from __future__ import annotations

import ast
import copyreg
import hashlib
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from migrate.errors import MigrateError, RefusedError
from migrate.index.extract import extract, own_aliases
from migrate.index.facts import Facts
from migrate.index.file import File
from migrate.syntax.parse import ParseFailure, parse
from migrate.syntax.source import Source, read_source
from migrate.workspace.memory import without_collection
from migrate.workspace.parallel import Shared
from migrate.workspace.project import Project, no_progress
from migrate.workspace.worker import Worker

_PARALLEL_BYTES = 120_000  # beside the largest file; less is parsed before a fork has paid off
_DECODER = msgspec.msgpack.Decoder(Facts)
_INDEXES: list[int] = []  # each number at its own place
_RECURSION_LIMIT = 20_000


class _Job(NamedTuple):
    path: str
    data: bytes
    key: str  # of the contents


_Parsing = Shared[_Job, Facts | ParseFailure]


class Loader:
    def __init__(self, project: Project, like: Loader | None = None) -> None:
        self._project = project
        self._files: dict[str, File | None] = {}
        self._sources: dict[str, Source] = {}
        self._by_content: dict[str, Facts] = like._by_content if like else {}
        self._trees: dict[str, ast.Module] = like._trees if like else {}
        self._ahead: tuple[list[_Job], _Parsing] | None = None
        self._prefetcher: Worker[tuple[str, Facts]] | None = None
        self._report: Callable[[tuple[str, Facts]], None] | None = (
            None  # in the prefetcher's process
        )
        self.parse_count = 0  # of the files that were not in the cache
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

    def are_parsed(self, paths: Iterable[str]) -> bool:
        """Or known not to parse."""
        return all(map(self._files.__contains__, paths))

    def load(self, paths: Iterable[str]) -> list[File]:
        """Those of the files that parse."""
        wanted = list(paths)
        if unread := [path for path in wanted if path not in self._files]:
            self._load(unread)
        return [file for path in wanted if (file := self._files[path])]

    @contextmanager
    def loading_ahead(self, paths: Iterable[str]) -> Iterator[None]:
        """Have other cores start on files that will be asked for."""
        jobs = self._unparsed(paths)
        self._ahead = jobs, self._parsing(jobs)
        try:
            with closing(self._ahead[1]):
                yield
        finally:
            self._ahead = None

    def finish_loading(self) -> None:
        """Help with the files that are under way."""
        ahead, self._ahead = self._ahead, None
        if ahead:
            self._take(*ahead)

    @contextmanager
    def prefetching(self, work: Callable[[], object]) -> Iterator[None]:
        """Take over the facts that another process makes in the course of some work."""

        def prefetch(send: Callable[[tuple[str, Facts]], None]) -> None:
            self._report, self._project = send, replace(self._project, progress=no_progress)
            work()

        self._prefetcher = Worker(prefetch)
        try:
            with closing(self._prefetcher):
                yield
        finally:
            self._prefetcher = None

    def keep_tree(self, path: str, data: bytes, tree: ast.Module) -> None:
        """Spare a second parse of a file whose tree the caller holds, and never changes."""
        if own_aliases.SIGN.encode() not in data:  # extraction rewrites the tree of such a file
            self._trees[_job(path, data).key] = tree

    def source(self, path: str) -> Source:
        if path not in self._sources:
            self._sources[path] = read_source(path, self._project.tree.read(path))
        return self._sources[path]

    def external(self, path: Path, data: bytes) -> File | None:
        """A library's file, or a part of it, if it parses."""
        job = _job(path.name, data)
        facts = self._recall(job.key) or self._parse(job)
        return File(str(path), facts) if isinstance(facts, Facts) else None

    def _load(self, wanted: list[str]) -> None:
        if self._ahead and not {job.path for job in self._ahead[0]}.isdisjoint(wanted):
            self.finish_loading()
        if jobs := self._unparsed(wanted):
            self._take(jobs, self._parsing(jobs))

    def _unparsed(self, paths: Iterable[str]) -> list[_Job]:
        """The files that must be parsed, the largest first. The others are at hand after this."""
        jobs = []
        for path in dict.fromkeys(paths):
            if path in self._files:
                continue
            if (data := self._read(path)) is None:
                self._files[path] = None
            elif facts := self._recall((job := _job(path, data)).key):
                self._files[path] = File(path, facts)
            else:
                jobs.append(job)
        return sorted(jobs, key=lambda job: -len(job.data))

    def _read(self, path: str) -> bytes | None:
        try:
            return self._project.tree.read(path) if path in self._project.tree else None
        except RefusedError as error:
            self.failures[path] = ParseFailure(1, str(error).removeprefix(f"{path}: "))
            return None

    def _parsing(self, jobs: list[_Job]) -> _Parsing:
        is_much = sum(len(job.data) for job in jobs[1:]) > _PARALLEL_BYTES
        return Shared(self._parse, jobs, worthwhile=is_much and not self._report)

    def _take(self, jobs: list[_Job], parsing: _Parsing) -> None:
        self.parse_count += len(jobs)
        for done, (number, facts) in enumerate(parsing.results(), 1):
            path, _, key = jobs[number]
            if isinstance(facts, ParseFailure):
                self._files[path], self.failures[path] = None, facts
            else:
                self._files[path], self._by_content[key] = File(path, facts), facts
            if len(jobs) > 50:
                self._project.progress("Reading", done, len(jobs))

    def _recall(self, key: str) -> Facts | None:
        if self._prefetcher:
            self._by_content.update(self._prefetcher.messages(wait=False))
        if key not in self._by_content and (stored := self._project.cache.get("facts", key)):
            try:
                self._by_content[key] = _unpacked(stored)
            except msgspec.DecodeError:
                return None
        return self._by_content.get(key)

    def _parse(self, job: _Job) -> Facts | ParseFailure:
        facts = _facts(job, self._trees.get(job.key))
        if isinstance(facts, Facts):
            self._by_content[job.key] = facts
            if self._project.cache.folder is not None:
                self._project.cache.put("facts", job.key, msgspec.msgpack.encode(facts))
            if self._report:
                self._report((job.key, facts))
        return facts


def _facts(job: _Job, tree: ast.Module | None) -> Facts | ParseFailure:
    try:
        with without_collection():
            code = read_source(job.path, job.data).code
            return extract(tree or parse(code), code)
    except ParseFailure as failure:
        return failure
    except RecursionError:
        return ParseFailure(1, "the code is nested too deeply")
    except MemoryError:
        raise MigrateError(
            f"{job.path}: memory ran out while it was read. Nothing was written. "
            "Give migrate more, or narrow the project with --root or `exclude`."
        ) from None


def _unpacked(packed: bytes) -> Facts:
    """Decoding makes an object for each use of a name or an index. Sharing them saves room."""
    facts = _DECODER.decode(packed)
    exprs: list[Any] = facts.exprs
    _INDEXES.extend(range(len(_INDEXES), len(exprs)))
    shared = _INDEXES.__getitem__
    for table in (facts.names, facts.attributes, facts.keywords):
        for indexes in table.values():
            indexes[:] = map(shared, indexes)
    for name, indexes in facts.names.items():
        for index in indexes:
            exprs[index].id = name
    for name, indexes in facts.attributes.items():
        for index in indexes:
            expr = exprs[index]
            expr.name = name
            if expr.value > 0:
                expr.value = shared(expr.value)
    return facts


# Between processes too, MessagePack is many times faster than pickling each fact.
copyreg.pickle(Facts, lambda facts: (_unpacked, (msgspec.msgpack.encode(facts),)))


def _job(path: str, data: bytes) -> _Job:
    key = f"{_extractor()}-{path.endswith('.ipynb'):d}-{hashlib.sha256(data).hexdigest()}"
    return _Job(path, data, key)


@cache
def _extractor() -> str:
    """Changes whenever the code that makes facts does, so no release reads another's."""
    here = Path(__file__).parent
    digest = hashlib.sha256(sys.version.encode())
    for path in sorted(
        [here / "facts.py", *here.glob("extract/*.py"), *here.glob("../syntax/*.py")]
    ):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
