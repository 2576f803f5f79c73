"""The code that names a definition: variables, imports and attributes."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from migrate.index.facts import Attribute, Import, Name
from migrate.index.file import File
from migrate.index.search import among_imported
from migrate.index.symbols import Resolution, Symbol
from migrate.infer.members import is_private, mangled
from migrate.infer.values import Module
from migrate.refactor.prune.reach.code import Code
from migrate.resolve.namespaces import module_symbol

_FEW_FILES = 6


class NameUse(NamedTuple):
    file: File
    expr: int
    is_sure: bool  # else the receiver is not known


class Importer(NamedTuple):
    file: File
    entry: Import
    is_sure: bool  # else a module's `__getattr__` answers, and may hand out anything of the name


class AttributeUses:
    """The attributes of one name, resolved only as far as some question has needed."""

    def __init__(self, code: Code, name: str) -> None:
        self._code = code
        self._pending = code.model.attributes_named(name)
        self.by_symbol: defaultdict[Symbol, list[NameUse]] = defaultdict(list)
        self.unknown: list[NameUse] = []
        self._known: list[tuple[NameUse, Resolution]] = []

    def reaching(self, symbol: Symbol) -> Iterator[NameUse]:
        own, unknown, sure, guessed = self.by_symbol[symbol], self.unknown, 0, 0
        while True:
            if sure < len(own):
                sure += 1
                yield own[sure - 1]
            elif guessed < len(unknown):
                guessed += 1
                yield unknown[guessed - 1]
            elif (found := next(self._pending, None)) is None:
                return
            else:
                self._resolve(*found)

    def resolved(self) -> list[tuple[NameUse, Resolution]]:
        """Each attribute whose receiver is known, with what it refers to."""
        for found in self._pending:
            self._resolve(*found)
        return self._known

    def _resolve(self, file: File, index: int) -> None:
        types = self._code.model.types
        target = types.members.of_attribute(file, index)
        if target.unknown:
            self.unknown.append(NameUse(file, index, False))
        else:
            self._known.append((NameUse(file, index, True), target))
        for symbol in target.symbols:
            is_sure = True
            if symbol.scope == 0:  # a module that is imported by a computed name may be any
                receivers = types.value(file, getattr(file.exprs[index], "value", -1))
                is_sure = any(isinstance(receiver, Module) for receiver in receivers)
            if is_sure or not target.unknown:
                self.by_symbol[symbol].append(NameUse(file, index, is_sure))


class NameUses:
    def __init__(self, code: Code) -> None:
        self._code, self._model = code, code.model
        self._attributes: dict[str, AttributeUses] = {}
        self._importers: dict[Symbol | str, dict[Symbol | None, list[Importer]]] = {}
        self._by_name: dict[str, dict[str, list[Import]]] = {}
        self._loading = cache(self._find_loading)

    def reads(self, symbol: Symbol) -> Iterator[NameUse]:
        yield from self.variable_reads(symbol)
        yield from self.attribute_reads(symbol)

    def variable_reads(self, symbol: Symbol) -> Iterator[NameUse]:
        file, name = self._model.files[symbol.path], symbol.name
        for index in file.facts.names.get(name, ()):
            expr = file.exprs[index]
            if type(expr) is Name and symbol.scope in file.declaring_scopes(
                name, expr.scope, index
            ):
                yield NameUse(file, index, True)
        for other in self._code.starring(symbol) if symbol.scope == 0 else ():
            for index in other.reads(name, 0):
                is_hidden = name in other.scopes[0].bindings and not (
                    symbol in self._model.names.of_name(other, index).symbols
                    or self._code.outline(other.path).is_doctest(index)
                )
                if not is_hidden:
                    yield NameUse(other, index, True)

    def attribute_reads(self, symbol: Symbol) -> Iterator[NameUse]:
        file, name = self._model.files[symbol.path], symbol.name
        if symbol.scope:
            yield from self._on_self(file, symbol)
            if "_" in name.strip("_") and self.has_no_namesake(symbol):
                yield from self._on_objects(name)
        yield from self.named(name).reaching(symbol)
        if symbol.scope and is_private(name):
            yield from self.named(mangled(file.scopes[symbol.scope].name, name)).reaching(symbol)

    def is_store(self, symbol: Symbol, file: File, index: int) -> bool:
        """Whether an attribute only sets a member, which then runs nothing."""
        expr = file.exprs[index]
        is_set = type(expr) is Attribute and expr.stored is not None and expr.name == symbol.name
        return is_set and self._code.is_attribute(symbol)

    def has_no_namesake(self, member: Symbol) -> bool:
        return len(self._model.classes_defining(member.name)) == 1

    def _on_objects(self, name: str) -> Iterator[NameUse]:
        """A name of several words that one class alone has is taken to be its, without inference.

        That does not go for the attributes of a module's own names, such as a library.
        """
        for file, index in self._model.attributes_named(name):
            head = file.path_of(index).partition(".")[0]
            if head not in file.scopes[0].bindings and head not in file.imported_names:
                yield NameUse(file, index, True)

    def named(self, name: str) -> AttributeUses:
        if name not in self._attributes:
            self._attributes[name] = AttributeUses(self._code, name)
        return self._attributes[name]

    def importers(self, symbol: Symbol) -> list[Importer]:
        """The imports that take a module's name straight from it, or through star imports."""
        paths = self._model.search.files_containing(symbol.name)
        # A name such as `torch` is not worth parsing each file for.
        is_common = len(paths) > _FEW_FILES and not self._model.files.are_parsed(paths)
        key = symbol if is_common else symbol.name
        if key not in self._importers:
            found: dict[Symbol | None, list[Importer]] = defaultdict(list)
            for file in self._model.files.load(self._may_import(symbol) if is_common else paths):
                for entry in self._entries(file).get(symbol.name, ()):
                    if entry.name == symbol.name:
                        target = self._model.names.imported(file, entry)
                        for one in target.symbols:
                            found[one].append(Importer(file, entry, True))
                        if target.unknown:
                            found[None].append(Importer(file, entry, False))
            self._importers[key] = found
        known = self._importers[key]
        return [*known.get(symbol, ()), *known.get(None, ())]

    def aliases(self, symbol: Symbol) -> list[Symbol]:
        """A module's name, and each import that passes it on."""
        found = [symbol]
        for alias in found:
            for file, entry, is_sure in self.importers(alias):
                other = Symbol(file.path, 0, entry.bound)
                if is_sure and entry.scope == 0 and other not in found:
                    found.append(other)
        return found

    def module_importers(self, module: str) -> list[Importer]:
        """The imports that name a module: as the source of names, or as a name itself."""
        paths = (module, *self._model.modules.links_to(module))
        stems = dict.fromkeys(module_symbol(path).name for path in paths)
        return [importer for stem in stems for importer in self._loading(stem).get(module, ())]

    def _find_loading(self, stem: str) -> dict[str, list[Importer]]:
        found = defaultdict(list)
        for file, entry in self.imports_of(stem):
            for loaded in self._code.import_effects.loaded_by(file.path, entry):
                found[loaded].append(Importer(file, entry, True))
        return found

    def imports_of(self, word: str, below: str = "") -> Iterator[tuple[File, Import]]:
        """The imports that take a name, or whose module's name ends in it."""
        paths = (p for p in self._model.search.files_containing(word) if p.startswith(below))
        for file in self._model.files.load(paths):
            yield from ((file, entry) for entry in self._entries(file).get(word, ()))

    def _may_import(self, symbol: Symbol) -> list[str]:
        """The files with a `from` import of a name out of a module that could have it."""
        search = self._model.search
        modules = [symbol.path, *(file.path for file in self._code.starring(symbol)), *self._lazy]
        modules += [link for module in modules for link in self._model.modules.links_to(module)]
        stems = "|".join(sorted({re.escape(module_symbol(module).name) for module in modules}))
        source = rf"from[\s\\]*(?:[\w.]*(?:{stems})|\.+)[\s\\]*import[\s\\]*"
        paths = search.files_containing(symbol.name)
        notebooks = [path for path in paths if path.endswith(".ipynb")]
        return sorted({*search.matching(source + among_imported(symbol.name), paths), *notebooks})

    @cached_property
    def _lazy(self) -> list[str]:
        """The modules that may have a `__getattr__`, and so hand out any name."""
        search = self._model.search
        hook = r"__getattr__(?: *[,=)]|\s*$|\((?!\s*(?:self|cls)\b))"
        return search.matching(f"(?m){hook}", search.files_containing("__getattr__"))

    def _entries(self, file: File) -> dict[str, list[Import]]:
        """A file's imports, by the name that they take and by the last part of their module."""
        if file.path not in self._by_name:
            found = defaultdict(list)
            for entry in file.facts.imports:
                last = entry.module.rpartition(".")[2]
                found[last].append(entry)
                if entry.name and entry.name != last:
                    found[entry.name].append(entry)
            self._by_name[file.path] = found
        return self._by_name[file.path]

    def _on_self(self, file: File, symbol: Symbol) -> Iterator[NameUse]:
        """`self.name` in the member's own class: the commonest use, and it needs no inference."""
        body = file.scopes[symbol.scope]
        for index in file.facts.attributes.get(symbol.name, ()):
            if body.first <= index < body.last and type(expr := file.exprs[index]) is Attribute:
                receiver = file.expr(expr.value)
                is_self = type(receiver) is Name and receiver.id in ("self", "cls")
                if is_self and file.scopes[getattr(receiver, "scope", 0)].parent == symbol.scope:
                    yield NameUse(file, index, True)
