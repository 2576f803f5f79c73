"""The evidence, in words: why each removal is dead, and what keeps the rest."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from migrate.findings import Finding, Place
from migrate.index.facts import position
from migrate.index.symbols import MODULE_ITSELF, Symbol
from migrate.refactor.prune.liveness import Liveness, Verdict
from migrate.refactor.prune.reach.edges import Level
from migrate.refactor.prune.result import Judged, PruneResult

_MAX_NAMESAKES = 5


def short(liveness: Liveness, symbol: Symbol) -> str:
    return liveness.describe(symbol).rpartition(":")[2]


def judged(liveness: Liveness, symbol: Symbol, reason: str) -> Judged:
    model = liveness.model
    return Judged(liveness.describe(symbol), model.kind(symbol), model.place_of(symbol), reason)


def of_dead(liveness: Liveness, symbol: Symbol, dead: Collection[Symbol] = ()) -> Judged:
    """Why one definition is dead. `dead` are others that are known to be."""
    outer = liveness.graph.container(symbol)
    if outer and not liveness.is_unreferenced(symbol, dead) and liveness.is_dead(outer):
        return judged(liveness, symbol, f"its class `{short(liveness, outer)}` is dead")
    referrers = tuple(
        (liveness.place(edge), liveness.describe(edge.source))
        for edge in liveness.edges(symbol)
        if edge.kind != "api" and edge.source is not None and edge.source != symbol
    )
    names = list(dict.fromkeys(name for _, name in referrers))
    more = f" and {len(names) - 2} more" if len(names) > 2 else ""
    reason = f"only dead code refers to it: {', '.join(names[:2])}{more}"
    found = judged(liveness, symbol, reason if names else "nothing refers to it")
    return replace(found, referrers=referrers, namesakes=tuple(_namesakes(liveness, symbol)))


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
    seen: set[str] = set()
    for (file, index, _), target in liveness.graph.uses.named(symbol.name).resolved():
        if symbol not in target.symbols:
            name = min(map(liveness.describe, target.symbols), default=str(target.outside))
            if name not in seen and len(seen) < _MAX_NAMESAKES:
                seen.add(name)
                yield liveness.model.place(file.path, position(file.line(index), 0)), name


def refusal(liveness: Liveness, symbol: Symbol) -> Finding:
    verdict, name = liveness.verdict(symbol), short(liveness, symbol)
    first = verdict.chain[0]
    ways_out = {
        Level.LIVE: "Remove that use first, or name the code that has it too.",
        Level.TESTED: "Only tests reach it. Remove those first.",
        Level.UNPROVEN: "If it cannot be reached that way, delete it by hand.",
    }
    if beside := liveness.doubt_beside_tests(symbol):
        ways_out[Level.TESTED] = f"Tests reach it, and so could the code at {beside.place}."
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
