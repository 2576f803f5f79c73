"""Which commit a change is compared with, and which files differ from it."""

from __future__ import annotations

import hashlib
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from migrate.errors import MigrateError
from migrate.workspace.changes import FileChange
from migrate.workspace.events import current_event
from migrate.workspace.git import (
    Entries,
    GitError,
    NoRepositoryError,
    UnknownRevisionError,
    entries,
    git,
    parents_to_be,
    resolve_commit,
)
from migrate.workspace.stored import Staging, checked_out, filtered_paths
from migrate.workspace.stores import SUBMODULE, is_blob
from migrate.workspace.tree import Tree

_DEEPEN = (
    "Run `git fetch --unshallow`; on GitHub check out with `fetch-depth: 0`, "
    "and on GitLab set `GIT_DEPTH: 0`."
)
_LFS_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\noid sha256:(\w+)\n")
_POINTER_BYTES = 1024


@dataclass(frozen=True)
class Origin:
    """Where the two trees of a change come from."""

    base: str  # a commit
    head: str | Tree  # a commit, or the files on disk
    paths: tuple[str, ...]  # those that differ


def merge_base(root: Path, base: str | None, head: str | None) -> str:
    """The commit from which the change set out."""
    try:
        tips = [resolve_commit(root, head or "HEAD")]
    except NoRepositoryError as error:
        raise MigrateError(f"`verify` compares with a commit, so it needs git. {error}") from None
    if head is None:
        tips = parents_to_be(root)  # a merge in progress already holds the other side's commits
    base = base or _default_base(root)
    target = resolve_commit(root, base)
    try:
        found = git(root, "merge-base", "--all", target, *tips).decode().split()
    except GitError:
        if git(root, "rev-parse", "--is-shallow-repository").strip() == b"true":
            raise MigrateError(
                f"This shallow clone lacks the history that joins the change to {base}. {_DEEPEN}"
            ) from None
        raise MigrateError(
            f"The change shares no history with {base}. Name another base."
        ) from None
    if len(found) > 1:
        raise MigrateError(
            f"The change has {len(found)} merge bases with {base}. "
            f"Merge {base} into it, or name one of them: {', '.join(found)}."
        )
    return found[0]


def _default_base(root: Path) -> str:
    event = current_event()
    if branch := event.base_branch:
        if _exists(root, reference := f"refs/remotes/origin/{branch}"):
            return reference
        raise MigrateError(
            f"The change's base, origin/{branch}, has not been fetched. Check out with "
            f"`fetch-depth: 0`, or run `git fetch --unshallow origin {branch}:{reference}`."
        )
    if event.base_commit:
        return event.base_commit
    for reference in _default_branches(root):
        if _exists(root, reference):
            return reference
    raise MigrateError(
        "There is no remote default branch to compare with. Name the base, as in "
        "`migrate verify main`, or fetch it and run `git remote set-head origin --auto`."
    )


def _default_branches(root: Path) -> Iterator[str]:
    for remote in sorted(os.fsdecode(git(root, "remote")).split(), key="origin".__ne__):
        for branch in ("HEAD", "main", "master"):
            yield f"refs/remotes/{remote}/{branch}"


def _exists(root: Path, revision: str) -> bool:
    try:
        resolve_commit(root, revision)
    except UnknownRevisionError:
        return False
    return True


def require_change(root: Path, origin: Origin) -> None:
    """In a pull request's CI run, stop if the checkout is not the pull request."""
    event = current_event()
    if not event.is_pull_request:
        return
    is_commit = isinstance(origin.head, str)
    tip = origin.head if isinstance(origin.head, str) else resolve_commit(root, "HEAD")
    if event.head_commit and not is_commit:
        with suppress(GitError):
            git(root, "merge-base", "--is-ancestor", event.head_commit, tip)
            if tip != origin.base:
                return
    elif tip != origin.base or _edits_code(root, origin):
        return
    raise MigrateError(
        f"The gate has not seen the pull request: the head, {tip[:12]}, "
        f"{'is also the base' if tip == origin.base else 'does not hold it'}. Under "
        "pull_request_target, fetch the pull request's head and name it with --head."
    )


