"""The paged KV cache, and how the rows of a forward pass address it.

A running request has a *slot*: its row of the page table. Its keys and values have the *logical
indices* 0, 1, 2 ..., which the page table maps to *physical indices* of the cache. A committed
token's logical index is its position. Only in a draft tree, where siblings share a position, do the
two differ.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from .architecture import Architecture
from .errors import CacheFullError

PAGE_SIZE = 64  # the attention kernels take a page as one tile
MAX_BLOCK_ROWS = 128
_NUM_COUNTERS = 2048


def pages_for(num_tokens: int) -> int:
    return -(-num_tokens // PAGE_SIZE)


@dataclass(frozen=True)
class Rows:
    """Where each token of a forward pass stands. Rows of any requests may be mixed."""

    slots: Tensor  # [rows]
    positions: Tensor  # [rows]; a row attends to the positions up to its own
    # [rows, depth]: the tree mask, as the logical indices of the row, its parent, and so on.
    # Each row gathers just these, in order, and so sums exactly what a decode row would.
    ancestors: Tensor | None = None
    # [rows]: the last position to attend to, for rows that read a cache without writing to it.
    attention_limits: Tensor | None = None
    # [blocks + 1], in prefill: the row at which each block starts, then the number of rows. A block
    # is up to MAX_BLOCK_ROWS consecutive tokens of one request, which read their context together.
    block_starts: Tensor | None = None

    @property
    def last_visible(self) -> Tensor:
        return self.positions if self.attention_limits is None else self.attention_limits


class PageTable:
    """Hands out slots and pages. The target and its draft share one table.

    Padding rows have one more slot, which maps everything to page 0. No request gets that page.
    """

    def __init__(
        self, num_slots: int, tokens_per_slot: int, num_pages: int, device: torch.device
    ) -> None:
        self.num_slots = num_slots
        self.num_pages = num_pages
        self.padding_slot = num_slots
        shape = (num_slots + 1, pages_for(tokens_per_slot))
        self.entries = torch.zeros(shape, dtype=torch.int32, device=device)
        self._free_slots = list(range(num_slots))
        self._free_pages = list(range(1, num_pages + 1))
        self._held: dict[int, list[int]] = {}

    def reserve(self, num_tokens: int) -> int | None:
        """Return a slot with room for `num_tokens`, or None if the request has to wait."""
        count = pages_for(num_tokens)
        if not self._free_slots or count > len(self._free_pages):
            return None
        slot = self._free_slots.pop()
        pages = self._held[slot] = [self._free_pages.pop() for _ in range(count)]
        unused = [0] * (self.entries.shape[1] - count)
        self.entries[slot] = torch.tensor(pages + unused, dtype=torch.int32)
        return slot

    def release(self, slot: int) -> None:
        self._free_pages += self._held.pop(slot)
        self._free_slots.append(slot)


class KVCache:
    """One model's keys and values, and the rotations that its keys are stored with."""

    def __init__(self, arch: Architecture, table: PageTable, dtype: torch.dtype) -> None:
        self.page_table = table.entries
        self.max_length = table.entries.shape[1] * PAGE_SIZE  # of one request
        device = table.entries.device
        num_tokens = table.num_pages * PAGE_SIZE
        shape = (arch.num_layers, 2, PAGE_SIZE + num_tokens, arch.num_kv_heads, arch.head_dim)
        try:
            self.data = torch.zeros(shape, dtype=dtype, device=device)
        except RuntimeError as error:  # the CPU's allocator raises nothing more specific
            raise CacheFullError(
                f"a KV cache of {num_tokens} tokens takes "
                f"{math.prod(shape) * dtype.itemsize / 2**30:.1f} GiB, which {device} does not "
                "have free; lower the KV cache size, the context or the batch size"
            ) from error
        self.rotations = _rotations(arch, self.max_length).to(device)
        # For the decode attention kernel, which finds them zero and leaves them zero.
        self.counters = torch.zeros(_NUM_COUNTERS, dtype=torch.int32, device=device)


def _rotations(arch: Architecture, num_positions: int) -> Tensor:
    """RoPE's cosines and sines, [positions, 2, head_dim / 2], in float32."""
    frequencies = 1.0 / arch.rope_theta ** (torch.arange(0, arch.head_dim, 2) / arch.head_dim)
    if scaling := arch.rope_scaling:
        turns = scaling.original_context * frequencies / (2 * math.pi)
        band = scaling.high_freq_factor - scaling.low_freq_factor
        kept = ((turns - scaling.low_freq_factor) / band).clamp(0, 1)
        frequencies = kept * frequencies + (1 - kept) * frequencies / scaling.factor
    angles = torch.outer(torch.arange(num_positions).float(), frequencies).double()
    return torch.stack([angles.cos(), angles.sin()], dim=1).float()
