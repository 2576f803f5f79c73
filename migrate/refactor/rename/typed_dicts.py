"""Keys of a TypedDict that cannot follow its field."""

from __future__ import annotations

from collections.abc import Iterator

from migrate.findings import Finding, Place
from migrate.flow.graph import Step
from migrate.index.facts import Attribute, Call, Subscript
from migrate.index.symbols import Symbol
from migrate.infer.values import (
    UNKNOWN,
    Class,
    Collection,
    ExternalValue,
    Instance,
    Values,
)
from migrate.models.stdlib import KEYED_METHODS
from migrate.refactor.rename.keys import LOADERS, key_finding
from migrate.refactor.rename.spelled import Spellings
from migrate.references.model import Model
from migrate.references.strings import TYPED_DICTS


class TypedDicts:
    def __init__(self, model: Model, spellings: Spellings) -> None:
        self._model, self._spellings = model, spellings

    def of_field(self, cls: Class, symbol: Symbol) -> Iterator[Finding]:
        if self._model.hierarchy.derives_from(cls, TYPED_DICTS):
            yield from self._untraced_keys(symbol)
            yield from self._of_loaded_data(cls, symbol)

    def _untraced_keys(self, symbol: Symbol) -> Iterator[Finding]:
        """A TypedDict's key may be meant where a dict of no known kind is asked for it."""
        model = self._model
        for one in self._spellings.of(symbol.name):
            if one.file is None or one.expr < 0:
                continue
            for parent in one.file.parents(one.expr):
                user, called = one.file.exprs[parent], one.file.last_name(parent)
                keyed = (
                    one.file.expr(user.func)
                    if type(user) is Call and called in KEYED_METHODS
                    else user
                )
                is_unknown = isinstance(keyed, Subscript | Attribute) and (
                    model.interprocedural.value(one.file, keyed.value) & UNKNOWN
                )
                if is_unknown or called == "itemgetter":
                    cause = "annotate this dict with its type: it may be the TypedDict that has"
                    yield key_finding(self._model, "error", one.place, symbol, cause)

    def _of_loaded_data(self, cls: Class, symbol: Symbol) -> Iterator[Finding]:
        """A TypedDict that describes loaded data cannot choose its keys."""
        model = self._model
        for file in model.files.load(model.search.files_containing(cls.body.name)):
            for index, expr in enumerate(file.exprs):
                if type(expr) is not Call or not any(
                    (isinstance(v, ExternalValue) and LOADERS.search(v.dotted))
                    or file.last_name(index) == "json"
                    for v in model.types.value(file, index)
                ):
                    continue
                uses = model.flow.uses([Step(file, index)])
                hints = [(use.file, use.by) for use in uses if use.how == "declared"]
                hints += [
                    (file, c.args[0])
                    for c in map(file.expr, file.parents(index))
                    if type(c) is Call and file.last_name(c.func) == "cast"
                ]
                if any(self._describes(model.types.declared(*hint), cls, 0) for hint in hints):
                    place = Place(file.path, file.line(index))
                    yield key_finding(
                        self._model,
                        "error",
                        place,
                        symbol,
                        "data from outside the code has the key",
                    )

    def _describes(self, values: Values, cls: Class, depth: int) -> bool:
        model = self._model
        for value in values if depth < 4 else ():
            inner: list[Values] = []
            if isinstance(value, Collection):
                inner = [value.items, value.values]
            elif isinstance(value, Instance):
                classes = model.hierarchy.ancestry(value.cls).classes
                if cls in classes:
                    return True
                inner = [
                    model.types.declared(c.file, b[0].annotation)
                    for c in classes
                    for b in c.body.bindings.values()
                ]
            if any(self._describes(one, cls, depth + 1) for one in inner):
                return True
        return False
