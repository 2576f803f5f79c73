"""Copies of rows. Torch has them too, but its launches cannot overlap the kernels around them."""

import triton
import triton.language as tl
from torch import Tensor

from .common import await_inputs, launch_options, power_of_2


@triton.jit
def _copy_kernel(
    left, indices, right, out, WIDTH: tl.constexpr, BLOCK: tl.constexpr, OVERLAP: tl.constexpr
):
    row, columns = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    inside = columns < WIDTH
    await_inputs(OVERLAP)
    source = row if indices is None else tl.load(indices + row)
    values = tl.load(left + source * WIDTH + columns, mask=inside)
    if right is None:
        tl.store(out + row * WIDTH + columns, values, mask=inside)
    else:
        beside = tl.load(right + row * WIDTH + columns, mask=inside)
        tl.store(out + row * 2 * WIDTH + columns, values, mask=inside)
        tl.store(out + (row * 2 + 1) * WIDTH + columns, beside, mask=inside)


def gather(table: Tensor, indices: Tensor) -> Tensor:
    return _copy(table, indices.contiguous(), None, table.new_empty(len(indices), table.shape[1]))


def concat(left: Tensor, right: Tensor) -> Tensor:
    return _copy(left, None, right.contiguous(), left.new_empty(len(left), 2 * left.shape[1]))


def _copy(left: Tensor, indices: Tensor | None, right: Tensor | None, out: Tensor) -> Tensor:
    width = left.shape[1]
    _copy_kernel[(len(out),)](
        left.contiguous(),
        indices,
        right,
        out,
        WIDTH=width,
        BLOCK=power_of_2(width),
        **launch_options(left.device),
    )
    return out
