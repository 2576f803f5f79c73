"""The result of a sweep, kept for as long as nothing that its proofs read has changed."""

from __future__ import annotations

import hashlib
import os
import sys
import zlib
from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Literal, TypeVar, get_args

import msgspec
from msgspec.structs import replace

import migrate
from migrate.errors import RefusedError
from migrate.findings import Place
from migrate.index.symbols import Symbol
from migrate.refactor.prune import proof
from migrate.refactor.prune.inert_edits import inert_edit
from migrate.refactor.prune.liveness import Liveness
from migrate.refactor.prune.reach.edges import Level
from migrate.refactor.prune.result import PruneResult

# A project has one entry in each slot, so that old ones do not pile up. Either may serve any tree.
Slot = Literal["work", "base"]

_Stored = TypeVar("_Stored")
_Stamp = tuple[int, int, int] | None


class _StoredSweep(msgspec.Struct):
    surroundings: str  # a digest of this tool, the settings and the list of files
    digests: dict[str, bytes]  # of each text file
    libraries: dict[bytes, _Stamp]  # the files and folders outside the project that were read
    result: PruneResult


class SweepCache:
    def __init__(self, liveness: Liveness, api: str | None, include: Collection[str] = ()) -> None:
        self._liveness, self._project = liveness, liveness.model.project
        self.include = sorted(set(include))
        self._key = f"{self._project.tree.root}:{api}:{self.include}"

    def recall(self) -> PruneResult | None:
        for slot in get_args(Slot):
            stored = self._get("sweeps", slot, _StoredSweep)
            if stored and self._digests and stored.surroundings == self._surroundings:
                if all(_stamp(path) == stamp for path, stamp in stored.libraries.items()):
                    if result := self._brought_up_to_date(slot, stored):
                        return result
        return None

    def keep(self, slot: Slot, result: PruneResult, consulted: Iterable[Path]) -> None:
        project, tree = self._project, self._project.tree
        if project.cache.folder is None or not self._digests:
            return
        # A folder's stamp changes when a module appears in it.
        paths = {*project.libraries, *(p for path in consulted for p in (path, path.parent))}
        stamps = {os.fsencode(path): _stamp(os.fsencode(path)) for path in paths}
        try:
            packed = msgspec.msgpack.encode(
                _StoredSweep(self._surroundings, self._digests, stamps, result)
            )
        except UnicodeEncodeError:  # a file name that is no text
            return
        for shard, group in groupby(sorted(tree.python_paths(), key=_shard), _shard):
            sources = msgspec.msgpack.encode({path: tree.read(path) for path in group})
            project.cache.put("swept-sources", f"{self._key}:{slot}:{shard}", sources)
        project.cache.put("sweeps", f"{self._key}:{slot}", packed)

    def _brought_up_to_date(self, slot: Slot, stored: _StoredSweep) -> PruneResult | None:
        if stored.digests.keys() != self._digests.keys():
            return None
        changed = [path for path, digest in self._digests.items() if stored.digests[path] != digest]
        if not changed:
            return stored.result
        if self.include:  # the proofs about members read literals and comments too
            return None
        edits = {}
        for path in changed:
            sources = self._get("swept-sources", f"{slot}:{_shard(path)}", dict[str, bytes]) or {}
            old = sources.get(path, b"")
            is_right = path in sources and _digest(old) == stored.digests[path]
            if not is_right or (edit := inert_edit(self._liveness, path, old)) is None:
                return None
            edits[path] = edit

        def move(place: Place) -> Place:
            is_moved = place.line and place.path in edits
            return Place(place.path, edits[place.path].lines[place.line]) if is_moved else place

        try:
            result = stored.result.moved(move)
        except KeyError:  # a line that was split, or that no fact stands on
            return None
        return self._with(result, [symbol for edit in edits.values() for symbol in edit.added])

    def _with(self, result: PruneResult, added: list[Symbol]) -> PruneResult | None:
        """Judges new functions that name nothing else, and that nothing else names."""
        liveness = self._liveness
        dead = [symbol for symbol in added if liveness.level(symbol) != Level.LIVE]
        if not dead:
            return result
        if any(map(liveness.edges, dead)):
            return None
        names = [liveness.qualified(symbol) for symbol in dead]
        removed = (*result.removed, *(proof.of_dead(liveness, symbol) for symbol in dead))
        result = replace(
            result,
            removed=tuple(sorted(removed, key=lambda one: one.place)),
            changed_files=tuple(sorted({*result.changed_files, *(one.path for one in dead)})),
            dead=result.dead.union(names),
            removable=(*result.removable, *names),
        )
        return proof.with_assumptions(liveness, result, [symbol.path for symbol in dead])

    def _get(self, namespace: str, slot: str, kind: type[_Stored]) -> _Stored | None:
        packed = self._project.cache.get(namespace, f"{self._key}:{slot}")
        try:
            return msgspec.msgpack.decode(packed, type=kind) if packed else None
        except msgspec.DecodeError:
            return None

    @cached_property
    def _surroundings(self) -> str:
        project, tree = self._project, self._project.tree
        routes = [tree.route(link) for link in tree.links]
        known = sys.version, project.settings, project.libraries, tree.paths, routes
        digest = hashlib.sha256(ascii(known).encode())
        for path in sorted(Path(migrate.__file__).parent.rglob("*.py")):
            digest.update(path.read_bytes())
        return digest.hexdigest()

    @cached_property
    def _digests(self) -> dict[str, bytes]:
        """Empty if some file cannot be read."""
        tree = self._project.tree
        try:
            return {path: _digest(tree.read(path)) for path in tree.text_paths()}
        except RefusedError:
            return {}


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def _shard(path: str) -> int:
    """The sources are kept in parts, so that no copy of them all is ever in memory."""
    return zlib.crc32(os.fsencode(path)) % 32


def _stamp(path: bytes) -> _Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
