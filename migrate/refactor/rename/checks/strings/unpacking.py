"""Parameters and fields that `**` fills from a dict whose keys are not all in the code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import islice

from migrate.findings import Finding, Place
from migrate.flow.nodes import Escape, Node, Slice
from migrate.index.facts import Attribute, Call, Mapping, Subscript
from migrate.index.file import File
from migrate.index.symbols import Data, Symbol, classless_attribute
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
from migrate.models import CALL_METHODS
from migrate.models.stdlib import DATA_LOADERS
from migrate.refactor.rename.checks.proposal import Proposal, Related
from migrate.refactor.rename.checks.strings.fragments import Fragments
from migrate.refactor.rename.checks.strings.mentions import StringMentions
from migrate.refactor.rename.hints import MAP_KEY, OLD_NAME_STAYS
from migrate.references.keys import in_namespace

_Unpacked = tuple[File, int, int]  # a call, and a dict that it is given with `**`
_Cause = tuple[str, list[Related]]


class Unpacking:
    def __init__(self, proposal: Proposal, mentions: StringMentions, fragments: Fragments) -> None:
        self._proposal, self._model = proposal, proposal.model
        self._mentions, self._fragments = mentions, fragments
        self._is_closed, self._callers = cache(self._has_written_keys), cache(self._find_callers)
        self._direct_callers = cache(self._find_direct_callers)

    def of_name(self, name: str) -> Iterator[Finding]:
        model, symbols = (
            self._model,
            [*filter(self._takes_keyword, self._proposal.parameters(name))],
        )
        if not symbols:
            return
        is_kept = any(symbol not in self._proposal.renames for symbol in model.members_named(name))
        is_tied = is_kept or self._mentions.tie(name, True) is not None
        for symbol in symbols:
            yield from islice(self._of_symbol(symbol, is_tied), 1)
        for built, sink in self._fragments.sinks(name):
            target = (
                model.keywords.target(sink.file, sink.by, name) if sink.how == "unpacked" else None
            )
            if target and (reached := self._proposal.reached(target, name)):
                message = f"`**` passes a computed key, which may be `{name}`"
                related = built, "a part of the name stands here"
                yield self._proposal.refusal(
                    "data-key", sink.place, message, MAP_KEY, reached, related
                )

    def filled(self, file: File, unpacked: int, symbol: Symbol, is_sure: bool) -> _Cause | None:
        """Why a dict may have the old name as a key."""
        values = self._model.interprocedural.value(file, unpacked) or UNKNOWN
        causes = (self._of_dict(value, symbol, is_sure) for value in sorted(values, key=repr))
        if cause := next(filter(None, causes), None):
            return cause
        made = (one for one in values if not isinstance(one, Keywords | AttributeDict))
        if is_sure and not all(map(self._is_closed, made)):
            if tie := self._mentions.made_into(symbol.name, file, unpacked):
                return "a key that is made of another spelling of", tie.related()
        return None

    def _of_symbol(self, symbol: Symbol, is_tied: bool) -> Iterator[Finding]:
        """Without a tie only loaded data can hold the name, and then only direct calls are read."""
        model = self._model
        callee = Function(model.files[symbol.path], symbol.scope)
        calls, escapes = self._callers(callee) if is_tied else (self._direct_callers(callee), ())
        for file, call, unpacked in calls:
            if cause := self.filled(file, unpacked, symbol, True):
                target = model.keywords.target(file, call, symbol.name)
                if symbol in target.symbols or target.any_parameter:
                    yield self._refusal(Place(file.path, file.line(call)), symbol, cause)
        for escape in escapes[:1] if self._mentions.tie(symbol.name, False) else ():
            for file, call, unpacked in self._with_unknown_callee:
                if cause := self.filled(file, unpacked, symbol, False):
                    way = escape.place, f"its function goes to {escape.reason}"
                    yield self._refusal(
                        Place(file.path, file.line(call)), symbol, (cause[0], [way, *cause[1]])
                    )

    def _refusal(self, place: Place, symbol: Symbol, cause: _Cause) -> Finding:
        message = f"`**` passes {cause[0]} `{symbol.name}`"
        return self._proposal.refusal("data-key", place, message, MAP_KEY, symbol, *cause[1])

    def _find_callers(self, first: Function) -> tuple[list[_Unpacked], list[Escape]]:
        """The calls with `**` of a function, and of those that pass their `**kwargs` on to it."""
        functions, escapes = [first], list[Escape]()
        calls: dict[_Unpacked, None] = {}
        for function in functions:
            found = self._as_callee(function)
            escapes += found.escapes
            reaching = ((s.file, s.by) for s in found.sinks if s.how in ("called", "argument"))
            given = [one for file, call in reaching for one in _unpacked_into(file, call)]
            for file, call, unpacked in (*self._direct_callers(function), *given):
                calls[file, call, unpacked] = None
                values = self._model.types.value(file, unpacked)
                wrappers = {value.function for value in values if isinstance(value, Keywords)}
                functions += sorted(
                    wrappers.difference(functions), key=lambda one: (one.file.path, one.scope)
                )
        return list(calls), escapes

    def _as_callee(self, function: Function) -> Slice:
        """The slice of whatever is called to run a function. A class stands for its fields."""
        file, body, slices = function.file, function.body, self._model.slices
        owner = Class(
            file, function.scope if body.kind == "class" else file.enclosing(function.scope)
        )
        if owner.body.kind == "class":
            if body.kind == "class" or body.name in ("__init__", "__new__"):
                return slices.class_object(owner)
            if body.name in ("__call__", *CALL_METHODS.values()):
                return slices.objects(owner)
        return slices.function(function)

    def _find_direct_callers(self, function: Function) -> list[_Unpacked]:
        """Those that name a function or its class, or that a class makes of itself or its base."""
        model, file = self._model, function.file
        names = [part for part in file.owner(function.scope) if not part.startswith("__")][-1:]
        owner, paths = file.around(function.scope, "class"), set()
        if owner and names == [file.scopes[owner].name]:
            below = model.search.descendants(names[0])
            names += [child for _, child in below]
            paths = {cls.file.path for cls in model.hierarchy.ancestry(Class(file, owner)).classes}
            paths.update(
                model.search.matching(r"__init__\([^()]*\*\*", [path for path, _ in below])
            )
        for name in names:
            pattern = rf"{re.escape(name)}(?:\[[^\n]*\])?\((?:[^()]|\([^()]*\))*\*\*"
            paths.update(model.search.matching(pattern, model.search.files_containing(name)))
        called = {*names, "cls", "type", "__class__", "__init__"}
        return [
            one
            for caller in model.files.load(sorted(paths))
            for call in dict.fromkeys(caller.facts.keywords.get("**", ()))
            if caller.last_name(call) in called
            for one in _unpacked_into(caller, call)
        ]

    @cached_property
    def _with_unknown_callee(self) -> list[_Unpacked]:
        """The calls with `**` of a variable, which may hold any function that has escaped."""
        model, found = self._model, []
        for file in model.files.load(
            model.search.matching(r"\*\*(?<![\w)\]]\*\*)(?<![\w)\]] \*\*)")
        ):
            for call in dict.fromkeys(file.facts.keywords.get("**", ())):
                func = getattr(file.exprs[call], "func", call)
                if model.types.value(file, func) & UNKNOWN and not self._is_method(file, func):
                    found += _unpacked_into(file, call)
        return found

    def _is_method(self, file: File, func: int) -> bool:
        """Whether a callee is an attribute that the project never stores a value in."""
        model, expr = self._model, file.expr(func)
        if type(expr) is not Attribute:
            return False
        return all(model.kind(s) in ("method", "function") for s in model.members_named(expr.name))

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
            places += self._record_keywords(name) if source.unknown else ()
            related = [(place, OLD_NAME_STAYS) for place in places[:1]]
            return ("an attribute that keeps its name as", related) if places else None
        tie = self._mentions.tie(name, False)
        if is_sure and isinstance(value, ExternalValue) and DATA_LOADERS.search(value.dotted):
            if not tie and proposal.has_followed(name):
                return None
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

    def _record_keywords(self, name: str) -> Iterator[Place]:
        """Those that stay, as in `SimpleNamespace(size=1)`."""
        for one in self._model.references(name):
            if one.role == "keyword" and classless_attribute(name) in one.target.symbols:
                if not self._proposal.renamed_by(one):
                    yield self._model.place(one.path, one.at)

    def _takes_keyword(self, symbol: Symbol) -> bool:
        parameters = self._model.files[symbol.path].scopes[symbol.scope].parameters
        return all(p.kind in ("either", "keyword") for p in parameters if p.name == symbol.name)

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


def _unpacked_into(file: File, call: int) -> list[_Unpacked]:
    keywords = getattr(file.exprs[call], "keywords", ())
    return [(file, call, keyword.value) for keyword in keywords if keyword.name is None]
