"""The dimensions and options of a dense decoder-only transformer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RopeScaling:
    """Llama 3's long-context scaling: slow frequencies are divided by `factor`, fast ones stay."""

    factor: float
    low_freq_factor: float
    high_freq_factor: float
    original_context: int


@dataclass(frozen=True)
class WeightNames:
    """Where a checkpoint keeps each module. Its tensors are `NAME.weight` and `NAME.bias`."""

    embedding: str
    head: str
    final_norm: str
    layer: str  # with `{}` for its number; the names below lie inside it
    attention_norm: str
    query: str
    key: str
    value: str
    output: str
    mlp_norm: str
    gate: str
    up: str
    down: str
    # The norm of each query and key head, before RoPE, in the families that have one.
    query_norm: str | None = None
    key_norm: str | None = None


@dataclass(frozen=True)
class Architecture:
    vocab_size: int
    hidden_size: int
    intermediate_size: int
    num_layers: int
    num_heads: int
    num_kv_heads: int
    head_dim: int
    max_context: int
    norm_eps: float
    rope_theta: float
    rope_scaling: RopeScaling | None
    tied_head: bool
    names: WeightNames
    biased: frozenset[str]  # those of `names` that have a bias
