"""An immutable view of a project's files: the work tree, a commit, or either with edits on top."""

from __future__ import annotations

import copy
import os
import posixpath
import re
import stat
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from functools import cache, partial
from pathlib import Path

from stringzilla import contains

from migrate.errors import MigrateError, RefusedError
from migrate.workspace import limits
from migrate.workspace.changes import FileChange
from migrate.workspace.git import GitError, entries, fetch_missing, git, resolve_commit
from migrate.workspace.globs import path_matcher
from migrate.workspace.listing import foreign_paths, list_folder
from migrate.workspace.parallel import Background
from migrate.workspace.stores import (
    CHUNK_BYTES,
    EXECUTABLE,
    REGULAR,
    SUBMODULE,
    SYMLINK,
    DiskStore,
    GitStore,
    Store,
)
from migrate.workspace.text import WIDE_MARKS, is_binary, searchable

_SOURCE = (".py", ".pyi", ".pyw")
_PYTHON = (*_SOURCE, ".ipynb")
_SHEBANG = re.compile(rb"(?:\xef\xbb\xbf)?#![^\n]*(?:\b(?:python|pypy)[\d.]*\b|\buv run\b)")
_OVERLAP = 4096  # a match may lie across two pieces of a large file
_MAX_LINKS = 40  # on the way to one file, as on Linux
_WAY_OUT = "or leave it out with `exclude` in the settings."

Source = Callable[[str], Iterable[bytes] | None]


