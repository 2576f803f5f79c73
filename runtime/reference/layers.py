"""Copies of rows, matrix products and the norm."""

import torch
from torch import Tensor
from torch.nn import functional

_TILE_ROWS = 16


def gather(table: Tensor, indices: Tensor) -> Tensor:
    return table.index_select(0, indices)


def concat(left: Tensor, right: Tensor) -> Tensor:
    """Two [rows, width] to [rows, 2 * width]."""
    return torch.cat([left, right], dim=1)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """[rows, k] times the transpose of [n, k], in padded tiles of a fixed height."""
    padded = functional.pad(x, (0, 0, 0, -len(x) % _TILE_ROWS))
    tiles = [functional.linear(tile, weight, bias) for tile in padded.split(_TILE_ROWS)]
    return torch.cat(tiles)[: len(x)]


def linear_add(x: Tensor, weight: Tensor, bias: Tensor | None, residual: Tensor) -> Tensor:
    return linear(x, weight, bias) + residual


def linear_swiglu(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """The rows of `weight` alternate between the gate and the up projection."""
    both = linear(x, weight, bias).float()
    gate, up = both[:, 0::2], both[:, 1::2]
    # `silu` rounds differently in its vector loop and in its tail; `exp` does not.
    return (gate / (1 + torch.exp(-gate)) * up).to(x.dtype)


def rms_norm(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    wide = x.float()
    scale = torch.sqrt((wide * wide).mean(dim=-1, keepdim=True) + eps)
    return (wide / scale * weight.float()).to(x.dtype)
