"""The dimensions of a Llama-family model, and how to read them from `config.json`."""

from dataclasses import dataclass
from typing import Any

from .errors import UnsupportedModelError


@dataclass(frozen=True)
class RopeScaling:
    """Llama 3's long-context scaling: slow frequencies are divided by `factor`, fast ones stay."""

    factor: float
    low_freq_factor: float
    high_freq_factor: float
    original_context: int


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


SHAPES = {
    "llama-3.2-1b": Architecture(
        vocab_size=128256,
        hidden_size=2048,
        intermediate_size=8192,
        num_layers=16,
        num_heads=32,
        num_kv_heads=8,
        head_dim=64,
        max_context=131072,
        norm_eps=1e-5,
        rope_theta=500000.0,
        rope_scaling=RopeScaling(32.0, 1.0, 4.0, 8192),
        tied_head=True,
    ),
    "llama-3.1-8b": Architecture(
        vocab_size=128256,
        hidden_size=4096,
        intermediate_size=14336,
        num_layers=32,
        num_heads=32,
        num_kv_heads=8,
        head_dim=128,
        max_context=131072,
        norm_eps=1e-5,
        rope_theta=500000.0,
        rope_scaling=RopeScaling(8.0, 1.0, 4.0, 8192),
        tied_head=False,
    ),
}


def parse_architecture(config: dict[str, Any], source: str) -> Architecture:
    """Read a Hugging Face config, and refuse whatever the runtime would compute wrongly."""
    try:
        _reject_unsupported(config)
        return _parse(config)
    except KeyError as error:
        raise UnsupportedModelError(f"{source}: the setting {error} is missing") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise UnsupportedModelError(f"{source}: {error}") from None


def _reject_unsupported(config: dict[str, Any]) -> None:
    if config.get("model_type") not in ("llama", "mistral"):
        raise ValueError(
            f"the model type {config.get('model_type')!r} is not supported; "
            "the runtime runs 'llama' and 'mistral' models"
        )
    if config.get("hidden_act", "silu") != "silu":
        raise ValueError(f"the activation {config['hidden_act']!r} is not supported, only 'silu'")
    for feature in ("attention_bias", "mlp_bias", "quantization_config", "rope_interleaved"):
        if config.get(feature):
            raise ValueError(f"models with {feature!r} are not supported")


def _parse(config: dict[str, Any]) -> Architecture:
    def size(key: str, default: int | None = None) -> int:
        value = default if default and config.get(key) is None else config[key]
        if not isinstance(value, int) or value < 1:
            raise ValueError(f"{key!r} must be a positive whole number, not {value!r}")
        return value

    num_heads = size("num_attention_heads")
    num_kv_heads = size("num_key_value_heads", num_heads)
    head_dim = size("head_dim", size("hidden_size") // num_heads)
    if num_heads % num_kv_heads or head_dim % 2:
        raise ValueError("the KV heads must divide the heads, and the head size must be even")
    # transformers 5 writes `rope_parameters`; earlier versions write the other two keys.
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    if rope.get("partial_rotary_factor", config.get("partial_rotary_factor")) not in (None, 1):
        raise ValueError("models with 'partial_rotary_factor' are not supported")
    context = size("max_position_embeddings", 2048)
    return Architecture(
        vocab_size=size("vocab_size"),
        hidden_size=size("hidden_size"),
        intermediate_size=size("intermediate_size"),
        num_layers=size("num_hidden_layers"),
        num_heads=num_heads,
        num_kv_heads=num_kv_heads,
        head_dim=head_dim,
        # Up to its window, sliding attention is full attention.
        max_context=min(context, size("sliding_window", context)),
        norm_eps=float(config.get("rms_norm_eps", 1e-6)),
        rope_theta=float(rope.get("rope_theta", config.get("rope_theta", 10000.0))),
        rope_scaling=_parse_rope_scaling(rope),
        tied_head=bool(config.get("tie_word_embeddings", False)),
    )


def _parse_rope_scaling(rope: dict[str, Any]) -> RopeScaling | None:
    kind = rope.get("rope_type", rope.get("type", "default"))
    if kind == "default":
        return None
    if kind != "llama3":
        raise ValueError(f"the RoPE scaling {kind!r} is not supported, only 'llama3'")
    return RopeScaling(
        factor=float(rope["factor"]),
        low_freq_factor=float(rope["low_freq_factor"]),
        high_freq_factor=float(rope["high_freq_factor"]),
        original_context=int(rope["original_max_position_embeddings"]),
    )
