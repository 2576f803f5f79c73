"""Users of a name that are not Python which we can read: stored data, templates, libraries."""

from __future__ import annotations

import posixpath
import re
import sys
from collections.abc import Iterator
from functools import cached_property

from migrate.analysis import frameworks
from migrate.analysis.calls import calls_of
from migrate.analysis.dynamic import REGISTERING
from migrate.analysis.facts import (
    OPAQUE,
    Attribute,
    Call,
    Template,
    Text,
    children,
    column_of,
    line_of,
)
from migrate.analysis.file import File
from migrate.analysis.flow import Step, Use
from migrate.analysis.frameworks.torch import is_saved_store
from migrate.analysis.model import Model
from migrate.analysis.namespaces import module_symbol
from migrate.analysis.search import word_pattern
from migrate.analysis.symbols import Occurrence, Symbol
from migrate.analysis.values import Class, External, Foreign, Function, Inherited, just
from migrate.findings import Finding, Level, Place
from migrate.rename.handed_classes import HandedClasses
from migrate.rename.spelled import Spellings
from migrate.rename.ways_out import FORCE, KEEP, KEEP_OR_FORCE

_TEMPLATES = (
    ".html",
    ".htm",
    ".jinja",
    ".jinja2",
    ".j2",
    ".tmpl",
    ".tpl",
    ".mako",
    ".xml",
    ".txt",
    "_t",
)
_TRANSIENT = re.compile(r"persistent\s*=\s*False\s*[,)]")
_OBJECT = re.compile(r"[\w)\]]\.\Z|import \Z")
_STORED = f"Migrate the stored data first, or map the old key when it is loaded. {KEEP_OR_FORCE}"


