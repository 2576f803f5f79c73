"""Every operation in plain torch: what the kernels mean, and the path that the CPU runs.

A row's result must not depend on the rows beside it. Torch picks its algorithm by shape, so each
call here whose order of summation could change is made with a shape that the batch has no say in.
"""

import torch
from torch import Tensor
from torch.nn import functional

from .cache import PAGE_SIZE, KVCache, Rows

_TILE_ROWS = 16
_LOW_32_BITS = 0xFFFFFFFF


def linear(x: Tensor, weight: Tensor) -> Tensor:
    """[rows, k] times the transpose of [n, k], in padded tiles of a fixed height."""
    padded = functional.pad(x, (0, 0, 0, -len(x) % _TILE_ROWS))
    tiles = [functional.linear(tile, weight) for tile in padded.split(_TILE_ROWS)]
    return torch.cat(tiles)[: len(x)]


def linear_add(x: Tensor, weight: Tensor, residual: Tensor) -> Tensor:
    return linear(x, weight) + residual


def linear_swiglu(x: Tensor, weight: Tensor) -> Tensor:
    """The rows of `weight` alternate between the gate and the up projection."""
    both = linear(x, weight).float()
    gate, up = both[:, 0::2], both[:, 1::2]
    # `silu` rounds differently in its vector loop and in its tail; `exp` does not.
    return (gate / (1 + torch.exp(-gate)) * up).to(x.dtype)


def rms_norm(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    wide = x.float()
    scale = torch.sqrt((wide * wide).mean(dim=1, keepdim=True) + eps)
    return (wide / scale * weight.float()).to(x.dtype)


def rotate_and_store(qkv: Tensor, num_heads: int, rows: Rows, cache: KVCache, layer: int) -> Tensor:
    """Apply RoPE, write the keys and values if `qkv` has any, and return the queries."""
    num_kv_heads, head_dim = cache.data.shape[-2:]
    heads = qkv.view(len(qkv), -1, head_dim)
    cos, sin = cache.rotations[rows.positions, :, None].unbind(1)
    low, high = heads[:, : num_heads + num_kv_heads].float().chunk(2, dim=2)
    rotated = torch.cat([low * cos - high * sin, high * cos + low * sin], dim=2).to(qkv.dtype)
    if heads.shape[1] > num_heads:
        cells = rows.positions if rows.ancestors is None else rows.ancestors[:, 0]
        slots = _slots(cache, rows.seats, cells)
        cache.data[layer, 0, slots] = rotated[:, num_heads:]
        cache.data[layer, 1, slots] = heads[:, num_heads + num_kv_heads :]
    return rotated[:, :num_heads].contiguous()


def attend(queries: Tensor, rows: Rows, cache: KVCache, layer: int) -> Tensor:
    """[rows, heads, head_dim] to [rows, heads * head_dim], one row at a time."""
    num_kv_heads, head_dim = cache.data.shape[-2:]
    lengths = (rows.last_visible + 1).tolist()
    cells = torch.arange(max(lengths), device=queries.device).expand(len(queries), -1)
    if rows.ancestors is not None:
        depth = rows.ancestors.shape[1]
        steps_back = rows.positions[:, None] - cells
        on_branch = (steps_back >= 0) & (steps_back < depth)
        cells = rows.ancestors.gather(1, steps_back.clamp(0, depth - 1)).where(on_branch, cells)
    slots = _slots(cache, rows.seats[:, None], cells)
    groups = queries.float().view(len(queries), num_kv_heads, -1, head_dim)
    stored = cache.data[layer]
    results = []
    for group, row_slots, length in zip(groups, slots, lengths, strict=True):
        keys, values = stored.index_select(1, row_slots[:length]).float().unbind()
        scores = torch.bmm(group * head_dim**-0.5, keys.permute(1, 2, 0))
        results.append(torch.bmm(scores.softmax(dim=2), values.transpose(0, 1)))
    return torch.stack(results).flatten(1).to(queries.dtype)


def add_noise(logits: Tensor, temperatures: Tensor, seeds: Tensor, positions: Tensor) -> Tensor:
    """Scores whose largest is a sample of softmax(logits / temperature): the Gumbel-max trick.

    The noise is a hash of seed, position and token, so a position draws the same sample whenever
    it is computed. At temperature 0 the scores are the logits.
    """
    key = _mix(_mix((seeds & _LOW_32_BITS) ^ _mix(seeds >> 32)) ^ positions)
    tokens = torch.arange(logits.shape[1], device=logits.device)
    bits = _mix(key[:, None] ^ _mix(tokens))
    uniform = ((bits >> 9).float() + 0.5) * 2.0**-23
    return logits.float() - temperatures.float()[:, None] * torch.log(-torch.log(uniform))


def accept(drafted: Tensor, parents: Tensor | None, sampled: Tensor, limit: int) -> Tensor:
    """Follow each draft from its root for as long as it holds what the target sampled.

    The inputs are [batch, nodes]; without `parents` the draft is a chain. The result is
    [batch, limit]: the nodes of the accepted path, root first, then -1.
    """
    paths = []
    for index, (tokens, samples) in enumerate(zip(drafted.tolist(), sampled.tolist(), strict=True)):
        parent_of = range(-1, len(tokens)) if parents is None else parents[index].tolist()
        path = [0]
        for node in range(1, len(tokens)):
            if parent_of[node] == path[-1] and tokens[node] == samples[path[-1]]:
                path.append(node)
        paths.append((path + [-1] * limit)[:limit])
    return torch.tensor(paths, device=drafted.device)


def compact(cache: KVCache, seats: Tensor, roots: Tensor, paths: Tensor) -> None:
    """Move the accepted nodes of each tree to the cells of their positions, in every layer."""
    request, depth = (paths >= 0).nonzero(as_tuple=True)
    sources = _slots(cache, seats[request], roots[request] + paths[request, depth])
    targets = _slots(cache, seats[request], roots[request] + depth)
    cache.data[:, :, targets] = cache.data[:, :, sources]


def _slots(cache: KVCache, seats: Tensor, cells: Tensor) -> Tensor:
    return cache.page_table[seats, cells // PAGE_SIZE] * PAGE_SIZE + cells % PAGE_SIZE


def _mix(x: Tensor) -> Tensor:
    """MurmurHash3's 32-bit finaliser, on int64 because torch cannot shift uint32."""
    x = ((x ^ (x >> 16)) * 0x85EBCA6B) & _LOW_32_BITS
    x = ((x ^ (x >> 13)) * 0xC2B2AE35) & _LOW_32_BITS
    return x ^ (x >> 16)
