"""The analysis makes millions of objects and frees none, so collecting garbage only costs time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collection() -> Iterator[None]:
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@contextmanager
def collecting_the_new() -> Iterator[None]:
    """For work that does leave cycles behind, as pyflakes does. What is there is not looked at."""
    was_on, was_frozen = gc.isenabled(), gc.get_freeze_count() > 0
    gc.freeze()
    gc.enable()
    try:
        yield
    finally:
        if not was_on:
            gc.disable()
        if not was_frozen:
            gc.unfreeze()
