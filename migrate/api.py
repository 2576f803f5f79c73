"""The public Python API: open a project, make a plan, apply it. See docs/python-api.md."""

from __future__ import annotations

import glob
import os
import re
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, cast

from migrate.errors import FailedTestError, MigrateError, RefusedError
from migrate.findings import Finding, Place, Report
from migrate.workspace.changes import FileChange, Parts, Plan, Undone
from migrate.workspace.git import repository_prefix
from migrate.workspace.project import (
    Progress,
    Project,
    find_root,
    no_progress,
    open_project,
    root_warning,
)
from migrate.workspace.settings import ApiLevel, RenameEntry, record_rename

__all__ = [
    "FailedTestError",
    "FileChange",
    "Finding",
    "MigrateError",
    "Place",
    "Plan",
    "Project",
    "RefusedError",
    "RenameEntry",
    "Report",
    "Undone",
    "apply",
    "diff",
    "open_project",
    "plan_aliases",
    "plan_move",
    "plan_prune",
    "plan_rename",
    "plan_retire",
    "undo",
    "verify",
    "why",
]

_limit_lock = threading.Lock()
_limits_found: list[int] = []  # one for each call that is running


@contextmanager
def _restoring_recursion_limit() -> Iterator[None]:
    """Analysis raises the limit. The last call to end puts back what the first one found."""
    with _limit_lock:
        _limits_found.append(sys.getrecursionlimit())
    try:
        yield
    finally:
        with _limit_lock:
            limit = _limits_found.pop()
            if not _limits_found:
                sys.setrecursionlimit(limit)


# Each function imports its work when it is called, so that a command loads only its own.


@_restoring_recursion_limit()
def plan_rename(
    project: Project, entries: Sequence[RenameEntry] | None = None, *, record: bool = False
) -> Plan:
    """Plan these renames, or else those in the settings. `record` adds them to the settings."""
    if entries is None and not project.settings.rename:
        headline = "No rename is recorded. `migrate rename OLD NEW --record` records one."
        return Plan(Report("rename", headline, data={"renames": [], "edits": []}))
    from migrate.refactor.rename import plan_rename as planner

    def without(names: Sequence[str]) -> Plan:
        given = project.settings.rename if entries is None else entries
        spared = [replace(entry, keep=(*entry.keep, *names)) for entry in given]
        return planner(project, spared, recorded=entries is None)

    plan = _with_findings(without(()), root_warning(project))
    places: dict[str, Place] = {}
    for row in sorted(_rows(plan, "edits"), key=lambda row: not row["path"].endswith(".py")):
        places.setdefault(row["old"], Place(row["path"], row["line"]))
    plan = replace(plan, parts=Parts(places, without))
    if entries is None or not record or plan.refusals:
        return plan
    changes = {change.path: change for change in plan.changes}
    for entry in entries:
        edit = record_rename(project.tree.with_changes(changes.values()), entry)
        if edit.before != edit.after:
            changes[edit.path] = replace(changes.get(edit.path, edit), after=edit.after)
    return replace(plan, changes=tuple(changes.values()))


@_restoring_recursion_limit()
def plan_move(
    project: Project,
    symbols: Sequence[str],
    destination: str,
    *,
    name: str | None = None,
    alone: bool = False,
    local_imports: bool = False,
    alias: bool = False,
    remove_in: str | None = None,
    force: bool = False,
) -> Plan:
    """Plan to move definitions to a module, methods to a base class, or modules to a package.

    `name` renames a single symbol on the way. `alone` leaves its private helpers behind.
    `local_imports` breaks a cycle by importing inside functions.
    """
    from migrate.refactor.move.plan import Options
    from migrate.refactor.move.plan import plan_move as planner

    options = Options(name, alone, alias, remove_in, force, local_imports)
    return _with_findings(planner(project, symbols, destination, options), root_warning(project))


@_restoring_recursion_limit()
def plan_aliases(project: Project, *, expire: str | None = None, force: bool = False) -> Plan:
    """List the deprecated aliases, or plan to remove those due by a version (or "all")."""
    from migrate.refactor.aliases.plan import plan_aliases as planner

    return _with_findings(planner(project, expire=expire, force=force), root_warning(project))


@_restoring_recursion_limit()
def plan_prune(
    project: Project,
    symbols: Sequence[str] = (),
    *,
    api: ApiLevel | None = None,
    since: str | None = None,
    include: Sequence[str] = (),
    keep: Sequence[str] = (),
    edits: bool = True,
) -> Plan:
    """Plan the removal of these symbols, or else of all dead code.

    `include` adds "fields", "parameters" or "modules" to a sweep.
    `keep` adds to the setting of that name.
    Without `edits`, the plan has only its report, which is much faster to make.
    """
    from migrate.refactor.prune.plan import plan_prune as planner

    def without(names: Sequence[str]) -> Plan:
        kept = (*project.settings.keep, *keep, *map(glob.escape, names))
        view = replace(project, settings=replace(project.settings, keep=kept))
        return planner(view, symbols, api=api, since=since, include=include, edits=edits)

    plan = without(())
    needed, findings = _needed_out_of_view(project, plan)
    if needed and not symbols:
        keep = (*keep, *map(glob.escape, needed))
        stays = "It stays. If the file means another name, add it to `exclude`."
        plan = without(())
        findings = [
            replace(one, level="warning", way_out=stays) if one.place.line else one
            for one in findings
        ]
    plan = _with_findings(plan, (*findings, *root_warning(project)))
    return plan if symbols else replace(plan, parts=Parts(_users_first(plan), without))


