"""Capture, padding and replay. One graph holds a whole step, its upload and drafting included."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import Generic, TypeVar

import torch

from .batch import Batch, BatchBuffer
from .cache import PageTable
from .capture import CapturePlan
from .request import Generation

_Output = TypeVar("_Output")


class StepGraphs(Generic[_Output]):
    """Runs `step` at the captured size that covers a batch, or eagerly where there is none.

    The CPU has nothing to capture, but goes through the same buffer and the same padding.
    """

    def __init__(
        self, step: Callable[[Batch], _Output], plan: CapturePlan, table: PageTable
    ) -> None:
        self._step = step
        self._plan = plan
        self._warned = False
        width, device = plan.num_tokens_per_req, table.entries.device
        sizes = sorted(set(plan.real_bsz_to_captured_size.values()), reverse=True)
        capacity = max([table.num_slots, *(size // width for size in sizes)])
        self._buffer = BatchBuffer(capacity, width, table.padding_slot, device)
        self._buffer.fill([], [])  # all padding, so that warming up touches no request
        self._replays: dict[int, Callable[[], _Output]] = {
            size: partial(_upload_and_step, self._buffer, step, size // width) for size in sizes
        }
        if device.type == "cuda":
            self._replays = _capture(self._replays)

    def run(
        self, running: Sequence[Generation], proposals: Sequence[Sequence[int]]
    ) -> tuple[_Output, int | None]:
        """The step's output, valid until the next run, and the captured size that it ran at."""
        self._buffer.fill(running, proposals)
        if size := self._plan.real_bsz_to_captured_size.get(len(running)):
            return self._replays[size](), size
        if self._replays and not self._warned:
            self._warned = True
            logging.getLogger(__name__).warning(
                "a batch of %d takes %d tokens, more than the largest captured size, %d: "
                "such batches run eagerly",
                len(running),
                len(running) * self._plan.num_tokens_per_req,
                max(self._replays),
            )
        return _upload_and_step(self._buffer, self._step, len(running)), None


def _upload_and_step(buffer: BatchBuffer, step: Callable[[Batch], _Output], size: int) -> _Output:
    buffer.upload()
    return step(buffer.view(size))


def _capture(steps: dict[int, Callable[[], _Output]]) -> dict[int, Callable[[], _Output]]:
    """Given largest first, the graphs all fit in the memory of the first."""
    pool = torch.cuda.graph_pool_handle()
    replays: dict[int, Callable[[], _Output]] = {}
    for size, step in steps.items():
        step()  # compiles and loads the kernels, which cannot be done during capture
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=pool):
            output = step()
        replays[size] = partial(_replay, graph, output)
    return replays


def _replay(graph: torch.cuda.CUDAGraph, output: _Output) -> _Output:
    graph.replay()
    return output
