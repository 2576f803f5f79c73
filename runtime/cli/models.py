"""The commands that run a model."""

import json
import logging
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

import torch

from .. import bench
from ..architecture import SHAPES
from ..check import check_invariants, check_requests
from ..config import EngineConfig, Speculation
from ..engine import Engine
from ..errors import ConfigError, EngineError, require_positive
from ..model import Llama, load_model
from ..request import Request
from ..speculative import MethodRegistry
from ..trace import write_trace
from ..workloads import describe_environment, record_trace, speculations

_DEFAULT_BATCH_SIZE = 32


def run_command(args: Namespace) -> int:
    commands = {"generate": _generate, "check": _check, "trace": _trace, "bench": _bench}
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


def _generate(args: Namespace) -> int:
    speculation = _speculation(args)
    model = load_model(args.model, args.device, args.dtype)
    tokenizer, stop_tokens = model.checkpoint.tokenizer, model.checkpoint.stop_tokens
    stop_tokens |= set(args.stop_token)
    requests = [
        Request(_encode(model, text), args.max_new_tokens, args.temperature, args.seed, stop_tokens)
        for text in args.prompts
    ]
    needed = min(max(request.max_length for request in requests), model.arch.max_context)
    config = EngineConfig(
        max_batch_size=_given(args.max_batch_size, min(len(requests), _DEFAULT_BATCH_SIZE)),
        max_context=_given(args.max_context, needed),
        kv_cache_tokens=args.kv_cache_tokens,
        speculation=speculation,
        graphs=not args.eager,
        capture_batch_sizes=args.sizes,
        max_capture_size=args.max_capture_size,
    )
    engine = Engine(model, config)
    generations = engine.submit(requests)
    lengths = [len(tokens) for step in engine.steps() for tokens in step.tokens]
    tokens_per_step = round(sum(lengths) / len(lengths), 2)

    outputs = []
    for prompt, each in zip(args.prompts, generations, strict=True):
        # Decoded alone, the new tokens could lose their first space.
        whole, start = tokenizer.decode(each.history), tokenizer.decode(list(each.request.prompt))
        text = whole[len(start) :] if whole.startswith(start) else tokenizer.decode(each.tokens)
        outputs.append(
            {"prompt": prompt, "text": text, "tokens": each.tokens, "finish": each.finish_reason}
        )
    if args.format == "json":
        print(json.dumps({"version": 1, "outputs": outputs, "tokens_per_step": tokens_per_step}))
        return 0
    print("\n\n".join(output["prompt"] + output["text"] for output in outputs))
    if speculation:
        print(f"{speculation.method}: {tokens_per_step} tokens a step", file=sys.stderr)
    return 0


def _encode(model: Llama, prompt: str) -> list[int]:
    try:
        prompt.encode()
    except UnicodeEncodeError:
        raise ConfigError(f"the prompt {prompt!r} is not valid UTF-8") from None
    tokens: list[int] = model.checkpoint.tokenizer.encode(prompt).ids
    return tokens


def _given(value: int | None, default: int) -> int:
    return default if value is None else value


def _speculation(args: Namespace) -> Speculation | None:
    method = args.method or ("standalone" if args.draft_model else None)
    if method is None:
        if args.num_speculative_tokens or args.draft_top_k or args.draft_steps:
            raise ConfigError("drafting options need --method or --draft-model")
        return None
    count = _given(args.num_speculative_tokens, Speculation.num_speculative_tokens)
    return Speculation(method, count, args.draft_top_k, args.draft_steps, args.draft_model)


def _print_environment(model: Llama) -> None:
    print(", ".join(f"{key}: {value}" for key, value in describe_environment(model).items()))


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
    _print_environment(model)
    print(
        f"{len(requests)} requests, greedy and seeded, of up to "
        f"{max(request.max_length for request in requests)} tokens; "
        "each against itself alone, eager and plain"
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


def _bench(args: Namespace) -> int:
    require_positive("a batch size", min(args.batch_sizes))
    embedded = load_model(None, args.device, args.dtype)
    on_gpu = embedded.backend.device.type == "cuda"
    compare = on_gpu and not args.no_transformers and find_spec("transformers") is not None
    if not compare and not args.no_transformers:
        print("note: the comparison with transformers needs that package and a GPU")
    for name in args.model or ([f"random:{shape}" for shape in SHAPES] if on_gpu else [None]):
        _bench_steps(load_model(name, args.device, args.dtype), args.batch_sizes, compare)

    _print_environment(embedded)
    print(f"{'method':14} temperature  tokens/s  speed-up  tokens/step")
    for temperature in (0.0, 1.0):
        for timing in bench.time_methods(embedded, temperature):
            print(
                f"{timing.method:14} {temperature:11} {timing.tokens_per_second:9.0f} "
                f"{timing.speed_up:9.2f} {timing.tokens_per_step:12.2f}",
                flush=True,
            )
    return 0


def _bench_steps(model: Llama, batch_sizes: tuple[int, ...], compare: bool) -> None:
    _print_environment(model)
    print(f"ms a decode step, {bench.PROMPT_TOKENS} + {bench.NEW_TOKENS} tokens")
    ours = {size: bench.time_step(model, size) for size in {1, *batch_sizes}}
    verify = bench.time_verify_step(model)
    print("batch  runtime" + ("  transformers" if compare else ""))
    for size in batch_sizes:
        theirs = f" {bench.time_transformers_step(model, size):13.2f}" if compare else ""
        print(f"{size:5} {ours[size]:8.2f}{theirs}", flush=True)
    print(
        f"verifying {bench.VERIFIED_DRAFTS} draft tokens at batch 1: {verify:.2f} ms, "
        f"{verify / ours[1]:.2f} plain steps\n"
    )
