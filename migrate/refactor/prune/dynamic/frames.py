"""Code that gets at variables without naming them: by `locals`, or through a caller's frame."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from migrate.index.facts import Call
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.models import frames
from migrate.refactor.prune.dynamic.listings import keys_of
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.reach.edges import ReachEdge

FROM_FRAME = "may be read from the frame of the call here"
_OWN_READERS = (*sorted(frames.VARIABLE_READERS), "currentframe", "_getframe", "stack")


class Frames:
    def __init__(self, code: Code) -> None:
        self._code, self._model = code, code.model
        self.calls, self._leading_to = cache(self._calls), cache(self._find_leading_to)

    def reads_of_local(self, symbol: Symbol) -> Iterator[ReachEdge]:
        file, scope = self._model.files[symbol.path], symbol.scope
        for word, index in _mentions(file, scope, _OWN_READERS):
            dotted = {getattr(one, "dotted", "") for one in self._model.types.value(file, index)}
            if not dotted.isdisjoint(f"{m}.{word}" for m in ("builtins", "inspect", "sys")):
                if word not in ("vars", "dir") or not any(one.args for one in _calls(file, index)):
                    reason = f"may be read here, through `{word}`"
                    yield from self._code.doubts_at(file, index, reason)
        for word, index in _mentions(file, scope, tuple(sorted(frames.EXPRESSION_READERS))):
            texts = (file.text(arg) for call in _calls(file, index) for arg in call.args[:1])
            if any(symbol.name in re.split(r"\W+", text or "") for text in texts):
                reason = f"may be read by the expression that `{word}` is given here"
                yield from self._code.doubts_at(file, index, reason)
        for call in file.inside(scope, self.calls("f_locals", symbol.name).get(file.path, [])):
            yield from self._code.doubts_at(file, call, FROM_FRAME)

    def _calls(self, table: str, key: str = "") -> dict[str, list[int]]:
        """By file, the calls that lead to code which reads all of a frame's table, or `key`."""
        readers = []
        for file, index in self._model.attributes_named(table):
            keys = keys_of(file, index)
            if keys is None or (key and any(file.text(one) in (None, key) for one in keys)):
                readers.append((file, index))
        return self._leading_to(tuple(readers))

    def _find_leading_to(self, readers: tuple[tuple[File, int], ...]) -> dict[str, list[int]]:
        model, found = self._model, dict[str, list[int]]()
        pending, seen = list(readers), set(readers)
        for file, index in pending:
            if scope := file.around(file.scope_of(index), "function"):
                function = file.symbol(scope)
                paths = model.search.files_containing(function.name)
                for read in model.reads(function.name, {function}, paths):
                    if read not in seen:
                        seen.add(read)
                        pending.append(read)
                        found.setdefault(read[0].path, []).append(read[1])
        return {path: sorted(reads) for path, reads in found.items()}


def _mentions(file: File, scope: int, words: tuple[str, ...]) -> Iterator[tuple[str, int]]:
    for word in words:
        found = [*file.facts.names.get(word, ()), *file.facts.attributes.get(word, ())]
        yield from ((word, index) for index in file.inside(scope, sorted(found)))


def _calls(file: File, index: int) -> list[Call]:
    return [call for call in map(file.expr, file.parents(index)) if type(call) is Call]
