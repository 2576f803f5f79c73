"""Work on every core. What another process cannot do, for whatever reason, is done here instead."""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from typing import Generic, TypeVar

from migrate.workspace.worker import Worker, cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_BATCHES = 256  # so that a ticket is one byte, which no two readers of a pipe can both get


class Shared(Generic[Item, Result]):
    """Other processes start on the items at once. This one joins in when it asks for results."""

    def __init__(
        self, work: Callable[[Item], Result], items: Sequence[Item], *, worthwhile: bool = True
    ) -> None:
        """The cores end closest together if the largest items come first."""
        self._work, self._items = work, items
        self._count = min(len(items), _MAX_BATCHES)
        self._owner = os.getpid()
        reader, writer = os.pipe()
        self._tickets = os.fdopen(reader, "rb", buffering=0)
        with os.fdopen(writer, "wb") as pipe:
            pipe.write(bytes(range(self._count)))
        others = min(cores() - 1, self._count) if worthwhile else 0
        self._workers = [Worker(self._serve) for _ in range(others)]

    def results(self) -> Iterator[tuple[int, Result]]:
        """Each with its item's number, as soon as it is there."""
        left = set(range(self._count))
        with closing(self):
            for batch, found in self._finished(left):
                left.remove(batch)
                yield from zip(self._numbers(batch), found, strict=True)

    def close(self) -> None:
        self._tickets.close()
        for worker in self._workers:
            worker.close()

    def _finished(self, left: set[int]) -> Iterator[tuple[int, list[Result]]]:
        while self._owner == os.getpid() and (ticket := self._tickets.read(1)):
            yield self._done(ticket[0])
            for worker in self._workers:
                yield from worker.messages(wait=False)
        for worker in self._workers:
            messages = worker.messages(wait=True)
            while left and (message := next(messages, None)):
                yield message
        yield from map(self._done, sorted(left))

    def _serve(self, send: Callable[[tuple[int, list[Result]]], None]) -> None:
        while ticket := self._tickets.read(1):
            send(self._done(ticket[0]))

    def _done(self, batch: int) -> tuple[int, list[Result]]:
        return batch, [self._work(self._items[number]) for number in self._numbers(batch)]

    def _numbers(self, batch: int) -> range:
        return range(batch, len(self._items), self._count)


def parallel_map(
    work: Callable[[Item], Result], items: Sequence[Item], *, worthwhile: bool = True
) -> Iterator[Result]:
    """`map`, in order."""
    found = dict(Shared(work, items, worthwhile=worthwhile and len(items) > 1).results())
    return (found[number] for number in range(len(items)))


class Background(Generic[Result]):
    """Work that a forked process does while this one goes on. Its result must pickle."""

    def __init__(self, work: Callable[[], Result], *, worthwhile: bool = True) -> None:
        self._work = work
        self._worker: Worker[Result] | None = None
        if worthwhile:
            self._worker = Worker(lambda send: send(work()))

    def result(self) -> Result:
        """If the other process failed, the work is done here, and fails in the open."""
        with closing(self):
            for found in self._worker.messages(wait=True) if self._worker else ():
                return found
        return self._work()

    def close(self) -> None:
        if self._worker:
            self._worker.close()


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
