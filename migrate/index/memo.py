"""Cached answers to questions that may depend on themselves.

Each answer is the one that its question would get if it were the first to be asked. A question
that comes round to itself gets an assumption, so what is worked out inside a cycle holds only until
the cycle is left. Cycles are found as in Tarjan's algorithm for strongly connected components.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

_Arguments = ParamSpec("_Arguments")
_Answer = TypeVar("_Answer")
_Question = tuple[Any, ...]  # a function, and its arguments
_Cycles = frozenset[frozenset[_Question]]
# By arguments: the answer, the longest chain of questions below it, and the cycles it rests on.
_Settled = dict[tuple[Any, ...], tuple[Any, int, _Cycles]]

_MAX_DEPTH = 400
_NO_CYCLES: _Cycles = frozenset()
_UNDER_WAY = object()
_NOTHING_ASSUMED = 1 << 60


class Memo:
    def __init__(self) -> None:
        # Those under way, and those that rest on one under way; each with its place in this table.
        self._unsettled: dict[_Question, tuple[Any, int]] = {}
        self._cyclic: set[_Question] = set()
        self._reentered: list[_Question] = []  # under way, and part of a known cycle
        self._depth = 0
        # Of the innermost question so far.
        self._assumed, self._height, self._cycles = _NOTHING_ASSUMED, 0, _NO_CYCLES

    def cached(
        self,
        work: Callable[_Arguments, _Answer],
        assume: Callable[..., _Answer] | None = None,
        *,
        is_bounded: bool = False,
    ) -> Callable[_Arguments, _Answer]:
        """`assume` answers a question that is under way; without it, the work is done again.

        With `is_bounded` it also answers one that is nested too deeply, and must then be a doubt.
        """
        settled: _Settled = {}
        stand_in: Callable[..., Any] = assume or work
        unsettled, function = self._unsettled, id(work)  # quick to hash

        def ask(*arguments: Any) -> Any:
            if known := settled.get(arguments):
                answer, height, cycles = known
                fits = self._depth + height <= _MAX_DEPTH or not self._depth
                if fits and not (cycles and self._reentered and self._is_inside(cycles)):
                    if height > self._height:
                        self._height = height
                    if cycles and self._depth and not cycles <= self._cycles:
                        self._cycles = self._cycles | cycles if self._cycles else cycles
                    return answer
            question = function, arguments
            if question in unsettled:
                answer, place = unsettled[question]
                self._assumed = min(self._assumed, place)
                return stand_in(*arguments) if answer is _UNDER_WAY else answer
            if is_bounded and self._depth >= _MAX_DEPTH:
                self._assumed, self._height = 0, _MAX_DEPTH
                return stand_in(*arguments)
            return self._work_out(question, work, settled)

        return cast("Callable[_Arguments, _Answer]", ask)

    def _is_inside(self, cycles: _Cycles) -> bool:
        return any(not cycle.isdisjoint(self._reentered) for cycle in cycles)

    def _work_out(self, question: _Question, work: Callable[..., Any], settled: _Settled) -> Any:
        unsettled, is_cyclic = self._unsettled, question in self._cyclic
        place = len(unsettled)
        outer_assumed, outer_height = self._assumed, self._height
        outer_cycles = self._cycles if place else _NO_CYCLES
        self._assumed, self._height, self._cycles = _NOTHING_ASSUMED, 0, _NO_CYCLES
        unsettled[question] = _UNDER_WAY, place
        if is_cyclic:
            self._reentered.append(question)
        self._depth += 1
        try:
            answer = work(*question[1])
        except BaseException:
            self._drop_from(place)
            self._assumed, self._height, self._cycles = outer_assumed, outer_height, outer_cycles
            raise
        finally:
            self._depth -= 1
            if is_cyclic:
                self._reentered.pop()
        height, cycles = self._height + 1, self._cycles
        if self._assumed < place:
            unsettled[question] = answer, place
            self._assumed = min(self._assumed, outer_assumed)
        else:
            if self._assumed == _NOTHING_ASSUMED:
                unsettled.popitem()
            else:
                cycles |= {cycle := self._drop_from(place)}
                self._cyclic |= cycle
            settled[question[1]] = answer, height, cycles
            self._assumed = outer_assumed
        self._height = height if height > outer_height else outer_height
        self._cycles = cycles if outer_cycles <= cycles else outer_cycles | cycles
        return answer

    def _drop_from(self, place: int) -> frozenset[_Question]:
        return frozenset(self._unsettled.popitem()[0] for _ in range(len(self._unsettled) - place))
