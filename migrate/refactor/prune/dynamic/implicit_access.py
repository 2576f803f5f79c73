"""Ways into a module that neither import it by its own name nor spell that name."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from functools import cache, cached_property

from migrate.index.facts import SCALAR, Attribute, Call, Subscript, line_of
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.calls import calls_of
from migrate.models import liveness
from migrate.refactor.prune.dynamic.frames import FROM_FRAME, Frames
from migrate.refactor.prune.dynamic.recipients import recipients
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.reach.edges import ReachEdge, doubt_at
from migrate.refactor.prune.uses.names import NameUses
from migrate.refactor.prune.uses.texts import last_word
from migrate.resolve.namespaces import module_symbol

_FRAME_TABLE = rb"\.f_globals(?! *(?:\[|\.get\(|\.setdefault\())"
_EXPECTED = (".txt", ".out", ".output", ".expected", ".golden", ".stdout", ".stderr")
# These take `__name__` as a title, or to find files by.
_TITLED = re.compile(
    r"(?i).*(?:log|trace|meter|version|flask|quart|sanic|blueprint|celery|dash|namespace|lazy"
    r"|attach|resource|files|translat|warn|deprecat|error|format|metadata|distribution).*"
)


class ImplicitAccess:
    def __init__(self, code: Code, uses: NameUses) -> None:
        self._code, self._model, self._uses = code, code.model, uses
        self._frames = Frames(code)
        self.as_data, self._reads_frames = cache(self._as_data), cache(self._is_frame_reader)

    def to_module(self, module: str) -> Iterator[ReachEdge]:
        """The doubts about every public name."""
        yield from self.misdirected(module)
        file = self._model.files.get(module)
        if file is None:
            return
        yield from self._by_own_name(file)
        for call in self._frames.calls("f_globals").get(module, ()):
            yield from self._code.doubts_at(file, call, FROM_FRAME)
        for entry in file.facts.imports:
            if not self._model.modules.resolve(module, entry.module, entry.level):
                if any(map(self._reads_frames, (entry.module, f"{entry.module}.{entry.name}"))):
                    reason = f"may be read by `{entry.module}`, which looks into its caller's frame"
                    yield doubt_at(module, line_of(entry.at), reason)

    def to_name(self, symbol: Symbol, line: int) -> Iterator[ReachEdge]:
        name, reason = symbol.name, "may be taken from `__main__` here"
        for file in self._importing_main:
            for index in file.facts.attributes.get(name, ()):
                yield from self._code.doubts_at(file, index, reason)
            for entry in file.facts.imports:
                if entry.module == "__main__" and entry.name in (name, "*"):
                    yield doubt_at(file.path, line_of(entry.at), reason)
        yield from self._in_conditions(self._model.files[symbol.path], name)
        bindings = self._code.outline(symbol.path).bindings(symbol)
        if name.startswith("_") and all(b.kind == "assign" and b.value == SCALAR for b in bindings):
            if asker := self._model.library.asking_for(name):  # as for unittest's `__unittest`
                reason = f"may be a mark that `{asker}` looks for"
                yield doubt_at(symbol.path, line, reason)

    def _in_conditions(self, file: File, name: str) -> Iterator[ReachEdge]:
        """pytest evaluates a mark's condition in the test's module, if it is a string."""
        marks = (i for mark in ("skipif", "xfail") for i in file.facts.attributes.get(mark, ()))
        for call in (call for mark in marks for call in calls_of(file, mark)):
            conditions = map(file.text, getattr(file.exprs[call], "args", ()))
            is_mark = ".mark." in f".{file.path_of(getattr(file.exprs[call], 'func', -1))}"
            if is_mark and any(name in re.split(r"\W+", text or "") for text in conditions):
                yield from self._code.doubts_at(file, call, "may be read by the condition here")

    def _as_data(self, module: str) -> list[ReachEdge]:
        """A file among the tests that no test imports, and whose name or folder a string holds."""
        paths = self._code.paths
        if self._is_run(module):
            return []
        parts = module.removesuffix(".py").split("/")
        top = next((n for n, part in enumerate(parts) if part.startswith("test")), -1)
        for part in parts[top + 1 :]:
            named = re.compile(rf"(?:^|/){re.escape(part)}(?:$|/|\.py)")
            for file, index, text in self._code.texts.holding(last_word(part)):
                if text.role == "data" and paths.is_test(file.path) and named.search(text.value):
                    reason = "is in a file that may be read as data, by the name here"
                    return [doubt_at(file.path, file.line(index), reason)]
        return []

    def as_own_text(self, file: File) -> Iterator[ReachEdge]:
        """A generator may copy parts of its own source, which then run with other code."""
        base = posixpath.basename(file.path)
        if base != "__init__.py" and self._model.search.contains(file.path, f"{base}'", f'{base}"'):
            if "open" in file.facts.names or "read_text" in file.facts.attributes:
                for index in file.facts.texts:
                    text = file.text(index) or ""
                    if "/" in text and f"/{file.path}".endswith(f"/{text}"):
                        reason = "is in a file that may read its own source, by the path here"
                        yield doubt_at(file.path, file.line(index), reason)

    def _is_run(self, start: str) -> bool:
        """Whether imports lead to a module from a test, or from outside the tests."""
        paths, modules = self._code.paths, [start]
        for module in modules:
            if not paths.is_test(module) or module.endswith("conftest.py"):
                return True
            titles = (scope.name for scope in self._model.files[module].scopes)
            if paths.is_collected(module) and any(paths.names_test("functions", t) for t in titles):
                # With its expected output beside it, a file that looks like a test is an input.
                stem = module.removesuffix(".py")
                if not any(stem + ending in self._model.tree for ending in _EXPECTED):
                    return True
            importers = {file.path for file, _, _ in self._uses.module_importers(module)}
            modules += sorted(importers.difference(modules))
        return False

    def misdirected(self, module: str) -> Iterator[ReachEdge]:
        """Imports of a module of this name from a package that lacks it, but extends its path."""
        stem, modules = module_symbol(module).name, self._model.modules
        for file in self._extending_paths:
            package = modules.name(file.path)
            if modules.submodule(file.path, stem) is None:
                for user, entry in self._uses.imports_of(stem):
                    named = {entry.module, f"{entry.module}.{entry.name}"}
                    if f"{package}.{stem}" in named or (user is file and entry.level == 1):
                        reason = f"may be imported here, through the `__path__` of `{package}`"
                        yield doubt_at(user.path, line_of(entry.at), reason)

    def _by_own_name(self, file: File) -> Iterator[ReachEdge]:
        for read in file.facts.names.get("__name__", ()):
            for index in file.parents(read):
                call = file.exprs[index]
                if type(call) is Call and not _TITLED.fullmatch(file.last_name(index)):
                    found = self._code.texts.slice_of(file, read)
                    for recipient, places in recipients(self._model, found).items():
                        if recipient.is_reflective and (file, index) in places:
                            reason = f"is in a module that gives its name to {recipient.name} here"
                            yield from self._code.doubts_at(file, index, reason)

    def _is_frame_reader(self, module: str) -> bool:
        if module in liveness.QUIET_MODULES:
            return False
        is_known = module in liveness.FRAME_READERS
        return is_known or self._model.library.holds(module, re.compile(_FRAME_TABLE))

    @cached_property
    def _importing_main(self) -> list[File]:
        model = self._model
        paths = model.narrowed(model.search.files_containing("__main__"), r"__main__(?![\"'])")
        files = model.files.load(paths)
        return [f for f in files if any(entry.module == "__main__" for entry in f.facts.imports)]

    @cached_property
    def _extending_paths(self) -> list[File]:
        paths = self._model.search.files_containing("__path__")
        return [
            file
            for file in self._model.files.load(p for p in paths if p.endswith("__init__.py"))
            if "__path__" in file.scopes[0].bindings
            or any(
                isinstance(file.exprs[parent], Attribute | Subscript)
                for read in file.facts.names.get("__path__", ())
                for parent in file.parents(read)
            )
        ]
