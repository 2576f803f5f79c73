"""The same timings for transformers, with random weights of the model's shape and SDPA."""

from statistics import median
from time import perf_counter

import torch
from torch import Tensor
from transformers import AutoConfig, AutoModelForCausalLM, DynamicCache, StaticCache

from ..model import Model
from .engine import NEW_TOKENS, PREFILL_RUNS, PROMPT_TOKENS, LongPromptTiming

_UNCOMPILED_STEPS = 16


class TransformersTimer:
    """A bare loop, which is leaner than `generate`. Like an engine, it reads each token back."""

    def __init__(self, model: Model) -> None:
        self._config = AutoConfig.for_model(**model.checkpoint.config)
        self._device = model.backend.device
        with self._device:
            self._model = AutoModelForCausalLM.from_config(
                self._config, dtype=model.backend.dtype, attn_implementation="sdpa"
            )
        self._model.eval().requires_grad_(False)

    def time_step(self, batch_size: int) -> float:
        """With a static cache and `torch.compile`."""
        cache = StaticCache(config=self._config, max_cache_len=PROMPT_TOKENS + NEW_TOKENS)
        torch.compiler.reset()
        compiled = torch.compile(self._next, mode="reduce-overhead", fullgraph=True, dynamic=False)
        prompts = self._random_tokens(batch_size, PROMPT_TOKENS)
        with torch.no_grad():
            for _ in range(2):  # the first round compiles
                cache.reset()
                tokens = self._next(prompts, cache)
                tokens.tolist()
                start = perf_counter()
                for _ in range(NEW_TOKENS - 1):
                    tokens = compiled(tokens, cache).clone()
                    tokens.tolist()
                elapsed = perf_counter() - start
        return 1000 * elapsed / (NEW_TOKENS - 1)

    def time_long_prompt(self, length: int) -> LongPromptTiming:
        """Uncompiled, with the default cache, which lets SDPA use its kernels that take no mask."""
        prompt, prefills = self._random_tokens(1, length), []
        for _ in range(1 + PREFILL_RUNS):
            cache = DynamicCache(config=self._config)
            start = perf_counter()
            first = self._next(prompt, cache)
            first.tolist()
            prefills.append(perf_counter() - start)
        for _ in range(2):  # SDPA may plan anew for each length that it has not seen
            tokens, start = first, perf_counter()
            for _ in range(_UNCOMPILED_STEPS):
                tokens = self._next(tokens, cache)
                tokens.tolist()
            elapsed = perf_counter() - start
            cache.crop(-_UNCOMPILED_STEPS)
        return LongPromptTiming(1000 * median(prefills[1:]), 1000 * elapsed / _UNCOMPILED_STEPS)

    def _next(self, tokens: Tensor, cache: object) -> Tensor:
        logits: Tensor = self._model(tokens, past_key_values=cache, logits_to_keep=1).logits
        return logits.argmax(dim=2)

    def _random_tokens(self, *shape: int) -> Tensor:
        return torch.randint(self._config.vocab_size, shape, device=self._device)
