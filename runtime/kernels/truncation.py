"""Top-k and top-p without a sort: a search for the lowest rank that a row keeps.

One program takes a row, so the order of its sums is fixed.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from ..batch import Sampling
from .common import (
    LAST_INDEX,
    LOWEST_RANK,
    await_inputs,
    launch_options,
    power_of_2,
    rank,
    value_of,
)

# How many of a float32's leading bits a value of each dtype can set.
_BITS = {torch.bfloat16: 16, torch.float16: 19, torch.float32: 32}
_BLOCK = 8192


@triton.jit
def _load(logits, tokens, peak, scale, VOCAB: tl.constexpr):
    """The tokens' logits and weights: 1 each without a `scale`, else their share of the peak's."""
    values = tl.load(logits + tokens, mask=tokens < VOCAB, other=float("-inf")).to(tl.float32)
    weights = (tokens < VOCAB).to(tl.float32) if scale is None else tl.exp2((values - peak) * scale)
    return values, weights


@triton.jit
def _weigh(logits, least, floor, peak, scale, VOCAB: tl.constexpr, BLOCK: tl.constexpr):
    """The weight of the tokens from the logit `least` up, or else from the rank `floor` up."""
    sums = tl.zeros((BLOCK,), tl.float32)
    for start in tl.range(0, VOCAB, BLOCK, loop_unroll_factor=4):
        tokens = start + tl.arange(0, BLOCK)
        values, weights = _load(logits, tokens, peak, scale, VOCAB)
        counted = values >= least if floor is None else rank(values, tokens) >= floor
        sums += tl.where(counted, weights, 0.0)
    return tl.sum(sums)


@triton.jit
def _search(
    logits, floor, wanted, peak, scale, BITS: tl.constexpr, VOCAB: tl.constexpr, BLOCK: tl.constexpr
):
    """The lowest rank of the fewest top tokens, none below `floor`, that weigh enough."""
    # Bisect for that token's logit, then walk along the tokens that share it.
    level, above = tl.full((), LOWEST_RANK >> 32, tl.int64), tl.zeros((), tl.float32)
    step = tl.full((), 2**31, tl.int64)
    for _ in range(BITS):
        weight = _weigh(logits, value_of((level + step) << 32), None, peak, scale, VOCAB, BLOCK)
        above = tl.where(weight >= wanted, above, weight)
        level = tl.where(weight >= wanted, level + step, level)
        step >>= 1
    last = tl.zeros((), tl.int32)
    for start in range(0, VOCAB, BLOCK):
        tokens = start + tl.arange(0, BLOCK)
        values, weights = _load(logits, tokens, peak, scale, VOCAB)
        ranks = rank(values, tokens)
        tied = (ranks >> 32 == level) & (ranks >= floor)
        weights = tl.where(tied, weights, 0.0)
        needed = tied & (above + (tl.cumsum(weights) - weights) < wanted)
        last = tl.maximum(last, tl.max(tl.where(needed, tokens, 0)))
        above += tl.sum(weights)
    return (level << 32) | (last ^ LAST_INDEX)


@triton.jit(do_not_specialize=["rows_per_request"])
def _truncate_kernel(
    logits,
    temperatures,
    top_ks,
    top_ps,
    floors,
    rows_per_request,
    BITS: tl.constexpr,
    VOCAB: tl.constexpr,
    BLOCK: tl.constexpr,
    OVERLAP: tl.constexpr,
):
    row, request = tl.program_id(0).to(tl.int64), tl.program_id(0) // rows_per_request
    logits += row * VOCAB
    await_inputs(OVERLAP)

    temperature = tl.load(temperatures + request).to(tl.float32)
    top_k, top_p = tl.load(top_ks + request), tl.load(top_ps + request)
    floor = tl.full((), LOWEST_RANK, tl.int64)
    if (temperature > 0) & (top_k > 0) & (top_k < VOCAB):
        floor = _search(logits, floor, top_k.to(tl.float32), None, None, BITS, VOCAB, BLOCK)
    if (temperature > 0) & (top_p < 1):
        peaks = tl.full((BLOCK,), float("-inf"), tl.float32)
        for start in range(0, VOCAB, BLOCK):
            tokens = start + tl.arange(0, BLOCK)
            values = tl.load(logits + tokens, mask=tokens < VOCAB, other=float("-inf"))
            peaks = tl.maximum(peaks, values.to(tl.float32))
        peak, scale = tl.max(peaks), 1.4426950408889634 / tl.maximum(temperature, 1e-30)
        mass = _weigh(logits, None, floor, peak, scale, VOCAB, BLOCK)
        wanted = tl.maximum(top_p.to(tl.float32) * mass, 1.0)  # the peak weighs 1
        floor = _search(logits, floor, wanted, peak, scale, BITS, VOCAB, BLOCK)
    tl.store(floors + row, floor)


def lowest_kept_ranks(logits: Tensor, sampling: Sampling) -> Tensor:
    num_rows, vocab_size = logits.shape
    floors = logits.new_empty(num_rows, dtype=torch.int64)
    block = min(_BLOCK, power_of_2(vocab_size))
    _truncate_kernel[(num_rows,)](
        logits,
        sampling.temperatures,
        sampling.top_ks,
        sampling.top_ps,
        floors,
        num_rows // len(sampling.seeds),
        BITS=_BITS[logits.dtype],
        VOCAB=vocab_size,
        BLOCK=block,
        num_warps=max(1, block // 512),
        **launch_options(logits.device),
    )
    return floors
