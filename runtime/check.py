"""Show, on the device at hand, that a request's tokens and logits depend on nothing else.

The baseline runs each request alone, eagerly, without speculation, and takes its prompt through the
kernels that decode. Every other way to run it must give the same tokens, from logits with the same
bytes.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from .config import EngineConfig, Speculation
from .engine import Engine, Step
from .errors import ConfigError, require_positive
from .model import Model
from .prefill import MAX_DECODED_CHUNK
from .request import Generation, Request
from .speculative import MethodRegistry
from .workloads import run_staggered, sample_requests

_FEW = 4  # requests in the scenarios that run small batches
_PADDED_BATCH = 7
_CHUNK_SIZES = (17, 64, 301)  # the smallest block; one tile; and one that lines up with nothing
_CONTEXTS = {"cpu": 80, "cuda": 1200}  # the kernels cut a context into parts, so they need more


@dataclass(frozen=True)
class Outcome:
    method: str
    scenario: str
    batch_sizes: list[int]
    num_tokens: int
    accepted: int  # drafted tokens, as are the rejected
    rejected: int
    mismatch: str | None


@dataclass(frozen=True)
class _Scenario:
    config: EngineConfig
    expected: list[Generation]  # of the baseline
    staggered: bool = False
    resumed: bool = False  # the first half of each request's new tokens is moved to its prompt

    def skipped(self, generation: Generation) -> int:
        return len(generation.tokens) // 2 if self.resumed else 0


def check_requests(
    model: Model, batch_size: int, context: int | None, new_tokens: int
) -> list[Request]:
    """The second request's prompt is stretched until it fills `context`, and the third's half."""
    require_positive("the number of new tokens", new_tokens)
    if batch_size < 2:
        raise ConfigError(f"the batch size must be at least 2, not {batch_size}")
    if context is None:
        context = min(_CONTEXTS[model.backend.device.type], model.arch.max_context)
    requests = sample_requests(model, batch_size, new_tokens)
    # So hot that what top-k and top-p drop would often be drawn.
    requests[1::4] = [replace(each, temperature=3.0, top_k=4, top_p=0.9) for each in requests[1::4]]
    known = [token for request in requests for token in request.prompt]
    rng = random.Random(0)
    for index, length in zip(range(1, batch_size), (context, context // 2), strict=False):
        request = requests[index]
        filler = rng.choices(known, k=max(0, length - request.max_length))
        requests[index] = replace(request, prompt=[*filler, *request.prompt])
    return requests


def check_invariants(
    model: Model,
    requests: Sequence[Request],
    methods: dict[str, Speculation | None],
    registry: MethodRegistry,
) -> Iterator[Outcome]:
    longest = max(request.max_length for request in requests)
    base = EngineConfig(max_batch_size=len(requests), max_context=longest, digest_logits=True)
    # A new engine for each: nothing stale can be in its cache.
    alone = replace(base, max_batch_size=1, graphs=False, max_prefill_tokens=MAX_DECODED_CHUNK)
    baseline = [Engine(model, alone).generate([request])[0] for request in requests]
    for method, speculation in methods.items():
        for name, scenario in _scenarios(base, baseline, longest, not speculation).items():
            engine = Engine(model, replace(scenario.config, speculation=speculation), registry)
            steps = _run(engine, scenario)
            actual = {each.number: each for step in steps for each in step.generations}
            mismatches = (
                _mismatch(baseline.index(wanted), wanted, actual[number], scenario.skipped(wanted))
                for number, wanted in enumerate(scenario.expected)
            )
            accepted = [length for step in steps for length in step.accepted]
            drafted = len(accepted) * (engine.capture_plan.num_tokens_per_req - 1)
            yield Outcome(
                method,
                name,
                batch_sizes=sorted({len(step.generations) for step in steps}),
                num_tokens=sum(len(each.tokens) for each in actual.values()),
                accepted=sum(accepted),
                rejected=drafted - sum(accepted),
                mismatch=next(filter(None, mismatches), None),
            )


def _scenarios(
    base: EngineConfig, everyone: list[Generation], longest: int, plain: bool
) -> dict[str, _Scenario]:
    few, eager = everyone[:_FEW], replace(base, graphs=False)
    padded = replace(base, max_batch_size=2, capture_batch_sizes=(_PADDED_BATCH,))
    padded = replace(padded, max_prefill_tokens=longest // 3 + 1)
    scenarios = {
        "batched, eager": _Scenario(eager, everyone),
        "batched, graphed": _Scenario(base, everyone[::-1]),
        "alone, graphed": _Scenario(replace(base, max_batch_size=1), few),
        "joining, padded": _Scenario(padded, few, staggered=True),
    }
    if plain:  # the target's prefill is the same under every method
        for size in _CHUNK_SIZES:
            scenarios[f"chunks of {size}"] = _Scenario(replace(eager, max_prefill_tokens=size), few)
        scenarios["resumed"] = _Scenario(eager, everyone, resumed=True)
    return scenarios


def _run(engine: Engine, scenario: _Scenario) -> list[Step]:
    requests = []
    for each in scenario.expected:
        prompt = [*each.request.prompt, *each.tokens[: scenario.skipped(each)]]
        remaining = each.request.max_length - len(prompt)
        requests.append(replace(each.request, prompt=prompt, max_new_tokens=remaining))
    if scenario.staggered:
        return list(run_staggered(engine, requests))
    engine.submit(requests)
    return list(engine.steps())


def _mismatch(number: int, expected: Generation, actual: Generation, skipped: int) -> str | None:
    sampling = "seeded" if expected.request.temperature else "greedy"
    wanted_outputs, outputs = (
        list(zip(each.tokens, each.logit_digests, strict=True)) for each in (expected, actual)
    )
    pairs = zip_longest(wanted_outputs[skipped:], outputs, fillvalue=(None, None))
    for index, (wanted, found) in enumerate(pairs, start=skipped):
        if wanted != found:
            what = "the logits differ" if wanted[0] == found[0] else f"{found[0]} for {wanted[0]}"
            return f"request {number} ({sampling}), new token {index}: {what}"
    return None
