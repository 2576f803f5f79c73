"""Work on every core, when there is enough of it."""

from __future__ import annotations

import os
import pickle
import select
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import BinaryIO, Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_WORKERS = 16


def cores() -> int:
    usable = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return min(usable or 1, _MAX_WORKERS)


def parallel_map(
    work: Callable[[Item], Result], items: Sequence[Item], *, worthwhile: bool = True
) -> Iterator[Result]:
    """`map`, in order. What a worker cannot do, for whatever reason, is done here instead."""
    done, workers = 0, min(cores(), len(items))
    if worthwhile and workers > 1 and hasattr(os, "fork"):
        import multiprocessing
        from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

        pool = None
        try:
            # Forked workers need no `__main__` guard in the caller, and start at once.
            pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _leave_ctrl_c)
            for result in pool.map(work, items, chunksize=1 + len(items) // (workers * 64)):
                yield result
                done += 1
        except (BrokenExecutor, OSError, NotImplementedError, AssertionError):
            pass
        finally:
            if pool is not None:
                pool.shutdown(cancel_futures=True)
    yield from map(work, items[done:])


def _leave_ctrl_c() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


class Background(Generic[Result]):
    """Work that a forked process does while this one goes on. Its result must pickle."""

    def __init__(self, work: Callable[[], Result], *, worthwhile: bool = True) -> None:
        self._work = work
        self._child: tuple[int, BinaryIO] | None = None
        self._owner = os.getpid()
        if worthwhile and cores() > 1 and hasattr(os, "fork"):
            with suppress(OSError), warnings.catch_warnings():
                warnings.simplefilter("ignore", DeprecationWarning)  # of a progress bar's thread
                self._fork()

    @property
    def is_ready(self) -> bool:
        """Whether the other process has done the work, so that `result` will not wait for it."""
        if self._child is None or self._owner != os.getpid():
            return False
        pipe = select.poll()
        pipe.register(self._child[1])
        return bool(pipe.poll(0))

    def result(self) -> Result:
        """If the other process failed, the work is done here, and fails in the open."""
        if self._child is not None and self._owner == os.getpid():
            try:
                found: Result = pickle.load(self._child[1])
            except (EOFError, pickle.UnpicklingError):
                pass
            else:
                return found
            finally:
                self.close()
        return self._work()

    def close(self) -> None:
        if self._child is not None and self._owner == os.getpid():
            (process, pipe), self._child = self._child, None
            pipe.close()
            with suppress(OSError):
                os.kill(process, signal.SIGKILL)
                os.waitpid(process, 0)

    def _fork(self) -> None:
        reader, writer = os.pipe()
        if process := os.fork():
            os.close(writer)
            self._child = process, os.fdopen(reader, "rb")
            return
        try:
            os.close(reader)
            with os.fdopen(writer, "wb") as pipe:
                pickle.dump(self._work(), pipe)
        finally:
            os._exit(0)


class Standby(Generic[Item, Result]):
    """A forked process that gets ready at once, for work on an item that is not known yet."""

    def __init__(
        self, prepare: Callable[[], object], work: Callable[[Item], Result], *, worthwhile: bool
    ) -> None:
        reader, writer = os.pipe()
        self._sent: list[Item] = []
        self._pipe = os.fdopen(writer, "wb")

        def serve() -> Result:
            if self._sent:  # the other process failed, or there is none
                return work(self._sent[0])
            self._pipe.close()
            prepare()
            with os.fdopen(reader, "rb") as pipe:
                return work(pickle.load(pipe))

        self._process = Background(serve, worthwhile=worthwhile)
        os.close(reader)

    def send(self, item: Item) -> None:
        """Only the first item counts."""
        if not self._sent:
            self._sent.append(item)
            with suppress(OSError), self._pipe:
                pickle.dump(item, self._pipe)

    def result(self) -> Result:
        return self._process.result()

    def close(self) -> None:
        self._process.close()
        self._pipe.close()
