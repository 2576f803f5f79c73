"""What sets a family of models apart, and the reading of the settings that all of them share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..architecture import Architecture, RopeScaling, WeightNames

Config = Mapping[str, Any]


@dataclass(frozen=True)
class Family:
    names: WeightNames
    defaults: Config  # what transformers assumes where `config.json` has no such key
    biased: Callable[[Config], Iterable[str]] = lambda config: ()
    has_window: Callable[[Config], bool] = lambda config: False  # some layer's attention slides

    def parse(self, config: Config) -> Architecture:
        config = {**self.defaults, **config}
        _reject_unsupported(config)
        num_heads = _size(config, "num_attention_heads")
        num_kv_heads = _size(config, "num_key_value_heads", num_heads)
        head_dim = _size(config, "head_dim", _size(config, "hidden_size") // num_heads)
        if num_heads % num_kv_heads or head_dim % 2:
            raise ValueError("the KV heads must divide the heads, and the head size must be even")
        context = _size(config, "max_position_embeddings")
        if self.has_window(config):
            # Up to its window, sliding attention is full attention.
            context = min(context, _size(config, "sliding_window", context))
        rope = _rope_settings(config)
        return Architecture(
            vocab_size=_size(config, "vocab_size"),
            hidden_size=_size(config, "hidden_size"),
            intermediate_size=_size(config, "intermediate_size"),
            num_layers=_size(config, "num_hidden_layers"),
            num_heads=num_heads,
            num_kv_heads=num_kv_heads,
            head_dim=head_dim,
            max_context=context,
            norm_eps=float(config.get("rms_norm_eps", 1e-6)),
            rope_theta=float(rope.get("rope_theta", config.get("rope_theta", 10000.0))),
            rope_scaling=_parse_rope_scaling(rope),
            tied_head=bool(config.get("tie_word_embeddings", False)),
            names=self.names,
            biased=frozenset(self.biased(config)),
        )


def _size(config: Config, key: str, default: int | None = None) -> int:
    value = default if default and config.get(key) is None else config[key]
    if not isinstance(value, int) or value < 1:
        raise ValueError(f"{key!r} must be a positive whole number, not {value!r}")
    return value


def _reject_unsupported(config: Config) -> None:
    if config.get("hidden_act", "silu") != "silu":
        raise ValueError(f"the activation {config['hidden_act']!r} is not supported, only 'silu'")
    for feature in ("quantization_config", "rope_interleaved"):
        if config.get(feature):
            raise ValueError(f"models with {feature!r} are not supported")
    partial = "partial_rotary_factor"
    if _rope_settings(config).get(partial, config.get(partial)) not in (None, 1):
        raise ValueError(f"models with {partial!r} are not supported")


def _rope_settings(config: Config) -> Config:
    # transformers 5 writes `rope_parameters`; earlier versions, `rope_scaling` and `rope_theta`.
    return config.get("rope_scaling") or config.get("rope_parameters") or {}


def _parse_rope_scaling(rope: Config) -> RopeScaling | None:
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
