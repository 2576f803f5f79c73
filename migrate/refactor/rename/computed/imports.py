"""Modules that are imported by a computed name, as plugins are."""

from __future__ import annotations

from collections.abc import Iterator

from migrate.findings import Finding, Place
from migrate.index.facts import Call
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.values import (
    SomeModule,
    StringPattern,
)
from migrate.refactor.rename.computed.refusal import computed_finding
from migrate.refactor.rename.computed.usage import is_rewritten
from migrate.refactor.rename.spelled import Spelled, Spellings
from migrate.references.model import Model


class ComputedImports:
    def __init__(self, model: Model, spellings: Spellings) -> None:
        self._model, self._spellings = model, spellings

    def of_module(self, symbol: Symbol, new: str) -> Iterator[Finding]:
        model = self._model
        for file in model.files.load(model.search.matching("import(?:_module|__)")):
            for word in ("import_module", "__import__"):
                for func in (*file.facts.names.get(word, ()), *file.facts.attributes.get(word, ())):
                    for call in file.parents(func):
                        yield from self._of_import(file, call, symbol, new)

    def _of_import(self, file: File, call: int, symbol: Symbol, new: str) -> Iterator[Finding]:
        dotted, place = self._model.modules.name(symbol.path), Place(file.path, file.line(call))
        for value in self._model.types.value(file, call):
            if not (
                isinstance(value, SomeModule) and value.name.fixed and value.name.match(dotted)
            ):
                continue
            # Where only the dots are fixed, a path in a list of files says too little.
            is_bare = not value.name.fixed.strip(".")
            spelled = [
                one.place
                for one in self._spellings.of(symbol.name)
                if not is_bare or not self._is_in_path(one, symbol.name)
            ]
            is_lost = spelled or not value.name.match(dotted.removesuffix(symbol.name) + new)
            if is_lost and not (
                value.name.parts[-1] and is_rewritten(self._model, file, call, symbol.name)
            ):
                cause = "this import's computed name may be"
                yield computed_finding(self._model, "error", place, symbol, cause, *spelled[:1])
        if self._imports_by_pieces(file, call, symbol):
            yield computed_finding(
                self._model, "error", place, symbol, "this import's computed name is"
            )

    def _is_in_path(self, spelled: Spelled, name: str) -> bool:
        """Whether a file that is not Python has the name only within paths."""
        alone = rf"(?<![\w./]){name}(?![\w./])"
        return spelled.file is None and not self._model.search.matching(alone, [spelled.place.path])

    def _imports_by_pieces(self, file: File, index: int, symbol: Symbol) -> bool:
        call = file.exprs[index]
        if type(call) is not Call or not call.args or file.text(call.args[0]) is not None:
            return False
        dotted = self._model.modules.name(symbol.path)
        names = self._model.types.value(file, call.args[0])
        spelled = (f"{name.text}." for name in names if isinstance(name, StringPattern))
        is_named = any(text.startswith(f"{dotted}.") for text in spelled)
        return is_named and not is_rewritten(self._model, file, index, symbol.name)
