"""Work on every core, when there is enough of it."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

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
