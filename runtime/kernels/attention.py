"""Paged attention: the same two kernels for prefill, decode, and chain and tree verification.

A row's context is cut into tiles of a fixed length, counted in positions, and the tiles are dealt
in turn to a fixed number of lanes. Each lane folds its tiles in order, and a second kernel merges
the lanes. Rows never share a tile, so nothing but a row's own context shapes its sums.
"""

import math

import torch
import triton
import triton.language as tl
from torch import Tensor

from ..cache import PAGE_SIZE, KVCache, Rows
from .common import await_inputs, find_slots, launch_options

_TILE = 64
_LANES = 8
_MIN_DOT_SIZE = 16


@triton.jit(do_not_specialize=["table_stride", "depth"])
def _attend_kernel(
    queries,
    keys,
    values,
    page_table,
    seats,
    last_visible,
    ancestors,
    lane_means,
    lane_weights,
    scale,
    table_stride,
    depth,
    KV_HEADS: tl.constexpr,
    GROUP: tl.constexpr,
    DIM: tl.constexpr,
    BLOCK_GROUP: tl.constexpr,
    BLOCK_DIM: tl.constexpr,
    TILE: tl.constexpr,
    LANES: tl.constexpr,
    PAGE: tl.constexpr,
    OVERLAP: tl.constexpr,
):
    row, kv_head, lane = tl.program_id(0).to(tl.int64), tl.program_id(1), tl.program_id(2)
    members, dims = tl.arange(0, BLOCK_GROUP), tl.arange(0, BLOCK_DIM)[None, :]
    heads = (row * KV_HEADS + kv_head) * GROUP + members
    in_group = (members[:, None] < GROUP) & (dims < DIM)
    await_inputs(OVERLAP)

    last = tl.load(last_visible + row).to(tl.int32)
    pages = page_table + tl.load(seats + row) * table_stride
    start = lane * TILE
    if start > last:
        return
    query = tl.load(queries + heads[:, None] * DIM + dims, mask=in_group, other=0.0)
    peak = tl.full((BLOCK_GROUP,), float("-inf"), tl.float32)
    mass = tl.zeros((BLOCK_GROUP,), tl.float32)
    total = tl.zeros((BLOCK_GROUP, BLOCK_DIM), tl.float32)
    while start <= last:
        positions = start + tl.arange(0, TILE)
        visible = positions <= last
        cells = positions
        if ancestors is not None:
            on_branch = visible & (last - positions < depth)
            branch = tl.load(ancestors + row * depth + (last - positions), mask=on_branch)
            cells = tl.where(on_branch, branch.to(tl.int32), positions)
        slots = find_slots(pages, cells, visible, PAGE)
        offsets = (slots[:, None] * KV_HEADS + kv_head) * DIM + dims
        key = tl.load(keys + offsets, mask=visible[:, None] & (dims < DIM), other=0.0)
        value = tl.load(values + offsets, mask=visible[:, None] & (dims < DIM), other=0.0)

        scores = tl.dot(query, tl.trans(key), input_precision="ieee") * scale
        scores = tl.where(visible[None, :], scores, float("-inf"))
        new_peak = tl.maximum(peak, tl.max(scores, axis=1))
        shares = tl.exp2(scores - new_peak[:, None])
        decay = tl.exp2(peak - new_peak)
        mass = mass * decay + tl.sum(shares, axis=1)
        total = total * decay[:, None]
        total = tl.dot(shares.to(value.dtype), value, total, input_precision="ieee")
        peak = new_peak
        start += LANES * TILE

    entries = heads * LANES + lane
    tl.store(lane_means + entries[:, None] * DIM + dims, total / mass[:, None], mask=in_group)
    tl.store(lane_weights + entries, peak + tl.log2(mass), mask=members < GROUP)


@triton.jit
def _merge_kernel(
    lane_means,
    lane_weights,
    last_visible,
    out,
    HEADS: tl.constexpr,
    DIM: tl.constexpr,
    BLOCK_DIM: tl.constexpr,
    TILE: tl.constexpr,
    LANES: tl.constexpr,
    OVERLAP: tl.constexpr,
):
    row = tl.program_id(0).to(tl.int64)
    head = row * HEADS + tl.program_id(1)
    lanes, dims = tl.arange(0, LANES)[:, None], tl.arange(0, BLOCK_DIM)
    entries = head * LANES + lanes
    await_inputs(OVERLAP)

    used = lanes * TILE <= tl.load(last_visible + row)
    weights = tl.load(lane_weights + entries, mask=used, other=float("-inf"))
    means = tl.load(lane_means + entries * DIM + dims, mask=used & (dims < DIM), other=0.0)
    shares = tl.exp2(weights - tl.max(weights))
    merged = tl.sum(means * shares, axis=0) / tl.sum(shares)
    tl.store(out + head * DIM + dims, merged, mask=dims < DIM)


def attend(queries: Tensor, rows: Rows, cache: KVCache, layer: int) -> Tensor:
    num_rows, num_heads, head_dim = queries.shape
    num_kv_heads = cache.data.shape[-2]
    group = num_heads // num_kv_heads
    last_visible = rows.last_visible.contiguous()
    # What each lane found: its mean of the values, and the log2 of its softmax mass.
    lane_means = queries.new_empty(num_rows, num_heads, _LANES, head_dim, dtype=torch.float32)
    lane_weights = queries.new_empty(num_rows, num_heads, _LANES, dtype=torch.float32)
    out = queries.new_empty(num_rows, num_heads * head_dim)
    shared = {
        "DIM": head_dim,
        "BLOCK_DIM": max(_MIN_DOT_SIZE, triton.next_power_of_2(head_dim)),
        "TILE": _TILE,
        "LANES": _LANES,
        **launch_options(queries.device),
    }
    _attend_kernel[num_rows, num_kv_heads, _LANES](
        queries,
        cache.data[layer, 0],
        cache.data[layer, 1],
        cache.page_table,
        rows.seats.contiguous(),
        last_visible,
        None if rows.ancestors is None else rows.ancestors.contiguous(),
        lane_means,
        lane_weights,
        head_dim**-0.5 * math.log2(math.e),
        cache.page_table.stride(0),
        0 if rows.ancestors is None else rows.ancestors.shape[1],
        KV_HEADS=num_kv_heads,
        GROUP=group,
        BLOCK_GROUP=max(_MIN_DOT_SIZE, triton.next_power_of_2(group)),
        PAGE=PAGE_SIZE,
        **shared,
    )
    _merge_kernel[num_rows, num_heads](
        lane_means, lane_weights, last_visible, out, HEADS=num_heads, num_warps=1, **shared
    )
    return out
