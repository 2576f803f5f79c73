"""What any of the libraries that a project imports may do with a name."""

from __future__ import annotations

import ast
import io
import math
import os
import re
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from stringzilla import contains, find

from migrate import models
from migrate.index.file import File
from migrate.index.words import words_in
from migrate.models import liveness
from migrate.resolve.library_reader import COMPILED, Found, LibraryReader

if TYPE_CHECKING:
    from migrate.resolve.resolver import Resolver

_MAX_COMMON_WORDS = 4  # a longer name is looked for only in the modules that the project imports
_SMALL_LIBRARY = 60  # files; a project may meet any class of a library this small without naming it
_HUGE = 1000  # files
_CLASS_NAME = re.compile(rb"\nclass (_?[A-Z]\w*)")
_QUALIFIED = re.compile(rb"\.([A-Z]\w*)")
_NAME_START = re.compile(rb"""_(?<=["']_)[a-z]\w*_(?=["'{%])""")  # as in `"_print_" + kind`
_NAME_END = re.compile(rb"""_(?:(?<=%s_)|(?<=\}_)|(?<=\+ ["']_))[a-z]\w*(?=["'])""")
READS_SIGNATURES = ("signature(", "argspec(", "co_varnames", ".from_func(", ".from_callable(")
_COMPILED_MODULES = {module.__name__: module for module in (math, os, sys, time)}


