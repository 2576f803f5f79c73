"""Parameters and fields: the arguments that they get, and who else gets the same ones."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from migrate.index.facts import (
    OPAQUE,
    Call,
    Derived,
    Parameter,
    line_of,
)
from migrate.index.file import File
from migrate.index.symbols import Resolution, Symbol
from migrate.infer.values import UNKNOWN, Class, Function
from migrate.refactor.prune.members.callers import Caller, Callers
from migrate.refactor.prune.members.deletions import (
    Deletion,
    Step,
    Trees,
    holding,
    obstacle,
    start_of,
)
from migrate.refactor.prune.members.unpacking import forwarding, has_other_keys
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.reach.edges import ReachEdge, doubt_at

BY_POSITION = "may be given by its position here"
_BY_KEYWORD = "may get the keyword here"
_FOREIGN = "gets an argument here that other code may get too"


class Argument(NamedTuple):
    """What one call gives a parameter."""

    file: File
    call: int
    slot: int | str | None  # the position or the keyword; None if the call relies on the default
    takers: frozenset[Symbol] = frozenset()  # all the parameters that may get it

    @property
    def value(self) -> int:
        call = self.file.exprs[self.call]
        assert type(call) is Call
        if isinstance(self.slot, int):
            return call.args[self.slot]
        return next((k.value for k in call.keywords if self.slot and k.name == self.slot), OPAQUE)


class _Signature(NamedTuple):
    function: Function
    parameters: tuple[Parameter, ...]  # without the one that is bound
    is_ordered: bool = True  # else the positions are not known

    def taking(self, slot: int | str) -> Parameter | None:
        if isinstance(slot, int):
            ordered = [p for p in self.parameters if p.kind in ("positional", "either")][slot:]
            return next(iter(ordered or [p for p in self.parameters if p.kind == "*"]), None)
        named = (p for p in self.parameters if p.kind in ("either", "keyword", "**"))
        return next((p for p in named if p.name == slot or p.kind == "**"), None)


class Parameters:
    """A field is a parameter of the constructor that is made for its class."""

    def __init__(self, code: Code, callers: Callers, trees: Trees) -> None:
        self._code, self._model, self._callers, self._trees = code, code.model, callers, trees
        self._given = cache(lambda symbol: [*dict.fromkeys(self._find_given(symbol))])

    def function(self, symbol: Symbol) -> Function:
        return Function(self._model.files[symbol.path], symbol.scope)

    def arguments(self, symbol: Symbol) -> list[Argument]:
        return [one for one in self._given(symbol) if isinstance(one, Argument)]

    def unknown_callers(self, symbol: Symbol) -> Iterator[ReachEdge]:
        yield from self._callers.unknown(self.function(symbol))
        yield from self.unclear_calls(symbol)
        seen = {self.function(symbol)}
        for caller in self.unpacking_calls(symbol):
            yield from self._through_unpacking(symbol, caller, seen)

    def unclear_calls(self, symbol: Symbol) -> Iterator[ReachEdge]:
        """The known calls of which it is not clear what they give it, `**` aside."""
        return (one for one in self._given(symbol) if isinstance(one, ReachEdge))

    def unpacking_calls(self, symbol: Symbol) -> list[Caller]:
        """Those that may give it through `**`."""
        silent = (Caller(one.file, one.call) for one in self.arguments(symbol) if one.slot is None)
        return [*filter(_unpacked, silent)]

    def namesakes(self, symbol: Symbol) -> Iterator[Symbol]:
        """In the overloads, stubs and overrides of its function."""
        for other in self._callers.slot(self.function(symbol)):
            if any(parameter.name == symbol.name for parameter in other.body.parameters):
                yield Symbol(other.file.path, other.scope, symbol.name)

    def receiving(self, file: File, read: int) -> Symbol | None:
        """The parameter to which a variable is only passed on, if it is known which."""
        for parent in () if file.bound_to(read) else file.parents(read)[:1]:
            if type(call := file.exprs[parent]) is not Call:
                return self.receiving(file, parent) if hasattr(call, "operands") else None
            slots: list[int | str] = [n for n, one in enumerate(call.args) if one == read]
            slots += [k.name for k in call.keywords if k.value == read and k.name]
            if slots and _first_star(file, call) is None:
                signatures, is_foreign = self._signatures(Caller(file, parent))
                for one in () if is_foreign else signatures:
                    taker = one.taking(slots[0])
                    if taker and taker.kind[0] != "*" and one.function.body.kind == "function":
                        return Symbol(one.function.file.path, one.function.scope, taker.name)
        return None

    def declaration(self, symbol: Symbol) -> Iterator[Step]:
        """The parameter in its `def` and in the docstrings."""
        function, name = self.function(symbol), symbol.name
        file, body = function.file, function.body
        at, nodes = body.bindings[name][0].at, self._trees.of(file)
        parameter = next(p for p in body.parameters if p.name == name)
        if parameter.kind[0] == "*":
            yield doubt_at(file.path, line_of(at), "collects any number of arguments")
        elif parameter is body.parameters[0] and is_bound(function):
            yield doubt_at(file.path, line_of(at), "is given by Python to each call of the method")
        node = nodes.statement(at)
        assert isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        arg = next(one for one in holding(node, at) if isinstance(one, ast.arg))
        ordered = [*node.args.posonlyargs, *node.args.args]
        defaults: dict[ast.arg, ast.expr | None] = {
            **dict(zip(ordered[::-1], node.args.defaults[::-1], strict=False)),
            **dict(zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)),
        }
        if nodes.has_effect(defaults.get(arg)):
            yield doubt_at(file.path, line_of(at), "has a default that may have an effect")
        spans = tuple(map(nodes.span, (arg.annotation, defaults.get(arg))))
        yield Deletion("item", file.path, at, spans)
        yield from nodes.entry(symbol.scope, "parameter", name)
        if body.name == "__init__":
            yield from nodes.entry(file.enclosing(symbol.scope), "parameter", name)

    def deletions(self, symbol: Symbol) -> Iterator[Step]:
        """Of its arguments."""
        for file, index, slot, _ in self.arguments(symbol):
            if slot is None:
                continue
            if frozen := self._code.paths.frozen(file.path):
                reason = f"gets an argument here, in a file that {frozen}"
                yield doubt_at(file.path, file.line(index), reason)
                continue
            nodes = self._trees.of(file)
            if (call := nodes.call(index)) is None:
                yield doubt_at(file.path, file.line(index), "gets an argument here, in a string")
                continue
            keywords = [keyword for keyword in call.keywords if keyword.arg == slot]
            node = call.args[slot] if isinstance(slot, int) else keywords[0]
            if nodes.has_effect(node):
                reason = "gets an argument here whose working out may have an effect"
                for edge in obstacle(self._code, file, index, reason):
                    yield edge._replace(line=node.lineno)
            yield Deletion("item", file.path, start_of(node), (nodes.span(node),))

    def _find_given(self, symbol: Symbol) -> Iterator[Argument | ReachEdge]:
        function = self.function(symbol)
        callers = self._callers.known(function)
        found = [one for caller in callers for one in self._at_call(symbol, caller)]
        yield from found
        is_indirect = any(caller.is_partial or _unpacked(caller) for caller in callers)
        if is_indirect or function.body.kind == "class":
            direct = {(one.file, one.call) for one in found if isinstance(one, Argument)}
            yield from self._by_keyword(symbol, direct, any(one.is_partial for one in callers))

    def _at_call(self, symbol: Symbol, caller: Caller) -> Iterator[Argument | ReachEdge]:
        file, index, shift = caller.file, caller.call, int(caller.is_partial)
        call = file.exprs[index]
        assert type(call) is Call
        signatures, is_foreign = self._signatures(caller)
        star, count = _first_star(file, call), len(call.args) - shift
        if is_foreign and not signatures:
            yield from obstacle(self._code, file, index, "may get an argument here")
        for own in signatures:
            mine = (p for p in own.parameters if symbol in self._symbols(own, p))
            if (parameter := next(mine, None)) is None:
                continue
            place = own.parameters.index(parameter) if parameter.kind != "keyword" else None
            slot: int | str | None = None
            if any(k.name == symbol.name for k in call.keywords) and parameter.kind != "positional":
                slot = symbol.name
            elif place is not None and count and not own.is_ordered:
                yield from obstacle(self._code, file, index, BY_POSITION)
            elif place is not None and star is not None and star - shift <= place:
                yield from obstacle(self._code, file, index, "may be given through `*` here")
            elif place is not None and place < count:
                slot = place
            elif caller.is_partial:
                reason = "may be given by whatever calls the `partial` that is made here"
                yield from obstacle(self._code, file, index, reason)
            takers: set[Symbol] = set()
            for other in signatures if slot is not None else ():
                taker = other.taking(slot or 0)
                if taker is None or taker.kind[0] == "*":
                    is_foreign |= taker is not None and not self._swallows(other, taker, symbol)
                else:
                    takers |= self._symbols(other, taker)
            if is_foreign and slot is not None:
                yield from obstacle(self._code, file, index, _FOREIGN)
            slot = slot + shift if isinstance(slot, int) else slot
            yield Argument(file, index, slot, frozenset(takers))

    def _swallows(self, signature: _Signature, star: Parameter, symbol: Symbol) -> bool:
        """Whether what `*args` or `**kwargs` collects goes nowhere, or only to the parameter."""
        function = signature.function
        if not function.file.reads(star.name, function.scope):
            return True
        target = self._model.keywords.accepted(function, symbol.name)
        return star.kind == "**" and target == Resolution.of(symbol)

    def _symbols(self, signature: _Signature, parameter: Parameter) -> frozenset[Symbol]:
        file, scope = signature.function.file, signature.function.scope
        if signature.function.body.kind == "class":
            return self._model.hierarchy.inherited(Class(file, scope), parameter.name).symbols
        return frozenset([Symbol(file.path, scope, parameter.name)])

    def _signatures(self, caller: Caller) -> tuple[list[_Signature], bool]:
        """The project's functions that a call may run, and whether it may run other code."""
        model, file, call = self._model, caller.file, caller.file.exprs[caller.call]
        assert type(call) is Call
        func = call.args[0] if caller.is_partial else call.func
        values = model.types.value(file, func)
        if values & UNKNOWN or caller.is_partial:
            values = self._callers.inference(file.last_name(func)).value(file, func)
            if values and all(isinstance(value, Function) for value in values):
                return [*map(self._signature, model.calls.functions(values))], False
        if caller.is_partial:
            return [], True
        callees = model.graph.arguments.callees(file, caller.call)
        found = [self._signature(function) for function, _ in callees.functions]
        is_guess = bool(values & UNKNOWN)
        fitting = [one for one in found if not is_guess or _fits(one, file, call)]
        if found and not fitting:
            return [], False
        return fitting, any(callees[1:]) or not found

    def _signature(self, function: Function) -> _Signature:
        file, body = function.file, function.body
        if body.kind != "class":
            return _Signature(function, body.parameters[function.bound and is_bound(function) :])
        cls = Class(file, function.scope)
        names = self._model.calls.fields(cls)
        above = self._model.hierarchy.ancestry(cls).classes
        is_ordered = not any(map(_has_special_fields, above))
        return _Signature(function, tuple(Parameter(n, "either") for n in names), is_ordered)

    def _through_unpacking(
        self, symbol: Symbol, caller: Caller, seen: set[Function]
    ) -> Iterator[ReachEdge]:
        """Where a `**` may hold a name that the code does not spell as a keyword."""
        file, name = caller.file, symbol.name
        for index in _unpacked(caller):
            if (wrapper := forwarding(file, index)) is None:
                if not has_other_keys(file, index, name):
                    yield from obstacle(self._code, file, index, "may be given through `**` here")
            elif wrapper not in seen and all(p.name != name for p in wrapper.body.parameters):
                seen.add(wrapper)
                for edge in self._callers.unknown(wrapper):
                    reason = f"may be given through the `**` parameter, which {edge.reason}"
                    yield edge._replace(reason=reason)
                for outer in self._callers.known(wrapper):
                    is_given = outer.call in outer.file.facts.keywords.get(name, ())
                    if is_given and outer[:2] not in (one[:2] for one in self.arguments(symbol)):
                        yield from obstacle(self._code, outer.file, outer.call, _BY_KEYWORD)
                    yield from self._through_unpacking(symbol, outer, seen)

    def _by_keyword(
        self, symbol: Symbol, direct: set[tuple[File, int]], is_handed_on: bool
    ) -> Iterator[Argument | ReachEdge]:
        """Keywords that get there by way of `**kwargs`, a `partial` or `replace`."""
        model, name = self._model, symbol.name
        for file in model.files.load(model.search.files_containing(name)):
            for index in file.facts.keywords.get(name, ()):
                if (file, index) in direct:
                    continue
                target = model.keywords.target(file, index, name)
                if target.is_doubtful:
                    target = model.interprocedural_keywords.target(file, index, name)
                if symbol in target.symbols and not (target.outside or target.is_doubtful):
                    yield Argument(file, index, name, target.symbols)
                elif (
                    symbol in target.symbols
                    or target.unknown
                    or (target.any_parameter and is_handed_on)
                ):
                    yield from obstacle(self._code, file, index, _BY_KEYWORD)


