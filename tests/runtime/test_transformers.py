"""Against transformers, on the CPU in float32. Opt-in, since it downloads 1 GB."""

import os

import pytest
import torch

from runtime.cache import KVCache, PageTable, Rows
from runtime.config import EngineConfig, Speculation
from runtime.engine import Engine
from runtime.model import load_model
from runtime.request import Request

if not os.environ.get("RUNTIME_HUB_TESTS"):
    pytest.skip("set RUNTIME_HUB_TESTS=1 to compare with transformers", allow_module_level=True)

import transformers

SMALL, LARGE = "HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-360M-Instruct"
PROMPT = "<|im_start|>user\nWhy is the sky blue?<|im_end|>\n<|im_start|>assistant\n"


def load_both(name):
    theirs = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    return load_model(name, "cpu", "float32"), theirs.requires_grad_(False)


def assert_close_logits(ours, theirs, prompt):
    tokens = torch.tensor(prompt)
    table = PageTable(1, len(prompt), num_pages=len(prompt), device=tokens.device)
    rows = Rows(torch.full_like(tokens, table.reserve(len(prompt))), torch.arange(len(prompt)))
    logits = ours.logits(ours.forward(tokens, rows, KVCache(ours.arch, table, torch.float32)))
    torch.testing.assert_close(logits, theirs(tokens[None]).logits[0], atol=5e-4, rtol=0)


def generate(model, prompt, speculation=None):
    engine = Engine(model, EngineConfig(1, 128, speculation=speculation, digest_logits=True))
    (generation,) = engine.submit([Request(prompt, 32, stop_tokens=model.checkpoint.stop_tokens)])
    return generation, sum(step.accepted[0] for step in engine.steps())


def greedy(theirs, prompt):
    return theirs.generate(torch.tensor([prompt]), max_new_tokens=32, do_sample=False)[0].tolist()


def test_llama3_scaling_grouped_heads_and_an_untied_head(tmp_path):
    config = transformers.LlamaConfig(
        vocab_size=100,
        hidden_size=48,
        intermediate_size=80,
        num_hidden_layers=2,
        num_attention_heads=6,
        num_key_value_heads=2,
        head_dim=20,
        initializer_range=0.2,
        rope_parameters={
            "rope_type": "llama3",
            "rope_theta": 500.0,
            "factor": 8.0,
            "low_freq_factor": 1.0,
            "high_freq_factor": 4.0,
            "original_max_position_embeddings": 64,
        },
    )
    transformers.LlamaForCausalLM(config).save_pretrained(tmp_path, max_shard_size="50KB")
    assert_close_logits(*load_both(str(tmp_path)), list(range(100)))


def test_smollm2_has_close_logits_and_the_same_greedy_text():
    ours, theirs = load_both(SMALL)
    prompt = ours.checkpoint.tokenizer.encode(PROMPT).ids
    assert prompt == transformers.AutoTokenizer.from_pretrained(SMALL).encode(PROMPT)
    history = generate(ours, prompt)[0].history
    assert history == greedy(theirs, prompt)
    assert_close_logits(ours, theirs, history)


def test_the_small_model_drafts_for_the_large_and_changes_nothing():
    ours, theirs = load_both(LARGE)
    prompt = ours.checkpoint.tokenizer.encode(PROMPT).ids
    plain, _ = generate(ours, prompt)
    drafted, accepted = generate(ours, prompt, Speculation("standalone", draft_model=SMALL))
    assert drafted.history == plain.history == greedy(theirs, prompt)
    assert drafted.logit_digests == plain.logit_digests
    assert accepted > 8
