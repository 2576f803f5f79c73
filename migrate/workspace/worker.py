"""A forked process that sends back what it finds."""

from __future__ import annotations

import os
import pickle
import select
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import BinaryIO, Generic, TypeVar

Message = TypeVar("Message")

_MAX_CORES = 16
_LENGTH_BYTES = 8


def cores() -> int:
    usable = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return min(usable or 1, _MAX_CORES) if hasattr(os, "fork") else 1


class Worker(Generic[Message]):
    """It may fail or not start at all, and then sends less: the caller must do without it.

    A fork needs no `__main__` guard in the caller's program, and starts with all that is known.
    """

    def __init__(self, work: Callable[[Callable[[Message], None]], object]) -> None:
        """`work` is given the function that sends. Messages must pickle."""
        self._child: tuple[int, BinaryIO] | None = None
        self._owner = os.getpid()
        if cores() > 1:
            with suppress(OSError), warnings.catch_warnings():
                warnings.simplefilter("ignore", DeprecationWarning)  # of a progress bar's thread
                self._fork(work)

    def messages(self, *, wait: bool) -> Iterator[Message]:
        """Those that have arrived; with `wait`, all up to the end of the work."""
        while self._child is not None and self._owner == os.getpid():
            pipe = self._child[1]
            if not wait and not _is_readable(pipe):
                return
            size = int.from_bytes(_read(pipe, _LENGTH_BYTES))
            if data := _read(pipe, size):
                yield pickle.loads(data)
            else:
                self.close()

    def close(self) -> None:
        if self._child is not None and self._owner == os.getpid():
            (process, pipe), self._child = self._child, None
            pipe.close()
            with suppress(OSError):
                os.kill(process, signal.SIGKILL)
                os.waitpid(process, 0)

    def _fork(self, work: Callable[[Callable[[Message], None]], object]) -> None:
        reader, writer = os.pipe()
        try:
            process = os.fork()
        except OSError:
            os.close(reader)
            os.close(writer)
            raise
        if process:
            os.close(writer)
            self._child = process, os.fdopen(reader, "rb", buffering=0)
            return
        try:
            os.close(reader)
            outbox = _Outbox(os.fdopen(writer, "wb"))
            work(outbox.send)
            outbox.close()
        finally:
            os._exit(0)


class _Outbox:
    """A thread writes, so that the work goes on while the other process is too busy to read."""

    def __init__(self, pipe: BinaryIO) -> None:
        self._pipe = pipe
        self._queue: SimpleQueue[bytes] = SimpleQueue()
        self._writer = Thread(target=self._write)

    def send(self, message: object) -> None:
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        self._queue.put(len(data).to_bytes(_LENGTH_BYTES) + data)
        if self._writer.ident is None:
            self._writer.start()

    def close(self) -> None:
        if self._writer.ident is not None:
            self._queue.put(b"")
            self._writer.join()

    def _write(self) -> None:
        try:
            while all(waiting := [self._queue.get() for _ in range(self._queue.qsize() or 1)]):
                self._pipe.write(b"".join(waiting))
                self._pipe.flush()
            self._pipe.write(b"".join(waiting))
            self._pipe.close()
        except OSError:
            os._exit(0)  # nobody is left to read


def _is_readable(pipe: BinaryIO) -> bool:
    poll = select.poll()
    poll.register(pipe)
    return bool(poll.poll(0))


def _read(pipe: BinaryIO, size: int) -> bytes:
    """Nothing, if the pipe ends too soon."""
    pieces = []
    while size and (piece := pipe.read(size)):
        pieces.append(piece)
        size -= len(piece)
    return b"" if size else b"".join(pieces)
