"""Attention for blocks of consecutive rows, which read each tile of their context once for all."""

import triton
import triton.language as tl
from torch import Tensor

from ...cache import MAX_BLOCK_ROWS, KVCache, Rows
from ..common import await_inputs
from ..tiles import fits_tma, load_tile, tile_source
from .softmax import (
    MASS_COLUMNS,
    NO_PEAK,
    SPLIT,
    TILE,
    attention_options,
    block_dim,
    empty_state,
    fold_tile,
    merge_split,
    normalise,
    score_tile,
    sum_columns,
    tiles_in_flight,
)


@triton.jit(do_not_specialize=["capacity", "table_stride"])
def _prefill_kernel(
    queries,
    keys,
    values,
    page_table,
    slots,
    row_positions,
    block_starts,
    out,
    capacity,
    table_stride,
    SCALE: tl.constexpr,
    KV_HEADS: tl.constexpr,
    GROUP: tl.constexpr,
    DIM: tl.constexpr,
    QUERIES: tl.constexpr,
    BLOCK_DIM: tl.constexpr,
    TMA: tl.constexpr,
    OVERLAP: tl.constexpr,
):
    # A block has GROUP queries a row for each KV head, and a program takes QUERIES of them.
    kv_head, first_query = tl.program_id(0) % KV_HEADS, tl.program_id(0) // KV_HEADS * QUERIES
    block = tl.num_programs(1) - 1 - tl.program_id(1)  # the longest contexts start first
    dims = tl.arange(0, BLOCK_DIM)[None, :]
    await_inputs(OVERLAP)

    first_row = tl.load(block_starts + block)
    num_queries = (tl.load(block_starts + block + 1) - first_row).to(tl.int32) * GROUP
    if first_query >= num_queries:
        return
    pages = page_table + tl.load(slots + first_row) * table_stride
    first_position = tl.load(row_positions + first_row).to(tl.int32)
    own = first_query + tl.arange(0, QUERIES)[:, None]
    heads = ((first_row + own // GROUP) * KV_HEADS + kv_head) * GROUP + own % GROUP
    in_block = (own < num_queries) & (dims < DIM)
    query = tl.load(queries + heads * DIM + dims, mask=in_block, other=0.0)

    last = first_position + (tl.minimum(first_query + QUERIES, num_queries) - 1) // GROUP
    diagonal = (first_position + first_query // GROUP) // TILE * TILE
    bounds = 0, diagonal, last + 1
    peak, mass, total = empty_state(QUERIES, 1, BLOCK_DIM)
    split_peak, split_mass, split_total = empty_state(QUERIES, MASS_COLUMNS, BLOCK_DIM)
    # First the tiles that every query sees whole, then those that need the causal mask.
    for masked in tl.static_range(2):
        for start in tl.range(
            bounds[masked], bounds[masked + 1], TILE, num_stages=1 if masked else None
        ):
            # Columns past DIM are the next head's. They meet the query's zeros.
            row, column = tl.load(pages + start // TILE) * TILE, kv_head * DIM
            key = load_tile(keys, row, column, capacity, KV_HEADS * DIM, TILE, BLOCK_DIM, TMA)
            value = load_tile(values, row, column, capacity, KV_HEADS * DIM, TILE, BLOCK_DIM, TMA)
            scores = score_tile(query, key)
            # Here, and not after the fold, the last tile's product is known to be complete.
            if start % SPLIT.value == 0:
                peak, mass, total = merge_split(
                    peak, mass, total, split_peak, sum_columns(split_mass, 1), split_total
                )
                # With no peak, the old split's sums get the weight 0.
                split_peak = tl.full((QUERIES,), NO_PEAK, tl.float32)
            if masked:
                positions = start + tl.arange(0, TILE)
                visible = positions[None, :] <= first_position + own // GROUP
                scores = tl.where(visible, scores, float("-inf"))
                value = tl.where(positions[:, None] <= last, value, 0.0)  # a stale NaN would spread
            split_peak, split_mass, split_total = fold_tile(
                split_peak, split_mass, split_total, scores, value, SCALE
            )
    peak, mass, total = merge_split(
        peak, mass, total, split_peak, sum_columns(split_mass, 1), split_total
    )
    tl.store(out + heads * DIM + dims, normalise(mass, total), mask=in_block)


def attend_blocks(
    queries: Tensor, rows: Rows, block_starts: Tensor, cache: KVCache, layer: int
) -> Tensor:
    num_rows, num_heads, head_dim = queries.shape
    count = 64 if queries.element_size() == 2 else 16
    tma = fits_tma(head_dim, queries.dtype, queries.device)
    keys, values = cache.data[layer].flatten(2)
    out = queries.new_empty(num_rows, num_heads * head_dim)
    _prefill_kernel[num_heads * MAX_BLOCK_ROWS // count, len(block_starts) - 1](
        queries,
        tile_source(keys, TILE.value, block_dim(head_dim), tma),
        tile_source(values, TILE.value, block_dim(head_dim), tma),
        cache.page_table,
        rows.slots.contiguous(),
        rows.positions.contiguous(),
        block_starts,
        out,
        len(keys),
        QUERIES=count,
        TMA=tma,
        num_warps=4,
        num_stages=2 * tiles_in_flight(queries) - 1,  # the loads of pages take half of them
        **attention_options(num_heads, cache),
    )
    return out
