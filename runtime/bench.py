"""Wall-clock timings, host time included. There is no faster, inexact mode to compare with."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import fmean
from time import perf_counter

import torch

from .config import EngineConfig, Speculation
from .engine import Engine
from .model import Llama
from .request import Request
from .speculative import MethodRegistry
from .workloads import sample_prompts, speculations

PROMPT_TOKENS = 128
NEW_TOKENS = 128
VERIFIED_DRAFTS = 4
_STORIES = 10


@dataclass(frozen=True)
class MethodTiming:
    method: str
    tokens_per_second: float
    speed_up: float
    tokens_per_step: float  # the accepted length, with the target's own token


def time_step(model: Llama, batch_size: int, speculation: Speculation | None = None) -> float:
    """The mean time of a decode step in milliseconds, over a whole generation."""
    rng, vocabulary = random.Random(0), range(model.arch.vocab_size)
    prompts = [rng.choices(vocabulary, k=PROMPT_TOKENS) for _ in range(batch_size)]
    config = EngineConfig(batch_size, speculation=speculation, capture_batch_sizes=(batch_size,))
    engine = Engine(model, config)
    for _ in range(2):  # the first round warms up
        engine.submit(Request(prompt, NEW_TOKENS) for prompt in prompts)
        engine.step()  # with the prefill
        start = perf_counter()
        num_steps = sum(1 for _ in engine.steps())
        elapsed = perf_counter() - start
    return 1000 * elapsed / num_steps


def time_verify_step(model: Llama) -> float:
    """A step that verifies a chain at batch 1. N-gram drafts add no work on the device."""
    return time_step(model, 1, Speculation("ngram", VERIFIED_DRAFTS))


def time_transformers_step(model: Llama, batch_size: int) -> float:
    """The same shape in transformers, with random weights, a static cache and `torch.compile`."""
    from transformers import AutoModelForCausalLM, LlamaConfig, StaticCache

    arch, device = model.arch, model.backend.device
    config = LlamaConfig.from_dict(
        {
            "vocab_size": arch.vocab_size,
            "hidden_size": arch.hidden_size,
            "intermediate_size": arch.intermediate_size,
            "num_hidden_layers": arch.num_layers,
            "num_attention_heads": arch.num_heads,
            "num_key_value_heads": arch.num_kv_heads,
            "head_dim": arch.head_dim,
            "tie_word_embeddings": arch.tied_head,
        }
    )
    with device:
        rival = AutoModelForCausalLM.from_config(config, dtype=model.backend.dtype).eval()
    cache = StaticCache(config=config, max_cache_len=PROMPT_TOKENS + NEW_TOKENS)

    def next_tokens(tokens: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = rival(tokens, past_key_values=cache, logits_to_keep=1).logits
        return logits.argmax(dim=2)

    torch.compiler.reset()
    compiled = torch.compile(next_tokens, mode="reduce-overhead", fullgraph=True, dynamic=False)
    prompts = torch.randint(arch.vocab_size, (batch_size, PROMPT_TOKENS), device=device)
    with torch.no_grad():
        for _ in range(2):  # the first round compiles
            cache.reset()
            tokens = next_tokens(prompts)
            tokens.tolist()
            start = perf_counter()
            for _ in range(NEW_TOKENS - 1):
                tokens = compiled(tokens).clone()
                tokens.tolist()  # as an engine must, to see a stop token
            elapsed = perf_counter() - start
    return 1000 * elapsed / (NEW_TOKENS - 1)


def time_methods(model: Llama, temperature: float) -> Iterator[MethodTiming]:
    """Each method on the same requests, one at a time. Prefill and the first step are left out."""
    stop_tokens = model.checkpoint.stop_tokens
    requests = [
        Request(prompt, NEW_TOKENS, temperature, seed, stop_tokens)
        for seed, prompt in enumerate(sample_prompts(model, _STORIES))
    ]
    if not temperature:
        # Greedy text repeats with its prompt, which would hand the suffix method its answers.
        requests = list({tuple(request.prompt): request for request in requests}.values())
    plain_rate = None
    for name, speculation in speculations(model, MethodRegistry())[0].items():
        engine = Engine(model, EngineConfig(max_batch_size=1, speculation=speculation))
        engine.generate([replace(requests[0], max_new_tokens=2)])
        elapsed, lengths = 0.0, []
        for request in requests:
            engine.submit([request])
            engine.step()
            start = perf_counter()
            lengths += [len(step.tokens[0]) for step in engine.steps()]
            elapsed += perf_counter() - start
        rate = sum(lengths) / elapsed
        plain_rate = plain_rate or rate
        yield MethodTiming(name, rate, rate / plain_rate, fmean(lengths))
