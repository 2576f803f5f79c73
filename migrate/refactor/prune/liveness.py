"""Verdicts on definitions, each with its evidence. Only what a question needs is read."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from migrate.findings import Place
from migrate.index.facts import Import, position
from migrate.index.symbols import MODULE_ITSELF, Symbol
from migrate.refactor.prune.evidence import Exposed, Hold, Level, Node
from migrate.refactor.prune.graph import Graph
from migrate.refactor.prune.solver import Solver
from migrate.references.model import Model
from migrate.workspace.settings import ApiLevel


@dataclass(frozen=True)
class Link:
    """One step of a chain: `symbol` is held at `place`, by `holder` or else by a root."""

    symbol: str
    place: Place
    reason: str
    holder: str


@dataclass(frozen=True)
class Verdict:
    level: Level
    chain: tuple[Link, ...]  # from the definition up to a root; empty if it is dead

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
    ) -> None:
        """`named` lose their standing as API. What only `ignored` reach is dead, as they are."""
        self.model = model
        self.graph = Graph(model, api, named, ignored)
        self.code = self.graph.code
        self.solver = Solver(self.graph)

    def level(self, symbol: Symbol) -> Level:
        return self.solver.level(symbol)

    def is_dead(self, node: Node) -> bool:
        return not self.solver.reaches(node, Level.UNPROVEN)

    def is_unheld(self, symbol: Symbol, dead: Collection[Symbol] = ()) -> bool:
        """Whether only it and dead code hold it. Unlike `is_dead`, this asks nothing of its class,
        whose chain up to a root may lead through much of the project.
        """
        sources = (hold.source for hold in self.graph.holds(symbol, Level.UNPROVEN))
        return all(s is not None and (s == symbol or s in dead or self.is_dead(s)) for s in sources)

    def verdict(self, symbol: Symbol, *, shortest: bool = False) -> Verdict:
        if self.is_dead(symbol):
            return Verdict(Level.DEAD, ())
        level = self.level(symbol)
        steps = self.solver.shortest_chain(symbol) if shortest else [*self.solver.steps(symbol)]
        # A member may be firmly held, and still be in doubt because its class is.
        if all(hold.level > level for _, hold in steps):
            outer = (self.graph.container(node) for node, _ in steps)
            weakest = next(
                (n, c) for n, c in enumerate(outer) if c is not None and self.level(c) == level
            )
            member = steps[weakest[0]][0]
            assert isinstance(member, Symbol)
            inside = Link(
                self.describe(member),
                self.model.place_of(member),
                "is a member",
                self.describe(weakest[1]),
            )
            above = self.verdict(weakest[1], shortest=shortest).chain
            return Verdict(level, (*self._links(steps[: weakest[0]]), inside, *above))
        return Verdict(level, tuple(self._links(steps)))

    def doubt(self, symbol: Symbol) -> tuple[Node, Hold]:
        """The first weak link of an unproven definition's chain."""
        for node, hold in self.solver.steps(symbol):
            if hold.level == Level.UNPROVEN:
                return node, hold
            outer = self.graph.container(node)
            if outer is not None and self.level(outer) == Level.UNPROVEN:
                return self.doubt(outer)
        raise AssertionError(symbol)

    def is_api(self, symbol: Symbol) -> bool:
        """Whether outside code may name a definition, directly or as it is exported."""
        if symbol.scope == MODULE_ITSELF:
            return self.graph.exposure.is_api_module(symbol.path)
        if symbol.scope:
            holds = self.graph.exposure.standing(symbol, 0)
            return any(h.source and self.solver.reaches(h.source, Level.LIVE) for h in holds)
        return any(map(self.graph.exposure.export, self.graph.references.aliases(symbol)))

    def loses_effect(self, path: str, entry: Import, staying: Collection[Import] = ()) -> bool:
        """Whether dropping one of a file's imports loses an effect, given those that stay."""
        return self.code.import_effects.lost(path, entry, staying, set())

    def holds(self, symbol: Symbol) -> list[Hold]:
        """Every hold on a definition, whether or not it counts."""
        return list(dict.fromkeys(self.graph.holds(symbol, Level.UNPROVEN)))

    def describe(self, node: Node) -> str:
        return self.model.describe(node.symbol if isinstance(node, Exposed) else node)

    def place(self, hold: Hold) -> Place:
        return (
            self.model.place(hold.path, position(hold.line, 0)) if hold.line else Place(hold.path)
        )

    def _links(self, steps: list[tuple[Node, Hold]]) -> list[Link]:
        """Imports only pass a name on, so each is folded into the step that uses it."""
        links: list[Link] = []
        for node, hold in steps:
            holder = "" if hold.source is None else self.describe(hold.source)
            symbol = node.symbol if isinstance(node, Exposed) else node
            is_import = symbol.scope == 0 and self.code.outline(symbol.path).is_import(symbol)
            name = links.pop().symbol if links and is_import else self.describe(node)
            links.append(Link(name, self.place(hold), hold.reason, holder))
        return links
