"""Seeded random weights, to measure and check a real model's shape without its download."""

import zlib

import torch
from torch import Tensor

from ..families.family import Config
from .base import Checkpoint

_LLAMA_3 = {
    "model_type": "llama",
    "vocab_size": 128256,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "max_position_embeddings": 131072,
    "rms_norm_eps": 1e-5,
}
_LLAMA_3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500000.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 8192,
}
_SMALL_QWEN = {"vocab_size": 151936, "rope_theta": 1e6, "tie_word_embeddings": True}

SHAPES: dict[str, Config] = {
    "llama-3.2-1b": {
        **_LLAMA_3,
        "hidden_size": 2048,
        "intermediate_size": 8192,
        "num_hidden_layers": 16,
        "rope_parameters": {**_LLAMA_3_ROPE, "factor": 32.0},
        "tie_word_embeddings": True,
    },
    "llama-3.1-8b": {
        **_LLAMA_3,
        "hidden_size": 4096,
        "intermediate_size": 14336,
        "num_hidden_layers": 32,
        "rope_parameters": {**_LLAMA_3_ROPE, "factor": 8.0},
    },
    "qwen2.5-0.5b": {
        **_SMALL_QWEN,
        "model_type": "qwen2",
        "hidden_size": 896,
        "intermediate_size": 4864,
        "num_hidden_layers": 24,
        "num_attention_heads": 14,
        "num_key_value_heads": 2,
    },
    "qwen3-0.6b": {
        **_SMALL_QWEN,
        "model_type": "qwen3",
        "hidden_size": 1024,
        "intermediate_size": 3072,
        "num_hidden_layers": 28,
        "num_attention_heads": 16,
        "num_key_value_heads": 8,
        "max_position_embeddings": 40960,
    },
}


class RandomWeights(Checkpoint):
    def stores(self, key: str) -> bool:
        return False

    def read(self, key: str, shape: tuple[int, ...], device: torch.device) -> Tensor:
        generator = torch.Generator(device).manual_seed(zlib.crc32(f"{self.name}/{key}".encode()))
        noise = 0.02 * torch.randn(shape, generator=generator, device=device)
        is_gain = len(shape) == 1 and key.endswith(".weight")
        return 1 + noise if is_gain else noise

    def bundled_draft(self, kind: str) -> Checkpoint:
        return RandomWeights(f"{self.name} ({kind})", {**self.config, "num_hidden_layers": 1})
