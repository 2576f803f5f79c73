"""Verdicts on definitions, each with its evidence. Only what a question needs is read."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from migrate.findings import Place
from migrate.index.facts import position
from migrate.index.symbols import MODULE_ITSELF, Symbol
from migrate.refactor.prune.reach.edges import ApiNode, Level, ReachEdge, ReachNode
from migrate.refactor.prune.reach.graph import ReachGraph
from migrate.refactor.prune.reach.production import ProductionGraph
from migrate.refactor.prune.reach.solver import Solver
from migrate.references.model import Model
from migrate.workspace.settings import ApiLevel


@dataclass(frozen=True)
class ChainLink:
    """One step of a chain: `symbol` is reached at `place`, from `source` or else by a root."""

    symbol: str
    place: Place
    reason: str
    source: str


@dataclass(frozen=True)
class Verdict:
    level: Level
    chain: tuple[ChainLink, ...]  # from the definition up to a root; empty if it is dead

    @property
    def is_dead(self) -> bool:
        return self.level == Level.DEAD


class Liveness:
    def __init__(
        self,
        model: Model,
        api: ApiLevel | None = None,
        *,
        named: Collection[Symbol] = (),
        ignored: Collection[Symbol] = (),
        retired: Collection[Symbol] = (),
    ) -> None:
        """`named` lose their standing as API. What only `ignored` reach is dead, as they are.

        Only code that names them keeps the `retired`, and no reflection does.
        """
        self.model, self.api = model, api
        self.graph = ReachGraph(model, api, named, ignored, retired)
        self.code = self.graph.code
        self.solver = Solver(self.graph)
        self._production = Solver(ProductionGraph(self.graph, self.solver))

    def level(self, symbol: Symbol) -> Level:
        return self.solver.level(symbol)

    def is_dead(self, node: ReachNode) -> bool:
        return not self.solver.reaches(node, Level.UNPROVEN)

    def is_unreferenced(self, symbol: Symbol) -> bool:
        """Whether only it and dead code refer to it.

        Unlike `is_dead`, this asks nothing of its class, whose chain may cross the project.
        """
        sources = (edge.source for edge in self.graph.edges(symbol, Level.UNPROVEN))
        return all(s is not None and (s == symbol or self.is_dead(s)) for s in sources)

    def verdict(self, symbol: Symbol, *, shortest: bool = False) -> Verdict:
        if self.is_dead(symbol):
            return Verdict(Level.DEAD, ())
        level = self.level(symbol)
        # The shortest chain through a doubt would take the doubts about all that is near.
        is_short = shortest and level > Level.UNPROVEN
        steps = self.solver.shortest_chain(symbol) if is_short else [*self.solver.steps(symbol)]
        # A member may be surely used, and still be in doubt because its class is.
        if all(edge.level > level for _, edge in steps):
            outer = (self.graph.container(node) for node, _ in steps)
            weakest = next(
                (n, c) for n, c in enumerate(outer) if c is not None and self.level(c) == level
            )
            member = steps[weakest[0]][0]
            assert isinstance(member, Symbol)
            inside = ChainLink(
                self.describe(member),
                self.model.place_of(member),
                "is a member",
                self.describe(weakest[1]),
            )
            above = self.verdict(weakest[1], shortest=shortest).chain
            return Verdict(level, (*self._links(steps[: weakest[0]]), inside, *above))
        return Verdict(level, tuple(self._links(steps)))

    def doubt(self, symbol: Symbol) -> tuple[ReachNode, ReachEdge]:
        """The first weak link of an unproven definition's chain."""
        for node, edge in self.solver.steps(symbol):
            if edge.level == Level.UNPROVEN:
                return node, edge
            outer = self.graph.container(node)
            if outer is not None and self.level(outer) == Level.UNPROVEN:
                return self.doubt(outer)
        raise AssertionError(symbol)

    def doubt_beside_tests(self, symbol: Symbol) -> ChainLink | None:
        """What else could reach a definition, if only tests surely do."""
        node: ReachNode | None = symbol
        if self.level(symbol) == Level.TESTED and self._production.reaches(symbol, Level.UNPROVEN):
            while node is not None:
                steps = [*self._production.steps(node)]
                if weak := [step for step in steps if step[1].level == Level.UNPROVEN]:
                    return self._links(weak[:1])[0]
                outer = filter(None, (self.graph.container(one) for one, _ in steps))
                node = next((one for one in outer if self.level(one) < Level.LIVE), None)
        return None

    def is_api(self, symbol: Symbol) -> bool:
        """Whether outside code may name a definition, directly or as it is exported."""
        if symbol.scope == MODULE_ITSELF:
            return self.graph.api_reach.is_api_module(symbol.path)
        if symbol.scope:
            edges = self.graph.api_reach.standing(symbol, 0)
            if self.code.is_local(symbol):
                members = self.graph.members
                edges = members.callers.standing(members.parameters.function(symbol))
            return any(not h.source or self.solver.reaches(h.source, Level.LIVE) for h in edges)
        return any(map(self.graph.api_reach.export, self.graph.uses.aliases(symbol)))

    def edges(self, symbol: Symbol) -> list[ReachEdge]:
        """Every edge to a definition, whether or not it counts."""
        return list(self.graph.edges(symbol, Level.UNPROVEN))

    def describe(self, node: ReachNode) -> str:
        return self.model.describe(node.symbol if isinstance(node, ApiNode) else node)

    def qualified(self, symbol: Symbol) -> tuple[str, ...]:
        """A definition's path and names, which stay the same from one version to the next."""
        if symbol.scope == MODULE_ITSELF:
            return (symbol.path,)
        return symbol.path, *self.model.files[symbol.path].owner(symbol.scope), symbol.name

    def place(self, edge: ReachEdge) -> Place:
        return (
            self.model.place(edge.path, position(edge.line, 0)) if edge.line else Place(edge.path)
        )

    def _links(self, steps: list[tuple[ReachNode, ReachEdge]]) -> list[ChainLink]:
        """Imports only pass a name on, so each is folded into the step that uses it."""
        links: list[ChainLink] = []
        for node, edge in steps:
            source = "" if edge.source is None else self.describe(edge.source)
            symbol = node.symbol if isinstance(node, ApiNode) else node
            is_import = symbol.scope == 0 and self.code.outline(symbol.path).is_import(symbol)
            name = links.pop().symbol if links and is_import else self.describe(node)
            links.append(ChainLink(name, self.place(edge), edge.reason, source))
        return links
