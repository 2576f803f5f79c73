"""Matrix products whose bits do not depend on the number of rows.

One program sums the whole of K from left to right, in one accumulator. The tile's shape then only
decides which program computes an element, so it can be tuned for each size.
"""

from functools import cache
from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from .common import await_inputs, launch_options


class _Tile(NamedTuple):
    m: int
    n: int
    k: int
    warps: int
    stages: int


# Tuned on an H100, with the matrices of Llama 3.2 1B and Llama 3.1 8B.
_MULTIPROCESSORS = 132
_SHORT_TILES = (_Tile(16, 16, 512, 4, 5), _Tile(16, 32, 128, 4, 10), _Tile(16, 64, 128, 4, 6))
_TALL_TILES = (
    _Tile(64, 16, 256, 4, 5),
    _Tile(64, 32, 128, 4, 6),
    _Tile(64, 64, 128, 4, 5),
    _Tile(64, 128, 128, 4, 4),
    _Tile(128, 128, 64, 8, 4),
)


@triton.jit(do_not_specialize=["M"])
def _matmul_kernel(
    x,
    weight,
    residual,
    out,
    M,
    N,
    K,
    SWIGLU: tl.constexpr,
    EVEN_K: tl.constexpr,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
    OVERLAP: tl.constexpr,
):
    rows = (tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)).to(tl.int64)[:, None]
    columns = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)[None, :]
    inner = tl.arange(0, BLOCK_K)
    left = x + rows * K + inner[None, :]
    right = weight + (columns % N).to(tl.int64) * K + inner[:, None]
    await_inputs(OVERLAP)

    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, K, BLOCK_K):
        if EVEN_K:
            a = tl.load(left, mask=rows < M, other=0.0)
            b = tl.load(right)
        else:
            a = tl.load(left, mask=(rows < M) & (inner[None, :] < K - start), other=0.0)
            b = tl.load(right, mask=inner[:, None] < K - start, other=0.0)
        total = tl.dot(a, b, total, input_precision="ieee")
        left += BLOCK_K
        right += BLOCK_K

    if SWIGLU:
        gate, up = tl.split(tl.reshape(total, (BLOCK_M, BLOCK_N // 2, 2)))
        pairs = tl.program_id(1) * (BLOCK_N // 2) + tl.arange(0, BLOCK_N // 2)[None, :]
        gated = gate / (1 + tl.exp(-gate)) * up
        tl.store(out + rows * (N // 2) + pairs, gated, mask=(rows < M) & (pairs < N // 2))
    else:
        inside = (rows < M) & (columns < N)
        if residual is not None:
            total += tl.load(residual + rows * N + columns, mask=inside).to(tl.float32)
        tl.store(out + rows * N + columns, total, mask=inside)


def linear(x: Tensor, weight: Tensor) -> Tensor:
    return _matmul(x, weight, None, swiglu=False)


def linear_add(x: Tensor, weight: Tensor, residual: Tensor) -> Tensor:
    return _matmul(x, weight, residual.contiguous(), swiglu=False)


def linear_swiglu(x: Tensor, weight: Tensor) -> Tensor:
    return _matmul(x, weight, None, swiglu=True)


def _matmul(x: Tensor, weight: Tensor, residual: Tensor | None, swiglu: bool) -> Tensor:
    m, (n, k) = len(x), weight.shape
    out = x.new_empty(m, n // 2 if swiglu else n)
    tile = _fit(_choose_tile(m, n), x.element_size(), x.device)
    _matmul_kernel[triton.cdiv(m, tile.m), triton.cdiv(n, tile.n)](
        x.contiguous(),
        weight,
        residual,
        out,
        m,
        n,
        k,
        SWIGLU=swiglu,
        EVEN_K=k % tile.k == 0,
        BLOCK_M=tile.m,
        BLOCK_N=tile.n,
        BLOCK_K=tile.k,
        num_warps=tile.warps,
        num_stages=tile.stages,
        **launch_options(x.device),
    )
    return out


def _choose_tile(m: int, n: int) -> _Tile:
    """The smallest tile that gives no multiprocessor a second program, if there is one."""
    for tile in _SHORT_TILES if m <= 16 else _TALL_TILES:
        if -(-m // tile.m) * -(-n // tile.n) <= _MULTIPROCESSORS:
            return tile
    if m <= 16:
        return _Tile(16, 64, 256, 4, 3)
    return _Tile(64, 128, 128, 4, 4) if m <= 64 else _Tile(128, 128, 64, 4, 3)


@cache
def _fit(tile: _Tile, element_size: int, device: torch.device) -> _Tile:
    """Shorten a tile, tuned for 16-bit numbers on an H100, until it fits the device at hand."""
    if device.type != "cuda":
        return tile
    if element_size > 2:  # float32 gets no tensor cores, and large tiles would spill
        return _Tile(16, 32, 32, 4, 2)
    room = triton.runtime.driver.active.utils.get_device_properties(device.index)["max_shared_mem"]
    while (tile.m + tile.n) * tile.k * element_size * tile.stages > room:
        tile = tile._replace(k=tile.k // 2)
    return tile
