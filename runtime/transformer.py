"""The forward pass of a dense transformer, over flat rows of tokens. All families share it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from .architecture import WeightNames
from .backend import Backend
from .cache import KVCache, Rows
from .checkpoint import Checkpoint
from .reference import HeadNorms


class _Linear(NamedTuple):
    weight: Tensor
    bias: Tensor | None


@dataclass(frozen=True)
class Loader:
    """Reads the modules under `prefix` onto the backend."""

    checkpoint: Checkpoint
    backend: Backend
    prefix: str = ""

    def weight(self, name: str, *shape: int) -> Tensor:
        return self._read(f"{name}.weight", shape)

    def linear(self, outputs: dict[str, int], width: int, interleave: bool = False) -> _Linear:
        """One product for several projections of the same input."""

        def pack(parts: list[Tensor]) -> Tensor:
            return torch.stack(parts, dim=1).flatten(0, 1) if interleave else torch.cat(parts)

        weight = pack([self.weight(name, size, width) for name, size in outputs.items()])
        if self.checkpoint.arch.biased.isdisjoint(outputs):
            return _Linear(weight, None)
        biases = [self._read(f"{name}.bias", (size,)) for name, size in outputs.items()]
        return _Linear(weight, pack(biases))

    def _read(self, key: str, shape: tuple[int, ...]) -> Tensor:
        tensor = self.checkpoint.read(self.prefix + key, shape, self.backend.device)
        return tensor.to(self.backend.dtype)


class _Layer:
    def __init__(self, load: Loader, own_kv: bool) -> None:
        self._arch = arch = load.checkpoint.arch
        self._ops = load.backend.ops
        names, width, inner = arch.names, arch.hidden_size, arch.intermediate_size
        query_width, kv_width = arch.num_heads * arch.head_dim, arch.num_kv_heads * arch.head_dim
        kv = {names.key: kv_width, names.value: kv_width} if own_kv else {}
        self._attention_norm = load.weight(names.attention_norm, width)
        self._qkv = load.linear({names.query: query_width, **kv}, width)
        self._head_norms = HeadNorms(
            load.weight(names.query_norm, arch.head_dim) if names.query_norm else None,
            load.weight(names.key_norm, arch.head_dim) if names.key_norm and own_kv else None,
            arch.norm_eps,
        )
        self._output = load.linear({names.output: width}, query_width)
        self._mlp_norm = load.weight(names.mlp_norm, width)
        self._gate_up = load.linear({names.gate: inner, names.up: inner}, width, interleave=True)
        self._down = load.linear({names.down: width}, inner)

    def forward(self, x: Tensor, rows: Rows, cache: KVCache, layer: int) -> Tensor:
        ops, eps, num_heads = self._ops, self._arch.norm_eps, self._arch.num_heads
        qkv = ops.linear(ops.rms_norm(x, self._attention_norm, eps), *self._qkv)
        queries = ops.rotate_and_store(qkv, num_heads, self._head_norms, rows, cache, layer)
        x = ops.linear_add(ops.attend(queries, rows, cache, layer), *self._output, x)
        gated = ops.linear_swiglu(ops.rms_norm(x, self._mlp_norm, eps), *self._gate_up)
        return ops.linear_add(gated, *self._down, x)


class Decoder:
    """Layers and the final norm. Without KV of their own, they read the cache's last layer."""

    def __init__(self, load: Loader, names: WeightNames, own_kv: bool) -> None:
        self._arch = load.checkpoint.arch
        self._ops = load.backend.ops
        self._own_kv = own_kv
        self._layers = [
            _Layer(replace(load, prefix=f"{names.layer.format(index)}."), own_kv)
            for index in range(self._arch.num_layers)
        ]
        self._norm = load.weight(names.final_norm, self._arch.hidden_size)

    def forward(self, x: Tensor, rows: Rows, cache: KVCache) -> Tensor:
        for index, layer in enumerate(self._layers):
            x = layer.forward(x, rows, cache, index if self._own_kv else -1)
        return self._ops.rms_norm(x, self._norm, self._arch.norm_eps)


class Transformer:
    """The `Model` of every dense family."""

    def __init__(self, checkpoint: Checkpoint, backend: Backend) -> None:
        self.checkpoint = checkpoint
        self.backend = backend
        self.arch = arch = checkpoint.arch
        load = Loader(checkpoint, backend)
        ends = [arch.names.embedding, arch.names.head]
        if arch.tied_head:
            # As in transformers, tying only fills in for the one that the files leave out.
            ends = [name for name in ends if checkpoint.stores(f"{name}.weight")] or ends[:1]
        matrices = [load.weight(name, arch.vocab_size, arch.hidden_size) for name in ends]
        self._embedding, self._head = matrices[0], matrices[-1]
        self._decoder = Decoder(load, arch.names, own_kv=True)

    def embed(self, tokens: Tensor) -> Tensor:
        return self.backend.ops.gather(self._embedding, tokens)

    def forward(self, tokens: Tensor, rows: Rows, cache: KVCache) -> Tensor:
        return self._decoder.forward(self.embed(tokens), rows, cache)

    def logits(self, hidden: Tensor) -> Tensor:
        return self.backend.ops.linear(hidden, self._head, None)
