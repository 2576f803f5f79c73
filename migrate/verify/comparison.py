"""The two trees that the gate compares, and what it is asked to let through."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from migrate.errors import MigrateError
from migrate.verify.history import Origin, as_committed, merge_base, paths_between, require_change
from migrate.workspace.git import resolve_commit
from migrate.workspace.project import Progress, Project, no_progress, project_of
from migrate.workspace.settings import ApiLevel, load_settings
from migrate.workspace.tree import Tree, revision_tree, work_tree


@dataclass(frozen=True)
class Options:
    strings: bool = False
    allow_api_break: bool = False
    api: ApiLevel | None = None
    ignore: tuple[str, ...] = ()
    accept: tuple[str, ...] = ()
    retired: tuple[str, ...] = ()  # each FLAG=VALUE


@dataclass(frozen=True)
class Comparison:
    """A change: the project at its base, the tree that it became, and where both come from."""

    base: Project
    head: Tree
    origin: Origin


def open_comparison(
    root: Path,
    base: str | None = None,
    head: str | None = None,
    *,
    python: str | None = None,
    cache: bool = True,
    progress: Progress = no_progress,
    untracked: bool = True,
) -> Comparison:
    """Compare the work tree, or `head`, with its merge base. All settings are the base's."""
    commit = merge_base(root, base, head)
    tip = head and resolve_commit(root, head)
    after = revision_tree(root, tip) if tip else work_tree(root, untracked=untracked)
    unneeded: tuple[str, ...] = ()
    with suppress(MigrateError):  # only a hint of what a partial clone need not fetch
        unneeded = load_settings(after).exclude
    before = revision_tree(root, commit, like=after, unneeded=unneeded)
    project = project_of(before, python=python, cache=cache, progress=progress)
    after.require_listed(project.settings.exclude)
    if tip:
        written, paths = after, paths_between(root, commit, tip)
    else:
        written, paths = as_committed(after, before, commit)
    origin = Origin(commit, tip or after, tuple(paths))
    require_change(root, origin)
    return Comparison(project, written, origin)
