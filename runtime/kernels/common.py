"""What the kernels share: overlapped launches, the page table's arithmetic, and ranking."""

import sys
from functools import cache

import torch
import triton
import triton.language as tl
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait

LOWEST_RANK = tl.constexpr(-(2**63))
LAST_INDEX = tl.constexpr(2**31 - 1)


@cache
def launch_options(device: torch.device) -> dict[str, bool]:
    """From Hopper on, a kernel can be launched while the one before it still runs."""
    overlap = device.type == "cuda" and has_tma(device)
    # Left to itself, the compiler fuses a multiply with an add in one kernel and not in another.
    return {"OVERLAP": overlap, "launch_pdl": overlap, "enable_fp_fusion": False}


@cache
def has_tma(device: torch.device) -> bool:
    return device.type != "cuda" or torch.cuda.get_device_capability(device) >= (9, 0)


def shared_memory(device: torch.device) -> int:
    """The bytes that one program can have."""
    return _properties(device)["max_shared_mem"]


def multiprocessors(device: torch.device) -> int:
    return _properties(device)["multiprocessor_count"]


@cache
def _properties(device: torch.device) -> dict[str, int]:
    if device.type != "cuda":  # Triton's interpreter, as a device with few multiprocessors
        return {"max_shared_mem": sys.maxsize, "multiprocessor_count": 2}
    return dict(triton.runtime.driver.active.utils.get_device_properties(device.index))


def power_of_2(size: int) -> int:
    """The least that holds `size`. Triton's own takes microseconds to call from the host."""
    return 1 << (size - 1).bit_length()


@triton.jit
def await_inputs(OVERLAP: tl.constexpr):
    """Every program must call this before it returns, or touches any memory but the weights."""
    if OVERLAP:
        gdc_wait()
        gdc_launch_dependents()


@triton.jit
def physical_indices(pages, logical, mask, PAGE: tl.constexpr):
    page = tl.load(pages + logical // PAGE, mask=mask, other=0)
    return page.to(tl.int64) * PAGE + logical % PAGE


@triton.jit
def rank(values, indices):
    """Integers that are ordered as the float32 values are, a lower index being above its ties."""
    bits = values.to(tl.int32, bitcast=True)
    ordered = tl.where(bits < 0, -(bits & LAST_INDEX), bits)
    return (ordered.to(tl.int64) << 32) | (indices ^ LAST_INDEX)


@triton.jit
def index_of(ranks):
    return ranks.to(tl.int32) ^ LAST_INDEX


@triton.jit
def value_of(ranks):
    ordered = (ranks >> 32).to(tl.int32)
    magnitude = tl.abs(ordered).to(tl.float32, bitcast=True)
    return tl.where(ordered < 0, -magnitude, magnitude)


@triton.jit
def highest(ranks, count, BLOCK: tl.constexpr):
    """[BLOCK]: the `count` highest ranks in descending order, then the lowest possible one."""
    places = tl.arange(0, BLOCK)
    found = tl.full((BLOCK,), LOWEST_RANK, tl.int64)
    for place in range(count):
        best = tl.max(ranks)
        found = tl.where(places == place, best, found)
        ranks = tl.where(ranks == best, LOWEST_RANK, ranks)
    return found
