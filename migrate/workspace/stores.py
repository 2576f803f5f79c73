"""Where a tree's bytes come from: the disk, or git's objects."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterator, Mapping
from pathlib import Path
from typing import Protocol

from migrate.workspace import git
from migrate.workspace.limits import MIB

REGULAR, EXECUTABLE, SYMLINK, SUBMODULE = "100644", "100755", "120000", "160000"
CHUNK_BYTES = 4 * MIB
_BATCH_BYTES = 16 * MIB
_READ = os.O_RDONLY | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)


class Store(Protocol):
    """Gives the bytes of a path. Raises `OSError` if it cannot."""

    def chunks(self, path: str, size: int) -> Generator[bytes, None, None]:
        """The file in pieces, so that a reader can stop early."""

    def link(self, path: str, mode: str) -> bytes:
        """A symlink's target, or a submodule's commit."""


class DiskStore:
    """The work tree."""

    def __init__(self, root: Path, tracked: Mapping[str, tuple[str, str]]) -> None:
        self._root, self._prefix, self._tracked = root, os.path.join(root, ""), tracked

    def chunks(self, path: str, size: int) -> Generator[bytes, None, None]:
        descriptor = os.open(self._prefix + path, _READ)
        try:
            while chunk := os.read(descriptor, min(size + 4096, CHUNK_BYTES)):
                yield chunk
                if len(chunk) == size < CHUNK_BYTES:  # all of it, which spares a call for each file
                    return
        finally:
            os.close(descriptor)

    def link(self, path: str, mode: str) -> bytes:
        if mode == SYMLINK:
            return os.fsencode(os.readlink(self._prefix + path))
        if (self._root / path / ".git").exists():
            return git.git(self._root / path, "rev-parse", "HEAD").strip()
        return self._tracked[path][1].encode()


class GitStore:
    """One commit. Blobs are read raw, so no attribute or filter changes them."""

    def __init__(
        self,
        root: Path,
        blobs: Mapping[str, str],
        sizes: Mapping[str, int],
        borrow: Callable[[str, int], bytes | None],
    ) -> None:
        """A file that `sizes` lacks is one that a partial clone fetches if it is read."""
        self._root, self._blobs, self._sizes, self._borrow = root, blobs, sizes, borrow
        self._small = {path: None for path in reversed(list(sizes)) if sizes[path] <= CHUNK_BYTES}
        self._ready: dict[str, bytes] = {}

    def chunks(self, path: str, size: int) -> Generator[bytes, None, None]:
        if path in self._small:
            self._load_batch(path)
        if path in self._ready:
            yield self._ready.pop(path)
            return
        yield from git.output_of(self._root, "cat-file", "blob", self._blobs[path])

    def link(self, path: str, mode: str) -> bytes:
        if mode == SUBMODULE:
            return self._blobs[path].encode()
        return git.git(self._root, "cat-file", "blob", self._blobs[path])

    def _load_batch(self, first: str) -> None:
        """Fetch `first` and, since starting git costs more than a blob does, many others."""
        wanted, total = [], 0
        for path in self._queue(first):
            data = self._borrow(path, self._sizes[path])
            if data is not None and is_blob(data, self._blobs[path]):
                self._ready[path] = data
                if path == first:
                    return
                continue
            wanted.append(path)
            total += self._sizes[path]
            if total > _BATCH_BYTES:
                break
        request = "".join(f"{self._blobs[path]}\n" for path in wanted).encode()
        output, at = git.git(self._root, "cat-file", "--batch", "--buffer", stdin=request), 0
        for path in wanted:
            start = output.index(b"\n", at) + 1
            if output[at:start].endswith(b" missing\n"):
                at = start
                continue
            self._ready[path] = output[start : start + self._sizes[path]]
            at = start + self._sizes[path] + 1

    def _queue(self, first: str) -> Iterator[str]:
        del self._small[first]
        yield first
        while self._small:
            yield self._small.popitem()[0]


def is_blob(data: bytes, blob: str) -> bool:
    import hashlib

    digest = hashlib.new("sha1" if len(blob) == 40 else "sha256", b"blob %d\0" % len(data))
    digest.update(data)
    return digest.hexdigest() == blob
