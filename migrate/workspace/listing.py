"""Which files a folder holds, and which of them are the project's own."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from migrate.workspace.git import (
    NoRepositoryError,
    find_top,
    git,
    git_with_warnings,
    repository_prefix,
)

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

STATE_FOLDER = ".migrate"
_TOOL_FOLDERS = frozenset({
    ".git", ".hg", ".svn", ".tox", ".nox", ".eggs", ".direnv", ".pixi", ".hypothesis",
    ".ipynb_checkpoints", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".import_linter_cache",
    "__pycache__", "__pypackages__", "node_modules", "site-packages", STATE_FOLDER,
})  # fmt: skip
_OUTPUT_FOLDERS = frozenset({"build", "_build", "dist", "htmlcov"})
_UNLISTED = re.compile(r"(?m)^warning: could not open directory '(.*)': (.*)$")
_ENVIRONMENT_MARKS = ("/pyvenv.cfg", "/conda-meta/history")
_ENVIRONMENT_PARTS = ("bin/", "Scripts/", "lib/python", "lib64/python", "Lib/site-packages/")


@dataclass
class Listing:
    """The paths under a root, before anything is known of what they hold."""

    tracked: dict[str, tuple[str, str]] = field(default_factory=dict)  # path: git's mode and id
    untracked: list[str] = field(default_factory=list)
    sparse: set[str] = field(default_factory=set)  # tracked, and perhaps not checked out
    unlisted: dict[str, str] = field(default_factory=dict)  # folders that cannot be read, and why


def list_folder(root: Path, *, untracked: bool = True) -> Listing:
    """Every tracked path, and with `untracked` or outside git every other that is not ignored."""
    listing = Listing()
    output = warnings = b""
    others = ("--others", "--exclude-standard") if untracked else ()
    if find_top(root):
        with suppress(NoRepositoryError):
            output, warnings = git_with_warnings(root, "ls-files", "-z", "-t", "--stage", *others)
    for folder, cause in _UNLISTED.findall(os.fsdecode(warnings)):  # git names it from the top
        listing.unlisted[folder.removeprefix(repository_prefix(root))] = cause
    for line in os.fsdecode(output).split("\0")[:-1]:
        if line[0] == "?":
            listing.untracked.append(line[2:])
            continue
        head, path = line.split("\t", 1)
        tag, mode, blob, _stage = head.split()
        listing.tracked[path] = mode, blob
        if tag == "S":
            listing.sparse.add(path)
    # git also lists nothing for a root that lies in an ignored folder.
    if not output or listing.untracked == ["./"]:
        listing.untracked = list(_walk(root, listing.unlisted))
    return listing


def ignored_files(root: Path) -> list[str]:
    """Those that git ignores, apart from the contents of folders that hold nothing else."""
    with suppress(NoRepositoryError):
        if find_top(root):
            options = ("--others", "--ignored", "--exclude-standard", "--directory")
            return os.fsdecode(git(root, "ls-files", "-z", *options)).split("\0")[:-1]
    return []


def foreign_paths(tracked: Collection[str], untracked: Collection[str]) -> set[str]:
    """The paths that belong to a virtual environment, to a tool or to build output."""
    every = {*tracked, *untracked}
    own = {folder for parent in {_parent(p) for p in tracked} for folder in _folders(parent)}
    prefixes = [f"{STATE_FOLDER}/"]
    for path in (path for path in every if path.endswith(_ENVIRONMENT_MARKS)):
        folder = path.removesuffix("/pyvenv.cfg").removesuffix("/conda-meta/history")
        if folder not in own and f"{folder}/__init__.py" not in every:
            prefixes.append(f"{folder}/")
        elif path in tracked:  # a committed environment, but there may be code beside it
            prefixes += [f"{folder}/{part}" for part in _ENVIRONMENT_PARTS]
    starts = tuple(prefixes)
    foreign = {path for path in every if path.startswith(starts)}
    with_code = {_parent(path) for path in untracked if path.endswith(".py")}

    def is_generated(folder: str) -> bool:
        parent, _, name = folder.rpartition("/")
        if folder in own:
            return False
        if name in _OUTPUT_FOLDERS:
            return folder not in with_code and f"{parent}/__init__.py".lstrip("/") not in every
        return name in _TOOL_FOLDERS or name.endswith((".egg-info", ".dist-info"))

    parents = {_parent(path) for path in untracked}
    generated = {parent for parent in parents if any(map(is_generated, _folders(parent)))}
    return foreign | {path for path in untracked if _parent(path) in generated}


def _parent(path: str) -> str:
    return path.rpartition("/")[0]


def _folders(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = _parent(folder)


def _walk(root: Path, unlisted: dict[str, str]) -> Iterator[str]:
    # Each folder comes with the ignore files above it, the nearest first.
    pending: list[tuple[str, tuple[tuple[str, GitIgnoreSpec], ...]]] = [("", ())]
    while pending:
        prefix, rules = pending.pop()
        try:
            with os.scandir(root / prefix) as found:
                entries = {entry.name: entry for entry in found}
            if prefix and "pyvenv.cfg" in entries and "__init__.py" not in entries:
                continue
            if ".gitignore" in entries and entries[".gitignore"].is_file():
                rules = ((prefix, _ignore_rules(root / prefix / ".gitignore")), *rules)
        except OSError as error:
            unlisted[prefix or "./"] = error.strerror or "unknown cause"
            continue
        for name, entry in entries.items():
            is_folder = entry.is_dir(follow_symlinks=False)
            path = f"{prefix}{name}/" if is_folder else prefix + name
            verdicts = (spec.check_file(path[len(base) :]).include for base, spec in rules)
            if name in _TOOL_FOLDERS or next((v for v in verdicts if v is not None), False):
                continue
            if is_folder:
                pending.append((path, rules))
            else:
                yield path


def _ignore_rules(file: Path) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec([])
    for line in file.read_text("utf-8-sig", "surrogateescape").splitlines():
        with suppress(ValueError):  # git, too, passes over a pattern that it cannot read
            spec += GitIgnoreSpec.from_lines([line])
    return spec
