"""Llama 2 and 3, and the many models that are published under their model type."""

from collections.abc import Iterator

from ..architecture import WeightNames
from .family import Config, Family

NAMES = WeightNames(
    embedding="model.embed_tokens",
    head="lm_head",
    final_norm="model.norm",
    layer="model.layers.{}",
    attention_norm="input_layernorm",
    query="self_attn.q_proj",
    key="self_attn.k_proj",
    value="self_attn.v_proj",
    output="self_attn.o_proj",
    mlp_norm="post_attention_layernorm",
    gate="mlp.gate_proj",
    up="mlp.up_proj",
    down="mlp.down_proj",
)


def attention_biases(config: Config) -> Iterator[str]:
    if config.get("attention_bias"):
        yield from (NAMES.query, NAMES.key, NAMES.value, NAMES.output)


def _biases(config: Config) -> Iterator[str]:
    yield from attention_biases(config)
    if config.get("mlp_bias"):
        yield from (NAMES.gate, NAMES.up, NAMES.down)


LLAMA = Family(NAMES, defaults={"max_position_embeddings": 2048}, biased=_biases)
