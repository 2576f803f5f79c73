"""A temporary folder, for throwaway copies of trees and for what commands leave behind."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from migrate.errors import MigrateError
from migrate.workspace.stores import EXECUTABLE, SUBMODULE, SYMLINK
from migrate.workspace.tree import Tree


class Scratch:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._folder))

    def create(self, path: Path) -> BinaryIO:
        """A new file in a folder that `new_folder` gave."""
        return (self._folder / path.relative_to(self._folder)).open("xb")

    @contextmanager
    def copy_of(self, tree: Tree) -> Iterator[Path]:
        """Every entry of the tree, also those out of view. One copy exists at a time.

        Each has the same path, so a path that a command prints or hashes is no difference.
        """
        copy = self._folder / "copy" / (tree.root.resolve().name or "root")
        try:
            # Links come last, so that no file is written through one.
            for path in sorted(tree.modes, key=lambda path: tree.modes[path] == SYMLINK):
                _copy_entry(tree, path, copy)
            copy.mkdir(parents=True, exist_ok=True)
            yield copy
        finally:
            if copy.parent.exists():
                # Unlike rmtree, a TemporaryDirectory can remove what was made read-only.
                with tempfile.TemporaryDirectory(dir=self._folder) as doomed:
                    copy.parent.rename(Path(doomed, "copy"))


@contextmanager
def scratch_space() -> Iterator[Scratch]:
    try:
        with tempfile.TemporaryDirectory(prefix="migrate-", ignore_cleanup_errors=True) as folder:
            yield Scratch(Path(folder).resolve())
    except OSError as error:
        raise MigrateError(
            f"Could not work in a temporary folder: {error}. Free some space, or set TMPDIR."
        ) from None


def _copy_entry(tree: Tree, path: str, copy: Path) -> None:
    if ".." in path.split("/"):  # git can store such a path, though it checks none out
        raise MigrateError(f"{path}: lies outside the project. Remove it from the commit.")
    mode, destination = tree.modes[path], copy / path
    destination.parent.mkdir(parents=True, exist_ok=True)
    if mode == SYMLINK:
        destination.symlink_to(_link_target(tree, path, copy))
    elif mode == SUBMODULE:
        destination.mkdir()
        if (tree.root / path).is_dir():
            skip = shutil.ignore_patterns(".git", "__pycache__")
            shutil.copytree(tree.root / path, destination, True, skip, dirs_exist_ok=True)
    else:
        with destination.open("xb") as file:
            file.writelines(tree.stream(path))
        destination.chmod(0o755 if mode == EXECUTABLE else 0o644)


def _link_target(tree: Tree, path: str, copy: Path) -> str:
    """A link into the project stays inside the copy, and one out of it still gets there."""
    written = os.fsdecode(tree.read(path))
    root = tree.root.resolve()
    target = Path(os.path.normpath((root / path).parent / written))
    if not target.is_relative_to(root):
        return str(target)
    return str(copy / target.relative_to(root)) if os.path.isabs(written) else written
