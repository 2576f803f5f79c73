"""Definitions whose own name the program reads as text, to pick or to file them by."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from migrate.findings import Finding, Level, Place
from migrate.flow.graph import Step
from migrate.index.facts import Attribute, Call, Operation, Subscript, children
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.calls import calls_of
from migrate.infer.values import (
    UNKNOWN,
    Class,
    ClassObject,
    Function,
    Instance,
    Module,
    StringPattern,
    just,
)
from migrate.models.stdlib import KEYED_METHODS
from migrate.refactor.rename.dispatch import Dispatch
from migrate.refactor.rename.hints import CHECK_READERS, KEEP_OR_FORCE
from migrate.refactor.rename.spelled import Spelled, Spellings
from migrate.references.model import Model

_LISTERS = ("dir", "getmembers", "vars", "globals", "__dict__")
_CASE_TESTS = ("isupper", "islower")
_RESPELLING = frozenset(
    {"lower", "upper", "casefold", "replace", "removeprefix", "removesuffix", "strip"}
    | {"lstrip", "rstrip"}
)
_KEY = re.compile(r"[\w-]+")
_WAY_OUT = f"Give it that name explicitly there, or change the data with it. {KEEP_OR_FORCE}"


class Titles:
    def __init__(self, model: Model, renames: Mapping[Symbol, str], spellings: Spellings) -> None:
        self._model, self._renames, self._spellings = model, renames, spellings
        self._dispatch = Dispatch(model)
        self._testing: dict[str, list[str]] = {}  # by name, its users that test affixes at all

    def of_definition(self, symbol: Symbol) -> Iterator[Finding]:
        model = self._model
        file, kind = model.files[symbol.path], model.kind(symbol)
        cls = Class(file, symbol.scope)
        if kind in ("function", "method", "class"):
            yield from self._filed(file, symbol, kind)
        if kind in ("function", "method"):
            yield from self._shown(file, symbol)
        if kind not in ("local", "parameter"):
            yield from self._picked_by_affix(file, symbol)
        if kind == "class attribute" and model.types.members.is_enum(cls):
            yield from self._of_enum(cls, symbol)
        if cls.body.kind == "class":
            yield from self._of_descriptor(cls, symbol)

    def _spelled(self, name: str) -> list[Spelled]:
        return self._spellings.of(name) or self._spellings.of(name.lower())

    def _filed(self, home: File, symbol: Symbol, kind: str) -> Iterator[Finding]:
        """`table[function.__name__] = function`, in a decorator, a base class or beside it."""
        model, types = self._model, self._model.types
        scope = next(
            b.value
            for b in home.scopes[symbol.scope].bindings[symbol.name]
            if b.kind in ("function", "class")
        )
        keepers: list[Function | Class] = []
        for index in home.scopes[scope].decorators:
            values = types.value(home, getattr(home.expr(index), "func", index))
            keepers += (value for value in values if isinstance(value, Function))
        if kind == "class":
            keepers += model.hierarchy.ancestry(cls := Class(home, scope)).classes[1:]
            keepers += model.hierarchy.metaclasses(cls)
        for file in dict.fromkeys([home, *(keeper.file for keeper in keepers)]):
            for index in file.facts.attributes.get("__name__", ()):
                keys = set(self._keys(file, index, symbol.name))
                if not (keys := keys - set(self._keys(file, index, self._renames[symbol]))):
                    continue
                owners = model.interprocedural.value(
                    file, getattr(file.exprs[index], "value", index)
                )
                is_kept = any(
                    k.file is file and k.body.first <= index < k.body.last for k in keepers
                )
                own = {Function(home, scope), ClassObject(Class(home, scope))}
                asked = sorted(filter(_KEY.fullmatch, keys)) if is_kept or own & owners else ()
                if spelled := [one for key in asked for one in self._spelled(key)]:
                    place = Place(file.path, file.line(index))
                    yield self._finding(
                        place, symbol, "a key is made of the `__name__` of", spelled
                    )

    def _shown(self, home: File, symbol: Symbol) -> Iterator[Finding]:
        """A `__name__` that goes into some text, while a string still expects the old one."""
        name = symbol.name
        if not self._spellings.in_strings(name, rf"\b{name}\b"):
            return
        bindings = home.scopes[symbol.scope].bindings[name]
        functions = (Function(home, one.value) for one in bindings if one.kind == "function")
        for step in (step for one in functions for step in self._dispatch.holders(one)):
            for index in () if step.wrap else step.file.parents(step.expr):
                if step.file.last_name(index) in ("__name__", "__qualname__"):
                    place = Place(step.file.path, step.file.line(index))
                    message = f"`{name}` becomes text here, so output will show the new name"
                    yield Finding("warning", "output", place, message, CHECK_READERS)

    def _keys(self, file: File, index: int, name: str) -> Iterator[str]:
        """The keys that are made of a `__name__`, as it is or through methods of strings."""
        if self._is_key(file, index):
            yield name
        for method in file.parents(index):
            for call in calls_of(file, method) if file.last_name(method) in _RESPELLING else ():
                given = [file.text(one) for one in children(file.exprs[call])[1:]]
                with suppress(TypeError):  # an argument is no literal
                    yield from self._keys(file, call, getattr(name, file.last_name(method))(*given))

    def _is_key(self, file: File, held: int) -> bool:
        if any(held in getattr(file.exprs[p], "keys", ()) for p in file.parents(held)):
            return True
        is_direct = file.bound_to(held) or any(
            type(file.exprs[p]) in (Subscript, Operation)
            or file.last_name(p) in ("", *KEYED_METHODS)
            for p in file.parents(held)
        )
        uses = self._model.flow.uses([Step(file, held)]) if is_direct else ()
        return any(u.how == "index" or u.file.last_name(u.by) in KEYED_METHODS for u in uses)

    def _picked_by_affix(self, home: File, symbol: Symbol) -> Iterator[Finding]:
        """`name.startswith("check_")` among the names that `dir` or the like gives."""
        model, old, new = self._model, symbol.name, self._renames[symbol]
        cls = Class(home, symbol.scope)
        above = model.hierarchy.ancestry(cls).classes if symbol.scope else ()
        paths = {home.path, *(one.file.path for one in above)}
        if old not in self._testing:
            users = model.files.load({one.path for one in model.references(old)})
            tests = {"startswith", "endswith", *_CASE_TESTS}
            self._testing[old] = [f.path for f in users if not tests.isdisjoint(f.facts.attributes)]
        paths.update(self._testing[old])
        for file in model.files.load(sorted(paths)):
            for method in ("startswith", "endswith", *_CASE_TESTS):
                test = getattr(str, method)
                for call in (
                    c for m in file.facts.attributes.get(method, ()) for c in calls_of(file, m)
                ):
                    args = getattr(file.exprs[call], "args", ())
                    given = [
                        *args[:1],
                        *(i for a in args[:1] for i in getattr(file.expr(a), "items", ())),
                    ]
                    affixes = [tuple(filter(None, map(file.text, given)))] * (
                        method not in _CASE_TESTS
                    )
                    if test(old, *affixes) != test(new, *affixes) and self._lists(
                        file, call, symbol
                    ):
                        place = Place(file.path, file.line(call))
                        yield self._finding(
                            place, symbol, "this test of names changes its answer for"
                        )

    def _lists(self, file: File, test: int, symbol: Symbol) -> bool:
        """Whether the code around a test lists the names of the symbol's owner."""
        types, around = self._model.types, file.around(file.scope_of(test), "function")
        for word in _LISTERS:
            for index in (*file.facts.names.get(word, ()), *file.facts.attributes.get(word, ())):
                if file.around(file.scope_of(index), "function") != around:
                    continue
                expr = file.exprs[index]
                calls = [file.exprs[call] for call in calls_of(file, index)]
                given = [arg for call in calls if type(call) is Call for arg in call.args[:1]]
                given += [expr.value] if type(expr) is Attribute and not calls else []
                owners = types.value(file, given[0]) if given else just(Module(file.path))
                if symbol in types.members.target(owners - UNKNOWN, symbol.name).symbols:
                    return True
        return False

    def _of_enum(self, cls: Class, symbol: Symbol) -> Iterator[Finding]:
        model, file, title = self._model, cls.file, cls.body.name
        spelled = self._spelled(symbol.name)
        is_auto = file.last_name(cls.body.bindings[symbol.name][0].value) == "auto"
        ancestry = model.hierarchy.ancestry(cls)
        if is_auto and (
            "enum.StrEnum" in ancestry.external
            or any(one.defines("_generate_next_value_") for one in ancestry.classes)
        ):
            cause = "`auto()` makes the member's value of the name"
            level: Level = "error" if spelled else "warning"
            yield self._finding(model.place_of(symbol), symbol, cause, spelled, level)
        paths = model.search.matching(rf"{title}\[", model.search.files_containing(title))
        for other in model.files.load(sorted({file.path, *paths})):
            for index, expr in enumerate(other.exprs):
                if type(expr) is not Subscript or other.last_name(index) not in (title, "cls"):
                    continue
                names = model.types.value(other, expr.index)
                is_literal = all(isinstance(one, StringPattern) and one.text for one in names)
                kinds = model.types.value(other, expr.value)
                if not is_literal and any(
                    isinstance(k, ClassObject) and k.cls == cls for k in kinds
                ):
                    place, level = (
                        Place(other.path, other.line(index)),
                        "error" if spelled else "warning",
                    )
                    yield self._finding(place, symbol, "a name from data may pick", spelled, level)

    def _of_descriptor(self, cls: Class, symbol: Symbol) -> Iterator[Finding]:
        """A descriptor that is told its name often keeps its value under `_name`."""
        model, public = self._model, symbol.name.removeprefix("_")
        pair = [cls.member(public), cls.member(f"_{public}")]
        if public not in cls.body.bindings or not cls.defines(f"_{public}"):
            return
        shown, hidden = (self._renames.get(one, one.name) for one in pair)
        for value in model.types.of_symbol(pair[0]) if hidden != f"_{shown}" else ():
            if isinstance(value, Instance):
                for hook in model.hierarchy.member(value.cls, "__set_name__").symbols:
                    yield self._finding(
                        model.place_of(hook), symbol, "a descriptor may build a name from"
                    )

    def _finding(
        self,
        place: Place,
        symbol: Symbol,
        cause: str,
        spelled: list[Spelled] | None = None,
        level: Level = "error",
    ) -> Finding:
        related = [(self._model.place_of(symbol), "the definition to be renamed")]
        related += [(one.place, "the old name stays here") for one in (spelled or [])[:1]]
        message = f"{cause} `{symbol.name}`"
        return Finding(level, "computed-name", place, message, _WAY_OUT, tuple(related))
