"""Against transformers, in float32, if it is installed. Published models are opt-in downloads."""

import os

import pytest
import torch

from runtime import reference
from runtime.batch import Sampling
from runtime.cache import KVCache, PageTable, Rows
from runtime.config import EngineConfig, Speculation
from runtime.engine import Engine
from runtime.model import load_model
from runtime.request import Request

transformers = pytest.importorskip("transformers")
downloads = pytest.mark.skipif(
    not os.environ.get("RUNTIME_HUB_TESTS"), reason="set RUNTIME_HUB_TESTS=1 to download models"
)

SMALL, LARGE = "HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-360M-Instruct"
CHAT = [{"role": "user", "content": "Why is the sky blue?"}]
LLAMA_3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}


def load_both(name):
    theirs = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    return load_model(name, dtype="float32"), theirs.requires_grad_(False)


def chat_prompt(model):
    text = model.checkpoint.chat_template.render(CHAT)
    return model.checkpoint.tokenizer.encode(text, add_special_tokens=False).ids


def assert_close_logits(ours, theirs, prompt):
    tokens = torch.tensor(prompt, device=ours.backend.device)
    table = PageTable(1, len(prompt), num_pages=len(prompt), device=tokens.device)
    positions = torch.arange(len(prompt), device=tokens.device)
    rows = Rows(torch.full_like(tokens, table.reserve(len(prompt))), positions)
    logits = ours.logits(ours.forward(tokens, rows, KVCache(ours.arch, table, torch.float32)))
    torch.testing.assert_close(
        logits.cpu(), theirs(tokens.cpu()[None]).logits[0], atol=5e-4, rtol=0
    )


def generate(model, prompt, speculation=None):
    engine = Engine(model, EngineConfig(1, 128, speculation=speculation, digest_logits=True))
    (generation,) = engine.submit([Request(prompt, 32, stop_tokens=model.checkpoint.stop_tokens)])
    return generation, sum(step.accepted[0] for step in engine.steps())


def greedy(theirs, prompt):
    options = {"max_new_tokens": 32, "do_sample": False, "repetition_penalty": 1.0}
    return theirs.generate(torch.tensor([prompt]), **options)[0].tolist()


@pytest.mark.parametrize(
    ("model_type", "settings"),
    [
        ("llama", {"head_dim": 20, "rope_parameters": LLAMA_3_ROPE}),
        ("llama", {"attention_bias": True, "mlp_bias": True}),
        ("mistral", {"sliding_window": 128}),
        ("qwen2", {"tie_word_embeddings": True}),
        ("qwen3", {"head_dim": 20}),
        ("qwen3", {"head_dim": 20, "attention_bias": True}),
    ],
    ids=str,
)
def test_a_random_model_of_each_family(tmp_path, model_type, settings):
    config = transformers.AutoConfig.for_model(
        model_type,
        vocab_size=100,
        hidden_size=48,
        intermediate_size=80,
        num_hidden_layers=2,
        num_attention_heads=6,
        num_key_value_heads=2,
        eos_token_id=None,
        **settings,
    )
    torch.manual_seed(0)
    original = transformers.AutoModelForCausalLM.from_config(config).requires_grad_(False)
    for weight in original.parameters():  # biases start as 0 and gains as 1, which would hide them
        weight += 0.2 * torch.randn_like(weight)
    original.save_pretrained(tmp_path, max_shard_size="50KB")
    ours, theirs = load_both(str(tmp_path))
    history = generate(ours, list(range(70)))[0].history
    assert history == greedy(theirs, list(range(70)))
    assert_close_logits(ours, theirs, history)


@pytest.mark.parametrize(("top_k", "top_p"), [(7, 1.0), (50, 0.6), (9, 0.8)])
def test_top_k_and_top_p_keep_the_tokens_that_transformers_keeps(top_k, top_p):
    logits = torch.randn(20, 50, generator=torch.Generator().manual_seed(0))
    theirs = transformers.TopKLogitsWarper(top_k)(None, logits / 0.7)
    theirs = transformers.TopPLogitsWarper(top_p)(None, theirs)
    sampling = Sampling(*(torch.tensor([each]) for each in (0, 0.7, top_k, top_p)))
    tokens, log_probs = reference.top_tokens(logits, sampling, torch.arange(20), 50)
    assert torch.equal(log_probs > -1e30, theirs.gather(1, tokens).isfinite())


@downloads
@pytest.mark.parametrize("name", [SMALL, "Qwen/Qwen2.5-0.5B-Instruct", "Qwen/Qwen3-0.6B"])
def test_a_published_model_has_the_same_prompt_and_greedy_text(name):
    ours, theirs = load_both(name)
    prompt, tokenizer = chat_prompt(ours), transformers.AutoTokenizer.from_pretrained(name)
    assert prompt == tokenizer.apply_chat_template(CHAT, add_generation_prompt=True)["input_ids"]
    history = generate(ours, prompt)[0].history
    assert history == greedy(theirs, prompt)
    assert_close_logits(ours, theirs, history)


@downloads
def test_the_small_model_drafts_for_the_large_and_changes_nothing():
    ours, theirs = load_both(LARGE)
    prompt = chat_prompt(ours)
    plain, _ = generate(ours, prompt)
    drafted, accepted = generate(ours, prompt, Speculation("standalone", draft_model=SMALL))
    assert drafted.history == plain.history == greedy(theirs, prompt)
    assert drafted.logit_digests == plain.logit_digests
    assert accepted > 8
