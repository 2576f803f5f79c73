"""External code, read and never run: what a library's classes and modules are known to have."""

from __future__ import annotations

import builtins
import collections
import datetime
import io
import math
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from migrate.analysis import frameworks
from migrate.analysis.facts import OPAQUE, Attribute, Call, Import, Name, Subscript, Text
from migrate.analysis.file import File
from migrate.analysis.search import words_in

if TYPE_CHECKING:
    from migrate.analysis.model import Model

_MAX_HOPS = 12
_MAX_STARS = 24  # in one module; past this, as in a catalogue of models, it counts as unreadable
_MAX_COMMON_WORDS = 4  # a longer name is looked for only in the modules that the project imports
_SMALL_LIBRARY = 60  # files; a project may meet any class of a library this small without naming it
# Classes written in C have no source to read. These are the ones that this program has loaded.
_COMPILED = {
    f"{module.__name__}.{name}": value
    for module in (builtins, collections, datetime, io, re)
    for name, value in vars(module).items()
    if isinstance(value, type) and not name.startswith("_")
}
_CLASS_NAME = re.compile(rb"\nclass (_?[A-Z]\w*)")
_QUALIFIED = re.compile(rb"\.([A-Z]\w*)")
_COMPILED_MODULES = {module.__name__: module for module in (math, os, sys, time)}
_PREFIX = re.compile(r"(_?[a-z]+_)(?:%s|\{\w*\})?")


class Members(NamedTuple):
    names: frozenset[str] = frozenset()
    prefixes: tuple[str, ...] = ()  # it calls methods that start so, as in `"visit_" + kind`
    is_complete: bool = False

    def covers(self, name: str) -> bool:
        return name in self.names or name.startswith(self.prefixes)


class _Found(NamedTuple):
    file: File
    module: str
    scope: int


