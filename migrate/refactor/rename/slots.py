"""Strings that seem to refer to a name only because of their neighbours in a dict or a row.

Flow knows that a string is some value of a dict, but not under which key. In
`{"method": "stop", "label": "run"}` it takes both to wherever `spec["method"]` goes.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from migrate.flow.graph import Step, Use
from migrate.index.facts import (
    SCALAR,
    SLICE,
    Attribute,
    Call,
    ContainerLiteral,
    Derived,
    Mapping,
    Subscript,
    children,
    column_of,
    integer_of,
    line_of,
)
from migrate.index.file import File
from migrate.index.symbols import Occurrence
from migrate.references.dotted import path_target
from migrate.references.model import Model

_MAX_STEPS = 1500
_MAX_DEPTH = 6  # of calls entered, and of containers
_NAMES = re.compile(r"[\w,.\s]+")
_NUMBERS = re.compile(r"\[(-?\d+)?( *: *(-?\d+)?)?\]")


class _Key(NamedTuple):
    spelled: str  # a literal has its quotes
    beside: frozenset[str] = frozenset()  # the other keys that the dict is written with


class _Position(NamedTuple):
    number: int
    length: int


class _Word(NamedTuple):
    text: str
    name: str
    earlier: int  # how often the text has the name before this place

    def position(self, split: Step) -> _Position | None:
        """In the list that a call of `split` makes."""
        given = [split.file.text(arg) for arg in getattr(split.file.exprs[split.expr], "args", ())]
        if len(given) > 1 or not all(given):
            return None
        words = self.text.split(given[0] if given else None)
        own = [n for n, word in enumerate(words) for _ in re.findall(rf"\b{self.name}\b", word)]
        return _Position(own[self.earlier], len(words)) if self.earlier < len(own) else None


_Slots = tuple[_Key | _Position | None, ...]  # one for each level of a step's `wrap`


class Bystander(NamedTuple):
    uses: list[Use]  # what is done with the string itself
    is_sure: bool  # that it is data; a list may be put in another order, and a trail may be lost


def bystander(model: Model, one: Occurrence) -> Bystander | None:
    """None unless the string refers to something only by way of a slot that is not its own."""
    file = model.files[one.path]
    text = (file.text(one.expr) or "") if one.role == "text" else ""
    if not _NAMES.fullmatch(text) or not one.target.symbols:
        return None
    others = model.references(one.name) if text != one.name else []
    earlier = sum((o.path, o.expr) == (one.path, one.expr) and o.at < one.at for o in others)
    trail = _Trail(model, Step(file, one.expr), _Word(text, one.name, earlier))
    if not trail.wrong_turns or _refers(model, trail.uses, one.name):
        return None
    if not _refers(model, model.strings.flow.uses(trail.wrong_turns), one.name):
        return None
    is_path = "." in text and path_target(model, file, one.expr, one.name, text.find(one.name))
    if is_path or "__getattr__" in file.scopes[0].bindings:  # it refers wherever it goes
        return None
    if any("key" in step.wrap for step in trail.wrong_turns):
        # In `{"small": {"size": 1}, "large": {"size": 9}}`, an entry that is never picked by name
        # is one more of the same. Otherwise the code that asks for the key may have to stay too.
        return Bystander(trail.uses, False) if trail.is_picked else None
    return Bystander(trail.uses, trail.is_sure)


def own_uses(model: Model, start: Step) -> list[Use]:
    """What is done with a string, less what is done only with its neighbours."""
    return _Trail(model, start).uses


def _refers(model: Model, uses: list[Use], name: str) -> bool:
    targets = (model.strings.of_use(use, name).target for use in uses)
    return any(target.symbols or target.is_doubtful for target in targets)


class _Trail:
    """Where a string goes if it only comes out of a container where it went in."""

    def __init__(self, model: Model, start: Step, word: _Word | None = None) -> None:
        self._model = model
        self.uses: list[Use] = []
        self.wrong_turns: list[Step] = []
        self.is_sure = True
        self.is_picked = False  # whether some code asks for its own slot
        states: list[tuple[Step, _Slots]] = [(start, ())]
        seen = set(states)
        for step, slots in islice(states, _MAX_STEPS):  # the list grows meanwhile
            for onward in model.strings.flow.onward(step):
                if isinstance(onward, Use):
                    self.uses.append(onward)
                    self.is_sure &= onward.how != "lost"
                elif max(len(onward.wrap), len(onward.calls)) > _MAX_DEPTH:
                    self.is_sure = False
                elif self._may_take(step, slots, onward):
                    carried = _carried(step, slots, onward)
                    if word and not step.wrap and onward.file.last_name(onward.expr) == "split":
                        carried = (word.position(onward),) if onward.wrap else ()
                    if (state := (onward, carried)) not in seen:
                        seen.add(state)
                        states.append(state)
        self.is_sure &= len(states) <= _MAX_STEPS

    def _may_take(self, step: Step, slots: _Slots, onward: Step) -> bool:
        if not slots or len(onward.wrap) > len(step.wrap) or onward.file is not step.file:
            return True
        match slots[0]:
            case _Key(spelled=spelled, beside=beside) if asked := self._key_asked(step, onward):
                are_literals = _is_literal(asked) and _is_literal(spelled)
                is_other = asked != spelled and (are_literals or asked in beside)
                self.is_picked |= asked == spelled
            case _Position(number=number, length=length):
                positions = self._positions_asked(step, onward.expr, length)
                is_other = positions is not None and number not in positions
                self.is_picked |= [*(positions or ())] == [number]
                self.is_sure &= not is_other
            case _:
                is_other = False
        if is_other:
            self.wrong_turns.append(onward)
        return not is_other

    def _key_asked(self, step: Step, onward: Step) -> str:
        file, key = step.file, _key_of(step, onward)
        name = file.path_of(key) if key is not None and step.calls else ""
        scope = file.scope_of(onward.expr)
        if [binding.kind for binding in file.scopes[scope].bindings.get(name, ())] != ["parameter"]:
            return _spelled(file, key)
        caller, call = step.calls[-1]  # as in `field(spec, "method")`
        for argument in children(caller.exprs[call])[1:]:
            for function, parameter in self._model.calls.receiving(caller, call, argument):
                if (function.file, function.scope, parameter) == (file, scope, name):
                    return _spelled(caller, argument)
        return ""

    def _positions_asked(self, step: Step, taker: int, length: int) -> Sequence[int] | None:
        file, every = step.file, range(length)
        match file.exprs[taker]:
            case Derived(how="part", value=step.expr, index=index):
                return [index % length]
            case Derived(how="element", value=step.expr, index=start, stop=stop):
                return every[start : stop or None]
            case Subscript(value=step.expr, index=index) if (n := integer_of(index)) is not None:
                return [n % length]
            case Subscript(value=step.expr, index=index, at=at) if index in (SCALAR, SLICE):
                source = self._model.files.source(file.path)  # the facts keep no such numbers
                start = source.offset(line_of(at), column_of(at)) + len(file.path_of(step.expr))
                if found := _NUMBERS.match(source.code, start):
                    first, last = (int(n) if n else None for n in (found[1], found[3]))
                    return every[first:last] if found[2] else every[first:][:1]
        return None


def _carried(step: Step, slots: _Slots, onward: Step) -> _Slots:
    """The slots after a step. The inner levels that it leaves alone keep theirs."""
    if onward.wrap == step.wrap:
        taker = onward.file.exprs[onward.expr]
        is_cut = slots and type(taker) is Subscript and taker.index == SLICE
        return (None, *slots[1:]) if is_cut else slots
    if onward.wrap[1:] == step.wrap:
        return (_slot_filled(step, onward), *slots)
    if onward.wrap == step.wrap[1:]:
        return slots[1:]
    inner = step.wrap[1:]
    kept = slots[1:] if inner and onward.wrap[-len(inner) :] == inner else ()
    return (*[None] * (len(onward.wrap) - len(kept)), *kept)


def _slot_filled(step: Step, onward: Step) -> _Key | _Position | None:
    file, held = step.file, step.expr
    parents = file.parents(held)
    if len(parents) != 1 or onward.file is not file or onward.wrap[0] == "key":
        return None
    is_made = onward.expr == parents[0]
    match file.exprs[parents[0]]:
        case Mapping(keys=keys, values=values) if is_made and values.count(held) == 1:
            spelled = [_spelled(file, key) for key in keys]
            own = spelled[values.index(held)]
            return _Key(own, frozenset(spelled)) if own else None
        case Call(keywords=keywords) if is_made and onward.wrap[0] == "value":
            return next((_Key(repr(k.name)) for k in keywords if k.value == held and k.name), None)
        case Subscript(index=index, stored=stored) if stored == held and onward.wrap[0] == "value":
            return _Key(own) if (own := _spelled(file, index)) else None
        case ContainerLiteral(kind="list" | "tuple", items=items) if is_made and len(items) > 1:
            is_spread = any(type(file.expr(item)) is Derived for item in items)
            return None if is_spread else _Position(items.index(held), len(items))
    return None


def _key_of(step: Step, onward: Step) -> int | None:
    file = step.file
    match file.exprs[onward.expr] if onward.wrap == step.wrap[1:] else None:
        case Subscript(value=step.expr, index=index):
            return index
        case Call(func=func, args=[key, *_]):
            method = file.expr(func)
            is_own = type(method) is Attribute and method.value == step.expr
            return key if is_own else None
    return None


def _spelled(file: File, key: int | None) -> str:
    """A key that is a literal or a constant, else nothing."""
    if (text := file.text(key)) is not None:
        return repr(text)
    path = "" if key is None else file.path_of(key)
    return path if path.rpartition(".")[2].isupper() else ""


def _is_literal(spelled: str) -> bool:
    return spelled[0] in "'\""
