"""The trace format: a folder with one file of JSON lines for each stream of operations.

A stream is a thread, or one task of a thread pool. Its first line gives the format and version,
and each other line is an `Operation`.
"""

from __future__ import annotations

import itertools
import json
import os
import time
from collections.abc import Iterator
from io import FileIO
from typing import NamedTuple

_HEADER = {"format": "migrate-trace", "version": 1}
_SUFFIX = ".trace"
_serial = itertools.count()

UNREADABLE = "unreadable"  # in place of a digest, for a tensor whose bytes are out of reach
EARLY_THREADS = "early-threads"  # this file exists if threads were running before torch came


class TracedValue(NamedTuple):
    dtype: str
    shape: tuple[int, ...]
    digest: str

    def __str__(self) -> str:
        return f"{self.dtype}[{', '.join(map(str, self.shape))}]"


class TracedOp(NamedTuple):
    """Only `values` is ever compared. The rest is for the reader, and may hold names."""

    time: int
    name: str
    path: str
    line: int
    values: tuple[TracedValue, ...]


class StreamWriter:
    """Writes each operation at once, since a worker process may end without flushing."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._file: FileIO | None = None
        self._process = 0

    def write(self, name: str, place: tuple[str, int], values: list[TracedValue]) -> None:
        now = time.monotonic_ns()
        if self._file is None or self._process != os.getpid():  # a forked child gets its own
            self.close()
            self._process = os.getpid()
            file_name = f"{now:020}-{self._process}-{next(_serial)}{_SUFFIX}"
            self._file = FileIO(os.path.join(self._folder, file_name), "x")
            self._file.write(_line(_HEADER))
        self._file.write(_line([now, name, *place, values]))

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None


def _line(record: object) -> bytes:
    return (json.dumps(record) + "\n").encode()


def stream_files(folder: str) -> list[str]:
    """The streams of a trace, in the order of their first operations."""
    names = sorted(name for name in os.listdir(folder) if name.endswith(_SUFFIX))
    return [os.path.join(folder, name) for name in names]


def read_stream(file: str) -> Iterator[TracedOp]:
    """Raises ValueError for a damaged file or another version."""
    with open(file, "rb") as lines:
        if json.loads(lines.readline()) != _HEADER:
            raise ValueError(f"not version {_HEADER['version']} of the trace format")
        for text in lines:
            when, name, path, line, found = json.loads(text)
            values = tuple(
                TracedValue(dtype, tuple(shape), digest) for dtype, shape, digest in found
            )
            yield TracedOp(when, name, path, line, values)