class Tree:
    """Files by their path from the root, with `/`.

    A file is read at most once, so all that is learnt of it is true of the same bytes.
    """

    def __init__(
        self,
        root: Path,
        store: Store,
        modes: dict[str, str],
        sizes: dict[str, int],
        hidden: set[str],
    ) -> None:
        self.root = root
        self._store, self._modes, self._sizes = store, modes, sizes
        self._bytes: dict[str, bytes] = {}  # shared with every tree derived from this one
        self._heads: dict[str, bytes] = {}  # the start of files that are not worth keeping
        self._edits: dict[str, bytes] = {}
        self._lost: frozenset[str] = frozenset()  # what the edits delete
        self._source: Source | None = None
        self.sparse: frozenset[str] = frozenset()  # tracked, and not checked out
        self.unlisted: Mapping[str, str] = {}  # folders that cannot be read, and why
        self._text_paths: tuple[str, ...] | None = None
        self._python_paths: tuple[str, ...] | None = None
        self._show(path for path in sizes if path not in hidden)

    @property
    def paths(self) -> tuple[str, ...]:
        """The regular files in view, sorted."""
        return self._paths

    @property
    def modes(self) -> Mapping[str, str]:
        """git's mode for every entry: also symlinks, submodules and tracked files out of view."""
        return self._modes

    def __contains__(self, path: object) -> bool:
        return path in self._view

    def read(self, path: str) -> bytes:
        """The bytes of any entry of `modes`: for a link its target, for a submodule its commit."""
        if path not in self._modes:
            raise MigrateError(f"{path}: no such file in the project.")
        data = self._edits.get(path, self._bytes.get(path))
        if data is not None:
            return data
        if path not in self._sizes:
            data = self._bytes[path] = self._store.link(path, self._modes[path])
            return data
        if self.is_oversized(path):
            raise RefusedError(
                f"{path}: {self._sizes[path] / limits.MIB:.1f} MiB is past the limit of "
                f"{_limit(path) // limits.MIB} MiB for one file. Split it, {_WAY_OUT}"
            )
        data = self._bytes[path] = b"".join(self._chunks(path))
        return data

    def stream(self, path: str) -> Iterable[bytes]:
        """A regular file of any size, in pieces that are not kept."""
        if self._source and (pieces := self._source(path)) is not None:
            return pieces
        is_held = path in self._edits or path in self._bytes
        return [self.read(path)] if is_held else self._chunks(path)

    def streaming_from(self, source: Source) -> Tree:
        """This tree, with the files that `source` has taken from there by `stream`."""
        tree = copy.copy(self)
        tree._source = source
        return tree

    def has_lost(self, path: str) -> bool:
        """Whether the changes on top of this tree delete a path, which may still be on disk."""
        return path in self._lost and path not in self._modes

    def size(self, path: str) -> int:
        return self._sizes[path]

    def is_oversized(self, path: str) -> bool:
        """Whether `read` would refuse the file. `files_containing` can still search it."""
        return path not in self._edits and self._sizes[path] > _limit(path)

    def text_paths(self) -> tuple[str, ...]:
        """The files that are not binary."""
        if self._text_paths is None:
            self._text_paths = tuple(
                path
                for path in self._paths
                if path.endswith(_PYTHON) or not is_binary(self._head(path))
            )
        return self._text_paths

    def python_paths(self) -> tuple[str, ...]:
        """Modules, stubs, notebooks, and scripts whose first line names Python."""
        if self._python_paths is None:
            self._python_paths = tuple(
                path
                for path in self._paths
                if path.endswith(_PYTHON) or _SHEBANG.match(self._head(path))
            )
        return self._python_paths

    def searchable(self, path: str) -> bytes:
        """A file's text as UTF-8, in which each name also stands in its normal form."""
        if path not in self._searchable:
            self._searchable[path] = searchable(self.read(path))
        return self._searchable[path]

    def files_containing(
        self, needle: bytes | re.Pattern[bytes], paths: Iterable[str] | None = None
    ) -> list[str]:
        """The files whose searchable text holds `needle`."""
        if isinstance(needle, bytes):
            return self._passing(lambda data: contains(data, needle), paths)
        return self._passing(needle.search, paths)

    def files_containing_folded(self, needles: Sequence[str], signs: Sequence[str]) -> list[str]:
        """The text files that hold a sign, and one of the needles once they are in lower case."""
        plain = all(needle.isascii() for needle in needles)
        encoded = [needle.encode() for needle in needles]

        def holds(data: bytes) -> bool:
            if not any(contains(data, sign) for sign in signs):  # many times faster than folding
                return False
            lower = data.lower() if plain else data.decode(errors="replace").lower().encode()
            return any(contains(lower, needle) for needle in encoded)

        return self._passing(holds, None)

    def _passing(self, test: Callable[[bytes], object], paths: Iterable[str] | None) -> list[str]:
        def search(path: str) -> object:
            is_held = path in self._edits or path in self._bytes
            if (
                is_held
                or self._sizes[path] <= CHUNK_BYTES
                or self._head(path).startswith(WIDE_MARKS)
            ):
                return test(self.searchable(path))
            tail = b""
            with closing(self._chunks(path)) as chunks:
                for chunk in chunks:
                    if test(searchable(tail + chunk)):
                        return True
                    tail = chunk[-_OVERLAP:]
            return False

        among, ready = self.text_paths() if paths is None else paths, self._searchable
        return [path for path in among if (test(ready[path]) if path in ready else search(path))]

    @property
    def links(self) -> tuple[str, ...]:
        """The symbolic links."""
        return self._links

    def route(self, path: str) -> list[str]:
        """Each link on the way to a path, and last where they lead. That may be out of the root."""
        passed: list[str] = []
        here, left = "", path.split("/")
        while left and len(passed) < _MAX_LINKS:
            here = posixpath.normpath(posixpath.join(here, left.pop(0)))
            if self._modes.get(here) == SYMLINK:
                passed.append(here)
                target = os.fsdecode(self.read(here))
                if os.path.isabs(target):
                    here, target = "", os.path.relpath(target, self.root)
                here, left = posixpath.dirname(here), [*target.split("/"), *left]
        return [*passed, posixpath.normpath(posixpath.join(here, *left))]

    def with_changes(self, changes: Iterable[FileChange]) -> Tree:
        """This tree as it would be after a write."""
        tree, view = copy.copy(self), set(self._view)
        tree._edits, tree._modes, tree._sizes = {**self._edits}, {**self._modes}, {**self._sizes}
        lost = set(self._lost)
        for change in changes:
            view.discard(change.path)
            for table in (tree._edits, tree._modes, tree._sizes):
                table.pop(change.path, None)
            if change.after is None:
                lost.add(change.path)
                continue
            mode = change.mode or self._modes.get(change.moved_from or change.path, REGULAR)
            tree._edits[change.path], tree._modes[change.path] = change.after, mode
            if change.mode not in (SYMLINK, SUBMODULE):
                view.add(change.path)
                tree._sizes[change.path] = len(change.after)
        tree._lost = frozenset(lost)
        tree._show(view)
        return tree

    def without(self, patterns: Iterable[str]) -> Tree:
        """This tree, less the paths that fit the `.gitignore`-style patterns."""
        tree, excluded = copy.copy(self), path_matcher(patterns)
        tree._show(path for path in self._paths if not excluded(path))
        return tree

    def require_listed(self, exclude: Iterable[str]) -> None:
        """Stop at a folder that may hold any code, unless the patterns cover it."""
        for folder, cause in self.unlisted.items():
            if not path_matcher(exclude)(folder):
                raise RefusedError(
                    f"{folder}: cannot be listed ({cause}). Make it readable, name it in "
                    f".gitignore, {_WAY_OUT}"
                )

    def _show(self, paths: Iterable[str]) -> None:
        self._paths = tuple(sorted(paths))
        self._view = frozenset(self._paths)
        self._text_paths = self._python_paths = None
        self._searchable: dict[str, bytes] = {}
        self._links = tuple(path for path, mode in self._modes.items() if mode == SYMLINK)

    def _head(self, path: str) -> bytes:
        """At least the start of the file. A small text file is read whole, and kept."""
        for known in (self._edits, self._bytes, self._heads):
            if path in known:
                return known[path]
        with closing(self._chunks(path)) as chunks:
            head = next(chunks, b"")
            if self._sizes[path] <= CHUNK_BYTES and not is_binary(head):
                data = self._bytes[path] = b"".join((head, *chunks))
                return data
        self._heads[path] = head[:8000]
        return self._heads[path]

    def _chunks(self, path: str) -> Generator[bytes, None, None]:
        try:
            yield from self._store.chunks(path, self._sizes[path])
        except OSError as error:
            absent = isinstance(error, FileNotFoundError)
            remedy = "Check it out (is this a sparse checkout?)" if absent else "Make it readable"
            raise RefusedError(
                f"{path}: cannot be read ({error.strerror}). {remedy}, {_WAY_OUT}"
            ) from None


