"""What all kernels share: overlapped launches, and the page table's arithmetic."""

from functools import cache

import torch
import triton
import triton.language as tl
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait


@cache
def launch_options(device: torch.device) -> dict[str, bool]:
    """From Hopper on, a kernel can be launched while the one before it still runs."""
    overlap = device.type == "cuda" and torch.cuda.get_device_capability(device) >= (9, 0)
    return {"OVERLAP": overlap, "launch_pdl": overlap}


@triton.jit
def await_inputs(OVERLAP: tl.constexpr):
    """Every program must call this before it touches memory or returns."""
    if OVERLAP:
        gdc_wait()
        gdc_launch_dependents()


@triton.jit
def find_slots(pages, cells, mask, PAGE: tl.constexpr):
    page = tl.load(pages + cells // PAGE, mask=mask, other=0)
    return page.to(tl.int64) * PAGE + cells % PAGE