def is_bound(function: Function) -> bool:
    """Whether a function is a method that is given its object or its class."""
    file = function.file
    is_static = any(file.last_name(one) == "staticmethod" for one in function.body.decorators)
    return file.scopes[file.enclosing(function.scope)].kind == "class" and not is_static


def _first_star(file: File, call: Call) -> int | None:
    given = map(file.expr, call.args)
    return next((n for n, e in enumerate(given) if type(e) is Derived and e.how == "star"), None)


def _fits(signature: _Signature, file: File, call: Call) -> bool:
    last = len(call.args) - 1 if _first_star(file, call) is None else -1
    slots: list[int | str] = [last] if last >= 0 else []
    slots += [keyword.name for keyword in call.keywords if keyword.name]
    return all(map(signature.taking, slots)) or bool(signature.function.body.decorators)


def _has_special_fields(cls: Class) -> bool:
    """Whether some may be left out of the constructor, or be given only by keyword."""
    file, first = cls.file, min((cls.body.first, *cls.body.decorators))
    uses = [*file.facts.keywords.get("kw_only", ()), *file.facts.keywords.get("init", ())]
    uses += [*file.facts.names.get("KW_ONLY", ()), *file.facts.attributes.get("KW_ONLY", ())]
    return any(first <= index < cls.body.last for index in uses)


def _unpacked(caller: Caller) -> list[int]:
    keywords = getattr(caller.file.exprs[caller.call], "keywords", ())
    return [keyword.value for keyword in keywords if keyword.name is None]
