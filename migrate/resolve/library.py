"""What any of the libraries that a project imports may do with a name."""

from __future__ import annotations

import ast
import io
import math
import os
import posixpath
import re
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from stringzilla import contains, find

from migrate import models
from migrate.index.facts import Attribute, Call
from migrate.index.file import File
from migrate.models import liveness
from migrate.models.stdlib import HANDED_OUT, INTERNAL_CLASSES, PLAIN_RESULTS
from migrate.resolve.library_reader import COMPILED, LibraryReader
from migrate.resolve.library_reflection import LibraryReflection
from migrate.resolve.library_sources import Sources

if TYPE_CHECKING:
    from migrate.resolve.resolver import Resolver

_MAX_RIVALS = 60  # classes looked into for their other members; the next may have any
_BUILD_SCRIPT = re.compile(r"(?:^|/)(?:setup|noxfile|docs?/(?:source/)?conf)\.py$")
_NAME_START = re.compile(rb"""_(?<=["']_)[a-z]\w*_(?=["'{%])""")  # as in `"_print_" + kind`
_NAME_END = re.compile(rb"""_(?:(?<=%s_)|(?<=\}_)|(?<=\+ ["']_))[a-z]\w*(?=["'])""")
_COMPILED_MODULES = {module.__name__: module for module in (math, os, sys, time)}


