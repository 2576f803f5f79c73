"""Keywords that follow a parameter, and may also end in a `**kwargs` that keeps the old key."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from migrate.findings import Finding, Level, Place
from migrate.flow.graph import Step
from migrate.index.facts import Attribute, Call, Operation, Subscript
from migrate.index.file import File
from migrate.index.symbols import Occurrence, Symbol
from migrate.infer.values import Function, Keywords
from migrate.models.stdlib import KEYED_METHODS
from migrate.refactor.rename.dispatch import Dispatch
from migrate.refactor.rename.keys import key_finding
from migrate.refactor.rename.spelled import Spellings
from migrate.references.keywords import AS_KEY
from migrate.references.model import Model

_STORED = ("kwargs", "kwds", "kw")  # as in `self.kwargs`, which a library may fill


class Relays:
    def __init__(self, model: Model, renames: Mapping[Symbol, str], spellings: Spellings) -> None:
        self._model, self._renames, self._spellings = model, renames, spellings
        self._dispatch = Dispatch(model)

    def of_name(self, name: str) -> Iterator[Finding]:
        model = self._model
        given = (one for one in model.references(name) if one.role in ("keyword", "text"))
        following = [
            one for one in given if not self._renames.keys().isdisjoint(one.target.symbols)
        ]
        keys = [one for one in following if one.role == "text" and self._is_also_kept(one)]
        blind = [one for one in following if one.target.any_parameter]
        for spelled in self._spellings.of(name) if keys or blind else ():
            if spelled.file is None or spelled.expr < 0:
                continue
            file, kept = spelled.file, spelled.place
            for holder in _holders(file, spelled.expr):
                values = model.interprocedural.value(file, holder)
                takers = [one.function for one in values if isinstance(one, Keywords)]
                is_stored = type(file.expr(holder)) is Attribute
                is_stored = is_stored and file.last_name(holder).endswith(_STORED)
                if is_stored or any(map(self._dispatch.is_passed_on, takers)):
                    yield from self._findings("error", blind, kept)
                if is_stored or takers:
                    yield from self._findings("error", keys, kept)
            if _is_written_key(file, spelled.expr) and self._has_listener(file, name):
                yield from self._findings("warning", blind, kept)

    def _is_also_kept(self, key: Occurrence) -> bool:
        """Whether its dict is unpacked into some call that takes the key as data."""
        model = self._model
        return any(
            model.keywords.target(use.file, use.by, key.name).outside == AS_KEY
            for use in model.strings.flow.uses([Step(model.files[key.path], key.expr)])
            if use.how == "unpacked" and use.wrap == ("key",)
        )

    def _has_listener(self, file: File, name: str) -> bool:
        """Whether a function here may be any callee, and keeps the keywords that it gets."""
        functions = (Function(file, number) for number in range(len(file.scopes)))
        return any(
            self._model.keywords.accepted(function, name).outside == AS_KEY
            and self._dispatch.is_passed_on(function)
            for function in functions
            if function.body.parameters and function.body.parameters[-1].kind == "**"
        )

    def _findings(self, level: Level, given: list[Occurrence], kept: Place) -> Iterator[Finding]:
        model, cause = self._model, "a `**kwargs` that keeps its key may get this"
        for one in given:
            symbol = min(one.target.symbols & self._renames.keys())
            yield key_finding(model, level, model.place(one.path, one.at), symbol, cause, kept)


def _holders(file: File, key: int) -> Iterator[int]:
    """The dicts in which a string is looked up."""
    for user in map(file.expr, file.parents(key)):
        if type(user) is Call and file.last_name(user.func) in KEYED_METHODS:
            user = file.expr(user.func) if user.args[:1] == [key] else None
        if type(user) is Attribute or (type(user) is Subscript and user.index == key):
            yield user.value
        elif type(user) is Operation and user.op == "in":
            yield user.operands[-1]


def _is_written_key(file: File, index: int) -> bool:
    return any(index in getattr(user, "keys", ()) for user in map(file.expr, file.parents(index)))
