"""The requests and methods that `trace`, `check` and `bench` run, and the recording of a trace."""

import platform
import random
from collections.abc import Iterator, Sequence
from importlib.metadata import version

import torch

from .config import EngineConfig, Speculation
from .engine import Engine, Step
from .errors import UnsupportedModelError
from .model import Model
from .request import Request
from .speculative import MethodRegistry
from .trace import RequestRecord, StepRecord, Trace, WorkloadRecord, choose_workload

_PROMPTS = (
    "Once upon a time",
    "There was a brave owl called Cleo, who lived near the mill. Cleo had a red lamp",
    "The",
    "The goat Ben lived alone by the harbour. More than anything, Ben loved a gold bell. "
    "One morning the gold bell was gone.",
    "Ada was a quiet fox with a house by the",
)
_TREE_TOKENS = 7


def sample_prompts(model: Model, count: int) -> list[list[int]]:
    """Openings of stories, or random tokens for a model that has no tokenizer."""
    try:
        tokenizer = model.checkpoint.tokenizer
    except UnsupportedModelError:
        rng, vocabulary = random.Random(0), range(model.arch.vocab_size)
        return [rng.choices(vocabulary, k=rng.randint(1, 40)) for _ in range(count)]
    return [tokenizer.encode(_PROMPTS[index % len(_PROMPTS)]).ids for index in range(count)]


def sample_requests(model: Model, count: int, new_tokens: int) -> list[Request]:
    """Greedy and seeded in turn, each one token longer than the last, so that they leave singly."""
    stop_tokens = model.checkpoint.stop_tokens
    return [
        Request(prompt, new_tokens + index, float(index % 2), index, stop_tokens)
        for index, prompt in enumerate(sample_prompts(model, count))
    ]


def speculations(
    model: Model, registry: MethodRegistry, draft_model: str | None = None
) -> tuple[dict[str, Speculation | None], list[str]]:
    """Plain decoding and each method that can draft for the model; and why the others cannot."""
    available: dict[str, Speculation | None] = {"plain": None}
    skipped = []
    for name in registry.names():
        method = registry.find(name)
        options = Speculation(name, draft_model=draft_model if name == "standalone" else None)
        if method.default_top_k > 1:
            options = Speculation(name, _TREE_TOKENS)
        if reason := method.missing_for(model, options):
            skipped.append(reason)
        else:
            available[name] = options
    return available, skipped


def run_staggered(engine: Engine, requests: Sequence[Request]) -> Iterator[Step]:
    """Submit one request before each step, so that they join a batch that is under way."""
    for request in requests:
        engine.submit([request])
        yield engine.step()
    yield from engine.steps()


def describe_environment(model: Model) -> dict[str, str]:
    device = model.backend.device
    environment = {
        "model": model.checkpoint.name,
        "dtype": str(model.backend.dtype).removeprefix("torch."),
        "python": platform.python_version(),
        "torch": str(torch.__version__),
    }
    if device.type == "cuda":
        return environment | {
            "device": torch.cuda.get_device_name(device),
            "cuda": str(torch.version.cuda),
            "triton": version("triton"),
        }
    return environment | {
        "device": f"CPU ({platform.machine()}, {torch.backends.cpu.get_cpu_capability()})",
        "threads": str(torch.get_num_threads()),
    }


def environment_line(model: Model) -> str:
    return ", ".join(f"{key}: {value}" for key, value in describe_environment(model).items())


def record_trace(
    model: Model, draft_model: str | None = None, quick: bool = False, only: str | None = None
) -> Trace:
    """Run every method through padded, exactly fitting and eager steps, with a queue."""
    requests = sample_requests(model, 4, 10) if quick else sample_requests(model, 8, 36)
    registry = MethodRegistry()
    workloads = {}
    available, _ = speculations(model, registry, draft_model)
    for name, speculation in choose_workload(available, only).items():
        config = EngineConfig(
            max_batch_size=5,
            max_context=max(request.max_length for request in requests),
            speculation=speculation,
            capture_batch_sizes=(1, 4),
            digest_logits=True,
        )
        engine = Engine(model, config, registry)
        steps = [_record_step(step) for step in run_staggered(engine, requests)]
        workloads[name] = WorkloadRecord(list(engine.capture_plan.capture_sizes), steps)
    return Trace(describe_environment(model), workloads)


def _record_step(step: Step) -> StepRecord:
    requests = [
        RequestRecord(each.number, tokens, each.logit_digests[-len(tokens) :], accepted)
        for each, tokens, accepted in zip(step.generations, step.tokens, step.accepted, strict=True)
    ]
    return StepRecord(step.captured_size, requests)
