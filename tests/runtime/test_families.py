"""Each family's settings. test_transformers.py compares what they compute."""

import pytest

from runtime.backend import choose_backend
from runtime.check import check_invariants, check_requests
from runtime.checkpoint.shapes import RandomWeights
from runtime.config import Speculation
from runtime.families import parse_architecture
from runtime.model import build_model
from runtime.speculative import MethodRegistry

SIZES = {
    "vocab_size": 100,
    "hidden_size": 64,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 32,
}
SLIDING = {"use_sliding_window": True, "sliding_window": 64}


@pytest.mark.parametrize(
    ("model_type", "settings", "kv_heads", "head_dim", "context"),
    [
        ("llama", {}, 32, 2, 2048),
        ("llama", {"sliding_window": 64}, 32, 2, 2048),
        ("mistral", {}, 8, 2, 4096),
        ("mistral", {"sliding_window": None, "num_key_value_heads": None}, 32, 2, 131072),
        ("qwen2", {"sliding_window": 64, "max_window_layers": 0}, 32, 2, 32768),
        ("qwen2", SLIDING, 32, 2, 32768),  # the window starts at layer 28
        ("qwen2", SLIDING | {"max_window_layers": 1}, 32, 2, 64),
        ("qwen3", {}, 32, 128, 32768),
        ("qwen3", SLIDING | {"layer_types": ["full_attention", "sliding_attention"]}, 32, 128, 64),
    ],
)
def test_defaults_and_windows(model_type, settings, kv_heads, head_dim, context):
    arch = parse_architecture({"model_type": model_type, **SIZES, **settings}, "config.json")
    assert (arch.num_kv_heads, arch.head_dim, arch.max_context) == (kv_heads, head_dim, context)


@pytest.mark.parametrize("model_type", ["qwen2", "qwen3"])
def test_biases_and_head_norms_are_exact_too(model_type):
    heads = {"num_attention_heads": 6, "num_key_value_heads": 2, "head_dim": 24}
    checkpoint = RandomWeights(model_type, {"model_type": model_type, **SIZES, **heads})
    model = build_model(checkpoint, choose_backend())
    methods = {"plain": None, "frozen": Speculation("frozen-kv-mtp", 2, top_k=2)}
    requests = check_requests(model, batch_size=2, context=40, new_tokens=2)
    outcomes = check_invariants(model, requests, methods, MethodRegistry())
    assert {outcome.mismatch for outcome in outcomes} == {None}
