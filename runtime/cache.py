"""The paged KV cache, and how the rows of a forward pass address it.

A running request has a *seat*: its row of the page table. Its keys and values lie in *cells*
0, 1, 2 ..., which the page table maps to *slots* of the cache. A committed token's cell is its
position. Only the nodes of a draft tree, where siblings share a position, lie elsewhere.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from .architecture import Architecture
from .errors import CacheFullError

PAGE_SIZE = 16


def pages_for(num_cells: int) -> int:
    return -(-num_cells // PAGE_SIZE)


@dataclass(frozen=True)
class Rows:
    """Where each token of a forward pass stands. Rows of any requests may be mixed."""

    seats: Tensor  # [rows]
    positions: Tensor  # [rows]; a row attends to the positions up to its own
    # [rows, depth]: the tree mask, as the cells of the row, its parent, its grandparent ...
    # Each row gathers just these, in order, and so sums exactly what a decode row would.
    ancestors: Tensor | None = None
    # [rows]: the last position to attend to, for rows that read a cache without writing to it.
    horizons: Tensor | None = None

    @property
    def last_visible(self) -> Tensor:
        return self.positions if self.horizons is None else self.horizons


class PageTable:
    """Hands out seats and pages. The target and its draft share one table.

    Padding rows sit in one more seat, all of whose cells lie in page 0, which no request gets.
    """

    def __init__(
        self, num_seats: int, cells_per_seat: int, num_pages: int, device: torch.device
    ) -> None:
        self.num_seats = num_seats
        self.num_pages = num_pages
        self.padding_seat = num_seats
        shape = (num_seats + 1, pages_for(cells_per_seat))
        self.entries = torch.zeros(shape, dtype=torch.int32, device=device)
        self._free_seats = list(range(num_seats))
        self._free_pages = list(range(1, num_pages + 1))
        self._held: dict[int, list[int]] = {}

    def reserve(self, num_cells: int) -> int | None:
        """Return a seat with room for `num_cells`, or None if the request has to wait."""
        count = pages_for(num_cells)
        if not self._free_seats or count > len(self._free_pages):
            return None
        seat = self._free_seats.pop()
        pages = self._held[seat] = [self._free_pages.pop() for _ in range(count)]
        unused = [0] * (self.entries.shape[1] - count)
        self.entries[seat] = torch.tensor(pages + unused, dtype=torch.int32)
        return seat

    def release(self, seat: int) -> None:
        self._free_pages += self._held.pop(seat)
        self._free_seats.append(seat)


class KVCache:
    """One model's keys and values, and the rotations that its keys are stored with."""

    def __init__(self, arch: Architecture, table: PageTable, dtype: torch.dtype) -> None:
        self.page_table = table.entries
        device = table.entries.device
        num_slots = (table.num_pages + 1) * PAGE_SIZE
        shape = (arch.num_layers, 2, num_slots, arch.num_kv_heads, arch.head_dim)
        try:
            self.data = torch.zeros(shape, dtype=dtype, device=device)
        except RuntimeError as error:  # the CPU's allocator raises nothing more specific
            raise CacheFullError(
                f"a KV cache of {num_slots - PAGE_SIZE} tokens takes "
                f"{math.prod(shape) * dtype.itemsize / 2**30:.1f} GiB, which {device} does not "
                "have free; lower the KV cache size, the context or the batch size"
            ) from error
        self.rotations = _rotations(arch, table.entries.shape[1] * PAGE_SIZE).to(device)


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
