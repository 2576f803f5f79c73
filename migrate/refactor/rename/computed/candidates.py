"""Which files are worth parsing for a computed name that may be a renamed one."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

from migrate.index.symbols import Symbol
from migrate.infer.values import Class
from migrate.refactor.rename.words import split_words
from migrate.references.model import Model

_LISTS_FIELDS = r"fields\(|_fields\b|_fields__|__annotations__"


class Candidates:
    def __init__(self, model: Model, renames: Mapping[Symbol, str]) -> None:
        self._model, self._renames = model, renames
        self._supplied: dict[str, bool] = {}

    def paths(self, name: str, shared: list[Symbol], is_exposed: bool) -> list[str]:
        """`is_exposed` says whether a wholly unknown name may be this one."""
        near = {one.path for one in self._model.references(name)}
        for symbol in shared:
            near |= self._near(symbol, is_exposed)
        paths = near.intersection(self._model.search.accessing)
        return sorted(paths.union(self.building(name, shared)))

    def building(self, name: str, shared: list[Symbol]) -> list[str]:
        """The files that may put the name together from a part of it."""
        return [
            path
            for path, fragments in (self._fragments.items() if shared else ())
            if any(self._may_build(path, part, shared) for part in fragments if part in name)
        ]

    @cached_property
    def _fragments(self) -> dict[str, set[str]]:
        """By file, what may be the fixed part of a computed name that holds a renamed word."""
        words = tuple({word.text for symbol in self._renames for word in split_words(symbol.name)})
        return {
            path: {piece for piece in found.pieces if piece.lstrip("_").startswith(words)}
            for path, found in self._model.search.accessing.items()
        }

    def _may_build(self, path: str, fragment: str, symbols: list[Symbol]) -> bool:
        """Whether a file is worth parsing for a fragment. One that fits the new name seldom is."""
        name, search = symbols[0].name, self._model.search
        if any(fragment not in self._renames[symbol] for symbol in symbols):
            return True
        if any(search.contains(path, self._owner(symbol)) for symbol in symbols):
            return True
        return any(map(self._is_supplied, filter(str.isidentifier, name.split(fragment))))

    def _is_supplied(self, part: str) -> bool:
        """Whether the project spells the part of a name that varies."""
        if part not in self._supplied:
            search = self._model.search
            is_class = part[0].isupper() and search.matching(
                f"class {part}", search.files_containing(part)
            )
            is_quoted = search.matching(
                rf"{part}(?<=[\"']{part})[\"']", search.files_containing(part)
            )
            self._supplied[part] = bool(is_class or is_quoted)
        return self._supplied[part]

    def _owner(self, symbol: Symbol) -> str:
        if symbol.scope > 0:
            return self._model.files[symbol.path].scopes[symbol.scope].name
        return (
            self._model.modules.name(symbol.path).rpartition(".")[2] if symbol.path else symbol.name
        )

    def _near(self, symbol: Symbol, is_exposed: bool) -> set[str]:
        """The files in which a wholly computed name may be looked up on the symbol's owner."""
        model, search = self._model, self._model.search
        if symbol.scope < 0:
            return set()
        near = {symbol.path}
        if symbol.scope:
            ancestry = model.hierarchy.ancestry(Class(model.files[symbol.path], symbol.scope))
            near.update(above.file.path for above in ancestry.classes)
        if is_exposed or model.kind(symbol) == "field":
            naming = [
                path
                for path in self._model.search.accessing
                if search.contains(path, self._owner(symbol))
            ]
            near.update(naming if is_exposed else search.matching(_LISTS_FIELDS, naming))
        return near