def work_tree(root: Path, *, untracked: bool = True) -> Tree:
    """The files on disk under `root`."""
    listing = list_folder(root, untracked=untracked)
    hidden = foreign_paths(listing.tracked, listing.untracked)
    prefix = os.path.join(root, "")
    modes: dict[str, str] = {}
    sizes: dict[str, int] = {}
    sparse = set()

    @cache
    def is_linked(folder: str) -> bool:
        return bool(folder) and (
            is_linked(folder.rpartition("/")[0]) or os.path.islink(prefix + folder)
        )

    for path in (*listing.tracked, *(p for p in listing.untracked if p not in hidden)):
        if is_linked(path.rpartition("/")[0]):
            continue
        try:
            status = os.lstat(prefix + path)
        except OSError as error:
            deleted = isinstance(error, FileNotFoundError | NotADirectoryError)
            if path in listing.sparse or not deleted:  # reading it will say what is wrong
                modes[path], sizes[path] = REGULAR, 0
            if path in listing.sparse and deleted:
                sparse.add(path)
            continue
        if stat.S_ISREG(status.st_mode):
            modes[path] = EXECUTABLE if status.st_mode & stat.S_IXUSR else REGULAR
            sizes[path] = status.st_size
        elif stat.S_ISLNK(status.st_mode):
            modes[path] = SYMLINK
        elif path.endswith("/") or listing.tracked.get(path, ("", ""))[0] == SUBMODULE:
            modes[path.rstrip("/")] = SUBMODULE
    tree = Tree(root, DiskStore(root, listing.tracked), modes, sizes, hidden)
    tree.sparse = frozenset(sparse)
    if listing.unlisted:
        foreign = foreign_paths(listing.tracked, [*listing.untracked, *listing.unlisted])
        tree.unlisted = {path: why for path, why in listing.unlisted.items() if path not in foreign}
    return tree


def revision_tree(
    root: Path, rev: str, *, like: Tree | None = None, unneeded: Iterable[str] = ()
) -> Tree:
    """The files under `root` in a commit. Files that are the same in `like` share its bytes.

    A partial clone fetches a file that fits the patterns `unneeded` only if it is read.
    """
    modes: dict[str, str] = {}
    blobs: dict[str, str] = {}
    sizes: dict[str, int] = {}

    def borrow(path: str, size: int) -> bytes | None:
        if like is None or path not in like or like._sizes[path] != size:
            return None
        return like._head(path)  # all of a small text file; anything less fails the hash

    commit, is_unneeded = resolve_commit(root, rev), path_matcher(unneeded)
    missing = fetch_missing(root, commit, lambda path: not is_unneeded(path))
    query = partial(_sized_entries, root, commit, missing)
    # git looks each size up, which takes as long as reading the files of `like` does.
    with closing(Background(query, worthwhile=like is not None)) as listing:
        with suppress(RefusedError):  # it is raised again if the file is needed
            for entry in like._sizes.items() if like else ():
                borrow(*entry)
        listed = listing.result()
    for path, (mode, blob, size) in listed.items():
        modes[path], blobs[path] = mode, blob
        if modes[path] not in (SYMLINK, SUBMODULE):
            if not size.isdigit():
                raise GitError(f"{path}: git does not have its contents at {rev}. Run `git fetch`.")
            sizes[path] = int(size)
    present = {path: size for path, size in sizes.items() if blobs[path] not in missing}
    store = GitStore(root, blobs, present, borrow)
    return Tree(root, store, modes, sizes, foreign_paths(sizes, ()))


def _sized_entries(root: Path, commit: str, missing: set[str]) -> dict[str, tuple[str, str, str]]:
    """Each path's mode, id and size. To ask for the size of a missing blob would fetch it."""
    listed = entries(root, "ls-tree", "-r", "-z", commit)
    present = {blob for mode, blob in listed.values() if mode != SUBMODULE} - missing
    request = "".join(f"{blob}\n" for blob in present).encode()
    query = ("cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)")
    words = git(root, *query, stdin=request).decode().split()
    sizes = dict(zip(words[::2], words[1::2], strict=True))
    return {path: (mode, blob, sizes.get(blob, "0")) for path, (mode, blob) in listed.items()}


def _limit(path: str) -> int:
    return limits.MAX_SOURCE_BYTES if path.endswith(_SOURCE) else limits.MAX_FILE_BYTES
