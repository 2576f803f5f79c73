"""Prompts, laid end to end and cut into the chunks that prefill runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from .cache import MAX_BLOCK_ROWS, Rows
from .request import Generation

# So few rows would leave most of a GPU idle as a block, so they run as decode rows do.
MAX_DECODED_CHUNK = 16


@dataclass(frozen=True)
class Chunk:
    tokens: Tensor  # [rows]
    rows: Rows
    newest: Tensor  # [requests]: the row of each request's last token in this chunk


def chunk_prompts(joined: Sequence[Generation], size: int, device: torch.device) -> Iterator[Chunk]:
    lengths = [len(each.history) for each in joined]
    all_tokens = np.concatenate([np.array(each.history, np.int64) for each in joined])
    all_slots = np.repeat([each.slot for each in joined], lengths)
    all_positions = np.concatenate([np.arange(length) for length in lengths])

    def upload(values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.int64, device=device)

    for start in range(0, len(all_tokens), size):
        chunk = slice(start, start + size)
        slots, positions = all_slots[chunk], all_positions[chunk]
        block_starts = None
        if len(slots) > MAX_DECODED_CHUNK:
            # A request starts at position 0, and so starts a block.
            later_starts = 1 + np.flatnonzero(positions[1:] % MAX_BLOCK_ROWS == 0)
            block_starts = upload(np.r_[0, later_starts, len(slots)])
        rows = Rows(upload(slots), upload(positions), block_starts=block_starts)
        newest = np.flatnonzero(np.diff(slots, append=-1))
        yield Chunk(upload(all_tokens[chunk]), rows, upload(newest))
