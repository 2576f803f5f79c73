"""Strings that spell an old name, and may come to look it up by a way that flow does not follow.

Flow follows a string only where it is sure to arrive unchanged, since the string is then rewritten.
Here it is followed on, loosely, and arriving is a reason to refuse.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from migrate.findings import Finding, Place
from migrate.flow.graph import Step, Use, Wrap
from migrate.index.facts import Attribute, Call, Derived, Text, children
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.calls import calls_of
from migrate.infer.dynamic import named_access
from migrate.infer.values import UNKNOWN, Function, Partial, Values
from migrate.models.stdlib import KEYED_METHODS
from migrate.refactor.rename.hints import STRINGS
from migrate.refactor.rename.slots import bystander
from migrate.references.model import Model

_MAX_STEPS = 1500  # for one string
_MAX_DEPTH = 4  # of calls entered, and of containers
_CHANGING = frozenset(
    {"strip", "lstrip", "rstrip", "lower", "casefold", "removeprefix", "removesuffix", "replace"}
)
_SPLITTING = frozenset({"split", "rsplit", "partition", "rpartition", "splitlines"})
_TAKING_OUT = frozenset({"popleft", "get", "get_nowait", "popitem"})
_PUTTING_IN = frozenset({"appendleft", "insert", "put", "put_nowait"})
_PICKING = frozenset({"next", "min", "max", "choice"})


class Strays:
    def __init__(self, model: Model) -> None:
        self._model = model

    def of_name(self, name: str, symbols: list[Symbol]) -> Iterator[Finding]:
        model = self._model
        shared = [s for s in symbols if model.kind(s) not in ("local", "parameter", "module")]
        chase = _Chase(model, name, shared)
        for start in self._strings(name) if shared else ():
            if found := chase.lookup([start]):
                yield self._untraced(Place(start.file.path, start.file.line(start.expr)), *found)
        for one in (one for one in model.references(name) if one.role == "text"):
            symbol = next((s for s in symbols if s in one.target.symbols), None)
            if symbol is None or (beside := bystander(model, one)) is None:
                continue
            place = model.place(one.path, one.at)
            if not beside.is_sure:
                message = f"this string may be data that only stands beside a use of `{name}`"
                related = ((model.place_of(symbol), "the definition to be renamed"),)
                yield Finding("error", "computed-name", place, message, STRINGS, related)
            elif shared and (found := chase.beyond(beside.uses)):
                yield self._untraced(place, *found)

    def _untraced(self, place: Place, use: Use, symbol: Symbol) -> Finding:
        related = (
            (self._model.place_of(symbol), "the definition to be renamed"),
            (Place(use.file.path, use.file.line(use.by)), "it may be looked up here"),
        )
        message = f"this string was not traced all the way, and may name `{symbol.name}`"
        return Finding("error", "computed-name", place, message, STRINGS, related)

    def _strings(self, name: str) -> Iterator[Step]:
        """The name, a path that holds it, or a key to sort by, unless it is known to refer."""
        model = self._model
        spells = re.compile(rf"[-+]?(?:\w+\.)*{name}(?:\.\w+)*").fullmatch
        known = {(one.path, one.expr) for one in model.references(name) if one.role == "text"}
        for file in model.files.load(model.search.files_containing(name)):
            for index in file.facts.texts:
                text = file.exprs[index]
                if type(text) is Text and text.role == "data" and name in text.value:
                    if spells(text.value) and (file.path, index) not in known:
                        yield Step(file, index)


class _Chase:
    """After the strings that spell one name. Where one has been, the next need not go."""

    def __init__(self, model: Model, name: str, symbols: list[Symbol]) -> None:
        self._model, self._name, self._symbols = model, name, symbols
        self._keywords: set[str] = set()  # under which it has gone into some `**kwargs`
        self._seen: set[Step] = set()

    def beyond(self, uses: list[Use]) -> tuple[Use, Symbol] | None:
        """Go on from where flow has left off."""
        for use in uses:
            if symbol := self._looked_up(use):
                return use, symbol
        return self.lookup([step for use in uses for step in self._onward(use)])

    def lookup(self, steps: list[Step]) -> tuple[Use, Symbol] | None:
        for step in islice(steps, _MAX_STEPS):  # the list grows meanwhile
            onward: list[Step] = []
            for one in self._model.strings.flow.onward(step):
                if isinstance(one, Step):
                    onward.append(one)
                elif symbol := self._looked_up(one):
                    return one, symbol
                else:
                    onward += self._onward(one)
            for one in onward:
                if one not in self._seen and max(len(one.wrap), len(one.calls)) <= _MAX_DEPTH:
                    self._seen.add(one)
                    steps.append(one)
        return None

    def _looked_up(self, use: Use) -> Symbol | None:
        model, file, call = self._model, use.file, use.file.expr(use.by)
        if use.how != "argument" or type(call) is not Call:
            return None
        if not use.wrap and (shape := named_access(file, call)) and use.held in shape.names:
            found = model.strings.of_use(use, self._name).target
            return next((s for s in self._symbols if found.unknown or s in found.symbols), None)
        if call.args and file.path_of(call.args[0]) == "getattr":  # as in `reduce(getattr, ...)`
            return self._symbols[0]
        if not use.wrap and type(file.expr(call.func)) is not Attribute:
            # An unknown callee gets both the string and an object that has such a member.
            others = (model.types.value(file, one) - UNKNOWN for one in children(call)[1:])
            owned = (model.types.members.target(one, self._name).symbols for one in others)
            symbol = next((s for found in owned for s in self._symbols if s in found), None)
            if symbol and model.interprocedural.value(file, call.func) & UNKNOWN:
                return symbol
        return None

    def _onward(self, use: Use) -> Iterator[Step]:
        by = use.file.expr(use.by)
        if use.how == "receiver" and type(by) is Attribute:
            yield from _from_member(use, by.name)
        elif use.how == "unpacked" and type(by) is Call and use.wrap[:1] == ("value",):
            for function in self._callees(use.file, by):
                for keyword in sorted(self._keywords):
                    yield from self._by_keyword(function, keyword, use.wrap[1:])
        elif use.how == "argument" and type(by) is Call:
            yield from self._through_library(use, by)
            yield from self._into_project(use, by)

    def _through_library(self, use: Use, call: Call) -> Iterator[Step]:
        file, wrap, func = use.file, use.wrap, use.file.expr(call.func)
        called = file.last_name(call.func)
        if called in ("str", "intern") and not wrap:
            yield Step(file, use.by)
        elif called in _PICKING:
            yield Step(file, use.by, wrap[1:])
        elif called in ("filter", "deque") and wrap:
            yield Step(file, use.by, wrap)
        elif type(func) is Attribute and called in _PUTTING_IN:
            yield from self._model.flow.from_holder(Step(file, func.value, ("item", *wrap)))
        elif type(func) is Attribute and called in KEYED_METHODS and use.held in call.args[1:]:
            yield Step(file, use.by, wrap)
            if called == "setdefault":
                yield from self._model.flow.from_holder(Step(file, func.value, ("value", *wrap)))

    def _into_project(self, use: Use, call: Call) -> Iterator[Step]:
        model, file, held = self._model, use.file, use.file.expr(use.held)
        keyword = next((k.name for k in call.keywords if k.value == use.held), None)
        callees = list(self._callees(file, call))
        followed = {function for function, _ in model.calls.receiving(file, use.by, use.held)}
        is_spread = type(held) is Derived and held.how == "star"
        for function in (one for one in callees if is_spread or one not in followed):
            if keyword:
                yield from self._by_keyword(function, keyword, use.wrap)
            elif use.held in call.args:
                first = function.bound + call.args.index(use.held)
                yield from self._by_position(function, first, use.wrap, is_spread=is_spread)
        # `partial(f, "x")`, `pool.submit(f, "x")` and `Thread(target=f, args=["x"])`.
        for index in () if callees else children(call)[1:]:
            for function in (v for v in model.types.value(file, index) if isinstance(v, Function)):
                if keyword and keyword != "args":
                    yield from self._by_keyword(function, keyword, use.wrap)
                else:
                    yield from self._by_position(function, function.bound, use.wrap[1:])

    def _callees(self, file: File, call: Call) -> list[Function]:
        model = self._model
        values: Values = model.types.value(file, call.func)
        if values & UNKNOWN and type(file.expr(call.func)) is not Attribute:
            values = model.interprocedural.value(file, call.func)
        inner = (one.inner for one in values if isinstance(one, Partial))
        return model.calls.functions(values.union(*inner))

    def _by_keyword(self, function: Function, keyword: str, wrap: Wrap) -> Iterator[Step]:
        flow, parameters = self._model.flow, function.body.parameters
        if any(parameter.name == keyword for parameter in parameters):
            yield from flow.from_parameter(function, keyword, wrap)
        elif parameters and parameters[-1].kind == "**":
            self._keywords.add(keyword)
            for step in flow.from_parameter(function, parameters[-1].name, ("value", *wrap)):
                if not _asks_for_other_key(step, keyword):
                    yield step

    def _by_position(
        self, function: Function, first: int, wrap: Wrap, *, is_spread: bool = True
    ) -> Iterator[Step]:
        parameters = [p for p in function.body.parameters if p.kind not in ("keyword", "**")]
        for parameter in parameters[first : None if is_spread else first + 1]:
            held: Wrap = ("item", *wrap) if parameter.kind == "*" else wrap
            yield from self._model.flow.from_parameter(function, parameter.name, held)


def _from_member(use: Use, name: str) -> Iterator[Step]:
    file, wrap = use.file, use.wrap
    if name == "value" and not wrap:  # of an enum's member
        yield Step(file, use.by)
    for call in calls_of(file, use.by):
        if name in _CHANGING and not wrap:
            yield Step(file, call)
        elif name in _SPLITTING and not wrap:
            yield Step(file, call, ("item",))
        elif name in _TAKING_OUT and wrap[:1] == ("item",):
            yield Step(file, call, wrap[1:])


def _asks_for_other_key(step: Step, key: str) -> bool:
    """Whether a read of a dict is `d["other"]` or `d.get("other")`."""
    file = step.file
    users = (u for p in file.parents(step.expr) for u in (p, *calls_of(file, p)))
    asked = (file.text(one) for user in users for one in children(file.exprs[user])[1:2])
    is_unpacked = any(type(file.exprs[parent]) is Call for parent in file.parents(step.expr))
    return not is_unpacked and any(text not in (None, key) for text in asked)
