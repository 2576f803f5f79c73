"""External code, read and never run: what a named class or module of a library has."""

from __future__ import annotations

import builtins
import collections
import datetime
import io
import os
import re
import sys
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from migrate import models
from migrate.index.facts import OPAQUE, Attribute, Call, Import, Name, Subscript, Text
from migrate.index.file import File
from migrate.models.stdlib import SOURCE_MODULES
from migrate.syntax.excerpts import Excerpts
from migrate.workspace.editable import hooked_modules

if TYPE_CHECKING:
    from migrate.resolve.resolver import Resolver

_MAX_HOPS = 12  # of stars or of assignments; past this, a module or a class counts as unreadable
_SMALL_FILE_BYTES = 8000  # of a larger one, only the statements that a question needs are parsed
_MAX_STARS = 24  # in one module; past this, as in a catalogue of models, it counts as unreadable
# Classes written in C have no source to read. These are the ones that this program has loaded.
COMPILED = {
    f"{module.__name__}.{name}": value
    for module in (builtins, collections, datetime, io, re)
    for name, value in vars(module).items()
    if isinstance(value, type) and not name.startswith("_")
}
_SWAP = b"sys.modules[__name__] ="
_STAR = re.compile(rb"import \*")
_PREFIX = re.compile(r"(_?[a-z]+_)(?:%s|\{\w*\})?")


class Members(NamedTuple):
    names: frozenset[str] = frozenset()
    prefixes: tuple[str, ...] = ()  # it calls methods that start so, as in `"visit_" + kind`
    is_complete: bool = False

    def covers(self, name: str) -> bool:
        return name in self.names or name.startswith(self.prefixes)


class Found(NamedTuple):
    file: File
    module: str
    scope: int


