"""The Llama forward pass over flat rows of tokens, and the draft heads that sit on top of it."""

from dataclasses import dataclass, replace
from importlib.util import find_spec

import torch
from torch import Tensor

from .cache import KVCache, Rows
from .checkpoint import Checkpoint, open_checkpoint
from .errors import ConfigError, UnsupportedModelError
from .ops import Ops, torch_ops, triton_ops

_DTYPES = {"float32": torch.float32, "float16": torch.float16, "bfloat16": torch.bfloat16}


@dataclass(frozen=True)
class Backend:
    """Where, in what precision and with which operations a model runs."""

    device: torch.device
    dtype: torch.dtype
    ops: Ops

    def load(self, checkpoint: Checkpoint, name: str, *shape: int) -> Tensor:
        return checkpoint.read(f"{name}.weight", shape, self.device).to(self.dtype)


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


class _Layer:
    def __init__(self, checkpoint: Checkpoint, backend: Backend, prefix: str, own_kv: bool) -> None:
        def load(name: str, *shape: int) -> Tensor:
            return backend.load(checkpoint, prefix + name, *shape)

        self._arch = arch = checkpoint.arch
        self._ops = backend.ops
        width, inner = arch.hidden_size, arch.intermediate_size
        heads = {"q": arch.num_heads}
        if own_kv:
            heads |= {"k": arch.num_kv_heads, "v": arch.num_kv_heads}
        self._attention_norm = load("input_layernorm", width)
        self._qkv = torch.cat(
            [load(f"self_attn.{part}_proj", n * arch.head_dim, width) for part, n in heads.items()]
        )
        self._output = load("self_attn.o_proj", width, arch.num_heads * arch.head_dim)
        self._mlp_norm = load("post_attention_layernorm", width)
        gate, up = load("mlp.gate_proj", inner, width), load("mlp.up_proj", inner, width)
        self._gate_up = torch.stack([gate, up], dim=1).flatten(0, 1)
        self._down = load("mlp.down_proj", width, inner)

    def forward(self, x: Tensor, rows: Rows, cache: KVCache, layer: int) -> Tensor:
        ops, eps = self._ops, self._arch.norm_eps
        qkv = ops.linear(ops.rms_norm(x, self._attention_norm, eps), self._qkv)
        queries = ops.rotate_and_store(qkv, self._arch.num_heads, rows, cache, layer)
        x = ops.linear_add(ops.attend(queries, rows, cache, layer), self._output, x)
        gated = ops.linear_swiglu(ops.rms_norm(x, self._mlp_norm, eps), self._gate_up)
        return ops.linear_add(gated, self._down, x)


class _Decoder:
    """Layers and the final norm. Without KV of their own, they read the cache's last layer."""

    def __init__(self, checkpoint: Checkpoint, backend: Backend, prefix: str, own_kv: bool) -> None:
        self._arch = checkpoint.arch
        self._ops = backend.ops
        self._own_kv = own_kv
        self._layers = [
            _Layer(checkpoint, backend, f"{prefix}layers.{index}.", own_kv)
            for index in range(self._arch.num_layers)
        ]
        self._norm = backend.load(checkpoint, f"{prefix}norm", self._arch.hidden_size)

    def forward(self, x: Tensor, rows: Rows, cache: KVCache) -> Tensor:
        for index, layer in enumerate(self._layers):
            x = layer.forward(x, rows, cache, index if self._own_kv else -1)
        return self._ops.rms_norm(x, self._norm, self._arch.norm_eps)


class Llama:
    """Weights only: every call is told its rows and its cache, so engines can share a model."""

    def __init__(self, checkpoint: Checkpoint, backend: Backend) -> None:
        self.checkpoint = checkpoint
        self.backend = backend
        self.arch = arch = checkpoint.arch
        shape = arch.vocab_size, arch.hidden_size
        self._embedding = backend.load(checkpoint, "model.embed_tokens", *shape)
        self._decoder = _Decoder(checkpoint, backend, "model.", own_kv=True)
        tied = arch.tied_head
        self._head = self._embedding if tied else backend.load(checkpoint, "lm_head", *shape)

    def embed(self, tokens: Tensor) -> Tensor:
        return self._embedding.index_select(0, tokens)

    def forward(self, tokens: Tensor, rows: Rows, cache: KVCache) -> Tensor:
        """[rows] tokens to [rows, hidden_size] final hidden states."""
        return self._decoder.forward(self.embed(tokens), rows, cache)

    def logits(self, hidden: Tensor) -> Tensor:
        return self.backend.ops.linear(hidden, self._head)


class DraftHead:
    """Guesses the target's hidden state at a position, from the token there and the state before.

    EAGLE joins the two as they are; MTP norms each first. A head without KV of its own has no key
    and value projections, and attends to the target's last layer.
    """

    def __init__(
        self, checkpoint: Checkpoint, target: Llama, input_norms: bool, own_kv: bool
    ) -> None:
        self.arch = arch = checkpoint.arch
        fitted = replace(arch, hidden_size=target.arch.hidden_size)
        if not own_kv:
            fitted = replace(
                fitted, num_kv_heads=target.arch.num_kv_heads, head_dim=target.arch.head_dim
            )
        if arch != fitted:
            raise UnsupportedModelError(
                f"{checkpoint.name} is not a head for {target.checkpoint.name}: their sizes differ"
            )
        backend, width = target.backend, arch.hidden_size
        self._target = target
        names = ("enorm", "hnorm") if input_norms else ()
        self._input_norms = [backend.load(checkpoint, name, width) for name in names]
        self._join = backend.load(checkpoint, "fc", width, 2 * width)
        self._decoder = _Decoder(checkpoint, backend, "", own_kv)

    def forward(self, tokens: Tensor, previous: Tensor, rows: Rows, cache: KVCache) -> Tensor:
        ops = self._target.backend.ops
        inputs = [self._target.embed(tokens), previous]
        for index, gain in enumerate(self._input_norms):
            inputs[index] = ops.rms_norm(inputs[index], gain, self.arch.norm_eps)
        return self._decoder.forward(ops.linear(torch.cat(inputs, dim=1), self._join), rows, cache)


def load_model(
    name: str | None = None, device: str | None = None, dtype: str | None = None
) -> Llama:
    """Load a folder, a Hugging Face name or `random:SHAPE`; by default the embedded model."""
    backend = choose_backend(device, dtype)
    return Llama(open_checkpoint(name), backend)