class Library(LibraryReader):
    def __init__(self, model: Resolver, folders: tuple[Path, ...]) -> None:
        super().__init__(model, folders)
        self._owners: dict[str, list[tuple[str, Found | None]]] = {}
        self._mentioned: dict[str, bool] = {}
        self._searched: dict[str, list[tuple[str, Found]]] = {}
        self._met: dict[str, dict[Path, bytes]] = {}
        self._beside: dict[str, set[bytes]] = {}
        self._askers: dict[tuple[str, str], str] = {}
        self._calling = cache(self._read_calling)
        self._affixes = cache(self._read_affixes)
        self._near: dict[str, dict[Path, bytes]] = {}
        self._sources: dict[str, dict[Path, bytes]] = {}

    def modules_having(self, name: str) -> list[str]:
        """The modules that the project may import and that have a name."""
        imported, word = self._model.search.imported, name.encode()
        found = {m for m in self._imported if name in dir(_COMPILED_MODULES.get(m))}
        binds = re.compile(rb"(?m)^(?:def |async def |class |from .*[ (]| {4})?%s\b" % word)
        for top in self._imported if self.may_be_passed(name) else ():
            for path, data in self._near_sources(top).items():
                if contains(data, word) and binds.search(data):
                    module = _module_name(top, path)
                    if module in imported or module.rpartition(".")[0] in imported:
                        found.add(module)
        return [] if name.startswith("__") else sorted(found)

    def owner_of(self, name: str, keyword: str = "") -> str:
        """A class that the project may meet in a library and that has this member, if any.

        With `keyword`, only one whose member is a method that takes it.
        """
        if name not in self._owners:
            compiled = [(dotted, None) for dotted in self._compiled_with(name)]
            self._owners[name] = [*compiled] or [*self._search(name)]
        for dotted, found in self._owners[name]:
            if not keyword:
                return f"{dotted}.{name}"
            above = [found, *self._ancestry(dotted)[0]] if found else []
            for method in (method for cls in above for method in self._bound(cls, name, 0)):
                if any(p.name == keyword for p in method.file.scopes[method.scope].parameters):
                    return f"{dotted}.{name}"
        return ""

    def owner_with(self, name: str, others: set[str]) -> str:
        """Like `owner_of`, among the classes that may have the other members too."""
        compiled = self._compiled_with(name)
        for dotted in chain(compiled, (dotted for dotted, _ in self._search(name))):
            members = self.members(dotted)
            if others <= members.names or not members.is_complete:
                return dotted
        return ""

    def _compiled_with(self, name: str) -> list[str]:
        found = [dotted for dotted, cls in COMPILED.items() if name in dir(cls)]
        nodes = vars(ast).items() if "ast" in self._model.search.imported else ()
        return found + [f"ast.{n}" for n, node in nodes if name in getattr(node, "_fields", ())]

    def may_use(self, dotted: str, name: str) -> bool:
        """Whether the library that holds `dotted` may use a member of an object handed to it."""
        if not self.is_installed(dotted):
            return True
        if name in dir(io.TextIOWrapper) or name in models.DUCK_METHODS:
            return not dotted.startswith("builtins.") or dotted in (
                "builtins.print",
                "builtins.dict",
            )
        asks = re.compile(rb"[.\"']%s\b" % re.escape(name.encode()))
        sources = self._package_sources(dotted.partition(".")[0]).values()
        return any(contains(data, name) and asks.search(data) for data in sources)

    def asking_for(self, name: str, dotted: str = "") -> str:
        """A library whose source uses a member of this name on some object other than `self`.

        It is the one that holds `dotted`, or any that the project imports.
        """
        key = name, dotted.partition(".")[0]
        if key not in self._askers:
            tops = [key[1]] if key[1] else self._imported
            asking = (top for top in tops if any(_asks(data, name) for data in self._calling(top)))
            self._askers[key] = next(asking, "")
        return self._askers[key]

    def _read_calling(self, top: str) -> list[bytes]:
        """All of a library's sources; of a known or a huge one, just the near ones."""
        is_far = top in liveness.INCURIOUS or any(islice(self._package_paths(top), _HUGE, None))
        return [*(self._near_sources(top) if is_far else self._package_sources(top)).values()]

    def matches(self, dotted: str, pattern: re.Pattern[bytes]) -> bool:
        """Whether any source file of a library holds a pattern."""
        return any(map(pattern.search, self._package_sources(dotted.partition(".")[0]).values()))

    def builds_name(self, dotted: str, name: str) -> bool:
        """Whether a library puts names together that start or end like this private one."""
        starts, ends = self._affixes(dotted.partition(".")[0])
        return name.startswith(starts) or name.endswith(ends)

    def _read_affixes(self, top: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
        sources = [data for data in self._package_sources(top).values() if contains(data, "attr(")]
        starts, ends = (
            {word.decode() for data in sources for word in pattern.findall(data)}
            for pattern in (_NAME_START, _NAME_END)
        )
        return tuple(starts), tuple(ends)

    def consulted(self) -> set[Path]:
        """The files and folders that the answers so far rest on."""
        return set(self._files).union(
            *self._sources.values(), *self._near.values(), *self._locations.values()
        )

    def passes(self, dotted: str, keyword: str) -> bool:
        """Whether the library that holds `dotted` gives this keyword to a callable that it gets."""
        top = dotted.partition(".")[0]
        if dotted in models.TRANSPARENT_DECORATORS or top in sys.stdlib_module_names:
            return False
        return any(_passing(keyword).search(data) for data in self._near_sources(top).values())

    def passing_to(self, callee: str, keyword: str) -> str:
        """An imported library's callable that its own source gives this keyword."""
        call = re.compile(rf"\b{re.escape(callee)}\((?:[^()]*[ ,])?{keyword}=".encode())
        for top in self._imported if callee and self.may_be_passed(keyword) else ():
            if any(map(call.search, self._near_sources(top).values())):
                return f"{top}.{callee}"
        return ""

    def inspecting_sources(self, dotted: str) -> list[bytes]:
        """The near sources of a library that looks at functions' parameters; none for another."""
        is_known = dotted in liveness.INCURIOUS or dotted in models.TRANSPARENT_DECORATORS
        sources = [] if is_known else [*self._near_sources(dotted.partition(".")[0]).values()]
        is_reading = any(contains(data, sign) for data in sources for sign in READS_SIGNATURES)
        return sources if is_reading else []

    def may_be_passed(self, keyword: str) -> bool:
        """A quick test that is true if `passes` is for any library."""
        if keyword not in self._mentioned:
            sources = (data for top in self._imported for data in self._near_sources(top).values())
            self._mentioned[keyword] = any(contains(data, keyword) for data in sources)
        return self._mentioned[keyword]

    def may_be_asked_for(self, name: str) -> bool:
        """Whether the libraries' modules that the project imports mention a member at all."""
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

    def _near_sources(self, top: str) -> dict[Path, bytes]:
        """All of a small library; of a large one, the modules that the project imports."""
        if top not in self._near:
            paths = list(islice(self._package_paths(top), _SMALL_LIBRARY + 1))
            if len(paths) > _SMALL_LIBRARY:
                modules = sorted(self._imported_from.get(top, ()))
                paths = [path for module in modules for path in self._locate(module)]
            self._near[top] = _contents(paths)
        return self._near[top]

    def _search(self, name: str) -> list[tuple[str, Found]]:
        if name not in self._searched:
            self._searched[name] = list(self._classes_with(name))
        return self._searched[name]

    def _classes_with(self, name: str) -> Iterator[tuple[str, Found]]:
        word = name.encode()
        defines = re.compile(
            rb"%s(?:(?<=def %s)\b|(?<=self\.%s)\b|(?<=\s%s) *[:=])" % ((word,) * 4)
        )
        is_common = name.strip("_").count("_") < _MAX_COMMON_WORDS
        for top in self._imported:
            near = self._near_sources(top)
            sources = self._met_sources(top) if is_common else near
            for path, data in sources.items():
                if (
                    not contains(data, word)
                    or not defines.search(data)
                    or not (file := self._file(path))
                ):
                    continue
                module = _module_name(top, path)
                for scope in file.classes:
                    title = file.scopes[scope].name
                    is_met = path in near or title.encode() in self._words_beside(top)
                    is_outer = not file.scopes[scope].parent and title.lstrip("_")[:1].isupper()
                    if is_met and is_outer and _may_inherit(file, scope, name):
                        yield f"{module}.{title}", Found(file, module, scope)

    def _met_sources(self, top: str) -> dict[Path, bytes]:
        """The near sources, and those that define a class which the project names."""
        if top not in self._met:
            near = self._near_sources(top)
            self._met[top] = {
                path: data
                for path, data in self._package_sources(top).items()
                if path in near
                or not self._words_beside(top).isdisjoint(_CLASS_NAME.findall(b"\n" + data))
            }
        return self._met[top]

    def _words_beside(self, top: str) -> set[bytes]:
        """The words that may name a library's class: what follows its name, or is imported."""
        if top not in self._beside:
            tree = self._model.tree
            naming = re.compile(rb"%s[\w.]*+(?: import (?:\([^)]*|[^\n]*))?" % top.encode())
            paths = (p for p in self._model.search.files_with_text(top) if not tree.is_oversized(p))
            words = self._beside[top] = set()
            for data in map(tree.read, paths):
                found = words_in(b" ".join(naming.findall(data)))
                # `nn.Linear`, after `from torch import nn` or `import torch.nn as nn`.
                words.update(found, _QUALIFIED.findall(data) if found else ())
        return self._beside[top]

    def _package_paths(self, top: str) -> Iterator[Path]:
        for place in self._locate(top):
            if place.stem != "__init__" and not place.is_dir():
                yield place
                continue
            for folder, below, names in os.walk(place if place.is_dir() else place.parent):
                below[:] = sorted(b for b in below if b not in ("tests", "test", "testing"))
                yield from (Path(folder, n) for n in sorted(names) if n.endswith((".py", ".pyi")))

    def _package_sources(self, top: str) -> dict[Path, bytes]:
        if top not in self._sources:
            self._sources[top] = _contents(self._package_paths(top))
        return self._sources[top]


def _contents(paths: Iterable[Path]) -> dict[Path, bytes]:
    found = {}
    for path in paths:
        with suppress(OSError), open(path, "rb", buffering=0) as file:
            found[path] = file.read()
    return found


def _may_inherit(file: File, scope: int, name: str) -> bool:
    """Whether a class has a member, or one of its bases in the same file has."""
    titles = set(map(file.last_name, file.scopes[scope].bases))
    bases = (base for base in file.classes if base < scope and file.scopes[base].name in titles)
    return file.has_member(scope, name) or any(_may_inherit(file, base, name) for base in bases)


def _asks(data: bytes, name: str) -> bool:
    if (at := find(data, name)) < 0:
        return False
    word = re.escape(name.encode())
    asks = rb"%s\b(?:(?<=\.%s)(?<!self\.%s)|(?<=[\"']%s)[\"'])" % ((word,) * 4)
    return bool(re.compile(asks).search(data, at))


def _passing(keyword: str) -> re.Pattern[bytes]:
    """A call of a variable or a stored callable, not of a class, with the keyword."""
    return re.compile(rb"(?<!def )\b[a-z_]\w*\((?:[^()]*[ ,])?%s=" % re.escape(keyword.encode()))


def _module_name(top: str, path: Path) -> str:
    parts = path.with_suffix("").parts
    start = max((n for n, part in enumerate(parts[:-1]) if part == top), default=len(parts) - 1)
    return ".".join(parts[start:]).removesuffix(".__init__")
