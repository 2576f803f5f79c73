"""Digests of tensors: of their elements' bytes in logical order, whatever the strides."""

from __future__ import annotations

import ctypes
import functools
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from .trace_file import UNREADABLE, TracedValue

_COPIED_TO_HOST_BYTES = 1 << 18  # a larger tensor is first folded on its own device
_CHUNK_WORDS = 1 << 22
_PIECE_ELEMENTS = 1 << 26  # bounds the memory that a strided tensor's copy takes


@contextmanager
def unobserved() -> Iterator[None]:
    """Hides the recorder's own operations from every mode and tensor subclass."""
    with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
        yield


def is_plain(tensor: torch.Tensor) -> bool:
    """Whether the tensor is just strides over real memory."""
    return (
        tensor.layout == torch.strided
        and not (tensor.is_meta or tensor.is_nested or tensor.is_quantized)
        and not torch._C._dispatch_keys(tensor).has(torch._C.DispatchKey.Python)
    )


def labelled(tensor: torch.Tensor, digest: str) -> TracedValue:
    shape = () if tensor.is_nested else tuple(tensor.shape)
    sizes = tuple(size if isinstance(size, int) else -1 for size in shape)  # -1: symbolic
    return TracedValue(str(tensor.dtype).removeprefix("torch."), sizes, digest)


def value_of(tensor: torch.Tensor) -> TracedValue:
    digest = hashlib.sha256()
    try:
        for part in _plain_parts(tensor):
            for piece in _pieces(part.detach()):
                data = _bytes_on_host(piece)
                digest.update((ctypes.c_char * data.nbytes).from_address(data.data_ptr()))
    except NotImplementedError:
        return labelled(tensor, UNREADABLE)
    return labelled(tensor, digest.hexdigest()[:32])


def _plain_parts(tensor: torch.Tensor) -> list[torch.Tensor]:
    if is_plain(tensor):
        return [tensor]
    if tensor.is_meta or isinstance(tensor, torch._subclasses.FakeTensor):
        return []
    if flatten := getattr(tensor, "__tensor_flatten__", None):
        inner = [getattr(tensor, name) for name in flatten()[0]]
        parts = [part for part in inner if isinstance(part, torch.Tensor)]
    elif torch._C._dispatch_keys(tensor).has(torch._C.DispatchKey.Python):
        raise NotImplementedError
    elif tensor.is_nested:
        parts = list(tensor.unbind())
    elif tensor.is_quantized:
        parts = [tensor.dequantize()]
    elif tensor.is_mkldnn:
        parts = [tensor.to_dense()]
    else:
        sparse = tensor.detach().to_sparse(layout=torch.sparse_coo)
        parts = [sparse._indices(), sparse._values()]
    return [plain for part in parts for plain in _plain_parts(part)]


def _pieces(tensor: torch.Tensor) -> Iterator[torch.Tensor]:
    if tensor.numel() > _PIECE_ELEMENTS:
        for half in tensor.chunk(2) if len(tensor) > 1 else (tensor[0],):
            yield from _pieces(half)
    elif tensor.numel() and tensor.untyped_storage().nbytes():  # sharding frees storages
        yield tensor


def _bytes_on_host(tensor: torch.Tensor) -> torch.Tensor:
    dense = tensor.resolve_conj().resolve_neg().contiguous()
    if dense.is_cpu or dense.nbytes <= _COPIED_TO_HOST_BYTES:
        return dense.cpu()
    return folded(dense).cpu()


def folded(dense: torch.Tensor) -> torch.Tensor:
    """One int64 for each chunk: the sum of its 32-bit words, each times a random key.

    Integer sums do not depend on their order. Two chunks that differ share a sum for at most
    one choice of keys in 2**32.
    """
    data = dense.view(-1).view(torch.uint8)
    if len(data) % 4 or data.storage_offset() % 4:
        data = torch.cat([data, data.new_zeros(-len(data) % 4)])
    keys = _keys(dense.device)
    chunks = data.view(torch.int32).split(_CHUNK_WORDS)
    return torch.stack([(chunk * keys[: len(chunk)]).sum() for chunk in chunks])


@functools.cache
def _keys(device: torch.device) -> torch.Tensor:
    keys = torch.empty(_CHUNK_WORDS, dtype=torch.int64, device="cpu")
    return keys.random_(-(2**63), None, generator=torch.Generator().manual_seed(0)).to(device)
