"""A decode step's inputs, and the fixed buffer that carries them to the device."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from .request import Generation

_SLOT, _POSITION, _SEED, _TOP_K, _TEMPERATURE, _TOP_P, _TOKENS = range(7)


def spread(values: Tensor, count: int) -> Tensor:
    """One value to a request becomes one to each of its `count` rows."""
    return values[:, None].expand(-1, count).flatten()


@dataclass(frozen=True)
class Sampling:
    """Each request's settings, as `Request` describes them. All are [batch]."""

    seeds: Tensor
    temperatures: Tensor
    top_ks: Tensor
    top_ps: Tensor


@dataclass(frozen=True)
class Batch:
    """Each request's *root* is its newest token, which the target has yet to read."""

    slots: Tensor  # [batch]
    positions: Tensor  # [batch], of the root
    sampling: Sampling
    tokens: Tensor  # [batch, tokens per request]: the root, then what the host proposed


class BatchBuffer:
    """All inputs in one tensor: a step makes one copy, and a graph finds them at one address."""

    def __init__(
        self, capacity: int, num_tokens_per_req: int, padding_slot: int, device: torch.device
    ) -> None:
        # An even width keeps each field aligned to 16 bytes, for which Triton specialises.
        shape = (_TOKENS + num_tokens_per_req, capacity + capacity % 2)
        self._host = torch.zeros(shape, dtype=torch.int64, pin_memory=device.type == "cuda")
        self._device = torch.zeros(shape, dtype=torch.int64, device=device)
        self._ints = self._host.numpy()
        self._floats = self._ints.view(np.float64)
        self._padding_slot = padding_slot

    def fill(self, running: Sequence[Generation], proposals: Sequence[Sequence[int]]) -> None:
        """Write the requests, and make padding of the rest. Short proposals end in token 0."""
        ints, floats, count = self._ints, self._floats, len(running)
        ints.fill(0)
        ints[_SLOT, count:] = self._padding_slot
        ints[_SLOT, :count] = [each.slot for each in running]
        ints[_POSITION, :count] = [len(each.history) - 1 for each in running]
        ints[_SEED, :count] = [each.request.seed for each in running]
        ints[_TOP_K, :count] = [each.request.top_k for each in running]
        floats[_TEMPERATURE, :count] = [each.request.temperature for each in running]
        floats[_TOP_P, :count] = [each.request.top_p for each in running]
        ints[_TOKENS, :count] = [each.history[-1] for each in running]
        for index, proposal in enumerate(proposals):
            if proposal:
                ints[_TOKENS + 1 :, index][: len(proposal)] = proposal

    def upload(self) -> None:
        # The step ends by reading its result, so the copy is over before the next fill.
        self._device.copy_(self._host, non_blocking=True)

    def view(self, batch_size: int) -> Batch:
        ints = self._device[:, :batch_size]
        floats = ints.view(torch.float64)
        sampling = Sampling(ints[_SEED], floats[_TEMPERATURE], ints[_TOP_K], floats[_TOP_P])
        return Batch(ints[_SLOT], ints[_POSITION], sampling, ints[_TOKENS:].T)
