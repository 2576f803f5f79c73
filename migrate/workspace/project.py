"""Everything that a planner needs to know about a project."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from migrate.errors import MigrateError
from migrate.workspace.cache import Cache, user_cache
from migrate.workspace.environment import library_paths
from migrate.workspace.git import find_top
from migrate.workspace.settings import Settings, load_settings
from migrate.workspace.state import require_whole
from migrate.workspace.tree import Tree, work_tree

Progress = Callable[[str, int, int], None]  # label, done, total


def no_progress(label: str, done: int, total: int) -> None:
    """Show nothing."""


@dataclass(frozen=True)
class Project:
    """A view of the files with their settings. `dataclasses.replace` gives another view."""

    tree: Tree
    settings: Settings = field(default_factory=Settings)
    cache: Cache = field(default_factory=Cache)
    libraries: tuple[Path, ...] = ()
    progress: Progress = field(default=no_progress)


def find_root(root: str | os.PathLike[str] | None = None) -> Path:
    """`root`, else the top of the git work tree, else the current folder."""
    if root is None:
        return find_top(Path.cwd()) or Path.cwd()
    if not os.path.isdir(root):
        raise MigrateError(f"The root {os.fspath(root)} is not a folder.")
    return Path(root).resolve()


def open_project(
    root: str | os.PathLike[str] | None = None,
    *,
    python: str | None = None,
    cache: bool = True,
    progress: Progress | None = None,
) -> Project:
    """List a project's files and read its settings. Other files are read when first needed."""
    top = find_root(root)
    require_whole(top)
    if python is not None and os.path.exists(python):
        python = os.path.abspath(python)  # an argument is from here, a setting from the root
    return project_of(work_tree(top), python=python, cache=cache, progress=progress)


def project_of(
    tree: Tree, *, python: str | None, cache: bool, progress: Progress | None
) -> Project:
    """A tree under its own settings."""
    settings = load_settings(tree)
    return Project(
        tree.without(settings.exclude) if settings.exclude else tree,
        settings,
        user_cache() if cache else Cache(),
        library_paths(tree.root, python or settings.python),
        progress or no_progress,
    )
