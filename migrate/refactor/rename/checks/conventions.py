"""Names that more than code relies on: keys of stored data, and what frameworks go by."""

from __future__ import annotations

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
from migrate.infer.frameworks.pytest import may_hold_tests
from migrate.infer.values import Class
from migrate.models.torch import REGISTERING
from migrate.refactor.rename.checks.derived_names import derived_names
from migrate.refactor.rename.checks.stored_keys import stored_key
from migrate.refactor.rename.checks.stored_keys.torch import is_saved_store
from migrate.refactor.rename.checks.strings.mentions import StringMentions
from migrate.refactor.rename.hints import FORCE, KEEP_OR_FORCE, STRINGS
from migrate.references.model import Model

_TRANSIENT = re.compile(r"persistent\s*=\s*False\s*[,)]")
_STORED = f"Migrate the stored data first, or map the old key when it is loaded. {KEEP_OR_FORCE}"


class Conventions:
    def __init__(self, model: Model, mentions: StringMentions) -> None:
        self._model, self._mentions = model, mentions

    def of_definition(self, symbol: Symbol, new: str) -> Iterator[Finding]:
        model = self._model
        file, place = model.files[symbol.path], model.place_of(symbol)
        if key := stored_key(model, file, symbol):
            yield Finding("error", "stored-key", place, f"`{symbol.name}` is {key}", _STORED)
        kind, scope = model.kind(symbol), file.scopes[symbol.scope]
        if kind in ("function", "method", "class") and may_hold_tests(model, symbol.path):
            if symbol.name.lower().startswith("test") != new.lower().startswith("test"):
                if kind != "class" or _is_found_by_name(
                    Class(file, scope.bindings[symbol.name][0].value)
                ):
                    yield Finding(
                        "error",
                        "convention",
                        place,
                        f"whether `{symbol.name}` runs as a test depends on its name",
                        FORCE,
                    )
        yield from (one.finding for one in derived_names(model, symbol, new))
        if scope.kind == "class":
            yield from self._in_nested_keyword(symbol.name)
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

    def _named_with_object(self, file: File, index: int, store: Attribute) -> Iterator[Finding]:
        """After `user.size = 1`, the string in `read("size", user)` most likely names it."""
        owner, scope = file.path_of(store.value), file.scope_of(index)
        for spelled in self._mentions.of(store.name) if owner else ():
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

    def _of_member(self, cls: Class, symbol: Symbol, kind: str) -> Iterator[Finding]:
        model, name, file = self._model, symbol.name, cls.file
        if model.hierarchy.ancestry(cls).external or cls.body.decorators:
            yield from self._named_beside(file, symbol, cls.body.decorators, cls)
        if kind == "class attribute" and _has_named_value(model, cls, name):
            message = f"`auto()` makes this member's value of the name `{name}`"
            hint = f"Write its value out. {KEEP_OR_FORCE}"
            yield Finding("error", "stored-key", model.place_of(symbol), message, hint)

    def _in_nested_keyword(self, name: str) -> Iterator[Finding]:
        """`OrderFactory(buyer__size=1)` passes `size` on to the factory of its `buyer`."""
        model = self._model
        is_used = "factory" in model.search.imported_packages
        nested = model.search.files_with_text(name) if is_used else ()
        for file in model.files.load(nested):
            words = (
                *file.facts.keywords,
                *(w for s in file.classes for w in file.scopes[s].bindings),
            )
            for word in (
                word
                for word in words
                if name != word and name in word.split("__") and word[0] != "_"
            ):
                line = min(map(file.line, file.facts.keywords.get(word, ())), default=1)
                message = f"factory_boy may take `{name}` out of `{word}`"
                yield Finding("error", "convention", Place(file.path, line), message, KEEP_OR_FORCE)

    def _named_beside(
        self, file: File, symbol: Symbol, decorators: tuple[int, ...], cls: Class | None = None
    ) -> Iterator[Finding]:
        """A decorator or a base class may be told the name in a string."""
        for spelled in self._mentions.of(symbol.name):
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


def _has_named_value(model: Model, cls: Class, member: str) -> bool:
    ancestry = model.hierarchy.ancestry(cls)
    is_auto = cls.file.last_name(cls.body.bindings[member][0].value) == "auto"
    is_custom = any(one.defines("_generate_next_value_") for one in ancestry.classes)
    return is_auto and (is_custom or "enum.StrEnum" in ancestry.external)


def _checkpoint_key(place: Place, name: str) -> Finding:
    message = f"`{name}` is a key in every saved checkpoint (`state_dict`) of this module"
    return Finding("error", "stored-key", place, message, _STORED)


def _is_found_by_name(cls: Class) -> bool:
    """pytest passes over a class that has a constructor."""
    has_tests = any(name.lower().startswith("test") for name in cls.body.bindings)
    return not cls.body.bases and (has_tests or not cls.defines("__init__"))
