"""Show, on the device at hand, that a request's tokens and logits depend on nothing else.

The baseline runs each request alone, eagerly, without speculation. Every other way to run it must
give the same tokens, from logits with the same bytes.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from .config import EngineConfig, Speculation
from .engine import Engine, Step
from .errors import ConfigError, require_positive
from .model import Llama
from .request import Generation, Request
from .speculative import MethodRegistry
from .workloads import run_staggered, sample_requests

_FEW = 4  # requests in the scenarios that run small batches
_PADDED_BATCH = 7


@dataclass(frozen=True)
class Outcome:
    method: str
    scenario: str
    batch_sizes: list[int]
    num_tokens: int
    accepted: int  # drafted tokens, as are the rejected
    rejected: int
    mismatch: str | None


def check_requests(model: Llama, batch_size: int, context: int, new_tokens: int) -> list[Request]:
    """The second request's prompt is stretched until it fills `context`, and the third's half."""
    require_positive("the number of new tokens", new_tokens)
    if batch_size < 2:
        raise ConfigError(f"the batch size must be at least 2, not {batch_size}")
    requests = sample_requests(model, batch_size, new_tokens)
    known = [token for request in requests for token in request.prompt]
    rng = random.Random(0)
    for index, length in zip(range(1, batch_size), (context, context // 2), strict=False):
        request = requests[index]
        filler = rng.choices(known, k=max(0, length - request.max_length))
        requests[index] = replace(request, prompt=[*filler, *request.prompt])
    return requests


def check_invariants(
    model: Llama,
    requests: Sequence[Request],
    methods: dict[str, Speculation | None],
    registry: MethodRegistry,
) -> Iterator[Outcome]:
    longest = max(request.max_length for request in requests)
    base = EngineConfig(max_batch_size=len(requests), max_context=longest, digest_logits=True)
    # A new engine for each: nothing stale can be in its cache.
    alone = replace(base, max_batch_size=1, graphs=False)
    baseline = [Engine(model, alone).generate([request])[0] for request in requests]
    everyone, few = baseline, baseline[:_FEW]
    padded = replace(base, max_batch_size=2, capture_batch_sizes=(_PADDED_BATCH,))
    scenarios = {
        "batched, eager": (replace(base, graphs=False), everyone, False),
        "batched, graphed": (base, everyone[::-1], False),
        "alone, graphed": (replace(base, max_batch_size=1), few, False),
        "joining, padded": (replace(padded, max_prefill_tokens=longest // 3 + 1), few, True),
    }
    for method, speculation in methods.items():
        for scenario, (config, expected, staggered) in scenarios.items():
            engine = Engine(model, replace(config, speculation=speculation), registry)
            steps = _run(engine, [each.request for each in expected], staggered)
            actual = {each.number: each for step in steps for each in step.generations}
            mismatches = (
                _mismatch(baseline.index(wanted), wanted, actual[number])
                for number, wanted in enumerate(expected)
            )
            accepted = [length for step in steps for length in step.accepted]
            drafted = len(accepted) * (engine.capture_plan.num_tokens_per_req - 1)
            yield Outcome(
                method,
                scenario,
                batch_sizes=sorted({len(step.generations) for step in steps}),
                num_tokens=sum(len(each.tokens) for each in expected),
                accepted=sum(accepted),
                rejected=drafted - sum(accepted),
                mismatch=next(filter(None, mismatches), None),
            )


def _run(engine: Engine, requests: list[Request], staggered: bool) -> list[Step]:
    if staggered:
        return list(run_staggered(engine, requests))
    engine.submit(requests)
    return list(engine.steps())


def _mismatch(number: int, expected: Generation, actual: Generation) -> str | None:
    sampling = "seeded" if expected.request.temperature else "greedy"
    outputs = (zip(each.tokens, each.logit_digests, strict=True) for each in (expected, actual))
    for index, (wanted, found) in enumerate(zip_longest(*outputs, fillvalue=(None, None))):
        if wanted != found:
            what = "the logits differ" if wanted[0] == found[0] else f"{found[0]} for {wanted[0]}"
            return f"request {number} ({sampling}), new token {index}: {what}"
    return None
