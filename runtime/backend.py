"""Where and how a model runs: its operations, as plain torch or as Triton kernels."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec

import torch
from torch import Tensor

from . import reference
from .batch import Batch, Sampling
from .cache import KVCache, Rows
from .errors import ConfigError
from .reference import HeadNorms
from .tree import Beam, Candidates

_DTYPES = {"float32": torch.float32, "float16": torch.float16, "bfloat16": torch.bfloat16}


@dataclass(frozen=True)
class Ops:
    """`reference` documents each operation."""

    gather: Callable[[Tensor, Tensor], Tensor]
    concat: Callable[[Tensor, Tensor], Tensor]
    linear: Callable[[Tensor, Tensor, Tensor | None], Tensor]
    linear_add: Callable[[Tensor, Tensor, Tensor | None, Tensor], Tensor]
    linear_swiglu: Callable[[Tensor, Tensor, Tensor | None], Tensor]
    rms_norm: Callable[[Tensor, Tensor, float], Tensor]
    rotate_and_store: Callable[[Tensor, int, HeadNorms, Rows, KVCache, int], Tensor]
    attend: Callable[[Tensor, Rows, KVCache, int], Tensor]
    sample: Callable[[Tensor, Sampling, Tensor], Tensor]
    top_tokens: Callable[[Tensor, Sampling, Tensor, int], tuple[Tensor, Tensor]]
    grow_tree: Callable[[Candidates, Beam, Tensor, Tensor, Tensor], tuple[Beam, Tensor]]
    prune_tree: Callable[[Candidates, Batch, int, int], tuple[Tensor, Tensor, Rows]]
    accept: Callable[[Tensor, Tensor | None, Tensor, int], Tensor]
    compact: Callable[[KVCache, Tensor, Tensor, Tensor], None]
    follow_paths: Callable[[Batch, Tensor, Tensor], tuple[Rows, Tensor, Tensor]]


@dataclass(frozen=True)
class Backend:
    device: torch.device
    dtype: torch.dtype
    ops: Ops


def torch_ops() -> Ops:
    return Ops(
        gather=reference.gather,
        concat=reference.concat,
        linear=reference.linear,
        linear_add=reference.linear_add,
        linear_swiglu=reference.linear_swiglu,
        rms_norm=reference.rms_norm,
        rotate_and_store=reference.rotate_and_store,
        attend=reference.attend,
        sample=reference.sample,
        top_tokens=reference.top_tokens,
        grow_tree=reference.grow_tree,
        prune_tree=reference.prune_tree,
        accept=reference.accept,
        compact=reference.compact,
        follow_paths=reference.follow_paths,
    )


def triton_ops() -> Ops:
    from . import kernels  # Triton exists on Linux only, and the CPU does not need it

    return Ops(
        gather=kernels.gather,
        concat=kernels.concat,
        linear=kernels.linear,
        linear_add=kernels.linear_add,
        linear_swiglu=kernels.linear_swiglu,
        rms_norm=kernels.rms_norm,
        rotate_and_store=kernels.rotate_and_store,
        attend=kernels.attend,
        sample=kernels.sample,
        top_tokens=kernels.top_tokens,
        grow_tree=kernels.grow_tree,
        prune_tree=kernels.prune_tree,
        accept=kernels.accept,
        compact=kernels.compact,
        follow_paths=kernels.follow_paths,
    )


def choose_backend(device: str | None = None, dtype: str | None = None) -> Backend:
    """By default Triton and bfloat16 on a GPU if there is one, else torch and float32."""
    if device not in (None, "cpu", "cuda"):
        raise ConfigError(f"the device must be cpu or cuda, not {device!r}")
    if dtype is not None and dtype not in _DTYPES:
        raise ConfigError(f"the dtype must be one of {', '.join(_DTYPES)}, not {dtype!r}")
    if device == "cpu" or (device is None and not torch.cuda.is_available()):
        return Backend(torch.device("cpu"), _DTYPES[dtype or "float32"], torch_ops())
    if not torch.cuda.is_available():
        raise ConfigError("torch finds no CUDA device; choose the cpu device")
    if torch.version.hip or torch.cuda.get_device_capability() < (8, 0) or not find_spec("triton"):
        raise ConfigError(
            "the GPU path needs Triton and an NVIDIA GPU from Ampere on; choose the cpu device"
        )
    gpu = torch.device("cuda", torch.cuda.current_device())
    return Backend(gpu, _DTYPES[dtype or "bfloat16"], triton_ops())
