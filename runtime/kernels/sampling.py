"""Sampling on the device: the best scores of each block of the vocabulary, then the best of all."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from ..batch import Sampling
from .common import (
    LOWEST_RANK,
    await_inputs,
    highest,
    index_of,
    launch_options,
    power_of_2,
    rank,
    value_of,
)
from .truncation import lowest_kept_ranks

_BLOCK = 1024


@triton.jit
def _mix(x):
    x = x.to(tl.uint32)
    x = (x ^ (x >> 16)) * 0x85EBCA6B
    x = (x ^ (x >> 13)) * 0xC2B2AE35
    return x ^ (x >> 16)


@triton.jit
def _log_sum_exp(values):
    peak = tl.maximum(tl.max(values), -1e30)  # top-k may have left nothing of a block
    return peak + tl.log(tl.sum(tl.exp(values - peak)))


@triton.jit(do_not_specialize=["rows_per_request"])
def _score_kernel(
    logits,
    floors,
    temperatures,
    seeds,
    positions,
    best,
    log_masses,
    rows_per_request,
    COUNT: tl.constexpr,
    BLOCK_COUNT: tl.constexpr,
    VOCAB: tl.constexpr,
    BLOCK: tl.constexpr,
    OVERLAP: tl.constexpr,
):
    row, request = tl.program_id(0).to(tl.int64), tl.program_id(0) // rows_per_request
    block = row * tl.num_programs(1) + tl.program_id(1)
    tokens = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    await_inputs(OVERLAP)

    scores = tl.load(logits + row * VOCAB + tokens, tokens < VOCAB, float("-inf")).to(tl.float32)
    temperature = tl.load(temperatures + request).to(tl.float32)
    if temperature > 0:
        seed, position = tl.load(seeds + request), tl.load(positions + row)
        key = _mix(_mix(seed.to(tl.uint32) ^ _mix(seed >> 32)) ^ position.to(tl.uint32))
        uniform = ((_mix(key ^ _mix(tokens)) >> 9).to(tl.float32) + 0.5) * 2.0**-23
        kept = rank(scores, tokens) >= tl.load(floors + row)
        noisy = tl.fma(-temperature, tl.log(-tl.log(uniform)), scores)
        scores = tl.where(kept, noisy, float("-inf"))
    ranks = tl.where(tokens < VOCAB, rank(scores, tokens), LOWEST_RANK)
    places = block * BLOCK_COUNT + tl.arange(0, BLOCK_COUNT)
    tl.store(best + places, highest(ranks, COUNT, BLOCK_COUNT))
    if log_masses is not None:
        tl.store(log_masses + block, _log_sum_exp(scores))


@triton.jit
def _choose_kernel(
    best,
    log_masses,
    tokens,
    log_probs,
    COUNT: tl.constexpr,
    BLOCK_COUNT: tl.constexpr,
    BLOCKS: tl.constexpr,
    PADDED_BLOCKS: tl.constexpr,
    OVERLAP: tl.constexpr,
):
    row = tl.program_id(0).to(tl.int64)
    entries, places = tl.arange(0, PADDED_BLOCKS * BLOCK_COUNT), tl.arange(0, BLOCK_COUNT)
    await_inputs(OVERLAP)

    first = row * BLOCKS * BLOCK_COUNT
    ranks = tl.load(best + first + entries, entries < BLOCKS * BLOCK_COUNT, LOWEST_RANK)
    chosen = highest(ranks, COUNT, BLOCK_COUNT)
    if log_masses is not None:
        blocks = tl.arange(0, PADDED_BLOCKS)
        masses = tl.load(log_masses + row * BLOCKS + blocks, blocks < BLOCKS, float("-inf"))
        found = value_of(chosen) - _log_sum_exp(masses)
        # Neither rounding nor a NaN may make a child likelier than its parent.
        found = tl.where(found == found, tl.minimum(found, 0.0), float("-inf"))
        tl.store(log_probs + row * COUNT + places, found, mask=places < COUNT)
    tl.store(tokens + row * COUNT + places, index_of(chosen), mask=places < COUNT)


def sample(logits: Tensor, sampling: Sampling, positions: Tensor) -> Tensor:
    return _best(logits, sampling, positions, 1, None).flatten()


def top_tokens(
    logits: Tensor, sampling: Sampling, positions: Tensor, count: int
) -> tuple[Tensor, Tensor]:
    log_probs = logits.new_empty(len(logits), count, dtype=torch.float32)
    return _best(logits, sampling, positions, count, log_probs), log_probs


def _best(
    logits: Tensor, sampling: Sampling, positions: Tensor, count: int, log_probs: Tensor | None
) -> Tensor:
    logits = logits.contiguous()
    num_rows, vocab_size = logits.shape
    num_blocks = -(-vocab_size // _BLOCK)
    best = positions.new_empty(num_rows, num_blocks, power_of_2(count))
    log_masses = None if log_probs is None else log_probs.new_empty(num_rows, num_blocks)
    tokens = positions.new_empty(num_rows, count)
    shared = {"COUNT": count, "BLOCK_COUNT": power_of_2(count), **launch_options(logits.device)}
    _score_kernel[num_rows, num_blocks](
        logits,
        lowest_kept_ranks(logits, sampling),
        sampling.temperatures,
        sampling.seeds,
        positions.contiguous(),
        best,
        log_masses,
        num_rows // len(sampling.seeds),
        VOCAB=vocab_size,
        BLOCK=_BLOCK,
        **shared,
    )
    _choose_kernel[(num_rows,)](
        best,
        log_masses,
        tokens,
        log_probs,
        BLOCKS=num_blocks,
        PADDED_BLOCKS=power_of_2(num_blocks),
        num_warps=1 if count <= 4 else 4,
        **shared,
    )
    return tokens
