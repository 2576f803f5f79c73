"""How long the engine takes over prompts, decode steps and speculative methods."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import fmean, median
from time import perf_counter

from ..config import EngineConfig, Speculation
from ..engine import Engine
from ..model import Model
from ..request import Request
from ..speculative import MethodRegistry
from ..workloads import sample_prompts, speculations

PROMPT_TOKENS = 128
NEW_TOKENS = 128
VERIFIED_DRAFTS = 4
VERIFY_ONLY = Speculation("ngram", VERIFIED_DRAFTS)  # its drafts add no work on the device
PREFILL_RUNS = 3
_STORIES = 10


@dataclass(frozen=True)
class LongPromptTiming:
    prefill: float  # milliseconds from the prompt to its first new token
    step: float  # milliseconds a decode step after it


@dataclass(frozen=True)
class MethodTiming:
    method: str
    tokens_per_second: float
    speed_up: float
    tokens_per_step: float  # the accepted length, with the target's own token


def time_step(model: Model, batch_size: int, speculation: Speculation | None = None) -> float:
    """The mean time of a decode step in milliseconds, over a whole generation."""
    prompts = _random_prompts(model, batch_size, PROMPT_TOKENS)
    config = EngineConfig(batch_size, speculation=speculation, capture_batch_sizes=(batch_size,))
    engine = Engine(model, config)
    for _ in range(2):  # the first round warms up
        engine.submit(Request(prompt, NEW_TOKENS) for prompt in prompts)
        engine.step()  # with the prefill
        step = _time_remaining_steps(engine)
    return step


def time_long_prompt(model: Model, length: int) -> LongPromptTiming:
    (prompt,) = _random_prompts(model, 1, length)
    engine = Engine(model, EngineConfig(max_batch_size=1, max_context=length + NEW_TOKENS))
    prefills = []
    for _ in range(1 + PREFILL_RUNS):  # the first warms up
        start = perf_counter()
        engine.generate([Request(prompt, 1)])
        prefills.append(perf_counter() - start)
    engine.submit([Request(prompt, NEW_TOKENS)])
    engine.step()
    return LongPromptTiming(1000 * median(prefills[1:]), _time_remaining_steps(engine))


def time_methods(model: Model, temperature: float) -> Iterator[MethodTiming]:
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


def _random_prompts(model: Model, count: int, length: int) -> list[list[int]]:
    rng, vocabulary = random.Random(0), range(model.arch.vocab_size)
    return [rng.choices(vocabulary, k=length) for _ in range(count)]


def _time_remaining_steps(engine: Engine) -> float:
    start = perf_counter()
    num_steps = sum(1 for _ in engine.steps())
    return 1000 * (perf_counter() - start) / num_steps
