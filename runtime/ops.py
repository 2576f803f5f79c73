"""The operations that a model is built from, as plain torch or as Triton kernels."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from . import reference
from .cache import KVCache, Rows


@dataclass(frozen=True)
class Ops:
    """`reference` documents each operation."""

    linear: Callable[[Tensor, Tensor], Tensor]
    linear_add: Callable[[Tensor, Tensor, Tensor], Tensor]
    linear_swiglu: Callable[[Tensor, Tensor], Tensor]
    rms_norm: Callable[[Tensor, Tensor, float], Tensor]
    rotate_and_store: Callable[[Tensor, int, Rows, KVCache, int], Tensor]
    attend: Callable[[Tensor, Rows, KVCache, int], Tensor]
    add_noise: Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]
    accept: Callable[[Tensor, Tensor | None, Tensor, int], Tensor]
    compact: Callable[[KVCache, Tensor, Tensor, Tensor], None]


def torch_ops() -> Ops:
    return Ops(
        linear=reference.linear,
        linear_add=reference.linear_add,
        linear_swiglu=reference.linear_swiglu,
        rms_norm=reference.rms_norm,
        rotate_and_store=reference.rotate_and_store,
        attend=reference.attend,
        add_noise=reference.add_noise,
        accept=reference.accept,
        compact=reference.compact,
    )


def triton_ops() -> Ops:
    from . import kernels  # Triton exists on Linux only, and the CPU does not need it

    return Ops(
        linear=kernels.linear,
        linear_add=kernels.linear_add,
        linear_swiglu=kernels.linear_swiglu,
        rms_norm=kernels.rms_norm,
        rotate_and_store=kernels.rotate_and_store,
        attend=kernels.attend,
        add_noise=kernels.add_noise,
        accept=kernels.accept,
        compact=kernels.compact,
    )
