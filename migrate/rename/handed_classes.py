"""Classes that go to a library, as an argument or under its decorator."""

from __future__ import annotations

from collections.abc import Iterator

from migrate.analysis.facts import Call
from migrate.analysis.model import Model
from migrate.analysis.symbols import Symbol
from migrate.analysis.values import Class, External, Foreign
from migrate.findings import Finding, Place
from migrate.rename.ways_out import KEEP

# These take a class as a type, or to make objects of it, and ask it for no member of their own.
_TAKE_TYPES = frozenset(
    {"abc", "attr", "attrs", "builtins", "collections", "contextlib", "copy", "dataclasses"}
    | {"enum", "functools", "inspect", "mock", "pytest", "typing", "typing_extensions"}
    | {"unittest", "warnings"}
)
_MAX_HEIRS = 8  # each costs a search of the tree


class HandedClasses:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._takers: dict[Class, list[tuple[str, Place]]] = {}

    def of_member(self, cls: Class, symbol: Symbol, *, is_read: bool) -> Iterator[Finding]:
        """A library that is given a class may read its members, or those of its objects."""
        model, name = self._model, symbol.name
        is_asked = model.library.may_be_asked_for(name)
        if is_read and not is_asked:
            return
        for one in (cls, *(self._heirs(cls) if is_asked else ())):
            if one not in self._takers:
                self._takers[one] = list(self._libraries_given(one))
            for dotted, place in self._takers[one]:
                is_guess = not model.library.is_installed(dotted)
                if not (is_guess and is_read) and model.library.may_use(dotted, name):
                    related = ((model.place_of(symbol), "the definition to be renamed"),)
                    message = f"the class goes to {dotted}, which may use its `{name}`"
                    yield Finding("error", "external", place, message, KEEP, related)
                    return

    def _heirs(self, cls: Class) -> Iterator[Class]:
        model = self._model
        for path, name in model.search.descendants(cls.body.name)[:_MAX_HEIRS]:
            for file in model.files.load([path]):
                heirs = (Class(file, s) for s in file.classes if file.scopes[s].name == name)
                yield from (heir for heir in heirs if cls in model.hierarchy.lineage(heir).classes)

    def _libraries_given(self, cls: Class) -> Iterator[tuple[str, Place]]:
        model = self._model
        given = [(cls.file, index) for index in cls.body.decorators]
        given += [(u.file, u.by) for u in model.flow.class_object(cls) if u.how == "argument"]
        for file, index in given:
            func = index
            while type(call := file.expr(func)) is Call:
                func = call.func
            callees = model.types.value(file, func)
            for dotted in sorted(c.dotted for c in callees if isinstance(c, External | Foreign)):
                if dotted.partition(".")[0] not in _TAKE_TYPES:
                    yield dotted, Place(file.path, file.line(index))
