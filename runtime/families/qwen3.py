"""Dense Qwen3: Llama with a norm on each query and key head."""

from dataclasses import replace

from .family import Family
from .llama import NAMES, attention_biases
from .qwen2 import QWEN2

QWEN3 = Family(
    replace(NAMES, query_norm="self_attn.q_norm", key_norm="self_attn.k_norm"),
    defaults={**QWEN2.defaults, "head_dim": 128},
    biased=attention_biases,
    has_window=QWEN2.has_window,
)
