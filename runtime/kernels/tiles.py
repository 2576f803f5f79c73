"""Loading a tile of a matrix: by Hopper's copy engine (TMA) where it can, else by pointers."""

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.tools.tensor_descriptor import TensorDescriptor

from .common import has_tma

_ALIGNMENT = 16  # bytes


def fits_tma(stride: int, dtype: torch.dtype, device: torch.device) -> bool:
    """Whether TMA can load tiles that start at multiples of `stride` elements."""
    return has_tma(device) and stride * dtype.itemsize % _ALIGNMENT == 0


def tile_source(matrix: Tensor, height: int, width: int, tma: bool) -> object:
    """What a kernel passes to `load_tile`, for a contiguous matrix."""
    return TensorDescriptor.from_tensor(matrix, [height, width]) if tma else matrix


@triton.jit
def load_tile(
    source,
    row,
    column,
    num_rows,
    num_columns,
    HEIGHT: tl.constexpr,
    WIDTH: tl.constexpr,
    TMA: tl.constexpr,
):
    """The tile whose corner is at `row` and `column`. Past the matrix's edges it is zero."""
    if TMA:
        tile = source.load([row, column])
    else:
        rows = row + tl.arange(0, HEIGHT)[:, None]
        columns = column + tl.arange(0, WIDTH)[None, :]
        inside = (rows < num_rows) & (columns < num_columns)
        tile = tl.load(source + rows.to(tl.int64) * num_columns + columns, mask=inside, other=0.0)
    return tile