@_restoring_recursion_limit()
def plan_retire(
    project: Project, flag: str, value: str, *, api: ApiLevel | None = None, force: bool = False
) -> Plan:
    """Plan the folding of a flag, and the removal of what that leaves dead.

    `value` is the source of a literal, such as `"True"` or `repr("triton")`.
    """
    from migrate.refactor.retire.plan import plan_retire as planner

    plan = planner(project, flag, value, api=api, force=force)
    return _with_findings(plan, (*_needed_out_of_view(project, plan)[1], *root_warning(project)))


def _needed_out_of_view(project: Project, plan: Plan) -> tuple[list[str], list[Finding]]:
    """The removed symbols that code out of view may use, and the places."""
    if not (removed := [row for row in _rows(plan, "removed") if row["kind"] != "local"]):
        return [], []
    from migrate.workspace.unseen import Unseen

    unseen = Unseen(project)
    names = {row["symbol"]: _spelled_outside(row) for row in removed}
    uses = unseen.uses({*names.values()}, {row["path"] for row in removed})
    findings = [*unseen.unsearched(), *(one for found in uses.values() for one in found)]
    return [symbol for symbol, name in names.items() if name in uses], findings


def _spelled_outside(row: Mapping[str, Any]) -> str:
    """The name that other files use for a removed symbol: for a parameter, its function's."""
    names = re.split("[.:]", row["symbol"].rstrip(":"))
    if row["kind"] == "parameter":
        return names[-3] if names[-2] == "__init__" else names[-2]
    return names[-1]


def _with_findings(plan: Plan, more: Iterable[Finding]) -> Plan:
    return replace(plan, report=replace(plan.report, findings=(*plan.report.findings, *more)))


def _users_first(plan: Plan) -> dict[str, Place]:
    """What a sweep removes. Keeping a definition keeps what it uses, so it is tried before that."""
    left = {row["symbol"]: row for row in _rows(plan, "removed")}
    places: dict[str, Place] = {}
    while left:
        free = [s for s in left if all(by["symbol"] not in left for by in left[s]["referrers"])]
        for symbol in free or [next(iter(left))]:
            row = left.pop(symbol)
            places[symbol] = Place(row["path"], row["line"])
    return places


def _rows(plan: Plan, key: str) -> list[dict[str, Any]]:
    return cast("list[dict[str, Any]]", plan.report.data.get(key, []))


@_restoring_recursion_limit()
def why(project: Project, symbol: str, *, api: ApiLevel | None = None) -> Report:
    """Whether a definition is live, unproven or dead, with the evidence."""
    from migrate.refactor.prune.why import explain

    return explain(project, symbol, api=api)


@_restoring_recursion_limit()
def verify(
    root: str | os.PathLike[str] | None = None,
    base: str | None = None,
    *,
    head: str | None = None,
    strings: bool = False,
    ignore: Sequence[str] = (),
    api: ApiLevel | None = None,
    allow_api_break: bool = False,
    accept: Sequence[str] = (),
    retired: Sequence[str] = (),
    diff: bool = False,
    run: Sequence[str] = (),
    trace: Sequence[str] = (),
    runtime: bool = False,
    timeout: float = 600,
    python: str | None = None,
    cache: bool = True,
    progress: Progress | None = None,
    untracked: bool = True,
) -> Report:
    """Judge the work tree, or the commit `head`, against its merge base with `base`.

    The change is mechanical if `data["verdict"]` says so. With `diff`, `data["diff"]` is what is
    left over, as a patch. It takes a root and no `Project`, since all settings are the base's.
    """
    from migrate.report.patch import joined
    from migrate.verify import history, pipeline
    from migrate.verify.comparison import Options, open_comparison

    top, progress = find_root(root), progress or no_progress
    if python is not None and os.path.exists(python):
        python = os.path.abspath(python)
    comparison = open_comparison(
        top, base, head, python=python, cache=cache, progress=progress, untracked=untracked
    )
    options = Options(
        strings=strings,
        allow_api_break=allow_api_break,
        api=api,
        ignore=tuple(ignore),
        accept=tuple(accept),
        retired=tuple(retired),
    )
    verdict = pipeline.verify(comparison, options)
    if run or trace or runtime:
        from migrate.verify.behaviour import compare_behaviour

        trees = history.as_checked_out(comparison.base.tree, comparison.head, comparison.origin)
        verdict = verdict.with_behaviour(
            compare_behaviour(
                *trees, run=run, trace=trace, runtime=runtime, timeout=timeout, progress=progress
            )
        )
    report = verdict.report
    if not diff:
        return report
    patch = joined(verdict.patch, prefix=repository_prefix(top))
    return replace(report, data={**report.data, "diff": patch.decode(errors="surrogateescape")})


def diff(project: Project, plan: Plan) -> bytes:
    """The plan's edits as a patch that `git apply` takes."""
    from migrate.report.patch import as_patch

    return as_patch(plan.changes, project.tree.modes, prefix=repository_prefix(project.tree.root))


@_restoring_recursion_limit()
def apply(
    project: Project, plan: Plan, formatter: str | None = None, *, test: str | None = None
) -> tuple[str, ...]:
    """Write a plan, and return the paths that changed.

    `formatter` runs on the changed Python files. The shell command `test` must pass before the
    write and after it, or `FailedTestError` is raised. For both, `None` stands for the setting,
    and `""` for none.
    """
    test = project.settings.test if test is None else test
    if test and test.strip() and plan.paths:
        from migrate.workspace.testing import apply_tested

        apply_tested(project, plan, formatter, test)
    else:
        from migrate.workspace import write

        write.apply(project, plan, formatter)
    return plan.paths


def undo(root: str | os.PathLike[str] | None = None, *, force: bool = False) -> Undone | None:
    """Take back the last write, finished or not. Return `None` if there is none.

    A file edited since then stops it. With `force`, a copy of that file is kept instead.
    """
    from migrate.workspace import write

    return write.undo(root, force=force)
