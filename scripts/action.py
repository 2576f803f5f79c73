"""Fetches what the run's checkout lacks, and runs the command that action.yml was given."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from migrate.errors import MigrateError
from migrate.report.github import error_command
from migrate.workspace.events import Event, current_event
from migrate.workspace.git import find_top, repository_prefix

ROOT = Path(os.environ["MIGRATE_ROOT"]).resolve()
COMMANDS = ("verify", "rename", "prune-dead")
EXECUTING = ("--run", "--trace", "--runtime")


def git(*args: str) -> bool:
    """Whether it worked. Where a fetch fails, migrate says what is missing."""
    command = ["git", "-C", str(ROOT), "-c", f"core.hooksPath={os.devnull}", *args]
    env = os.environ | {"GIT_LFS_SKIP_SMUDGE": "1"}
    return subprocess.run(command, env=env, capture_output=True).returncode == 0


def has(revision: str) -> bool:
    return git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")


def fetch(*refspecs: str) -> bool:
    """With all history. git takes --unshallow only in a shallow clone."""
    command = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules")
    rest = ("--end-of-options", "origin", *refspecs)
    return git(*command, "--unshallow", *rest) or git(*command, *rest)


def fetched_branch(name: str) -> str:
    """A runner has no local branches, and of the remote's only the one that it checked out."""
    reference = f"refs/remotes/origin/{name}"
    return reference if fetch(f"+refs/heads/{name}:{reference}") or has(reference) else ""


def fetched_base(given: str, event: Event) -> str:
    if given:
        name = given.removeprefix("refs/heads/").removeprefix("refs/remotes/")
        if not given.startswith("HEAD") and (
            branch := fetched_branch(name.removeprefix("origin/"))
        ):
            return branch
        if not (fetch() and has(given)) and fetch(f"+{given}:refs/migrate/base"):
            return "refs/migrate/base"  # a tag, or a commit of another branch
        return given
    if event.base_branch:
        return fetched_branch(event.base_branch) or f"origin/{event.base_branch}"
    if event.base_commit:
        # After a forced push, the commit before it may be gone.
        if fetch(event.base_commit) or has(event.base_commit) or event.is_pull_request:
            return event.base_commit
    return fetched_branch(event.default_branch) if event.default_branch else ""


@contextmanager
def root_at(commit: str) -> Iterator[Path]:
    """The root in a checkout of its own, so that later steps of the job meet none of the change."""
    top = find_top(ROOT) or ROOT
    if (ROOT / ".venv").is_dir():
        os.environ.setdefault("VIRTUAL_ENV", str(ROOT / ".venv"))
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, top.name)
        if not git("worktree", "add", "--detach", str(copy), commit):
            raise MigrateError(f"The pull request's head, {commit}, cannot be checked out.")
        try:
            yield copy / repository_prefix(ROOT)
        finally:
            git("worktree", "remove", "--force", str(copy))


def main() -> int:
    command, event = os.environ["MIGRATE_COMMAND"], current_event()
    if command not in COMMANDS:
        raise MigrateError("The input 'command' must be verify, rename or prune-dead.")
    try:
        more = shlex.split(os.environ["MIGRATE_ARGS"])
    except ValueError as error:
        raise MigrateError(f"The input args is badly quoted: {error}.") from None
    head = event.head_commit
    if head and any(word.partition("=")[0] in EXECUTING for word in more):
        raise MigrateError(
            "--run, --trace and --runtime would execute the pull request with the secrets that "
            "pull_request_target is given. Use them under pull_request."
        )
    base = "" if command == "rename" else fetched_base(os.environ["MIGRATE_BASE"], event)
    if command != "rename" and not base:
        fetch()
    if head and git("merge-base", "--is-ancestor", head, "HEAD"):
        head = ""
    elif head and not (fetch(head) or has(head)):
        raise MigrateError(
            f"The pull request's head, {head}, cannot be fetched. In a private repository, "
            "check out without `persist-credentials: false`."
        )

    def run(root: Path, *words: str) -> int:
        options = ["--root", str(root), "--format", "github", *more]
        return subprocess.call([sys.executable, "-I", "-m", "migrate", command, *words, *options])

    if command == "verify":
        accept = f"--accept={os.environ.get('MIGRATE_ACCEPT', '')}"
        return run(ROOT, *[base] * bool(base), *["--head", head] * bool(head), accept)
    words = ["--check", *["--since", base] * bool(base)]
    if not head:
        return run(ROOT, *words)
    with root_at(head) as root:
        return run(root, *words)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except MigrateError as failure:
        print(error_command(str(failure)), end="")
        sys.exit(failure.exit_status)
