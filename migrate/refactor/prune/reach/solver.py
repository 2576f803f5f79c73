"""Reachability, searched backwards from a question, so that it reads only what it needs."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Protocol

from migrate.refactor.prune.reach.edges import Level, ReachEdge, ReachNode

_UNTRIED = max(Level) + 1
Conclusions = tuple[list[tuple[ReachNode, Level, ReachEdge]], dict[ReachNode, Level]]


class Searchable(Protocol):
    def container(self, node: ReachNode) -> ReachNode | None:
        """What must be reached too: a method is no more alive than its class."""

    def edges(self, node: ReachNode, level: Level) -> Iterator[ReachEdge]:
        """At least the edges to a node that have this level."""


class Solver:
    def __init__(self, graph: Searchable) -> None:
        self._graph = graph
        self._reached: dict[ReachNode, Level] = {}  # at this level at least
        self._missed: dict[ReachNode, Level] = {}  # below this level, if at all
        self._by: dict[ReachNode, ReachEdge] = {}

    def conclusions(self) -> Conclusions:
        reached = [(n, level, self._by[n]) for n, level in self._reached.items()]
        return reached, self._missed

    def adopt(self, conclusions: Conclusions) -> None:
        """Take over what another solver of the same graph has found."""
        reached, missed = conclusions
        for node, level, edge in reached:
            if level > self._reached.get(node, 0):  # never at the same, which could close a loop
                self._reached[node], self._by[node] = level, edge
        for node, level in missed.items():
            self._missed[node] = min(level, self._missed.get(node, level))

    def level(self, node: ReachNode) -> Level:
        for level in (Level.LIVE, Level.TESTED, Level.UNPROVEN):
            if self.reaches(node, level):
                return level
        return Level.DEAD

    def reaches(self, node: ReachNode, level: Level) -> bool:
        if self._reached.get(node, 0) >= level:
            return True
        if self._missed.get(node, _UNTRIED) > level:
            self._search(node, level)
        return self._reached.get(node, 0) >= level

    def steps(self, node: ReachNode) -> Iterator[tuple[ReachNode, ReachEdge]]:
        """Some strongest chain from a reached node up to a root."""
        self.level(node)
        at: ReachNode | None = node
        while at is not None:
            yield at, self._by[at]
            at = self._by[at].source

    def shortest_chain(self, node: ReachNode) -> list[tuple[ReachNode, ReachEdge]]:
        """The same, with the fewest steps. This may read much more of the project."""
        level = self.level(node)
        queue: deque[list[tuple[ReachNode, ReachEdge]]] = deque([[]])
        seen = {node}
        while True:
            steps = queue.popleft()
            at = steps[-1][1].source if steps else node
            assert at is not None
            container = self._graph.container(at)
            if container is not None and not self.reaches(container, level):
                continue
            for edge in self._graph.edges(at, level):
                if edge.level >= level and edge.source not in seen:
                    if edge.source is None:
                        return [*steps, (at, edge)]
                    seen.add(edge.source)
                    queue.append([*steps, (at, edge)])

    def _search(self, goal: ReachNode, level: Level) -> None:
        """Depth first. A node waits on its open sources, and is woken if one is reached."""
        graph, reached, missed = self._graph, self._reached, self._missed
        opened = {goal: graph.edges(goal, level)}
        waiting: defaultdict[ReachNode, list[tuple[ReachNode, ReachEdge | None]]] = defaultdict(
            list
        )
        stack = [goal]

        def wait(node: ReachNode, edge: ReachEdge | None, on: ReachNode) -> None:
            if missed.get(on, _UNTRIED) > level:
                waiting[on].append((node, edge))
                if on not in opened:
                    opened[on] = graph.edges(on, level)
                    stack.append(on)

        def mark(node: ReachNode, edge: ReachEdge) -> None:
            pending: list[tuple[ReachNode, ReachEdge | None]] = [(node, edge)]
            for one, by in pending:
                if by is None:
                    stack.append(one)  # its container is reached, so its own edges count now
                elif reached.get(one, 0) < level:
                    needs = (by.source, graph.container(one))
                    reached[one] = min((by.level, *(reached[n] for n in needs if n is not None)))
                    self._by[one] = by
                    pending += waiting.pop(one, ())

        while stack and reached.get(goal, 0) < level:
            node = stack[-1]
            if reached.get(node, 0) >= level:
                stack.pop()
            elif (outer := graph.container(node)) is not None and reached.get(outer, 0) < level:
                wait(stack.pop(), None, outer)
            elif (edge := next(opened[node], None)) is None:
                stack.pop()
            elif edge.level >= level:
                if edge.source is None or reached.get(edge.source, 0) >= level:
                    mark(node, edge)
                else:
                    wait(node, edge, edge.source)
        undecided = {node for node in stack if reached.get(node, 0) < level}
        pending = list(undecided)
        for node in pending:
            fresh = {other for other, _ in waiting.get(node, ())} - undecided
            undecided |= fresh
            pending += fresh
        for node in opened:
            if node not in undecided and reached.get(node, 0) < level:
                missed[node] = level
