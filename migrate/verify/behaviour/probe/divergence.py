"""Finds the first operation at which two traces differ, without holding either in memory."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from .trace_file import EARLY_THREADS, UNREADABLE, TracedOp, read_stream, stream_files

_STREAMS_SEARCHED = 16  # of those that differ; any one of them is enough to fail


@dataclass(frozen=True)
class Stream:
    file: str
    operations: int
    unreadable: int  # values that are known by dtype and shape alone
    digest: bytes


@dataclass(frozen=True)
class Trace:
    streams: tuple[Stream, ...]
    missed_threads: bool

    @property
    def operations(self) -> int:
        return sum(stream.operations for stream in self.streams)

    @property
    def unreadable(self) -> int:
        return sum(stream.unreadable for stream in self.streams)


@dataclass(frozen=True)
class Divergence:
    """A side is None where its stream has ended."""

    number: int  # from 1, within the stream
    before: TracedOp | None
    after: TracedOp | None


def read_trace(folder: Path) -> Trace:
    """Raises ValueError for a damaged trace."""
    streams = tuple(map(_summarise, stream_files(str(folder))))
    return Trace(streams, missed_threads=(folder / EARLY_THREADS).exists())


def _summarise(file: str) -> Stream:
    digest = hashlib.sha256()
    operations = unreadable = 0
    for operation in read_stream(file):
        digest.update(repr(operation.values).encode())
        operations += 1
        unreadable += sum(value.digest == UNREADABLE for value in operation.values)
    return Stream(file, operations, unreadable, digest.digest())


def first_divergence(before: Trace, after: Trace) -> Divergence | None:
    """Streams pair up by content, since threads and processes start in no fixed order."""
    old, new = _unmatched(before, after), _unmatched(after, before)
    if not new:
        return _diverge(old[0], None) if old else None
    divergences = []
    for stream in new:
        candidates = {partner: _diverge(partner, stream) for partner in old or [None]}
        nearest = max(candidates, key=lambda partner: candidates[partner].number)
        divergences.append(candidates[nearest])
        if nearest is not None:
            old.remove(nearest)
    # One stream's difference spreads to those that use its results: the earliest is the cause.
    return min(divergences, key=lambda found: found.after.time if found.after else float("inf"))


def _unmatched(trace: Trace, other: Trace) -> list[Stream | None]:
    partners = Counter(stream.digest for stream in other.streams)
    left: list[Stream | None] = []
    for stream in trace.streams:
        partners[stream.digest] -= 1
        if partners[stream.digest] < 0:
            left.append(stream)
    return left[:_STREAMS_SEARCHED]


def _diverge(before: Stream | None, after: Stream | None) -> Divergence:
    pairs = enumerate(zip_longest(_operations(before), _operations(after)), start=1)
    return next(
        Divergence(number, old, new)
        for number, (old, new) in pairs
        if old is None or new is None or old.values != new.values
    )


def _operations(stream: Stream | None) -> Iterator[TracedOp]:
    return read_stream(stream.file) if stream else iter(())
