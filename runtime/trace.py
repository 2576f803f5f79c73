"""The trace file: what an engine did at each step of some workloads. Needs no torch.

Its keys are spelled out here and never taken from Python names, so no rename can change a trace.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any, TypeVar

from .errors import TraceError

FORMAT = "runtime-trace"
VERSION = 1

_Workload = TypeVar("_Workload")


@dataclass(frozen=True)
class RequestRecord:
    number: int
    tokens: list[int]
    logit_digests: list[str]  # of the bytes of the logits behind each token
    accepted: int


@dataclass(frozen=True)
class StepRecord:
    captured_size: int | None
    requests: list[RequestRecord]


@dataclass(frozen=True)
class WorkloadRecord:
    capture_sizes: list[int]
    steps: list[StepRecord]


@dataclass(frozen=True)
class Trace:
    environment: dict[str, str]  # the device and the libraries' versions
    workloads: dict[str, WorkloadRecord]

    @property
    def num_steps(self) -> int:
        return sum(len(workload.steps) for workload in self.workloads.values())


def choose_workload(workloads: dict[str, _Workload], name: str | None) -> dict[str, _Workload]:
    """All of them, or just the one that is named."""
    if name is not None and name not in workloads:
        raise TraceError(f"no workload is named {name!r}; choose from {', '.join(workloads)}")
    return workloads if name is None else {name: workloads[name]}


def write_trace(trace: Trace, path: Path) -> None:
    workloads = {
        name: {"capture sizes": each.capture_sizes, "steps": list(map(_encode_step, each.steps))}
        for name, each in trace.workloads.items()
    }
    header = {"format": FORMAT, "version": VERSION, "environment": trace.environment}
    try:
        path.write_text(json.dumps({**header, "workloads": workloads}) + "\n", encoding="utf-8")
    except OSError as error:
        raise TraceError(f"{path}: cannot write the trace: {error.strerror}") from None


def _encode_step(step: StepRecord) -> dict[str, object]:
    requests = [
        {"id": r.number, "tokens": r.tokens, "logits": r.logit_digests, "accepted": r.accepted}
        for r in step.requests
    ]
    return {"captured size": step.captured_size, "requests": requests}


def read_trace(path: Path) -> Trace:
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise TraceError(f"{path}: cannot read the trace: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise TraceError(f"{path}: not a trace: {error}") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise TraceError(f"{path}: not a trace; make one with the `trace` command")
    if content.get("version") != VERSION:
        raise TraceError(
            f"{path}: the trace has version {content.get('version')!r}, "
            f"and this runtime reads version {VERSION}; record it again"
        )
    try:
        workloads = {
            name: WorkloadRecord([*each["capture sizes"]], list(map(_decode_step, each["steps"])))
            for name, each in content["workloads"].items()
        }
        trace = Trace({**content["environment"]}, workloads)
    except (AttributeError, KeyError, TypeError) as error:
        raise TraceError(f"{path}: the trace is damaged: {error!r}") from None
    if not any(step.requests for workload in workloads.values() for step in workload.steps):
        raise TraceError(f"{path}: the trace has no steps, so it proves nothing")
    return trace


def _decode_step(step: dict[str, Any]) -> StepRecord:
    requests = [
        RequestRecord(each["id"], [*each["tokens"]], [*each["logits"]], each["accepted"])
        for each in step["requests"]
    ]
    return StepRecord(step["captured size"], requests)


def first_difference(a: Trace, b: Trace) -> str | None:
    """Name the first step at which two traces differ. Their environments are not compared."""
    return next(_differences(a, b), None)


def environment_differences(a: Trace, b: Trace) -> list[str]:
    return [
        f"{key}: {a.environment.get(key)} against {b.environment.get(key)}"
        for key in a.environment | b.environment
        if a.environment.get(key) != b.environment.get(key)
    ]


def _differences(a: Trace, b: Trace) -> Iterator[str]:
    for name in a.workloads | b.workloads:
        ours, theirs = a.workloads.get(name), b.workloads.get(name)
        if ours is None or theirs is None:
            yield f"workload {name}: only in the {'first' if ours else 'second'} trace"
            continue
        for index, (one, other) in enumerate(zip_longest(ours.steps, theirs.steps)):
            for difference in _step_differences(one, other):
                yield f"workload {name}, step {index}: {difference}"
        sizes = ours.capture_sizes, theirs.capture_sizes
        if sizes[0] != sizes[1]:
            yield f"workload {name}: capture sizes {sizes[0]} against {sizes[1]}"


def _step_differences(a: StepRecord | None, b: StepRecord | None) -> Iterator[str]:
    if a is None or b is None:
        yield f"only in the {'first' if a else 'second'} trace"
        return
    batches = [[request.number for request in step.requests] for step in (a, b)]
    if batches[0] != batches[1]:
        yield f"a batch of requests {batches[0]} against {batches[1]}"
        return
    if a.captured_size != b.captured_size:
        yield f"captured size {a.captured_size or 'eager'} against {b.captured_size or 'eager'}"
    for one, other in zip(a.requests, b.requests, strict=True):
        for what, ours, theirs in (
            ("accepted length", one.accepted, other.accepted),
            ("tokens", one.tokens, other.tokens),
            ("logits", one.logit_digests, other.logit_digests),
        ):
            if ours != theirs:
                yield f"request {one.number}, {what} {ours} against {theirs}"
