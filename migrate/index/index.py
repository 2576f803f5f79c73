"""A project's files, and what each says by itself. Only those that are asked for are parsed."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import Any, Self, TypeVar, cast

from migrate.findings import Place
from migrate.index.facts import Attribute, Call, Text, line_of
from migrate.index.file import File
from migrate.index.loader import Loader
from migrate.index.memo import Memo
from migrate.index.search import Search, among_imported
from migrate.index.symbols import Data, Symbol
from migrate.syntax.lexer import scan
from migrate.workspace.parallel import parallel_map
from migrate.workspace.project import Project, no_progress
from migrate.workspace.worker import Worker

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_IMPORT = re.compile(r"(?:from|import) [\w., ]*")
_FIRST_BATCH, _LARGEST_BATCH = 2, 128


class Index:
    def __init__(
        self, project: Project, like: Index | None = None, search: Search | None = None
    ) -> None:
        """`like` is an index of another version of the tree, whose parsed files are shared.

        `search` is one of this tree that is under way already.
        """
        self.project, self.tree = project, project.tree
        self.files: Loader = Loader(project, like.files if like else None)
        self.search: Search = search or Search(project, like.search if like else None)
        self.memo = Memo()
        self._answers: dict[object, Any] = {}
        self._members: dict[str, set[str]] = {}
        self._stores = lru_cache(4096)(_stores)
        self._globals: dict[tuple[str, bool], list[Symbol]] = {}

    def once(self, question: Callable[[Self], _Result]) -> _Result:
        """The answer to a question about the whole project, which inference itself never asks."""
        if question not in self._answers:
            self._answers[question] = question(self)
        return cast("_Result", self._answers[question])

    @contextmanager
    def prefetching(self, work: Callable[[], object]) -> Iterator[None]:
        """Have another core do work that is likely to come, for the sake of what it parses."""
        with self.working_ahead(lambda _: work()):
            yield

    @contextmanager
    def working_ahead(
        self, work: Callable[[Callable[[Any], None]], object]
    ) -> Iterator[Iterator[Any]]:
        """The same, with the answers that it sends. There are none if no other core does it."""
        if not self.search.is_large:
            yield iter(())
            return

        def run(send: Callable[[Any], None]) -> None:
            self._silence()
            work(send)

        self.search.finish_summaries()
        with self.files.sharing(), closing(Worker(run)) as worker:
            yield worker.messages(wait=True)

    def in_parallel(
        self, work: Callable[[_Item], _Result], items: Sequence[_Item]
    ) -> list[_Result]:
        """`map`, for questions that do not depend on each other. The answers must pickle."""
        if not self.search.is_large:
            return [*map(work, items)]
        owner = os.getpid()

        def run(item: _Item) -> _Result:
            if os.getpid() != owner:
                self._silence()
            return work(item)

        self.search.finish_summaries()
        with self.files.sharing():
            return [*parallel_map(run, items)]

    def _silence(self) -> None:
        """Only one process may draw a progress bar."""
        self.project = replace(self.project, progress=no_progress)
        self.files.silence()

    def is_common(
        self, paths: Iterable[str], limit: int, uses: Callable[[File], Sized], spelled: str
    ) -> bool:
        """Whether some files hold more than so many uses. No more are parsed than it takes.

        A use is mostly `spelled` so, which tells in which files a parse finds the most. Each
        `def name` or `x.name` that is, outside comments and strings, must be a use.
        """
        count, hits = 0, dict[str, int]()
        for path in paths:
            if self.files.is_parsed(path):
                if (count := count + len(uses(self.files[path]))) > limit:
                    return True
            elif not self.tree.is_oversized(path):
                hits[path] = self.tree.searchable(path).count(spelled.encode())
        pending = sorted(hits, key=lambda path: hits[path] / (self.tree.size(path) + 1))
        if count + sum(hits.values()) > limit:
            least = count
            for path in reversed(pending):
                if (least := least + self._spelled_in_code(path, spelled)) > limit:
                    return True
        while pending and count <= limit:
            batch, expected = list[str](), count
            while pending and (expected <= limit or len(batch) < _FIRST_BATCH):
                batch.append(pending.pop())
                expected += hits[batch[-1]]
            count += sum(len(uses(file)) for file in self.files.load(batch))
        return count > limit

    def _spelled_in_code(self, path: str, spelled: str) -> int:
        """The lexer tells this ten times as fast as a parse."""
        word = re.escape(spelled.removeprefix("."))
        dotted = rf"\.{word}(?<=[\w)\]]\.{word})(?!\w)"
        pattern = re.compile(rf"{word}(?<!\w{word})\(" if " " in spelled else dotted)
        code = self.tree.searchable(path).decode("latin-1") if path.endswith(".py") else ""
        if not pattern.search(code):
            return 0
        return len(pattern.findall(_IMPORT.sub("", scan(code).bare)))

    def may_read(self, name: str, symbols: set[Symbol], paths: list[str]) -> list[str]:
        """Other files get at a module's name only as an attribute, or by importing it."""
        if {symbol.scope for symbol in symbols} != {0}:
            return paths
        found = {symbol.path for symbol in symbols}
        found.update(path for path in paths if path.endswith(".ipynb"))
        found.update(self.search.matching(rf"\.(?:[\s\\]|#.*+)*+{name}(?!\w)", paths))
        found.update(self.search.matching(rf"import[\s\\]*(?:\*|{among_imported(name)})", paths))
        return [path for path in paths if path in found]

    def defines_member(self, path: str, name: str) -> bool:
        """Whether a class in a file has a member. The bytes spare a parse where none can."""
        if not self.files.is_parsed(path) and not self.search.may_bind(path, name):
            return False
        if path not in self._members:
            file = self.files.get(path)
            bodies = [file.scopes[scope] for scope in file.classes] if file else []
            self._members[path] = {n for b in bodies for n in (*b.bindings, *(b.attributes or ()))}
        return name in self._members[path]

    def globals_named(self, name: str, *, imports: bool = True) -> list[Symbol]:
        if (name, imports) not in self._globals:
            paths = self.search.files_containing(name)
            paths = [path for path in paths if imports or self.search.may_define(path, name)]
            self._globals[name, imports] = [
                Symbol(file.path, 0, name)
                for file in self.files.load(paths)
                if any(imports or b.kind != "import" for b in file.scopes[0].bindings.get(name, ()))
            ]
        return list(self._globals[name, imports])

    def stores(self, name: str) -> Iterator[tuple[File, list[tuple[int, int]]]]:
        """By file, the receiver and value of each `x.name = value` and `setattr`, `self` aside."""
        paths = self.search.files_containing(name)
        for file in self.smallest_first(
            paths if self.files.are_parsed(paths) else self.search.storing(name)
        ):
            if found := self._stores(file, name):
                yield file, found

    def attributes_named(self, name: str) -> Iterator[tuple[File, int]]:
        """Each `x.name`. Files are parsed in growing batches, as an early one often settles it."""
        for file in self.in_batches(self.with_attribute(name)):
            for index in file.facts.attributes.get(name, ()):
                yield file, index

    def with_attribute(self, name: str) -> list[str]:
        """At least the files that have an `x.name`."""
        paths, word = self.search.files_containing(name), re.escape(name)
        dotted = rf"\.(?:[\s\\]|#.*+)*+{word}(?!\w)(?![\w.]*+[ \t]+import\b)"
        return self.narrowed(paths, dotted, rf"case\b[^:]*\b{word}\s*=")

    def narrowed(self, paths: list[str], *patterns: str) -> list[str]:
        """Without the files that are not worth a parse, as their text fits none of the patterns."""
        unread = [p for p in paths if not (self.files.is_parsed(p) or p.endswith(".ipynb"))]
        if not unread:
            return paths
        spared = set(unread).difference(*(self.search.matching(one, unread) for one in patterns))
        return [path for path in paths if path not in spared]

    def in_batches(self, paths: list[str]) -> Iterator[File]:
        start, size = 0, _FIRST_BATCH
        while start < len(paths):
            yield from self.files.load(paths[start : start + size])
            start, size = start + size, min(size * 2, _LARGEST_BATCH)

    def with_string(self, pattern: str, word: str) -> list[File]:
        """The files in which a string, docstrings aside, fits a pattern that holds a word."""
        fits = re.compile(pattern).search
        return [
            file
            for file in self.files.load(
                self.search.matching(pattern, self.search.files_containing(word))
            )
            if any(
                type(text := file.exprs[index]) is Text
                and text.role != "docstring"
                and fits(text.value)
                for index in file.facts.texts
            )
        ]

    def calls_named(self, callee: str, word: str) -> Iterator[tuple[File, Call]]:
        """The calls of whatever has this last name, in the files that hold a word."""
        paths = set(self.search.files_containing(callee)).intersection(
            self.search.files_containing(word)
        )
        for file in self.smallest_first(sorted(paths)):
            for read in (*file.facts.names.get(callee, ()), *file.facts.attributes.get(callee, ())):
                calls = map(file.expr, file.parents(read))
                yield from ((file, c) for c in calls if type(c) is Call and c.func == read)

    def smallest_first(self, paths: Iterable[str]) -> Iterator[File]:
        """Files parsed one by one, for those who may not need to see them all."""
        return filter(None, map(self.files.get, sorted(paths, key=self.tree.size)))

    def exists(self, symbol: Symbol) -> bool:
        """A use of an undefined name gets a symbol too, which nothing binds."""
        file = self.files.get(symbol.path) if symbol.scope >= 0 else None
        return symbol.scope < 0 or (file is not None and file.has_member(symbol.scope, symbol.name))

    def place(self, path: str, at: int) -> Place:
        """A position as people count it: in a notebook, the line of the file."""
        line = line_of(at)
        return Place(
            path, self.files.source(path).file_line(line) if path.endswith(".ipynb") else line
        )

    def place_of(self, symbol: Symbol) -> Place:
        """Where a symbol is first bound."""
        file = self.files.get(symbol.path) if symbol.scope >= 0 else None
        if file is None:
            return Place(symbol.path)
        scope = file.scopes[symbol.scope]
        stores = map(file.expr, (scope.attributes or {}).get(symbol.name, ()))
        places = [binding.at for binding in scope.bindings.get(symbol.name, ())]
        places += [store.at for store in stores if type(store) is Attribute]
        return self.place(symbol.path, min(places, default=scope.at))

    def flag_named(self, name: str) -> str:
        """The command-line flag whose parsed value is the attribute `name`, if there is one."""
        for file in filter(None, map(self.files.get, self.search.flags.parsed.get(name, ()))):
            texts = (file.text(index) or "" for index in file.facts.texts)
            if any(text.removeprefix("--").replace("-", "_") == name for text in texts):
                return Data(f"the flag --{name.replace('_', '-')} ({file.path})")
        return ""


def _stores(file: File, name: str) -> list[tuple[int, int]]:
    found = [
        (expr.value, expr.stored)
        for expr in map(file.expr, file.facts.attributes.get(name, ()))
        if type(expr) is Attribute
        and expr.stored is not None
        and file.path_of(expr.value) != "self"
    ]
    for index in (*file.facts.names.get("setattr", ()), *file.facts.attributes.get("setattr", ())):
        for call in map(file.expr, file.parents(index)):
            if type(call) is Call and len(call.args) == 3 and file.text(call.args[1]) == name:
                found.append((call.args[0], call.args[2]))
    return found
