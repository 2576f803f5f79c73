"""From what the user asked for to a plan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from migrate.rename.outcome import Outcome, as_report
from migrate.rename.request import Request
from migrate.workspace.changes import FileChange, Plan
from migrate.workspace.project import Project
from migrate.workspace.settings import RenameEntry


def plan_rename(
    project: Project, entries: Sequence[RenameEntry], *, recorded: bool = False
) -> Plan:
    """Each entry is planned on the tree as those before it leave it."""
    changes: dict[str, FileChange] = {}
    outcomes: list[Outcome] = []
    for entry in entries:
        tree = project.tree.with_changes(changes.values()) if changes else project.tree
        request = Request(tree, entry, recorded=recorded)
        if request.is_idle:
            continue
        # Loading the analysis takes longer than all the rest of a clean check.
        from migrate.rename.steps import carry_out

        for outcome in carry_out(replace(project, tree=tree), request):
            outcomes.append(outcome)
            for change in outcome.changes:
                changes[change.path] = replace(changes.get(change.path, change), after=change.after)
    left = (change for _, change in sorted(changes.items()) if change.before != change.after)
    return Plan(as_report(entries, outcomes), tuple(left))
