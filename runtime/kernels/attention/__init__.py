"""Paged attention: a kernel for prefill, one for decode and verification, and the same bits."""

from torch import Tensor

from ...cache import KVCache, Rows
from .decode import attend_rows
from .prefill import attend_blocks


def attend(queries: Tensor, rows: Rows, cache: KVCache, layer: int) -> Tensor:
    if rows.block_starts is None:
        return attend_rows(queries, rows, cache, layer)
    return attend_blocks(queries, rows, rows.block_starts, cache, layer)
