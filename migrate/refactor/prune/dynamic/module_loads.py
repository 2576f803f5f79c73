"""Modules that are loaded by a computed name, named in a string, or passed around as values."""

from __future__ import annotations

import posixpath
import re
import sys
from collections.abc import Iterator
from functools import cache, cached_property

from migrate.flow.nodes import Node, Slice, attribute_taken
from migrate.index.facts import Operation, Subscript
from migrate.index.file import File
from migrate.refactor.prune.dynamic.computed_names import ComputedNames
from migrate.refactor.prune.dynamic.implicit_access import ImplicitAccess
from migrate.refactor.prune.dynamic.loaders import ModuleLoader, find_loaders
from migrate.refactor.prune.dynamic.recipients import Recipient, recipients
from migrate.refactor.prune.dynamic.search_path import SearchPath
from migrate.refactor.prune.dynamic.ties import Ties
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.reach.edges import ReachEdge, doubt_at
from migrate.refactor.prune.uses.documents import Documents
from migrate.refactor.prune.uses.names import NameUses
from migrate.refactor.prune.uses.texts import last_word
from migrate.resolve.namespaces import module_symbol

_DOTTED = re.compile(r"\w+(\.\w+)+")
_IMPORTS = re.compile(rb"import_|__import__|sys\.modules|runpy|pkgutil|pydoc|\bexec\(|subprocess")
_TITLES = "(?:name|title|label|prog|project|service|prefix|domain|author|slug|id|key|tag)"
_NO_TITLE = rf"(?i)module|import|^(?!(?:.*_)?{_TITLES}$)"
_PACKAGING = (
    "setuptools.setup",
    "setuptools.find_packages",
    "setuptools.find_namespace_packages",
    "distutils.core.setup",
)
_LISTS_MODULES = "MOD|PACKAGE|PKG|APP|PLUGIN|EXTENSION|IMPORT|INCLUDE|PATH|DIR|FOLDER|ROOT"


