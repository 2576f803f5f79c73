"""Names that more than code relies on: keys of stored data, and what frameworks go by."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from migrate.findings import Finding, Place
from migrate.index.facts import (
    Attribute,
    Call,
    children,
    column_of,
    line_of,
)
from migrate.index.file import File
from migrate.index.symbols import Occurrence, Symbol
from migrate.infer.dynamic import REGISTERING
from migrate.infer.values import Class
from migrate.refactor.rename.checks.stored_keys import stored_key
from migrate.refactor.rename.checks.stored_keys.torch import is_saved_store
from migrate.refactor.rename.hints import FORCE, KEEP_OR_FORCE, STRINGS
from migrate.refactor.rename.spelled import Spellings
from migrate.references.model import Model

_TRANSIENT = re.compile(r"persistent\s*=\s*False\s*[,)]")
_STORED = f"Migrate the stored data first, or map the old key when it is loaded. {KEEP_OR_FORCE}"


class Conventions:
    def __init__(self, model: Model, spellings: Spellings) -> None:
        self._model, self._spellings = model, spellings

    def of_definition(self, symbol: Symbol, new: str) -> Iterator[Finding]:
        model = self._model
        file, place = model.files[symbol.path], model.place_of(symbol)
        if key := stored_key(model, file, symbol):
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
        elif kind == "parameter":
            yield from self._named_beside(file, symbol, scope.decorators)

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
                    yield Finding(
                        "error", "computed-name", spelled.place, message, STRINGS, related
                    )

    def _is_transient(self, file: File, call: Call) -> bool:
        """Whether a buffer is registered with `persistent=False`. Facts keep no truth values."""
        source = self._model.files.source(file.path)
        spots = (k.at for k in call.keywords if k.name == "persistent")
        starts = (source.offset(line_of(at), column_of(at)) for at in spots)
        return any(_TRANSIENT.match(source.code, start) for start in starts)

    def of_name(self, name: str, symbols: list[Symbol]) -> Iterator[Finding]:
        """Dicts that are written out."""
        model = self._model
        for (file, call), reached in model.strings.written_out.get(name, {}).items():
            if not reached.isdisjoint(symbols):
                message = f"`{name}` is a key of this dict, so output will show the new name"
                place = Place(file.path, file.line(call))
                yield Finding(
                    "warning", "output", place, message, "Check whatever reads that output."
                )

    def _of_member(self, cls: Class, symbol: Symbol, kind: str) -> Iterator[Finding]:
        model, name, file = self._model, symbol.name, cls.file
        if model.hierarchy.ancestry(cls).external or cls.body.decorators:
            yield from self._named_beside(file, symbol, cls.body.decorators, cls)
        is_attrs = any(d.startswith("attr") for d in model.decorators(file, cls.scope))
        if kind == "field" and is_attrs and name.startswith("_") and name[1:2] != "_":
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
                    STRINGS,
                    related,
                )


def _checkpoint_key(place: Place, name: str) -> Finding:
    message = f"`{name}` is a key in every saved checkpoint (`state_dict`) of this module"
    return Finding("error", "stored-key", place, message, _STORED)
