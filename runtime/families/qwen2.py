"""Qwen2 and Qwen2.5: Llama with biases on the queries, keys and values."""

from .family import Config, Family
from .llama import NAMES


def _has_window(config: Config) -> bool:
    if not config.get("use_sliding_window"):
        return False
    if (layer_types := config.get("layer_types")) is not None:
        return "sliding_attention" in layer_types
    return bool(config["max_window_layers"] < config["num_hidden_layers"])


QWEN2 = Family(
    NAMES,
    defaults={
        "max_position_embeddings": 32768,
        "num_key_value_heads": 32,
        "sliding_window": 4096,
        "max_window_layers": 28,
    },
    biased=lambda config: (NAMES.query, NAMES.key, NAMES.value),
    has_window=_has_window,
)
