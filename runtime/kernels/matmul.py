"""Matrix products whose bits do not depend on the number of rows.

One program sums the whole of K from left to right, in one accumulator. The tile's shape then only
decides which program computes an element, so it can be tuned for each size.
"""

from functools import lru_cache
from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from .common import await_inputs, launch_options, multiprocessors, power_of_2, shared_memory
from .tiles import fits_tma, load_tile, tile_source


class _Tile(NamedTuple):
    m: int
    n: int
    k: int
    warps: int
    stages: int
    # Hopper's fast product wants 64 rows on its left. With fewer, the weights go there.
    flipped: bool = False
    persistent: bool = False  # a program for each multiprocessor, which takes tile after tile


# For up to so many rows, the tiles from small to large. Tuned on an H100 with Llama's matrices.
_TILES = {
    16: (_Tile(16, 64, 256, 4, 5, flipped=True),),
    32: (_Tile(32, 64, 128, 4, 8, flipped=True), _Tile(32, 64, 256, 4, 4, flipped=True)),
    64: (_Tile(64, 32, 128, 4, 8), _Tile(64, 64, 128, 4, 6), _Tile(64, 128, 128, 4, 4)),
}
_TALL_TILES = (
    _Tile(64, 64, 128, 4, 6),
    _Tile(64, 128, 128, 4, 4),
    _Tile(128, 128, 64, 8, 4),
    _Tile(128, 256, 64, 8, 3, persistent=True),
)
_FLOAT32_TILE = _Tile(16, 32, 32, 4, 2)  # it gets no tensor cores, and large tiles would spill
_GROUP_M = 8
_LINE = tl.constexpr(64)  # 16-bit numbers in a line of the cache
_PREFETCHED_LINES = tl.constexpr(8)  # of each row of the weights


@triton.jit(do_not_specialize=["M"])
def _matmul_kernel(
    x_tiles,
    weight_tiles,
    weight,
    bias,
    residual,
    out,
    M,
    N,
    K,
    SWIGLU: tl.constexpr,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
    GROUP_M: tl.constexpr,
    FLIPPED: tl.constexpr,
    PERSISTENT: tl.constexpr,
    MULTIPROCESSORS: tl.constexpr,
    TMA: tl.constexpr,
    OVERLAP: tl.constexpr,
):
    tiles_m, tiles_n = tl.cdiv(M, BLOCK_M), tl.cdiv(N, BLOCK_N)
    if OVERLAP and FLIPPED:
        if tl.program_id(0) < MULTIPROCESSORS:  # the later programs start too late to gain
            _prefetch(weight, tl.program_id(0) * BLOCK_N + tl.arange(0, BLOCK_N), N, K)
    await_inputs(OVERLAP)
    end = tiles_m * tiles_n if PERSISTENT else tl.program_id(0) + 1
    step = tl.num_programs(0) if PERSISTENT else 1
    for tile in tl.range(tl.program_id(0), end, step, flatten=PERSISTENT):
        # Tiles that run together cover a patch of the output, and so share their inputs in L2.
        top, in_group = tile // (GROUP_M * tiles_n) * GROUP_M, tile % (GROUP_M * tiles_n)
        height = tl.minimum(tiles_m - top, GROUP_M)
        row, column = (top + in_group % height) * BLOCK_M, in_group // height * BLOCK_N
        total = tl.zeros((BLOCK_N, BLOCK_M) if FLIPPED else (BLOCK_M, BLOCK_N), tl.float32)
        for start in range(0, K, BLOCK_K):
            a = load_tile(x_tiles, row, start, M, K, BLOCK_M, BLOCK_K, TMA)
            b = load_tile(weight_tiles, column, start, N, K, BLOCK_N, BLOCK_K, TMA)
            if FLIPPED:
                total = tl.dot(b, tl.trans(a), total, input_precision="ieee")
            else:
                total = tl.dot(a, tl.trans(b), total, input_precision="ieee")
        _finish(
            tl.trans(total) if FLIPPED else total, bias, residual, out, row, column, M, N, SWIGLU
        )


