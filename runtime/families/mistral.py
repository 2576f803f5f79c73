"""Mistral: Llama's weights, with a sliding window unless the config sets it to null."""

from .family import Family
from .llama import NAMES

MISTRAL = Family(
    NAMES,
    defaults={"max_position_embeddings": 131072, "num_key_value_heads": 8, "sliding_window": 4096},
    has_window=lambda config: True,
)
