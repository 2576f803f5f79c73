"""Everything that a planner needs to know about a project."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from migrate.errors import MigrateError
from migrate.findings import Finding, Place
from migrate.workspace.cache import Cache, user_cache
from migrate.workspace.environment import library_paths
from migrate.workspace.git import find_top
from migrate.workspace.settings import Settings, load_settings
from migrate.workspace.state import require_whole
from migrate.workspace.tree import Tree, work_tree

OUT_OF_VIEW = "out-of-view"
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


def is_inside_package(root: Path) -> bool:
    above = (root,) if find_top(root) == root else (root, root.parent)
    return any(os.path.isfile(folder / "__init__.py") for folder in above)


def root_warning(project: Project) -> Iterator[Finding]:
    root = project.tree.root
    if is_inside_package(root) and find_top(root) != root:
        message = "the root is inside a package, so code above it that uses this one is not seen"
        way_out = "Run from the project's top folder, or name it with --root."
        yield Finding("warning", OUT_OF_VIEW, Place("."), message, way_out)


def open_project(
    root: str | os.PathLike[str] | None = None,
    *,
    python: str | None = None,
    cache: bool = True,
    progress: Progress | None = None,
    untracked: bool = True,
) -> Project:
    """List a project's files and read its settings. Other files are read when first needed.

    Without `untracked`, only what git tracks is in view, as in the next commit.
    """
    top = find_root(root)
    require_whole(top)
    if python is not None and os.path.exists(python):
        python = os.path.abspath(python)  # an argument is from here, a setting from the root
    tree = work_tree(top, untracked=untracked)
    return project_of(tree, python=python, cache=cache, progress=progress)


def project_of(
    tree: Tree, *, python: str | None, cache: bool, progress: Progress | None
) -> Project:
    """A tree under its own settings."""
    settings = load_settings(tree)
    tree.require_listed(settings.exclude)
    if settings.api is None and is_inside_package(tree.root):  # its users are out of view
        settings = replace(settings, api="public")
    return Project(
        tree.without(settings.exclude) if settings.exclude else tree,
        settings,
        user_cache() if cache else Cache(),
        library_paths(tree.root, python or settings.python),
        progress or no_progress,
    )