class LibraryReader:
    def __init__(self, model: Resolver, folders: tuple[Path, ...]) -> None:
        self._model, self._folders = model, folders
        self._locations: dict[str, list[Path]] = {}
        self._files: dict[Path, File | None] = {}
        self._text, self._excerpts = cache(_read_bytes), cache(self._cut_up)
        self._top_names = cache(_top_names)
        self._part = cache(self._read_part)
        self._find = model.memo.cached(self._look_up, lambda _: [])  # imports may form a cycle
        self._ancestries: dict[str, tuple[list[Found], set[str], bool]] = {}
        self._members: dict[str, Members] = {}

    def is_installed(self, dotted: str) -> bool:
        top = dotted.partition(".")[0]
        return top in sys.stdlib_module_names or bool(top and self._locate(top))

    def is_module(self, dotted: str) -> bool:
        """Whether a name is that of a module with source or a stub, or of a folder of them."""
        return bool(self._locate(dotted))

    def module_has(self, module: str, name: str, hops: int = 0) -> bool | None:
        """None if the module cannot be read."""
        files = self._read(module, name)
        if not files or hops > _MAX_HOPS or any(len(file.stars) > _MAX_STARS for file in files):
            return None
        if self.is_module(f"{module}.{name}") or any(name in f.scopes[0].bindings for f in files):
            return True
        starred = (_absolute(file, module, star) for file in files for star in file.stars)
        answers = {self.module_has(other, name, hops + 1) for other in starred}
        return any(answers) or (None if None in answers else False)

    def members(self, dotted: str) -> Members:
        if dotted not in self._members:
            self._members[dotted] = self._read_members(dotted)
        return self._members[dotted]

    def kinds_of(self, dotted: str) -> set[str]:
        """What a name is defined as: "class", "function" or "module". Empty if not known."""
        found = {one.file.scopes[one.scope].kind for one in self._find(dotted)}
        return {"class"} if dotted in COMPILED else set(found)

    def derives_from(self, dotted: str, wanted: set[str]) -> bool:
        """Whether a class is, or derives from, one that is exported under a wanted name."""
        if dotted in models.KNOWN_MEMBERS or dotted in COMPILED:
            return dotted in wanted
        short = {_package_and_name(name) for name in wanted}
        return any(_package_and_name(name) in short for name in self._ancestry(dotted)[1])

    def takes(self, dotted: str, keyword: str, method: str = "") -> bool:
        """Whether a function, a constructor or a class's method names a parameter."""
        functions = [] if method else [*self._find(dotted)]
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
            for file in self._around(dotted, keyword)
            for call in file.facts.keywords.get(keyword, ())
        )

    def made_by(self, dotted: str) -> list[str]:
        """The classes that a function is declared, or seen, to return. Empty if not sure."""
        made = []
        for file, module, scope in self._find(dotted):
            body = file.scopes[scope]
            calls = (getattr(file.expr(index), "func", OPAQUE) for index in body.returned)
            for index in calls if body.returns == OPAQUE else [body.returns]:
                found = self._classes(self._follow(Found(file, module, 0), file.path_of(index), 0))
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
                found = self._classes(self._follow(Found(file, module, 0), file.path_of(index), 0))
                if not found:
                    return []
                held += [f"{one.module}.{one.file.scopes[one.scope].name}" for one in found]
        return held

    def watches_subclasses(self, dotted: str) -> bool:
        """Whether a class has a metaclass or a hook that could take note of its subclasses."""
        listing = self._around(dotted, "__subclasses__")
        return any("__subclasses__" in file.facts.attributes for file in listing) or any(
            "__init_subclass__" in file.scopes[scope].bindings
            or any(file.last_name(k.value) != "ABCMeta" for k in file.scopes[scope].keywords)
            for file, _, scope in self._ancestry(dotted)[0]
        )

    def classes_above(self, dotted: str) -> list[Found]:
        """A class and its bases, as far as they have source."""
        return self._ancestry(dotted)[0]

    def class_hooks(self, dotted: str) -> list[Found]:
        """The functions that run when a subclass of a class is made."""
        return [
            *(
                h
                for one in self.classes_above(dotted)
                for h in self._bound(one, "__init_subclass__", 0)
            ),
            *self._of_metaclasses(dotted, "__new__"),
            *self._of_metaclasses(dotted, "__init__"),
        ]

    def intercepts_calls(self, dotted: str) -> bool:
        """Whether a metaclass decides what calling a subclass gives, as a factory's does."""
        is_known = dotted in models.KNOWN_MEMBERS or dotted in models.FIELD_BASES
        if is_known or dotted.partition(".")[0] in sys.stdlib_module_names:
            return False
        return bool(self._of_metaclasses(dotted, "__call__"))

    def _of_metaclasses(self, dotted: str, method: str) -> list[Found]:
        found: list[Found] = []
        for file, module, scope in self.classes_above(dotted):
            for keyword in file.scopes[scope].keywords:
                named = self._follow(Found(file, module, 0), file.path_of(keyword.value), 0)
                for meta in self._classes(named):
                    name = f"{meta.module}.{meta.file.scopes[meta.scope].name}"
                    found += (
                        m for one in self.classes_above(name) for m in self._bound(one, method, 0)
                    )
        return found

    def called(self, code: Found, call: Call) -> list[Found]:
        """The functions that a call in a library's code names by way of its module."""
        path = code.file.path_of(call.func)
        found = self._follow(Found(code.file, code.module, 0), path, 0) if path else []
        return [one for one in found if one.file.scopes[one.scope].kind == "function"]

    def nearest_definitions(self, dotted: str) -> list[Found]:
        """Of a name, or else of the class or function that it comes from."""
        name = dotted.partition("(")[0]
        while "." in name and not (found := self._find(name)):
            owner, _, last = name.rpartition(".")
            if self.is_module(owner):  # a variable, or a name that compiled code defines
                files = self._read(owner, last)
                kinds = {b.kind for f in files for b in f.scopes[0].bindings.get(last, ())}
                is_made = "assign" in kinds or ("import" in kinds and not self._has_compiled(owner))
                return [Found(file, owner, 0) for file in files if is_made]
            name = owner
        return found if "." in name else self._find(name)

    def _has_compiled(self, dotted: str) -> bool:
        folders = (path.parent for path in self._locate(dotted) if path.stem == "__init__")
        return any(any(folder.glob("*.so")) for folder in folders)

    def holds(self, module: str, pattern: re.Pattern[bytes]) -> bool:
        """Whether the text of one module fits a pattern."""
        return any(pattern.search(self._text(path) or b"") for path in self._locate(module))

    def source_of(self, module: str) -> list[File]:
        return [file for path in self._sources_of(module) if (file := self._file(path))]

    def _around(self, dotted: str, word: str) -> Iterator[File]:
        """The whole files of a class and of those above it, if they hold a word."""
        for path in dict.fromkeys(Path(found.file.path) for found in self._ancestry(dotted)[0]):
            if word.encode() in (self._text(path) or b"") and (file := self._file(path)):
                yield file

    def _read_members(self, dotted: str) -> Members:
        if dotted in models.KNOWN_MEMBERS:
            return Members(models.KNOWN_MEMBERS[dotted], (), True)
        classes, spelled, is_complete = self._ancestry(dotted)
        names = {name for base in spelled & COMPILED.keys() for name in dir(COMPILED[base])}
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

    def _ancestry(self, dotted: str) -> tuple[list[Found], set[str], bool]:
        """A class and all above it, the names that they go by, and whether none is missing."""
        if dotted not in self._ancestries:
            spelled = {dotted}
            pending = [] if dotted in COMPILED else self._classes(self._find(dotted))
            is_complete = bool(pending) or dotted in COMPILED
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
                    above = self._classes(self._follow(Found(file, module, 0), path, 0))
                    compiled = {path, f"builtins.{path}"} & COMPILED.keys()
                    spelled |= compiled
                    is_complete = is_complete and bool(above or compiled)
                    pending += above
            self._ancestries[dotted] = classes, spelled, is_complete
        return self._ancestries[dotted]

    @staticmethod
    def _classes(found: list[Found]) -> list[Found]:
        return [one for one in found if one.file.scopes[one.scope].kind == "class"]

    def _look_up(self, dotted: str) -> list[Found]:
        module, rest = dotted, ""
        while module and not self._read(module, rest):
            module, _, last = module.rpartition(".")
            rest = f"{last}.{rest}" if rest else last
        starts = [Found(file, module, 0) for file in self._read(module, rest)] if module else []
        return [found for start in starts for found in self._follow(start, rest, 0)]

    def _follow(self, start: Found, path: str, hops: int) -> list[Found]:
        found = [start]
        for name in filter(None, path.split(".")):
            found = [inner for outer in found for inner in self._bound(outer, name, hops)]
        return found

    def _bound(self, where: Found, name: str, hops: int) -> list[Found]:
        file, module, scope = where
        if hops > _MAX_HOPS:
            return []
        file = file if scope else self._part(Path(file.path), name) or file
        found = []
        for binding in file.scopes[scope].bindings.get(name, ()):
            if binding.kind in ("function", "class"):
                found.append(Found(file, module, binding.value))
            elif binding.kind == "import":
                entry = file.facts.imports[binding.value]
                source = _absolute(file, module, entry) if entry.name or entry.alias else name
                found += self._find(".".join(filter(None, (source, entry.name))))
            elif binding.kind == "assign" and (path := file.path_of(binding.value)):
                found += self._follow(Found(file, module, 0), path, hops + 1)
        if not found and not scope:
            found += [Found(f, f"{module}.{name}", 0) for f in self._read(f"{module}.{name}", "")]
            for star in file.stars if len(file.stars) <= _MAX_STARS else ():
                if self._may_bind(starred := _absolute(file, module, star), name):
                    found += self._find(f"{starred}.{name}")
        return found

    def _may_bind(self, module: str, name: str) -> bool:
        """Whether a module is worth parsing for a name. Generated stubs run to megabytes."""
        word = re.escape(name.encode())
        after = b"|".join(
            b"(?<=%s %s)" % (key, word) for key in (b"def", b"class", b"import", b"as")
        )
        binds = re.compile(rb"%s\b(?:%s|\s*[,=:)#\r\n])" % (word, after))
        is_bound = self.holds(module, _STAR) or self.holds(module, binds)
        return is_bound or self.is_module(f"{module}.{name}")

    def _read(self, module: str, path: str) -> list[File]:
        """At least what a module says of the first name of a dotted path."""
        name = path.partition(".")[0]
        return [file for source in self._sources_of(module) if (file := self._part(source, name))]

    def _read_part(self, path: Path, name: str) -> File | None:
        excerpts = self._excerpts(path)
        part = excerpts and self._model.files.external(path, excerpts.about(name).encode())
        return part or self._file(path)

    def _cut_up(self, path: Path) -> Excerpts | None:
        data = self._text(path) or b""
        try:
            return Excerpts(data.decode("utf-8-sig")) if len(data) > _SMALL_FILE_BYTES else None
        except UnicodeDecodeError:
            return None

    def _file(self, path: Path) -> File | None:
        if path not in self._files:
            data = self._text(path)
            self._files[path] = None if data is None else self._model.files.external(path, data)
        return self._files[path]

    def _sources_of(self, module: str) -> list[Path]:
        return [path for path in self._locate(module) if path.suffix in (".py", ".pyi")]

    def _locate(self, module: str) -> list[Path]:
        """A module's source and stub, else its folders or its compiled file."""
        if module not in self._locations:
            found = self._look_for(module)
            if module in SOURCE_MODULES and all(_SWAP in (self._text(p) or b"") for p in found):
                found = self._look_for(SOURCE_MODULES[module])
            self._locations[module] = found
        return self._locations[module]

    def _look_for(self, module: str) -> list[Path]:
        parts = module.split(".")
        if not all(part.isidentifier() for part in parts):
            return []
        others: list[Path] = []
        for stem in self._stems(parts):
            endings = ("/__init__.py", "/__init__.pyi", ".py", ".pyi")
            if sources := [Path(stem + end) for end in endings if os.path.isfile(stem + end)]:
                return sources
            if os.path.isdir(stem):
                others.append(Path(stem))
        return others or [path for name, path in self._hooked.items() if _is_in(name, module)]

    def _stems(self, parts: list[str]) -> Iterator[str]:
        """Where a module may be: as Python searches, and last in a package of stubs."""
        for folder in self._folders:
            if parts[0] in self._top_names(folder):
                yield os.path.join(folder, *parts)
        for count in range(len(parts), 0, -1):
            if path := self._hooked.get(".".join(parts[:count])):
                yield os.path.join(path, *parts[count:])
        for folder in self._folders:
            if (stubs := f"{parts[0]}-stubs") in self._top_names(folder):
                yield os.path.join(folder, stubs, *parts[1:])

    def _places(self, top: str) -> dict[Path, str]:
        """The files and folders of a library, each with its dotted name."""
        inner = [name for name in self._hooked if _is_in(name, top)]
        inner = [name for name in inner if not any(_is_in(name, other) for other in inner)]
        hooked = {self._hooked[name] for name in inner}
        places = {path: top for path in self._locate(top) if path not in hooked}
        outside = (name for name in inner if top not in self._hooked)
        return places | {path: name for name in outside for path in self._locate(name)}

    def has_code(self, dotted: str) -> bool:
        """Whether a library is installed as more than stubs, which show nothing that it does."""
        top = dotted.partition(".")[0]
        is_stub = any(f"{top}-stubs" in path.parts for path in self._locate(top))
        return self.is_installed(dotted) and not is_stub

    @cached_property
    def _hooked(self) -> dict[str, Path]:
        return hooked_modules(self._folders, self._model.project.tree.root)


def _is_in(module: str, package: str) -> bool:
    return module.startswith(f"{package}.")


def _top_names(folder: Path) -> set[str]:
    try:
        return {name.partition(".")[0] for name in os.listdir(folder)}
    except OSError:
        return set()


def _read_bytes(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None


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


def _package_and_name(dotted: str) -> tuple[str, str]:
    return dotted.partition(".")[0], dotted.rpartition(".")[2]
