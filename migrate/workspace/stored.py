"""Files as git would store them, and as it would check them out.

The two differ by line ends, `ident`, filters, and modes that the file system cannot hold. git
itself does the converting, on an index and objects of its own in a temporary folder.
"""

from __future__ import annotations

import os
import tempfile
from collections.abc import Collection, Generator, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from migrate.workspace.git import (
    Entries,
    GitError,
    entries,
    find_top,
    git,
    output_of,
    repository_prefix,
)

_QUIET = {
    "core.hooksPath": os.devnull,
    "core.safecrlf": "false",
    "core.splitIndex": "false",
    "core.sparseCheckout": "false",
    "core.ignoreStat": "false",
}


class Staging:
    """What `git add` would make of files. LFS never runs, nor any filter without `filters`."""

    def __init__(self, root: Path, staged: Entries, *, filters: bool) -> None:
        self._root, self._staged, self._filters = root, staged, filters

    def entries(self, paths: Collection[str]) -> Entries:
        if not paths:
            return {}
        with tempfile.TemporaryDirectory(prefix="migrate-") as folder:
            return self._add(paths, self._environment(folder), "--info-only")

    def contents(self, paths: Collection[str]) -> dict[str, bytes]:
        if not paths:
            return {}
        with tempfile.TemporaryDirectory(prefix="migrate-") as folder:
            env = self._environment(folder)
            added = self._add(paths, env)
            return {p: git(self._root, "cat-file", "blob", added[p][1], env=env) for p in paths}

    def _add(self, paths: Collection[str], env: Mapping[str, str], *options: str) -> Entries:
        # The old entries decide modes and mixed line ends. Without their flags, each is read.
        top, prefix = find_top(self._root) or self._root, repository_prefix(self._root)
        known = (f"{' '.join(self._staged[p])}\t{prefix}{p}" for p in paths if p in self._staged)
        git(top, "update-index", "-z", "--index-info", stdin=_joined(known), env=env)
        adding = ("update-index", "--add", "--replace", *options, "-z", "--stdin")
        git(self._root, *adding, stdin=_joined(paths), env=env)
        return entries(self._root, "ls-files", "--stage", "-z", env=env)

    def _environment(self, folder: str) -> dict[str, str]:
        objects = os.fsdecode(git(self._root, "rev-parse", "--git-path", "objects")).rstrip("\n")
        Path(folder, "info").mkdir()
        Path(folder, "info/alternates").write_bytes(os.fsencode(f"{self._root / objects}\n"))
        drivers = {"filter.lfs"}
        with suppress(GitError):
            if not self._filters:
                keys = git(self._root, "config", "--name-only", "--get-regexp", r"^filter\.")
                drivers |= {key.rpartition(".")[0] for key in os.fsdecode(keys).splitlines()}
        off = {f"{d}.{key}": "" for d in drivers for key in ("clean", "process", "required")}
        env = {"GIT_INDEX_FILE": f"{folder}/index", "GIT_OBJECT_DIRECTORY": folder}
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        for number, (key, value) in enumerate((_QUIET | off).items(), first):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
            env["GIT_CONFIG_COUNT"] = str(number + 1)
        return env


def filtered_paths(root: Path, paths: Iterable[str]) -> set[str]:
    """Those whose blob is of no use to a program: it is a pointer, encrypted or recoded."""
    query = ("check-attr", "-z", "--stdin", "filter", "working-tree-encoding")
    words = os.fsdecode(git(root, *query, stdin=_joined(paths))).split("\0")
    values = zip(words[::3], words[2::3], strict=False)
    return {path for path, value in values if value not in ("unspecified", "unset")}


def checked_out(root: Path, commit: str, path: str) -> Generator[bytes, None, None]:
    """A file of a commit, as `git checkout` would write it."""
    spelled = f"{commit}:{repository_prefix(root)}{path}"
    return output_of(find_top(root) or root, "cat-file", "--filters", spelled)


def _joined(items: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{item}\0" for item in items))
