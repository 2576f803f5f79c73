"""Which commit a change is compared with, and which files differ from it."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from migrate.errors import MigrateError
from migrate.workspace.git import GitError, NoRepositoryError, git, resolve_commit
from migrate.workspace.tree import Tree

_DEEPEN = (
    "Run `git fetch --unshallow`; on GitHub check out with `fetch-depth: 0`, "
    "and on GitLab set `GIT_DEPTH: 0`."
)
_LFS_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\noid sha256:(\w+)\n")


def merge_base(root: Path, base: str | None, head: str | None) -> str:
    """The commit from which the change set out."""
    try:
        tips = [resolve_commit(root, head or "HEAD")]
    except NoRepositoryError as error:
        raise MigrateError(f"`verify` compares with a commit, so it needs git. {error}") from None
    if head is None:
        with suppress(GitError):  # a merge in progress already holds the other side's commits
            tips.append(resolve_commit(root, "MERGE_HEAD"))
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
    # The branch, and not the event's commit: GitHub tests a merge with the branch's newest tip.
    if branch := os.environ.get("GITHUB_BASE_REF"):
        if _exists(root, reference := f"refs/remotes/origin/{branch}"):
            return reference
        raise MigrateError(
            f"The pull request's base, origin/{branch}, has not been fetched. Check out with "
            f"`fetch-depth: 0`, or run `git fetch --unshallow origin {branch}:{reference}`."
        )
    for name in ("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", "CI_MERGE_REQUEST_DIFF_BASE_SHA"):
        if commit := os.environ.get(name):
            return commit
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
    except GitError:
        return False
    return True


def changed_paths(base: Tree, head: Tree, commit: str, revision: str | None) -> list[str]:
    """Every entry whose bytes or mode differ. Attributes and diff drivers have no say."""
    before = _entries(base.root, "ls-tree", "-r", "-z", commit)
    if revision is not None:
        after = _entries(base.root, "ls-tree", "-r", "-z", resolve_commit(base.root, revision))
        return sorted(p for p in before.keys() | after.keys() if before.get(p) != after.get(p))
    staged = _entries(base.root, "ls-files", "--stage", "-z")
    trusts_modes = _setting(base.root, "core.filemode") != "false"

    def differs(path: str) -> bool:
        if path not in before or path not in head.modes:
            return True
        mode = head.modes[path] if trusts_modes else staged.get(path, before[path])[0]
        if mode != before[path][0]:
            return True
        unstaged = staged.get(path) == before[path]
        if head.modes[path].startswith("100") and head.is_oversized(path):
            return not unstaged or bool(_entries(base.root, "ls-files", "-smz", "--", path))
        old, new = base.read(path), head.read(path)
        return old != new and not (unstaged and _is_checkout_of(base.root, path, old, new))

    return sorted(filter(differs, before.keys() | head.modes.keys()))


def _entries(root: Path, *command: str) -> dict[str, tuple[str, str]]:
    """Each path's mode and object."""
    entries = {}
    for line in os.fsdecode(git(root, "--literal-pathspecs", *command)).split("\0")[:-1]:
        head, path = line.split("\t", 1)
        mode, *rest = head.split()
        entries[path] = mode, max(rest, key=len)
    return entries


def _is_checkout_of(root: Path, path: str, blob: bytes, on_disk: bytes) -> bool:
    """Whether the file differs from its blob only by what git did when it checked it out."""
    if pointer := _LFS_POINTER.match(blob):
        return hashlib.sha256(on_disk).hexdigest() == pointer[1].decode()
    if on_disk.replace(b"\r\n", b"\n") != blob:
        return False
    return (
        _setting(root, "core.autocrlf") == "true"
        or _setting(root, "core.eol") == "crlf"
        or git(root, "check-attr", "eol", "--", path).endswith(b": crlf\n")
    )


@cache
def _setting(root: Path, key: str) -> str:
    return git(root, "config", "--default", "", "--get", key).decode().strip()
