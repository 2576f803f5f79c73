"""Writes to the KV cache: new keys and values, and the compaction of an accepted branch."""

import triton
import triton.language as tl
from torch import Tensor

from ..cache import PAGE_SIZE, KVCache, Rows
from ..reference import HeadNorms
from .common import await_inputs, launch_options, physical_indices, power_of_2


@triton.jit
def _load_heads(source, half, mask, gains, eps, HALF: tl.constexpr):
    """The two halves of each head, normed if there are `gains`."""
    low = tl.load(source + half, mask=mask, other=0.0).to(tl.float32)
    high = tl.load(source + HALF + half, mask=mask, other=0.0).to(tl.float32)
    if gains is not None:
        scale = tl.rsqrt(tl.sum(low * low + high * high, axis=1)[:, None] / (2 * HALF) + eps)
        low *= scale * tl.load(gains + half, mask=half < HALF).to(tl.float32)
        high *= scale * tl.load(gains + HALF + half, mask=half < HALF).to(tl.float32)
    return low, high


@triton.jit
def _store_rotated(target, low, high, cos, sin, mask, HALF: tl.constexpr):
    tl.store(target, tl.fma(low, cos, -(high * sin)), mask=mask)
    tl.store(target + HALF, tl.fma(high, cos, low * sin), mask=mask)


@triton.jit(do_not_specialize=["table_stride", "logical_stride"])
def _rotate_and_store_kernel(
    qkv,
    queries,
    keys,
    values,
    query_gains,
    key_gains,
    eps,
    rotations,
    page_table,
    slots,
    positions,
    logical,
    table_stride,
    logical_stride,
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
    pages = page_table + tl.load(slots + row) * table_stride
    physical = physical_indices(pages, tl.load(logical + row * logical_stride), True, PAGE)
    cos, sin = tl.load(angles, mask=in_half), tl.load(angles + DIM // 2, mask=in_half)
    heads, in_group = (kv_head * GROUP + members) * DIM, (members < GROUP) & in_half
    low, high = _load_heads(source + heads, half, in_group, query_gains, eps, DIM // 2)
    if WIDTH > QUERY_WIDTH:
        key = source + QUERY_WIDTH + kv_head * DIM
        target = (physical * KV_HEADS + kv_head) * DIM
        dims = tl.arange(0, BLOCK_DIM)
        value = tl.load(key + KV_HEADS * DIM + dims, mask=dims < DIM)
        key_low, key_high = _load_heads(key, half, in_half, key_gains, eps, DIM // 2)
        _store_rotated(keys + target + half, key_low, key_high, cos, sin, in_half, DIM // 2)
        tl.store(values + target + dims, value, mask=dims < DIM)
    query = queries + row * QUERY_WIDTH + heads + half
    _store_rotated(query, low, high, cos, sin, in_group, DIM // 2)


def rotate_and_store(
    qkv: Tensor, num_heads: int, norms: HeadNorms, rows: Rows, cache: KVCache, layer: int
) -> Tensor:
    num_kv_heads, head_dim = cache.data.shape[-2:]
    group = num_heads // num_kv_heads
    queries = qkv.new_empty(len(qkv), num_heads, head_dim)
    logical = rows.positions if rows.ancestors is None else rows.ancestors
    _rotate_and_store_kernel[len(qkv), num_kv_heads](
        qkv,
        queries,
        cache.data[layer, 0],
        cache.data[layer, 1],
        norms.query,
        norms.key,
        norms.eps,
        cache.rotations,
        cache.page_table,
        rows.slots.contiguous(),
        rows.positions.contiguous(),
        logical,
        cache.page_table.stride(0),
        logical.stride(0),
        WIDTH=qkv.shape[1],
        KV_HEADS=num_kv_heads,
        GROUP=group,
        DIM=head_dim,
        BLOCK_GROUP=power_of_2(group),
        BLOCK_DIM=power_of_2(head_dim),
        PAGE=PAGE_SIZE,
        num_warps=1,
        **launch_options(qkv.device),
    )
    return queries


@triton.jit(do_not_specialize=["table_stride"])
def _compact_kernel(
    data,
    page_table,
    slots,
    roots,
    paths,
    plane_stride,
    table_stride,
    LENGTH: tl.constexpr,
    WIDTH: tl.constexpr,
    BLOCK: tl.constexpr,
    PAGE: tl.constexpr,
    OVERLAP: tl.constexpr,
):
    request = tl.program_id(0)
    columns = tl.arange(0, BLOCK)
    plane = data + tl.program_id(1).to(tl.int64) * plane_stride + columns
    await_inputs(OVERLAP)

    pages = page_table + tl.load(slots + request) * table_stride
    root = tl.load(roots + request)
    # A node's number is never below its depth, so in this order no move overwrites a later source.
    for depth in tl.static_range(1, LENGTH):
        node = tl.load(paths + request * LENGTH + depth)
        if node > depth:
            source = physical_indices(pages, root + node, True, PAGE)
            target = physical_indices(pages, root + depth, True, PAGE)
            entry = tl.load(plane + source * WIDTH, mask=columns < WIDTH)
            tl.store(plane + target * WIDTH, entry, mask=columns < WIDTH)


def compact(cache: KVCache, slots: Tensor, roots: Tensor, paths: Tensor) -> None:
    width = cache.data.stride(2)
    _compact_kernel[len(paths), 2 * len(cache.data)](
        cache.data,
        cache.page_table,
        slots.contiguous(),
        roots.contiguous(),
        paths.contiguous(),
        cache.data.stride(1),
        cache.page_table.stride(0),
        LENGTH=paths.shape[1],
        WIDTH=width,
        BLOCK=power_of_2(width),
        PAGE=PAGE_SIZE,
        **launch_options(paths.device),
    )
