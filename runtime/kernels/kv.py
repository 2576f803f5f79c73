"""Writes to the KV cache: new keys and values, and the compaction of an accepted branch."""

import triton
import triton.language as tl
from torch import Tensor

from ..cache import PAGE_SIZE, KVCache, Rows
from .common import await_inputs, find_slots, launch_options


@triton.jit
def _rotate(source, target, mask, cos, sin, HALF: tl.constexpr):
    low = tl.load(source, mask=mask).to(tl.float32)
    high = tl.load(source + HALF, mask=mask).to(tl.float32)
    # Spelled out, so that every variant of the kernel fuses the same multiply with the add.
    tl.store(target, tl.fma(low, cos, -(high * sin)), mask=mask)
    tl.store(target + HALF, tl.fma(high, cos, low * sin), mask=mask)


@triton.jit(do_not_specialize=["table_stride", "cell_stride"])
def _rotate_and_store_kernel(
    qkv,
    queries,
    keys,
    values,
    rotations,
    page_table,
    seats,
    positions,
    cells,
    table_stride,
    cell_stride,
    WIDTH: tl.constexpr,
    KV_HEADS: tl.constexpr,
    GROUP: tl.constexpr,
    DIM: tl.constexpr,
    BLOCK_GROUP: tl.constexpr,
    BLOCK_DIM: tl.constexpr,
    PAGE: tl.constexpr,
    OVERLAP: tl.constexpr,
):
    row, kv_head = tl.program_id(0).to(tl.int64), tl.program_id(1)
    QUERY_WIDTH: tl.constexpr = KV_HEADS * GROUP * DIM
    members = tl.arange(0, BLOCK_GROUP)[:, None]
    half = tl.arange(0, BLOCK_DIM // 2)[None, :]
    in_half = half < DIM // 2
    source = qkv + row * WIDTH
    await_inputs(OVERLAP)

    angles = rotations + tl.load(positions + row) * DIM + half
    pages = page_table + tl.load(seats + row) * table_stride
    slot = find_slots(pages, tl.load(cells + row * cell_stride), True, PAGE)
    cos, sin = tl.load(angles, mask=in_half), tl.load(angles + DIM // 2, mask=in_half)
    heads = (kv_head * GROUP + members) * DIM + half
    in_group = (members < GROUP) & in_half
    _rotate(source + heads, queries + row * QUERY_WIDTH + heads, in_group, cos, sin, DIM // 2)
    if WIDTH > QUERY_WIDTH:
        key = source + QUERY_WIDTH + kv_head * DIM
        target = (slot * KV_HEADS + kv_head) * DIM
        dims = tl.arange(0, BLOCK_DIM)
        value = tl.load(key + KV_HEADS * DIM + dims, mask=dims < DIM)
        _rotate(key + half, keys + target + half, in_half, cos, sin, DIM // 2)
        tl.store(values + target + dims, value, mask=dims < DIM)


def rotate_and_store(qkv: Tensor, num_heads: int, rows: Rows, cache: KVCache, layer: int) -> Tensor:
    num_kv_heads, head_dim = cache.data.shape[-2:]
    group = num_heads // num_kv_heads
    queries = qkv.new_empty(len(qkv), num_heads, head_dim)
    cells = rows.positions if rows.ancestors is None else rows.ancestors
    _rotate_and_store_kernel[len(qkv), num_kv_heads](
        qkv,
        queries,
        cache.data[layer, 0],
        cache.data[layer, 1],
        cache.rotations,
        cache.page_table,
        rows.seats.contiguous(),
        rows.positions.contiguous(),
        cells,
        cache.page_table.stride(0),
        cells.stride(0),
        WIDTH=qkv.shape[1],
        KV_HEADS=num_kv_heads,
        GROUP=group,
        DIM=head_dim,
        BLOCK_GROUP=triton.next_power_of_2(group),
        BLOCK_DIM=triton.next_power_of_2(head_dim),
        PAGE=PAGE_SIZE,
        num_warps=1,
        **launch_options(qkv.device),
    )
    return queries


@triton.jit(do_not_specialize=["table_stride"])
def _compact_kernel(
    data,
    page_table,
    seats,
    roots,
    paths,
    plane_stride,
    table_stride,
    LIMIT: tl.constexpr,
    WIDTH: tl.constexpr,
    BLOCK: tl.constexpr,
    PAGE: tl.constexpr,
    OVERLAP: tl.constexpr,
):
    request = tl.program_id(0)
    columns = tl.arange(0, BLOCK)
    plane = data + tl.program_id(1).to(tl.int64) * plane_stride + columns
    await_inputs(OVERLAP)

    pages = page_table + tl.load(seats + request) * table_stride
    root = tl.load(roots + request)
    # A node's number is never below its depth, so in this order no move overwrites a later source.
    for depth in tl.static_range(1, LIMIT):
        node = tl.load(paths + request * LIMIT + depth)
        if node > depth:
            source = find_slots(pages, root + node, True, PAGE)
            target = find_slots(pages, root + depth, True, PAGE)
            entry = tl.load(plane + source * WIDTH, mask=columns < WIDTH)
            tl.store(plane + target * WIDTH, entry, mask=columns < WIDTH)


def compact(cache: KVCache, seats: Tensor, roots: Tensor, paths: Tensor) -> None:
    width = cache.data.stride(2)
    _compact_kernel[len(paths), 2 * len(cache.data)](
        cache.data,
        cache.page_table,
        seats.contiguous(),
        roots.contiguous(),
        paths.contiguous(),
        cache.data.stride(1),
        cache.page_table.stride(0),
        LIMIT=paths.shape[1],
        WIDTH=width,
        BLOCK=triton.next_power_of_2(width),
        PAGE=PAGE_SIZE,
        **launch_options(paths.device),
    )
