"""The evidence, in words: why each removal is dead, and what keeps the rest."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from migrate.findings import Finding, Place, counted
from migrate.index.symbols import MODULE_ITSELF, Symbol
from migrate.refactor.prune.liveness import Liveness, Verdict
from migrate.refactor.prune.reach.edges import Level

_MAX_NAMESAKES = 5
_EXPORTS = "what `__all__` and `__init__.py` files export"


def short(liveness: Liveness, symbol: Symbol) -> str:
    return liveness.describe(symbol).rpartition(":")[2]


def entry(liveness: Liveness, symbol: Symbol, reason: str) -> dict[str, object]:
    """A definition as the JSON report lists it."""
    place = liveness.model.place_of(symbol)
    return {
        "symbol": liveness.describe(symbol),
        "kind": liveness.model.kind(symbol),
        "path": place.path,
        "line": place.line,
        "reason": reason,
    }


class Proof:
    """Why one definition is dead."""

    def __init__(self, liveness: Liveness, symbol: Symbol, dead: Collection[Symbol] = ()) -> None:
        self._liveness, self.symbol = liveness, symbol
        self._outer = liveness.graph.container(symbol)
        if self._outer and (liveness.is_unheld(symbol, dead) or not liveness.is_dead(self._outer)):
            self._outer = None
        edges = [] if self._outer else liveness.edges(symbol)
        self.referrers = [
            (liveness.place(edge), liveness.describe(edge.source))
            for edge in edges
            if edge.kind != "api" and edge.source is not None and edge.source != symbol
        ]
        self.namesakes = list(self._namesakes())

    @property
    def reason(self) -> str:
        if self._outer is not None:
            return f"its class `{short(self._liveness, self._outer)}` is dead"
        names = list(dict.fromkeys(name for _, name in self.referrers))
        if not names:
            return "nothing refers to it"
        more = f" and {len(names) - 2} more" if len(names) > 2 else ""
        return f"only dead code refers to it: {', '.join(names[:2])}{more}"

    def finding(self) -> Finding:
        model = self._liveness.model
        related = [
            (place, f"referred to by {name}, which is dead") for place, name in self.referrers
        ]
        related += [(place, f"ruled out: this is {name}") for place, name in self.namesakes]
        reason = self.reason.partition(": ")[0]
        message = f"{model.kind(self.symbol)} `{short(self._liveness, self.symbol)}`: {reason}."
        return Finding(
            "note",
            "dead",
            model.place_of(self.symbol),
            message,
            related=tuple(dict.fromkeys(related)),
        )

    def data(self) -> dict[str, object]:
        return entry(self._liveness, self.symbol, self.reason) | {
            "referrers": [_located(place, name) for place, name in self.referrers],
            "namesakes": [_located(place, name) for place, name in self.namesakes],
        }

    def _namesakes(self) -> Iterator[tuple[Place, str]]:
        """Uses of the same name whose receiver shows them to be of another definition."""
        liveness, seen = self._liveness, set[str]()
        if self._outer or self.symbol.scope == MODULE_ITSELF:
            return
        if liveness.code.outline(self.symbol.path).is_import(self.symbol):
            return
        for (file, index, _), target in liveness.graph.uses.named(self.symbol.name).resolved():
            if self.symbol not in target.symbols:
                name = min(map(liveness.describe, target.symbols), default=str(target.outside))
                if name not in seen and len(seen) < _MAX_NAMESAKES:
                    seen.add(name)
                    yield liveness.model.place(file.path, file.line(index) << 32), name


def refusal(liveness: Liveness, symbol: Symbol) -> Finding:
    verdict, name = liveness.verdict(symbol), short(liveness, symbol)
    first = verdict.chain[0]
    ways_out = {
        Level.LIVE: "Remove that use first, or name the code that holds it too.",
        Level.TESTED: "Only tests reach it. Remove those first.",
        Level.UNPROVEN: "If it cannot be reached that way, delete it by hand.",
    }
    return Finding(
        "error",
        verdict.level.verdict,
        first.place,
        f"`{name}` is {verdict.level.verdict}: it {first.reason}.",
        f"{ways_out[verdict.level]} See `migrate why {liveness.describe(symbol)}`.",
        tuple(steps(verdict)[1:]),
    )


def steps(verdict: Verdict) -> list[tuple[Place, str]]:
    return [
        (
            link.place,
            f"{link.symbol} {link.reason}"
            + (f", in {link.source}" if link.source and link.source != link.symbol else ""),
        )
        for link in verdict.chain
    ]


def doubt(liveness: Liveness, symbol: Symbol) -> tuple[str, Place]:
    """Why a definition is unproven, and where."""
    node, edge = liveness.doubt(symbol)
    place = liveness.place(edge)
    reason = edge.reason.replace(" here", f" at {place}", 1)
    subject = "it" if node == symbol else f"it hangs on {liveness.describe(node)}, which"
    return f"{subject} {reason}", place


def assumptions(liveness: Liveness, paths: list[str]) -> list[str]:
    """What the proofs about some files take for granted."""
    graph, found = liveness.graph, []
    meanings = {
        ("public",): "outside code uses only public names (--api public)",
        ("exported",): f"outside code uses only {_EXPORTS} (--api exported)",
        ("exported", "public"): "outside code uses only the public names of built packages "
        f"(--api public), and of other code only {_EXPORTS} (--api exported)",
        ("none",): "no outside code imports the project (--api none)",
    }
    if levels := tuple(sorted({graph.api_reach.api_of(path) for path in paths})):
        found.append(meanings[levels])
    if paths:
        found.append("annotations are true, except where an object is seen to go against them")
        found.append(
            "on an object that cannot be followed, libraries use only the members "
            "that their source names"
        )
        if blind := graph.computed_names.blind_sites:
            first = blind[0].place
            found.append(
                f"where neither an object nor the name looked up on it is known "
                f"({counted(len(blind), 'place')}, such as {first}), "
                "the name is spelled in a string or a configuration file"
            )
    return found


def _located(place: Place, name: str) -> dict[str, object]:
    return {"symbol": name, "path": place.path, "line": place.line}
