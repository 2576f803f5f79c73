"""Libraries that may use a name: by a base class, or on what the project hands to them."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache

from migrate.findings import Finding, Level, Place
from migrate.flow.graph import Use
from migrate.index.facts import OPAQUE, Attribute, Call
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.values import Class, External, ExternalValue, Function, Inherited, Value
from migrate.models import KNOWN_MEMBERS, RELAYING_CALLS
from migrate.refactor.rename.hints import KEEP, KEEP_OR_FORCE
from migrate.refactor.rename.signatures import library_wanting
from migrate.references.model import Model
from migrate.resolve.namespaces import module_symbol

# These take a class as a type, or to make objects of it, and ask it for no member of their own.
_TAKE_TYPES = frozenset(
    {"abc", "attr", "attrs", "builtins", "collections", "contextlib", "copy", "dataclasses"}
    | {"enum", "functools", "inspect", "mock", "pytest", "typing", "typing_extensions"}
    | {"unittest", "warnings"}
)
# These only hold objects, or take strings.
_ASK_NOTHING = ("collections.", "heapq.", "itertools.", "queue.", "re.", "typing.", "weakref.")
_MAX_HEIRS = 8  # each costs a search of the tree
_MAX_FILES = 30  # a function named in more has too common a name to follow

Taker = tuple[str, Place]  # a library's callable, and where it gets something


class Libraries:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._read: dict[str, frozenset[Symbol]] = {}
        self._senders = cache(self._find_senders)
        self._takers: dict[Class, list[Taker]] = {}

    def of_definition(self, symbol: Symbol) -> Iterator[Finding]:
        model = self._model
        file = model.files[symbol.path]
        scope = file.scopes[symbol.scope]
        if scope.kind == "class" and not symbol.name.startswith("__"):
            yield from self._of_member(Class(file, symbol.scope), symbol)
        elif scope.kind == "module" and model.library.may_be_passed(symbol.name):
            yield from self._of_global(symbol)
        elif model.kind(symbol) == "parameter":
            yield from self._of_parameter(Function(file, symbol.scope), symbol)

    def _of_member(self, cls: Class, symbol: Symbol) -> Iterator[Finding]:
        model, name, kind = self._model, symbol.name, self._model.kind(symbol)
        base, is_read = model.hierarchy.unreadable_base(cls), self._is_read(symbol)
        if base and not model.library.is_installed(base):
            is_slot = kind in ("method", "property", "class attribute") and not name.startswith("_")
            level: Level = "error" if is_slot or not is_read else "warning"
            message = f"`{name}` may override a member of {base}, which is not installed"
            way_out = f"Install it, or name its environment with --python. {KEEP_OR_FORCE}"
            yield Finding(level, "external", model.place_of(symbol), message, way_out)
            return
        yield from self._borrowed(cls, symbol)
        is_asked = not name.startswith("_") and model.library.may_be_asked_for(name)
        if name.startswith("_") or (is_read and not is_asked):
            return
        yield from self._first_user("object", self._given_objects(cls), symbol)
        if kind != "field":
            classes = (cls, *(self._heirs(cls) if is_asked else ()))
            takers = (taker for one in classes for taker in self._given_class(one))
            yield from self._first_user("class", takers, symbol)

    def _borrowed(self, cls: Class, symbol: Symbol) -> Iterator[Finding]:
        """After `__or__ = Set.__or__`, that method calls what it would call on a `Set`."""
        model, file = self._model, cls.file
        for title, bindings in cls.body.bindings.items():
            method = file.expr(bindings[0].value) if bindings[0].kind == "assign" else None
            if type(method) is Attribute and method.name == title != symbol.name:
                for lender in _libraries(model.types.value(file, method.value)):
                    if symbol.name in model.library.members(lender).names:
                        message = f"this method of {lender} may use `{symbol.name}`"
                        yield self._finding(model.place(file.path, method.at), message, symbol)
                        return

    def _first_user(self, what: str, takers: Iterable[Taker], symbol: Symbol) -> Iterator[Finding]:
        """A library may use a member of whatever it is given, with no base class to say so."""
        library, is_read = self._model.library, self._is_read(symbol)
        for dotted, place in takers:
            if dotted.startswith(_ASK_NOTHING) and symbol.name != "keys":
                continue
            is_guess = not library.is_installed(dotted)
            if not (is_guess and is_read) and library.may_use(dotted, symbol.name):
                message = f"the {what} goes to {dotted}, which may use its `{symbol.name}`"
                yield self._finding(place, message, symbol)
                return

    def _is_read(self, symbol: Symbol) -> bool:
        if (name := symbol.name) not in self._read:
            found = {one.target.symbols for one in self._model.references(name) if not one.is_store}
            self._read[name] = frozenset().union(*found)
        return symbol in self._read[name]

    def _given_objects(self, cls: Class) -> Iterator[Taker]:
        model = self._model
        for use in model.flow.instances(cls):
            call, takers = use.file.expr(use.by), []
            if use.how == "stored" and use.file.path_of(use.by).startswith("sys.std"):
                takers = ["builtins.print"]
            elif use.how == "argument" and type(call) is Call:
                callees = model.types.value(use.file, call.func)
                takers = _libraries(callees)
                for method in (one for one in callees if isinstance(one, Inherited)):
                    takers += model.hierarchy.ancestry(method.cls).external
            yield from ((dotted, Place(use.file.path, use.file.line(use.by))) for dotted in takers)

    def _heirs(self, cls: Class) -> Iterator[Class]:
        model = self._model
        for path, name in model.search.descendants(cls.body.name)[:_MAX_HEIRS]:
            for file in model.files.load([path]):
                heirs = (Class(file, s) for s in file.classes if file.scopes[s].name == name)
                yield from (heir for heir in heirs if cls in model.hierarchy.ancestry(heir).classes)

    def _given_class(self, cls: Class) -> list[Taker]:
        """As an argument, under a decorator, or as the setting of a class."""
        if cls not in self._takers:
            given = [(cls.file, index) for index in cls.body.decorators]
            uses = self._model.flow.class_object(cls)
            given += [(use.file, use.by) for use in uses if use.how == "argument"]
            self._takers[cls] = [
                (dotted, Place(file.path, file.line(index)))
                for file, index in given
                for dotted in self._called(file, index)
                if dotted.partition(".")[0] not in _TAKE_TYPES
            ]
            self._takers[cls] += (taker for use in uses for taker in self._configured(use))
        return self._takers[cls]

    def _configured(self, use: Use) -> Iterator[Taker]:
        """The libraries' bases of a class that holds the value, as in `backends = [Search]`."""
        file = use.file
        holder = Class(file, file.scope_of(use.held))
        if use.how == "stored" and holder.body.kind == "class":
            for base in self._model.hierarchy.ancestry(holder).external:
                if base.partition(".")[0] not in _TAKE_TYPES and base not in KNOWN_MEMBERS:
                    yield base, Place(file.path, file.line(use.held))

    def _called(self, file: File, index: int) -> list[str]:
        """The libraries' callables at the head of a chain of calls."""
        while type(call := file.expr(index)) is Call:
            index = call.func
        return _libraries(self._model.types.value(file, index))

    def _of_global(self, symbol: Symbol) -> Iterator[Finding]:
        """A library may look a name up in a module that it is given, as it does in settings."""
        model, module, library = self._model, module_symbol(symbol.path), self._model.library
        paths = model.search.matching(
            rf"[(=,] *{module.name}[,)]", model.search.files_containing(module.name)
        )
        for file, read in model.reads(module.name, {module}, paths):
            calls = (call for call in map(file.expr, file.parents(read)) if type(call) is Call)
            for dotted in (d for c in calls for d in _libraries(model.types.value(file, c.func))):
                if dotted.partition(".")[0] in ("", "pytest", "mock", *sys.stdlib_module_names):
                    continue
                if library.is_installed(dotted) and library.may_use(dotted, symbol.name):
                    message = f"the module goes to {dotted}, which may use its `{symbol.name}`"
                    yield self._finding(Place(file.path, file.line(read)), message, symbol)

    def _of_parameter(self, function: Function, symbol: Symbol) -> Iterator[Finding]:
        """A library may call a function that it is given with keywords of its own choice."""
        library, name = self._model.library, symbol.name
        parameter = next(p for p in function.body.parameters if p.name == name)
        if parameter.kind not in ("either", "keyword"):
            return
        yield from self._relayed(function, symbol)
        yield from self._filled_from_flag(function, symbol)
        yield from self._read_off_signature(function, symbol)
        if not library.may_be_passed(name):
            return
        for file, func in (*self._given_function(function), *self._given_owner(function, name)):
            for dotted in self._called(file, func):
                if library.passes(dotted, name):
                    message = f"the function goes to {dotted}, which may pass `{name}=` to it"
                    yield self._finding(Place(file.path, file.line(func)), message, symbol)
                    return

    def _read_off_signature(self, function: Function, symbol: Symbol) -> Iterator[Finding]:
        def takers() -> Iterator[Taker]:
            for file, func in self._given_function(function):
                yield from (
                    (d, Place(file.path, file.line(func))) for d in self._called(file, func)
                )

        if found := library_wanting(self._model, function, symbol.name, takers()):
            dotted, place = found
            message = f"the function goes to {dotted}, which may look for its `{symbol.name}`"
            yield self._finding(place, message, symbol)

    def _filled_from_flag(self, function: Function, symbol: Symbol) -> Iterator[Finding]:
        """A library for command lines may fill a function's parameters from flags by name."""
        model, flag = self._model, f"--{symbol.name.replace('_', '-')}"
        if not model.search.contains(symbol.path, f'"{flag}"', f"'{flag}'"):
            return
        home = function.file
        calls = (c for i in home.facts.texts if home.text(i) == flag for c in home.parents(i))
        declarers = {dotted.partition(".")[0] for c in calls for dotted in self._called(home, c)}
        declarers -= {*sys.stdlib_module_names, "click", "typer", "rich_click"}
        for file, func in self._given_function(function) if declarers else ():
            for dotted in self._called(file, func):
                if dotted.partition(".")[0] in declarers:
                    message = f"the function goes to {dotted}, which may fill it from {flag}"
                    yield self._finding(Place(file.path, file.line(func)), message, symbol)
                    return

    def _relayed(self, function: Function, symbol: Symbol) -> Iterator[Finding]:
        """After `signal.connect(f)`, the keywords of `signal.send(size=1)` go to `f`."""
        senders = self._senders(symbol.name)
        for file, func in self._given_function(function) if senders else ():
            given = getattr(file.expr(func), "args", ())  # as in `@receiver(signal)`
            method = file.expr(getattr(file.expr(func), "func", func))
            for holder in (method.value if type(method) is Attribute else OPAQUE, *given):
                if place := senders.get(file.last_name(holder)):
                    message = f"this call may pass `{symbol.name}=` on to `{function.body.name}`"
                    yield self._finding(place, message, symbol)
                    return

    def _find_senders(self, keyword: str) -> dict[str, Place]:
        """By their names, the libraries' objects of which a method is given a keyword."""
        model, found = self._model, {}
        for one in model.references(keyword):
            if one.role == "keyword" and one.target.outside and not one.target.symbols:
                file = model.files[one.path]
                func = getattr(file.expr(one.expr), "func", OPAQUE)
                callees = model.types.value(file, func)
                is_foreign = any(isinstance(callee, ExternalValue) for callee in callees)
                is_foreign = is_foreign and file.last_name(func) not in RELAYING_CALLS
                if is_foreign and type(method := file.expr(func)) is Attribute:
                    found[file.last_name(method.value)] = model.place(one.path, one.at)
        found.pop("", None)
        return found

    def _given_function(self, function: Function) -> Iterator[tuple[File, int]]:
        model, file, body = self._model, function.file, function.body
        yield from ((file, index) for index in body.decorators if index != OPAQUE)
        reads: Iterable[tuple[File, int]] = ()
        if body.kind == "lambda":
            reads = [(file, body.last)]
        elif len(paths := model.search.files_containing(body.name)) < _MAX_FILES:
            reads = model.reads(body.name, {file.symbol(function.scope)}, paths)
        for other, read in reads:
            calls = map(other.expr, other.parents(read))
            yield from ((other, c.func) for c in calls if type(c) is Call and c.func != read)

    def _given_owner(self, method: Function, name: str) -> Iterator[tuple[File, int]]:
        """The callees that get an object, in a library that gives such a method the keyword."""
        model, title = self._model, method.body.name
        owner = Class(method.file, method.file.enclosing(method.scope))
        if owner.body.kind != "class" or not model.library.may_be_passed(f".{title}("):
            return
        pattern = re.compile(rf"\.{title}\([^()]*\b{name}=".encode())
        for use in model.flow.instances(owner):
            if use.how == "argument" and type(call := use.file.expr(use.by)) is Call:
                takers = _libraries(model.types.value(use.file, call.func))
                if any(model.library.matches(dotted, pattern) for dotted in takers):
                    yield use.file, call.func

    def _finding(self, place: Place, message: str, symbol: Symbol) -> Finding:
        related = ((self._model.place_of(symbol), "the definition to be renamed"),)
        return Finding("error", "external", place, message, KEEP, related)


def _libraries(callees: Iterable[Value]) -> list[str]:
    return sorted(one.dotted for one in callees if isinstance(one, External | ExternalValue))
