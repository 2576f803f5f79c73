"""Code that is out of view, and what a change may do to it."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from migrate.errors import RefusedError
from migrate.findings import Finding, Place
from migrate.workspace import limits
from migrate.workspace.changes import FileChange
from migrate.workspace.globs import path_matcher
from migrate.workspace.listing import foreign_paths, ignored_files, list_folder
from migrate.workspace.project import OUT_OF_VIEW, Project
from migrate.workspace.stores import SUBMODULE, SYMLINK
from migrate.workspace.text import searchable
from migrate.workspace.tree import Tree

_SOURCE = (".py", ".pyi")
_IMPORT = re.compile(rb"(?m)^[ \t]*(?:lazy +)?(?:from|import)[ \t](?:[^\n(]*\([^)]*|.*)")


class Unseen:
    """The Python files of submodules and inner repositories, ignored ones, and those behind links.

    They are searched as text. What `exclude` covers is not.
    """

    def __init__(self, project: Project) -> None:
        self._tree, self._is_excluded = project.tree, path_matcher(project.settings.exclude)
        self._absent: list[str] = []
        self._files = {path: what for path, what in self._find() if not self._is_excluded(path)}

    def uses(self, names: Collection[str], paths: Collection[str]) -> dict[str, list[Finding]]:
        """For each of the names, which are leaving these files, the places that may need it.

        Such a place is an error if the project imports its file, and else a warning.
        """
        found: dict[str, list[Finding]] = {}
        homes = {word for path in paths if path.endswith(_SOURCE) for word in _module_words(path)}
        for path, what in self._files.items():
            data = _read(self._tree.root / path)
            spelled = sorted(_words(data).intersection(names))
            if not spelled or homes.isdisjoint(_imported(data)):
                continue
            is_used = self._is_imported(path)
            for name in spelled:
                at = re.search(rb"\b%s\b" % re.escape(name.encode()), data)
                place = Place(path, data.count(b"\n", 0, at.start() if at else 0) + 1)
                message = f"`{name}` is also in this file, which is out of view: it {what}"
                way_out = "Change it by hand. If it means another name, add the file to `exclude`."
                finding = Finding(
                    "error" if is_used else "warning", OUT_OF_VIEW, place, message, way_out
                )
                found.setdefault(name, []).append(finding)
        return found

    def unsearched(self) -> Iterator[Finding]:
        for path in self._absent:
            message = "this submodule is not checked out, so any use in it is not seen"
            way_out = "Run `git submodule update --init`, or add it to `exclude`."
            yield Finding("warning", OUT_OF_VIEW, Place(path), message, way_out)

    def _find(self) -> Iterator[tuple[str, str]]:
        tree = self._tree
        for path in (path for path, mode in tree.modes.items() if mode == SUBMODULE):
            yield from ((one, "is in another repository") for one in self._inside(path))
        outward = [path for path in tree.links if tree.route(path)[-1].startswith("../")]
        ignored = ignored_files(tree.root)
        foreign = foreign_paths(tree.paths, ignored) if ignored else set()
        for paths, what in ((outward, "links out of the root"), (ignored, "is ignored by git")):
            for path in (path.rstrip("/") for path in paths if path not in foreign):
                if path.endswith(_SOURCE):
                    yield path, what
                # A folder may be huge, and is mostly data: only one that is imported is searched.
                elif os.path.isdir(tree.root / path) and self._is_imported(f"{path}/__init__.py"):
                    inside = (tree.root / path).rglob("*.py")
                    yield from sorted((str(one.relative_to(tree.root)), what) for one in inside)

    def _inside(self, folder: str) -> Iterator[str]:
        if self._is_excluded(f"{folder}/"):
            return
        if not os.path.exists(self._tree.root / folder / ".git"):
            self._absent.append(folder)
            return
        listing = list_folder(self._tree.root / folder)
        for path, (mode, _) in listing.tracked.items():
            yield from self._inside(f"{folder}/{path}") if mode == SUBMODULE else ()
        every = {*listing.tracked, *listing.untracked}
        own = every - foreign_paths(listing.tracked, listing.untracked)
        yield from (f"{folder}/{path}" for path in sorted(own) if path.endswith(_SOURCE))

    def _is_imported(self, path: str) -> bool:
        """Whether an import in view names the file, or a folder of it that holds nothing seen."""
        *folders, _ = path.split("/")
        seen = 0
        while seen < len(folders):
            start = "/".join(folders[: seen + 1]) + "/"
            if not any(other.startswith(start) for other in self._tree.paths):
                break
            seen += 1
        python = self._tree.python_paths()
        return any(
            word in _imported(self._tree.searchable(user))
            for word in filter(str.isidentifier, _module_words(path)[seen:])
            for user in self._tree.files_containing(os.fsencode(word), python)
        )


def carried_along(tree: Tree, old: str, new: str) -> Iterator[FileChange]:
    """The moves of all that a folder holds out of view: ignored and excluded files, and links."""
    inside = {path for path in tree.modes if path.startswith(f"{old}/")}
    for path in sorted({*inside, *_on_disk(tree.root, old)}):
        if path in tree or tree.has_lost(path):
            continue
        file, target = tree.root / path, new + path.removeprefix(old)
        mode = SYMLINK if tree.modes.get(path) == SYMLINK or file.is_symlink() else None
        if tree.modes.get(path) == SUBMODULE or ".git" in path.split("/"):
            raise RefusedError(
                f"{path}: another repository cannot move with its package. Nothing was written. "
                "Move it out of the package first."
            )
        if path in tree.modes:
            data = tree.read(path)
        elif mode:
            data = os.fsencode(os.readlink(file))
        elif file.is_file() and file.stat().st_size <= limits.MAX_FILE_BYTES:
            data = file.read_bytes()
        else:
            raise RefusedError(
                f"{path}: only a regular file of up to {limits.MAX_FILE_BYTES // limits.MIB} MiB "
                "can move with its package. Nothing was written. Move it away first."
            )
        yield FileChange(path, data, None, mode=mode)
        yield FileChange(target, None, data, moved_from=path, mode=mode)


def _on_disk(root: Path, folder: str) -> Iterator[str]:
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(root / folder) as found:
        for entry in found:
            if not entry.is_dir(follow_symlinks=False):
                yield f"{folder}/{entry.name}"
            elif entry.name != "__pycache__":
                yield from _on_disk(root, f"{folder}/{entry.name}")


def _module_words(path: str) -> list[str]:
    return path.rpartition(".")[0].removesuffix("/__init__").split("/")


def _read(file: Path) -> bytes:
    is_readable = os.path.isfile(file) and os.access(file, os.R_OK)
    return searchable(file.read_bytes()) if is_readable else b""


def _words(data: bytes) -> set[str]:
    return set(re.findall(r"\w+", data.decode(errors="replace")))


def _imported(data: bytes) -> set[str]:
    """The words of a file's import statements."""
    return _words(b"\n".join(_IMPORT.findall(data)))
