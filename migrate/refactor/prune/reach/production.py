"""The graph without the tests: whether anything else could reach what tests do."""

from __future__ import annotations

from collections.abc import Iterator

from migrate.refactor.prune.reach.edges import Level, ReachEdge, ReachNode
from migrate.refactor.prune.reach.graph import ReachGraph
from migrate.refactor.prune.reach.solver import Solver


class ProductionGraph:
    """What is live counts as a root, so a search goes no further than the doubt."""

    def __init__(self, graph: ReachGraph, whole: Solver) -> None:
        self._graph, self._whole = graph, whole

    def container(self, node: ReachNode) -> ReachNode | None:
        return self._unless_live(self._graph.container(node))

    def edges(self, node: ReachNode, level: Level) -> Iterator[ReachEdge]:
        for edge in self._graph.edges(node, level):
            if edge.level != Level.TESTED and not self._graph.code.paths.is_test(edge.path):
                yield edge._replace(source=self._unless_live(edge.source))

    def _unless_live(self, node: ReachNode | None) -> ReachNode | None:
        return None if node is None or self._whole.reaches(node, Level.LIVE) else node
