"""Facts of files on demand: from memory, from the cache, or parsed on every core."""

from __future__ import annotations

import ast
import copyreg
import hashlib
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import msgspec

from migrate.errors import MigrateError, RefusedError
from migrate.index.extract import extract, own_aliases
from migrate.index.facts import Facts
from migrate.index.file import File
from migrate.syntax.parse import ParseFailure, parse
from migrate.syntax.source import Source, read_source
from migrate.workspace.cache import Cache
from migrate.workspace.memory import without_collection
from migrate.workspace.parallel import Shared
from migrate.workspace.project import Project, no_progress

_PARALLEL_BYTES = 120_000  # beside the largest file; less is parsed before a fork has paid off
_MANY_FILES = 400  # past these, memory counts for more than the time that saving it takes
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
        self._store, self._is_sharing = project.cache, False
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
    def sharing(self) -> Iterator[None]:
        """Processes that are forked meanwhile take over each other's facts, through a cache."""
        outer = self._store, self._is_sharing
        with ExitStack() as stack:
            if self._store.folder is None:
                with suppress(OSError):  # then each parses for itself
                    folder = TemporaryDirectory(prefix="migrate-", ignore_cleanup_errors=True)
                    self._store = Cache(Path(stack.enter_context(folder)))
            self._is_sharing = True
            try:
                yield
            finally:
                self._store, self._is_sharing = outer

    def silence(self) -> None:
        self._project = replace(self._project, progress=no_progress)

    def keep_tree(self, path: str, data: bytes, tree: ast.Module) -> None:
        """Spare a second parse of a file whose tree the caller holds, and never changes."""
        # Extraction rewrites the tree of a file with aliases.
        if not any(sign.encode() in data for sign in own_aliases.SIGNS):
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
        return Shared(self._parse, jobs, worthwhile=is_much and not self._is_sharing)

    def _take(self, jobs: list[_Job], parsing: _Parsing) -> None:
        for done, (number, facts) in enumerate(parsing.results(), 1):
            path, _, key = jobs[number]
            if isinstance(facts, ParseFailure):
                self._files[path], self.failures[path] = None, facts
            else:
                self._files[path], self._by_content[key] = File(path, facts), facts
            if len(jobs) > 50:
                self._project.progress("Reading", done, len(jobs))

    def _recall(self, key: str) -> Facts | None:
        if key not in self._by_content and (stored := self._store.get("facts", key)):
            try:
                is_crowded = len(self._by_content) > _MANY_FILES
                self._by_content[key] = (_unpacked if is_crowded else _DECODER.decode)(stored)
            except msgspec.DecodeError:
                return None
        return self._by_content.get(key)

    def _parse(self, job: _Job) -> Facts | ParseFailure:
        facts = _facts(job, self._trees.get(job.key))
        if isinstance(facts, Facts):
            self._by_content[job.key] = facts
            if self._store.folder is not None:
                self._store.put("facts", job.key, msgspec.msgpack.encode(facts))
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
