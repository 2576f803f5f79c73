"""The evidence, in words: why each removal is dead, and what keeps the rest."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator

from msgspec.structs import replace

from migrate.findings import Finding, Place
from migrate.index.facts import position
from migrate.index.symbols import MODULE_ITSELF, Symbol
from migrate.refactor.prune.liveness import Liveness, Verdict
from migrate.refactor.prune.members.members import GOES_WITH
from migrate.refactor.prune.reach.edges import Level, ReachEdge
from migrate.refactor.prune.result import Judged, PruneResult

_MAX_NAMESAKES = 5


def short(liveness: Liveness, symbol: Symbol) -> str:
    return liveness.describe(symbol).rpartition(":")[2]


def judged(liveness: Liveness, symbol: Symbol, reason: str) -> Judged:
    model = liveness.model
    return Judged(liveness.describe(symbol), model.kind(symbol), model.place_of(symbol), reason)


def of_dead(
    liveness: Liveness,
    symbol: Symbol,
    dead: Collection[Symbol] = (),
    owned: Callable[[ReachEdge], ReachEdge] = lambda edge: edge,
) -> Judged:
    """Why one definition is dead. `dead` are others that are known to be.

    `owned` gives an edge the member as its source with which its code goes.
    """
    outer, edges = liveness.graph.container(symbol), [*map(owned, liveness.edges(symbol))]
    sources = {edge.source for edge in edges} - {symbol}
    is_referenced = (s is None or not (s in dead or liveness.is_dead(s)) for s in sources)
    if outer and any(is_referenced) and liveness.is_dead(outer):
        return judged(liveness, symbol, f"its class `{short(liveness, outer)}` is dead")
    found = (
        (liveness.place(edge), liveness.describe(edge.source))
        for edge in edges
        if edge.source is not None and edge.source != symbol
        if edge.kind != "api" and edge.reason != GOES_WITH
    )
    referrers = tuple(dict.fromkeys(found))
    names = list(dict.fromkeys(name for _, name in referrers))
    more = f" and {len(names) - 2} more" if len(names) > 2 else ""
    reason = f"only dead code refers to it: {', '.join(names[:2])}{more}"
    unused = "nothing reads it" if liveness.code.is_member(symbol) else "nothing refers to it"
    bare = judged(liveness, symbol, reason if names else unused)
    return replace(bare, referrers=referrers, namesakes=tuple(_namesakes(liveness, symbol)))


def of_unproven(liveness: Liveness, symbol: Symbol) -> Judged:
    node, edge = liveness.doubt(symbol)
    subject = "it" if node == symbol else f"it hangs on {liveness.describe(node)}, which"
    return replace(judged(liveness, symbol, f"{subject} {edge.reason}"), doubt=liveness.place(edge))


def with_assumptions(
    liveness: Liveness, result: PruneResult, paths: Collection[str]
) -> PruneResult:
    """Adds what the proofs about some files take for granted."""
    levels = {liveness.graph.api_reach.api_of(path) for path in paths}
    return replace(result, api_levels=result.api_levels | levels)


def _namesakes(liveness: Liveness, symbol: Symbol) -> Iterator[tuple[Place, str]]:
    """Uses of the same name whose receiver shows them to be of another definition."""
    if symbol.scope == MODULE_ITSELF or liveness.code.outline(symbol.path).is_import(symbol):
        return
    if liveness.code.is_local(symbol):
        return
    seen: set[str] = set()
    for (file, index, _), target in liveness.graph.uses.named(symbol.name).resolved():
        if symbol not in target.symbols:
            name = min(map(liveness.describe, target.symbols), default=str(target.outside))
            if name not in seen and len(seen) < _MAX_NAMESAKES:
                seen.add(name)
                yield liveness.model.place(file.path, position(file.line(index), 0)), name


def refusal(liveness: Liveness, symbol: Symbol) -> Finding:
    verdict, name = liveness.verdict(symbol), short(liveness, symbol)
    # What keeps one of a family keeps all, and is the place to look at.
    first = next(link for link in verdict.chain if link.reason != GOES_WITH)
    subject = "it" if first is verdict.chain[0] else f"it goes only with {first.symbol}, which"
    ways_out = {
        Level.LIVE: "Remove that use first, or name the code that has it too.",
        Level.TESTED: "Only tests reach it. Remove those first.",
        Level.UNPROVEN: "If it cannot be reached that way, delete it by hand.",
    }
    if liveness.code.is_member(symbol):
        ways_out[Level.UNPROVEN] = "Change that code first, or if it does not matter, edit by hand."
    if beside := liveness.doubt_beside_tests(symbol):
        ways_out[Level.TESTED] = f"Tests reach it, and so could the code at {beside.place}."
    return Finding(
        "error",
        verdict.level.verdict,
        first.place,
        f"`{name}` is {verdict.level.verdict}: {subject} {first.reason}.",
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