class Outsiders:
    def __init__(self, model: Model, spellings: Spellings) -> None:
        self._model, self._spellings = model, spellings
        self._read: dict[str, frozenset[Symbol]] = {}
        self._classes = HandedClasses(model)

    def of_definition(self, symbol: Symbol, new: str) -> Iterator[Finding]:
        model = self._model
        file, place = model.files[symbol.path], model.place_of(symbol)
        if key := frameworks.stored_key(model, file, symbol):
            yield Finding("error", "stored-key", place, f"`{symbol.name}` is {key}", _STORED)
        kind, scope = model.kind(symbol), file.scopes[symbol.scope]
        if kind in ("function", "method", "class") and "test" in posixpath.basename(symbol.path):
            if symbol.name.lower().startswith("test") != new.lower().startswith("test"):
                if (
                    kind != "class"
                    or not Class(file, scope.bindings[symbol.name][0].value).body.bases
                ):
                    yield Finding(
                        "error",
                        "convention",
                        place,
                        f"whether `{symbol.name}` runs as a test depends on its name",
                        FORCE,
                    )
        if scope.kind == "class":
            yield from self._of_member(Class(file, symbol.scope), symbol, kind)
        elif scope.kind == "module" and model.library.may_be_passed(symbol.name):
            yield from self._read_from_module(symbol)
        elif kind == "parameter":
            yield from self._named_beside(file, symbol, scope.decorators)
            yield from self._of_callback(Function(file, symbol.scope), symbol)

    def of_use(self, one: Occurrence) -> Iterator[Finding]:
        file, place = self._model.files[one.path], self._model.place(one.path, one.at)
        store = file.expr(one.expr)
        if one.role == "attribute" and one.is_store and type(store) is Attribute:
            if is_saved_store(self._model, file, store):
                yield _checkpoint_key(place, one.name)
            yield from self._named_with_object(file, one.expr, store)
        if one.role != "text":
            return
        calls = [
            c
            for c in map(file.expr, file.parents(one.expr))
            if type(c) is Call and file.last_name(c.func) in REGISTERING
        ]
        if not all(self._is_transient(file, call) for call in calls):
            yield _checkpoint_key(place, one.name)
        if one.also == "lookup" and self._spellings.respell is None:
            message = (
                f"this string names `{one.name}`, and is also looked up in data that keeps "
                "the old key"
            )
            yield Finding(
                "error",
                "data-key",
                place,
                message,
                f"Use two strings, or rename the data too with --strings. {KEEP_OR_FORCE}",
            )
        elif one.also == "output":
            message = (
                f"this string names `{one.name}` and is a key too, so output will show the new name"
            )
            yield Finding("warning", "output", place, message, "Check whatever reads that output.")

    def _named_with_object(self, file: File, index: int, store: Attribute) -> Iterator[Finding]:
        """After `user.size = 1`, the string in `read("size", user)` most likely names it."""
        owner, scope = file.path_of(store.value), file.scope_of(index)
        for spelled in self._spellings.of(store.name) if owner else ():
            if spelled.file is not file or file.text(spelled.expr) != store.name:
                continue
            for call in map(file.expr, file.parents(spelled.expr)):
                if type(call) is not Call or file.last_name(call.func) == "print":
                    continue
                given = map(file.path_of, children(call)[1:])
                if owner in given and file.scope_of(spelled.expr) == scope:
                    message = f"this string goes with `{owner}`, and may name its `{store.name}`"
                    related = ((self._model.place(file.path, store.at), "it is set here"),)
                    way_out = f"--strings rewrites it too. {KEEP_OR_FORCE}"
                    yield Finding(
                        "error", "computed-name", spelled.place, message, way_out, related
                    )

    def _is_transient(self, file: File, call: Call) -> bool:
        """Whether a buffer is registered with `persistent=False`. Facts keep no truth values."""
        source = self._model.files.source(file.path)
        spots = (k.at for k in call.keywords if k.name == "persistent")
        starts = (source.offset(line_of(at), column_of(at)) for at in spots)
        return any(_TRANSIENT.match(source.code, start) for start in starts)

    def of_name(self, name: str, symbols: list[Symbol]) -> Iterator[Finding]:
        """Source in strings, templates, and dicts that are written out."""
        model = self._model
        for (file, call), reached in model.strings.written_out.get(name, {}).items():
            if not reached.isdisjoint(symbols):
                message = f"`{name}` is a key of this dict, so output will show the new name"
                place = Place(file.path, file.line(call))
                yield Finding(
                    "warning", "output", place, message, "Check whatever reads that output."
                )
        outer = [s for s in symbols if model.kind(s) not in ("local", "parameter", "module")]
        related = ((model.place_of((outer or symbols)[0]), "the definition to be renamed"),)
        if self._spellings.respell is None:
            way_out = f"--strings rewrites it too. {KEEP_OR_FORCE}"
            for place in self._in_generated_source(name, is_outer=bool(outer)):
                message = (
                    f"this string may be source that the project compiles, and it uses `{name}`"
                )
                yield Finding("error", "generated-source", place, message, way_out, related)
        if any(s.scope and model.kind(s) != "class" for s in outer):
            use = rf"(?:\{{\{{|\{{%|\$\{{)[^{{}}]*?\.{name}\b"
            places = [
                found.place for found in self._spellings.in_other_files(name, _TEMPLATES, use)
            ]
            if self._spellings.respell is None:
                places += [
                    place for place, text in self._data_strings(name) if re.search(use, text.value)
                ]
            for place in places:
                way_out = (
                    "Change the template, then go ahead with --force. Or spare the name with "
                    f"--keep {name}."
                )
                yield Finding(
                    "error", "template", place, f"this template uses `.{name}`", way_out, related
                )

    def _data_strings(self, name: str) -> Iterator[tuple[Place, Text]]:
        model = self._model
        referring = {(one.path, one.expr) for one in model.references(name) if one.role == "text"}
        for file in model.files.load(model.search.holding(name)):
            for index in file.facts.texts:
                text = file.exprs[index]
                if type(text) is Text and text.role == "data" and name in text.value:
                    if (file.path, index) not in referring:
                        yield model.place(file.path, text.at), text

    def _in_generated_source(self, name: str, *, is_outer: bool) -> Iterator[Place]:
        model, word = self._model, word_pattern(name)
        like_code = re.compile(rf"\.{name}\b|(?<![\w-]){name}\(|import [\w, ]*\b{name}\b")
        strings = [
            (place, text) for place, text in self._data_strings(name) if word.search(text.value)
        ]
        for place, text in strings if strings and self._runs_source else ():
            file = model.files[place.path]
            index = file.exprs.index(text)
            wholes = (p for p in file.parents(index) if type(file.exprs[p]) is Template)
            uses = model.flow.uses(Step(file, start) for start in (index, *wholes))
            calls = ((use.file, use.file.exprs[use.by]) for use in uses)
            called = {home.path_of(call.func) for home, call in calls if type(call) is Call}
            is_path = re.fullmatch(r"[\w./-]+", text.value) and not text.value.startswith(".")
            is_code = like_code.search(text.value) and not is_path
            is_pasted = text.value == name and any(_pastes_into_code(use) for use in uses)
            if called & {"exec", "eval", "compile"} or (is_outer and (is_code or is_pasted)):
                yield place

    @cached_property
    def _runs_source(self) -> bool:
        model = self._model
        if "timeit" in model.search.imported:
            return True
        for word in ("exec", "eval", "compile"):
            paths = model.search.matching(rf"{word}\((?<![\w.]{word}\()(?<!def {word}\()")
            for file in filter(None, map(model.files.get, paths)):
                for index in file.facts.names.get(word, ()):
                    if model.names.of_name(file, index).outside and any(calls_of(file, index)):
                        return True
        return False

    def _of_member(self, cls: Class, symbol: Symbol, kind: str) -> Iterator[Finding]:
        model, name, file = self._model, symbol.name, cls.file
        if model.hierarchy.lineage(cls).external or cls.body.decorators:
            yield from self._named_beside(file, symbol, cls.body.decorators, cls)
        if name.startswith("__"):
            return
        base = model.hierarchy.unreadable_base(cls)
        if base and not model.library.is_installed(base):
            is_slot = kind in ("method", "property", "class attribute") and not name.startswith("_")
            level: Level = "error" if is_slot or not self._is_read(symbol) else "warning"
            message = f"`{name}` may override a member of {base}, which is not installed"
            way_out = f"Install it, or name its environment with --python. {KEEP_OR_FORCE}"
            yield Finding(level, "external", model.place_of(symbol), message, way_out)
        elif not name.startswith("_"):
            yield from self._handed_to_library(cls, symbol)
            if kind != "field":
                yield from self._classes.of_member(cls, symbol, is_read=self._is_read(symbol))
        is_attrs = any(d.startswith("attr") for d in model.decorators(file, cls.scope))
        if kind == "field" and is_attrs and name.startswith("_"):
            for one in model.references(name.lstrip("_")):
                if one.role == "keyword" and model.files[one.path].last_name(one.expr) in (
                    cls.body.name,
                    "cls",
                    "evolve",
                ):
                    message = f"attrs derives this keyword from the field `{name}`"
                    yield Finding(
                        "error",
                        "convention",
                        model.place(one.path, one.at),
                        message,
                        f"Give the field an `alias`. {KEEP_OR_FORCE}",
                    )

    def _named_beside(
        self, file: File, symbol: Symbol, decorators: tuple[int, ...], cls: Class | None = None
    ) -> Iterator[Finding]:
        """A decorator or a base class may be told the name in a string."""
        for spelled in self._spellings.of(symbol.name):
            if spelled.file is not file or spelled.expr < 0:
                continue
            top = spelled.expr
            while file.parents(top) and top not in decorators:
                top = file.parents(top)[0]
            scope = file.scope_of(spelled.expr)
            is_in_body = (
                cls is not None
                and cls.scope in (scope, file.scopes[scope].parent)
                and file.scopes[scope].kind == "class"
            )
            is_own_value = any(name == symbol.name for _, name, _ in file.bound_to(top))
            if file.last_name(top) != "parametrize" and (
                top in decorators or (is_in_body and not is_own_value)
            ):
                related = ((self._model.place_of(symbol), "the definition to be renamed"),)
                message = (
                    f"a decorator or a base class may take this string to name `{symbol.name}`"
                )
                yield Finding(
                    "error",
                    "convention",
                    spelled.place,
                    message,
                    f"--strings rewrites it too. {KEEP_OR_FORCE}",
                    related,
                )

    def _is_read(self, symbol: Symbol) -> bool:
        if (name := symbol.name) not in self._read:
            found = {one.target.symbols for one in self._model.references(name) if not one.is_store}
            self._read[name] = frozenset().union(*found)
        return symbol in self._read[name]

    def _handed_to_library(self, cls: Class, symbol: Symbol) -> Iterator[Finding]:
        """A library may call a method of whatever it is given, with no base class to say so."""
        model, name = self._model, symbol.name
        is_read = self._is_read(symbol)
        if is_read and not model.library.may_be_asked_for(name):
            return
        for use in model.flow.instances(cls):
            call = use.file.exprs[use.by]
            if use.how == "stored" and use.file.path_of(use.by).startswith("sys.std"):
                callees = just(External("builtins.print"))
            elif use.how == "argument" and type(call) is Call:
                callees = model.types.value(use.file, call.func)
            else:
                continue
            above = (model.hierarchy.lineage(c.cls) for c in callees if isinstance(c, Inherited))
            for callee in (*callees, *(External(base) for a in above for base in a.external)):
                if not isinstance(callee, External | Foreign):
                    continue
                is_guess = not model.library.is_installed(callee.dotted)
                if model.library.may_use(callee.dotted, name) and not (is_guess and is_read):
                    related = ((model.place_of(symbol), "the definition to be renamed"),)
                    message = f"the object goes to {callee.dotted}, which may use its `{name}`"
                    yield Finding(
                        "error",
                        "external",
                        Place(use.file.path, use.file.line(use.by)),
                        message,
                        KEEP,
                        related,
                    )
                    return

    def _read_from_module(self, symbol: Symbol) -> Iterator[Finding]:
        """A library may look a name up in a module that it is given, as it does in settings."""
        model, module = self._model, module_symbol(symbol.path)
        paths = model.search.matching(
            rf"[(=,] *{module.name}[,)]", model.search.holding(module.name)
        )
        for file, read in model.reads(module.name, {module}, paths):
            for call in map(file.expr, file.parents(read)):
                for callee in model.types.value(file, call.func) if type(call) is Call else ():
                    dotted = callee.dotted if isinstance(callee, External | Foreign) else ""
                    if dotted.partition(".")[0] in ("", "pytest", "mock", *sys.stdlib_module_names):
                        continue
                    if model.library.is_installed(dotted) and model.library.may_use(
                        dotted, symbol.name
                    ):
                        related = ((model.place_of(symbol), "the definition to be renamed"),)
                        message = f"the module goes to {dotted}, which may use its `{symbol.name}`"
                        yield Finding(
                            "error",
                            "external",
                            Place(file.path, file.line(read)),
                            message,
                            KEEP,
                            related,
                        )

    def _of_callback(self, function: Function, symbol: Symbol) -> Iterator[Finding]:
        """A library may call a function that it is given with keywords of its own choice."""
        model, file, name = self._model, function.file, symbol.name
        parameter = next(p for p in function.body.parameters if p.name == name)
        if parameter.kind not in ("either", "keyword") or not model.library.may_be_passed(name):
            return
        given = [(file, d) for d in function.body.decorators if d != OPAQUE]
        if (
            function.body.kind == "function"
            and len(paths := model.search.holding(function.body.name)) < 30
        ):
            for other, read in model.reads(
                function.body.name, {file.symbol(function.scope)}, paths
            ):
                calls = map(other.expr, other.parents(read))
                given += [(other, c.func) for c in calls if type(c) is Call and c.func != read]
        if function.body.kind == "lambda":
            calls = map(file.expr, file.parents(function.body.last))
            given += [(file, call.func) for call in calls if type(call) is Call]
        owner = Class(file, file.enclosing(function.scope))
        if owner.body.kind == "class" and model.library.may_be_passed(f".{function.body.name}("):
            pattern = re.compile(rf"\.{function.body.name}\([^()]*\b{name}=".encode())
            for use in model.flow.instances(owner):
                func = getattr(use.file.exprs[use.by], "func", OPAQUE)
                callees = model.types.value(use.file, func) if use.how == "argument" else ()
                libraries = (one.dotted for one in callees if isinstance(one, External | Foreign))
                if any(model.library.matches(dotted, pattern) for dotted in libraries):
                    given.append((use.file, func))
        for other, func in given:
            while type(call := other.expr(func)) is Call:
                func = call.func
            for callee in model.types.value(other, func):
                if isinstance(callee, External | Foreign) and model.library.passes(
                    callee.dotted, name
                ):
                    related = ((model.place_of(symbol), "the parameter to be renamed"),)
                    message = (
                        f"the function goes to {callee.dotted}, which may pass `{name}=` to it"
                    )
                    yield Finding(
                        "error",
                        "external",
                        Place(other.path, other.line(func)),
                        message,
                        KEEP,
                        related,
                    )
                    return


def _pastes_into_code(use: Use) -> bool:
    """Whether a name is put after a dot, before a bracket, or into the list of an import."""
    file, by = use.file, use.file.exprs[use.by]
    if use.how == "argument" and file.last_name(use.by) == "join":
        wholes = (file.exprs[parent] for parent in file.parents(use.by))
        return any("import " in (file.text(c) or "") for whole in wholes for c in children(whole))
    parts = children(by)
    if use.how != "formatted" or use.held not in parts:
        return False
    at = parts.index(use.held)
    before, after = (file.expr(parts[n]) if 0 <= n < len(parts) else None for n in (at - 1, at + 1))
    return (
        type(before) is Text and before.role == "data" and bool(_OBJECT.search(before.value))
    ) or (type(after) is Text and after.role == "data" and after.value.startswith("("))


def _checkpoint_key(place: Place, name: str) -> Finding:
    message = f"`{name}` is a key in every saved checkpoint (`state_dict`) of this module"
    return Finding("error", "stored-key", place, message, _STORED)
