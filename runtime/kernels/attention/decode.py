"""Attention for rows that stand alone: decode steps, and the nodes of chains and trees.

Several programs share a row's splits, so that a long context fills the device. The last of them
to finish merges the splits, in their order and not in that of their arrival.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from ...cache import KVCache, Rows
from ..common import await_inputs, physical_indices, power_of_2
from .softmax import (
    MASS_COLUMNS,
    MIN_DOT_SIZE,
    NO_PEAK,
    SPLIT,
    TILE,
    attention_options,
    empty_state,
    fold_tile,
    merge_split,
    normalise,
    score_tile,
    sum_columns,
    tiles_in_flight,
)

_SPLITS_IN_FLIGHT = tl.constexpr(8)


@triton.jit
def _merge_stored(
    peaks,
    masses,
    totals,
    out,
    first_head,
    num_splits,
    max_splits,
    GROUP: tl.constexpr,
    DIM: tl.constexpr,
    BLOCK_GROUP: tl.constexpr,
    BLOCK_DIM: tl.constexpr,
):
    members, dims = tl.arange(0, BLOCK_GROUP), tl.arange(0, BLOCK_DIM)[None, :]
    heads = first_head + members
    peak, mass, total = empty_state(BLOCK_GROUP, 1, BLOCK_DIM)
    for first in range(0, num_splits, _SPLITS_IN_FLIGHT):
        for offset in tl.static_range(_SPLITS_IN_FLIGHT):
            splits = tl.full((BLOCK_GROUP,), offset, tl.int32) + first
            at, used = heads * max_splits + splits, (members < GROUP) & (splits < num_splits)
            # Other multiprocessors wrote these, so this one's cache must be passed by.
            split_peak = tl.load(peaks + at, used, NO_PEAK, cache_modifier=".cg")
            at, used = at[:, None], used[:, None]
            split_mass = tl.load(masses + at, used, 0.0, cache_modifier=".cg")
            split_total = tl.load(
                totals + at * DIM + dims, used & (dims < DIM), 0.0, cache_modifier=".cg"
            )
            peak, mass, total = merge_split(peak, mass, total, split_peak, split_mass, split_total)
    in_group = (members[:, None] < GROUP) & (dims < DIM)
    tl.store(out + heads[:, None] * DIM + dims, normalise(mass, total), mask=in_group)


@triton.jit(do_not_specialize=["table_stride", "depth", "max_splits"])
def _decode_kernel(
    queries,
    keys,
    values,
    page_table,
    slots,
    last_visible,
    ancestors,
    peaks,
    masses,
    totals,
    counters,
    out,
    depth,
    max_splits,
    table_stride,
    SCALE: tl.constexpr,
    KV_HEADS: tl.constexpr,
    GROUP: tl.constexpr,
    DIM: tl.constexpr,
    BLOCK_GROUP: tl.constexpr,
    BLOCK_ROWS: tl.constexpr,
    BLOCK_DIM: tl.constexpr,
    OVERLAP: tl.constexpr,
):
    row, kv_head = (tl.program_id(0) // KV_HEADS).to(tl.int64), tl.program_id(0) % KV_HEADS
    members, dims = tl.arange(0, BLOCK_ROWS), tl.arange(0, BLOCK_DIM)[None, :]
    first_head = (row * KV_HEADS + kv_head) * GROUP
    heads = (first_head + members)[:, None]
    in_group = (members[:, None] < GROUP) & (dims < DIM)
    await_inputs(OVERLAP)

    last = tl.load(last_visible + row).to(tl.int32)
    pages = page_table + tl.load(slots + row) * table_stride
    query = tl.load(queries + heads * DIM + dims, mask=in_group, other=0.0)
    num_splits = last // SPLIT + 1
    for split in range(tl.program_id(1), num_splits, tl.num_programs(1)):
        # All of the split's places first, so that no load of a tile waits for another load.
        positions = split * SPLIT + tl.arange(0, SPLIT)
        logical = positions
        if ancestors is not None:
            on_branch = (positions <= last) & (last - positions < depth)
            branch = tl.load(ancestors + row * depth + (last - positions), mask=on_branch)
            logical = tl.where(on_branch, branch.to(tl.int32), positions)
        places = physical_indices(pages, logical, positions <= last, TILE).to(tl.int32)

        peak, mass, total = empty_state(BLOCK_ROWS, MASS_COLUMNS, BLOCK_DIM)
        length = tl.minimum(last + 1 - split * SPLIT, SPLIT)
        for start in range(0, length, TILE):
            in_split = start + tl.arange(0, TILE)
            visible = in_split < length
            physical = tl.gather(places, in_split % SPLIT, 0).to(tl.int64)
            offsets = (physical[:, None] * KV_HEADS + kv_head) * DIM + dims
            key = tl.load(keys + offsets, mask=visible[:, None] & (dims < DIM), other=0.0)
            value = tl.load(values + offsets, mask=visible[:, None] & (dims < DIM), other=0.0)
            scores = tl.where(visible[None, :], score_tile(query, key), float("-inf"))
            peak, mass, total = fold_tile(peak, mass, total, scores, value, SCALE)

        split_mass = sum_columns(mass, 1)
        if num_splits == 1:
            tl.store(out + heads * DIM + dims, normalise(split_mass, total), mask=in_group)
        else:
            at = heads * max_splits + split
            tl.store(peaks + at, peak[:, None], mask=members[:, None] < GROUP)
            tl.store(masses + at, split_mass, mask=members[:, None] < GROUP)
            tl.store(totals + at * DIM + dims, total, mask=in_group)

    if num_splits == 1 or tl.program_id(1) >= num_splits:
        return
    tl.debug_barrier()  # all threads have stored, before one of them says so
    if tl.num_programs(1) > 1:
        arrived = 1 + tl.atomic_add(counters + tl.program_id(0), 1, sem="acq_rel")
        if arrived < tl.minimum(num_splits, tl.num_programs(1)):
            return
        tl.store(counters + tl.program_id(0), 0)
    _merge_stored(
        peaks,
        masses,
        totals,
        out,
        first_head,
        num_splits,
        max_splits,
        GROUP,
        DIM,
        BLOCK_GROUP,
        BLOCK_DIM,
    )


def attend_rows(queries: Tensor, rows: Rows, cache: KVCache, layer: int) -> Tensor:
    num_rows, num_heads, head_dim = queries.shape
    num_kv_heads = cache.data.shape[-2]
    block_group = power_of_2(num_heads // num_kv_heads)
    max_splits = -(-cache.max_length // SPLIT.value)
    # A row that is left to one program needs no counter.
    sharers = max(1, min(max_splits, len(cache.counters) // (num_rows * num_kv_heads)))
    peaks = queries.new_empty(num_rows, num_heads, max_splits, dtype=torch.float32)
    out = queries.new_empty(num_rows, num_heads * head_dim)
    # With 64 rows, mostly padding, no warp waits for another's scores. That pays for small heads.
    padded = 64 if head_dim <= 64 and queries.element_size() == 2 else MIN_DOT_SIZE
    _decode_kernel[num_rows * num_kv_heads, sharers](
        queries,
        cache.data[layer, 0],
        cache.data[layer, 1],
        cache.page_table,
        rows.slots.contiguous(),
        rows.last_visible.contiguous(),
        None if rows.ancestors is None else rows.ancestors.contiguous(),
        peaks,
        torch.empty_like(peaks),
        peaks.new_empty(*peaks.shape, head_dim),
        cache.counters,
        out,
        0 if rows.ancestors is None else rows.ancestors.shape[1],
        max_splits,
        BLOCK_GROUP=block_group,
        BLOCK_ROWS=max(padded, block_group),
        num_warps=4,
        num_stages=tiles_in_flight(queries) + 1,
        **attention_options(num_heads, cache),
    )
    return out