class Library:
    def __init__(self, model: Model, folders: tuple[Path, ...]) -> None:
        self._model, self._folders = model, folders
        self._locations: dict[str, list[Path]] = {}
        self._files: dict[Path, File | None] = {}
        self._found: dict[str, list[_Found]] = {}
        self._ancestries: dict[str, tuple[list[_Found], set[str], bool]] = {}
        self._members: dict[str, Members] = {}
        self._owners: dict[str, list[tuple[str, _Found | None]]] = {}
        self._mentioned: dict[str, bool] = {}
        self._searched: dict[str, list[tuple[str, _Found]]] = {}
        self._met: dict[str, dict[Path, bytes]] = {}
        self._beside: dict[str, set[bytes]] = {}
        self._near: dict[str, dict[Path, bytes]] = {}
        self._sources: dict[str, dict[Path, bytes]] = {}

    def is_installed(self, dotted: str) -> bool:
        top = dotted.partition(".")[0]
        return top in sys.stdlib_module_names or bool(top and self._locate(top))

    def module_has(self, module: str, name: str, hops: int = 0) -> bool | None:
        """None if the module cannot be read."""
        files = self._read(module)
        if not files or hops > _MAX_HOPS or any(len(file.stars) > _MAX_STARS for file in files):
            return None
        answers: list[bool | None] = [bool(self._locate(f"{module}.{name}"))]
        for file in files:
            answers.append(name in file.scopes[0].bindings)
            for star in file.stars:
                answers.append(self.module_has(_absolute(file, module, star), name, hops + 1))
        return any(answers) or (None if None in answers else False)

    def modules_having(self, name: str) -> list[str]:
        """The modules that the project may import and that have a name."""
        imported, word = self._model.search.imported, name.encode()
        found = {m for m in self._imported if name in dir(_COMPILED_MODULES.get(m))}
        binds = re.compile(rb"(?m)^(?:def |async def |class |from .*[ (]| {4})?%s\b" % word)
        for top in self._imported if self.may_be_passed(name) else ():
            for path, data in self._near_sources(top).items():
                if word in data and binds.search(data):
                    module = _module_name(top, path)
                    if module in imported or module.rpartition(".")[0] in imported:
                        found.add(module)
        return [] if name.startswith("__") else sorted(found)

    def members(self, dotted: str) -> Members:
        if dotted not in self._members:
            self._members[dotted] = self._read_members(dotted)
        return self._members[dotted]

    def derives_from(self, dotted: str, wanted: set[str]) -> bool:
        """Whether a class is, or derives from, one that is exported under a wanted name."""
        if dotted in frameworks.KNOWN_MEMBERS or dotted in _COMPILED:
            return dotted in wanted
        short = {_package_and_name(name) for name in wanted}
        return any(_package_and_name(name) in short for name in self._ancestry(dotted)[1])

    def takes(self, dotted: str, keyword: str, method: str = "") -> bool:
        """Whether a function, a constructor or a class's method names a parameter."""
        functions = [] if method else self._find(dotted)
        for above in self._ancestry(dotted)[0]:
            functions += self._bound(above, method or "__init__", 0)
        return any(
            parameter.name == keyword and parameter.kind in ("either", "keyword")
            for found in functions
            for parameter in found.file.scopes[found.scope].parameters
        )

    def calls_with(self, dotted: str, method: str, keyword: str) -> bool:
        """Whether a class, or one above it, gives a keyword to a method of this name."""
        return any(
            file.last_name(call) == method
            for file, _, _ in self._ancestry(dotted)[0]
            for call in file.facts.keywords.get(keyword, ())
        )

    def made_by(self, dotted: str) -> list[str]:
        """The classes that a function is declared, or seen, to return. Empty if not sure."""
        made = []
        for file, module, scope in self._find(dotted):
            body = file.scopes[scope]
            calls = (getattr(file.expr(index), "func", OPAQUE) for index in body.returned)
            for index in calls if body.returns == OPAQUE else [body.returns]:
                found = self._classes(self._follow(_Found(file, module, 0), file.path_of(index), 0))
                if not found:
                    return []
                made += [f"{one.module}.{one.file.scopes[one.scope].name}" for one in found]
        return made

    def held_by(self, dotted: str) -> list[str]:
        """The classes that an attribute of a class is declared, or seen, to hold."""
        owner, _, name = dotted.rpartition(".")
        held = []
        for file, module, scope in self._ancestry(owner)[0]:
            body = file.scopes[scope]
            stores = map(file.expr, (body.attributes or {}).get(name, ()))
            bindings = body.bindings.get(name, ())
            given = [(b.annotation, b.value if b.kind == "assign" else OPAQUE) for b in bindings]
            given += [(s.annotation, s.stored or 0) for s in stores if type(s) is Attribute]
            for hint, value in given:
                index = getattr(file.expr(value), "func", OPAQUE) if hint == OPAQUE else hint
                found = self._classes(self._follow(_Found(file, module, 0), file.path_of(index), 0))
                if not found:
                    return []
                held += [f"{one.module}.{one.file.scopes[one.scope].name}" for one in found]
        return held

    def owner_of(self, name: str, keyword: str = "") -> str:
        """A class that the project may meet in a library and that has this member, if any.

        With `keyword`, only one whose member is a method that takes it.
        """
        if name not in self._owners:
            compiled = [(d, None) for d, cls in _COMPILED.items() if name in dir(cls)]
            self._owners[name] = [*compiled] or [*self._search(name)]
        for dotted, found in self._owners[name]:
            if not keyword:
                return f"{dotted}.{name}"
            for method in self._bound(found, name, 0) if found else ():
                if any(p.name == keyword for p in method.file.scopes[method.scope].parameters):
                    return f"{dotted}.{name}"
        return ""

    def owner_with(self, name: str, others: set[str]) -> str:
        """Like `owner_of`, among the classes that may have the other members too."""
        compiled = (dotted for dotted, cls in _COMPILED.items() if name in dir(cls))
        for dotted in chain(compiled, (dotted for dotted, _ in self._search(name))):
            members = self.members(dotted)
            if others <= members.names or not members.is_complete:
                return dotted
        return ""

    def may_use(self, dotted: str, name: str) -> bool:
        """Whether the library that holds `dotted` may use a member of an object handed to it."""
        if not self.is_installed(dotted):
            return True
        if name in dir(io.TextIOWrapper) or name in frameworks.DUCK_METHODS:
            return not dotted.startswith("builtins.") or dotted in (
                "builtins.print",
                "builtins.dict",
            )
        asks = re.compile(rb"[.\"']%s\b" % re.escape(name.encode()))
        sources = self._package_sources(dotted.partition(".")[0]).values()
        return any(name.encode() in data and asks.search(data) for data in sources)

    def watches_subclasses(self, dotted: str) -> bool:
        """Whether a class has a metaclass or a hook that could take note of its subclasses."""
        return any(
            "__init_subclass__" in file.scopes[scope].bindings
            or "__subclasses__" in file.facts.attributes
            or any(file.last_name(k.value) != "ABCMeta" for k in file.scopes[scope].keywords)
            for file, _, scope in self._ancestry(dotted)[0]
        )

    def matches(self, dotted: str, pattern: re.Pattern[bytes]) -> bool:
        """Whether any source file of a library holds a pattern."""
        return any(map(pattern.search, self._package_sources(dotted.partition(".")[0]).values()))

    def consulted(self) -> set[Path]:
        """The files and folders that the answers so far rest on."""
        return set(self._files).union(*self._sources.values(), *self._locations.values())

    def source_of(self, module: str) -> list[File]:
        return self._read(module)

    def passes(self, dotted: str, keyword: str) -> bool:
        """Whether the library that holds `dotted` gives this keyword to a callable that it gets."""
        top = dotted.partition(".")[0]
        if dotted in frameworks.TRANSPARENT_DECORATORS or top in sys.stdlib_module_names:
            return False
        return any(_passing(keyword).search(data) for data in self._near_sources(top).values())

    def may_be_passed(self, keyword: str) -> bool:
        """A quick test that is true if `passes` is for any library."""
        if keyword not in self._mentioned:
            sources = (data for top in self._imported for data in self._near_sources(top).values())
            self._mentioned[keyword] = any(keyword.encode() in data for data in sources)
        return self._mentioned[keyword]

    def may_be_asked_for(self, name: str) -> bool:
        """Whether the libraries' modules that the project imports mention a member at all."""
        is_protocol = name in dir(io.TextIOWrapper) or name in frameworks.DUCK_METHODS
        return is_protocol or self.may_be_passed(name)

    @cached_property
    def _imported(self) -> list[str]:
        tops = {dotted.partition(".")[0] for dotted in self._model.search.imported}
        return sorted(top for top in tops if not self._model.modules.resolve("", top))

    def _near_sources(self, top: str) -> dict[Path, bytes]:
        """All of a small library; of a large one, the modules that the project imports."""
        if top not in self._near:
            paths = list(islice(self._package_paths(top), _SMALL_LIBRARY + 1))
            if len(paths) > _SMALL_LIBRARY:
                modules = (m for m in self._model.search.imported if m.partition(".")[0] == top)
                paths = [path for module in modules for path in self._locate(module)]
            self._near[top] = _contents(paths)
        return self._near[top]

    def _search(self, name: str) -> list[tuple[str, _Found]]:
        if name not in self._searched:
            self._searched[name] = list(self._classes_with(name))
        return self._searched[name]

    def _classes_with(self, name: str) -> Iterator[tuple[str, _Found]]:
        word = name.encode()
        defines = re.compile(
            rb"%s(?:(?<=def %s)\b|(?<=self\.%s)\b|(?<=\s%s) *[:=])" % ((word,) * 4)
        )
        is_common = name.strip("_").count("_") < _MAX_COMMON_WORDS
        for top in self._imported:
            near = self._near_sources(top)
            sources = self._met_sources(top) if is_common else near
            for path, data in sources.items():
                if word not in data or not defines.search(data) or not (file := self._file(path)):
                    continue
                module = _module_name(top, path)
                for scope in file.classes:
                    title = file.scopes[scope].name
                    is_met = path in near or title.encode() in self._words_beside(top)
                    is_outer = not file.scopes[scope].parent and title.lstrip("_")[:1].isupper()
                    if is_met and is_outer and file.has_member(scope, name):
                        yield f"{module}.{title}", _Found(file, module, scope)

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
            paths = (p for p in self._model.search.containing(top) if not tree.is_oversized(p))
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

    def _read_members(self, dotted: str) -> Members:
        if dotted in frameworks.KNOWN_MEMBERS:
            return Members(frameworks.KNOWN_MEMBERS[dotted], (), True)
        classes, spelled, is_complete = self._ancestry(dotted)
        names = {name for base in spelled & _COMPILED.keys() for name in dir(_COMPILED[base])}
        prefixes = set()
        for file, _, scope in classes:
            body = file.scopes[scope]
            names.update(body.bindings, body.attributes or ())
            inside = file.exprs[body.first : body.last]
            names.update(
                expr.name
                for expr in inside
                if type(expr) is Attribute and file.path_of(expr.value) in ("self", "cls")
            )
            if any(type(e) is Name and e.id in ("getattr", "hasattr", "dir") for e in inside):
                for text in (e.value for e in inside if type(e) is Text and e.role == "data"):
                    if prefix := _PREFIX.fullmatch(text):
                        prefixes.add(prefix[1])
                names.update(_asked_for(file, body.first, body.last))
        return Members(frozenset(names), tuple(sorted(prefixes)), is_complete)

    def _ancestry(self, dotted: str) -> tuple[list[_Found], set[str], bool]:
        """A class and all above it, the names that they go by, and whether none is missing."""
        if dotted not in self._ancestries:
            spelled = {dotted}
            pending = [] if dotted in _COMPILED else self._classes(self._find(dotted))
            is_complete = bool(pending) or dotted in _COMPILED
            classes = []
            while pending:
                found = pending.pop()
                if found in classes:
                    continue
                classes.append(found)
                file, module, scope = found
                spelled.add(f"{module}.{file.scopes[scope].name}")
                for base in file.scopes[scope].bases:
                    expr = file.expr(base)
                    path = file.path_of(expr.value if type(expr) is Subscript else base)
                    if path.rpartition(".")[2] in ("Generic", "Protocol", "ABC"):
                        continue
                    above = self._classes(self._follow(_Found(file, module, 0), path, 0))
                    compiled = {path, f"builtins.{path}"} & _COMPILED.keys()
                    spelled |= compiled
                    is_complete = is_complete and bool(above or compiled)
                    pending += above
            self._ancestries[dotted] = classes, spelled, is_complete
        return self._ancestries[dotted]

    @staticmethod
    def _classes(found: list[_Found]) -> list[_Found]:
        return [one for one in found if one.file.scopes[one.scope].kind == "class"]

    def _find(self, dotted: str, hops: int = 0) -> list[_Found]:
        if dotted not in self._found:
            self._found[dotted] = []  # imports may form a cycle
            module, rest = dotted, ""
            while module and not self._read(module):
                module, _, last = module.rpartition(".")
                rest = f"{last}.{rest}" if rest else last
            starts = [_Found(file, module, 0) for file in self._read(module)] if module else []
            self._found[dotted] = [f for start in starts for f in self._follow(start, rest, hops)]
        return list(self._found[dotted])

    def _follow(self, start: _Found, path: str, hops: int) -> list[_Found]:
        found = [start]
        for name in filter(None, path.split(".")):
            found = [inner for outer in found for inner in self._bound(outer, name, hops)]
        return found

    def _bound(self, where: _Found, name: str, hops: int) -> list[_Found]:
        file, module, scope = where
        if hops > _MAX_HOPS:
            return []
        found = []
        for binding in file.scopes[scope].bindings.get(name, ()):
            if binding.kind in ("function", "class"):
                found.append(_Found(file, module, binding.value))
            elif binding.kind == "import":
                entry = file.facts.imports[binding.value]
                source = _absolute(file, module, entry) if entry.name or entry.alias else name
                found += self._find(".".join(filter(None, (source, entry.name))), hops + 1)
            elif binding.kind == "assign" and (path := file.path_of(binding.value)):
                found += self._follow(_Found(file, module, 0), path, hops + 1)
        if not found and not scope:
            found += [_Found(f, f"{module}.{name}", 0) for f in self._read(f"{module}.{name}")]
            for star in file.stars if len(file.stars) <= _MAX_STARS else ():
                found += self._find(f"{_absolute(file, module, star)}.{name}", hops + 1)
        return found

    def _read(self, module: str) -> list[File]:
        paths = (path for path in self._locate(module) if path.suffix in (".py", ".pyi"))
        return [file for path in paths if (file := self._file(path))]

    def _file(self, path: Path) -> File | None:
        if path not in self._files:
            self._files[path] = self._model.files.external(path)
        return self._files[path]

    def _locate(self, module: str) -> list[Path]:
        """A module's source and stub, else its folders or its compiled file."""
        if module not in self._locations:
            self._locations[module] = self._look_for(module)
        return self._locations[module]

    def _look_for(self, module: str) -> list[Path]:
        parts = module.split(".")
        if not all(part.isidentifier() for part in parts):
            return []
        others: list[Path] = []
        for folder in self._folders:
            stem = os.path.join(folder, *parts)
            endings = ("/__init__.py", "/__init__.pyi", ".py", ".pyi")
            if sources := [Path(stem + end) for end in endings if os.path.isfile(stem + end)]:
                return sources
            if os.path.isdir(stem):
                others.append(Path(stem))
        return others


