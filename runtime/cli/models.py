"""The commands that run a model."""

import logging
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ..check import check_invariants, check_requests
from ..config import Speculation
from ..errors import EngineError
from ..model import load_model
from ..speculative import MethodRegistry
from ..trace import write_trace
from ..workloads import environment_line, record_trace, speculations
from .bench import bench
from .generate import generate


def run_command(args: Namespace) -> int:
    commands = {"generate": generate, "check": _check, "trace": _trace, "bench": bench}
    # The embedded model is fastest on one thread, and a trace should not depend on the core count.
    one_thread = args.model is None or args.command == "trace"
    try:
        with _threads(1 if one_thread else torch.get_num_threads()):
            return commands[args.command](args)
    except torch.OutOfMemoryError as error:
        raise EngineError(f"the model or the batch does not fit the device: {error}") from None


@contextmanager
def _threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _check(args: Namespace) -> int:
    model, registry = load_model(args.model, args.device, args.dtype), MethodRegistry()
    methods, skipped = speculations(model, registry, args.draft_model)
    if args.method:
        methods = {
            name: methods.get(name, Speculation(name, draft_model=args.draft_model))
            for name in args.method
        }
        skipped = []
    requests = check_requests(model, args.batch_size, args.context, args.new_tokens)
    print(environment_line(model))
    print(
        f"{len(requests)} requests, greedy, seeded and truncated, of up to "
        f"{max(request.max_length for request in requests)} tokens; "
        "each against itself alone, eager, plain and with its prompt decoded"
    )
    print(f"{'method':14} {'scenario':17} batches  tokens  accepted  rejected")
    failed = total = 0
    for outcome in check_invariants(model, requests, methods, registry):
        batches = f"{outcome.batch_sizes[0]}-{outcome.batch_sizes[-1]}"
        verdict = f"DIFFERS: {outcome.mismatch}" if outcome.mismatch else "identical"
        print(
            f"{outcome.method:14} {outcome.scenario:17} {batches:>7} {outcome.num_tokens:7} "
            f"{outcome.accepted:9} {outcome.rejected:9}  {verdict}",
            flush=True,
        )
        total += 1
        failed += bool(outcome.mismatch)
    for reason in skipped:
        print(f"skipped: {reason}")
    if model.backend.device.type == "cpu":
        print("note: on the CPU, graphed steps use the graphs' buffer and padding, without capture")
    print(f"failed: {failed} of {total} runs differ" if failed else f"passed: {total} runs")
    return 1 if failed else 0


def _trace(args: Namespace) -> int:
    model = load_model(args.model, args.device, args.dtype)
    # The workloads overflow their graphs on purpose, which is not worth a warning.
    logging.disable(logging.WARNING)
    try:
        trace = record_trace(model, args.draft_model, args.quick, args.workload)
    finally:
        logging.disable(logging.NOTSET)
    write_trace(trace, args.output)
    print(f"{args.output}: {trace.num_steps} steps in {len(trace.workloads)} workloads")
    return 0