def _edits_code(root: Path, origin: Origin) -> bool:
    """An earlier step of the job may have made the change. Stray files are none."""
    tracked = entries(root, "ls-tree", "-r", "-z", origin.base)
    return any(path.endswith(".py") and path in tracked for path in origin.paths)


def paths_between(root: Path, base: str, head: str) -> list[str]:
    """Every entry whose bytes or mode differ in two commits. Diff drivers have no say."""
    before, after = (entries(root, "ls-tree", "-r", "-z", commit) for commit in (base, head))
    return sorted(p for p in before.keys() | after.keys() if before.get(p) != after.get(p))


def as_committed(work: Tree, base: Tree, commit: str) -> tuple[Tree, list[str]]:
    """The work tree as a commit of it would be, and the paths that differ from the base."""
    root = work.root
    before = entries(root, "ls-tree", "-r", "-z", commit)
    staged = entries(root, "ls-files", "--stage", "-z")
    differing = [p for p in work.modes if p not in work.sparse and _differs(p, work, base)]
    gone = before.keys() - work.modes.keys()
    files = [path for path in differing if work.modes[path] != SUBMODULE]
    # Filters are the user's own programs, but a change must not pick the files that they get.
    picks = any(_changes_attributes(path, work, base) for path in {*differing, *gone})
    staging = Staging(root, staged, filters=not picks)
    after: Entries = {path: staged[path] for path in work.sparse} | staging.entries(files)
    same = {path for path in after if after[path] == before.get(path)}
    paths = sorted({*differing, *work.sparse, *gone} - same)
    converted = [
        path
        for path in files
        if path not in same
        and not (work.modes[path].startswith("100") and work.is_oversized(path))
        and not is_blob(work.read(path), after[path][1])
    ]
    contents = staging.contents(converted)
    for path in work.sparse - same:
        mode, blob = after[path]
        contents[path] = blob.encode() if mode == SUBMODULE else git(root, "cat-file", "blob", blob)
    for path in files:
        if path not in contents and after[path][0] != work.modes[path]:
            contents[path] = work.read(path)
    changes = (FileChange(path, None, data, mode=after[path][0]) for path, data in contents.items())
    return work.with_changes(changes) if contents else work, paths


def _differs(path: str, work: Tree, base: Tree) -> bool:
    """Whether a file may differ. git has the last word."""
    if base.modes.get(path) != work.modes[path]:
        return True
    if not work.modes[path].startswith("100"):
        return base.read(path) != work.read(path)
    if base.size(path) != work.size(path) and 0 < base.size(path) < _POINTER_BYTES:
        if pointer := _LFS_POINTER.match(base.read(path)):
            return _sha256(work.stream(path)) != pointer[1].decode()
    if base.size(path) != work.size(path) or work.is_oversized(path):
        return True
    return base.read(path) != work.read(path)


def _sha256(pieces: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


def _changes_attributes(path: str, work: Tree, base: Tree) -> bool:
    return posixpath.basename(path) == ".gitattributes" and (
        path not in base.modes
        or path not in work.modes
        or base.read(path).splitlines() != work.read(path).splitlines()
    )


def as_checked_out(base: Tree, head: Tree, origin: Origin) -> tuple[Tree, Tree]:
    """Both trees as a program needs them: with real files for LFS pointers, for example."""
    root, changed = base.root, set(origin.paths)
    if isinstance(work := origin.head, Tree):
        absent = [FileChange(path, None, None) for path in work.sparse]

        def of_base(path: str) -> Iterable[bytes]:
            return checked_out(root, origin.base, path) if path in changed else work.stream(path)

        return (
            base.with_changes(absent).streaming_from(of_base),
            head.with_changes(absent).streaming_from(work.stream),
        )
    filtered = filtered_paths(root, {*base.modes, *head.modes})

    def smudged(tree: Tree, commit: str) -> Tree:
        return tree.streaming_from(
            lambda path: checked_out(root, commit, path) if path in filtered else None
        )

    return smudged(base, origin.base), smudged(head, work)