class ModuleLoads:
    def __init__(self, code: Code, uses: NameUses, documents: Documents) -> None:
        self._code, self._model, self._documents = code, code.model, documents
        self.implicit_access = ImplicitAccess(code, uses)
        self.computed_names = ComputedNames(code, Ties(code, self._reached), self.may_be_value)
        self._search_path = SearchPath(code, uses)
        self.opened, self.named = cache(self._opened), cache(self._named)
        self._as_value, self._is_spelled = cache(code.model.slices.module), cache(self._spelled)
        self._is_open, self._may_import = cache(self._hands_on), cache(self._find_may_import)

    def _opened(self, module: str) -> list[ReachEdge]:
        """The doubts about every public name of a module."""
        found = [*self.named(module), *self.loaded(module, only_open=True)]
        found += self.implicit_access.to_module(module)
        for file, index, recipient in self._openings(self._as_value(module)):
            reason = f"is in a module that is handed to {recipient} here"
            found += self._code.doubts_at(file, index, reason)
        return found

    def loaded(self, module: str, *, only_open: bool = False) -> Iterator[ReachEdge]:
        """With `only_open`, a loader that takes just fixed names from a module does not count."""
        for loader in self.loaders:
            if loader.may_load and loader.may_load(module):
                if not only_open or self._is_open(loader.results):
                    reason = "is in a module that may be loaded here, by a computed name"
                    yield from self._code.doubts_at(loader.file, loader.expr, reason)

    def asking_for(self, module: str, name: str) -> Iterator[ReachEdge]:
        """Where code takes a fixed name from a loaded module that may be this one."""
        for loader in self.loaders:
            if loader.may_load is None or loader.may_load(module):
                for sink in self._model.graph.forward(loader.results).sinks:
                    if not sink.path and attribute_taken(sink) == name:
                        reason = "may be taken here from a module that is loaded by a computed name"
                        yield from self._code.doubts_at(sink.file, sink.by, reason)

    def may_be_value(self, module: str) -> bool:
        """Whether a receiver of which nothing is known could be this module."""
        if any(loader.may_load is None for loader in self.loaders) or any(self.loaded(module)):
            return True
        return any(self._as_value(module)) or bool(self.named(module))

    def _reached(self, module: str) -> Iterator[str]:
        """The files that a module gets to as a value."""
        yield from (sink.file.path for sink in self._as_value(module).sinks)
        for loader in self.loaders:
            if loader.may_load is None:
                yield loader.file.path
            elif loader.may_load(module):
                yield loader.file.path
                yield from (s.file.path for s in self._model.graph.forward(loader.results).sinks)

    def _named(self, module: str) -> list[ReachEdge]:
        """The strings and settings that spell a module's name or path."""
        dotted = self._model.modules.name(module)
        found = [*self._documents.naming(module, dotted), *self._search_path.edges(module)]
        for file, index in self._spellings(module, dotted):
            reason = "is in a module that is named here, to code that may use any of its names"
            found += self._code.doubts_at(file, index, reason)
        return found

    def mentions(self, module: str) -> Iterator[ReachEdge]:
        """Any string or file that could have a module imported or run: more than `named`."""
        model, stem = self._model, module_symbol(module).name
        dotted = re.escape(model.modules.name(module))
        pattern = re.compile(
            rf"(?<![\w.]){dotted}\b|\b{re.escape(stem)}\.py\b|^\.+{re.escape(stem)}\b"
        )
        reason = "is named here"
        for file, index, text in self._code.texts.holding(last_word(stem)):
            if text.role == "data" and pattern.search(text.value):
                yield from self._code.doubts_at(file, index, reason)
        yield from self.implicit_access.misdirected(module)
        yield from self._search_path.edges(module)
        for path, line in self._documents.matching(stem, pattern):
            yield doubt_at(path, line, reason)

    def _spellings(self, module: str, dotted: str) -> Iterator[tuple[File, int]]:
        base, stem = posixpath.basename(module), module_symbol(module).name
        word = re.escape(stem)
        ending = rf"{word}(?:\.py)?[ \t]*[\"'\\]"
        if "." in dotted:
            ending = rf"{word}(?:\.py|(?<=\.{word}))(?::?[ \t]*[\"',\]\\\r\n])"
        # A long string may be a file of settings, with the module as one of its values.
        as_value = rf"(?m)(?<!import)(?<!-m)[\s,=\[\"']{re.escape(dotted)}(?::?[ \t]*$|[,\]\"'])"
        for file, index, text in self._code.texts.holding(last_word(stem), ending):
            if text.role != "data":
                continue
            if "\n" in text.value and "." in dotted and dotted in text.value:
                yield from [(file, index)] * bool(re.search(as_value, text.value))
            last = text.value.rpartition("=")[2].strip()
            if not last.endswith((stem, base)):
                continue
            is_path = last.endswith(base) and f"/{module}".endswith(f"/{last.lstrip('./')}")
            is_name = last == dotted or (
                _DOTTED.fullmatch(last) and module in self._model.modules.resolve(file.path, last)
            )
            if (is_path or is_name) and self._is_given_away(file, index, "." in last):
                yield file, index

    def _is_given_away(self, file: File, index: int, is_distinctive: bool) -> bool:
        """A name that is only imported, printed or compared shows what is used of the module."""
        parents = map(file.expr, file.parents(index))
        if not is_distinctive and any(isinstance(one, Operation | Subscript) for one in parents):
            return False
        if self._is_only_packaged(file, index):
            return False
        if _is_setting(file, index, "" if is_distinctive else _NO_TITLE):
            return True
        found = self._code.texts.slice_of(file, index)
        if not is_distinctive:  # a bare word is a module's name only if it gets to an importer
            return any(
                self._may_import(recipient) and not all(_is_title(found, *at) for at in places)
                for recipient, places in recipients(self._model, found).items()
            )
        is_patch = any(file.last_name(parent) == "patch" for parent in file.parents(index))
        is_kept = any(sink.how in ("stored", "returned") for sink in found.sinks)
        is_direct = all(sink.held == index and sink.file is file for sink in found.sinks)
        return not is_patch and (bool(found.escapes) or is_kept or not (found.sinks and is_direct))

    def _find_may_import(self, recipient: Recipient) -> bool:
        library, top = self._model.library, recipient.library.partition(".")[0]
        is_readable = top not in sys.stdlib_module_names and any(
            library.source_of(top) if top else ()
        )
        return recipient.is_reflective and (not is_readable or library.matches(top, _IMPORTS))

    def _is_only_packaged(self, file: File, index: int) -> bool:
        """`setup(packages=["pkg"])` takes no name from it. An entry point has a `=`."""
        if posixpath.basename(file.path) != "setup.py" or "=" in (file.text(index) or ""):
            return False
        escapes = self._code.texts.slice_of(file, index).escapes
        return bool(escapes) and all(one.library in _PACKAGING for one in escapes)

    def _openings(self, found: Slice) -> Iterator[tuple[File, int, str]]:
        """Where a module gets to code that may use any of its names, and what code that is."""
        for sink in found.sinks:
            site = self.computed_names.looking_into(sink)
            if site and self.computed_names.may_pick_any(site):
                yield sink.file, sink.by, "a lookup by a computed name"
        for escape in found.escapes:
            yield escape.file, escape.expr, escape.reason

    def _hands_on(self, results: tuple[Node, ...]) -> bool:
        return not results or any(self._openings(self._model.graph.forward(results)))

    @cached_property
    def loaders(self) -> list[ModuleLoader]:
        return find_loaders(self._model, self._is_in_named_folder)

    def _is_in_named_folder(self, module: str) -> bool:
        """Whether a string spells the module's package, or one above it but the outermost."""
        package, depth = self._model.modules.parent(module), 0
        while package and ("." in self._model.modules.name(package) or not depth):
            if self._is_spelled(package):
                return True
            package, depth = self._model.modules.parent(package), depth + 1
        return False

    def _spelled(self, package: str) -> bool:
        dotted, stem = self._model.modules.name(package), module_symbol(package).name
        texts = self._code.texts.holding(last_word(stem), rf"{re.escape(stem)}/?[\"']")
        return any(self._documents.naming(package, dotted)) or any(
            text.role == "data"
            and f"/{text.value}".removesuffix("/").endswith(f"/{dotted}")
            and self._may_be_walked(file, index, is_bare=text.value.isidentifier())
            for file, index, text in texts
        )

    def _may_be_walked(self, file: File, index: int, *, is_bare: bool) -> bool:
        """Whether a string may get to code that lists a package. A bare word is mostly a title."""
        is_test = self._code.paths.is_test(file.path)
        if self._is_only_packaged(file, index):
            return False
        if not (is_bare or is_test):
            return "://" not in (file.text(index) or "")
        if _is_setting(file, index, _LISTS_MODULES if is_bare else ""):
            return True
        found = self._code.texts.slice_of(file, index)
        if found.escapes and not (is_bare and is_test):
            return True
        paths = {sink.file.path for sink in found.sinks}
        is_stored = not is_bare and any(sink.how == "stored" for sink in found.sinks)
        return is_stored or bool(self._model.sites.of(["modules", "files"], paths))


def _is_setting(file: File, index: int, named: str = "") -> bool:
    """Whether a string is, or is an item of, a module's constant."""
    bound = (one for held in (index, *file.parents(index)) for one in file.bound_to(held))
    return any(scope == 0 and name.isupper() and re.search(named, name) for scope, name, _ in bound)


def _is_title(found: Slice, file: File, call: int) -> bool:
    """Whether a call gets a string only by keywords such as `title` and `app_name`."""
    held = {sink.held for sink in found.sinks if (sink.file, sink.by) == (file, call)}
    keywords = {k.value: k.name or "" for k in getattr(file.expr(call), "keywords", ())}
    return bool(held) and not any(re.search(_NO_TITLE, keywords.get(one, "")) for one in held)
