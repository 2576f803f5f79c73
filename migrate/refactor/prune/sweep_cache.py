"""The report of a whole sweep, kept for as long as nothing that it read has changed."""

from __future__ import annotations

import hashlib
import os
import sys
from collections.abc import Iterable
from pathlib import Path

import msgspec

import migrate
from migrate.errors import RefusedError
from migrate.findings import Report
from migrate.workspace.project import Project

_NAMESPACE = "sweeps"
_Stamp = tuple[int, int, int] | None


class _Entry(msgspec.Struct):
    contents: str
    libraries: dict[bytes, _Stamp]  # the files and folders outside the project that were read
    report: Report


class SweepCache:
    """One entry for each project and option, so that old ones do not pile up."""

    def __init__(self, project: Project, api: str | None) -> None:
        self._project, self._key = project, f"{project.tree.root}:{api}"
        self._contents = _contents(project) if project.cache.folder is not None else None

    def recall(self) -> Report | None:
        stored = self._contents and self._project.cache.get(_NAMESPACE, self._key)
        try:
            entry = msgspec.msgpack.decode(stored, type=_Entry) if stored else None
        except msgspec.DecodeError:
            return None
        if entry is None or entry.contents != self._contents:
            return None
        is_fresh = all(_stamp(path) == stamp for path, stamp in entry.libraries.items())
        return entry.report if is_fresh else None

    def keep(self, report: Report, consulted: Iterable[Path]) -> None:
        if self._contents is None:
            return
        # A folder's stamp changes when a module appears in it.
        paths = {*self._project.libraries, *(p for path in consulted for p in (path, path.parent))}
        stamps = {os.fsencode(path): _stamp(os.fsencode(path)) for path in paths}
        try:
            packed = msgspec.msgpack.encode(_Entry(self._contents, stamps, report))
        except UnicodeEncodeError:  # a file name that is no text
            return
        self._project.cache.put(_NAMESPACE, self._key, packed)


def _contents(project: Project) -> str | None:
    """A digest of the project's text, its settings and this tool. None if some cannot be read."""
    tree = project.tree
    surroundings = sys.version, project.settings, project.libraries, tree.paths
    digest = hashlib.sha256(ascii(surroundings).encode())
    for path in sorted(Path(migrate.__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    try:
        for name in tree.text_paths():
            data = tree.read(name)
            digest.update(b"%s\0%d\0" % (os.fsencode(name), len(data)))
            digest.update(data)
    except RefusedError:
        return None
    return digest.hexdigest()


def _stamp(path: bytes) -> _Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
