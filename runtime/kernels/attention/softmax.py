"""The arithmetic of attention, which both kernels must do alike.

A row's context is cut into *splits* and each split into *tiles*, both at fixed positions. A split
starts from nothing and folds its tiles in order; then the splits are merged in order. The state of
either is the highest score (`peak`), and the sums of the weights (`mass`) and of the weighted
values (`total`), scaled to that peak. A tile or split of which a row sees nothing changes no bit.
"""

import math

import torch
import triton
import triton.language as tl
from torch import Tensor

from ...cache import PAGE_SIZE, KVCache
from ..common import launch_options, power_of_2, shared_memory

TILE = tl.constexpr(PAGE_SIZE)
SPLIT = tl.constexpr(512)
MIN_DOT_SIZE = 16
MASS_COLUMNS = tl.constexpr(8)  # partial sums that a split keeps apart until its end
NO_PEAK = tl.constexpr(-1e30)  # finite, so that its distance from itself is 0


def block_dim(head_dim: int) -> int:
    return max(MIN_DOT_SIZE, power_of_2(head_dim))


def tiles_in_flight(queries: Tensor) -> int:
    """How many tiles of keys and values a program keeps in shared memory, beside its queries."""
    if queries.dtype == torch.float32:  # it gets no tensor cores, and so waits for no memory
        return 1
    size = 2 * PAGE_SIZE * block_dim(queries.shape[2]) * queries.element_size()
    return max(1, min(3, shared_memory(queries.device) // size - 1))


def attention_options(num_heads: int, cache: KVCache) -> dict[str, float]:
    num_kv_heads, head_dim = cache.data.shape[-2:]
    return {
        "table_stride": cache.page_table.stride(0),
        "SCALE": head_dim**-0.5 * math.log2(math.e),
        "KV_HEADS": num_kv_heads,
        "GROUP": num_heads // num_kv_heads,
        "DIM": head_dim,
        "BLOCK_DIM": block_dim(head_dim),
        **launch_options(cache.data.device),
    }


@triton.jit
def empty_state(ROWS: tl.constexpr, COLUMNS: tl.constexpr, BLOCK_DIM: tl.constexpr):
    peak = tl.full((ROWS,), NO_PEAK, tl.float32)
    return peak, tl.zeros((ROWS, COLUMNS), tl.float32), tl.zeros((ROWS, BLOCK_DIM), tl.float32)


@triton.jit
def score_tile(query, key):
    return tl.dot(query, tl.trans(key), input_precision="ieee")


@triton.jit
def fold_tile(peak, mass, total, scores, value, SCALE: tl.constexpr):
    """`scores` are -inf where a row must not look."""
    new_peak = tl.maximum(peak, tl.max(scores, axis=1) * SCALE)
    weights = tl.exp2(tl.fma(scores, SCALE, -new_peak[:, None]))
    decay = tl.exp2(peak - new_peak)[:, None]
    mass = tl.fma(mass, decay, sum_columns(weights, MASS_COLUMNS))
    total = tl.dot(weights.to(value.dtype), value, total * decay, input_precision="ieee")
    return new_peak, mass, total


@triton.jit
def sum_columns(x, COLUMNS: tl.constexpr):
    """Add the right half to the left until COLUMNS are left.

    The order of a longer `tl.sum` follows the layout of registers, and so the number of rows.
    """
    if x.shape[1] > COLUMNS:
        halves = tl.reshape(x, (x.shape[0], 2, x.shape[1] // 2))
        return sum_columns(tl.sum(halves, axis=1), COLUMNS)
    else:  # noqa: RET505  (Triton would compile both returns)
        return x


@triton.jit
def merge_split(peak, mass, total, split_peak, split_mass, split_total):
    """Both masses have one column."""
    new_peak = tl.maximum(peak, split_peak)
    decay = tl.exp2(peak - new_peak)[:, None]
    share = tl.exp2(split_peak - new_peak)[:, None]
    mass = tl.fma(mass, decay, split_mass * share)
    return new_peak, mass, tl.fma(total, decay, split_total * share)


@triton.jit
def normalise(mass, total):
    return total * (1 / mass)
