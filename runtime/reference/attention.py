"""Reading and writing the KV cache."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..cache import PAGE_SIZE, KVCache, Rows
from .layers import rms_norm


class HeadNorms(NamedTuple):
    """The gains, [head_dim], of the RMS norm of each query and each key, if a model has one."""

    query: Tensor | None
    key: Tensor | None
    eps: float


def rotate_and_store(
    qkv: Tensor, num_heads: int, norms: HeadNorms, rows: Rows, cache: KVCache, layer: int
) -> Tensor:
    """Apply the norms and RoPE, write the keys and values if `qkv` has any, return the queries."""
    num_kv_heads, head_dim = cache.data.shape[-2:]
    heads = qkv.view(len(qkv), -1, head_dim)
    cos, sin = cache.rotations[rows.positions, :, None].unbind(1)

    def rotate(part: Tensor, gain: Tensor | None) -> Tensor:
        wide = part.float() if gain is None else rms_norm(part.float(), gain, norms.eps)
        low, high = wide.chunk(2, dim=2)
        return torch.cat([low * cos - high * sin, high * cos + low * sin], dim=2).to(qkv.dtype)

    if heads.shape[1] > num_heads:
        keys, values = heads[:, num_heads:].split(num_kv_heads, dim=1)
        logical = rows.positions if rows.ancestors is None else rows.ancestors[:, 0]
        physical = _physical(cache, rows.slots, logical)
        cache.data[layer, 0, physical] = rotate(keys, norms.key)
        cache.data[layer, 1, physical] = values
    return rotate(heads[:, :num_heads], norms.query)


def attend(queries: Tensor, rows: Rows, cache: KVCache, layer: int) -> Tensor:
    """[rows, heads, head_dim] to [rows, heads * head_dim], one row at a time."""
    num_kv_heads, head_dim = cache.data.shape[-2:]
    slots, lengths = rows.slots.tolist(), (rows.last_visible + 1).tolist()
    logical = torch.arange(max(lengths), device=queries.device)
    contexts = {slot: _physical(cache, slot, logical) for slot in set(slots)}
    branches = None
    if rows.ancestors is not None:
        branches = _physical(cache, rows.slots[:, None], rows.ancestors.flip(1).clamp(min=0))
    groups = queries.float().view(len(queries), num_kv_heads, -1, head_dim) * head_dim**-0.5
    stored = cache.data[layer]
    results = []
    for row, (group, slot, length) in enumerate(zip(groups, slots, lengths, strict=True)):
        context = contexts[slot][:length]
        if branches is not None:
            context = torch.cat([context[: -branches.shape[1]], branches[row, -length:]])
        keys, values = stored.index_select(1, context).float().unbind()
        scores = torch.bmm(group, keys.permute(1, 2, 0))
        results.append(torch.bmm(scores.softmax(dim=2), values.transpose(0, 1)))
    return torch.stack(results).flatten(1).to(queries.dtype)


def compact(cache: KVCache, slots: Tensor, roots: Tensor, paths: Tensor) -> None:
    """Move the accepted nodes of each tree to their positions, in every layer."""
    request, depth = (paths >= 0).nonzero(as_tuple=True)
    sources = _physical(cache, slots[request], roots[request] + paths[request, depth])
    targets = _physical(cache, slots[request], roots[request] + depth)
    cache.data[:, :, targets] = cache.data[:, :, sources]


def _physical(cache: KVCache, slots: Tensor | int, logical: Tensor) -> Tensor:
    return cache.page_table[slots, logical // PAGE_SIZE] * PAGE_SIZE + logical % PAGE_SIZE
