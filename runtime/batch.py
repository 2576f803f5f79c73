"""A decode step's inputs, and the fixed buffer that carries them to the device."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from .ops import Ops
from .request import Generation

_SEAT, _POSITION, _SEED, _TEMPERATURE, _TOKENS = range(5)


def spread(values: Tensor, count: int) -> Tensor:
    """One value to a request becomes one to each of its `count` rows."""
    return values[:, None].expand(-1, count).flatten()


@dataclass(frozen=True)
class Batch:
    """Each request's *root* is its newest token, which the target has yet to read."""

    seats: Tensor  # [batch]
    positions: Tensor  # [batch], of the root
    seeds: Tensor  # [batch]
    temperatures: Tensor  # [batch]
    tokens: Tensor  # [batch, tokens per request]: the root, then what the host proposed

    def scores(self, ops: Ops, logits: Tensor, positions: Tensor) -> Tensor:
        """Add each request's sampling noise to its rows; the largest score is the sample."""
        count = len(logits) // len(self.seats)
        temperatures, seeds = spread(self.temperatures, count), spread(self.seeds, count)
        return ops.add_noise(logits, temperatures, seeds, positions)


class BatchBuffer:
    """All inputs in one tensor: a step makes one copy, and a graph finds them at one address."""

    def __init__(
        self, capacity: int, num_tokens_per_req: int, padding_seat: int, device: torch.device
    ) -> None:
        # An even width keeps each field aligned to 16 bytes, for which Triton specialises.
        shape = (_TOKENS + num_tokens_per_req, capacity + capacity % 2)
        self._host = torch.zeros(shape, dtype=torch.int64, pin_memory=device.type == "cuda")
        self._device = torch.zeros(shape, dtype=torch.int64, device=device)
        self._padding_seat = padding_seat

    def fill(self, running: Sequence[Generation], proposals: Sequence[Sequence[int]]) -> None:
        """Write the requests, and make padding of the rest. Short proposals end in token 0."""
        host, count = self._host.numpy(), len(running)
        host.fill(0)
        host[_SEAT, count:] = self._padding_seat
        host[_SEAT, :count] = [each.seat for each in running]
        host[_POSITION, :count] = [len(each.history) - 1 for each in running]
        host[_SEED, :count] = [each.request.seed for each in running]
        host[_TEMPERATURE].view(np.float64)[:count] = [each.request.temperature for each in running]
        host[_TOKENS, :count] = [each.history[-1] for each in running]
        for index, proposal in enumerate(proposals):
            if proposal:
                host[_TOKENS + 1 :, index][: len(proposal)] = proposal
        # The step ends by reading its result, so the copy is over before the next fill.
        self._device.copy_(self._host, non_blocking=True)

    def view(self, batch_size: int) -> Batch:
        fields = self._device[:, :batch_size]
        return Batch(
            seats=fields[_SEAT],
            positions=fields[_POSITION],
            seeds=fields[_SEED],
            temperatures=fields[_TEMPERATURE].view(torch.float64),
            tokens=fields[_TOKENS:].T,
        )