class Library(LibraryReader):
    def __init__(self, model: Resolver, folders: tuple[Path, ...]) -> None:
        super().__init__(model, folders)
        self.reflection = LibraryReflection(self)
        self._sources: dict[str, Sources] = {}
        self._owners: dict[tuple[str, str], str] = {}
        self._askers: dict[tuple[str, str], str] = {}
        self._affixes, self._is_met = cache(self._read_affixes), cache(self._gives_objects)
        self._classes_in, self._is_named = cache(self._read_classes), cache(self._find_name)
        self.may_be_passed = cache(self._may_be_passed)

    def modules_having(self, name: str) -> list[str]:
        """The modules that the project may import and that have a name."""
        imported, word = self._model.search.imported, name.encode()
        found = {m for m in self._imported if name in dir(_COMPILED_MODULES.get(m))}
        binds = re.compile(rb"(?m)^(?:def |async def |class |from .*[ (]| {4})?%s\b" % word)
        for sources in map(self.sources, self._imported):
            for path in sources.containing(name):
                module = sources.modules[path]
                is_near = module in imported or module.rpartition(".")[0] in imported
                if is_near and binds.search(sources.text(path)):
                    found.add(module)
        return [] if name.startswith("__") else sorted(found)

    def owner_of(self, name: str, keyword: str = "") -> str:
        """A class that the project may meet in a library and that has this member, if any.

        With `keyword`, only one whose member is a method that takes it.
        """
        if (name, keyword) not in self._owners:
            compiled = self._compiled_with(name)
            if keyword:
                found = () if compiled else self._rivals(name, keyword)
                owners = (dotted for dotted in found if self.takes(dotted, keyword, name))
            else:
                owners = (dotted for dotted in chain(compiled, self._rivals(name)))
            self._owners[name, keyword] = next((f"{dotted}.{name}" for dotted in owners), "")
        return self._owners[name, keyword]

    def owner_with(self, name: str, others: set[str]) -> str:
        """Like `owner_of`, among the classes that may have the other members too."""
        are_known = all(self._compiled_with(one) or self.may_be_passed(one) for one in others)
        rivals = self._rivals(name) if are_known else ()
        for count, dotted in enumerate(chain(self._compiled_with(name), rivals)):
            members = self.members(dotted)
            if others <= members.names or not members.is_complete or count >= _MAX_RIVALS:
                return dotted
        return ""

    def private_owner(self, dotted: str, name: str) -> str:
        """A class that `owner_of` passes over, and that an object from `dotted` may have."""
        top = dotted.partition(".")[0]
        classes = self._classes_with(top, name) if top in sys.stdlib_module_names else ()
        return next((f"{one}.{name}" for one in classes if self._is_private(one, name)), "")

    def _compiled_with(self, name: str) -> list[str]:
        found = [dotted for dotted, cls in COMPILED.items() if name in dir(cls)]
        nodes = [
            f"ast.{n}" for n, node in vars(ast).items() if name in getattr(node, "_fields", ())
        ]
        return found + nodes if nodes and self._is_met("ast", name) else found

    def may_use(self, dotted: str, name: str) -> bool:
        """Whether the library that holds `dotted` may use a member of an object handed to it."""
        if not self.has_code(dotted):
            return True
        if name in dir(io.TextIOWrapper) or name in models.DUCK_METHODS:
            return not dotted.startswith("builtins.") or dotted in (
                "builtins.print",
                "builtins.dict",
            )
        asks = re.compile(rb"[.\"']%s\b" % re.escape(name.encode()))
        sources = self.sources(dotted)
        return any(asks.search(sources.text(path)) for path in sources.containing(name))

    def asking_for(self, name: str, dotted: str = "") -> str:
        """A library whose source uses a member of this name on some object other than `self`.

        It is the one that holds `dotted`, or any that the project imports.
        """
        key = name, dotted.partition(".")[0]
        if key not in self._askers:
            tops = [key[1]] if key[1] else self._imported
            asking = (top for top in tops if self._asks_for(top, name))
            self._askers[key] = next(asking, "")
        return self._askers[key]

    def _asks_for(self, top: str, name: str) -> bool:
        """Of a library whose model says that it does not, only the modules that are imported."""
        sources = self.sources(top)
        is_modelled = top in liveness.NON_REFLECTIVE and top not in sys.stdlib_module_names
        paths = sources.named if is_modelled else sources.containing(name)
        asking = (path for path in paths if _asks(sources.text(path), name))
        return any(sources.loaded(asking))

    def matches(self, dotted: str, pattern: re.Pattern[bytes]) -> bool:
        """Whether any source file of a library holds a pattern."""
        return any(map(pattern.search, self.sources(dotted).texts()))

    def builds_name(self, dotted: str, name: str) -> bool:
        """Whether a library puts names together that start or end like this private one."""
        starts, ends = self._affixes(dotted.partition(".")[0])
        return name.startswith(starts) or name.endswith(ends)

    def _read_affixes(self, top: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
        sources = [data for data in self.sources(top).texts() if contains(data, "attr(")]
        starts, ends = (
            {word.decode() for data in sources for word in pattern.findall(data)}
            for pattern in (_NAME_START, _NAME_END)
        )
        return tuple(starts), tuple(ends)

    def tabulate(self) -> None:
        """Index the imported libraries now, so that processes which are forked later share that."""
        for top in self._imported:
            self.sources(top).tabulate()

    def consulted(self) -> set[Path]:
        """The files and folders that the answers so far rest on."""
        read = (Path(path) for sources in self._sources.values() for path in sources.modules)
        return {*self._files, *read}.union(*self._locations.values())

    def passes(self, dotted: str, keyword: str) -> bool:
        """Whether the library that holds `dotted` gives this keyword to a callable that it gets."""
        if dotted in models.TRANSPARENT_DECORATORS:
            return False
        sources, given = self.sources(dotted), re.compile(rb"%s\s*=" % keyword.encode())
        paths = (p for p in sources.containing(keyword) if given.search(sources.text(p)))
        files = (self._file(Path(path)) for path in sources.loaded(paths))
        return any(
            file is None or any(_is_given(file, c) for c in file.facts.keywords.get(keyword, ()))
            for file in files
        )

    def passing_to(self, callee: str, keyword: str) -> str:
        """An imported library's callable that its own source gives this keyword."""
        call = re.compile(rf"\b{re.escape(callee)}\((?:[^()]*[ ,])?{keyword}=".encode())
        for top in self._imported if callee else ():
            sources = self.sources(top)
            paths = set(sources.containing(keyword)).intersection(sources.containing(callee))
            if any(sources.loaded(path for path in paths if call.search(sources.text(path)))):
                return f"{top}.{callee}"
        return ""

    def files_with(self, dotted: str, words: Iterable[str]) -> Iterator[File]:
        """A library's files that the project's imports load, and that hold one of the words."""
        sources = self.sources(dotted)
        paths = dict.fromkeys(path for word in words for path in sources.containing(word))
        return filter(None, (self._file(Path(path)) for path in sources.loaded(paths)))

    def _may_be_passed(self, keyword: str) -> bool:
        """A quick test that is true if `passes` is for any library."""
        word = keyword.strip(".(")
        return any(self.sources(top).containing(word) for top in self._imported)

    def may_be_asked_for(self, name: str) -> bool:
        """Whether the libraries that the project imports mention a member at all."""
        is_protocol = name in dir(io.TextIOWrapper) or name in models.DUCK_METHODS
        return is_protocol or self.may_be_passed(name)

    @cached_property
    def _imported(self) -> list[str]:
        return sorted(t for t in self._imported_from if not self._model.modules.resolve("", t))

    @cached_property
    def _imported_from(self) -> defaultdict[str, list[str]]:
        found = defaultdict(list)
        for dotted in self._model.search.imported:
            found[dotted.partition(".")[0]].append(dotted)
        return found

    def sources(self, dotted: str) -> Sources:
        """Those of the library that holds a name."""
        top = dotted.partition(".")[0]
        if top not in self._sources:
            imported = [top, *self._imported_from.get(top, ())]
            self._sources[top] = Sources(
                top, self._places(top), imported, self._model.project.cache, self._model.search
            )
        return self._sources[top]

    def _rivals(self, name: str, keyword: str = "") -> Iterator[str]:
        """The libraries' classes with a member that an object of unknown type may have."""
        for top in self._imported:
            for dotted in self._classes_with(top, name, keyword):
                if not self._is_met(top, name):
                    break
                if not self._is_private(dotted, name):
                    yield dotted

    def _is_private(self, dotted: str, name: str) -> bool:
        """Whether the standard library keeps a class, or its member, to itself."""
        class_name = dotted.rpartition(".")[2]
        if dotted.partition(".")[0] not in sys.stdlib_module_names:
            return False
        is_hidden = class_name.startswith("_") and not HANDED_OUT.fullmatch(dotted)
        is_hidden = is_hidden or bool(INTERNAL_CLASSES.fullmatch(dotted))
        return (is_hidden or name.startswith("_")) and not self._is_named(class_name)

    def _find_name(self, name: str) -> bool:
        """Whether the project's code has a name anywhere."""
        return any(
            file.has_name(name)
            for file in self._model.smallest_first(self._model.search.files_containing(name))
        )

    def _gives_objects(self, top: str, name: str) -> bool:
        """Whether the project takes more from a library than functions with plain results.

        What a build script takes stays in it, and matters only if it has the member's name.
        """
        for file in self._model.smallest_first(self._model.search.files_containing(top)):
            if (
                not _BUILD_SCRIPT.search(file.path)
                or file.has_name(name)
                or self._is_imported(file)
            ):
                if not all(map(PLAIN_RESULTS.fullmatch, _taken_from(file, top))):
                    return True
        return False

    def _is_imported(self, script: File) -> bool:
        module = self._model.modules.name(script.path)
        is_in_package = (
            posixpath.join(posixpath.dirname(script.path), "__init__.py") in self._model.tree
        )
        return is_in_package or not self._model.search.imported.isdisjoint(
            (module, module.rpartition(".")[2])
        )

    def _classes_with(self, top: str, name: str, keyword: str = "") -> Iterator[str]:
        word, sources = name.encode(), self.sources(top)
        defines = re.compile(
            rb"%s(?:(?<=def %s)\b|(?<=self\.%s)\b|(?<=\s%s) *[:=]|(?<=[\"']%s))" % ((word,) * 5)
        )
        holding = sources.containing(name)
        if holding and keyword:
            holding = sorted(set(holding).intersection(sources.containing(keyword)))
            header = rb"(?s)def +%s\b(?:#[^\n]*+|(?!\) *(?:->|:)).)*?\b%s\b"
            defines = re.compile(header % (word, keyword.encode()))
        paths = (path for path in holding if defines.search(sources.text(path)))
        for path in sources.loaded(paths):
            yield from (f"{sources.modules[path]}.{one}" for one in self._classes_in(path, name))

    def _read_classes(self, path: str, name: str) -> list[str]:
        file = self._file(Path(path))
        outer = (scope for scope in file.classes if not file.scopes[scope].parent) if file else ()
        return [file.scopes[s].name for s in outer if file and _may_inherit(file, s, name)]


def _taken_from(file: File, top: str) -> Iterator[str]:
    """The dotted names of a library that a file uses."""
    for entry in file.facts.imports:
        if not entry.level and entry.module.partition(".")[0] == top:
            start = entry.module if entry.name or entry.alias else top
            reads = file.facts.names.get(entry.bound, [])
            if not reads:  # it is there for other files to take
                yield ".".join(filter(None, (start, entry.name)))
            for index in reads:
                yield ".".join(filter(None, (start, entry.name, *_members_after(file, index))))


def _members_after(file: File, index: int) -> Iterator[str]:
    """`b` and `c`, for the `a` of `a.b.c`."""
    for parent in file.parents(index):
        if type(user := file.exprs[parent]) is Attribute and user.value == index:
            yield from (user.name, *_members_after(file, parent))


def _is_given(file: File, index: int) -> bool:
    """Whether a call may be of something that a library was given, and not of its own code."""
    call = file.exprs[index]
    assert type(call) is Call
    root, *members = file.path_of(call.func).split(".")
    scope = file.scope_of(index)
    if root in ("self", "cls") and len(members) == 1 and (owner := file.around(scope, "class")):
        return all(b.kind != "function" for b in file.scopes[owner].bindings.get(members[0], ()))
    scopes = file.declaring_scopes(root, scope, index)
    bindings = (
        binding for number in scopes for binding in file.scopes[number].bindings.get(root, ())
    )
    return not root or any(b.kind in ("assign", "parameter") for b in bindings)


def _may_inherit(file: File, scope: int, name: str) -> bool:
    """Whether a class has a member, or one of its bases in the same file has."""
    base_names = set(map(file.last_name, file.scopes[scope].bases))
    bases = (base for base in file.classes if base < scope and file.scopes[base].name in base_names)
    return file.has_member(scope, name) or any(_may_inherit(file, base, name) for base in bases)


def _asks(data: bytes, name: str) -> bool:
    if (at := find(data, name)) < 0:
        return False
    word = re.escape(name.encode())
    asks = rb"%s\b(?:(?<=\.%s)(?<!self\.%s)|(?<=[\"']%s)[\"'])" % ((word,) * 4)
    return bool(re.compile(asks).search(data, at))