@triton.jit
def _prefetch(weight, rows, N, K):
    """Start these rows on their way to L2, while the kernel before this one leaves memory idle."""
    rows, starts = rows[:, None], tl.arange(0, _PREFETCHED_LINES)[None, :] * _LINE
    tl.inline_asm_elementwise(
        "{ .reg .pred inside; setp.ne.b32 inside, $2, 0; @inside prefetch.global.L2 [$1]; }",
        "=r,l,r",
        [weight + rows.to(tl.int64) * K + starts, ((rows < N) & (starts < K)).to(tl.int32)],
        dtype=tl.int32,
        is_pure=False,
        pack=1,
    )


@triton.jit
def _finish(total, bias, residual, out, row, column, M, N, SWIGLU: tl.constexpr):
    rows = (row + tl.arange(0, total.shape[0])).to(tl.int64)[:, None]
    columns = column + tl.arange(0, total.shape[1])[None, :]
    if bias is not None:
        total += tl.load(bias + columns, mask=columns < N).to(tl.float32)
    if SWIGLU:
        gate, up = tl.split(tl.reshape(total, (total.shape[0], total.shape[1] // 2, 2)))
        pairs = column // 2 + tl.arange(0, total.shape[1] // 2)[None, :]
        gated = gate / (1 + tl.exp(-gate)) * up
        tl.store(out + rows * (N // 2) + pairs, gated, mask=(rows < M) & (pairs < N // 2))
    else:
        inside = (rows < M) & (columns < N)
        if residual is not None:
            total += tl.load(residual + rows * N + columns, mask=inside).to(tl.float32)
        tl.store(out + rows * N + columns, total, mask=inside)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return _matmul(x, weight, bias, None, swiglu=False)


def linear_add(x: Tensor, weight: Tensor, bias: Tensor | None, residual: Tensor) -> Tensor:
    return _matmul(x, weight, bias, residual.contiguous(), swiglu=False)


def linear_swiglu(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return _matmul(x, weight, bias, None, swiglu=True)


def _matmul(
    x: Tensor, weight: Tensor, bias: Tensor | None, residual: Tensor | None, swiglu: bool
) -> Tensor:
    m, (n, k), device = x.shape[0], weight.shape, x.device
    out = x.new_empty(m, n // 2 if swiglu else n)
    tile, tma = _choose_tile(m, n, k, x.dtype, device), fits_tma(k, x.dtype, device)
    num_tiles = _count(tile, m, n)
    _matmul_kernel[(min(num_tiles, multiprocessors(device)) if tile.persistent else num_tiles,)](
        tile_source(x.contiguous(), tile.m, tile.k, tma),
        tile_source(weight, tile.n, tile.k, tma),
        weight,
        bias,
        residual,
        out,
        m,
        n,
        k,
        SWIGLU=swiglu,
        BLOCK_M=tile.m,
        BLOCK_N=tile.n,
        BLOCK_K=tile.k,
        GROUP_M=_GROUP_M,
        FLIPPED=tile.flipped,
        PERSISTENT=tile.persistent,
        MULTIPROCESSORS=multiprocessors(device),
        TMA=tma,
        num_warps=tile.warps,
        num_stages=tile.stages,
        **launch_options(device),
    )
    return out


def _count(tile: _Tile, m: int, n: int) -> int:
    return -(-m // tile.m) * -(-n // tile.n)


@lru_cache(maxsize=1024)
def _choose_tile(m: int, n: int, k: int, dtype: torch.dtype, device: torch.device) -> _Tile:
    """The smallest tile that gives no multiprocessor a second one, or else the largest."""
    if dtype == torch.float32:
        return _FLOAT32_TILE
    tiles = next((tiles for rows, tiles in _TILES.items() if m <= rows), _TALL_TILES)
    tile = next((t for t in tiles if _count(t, m, n) <= multiprocessors(device)), tiles[-1])
    if k <= tile.k:
        tile = tile._replace(k=max(16, power_of_2(k)), stages=2)
    while (tile.m + tile.n) * tile.k * dtype.itemsize * tile.stages > shared_memory(device):
        tile = tile._replace(k=tile.k // 2)
    return tile
