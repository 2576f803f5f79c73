"""From what the user asked for to a plan."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from migrate.refactor.rename.editor import Editor
from migrate.refactor.rename.outcome import Outcome, as_report
from migrate.refactor.rename.request import Request
from migrate.workspace.changes import FileChange, Plan
from migrate.workspace.project import Project
from migrate.workspace.settings import RenameEntry

_LARGE_TREE = 300  # files; in fewer, a second process gains too little


def plan_rename(
    project: Project, entries: Sequence[RenameEntry], *, recorded: bool = False
) -> Plan:
    """Each entry is planned on the tree as those before it leave it."""
    changes: dict[str, FileChange] = {}
    outcomes: list[Outcome] = []
    for entry in entries:
        tree = project.tree.with_changes(changes.values()) if changes else project.tree
        settings = replace(project.settings, api=entry.api or project.settings.api)
        current = replace(project, tree=tree, settings=settings)
        for outcome in _carried_out(current, entry, recorded=recorded):
            outcomes.append(outcome)
            for change in outcome.changes:
                changes[change.path] = replace(changes.get(change.path, change), after=change.after)
    left = (change for _, change in sorted(changes.items()) if change.before != change.after)
    return Plan(as_report(entries, outcomes), tuple(left))


def _carried_out(project: Project, entry: RenameEntry, *, recorded: bool) -> list[Outcome]:
    """The analysis takes longer to load than a clean check to run, so it loads only if needed."""
    # A recorded rename has most often nothing left to do.
    is_ahead = len(project.tree.paths) > _LARGE_TREE and not recorded
    with closing(Editor(ahead=is_ahead)) as editor:
        request = Request(project, entry, recorded=recorded)
        if request.is_idle:
            return []
        from migrate.index.search import Search

        search = Search(project)
        with search.looking_ahead():
            from migrate.refactor.rename.steps import carry_out
            from migrate.references.model import Model  # while another core summarises the files

            return carry_out(Model(project, search=search), request, editor)