def _contents(paths: Iterable[Path]) -> dict[Path, bytes]:
    found = {}
    for path in paths:
        with suppress(OSError), open(path, "rb", buffering=0) as file:
            found[path] = file.read()
    return found


def _passing(keyword: str) -> re.Pattern[bytes]:
    """A call of a variable or a stored callable, not of a class, with the keyword."""
    return re.compile(rb"(?<!def )\b[a-z_]\w*\((?:[^()]*[ ,])?%s=" % re.escape(keyword.encode()))


def _asked_for(file: File, first: int, last: int) -> Iterator[str]:
    """The optional hooks that a class looks up on itself with `getattr` or `hasattr`."""
    for call in file.exprs[first:last]:
        args = call.args if type(call) is Call else []
        if len(args) > 1 and file.path_of(args[0]) in ("self", "cls") and file.text(args[1]):
            yield file.text(args[1]) or ""


def _absolute(file: File, module: str, entry: Import) -> str:
    if not entry.level:
        return entry.module
    is_package = os.path.basename(file.path).startswith("__init__.")
    parts = module.split(".")
    kept = parts[: max(len(parts) - entry.level + is_package, 0)]
    return ".".join(filter(None, (*kept, entry.module)))


def _module_name(top: str, path: Path) -> str:
    parts = path.with_suffix("").parts
    start = max((n for n, part in enumerate(parts[:-1]) if part == top), default=len(parts) - 1)
    return ".".join(parts[start:]).removesuffix(".__init__")


def _package_and_name(dotted: str) -> tuple[str, str]:
    return dotted.partition(".")[0], dotted.rpartition(".")[2]
