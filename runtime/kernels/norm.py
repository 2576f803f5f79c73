"""RMS norm, one program to a row."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from .common import await_inputs, launch_options, power_of_2


@triton.jit
def _rms_norm_kernel(
    x, weight, out, eps, WIDTH: tl.constexpr, BLOCK: tl.constexpr, OVERLAP: tl.constexpr
):
    columns = tl.arange(0, BLOCK)
    inside = columns < WIDTH
    offsets = tl.program_id(0).to(tl.int64) * WIDTH + columns
    gain = tl.load(weight + columns, mask=inside)
    await_inputs(OVERLAP)
    row = tl.load(x + offsets, mask=inside, other=0.0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(row * row) / WIDTH + eps)
    tl.store(out + offsets, row * scale * gain.to(tl.float32), mask=inside)


def rms_norm(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    x = x.contiguous()
    out = torch.empty_like(x)
    _rms_norm_kernel[(len(x),)](
        x,
        weight,
        out,
        eps,
        WIDTH=x.shape[1],
        BLOCK=power_of_2(x.shape[1]),
        num_warps=8,
        **launch_options(x.device),
    )
    return out
