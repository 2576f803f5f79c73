"""Calls to git that only read, and that the checkout's own files cannot redirect."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from migrate.errors import MigrateError

_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")


class GitError(MigrateError):
    """git failed."""


class NoRepositoryError(GitError):
    """There is no git here: no repository, or no program."""


def git(root: Path, *args: str, stdin: bytes = b"") -> bytes:
    """The output of one git command run in `root`."""
    with start(root, *args) as process:
        output, errors = process.communicate(stdin)
    if process.returncode:
        cause = errors.decode(errors="replace").strip() or f"exit status {process.returncode}"
        kind = NoRepositoryError if "not a git repository" in cause else GitError
        raise kind(f"git {args[0]} failed in {root}: {cause}")
    return output


def start(root: Path, *args: str) -> subprocess.Popen[bytes]:
    """A running git command, for output too large to hold."""
    env = environment_outside_hook()
    env |= {"GIT_NO_REPLACE_OBJECTS": "1", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
    command = ["git", "-c", "core.fsmonitor=false", *args]
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(command, cwd=root, env=env, stdin=pipe, stdout=pipe, stderr=pipe)
    except FileNotFoundError:
        raise NoRepositoryError("git is not installed, or not on PATH.") from None


def environment_outside_hook() -> dict[str, str]:
    """The environment, less what a git hook inherits and would point git away from its folder."""
    return {key: value for key, value in os.environ.items() if key not in _REDIRECTS}


def find_top(folder: Path) -> Path | None:
    """The top of the work tree that holds `folder`."""
    for candidate in (folder, *folder.parents):
        marker = os.path.join(candidate, ".git")
        if os.path.isfile(marker) or os.path.exists(os.path.join(marker, "HEAD")):
            return candidate
    return None


def repository_prefix(root: Path) -> str:
    """The way from the top of the work tree to `root`, such as `python/`; often empty."""
    return "".join(f"{part}/" for part in root.relative_to(find_top(root) or root).parts)


def resolve_commit(root: Path, revision: str) -> str:
    """The id of the commit that `revision` names."""
    query = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    try:
        return git(root, *query).decode().strip()
    except NoRepositoryError:
        raise
    except GitError:
        raise GitError(
            f"git does not know the revision {revision!r}. Check its spelling, or fetch it; "
            "in a shallow clone, run `git fetch --unshallow`."
        ) from None
