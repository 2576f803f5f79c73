"""Sampling noise and the acceptance of drafts, on the device, so that a step needs no host."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from .common import await_inputs, launch_options

_NOISE_BLOCK = 1024


@triton.jit
def _mix(x):
    x = x.to(tl.uint32)
    x = (x ^ (x >> 16)) * 0x85EBCA6B
    x = (x ^ (x >> 13)) * 0xC2B2AE35
    return x ^ (x >> 16)


@triton.jit
def _add_noise_kernel(
    logits,
    temperatures,
    seeds,
    positions,
    out,
    VOCAB: tl.constexpr,
    BLOCK: tl.constexpr,
    OVERLAP: tl.constexpr,
):
    row = tl.program_id(0).to(tl.int64)
    tokens = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    await_inputs(OVERLAP)

    scores = tl.load(logits + row * VOCAB + tokens, mask=tokens < VOCAB).to(tl.float32)
    temperature = tl.load(temperatures + row).to(tl.float32)
    if temperature > 0:
        seed = tl.load(seeds + row)
        key = _mix(
            _mix(seed.to(tl.uint32) ^ _mix(seed >> 32)) ^ tl.load(positions + row).to(tl.uint32)
        )
        bits = _mix(key ^ _mix(tokens))
        uniform = ((bits >> 9).to(tl.float32) + 0.5) * 2.0**-23
        scores -= temperature * tl.log(-tl.log(uniform))
    tl.store(out + row * VOCAB + tokens, scores, mask=tokens < VOCAB)


def add_noise(logits: Tensor, temperatures: Tensor, seeds: Tensor, positions: Tensor) -> Tensor:
    num_rows, vocab_size = logits.shape
    out = logits.new_empty(num_rows, vocab_size, dtype=torch.float32)
    _add_noise_kernel[num_rows, triton.cdiv(vocab_size, _NOISE_BLOCK)](
        logits.contiguous(),
        temperatures.contiguous(),
        seeds.contiguous(),
        positions.contiguous(),
        out,
        VOCAB=vocab_size,
        BLOCK=_NOISE_BLOCK,
        **launch_options(logits.device),
    )
    return out


@triton.jit
def _accept_kernel(
    drafted,
    parents,
    sampled,
    paths,
    NODES: tl.constexpr,
    LIMIT: tl.constexpr,
    BLOCK: tl.constexpr,
    OVERLAP: tl.constexpr,
):
    request = tl.program_id(0)
    nodes = tl.arange(0, BLOCK)
    offsets, inside = request * NODES + nodes, nodes < NODES
    await_inputs(OVERLAP)

    parent = nodes - 1
    if parents is not None:
        parent = tl.load(parents + offsets, mask=inside, other=-1).to(tl.int32)
    is_child = inside & (nodes > 0)
    wanted = tl.load(sampled + request * NODES + parent, mask=is_child)
    matches = is_child & (tl.load(drafted + offsets, mask=inside) == wanted)
    node = tl.zeros((), tl.int32)
    for depth in tl.static_range(LIMIT):
        tl.store(paths + request * LIMIT + depth, tl.where(node < NODES, node, -1))
        node = tl.min(tl.where(matches & (parent == node), nodes, NODES))


def accept(drafted: Tensor, parents: Tensor | None, sampled: Tensor, limit: int) -> Tensor:
    batch_size, num_nodes = drafted.shape
    paths = drafted.new_empty(batch_size, limit)
    _accept_kernel[(batch_size,)](
        drafted.contiguous(),
        None if parents is None else parents.contiguous(),
        sampled.contiguous(),
        paths,
        NODES=num_nodes,
        LIMIT=limit,
        BLOCK=triton.next_power_of_2(num_nodes),
        num_warps=1,
        **launch_options(drafted.device),
    )
    return paths
