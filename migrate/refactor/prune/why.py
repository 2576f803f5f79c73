"""`why`: one definition's verdict, with the shortest chain, the doubt or the proof."""

from __future__ import annotations

from migrate.findings import Report
from migrate.index.symbols import Symbol
from migrate.refactor.prune import proof
from migrate.refactor.prune.liveness import Liveness
from migrate.refactor.prune.plan import named_definitions
from migrate.refactor.prune.reach.edges import Level
from migrate.refactor.prune.result import PruneResult
from migrate.references.model import Model
from migrate.workspace.memory import without_collection
from migrate.workspace.project import Project
from migrate.workspace.settings import ApiLevel

_HEADLINES = {
    Level.LIVE: "live",
    Level.TESTED: "live, but only tests reach it",
    Level.UNPROVEN: "unproven: no chain of references reaches it, but something could",
    Level.DEAD: "dead",
}
_MAX_PROOFS = 30


def explain(project: Project, spelled: str, *, api: ApiLevel | None = None) -> Report:
    with without_collection():
        model = Model(project)
        liveness = Liveness(model, api)
        symbol = max(named_definitions(model, spelled), key=liveness.level)
        verdict, name = liveness.verdict(symbol, shortest=True), liveness.describe(symbol)
        beside = liveness.doubt_beside_tests(symbol)
        data = proof.judged(liveness, symbol, "").data() | {
            "verdict": verdict.level.verdict,
            "only_tests": verdict.level == Level.TESTED and not beside,
            "chain": [
                {
                    "symbol": link.symbol,
                    "path": link.place.path,
                    "line": link.place.line,
                    "reason": link.reason,
                    "by": link.source or None,
                }
                for link in reversed(verdict.chain)
            ],
        }
        if verdict.is_dead:
            assumed = proof.with_assumptions(liveness, PruneResult(), [symbol.path]).assumptions()
            data |= proof.of_dead(liveness, symbol).proof_data() | {"assumptions": assumed}
            lines = [*_proof_lines(liveness, symbol), *(f"Assumed: {one}." for one in assumed)]
        else:
            lines = [f"{place}: {step}" for place, step in reversed(proof.steps(verdict))]
            is_doubt = verdict.level == Level.UNPROVEN
            data["reason"] = (
                proof.of_unproven(liveness, symbol).full_reason if is_doubt else lines[-1]
            )
        words = _HEADLINES[verdict.level]
        if beside:
            words = "live: tests reach it, and other code could"
            lines.append(f"{beside.place}: {beside.symbol} {beside.reason}")
        headline = f"{name} ({model.place_of(symbol)}) is {words}."
        return Report("why", headline, tuple(lines), data=data)


def _proof_lines(liveness: Liveness, symbol: Symbol) -> list[str]:
    """The definition's proof, then those of the dead code that refers to it."""
    lines, pending = [], [symbol]
    for one in pending:
        finding = proof.of_dead(liveness, one).proof()
        lines.append(f"{finding.place}: {finding.message}")
        lines += [f"    {place}: {part}" for place, part in finding.related]
        outer = liveness.graph.container(one)
        sources = (
            [outer]
            if outer and liveness.is_dead(outer)
            else [h.source for h in liveness.edges(one)]
        )
        for source in sources:
            if isinstance(source, Symbol) and source not in pending and len(pending) < _MAX_PROOFS:
                pending.append(source)
    return lines
