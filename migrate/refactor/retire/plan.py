"""`retire`: fold, prune what that leaves, and tidy up after the pruning."""

from __future__ import annotations

from dataclasses import replace

from migrate.refactor.prune.liveness import Liveness
from migrate.refactor.retire.bindings import lost_bindings
from migrate.refactor.retire.flags.find import find_flag
from migrate.refactor.retire.folding import Folded, Folder
from migrate.refactor.retire.pruning import Pruned, Row, pruned
from migrate.refactor.retire.report import as_report
from migrate.refactor.retire.request import Request, read_request
from migrate.refactor.retire.units import Qualified, Units
from migrate.refactor.retire.uses import UseFinder
from migrate.references.model import Model
from migrate.workspace.changes import Plan
from migrate.workspace.memory import without_collection
from migrate.workspace.project import Project
from migrate.workspace.settings import ApiLevel


def plan_retire(
    project: Project, flag: str, value: str, *, api: ApiLevel | None = None, force: bool = False
) -> Plan:
    request = read_request(flag, value)
    with without_collection():
        model = Model(project)
        with model.search.looking_ahead():
            return planned(model, request, api, force=force)


def planned(model: Model, request: Request, api: ApiLevel | None, *, force: bool) -> Plan:
    folded, result = retired(model, request, api)
    findings = [*dict.fromkeys([*folded.findings, *lost_bindings(folded.units, result.changes)])]
    if force:
        findings = [
            replace(one, level="warning", way_out="") if one.level == "error" else one
            for one in findings
        ]
    return Plan(as_report(request, folded, result, findings), result.changes)


def retired(model: Model, request: Request, api: ApiLevel | None) -> tuple[Folded, Pruned]:
    """A store in a function that dies is no obstacle, so what dies may allow another try."""
    liveness, gone = Liveness(model, api), frozenset[Qualified]()
    while True:
        finder = UseFinder(Units(liveness.code, gone), liveness)
        folded = Folder(finder, find_flag(finder, request)).run()
        symbols = [s for s in folded.flag.symbols if s.scope >= 0 and model.exists(s)]
        going, kept = (symbols, []) if folded.is_free else ([], symbols)
        result = pruned(model, folded.units.changes(), api, retired=going, kept=kept)
        dead = {_qualified(row) for row in result.removed} - gone
        if all(dead.isdisjoint(unit.owners(node)) for unit, node in folded.obstacles):
            return folded, result
        gone |= dead


def _qualified(row: Row) -> Qualified:
    return row["path"], *row["symbol"].partition(":")[2].split(".")
