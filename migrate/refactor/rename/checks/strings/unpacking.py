"""Parameters and fields that `**` fills from a dict whose keys are not all in the code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from migrate.findings import Finding, Place
from migrate.flow.nodes import Node, Slice
from migrate.index.facts import Attribute, Call, Mapping, Subscript
from migrate.index.file import File
from migrate.index.symbols import Data, Symbol
from migrate.infer.calls import calls_of
from migrate.infer.values import (
    UNKNOWN,
    Allocation,
    AttributeDict,
    Class,
    ExternalValue,
    Function,
    Keywords,
    Value,
)
from migrate.models.stdlib import DATA_LOADERS
from migrate.refactor.rename.checks.proposal import Proposal, Related
from migrate.refactor.rename.checks.strings.fragments import Fragments
from migrate.refactor.rename.checks.strings.mentions import StringMentions
from migrate.refactor.rename.hints import MAP_KEY
from migrate.references.keys import in_namespace

_Cause = tuple[str, list[Related]]


class Unpacking:
    def __init__(self, proposal: Proposal, mentions: StringMentions, fragments: Fragments) -> None:
        self._proposal, self._model = proposal, proposal.model
        self._mentions, self._fragments = mentions, fragments
        self._is_closed, self._callers = cache(self._has_written_keys), cache(self._files_calling)

    def of_name(self, name: str) -> Iterator[Finding]:
        model, symbols = (
            self._model,
            [*filter(self._takes_keyword, self._proposal.parameters(name))],
        )
        if not symbols:
            return
        is_kept = any(symbol not in self._proposal.renames for symbol in model.members_named(name))
        if is_kept or self._mentions.tie(name, True):
            paths = set(model.search.matching(r"\*\*(?<![\w)\]]\*\*)(?<![\w)\]] \*\*)"))
        else:
            paths = {path for symbol in symbols for path in self._callers(symbol)}
        for file in model.files.load(sorted(paths)):
            for index, unpacked in unpackings(file):
                yield from self._of_call(file, index, unpacked, symbols)
        for built, sink in self._fragments.sinks(name):
            if sink.how == "unpacked" and (reach := self._reach(sink.file, sink.by, symbols)):
                message = f"`**` passes a computed key, which may be `{name}`"
                related = built, "a part of the name stands here"
                yield self._proposal.refusal(
                    "data-key", sink.place, message, MAP_KEY, reach[0], related
                )

    def filled(self, file: File, unpacked: int, symbol: Symbol, is_sure: bool) -> _Cause | None:
        """Why a dict may have the old name as a key."""
        values = self._model.interprocedural.value(file, unpacked) or UNKNOWN
        causes = (self._of_dict(value, symbol, is_sure) for value in sorted(values, key=repr))
        return next(filter(None, causes), None)

    def _of_call(
        self, file: File, call: int, unpacked: int, symbols: list[Symbol]
    ) -> Iterator[Finding]:
        if not self._may_be_filled(file, unpacked, symbols[0]):
            return
        if (reach := self._reach(file, call, symbols)) and (
            found := self.filled(file, unpacked, *reach)
        ):
            place, message = (
                Place(file.path, file.line(call)),
                f"`**` passes {found[0]} `{reach[0].name}`",
            )
            yield self._proposal.refusal("data-key", place, message, MAP_KEY, reach[0], *found[1])

    def _may_be_filled(self, file: File, unpacked: int, symbol: Symbol) -> bool:
        """The keys of a `**kwargs` come from callers, which are looked at in their turn."""
        if all(isinstance(one, Keywords) for one in self._model.types.value(file, unpacked)):
            return False
        return self.filled(file, unpacked, symbol, True) is not None

    def _of_dict(self, value: Value, symbol: Symbol, is_sure: bool) -> _Cause | None:
        proposal, model, name = self._proposal, self._model, symbol.name
        if isinstance(value, Keywords):
            return None
        if isinstance(value, AttributeDict):
            source = in_namespace(model, value.of, name)
            kept = proposal.keeping(source, name, proposal.renames[symbol])
            places = [model.place_of(kept)] if kept else []
            if (
                model.flag_named(name)
                if isinstance(source.outside, Data)
                else source.outside or source.unknown
            ):
                places += [one.place for one in self._mentions.of(name)]
            related = [(place, "the old name stays here") for place in places[:1]]
            return ("an attribute that keeps its name as", related) if places else None
        tie = self._mentions.tie(name, False)
        if is_sure and isinstance(value, ExternalValue) and DATA_LOADERS.search(value.dotted):
            return "the keys of loaded data, which may hold", tie.related() if tie else []
        if (
            is_sure
            and not tie
            and (tie := self._mentions.tie(name, True))
            and not tie.mention.is_input
        ):
            return None
        if tie is None or self._is_closed(value):
            return None
        return "a dict whose keys are not known, and data spells", tie.related()

    def _reach(self, file: File, call: int, symbols: list[Symbol]) -> tuple[Symbol, bool] | None:
        """The renamed parameter that a keyword of the call may go to, and whether that is sure."""
        target = self._model.keywords.target(file, call, symbols[0].name)
        if sure := next((symbol for symbol in symbols if symbol in target.symbols), None):
            return sure, True
        for symbol in symbols if target.any_parameter else ():
            found = self._as_callee(symbol)
            calls = {(sink.file, sink.by) for sink in found.sinks if sink.how == "called"}
            if found.escapes or (file, call) in calls or self._is_forwarded(calls):
                return symbol, (file, call) in calls
        return None

    def _as_callee(self, symbol: Symbol) -> Slice:
        file, slices = self._model.files[symbol.path], self._model.slices
        scope = file.scopes[symbol.scope]
        if scope.kind == "class":
            return slices.class_object(Class(file, symbol.scope))
        if scope.name in ("__init__", "__new__") and (owner := file.around(symbol.scope, "class")):
            return slices.class_object(Class(file, owner))
        return slices.function(Function(file, symbol.scope))

    def _is_forwarded(self, calls: set[tuple[File, int]]) -> bool:
        """Whether one of the calls passes on a `**kwargs`, whose callers are then callers too."""
        given = ((f, one) for f, call in calls for index, one in unpackings(f) if index == call)
        return any(Keywords in map(type, self._model.types.value(*where)) for where in given)

    def _takes_keyword(self, symbol: Symbol) -> bool:
        parameters = self._model.files[symbol.path].scopes[symbol.scope].parameters
        return all(p.kind in ("either", "keyword") for p in parameters if p.name == symbol.name)

    def _files_calling(self, symbol: Symbol) -> set[str]:
        """Those that may call its function or class, by name and with `**`."""
        model, file = self._model, self._model.files[symbol.path]
        names = [part for part in file.owner(symbol.scope) if not part.startswith("__")][-1:]
        paths = {symbol.path}
        owner = file.around(symbol.scope, "class")
        if owner and names == [file.scopes[owner].name]:
            names += [child for _, child in model.search.descendants(names[0])]
            paths.update(c.file.path for c in model.hierarchy.ancestry(Class(file, owner)).classes)
        for name in names:
            call = rf"{re.escape(name)}(?:\[[^\n]*\])?\((?:[^()]|\([^()]*\))*\*\*"
            paths.update(model.search.matching(call, model.search.files_containing(name)))
        return paths

    def _has_written_keys(self, value: Value) -> bool:
        """Whether all keys of a dict stand in the code, from where each has been followed."""
        if not isinstance(value, Allocation):
            return False
        file, made = value.file, value.file.exprs[value.expr]
        if type(made) is Call and (made.args or not all(keyword.name for keyword in made.keywords)):
            return False
        if type(made) is Mapping and any(file.text(key) is None for key in made.keys):
            return False
        for sink in self._model.graph.forward([Node(file, value.expr)]).sinks:
            by = (
                sink.file.expr(sink.by)
                if sink.how in ("indexed", "receiver") and not sink.path
                else None
            )
            if type(by) is Subscript and by.stored is not None and sink.file.text(by.index) is None:
                return False
            if type(by) is Attribute and by.name in ("update", "setdefault"):
                calls = map(sink.file.expr, calls_of(sink.file, sink.by))
                given = (arg for call in calls for arg in getattr(call, "args", ())[:1])
                if any(
                    type(sink.file.expr(a)) is not Mapping and not sink.file.text(a) for a in given
                ):
                    return False
        return True


def unpackings(file: File) -> Iterator[tuple[int, int]]:
    """Each call with `**`, and the dict."""
    for index in dict.fromkeys(file.facts.keywords.get("**", ())):
        call = file.exprs[index]
        assert type(call) is Call
        yield from ((index, keyword.value) for keyword in call.keywords if keyword.name is None)
