"""Calls to git that change no file, index or branch, and that a checkout cannot redirect."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Generator, Mapping
from contextlib import suppress
from pathlib import Path

from migrate.errors import MigrateError

Entries = dict[str, tuple[str, str]]  # path: git's mode and id

_PIECE_BYTES = 1 << 22
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")


class GitError(MigrateError):
    """git failed."""


class UnknownRevisionError(GitError):
    """The repository is sound, and has no such commit."""


class NoRepositoryError(GitError):
    """There is no git here: no repository, or no program."""


def git(root: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
    """The output of one git command run in `root`."""
    return git_with_warnings(root, *args, stdin=stdin, env=env)[0]


def git_with_warnings(
    root: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
) -> tuple[bytes, bytes]:
    with _start(root, *args, more=env) as process:
        output, errors = process.communicate(stdin)
    if process.returncode:
        cause = errors.decode(errors="replace").strip() or f"exit status {process.returncode}"
        kind = NoRepositoryError if "not a git repository" in cause else GitError
        raise kind(f"git {args[2 if args[0] == '-c' else 0]} failed in {root}: {cause}")
    return output, errors


def output_of(root: Path, *args: str) -> Generator[bytes, None, None]:
    """In pieces, for output too large to hold. Raises `OSError` if git fails."""
    import tempfile

    with tempfile.TemporaryFile() as errors:  # a filter may say more than a pipe holds
        with _start(root, *args, stderr=errors.fileno()) as process:
            assert process.stdout is not None
            while piece := process.stdout.read(_PIECE_BYTES):
                yield piece
        if process.returncode:
            errors.seek(0)
            raise OSError(0, f"git: {errors.read().decode(errors='replace').strip()}")


def _start(
    root: Path, *args: str, more: Mapping[str, str] | None = None, stderr: int = subprocess.PIPE
) -> subprocess.Popen[bytes]:
    env = environment_outside_hook() | dict(more or {})
    env |= {"GIT_NO_REPLACE_OBJECTS": "1", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
    command = ["git", "-c", "core.fsmonitor=false", *args]
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(command, cwd=root, env=env, stdin=pipe, stdout=pipe, stderr=stderr)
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
    """The id of the commit that `revision` names. A branch may be one that only origin has."""
    for name in (revision, f"refs/remotes/origin/{revision}")[: 1 if revision == "HEAD" else 2]:
        query = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
        with suppress(GitError):
            return git(root, *query).decode().strip()
    git(root, "rev-parse", "--git-dir")  # fails with the cause, if that is not the revision
    if revision == "HEAD":
        raise UnknownRevisionError("The repository has no commit yet to compare with.")
    raise UnknownRevisionError(
        f"git does not know the revision {revision!r}. Check its spelling, or fetch it; "
        "in a shallow clone, run `git fetch --unshallow`."
    )


def parents_to_be(root: Path) -> list[str]:
    """The parents of the next commit: none for the first, and several during a merge."""
    try:
        parents = [resolve_commit(root, "HEAD")]
    except UnknownRevisionError:
        return []
    merging = root / os.fsdecode(git(root, "rev-parse", "--git-path", "MERGE_HEAD")).rstrip("\n")
    return parents + (merging.read_text().split() if merging.exists() else [])


def fetch_missing(root: Path, commit: str, is_wanted: Callable[[str], bool]) -> set[str]:
    """In a partial clone, get a commit's files in one go, which git would fetch one by one.

    Returns the ids of those that stay missing, since they are not wanted.
    """
    try:
        key = git(root, "config", "--name-only", "--get-regexp", r"^remote\..*\.promisor$", "true")
    except GitError:
        return set()
    remote = os.fsdecode(key).splitlines()[0].removeprefix("remote.").removesuffix(".promisor")
    listed = entries(root, "ls-tree", "-r", "-z", commit)
    objects = git(root, "rev-list", "--objects", "--missing=print", f"{commit}^{{tree}}")
    missing = {line[1:].decode() for line in objects.split(b"\n") if line.startswith(b"?")}
    if wanted := missing.intersection(b for path, (_, b) in listed.items() if is_wanted(path)):
        options = ("--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--stdin")
        command = ("-c", "fetch.negotiationAlgorithm=noop", "fetch", "--filter=blob:none")
        git(root, *command, *options, remote, stdin="\n".join(wanted).encode() + b"\n")
    return missing - wanted


def entries(root: Path, *command: str, env: Mapping[str, str] | None = None) -> Entries:
    """What `ls-tree -z` or `ls-files --stage -z` lists."""
    found = {}
    for line in os.fsdecode(git(root, *command, env=env)).split("\0")[:-1]:
        head, path = line.split("\t", 1)
        mode, *rest = head.split()
        found[path] = mode, max(rest, key=len)
    return found
