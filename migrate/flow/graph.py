"""The flow graph, and the one search of it. Edges are made when first asked for, and then kept."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from migrate.flow.arguments import Arguments
from migrate.flow.edges import Edges
from migrate.flow.nodes import (
    CallSite,
    Edge,
    Escape,
    KeywordName,
    Mutation,
    Node,
    Outcome,
    Return,
    Sink,
    Slice,
    Spelling,
    Trail,
    Variable,
    Vertex,
)
from migrate.flow.sites import Sites
from migrate.flow.variables import Variables
from migrate.index.file import File
from migrate.infer.program import Program

# Past any of these, the value escapes. None counts files, or text that is not code.
MAX_VERTICES = 3000  # in one search
MAX_READS = 1000  # of one attribute's name
_MAX_GUESSED_READS = 100  # the same after a guess, where guessing is bounded
_MAX_DEPTH = 6  # of containers
_MAX_DERIVATIONS = 8  # of one string from another
# Past this many calls the oldest is forgotten, and a result may go back to any caller.
_MAX_CALLS = 4

Refutes = Callable[[Edge], bool]

_FORGOTTEN = None
_Calls = tuple[CallSite | None, ...]


class _State(NamedTuple):
    trail: Trail
    calls: _Calls = ()
    is_definite: bool = True
    text: Spelling | None = None
    derivations: int = 0


class FlowGraph:
    def __init__(
        self,
        program: Program,
        sites: Sites,
        max_vertices: int = MAX_VERTICES,
        max_reads: int = MAX_READS,
        max_guessing: int | None = None,
    ) -> None:
        """With `max_guessing`, guesses are followed only so many steps into a search, and once
        the value is past some bound, only within the files that it has got to."""
        self.max_vertices, self.max_guessing = max_vertices, max_guessing
        self.arguments, self.variables = Arguments(program), Variables(program, sites, max_reads)
        self._edges = [Edges(program, sites, self.arguments, is_text=one) for one in (False, True)]
        self._outcomes: dict[tuple[Vertex, bool], list[Outcome]] = {}
        self._slices: dict[object, Slice] = {}

    def forward(
        self,
        starts: Iterable[Vertex | Outcome],
        text: Spelling | None = None,
        *,
        until_escape: bool = False,
        is_definite: bool = False,
        refutes: Refutes | None = None,
    ) -> Slice:
        """All that may happen to a value: an object, or a string if its `text` is given.

        With `until_escape`, the search ends at the first escape. With `is_definite`, it
        follows no guess; else all but those that `refutes` rules out.
        """
        key = tuple(starts), text, until_escape, is_definite, refutes
        if key not in self._slices:
            search = _Search(self, until_escape, refutes)
            self._slices[key] = search.run(key[0], text, is_definite)
        return self._slices[key]

    def outcomes(self, vertex: Vertex, is_text: bool) -> list[Outcome]:
        key = vertex, is_text
        if (found := self._outcomes.get(key)) is None:
            found = self._outcomes[key] = list(self._leaving(vertex, is_text))
        return found

    def _leaving(self, vertex: Vertex, is_text: bool) -> Iterator[Outcome]:
        match vertex:
            case Node():
                return self._edges[is_text].of_node(vertex)
            case Mutation():
                return self.variables.of_mutation(vertex)
            case Variable():
                return self.variables.of_variable(vertex, is_text=is_text)
            case Return():
                return self.variables.of_return(vertex, is_text=is_text)
            case KeywordName():
                return self.arguments.of_keyword_name(vertex)


class _Search:
    """Breadth first. Guesses wait for what is definite, and other files for what is at hand."""

    def __init__(self, graph: FlowGraph, until_escape: bool, refutes: Refutes | None) -> None:
        self._refutes = refutes
        self._graph, self._until_escape = graph, until_escape
        self._steps = 0
        self._files: set[File | None] | None = None  # to which guesses are kept
        self._near: deque[_State] = deque()
        self._far: deque[_State] = deque()
        self._guessed: deque[_State] = deque()
        self._seen: dict[tuple[Vertex, _Calls, Spelling | None], bool] = {}
        self._sinks: dict[tuple[Sink, Spelling | None], Sink] = {}
        self._escapes: dict[tuple[Escape, Spelling | None], Escape] = {}

    def run(
        self, starts: Iterable[Vertex | Outcome], text: Spelling | None, is_definite: bool
    ) -> Slice:
        for start in starts:
            if isinstance(start, Escape):
                self._escapes[start, text] = start._replace(text=text)
            elif isinstance(start, Edge):
                calls = (start.enters,) if start.enters else ()
                self._push(_State(Trail(start.to, None), calls, start.is_definite, text))
            elif not isinstance(start, Sink):
                self._push(_State(Trail(start, None), text=text))
        while queue := self._near or self._far or self._guessed:
            if (self._until_escape and self._escapes) or (is_definite and queue is self._guessed):
                break
            if queue is self._guessed and text and any(one == text for _, one in self._escapes):
                break  # a string that has escaped as it is may be anywhere already
            guessing = self._graph.max_guessing if queue is self._guessed else None
            if self._steps >= (guessing or self._graph.max_vertices):
                self._give_up(queue[0], "more places than a search follows")
                break
            if guessing and self._strays(queue[0].trail.vertex):
                queue.popleft()
                continue
            if guessing and self._fans_out(queue[0].trail.vertex):
                self._give_up(queue.popleft(), "a name that too much code reads")
                continue
            self._visit(queue.popleft())
        return Slice(tuple(self._sinks.values()), tuple(self._escapes.values()))

    def _fans_out(self, vertex: Vertex) -> bool:
        """Whether a guess gets to a member of so common a name that more would be noise."""
        if type(vertex) is Return:
            name = vertex.function.body.name
        else:
            name = vertex.name if type(vertex) is Variable else ""
        return name.isidentifier() and self._graph.variables.has_many_reads(
            name, _MAX_GUESSED_READS
        )

    def _strays(self, vertex: Vertex) -> bool:
        """Whether a guess leaves the files that are known to get a value which is lost already."""
        if self._files is None:
            is_lost = any(escape.is_past_bound for escape in self._escapes.values())
            self._files = {sink.file for sink in self._sinks.values()} if is_lost else set()
        return bool(self._files) and getattr(vertex, "file", None) not in self._files

    def _visit(self, state: _State) -> None:
        trail, _, is_definite, text, _ = state
        outcomes = self._graph.outcomes(trail.vertex, text is not None)
        # A sure dead end is free, so plain uses of a value cannot crowd out the one that matters.
        self._steps += not is_definite or Edge in map(type, outcomes)
        for one in outcomes:
            if type(one) is Edge:
                if one.is_definite or not (self._refutes and self._refutes(one)):
                    self._follow(state, one)
            elif type(one) is Sink:
                if (one, text) not in self._sinks:
                    self._sinks[one, text] = Sink(*one[:5], is_definite, text, trail)
            elif type(one) is Escape:
                is_cut_off = one.is_past_bound and is_definite
                if is_cut_off or (one, text) not in self._escapes:
                    found = Escape(*one[:5], text, trail, one.is_past_bound, is_cut_off)
                    self._escapes[one, text] = found

    def _follow(self, state: _State, edge: Edge) -> None:
        trail, calls, is_definite, text, derivations = state
        vertex, is_definite = edge.to, is_definite and edge.is_definite
        if edge.enters:
            calls = (*calls, edge.enters)
            if len(calls) > _MAX_CALLS:
                calls = (_FORGOTTEN, *calls[1 - _MAX_CALLS :])
        elif type(vertex) is Return and calls:
            site, function = calls[-1], vertex.function
            if site is _FORGOTTEN:
                is_definite = False
            elif (site.callee.file, site.callee.scope) == (function.file, function.scope):
                if site.call < 0:
                    return
                vertex, calls = Node(site.file, site.call, vertex.path), calls[:-1]
        if type(vertex) is Variable or type(vertex) is Return:
            calls = ()
        if (
            edge.derive is None
            or text is None
            or isinstance(vertex, Variable | Return | KeywordName)
        ):
            self._push(_State(Trail(vertex, trail), calls, is_definite, text, derivations))
            return
        for outer, made in edge.derive(text):
            if made.before != made.after:
                inside = type(vertex)(vertex.file, vertex.expr, (*outer, *vertex.path))
                count = derivations + (made != text)
                self._push(_State(Trail(inside, trail), calls, is_definite, made, count))

    def _push(self, state: _State) -> None:
        vertex = state.trail.vertex
        key = vertex, state.calls, state.text
        if key in self._seen and (self._seen[key] or not state.is_definite):
            return
        self._seen[key] = state.is_definite
        if len(getattr(vertex, "path", ())) > _MAX_DEPTH:
            self._give_up(state, "more containers than a search follows")
        elif state.derivations > _MAX_DERIVATIONS:
            self._give_up(state, "more operations than a search follows")
        elif not state.is_definite:
            self._guessed.append(state)
        else:
            (self._near if type(vertex) is Node else self._far).append(state)

    def _give_up(self, state: _State, reason: str) -> None:
        trail = state.trail
        while isinstance(trail.vertex, Variable | Return) and trail.previous:
            trail = trail.previous
        vertex = trail.vertex
        if isinstance(vertex, Variable):
            file, expr = self._graph.variables.somewhere(vertex.name, vertex.symbols)
        elif isinstance(vertex, Return):
            file, expr = vertex.function.file, vertex.function.body.first
        else:
            file, expr = vertex.file, vertex.expr
        escape = Escape(reason, file, expr, getattr(vertex, "path", ()), is_past_bound=True)
        self._escapes[escape, state.text] = escape._replace(
            text=state.text, trail=trail, is_cut_off=state.is_definite
        )
