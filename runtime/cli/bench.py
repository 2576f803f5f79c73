"""`bench`: the tables of timings."""

from argparse import Namespace
from importlib.util import find_spec

from ..bench import engine as timings
from ..errors import ConfigError, require_positive
from ..model import Model, load_model
from ..speculative import MethodRegistry
from ..workloads import environment_line, speculations

_GPU_MODELS = ("random:llama-3.2-1b", "random:llama-3.1-8b")
_GPU_PROMPT_LENGTHS = (2048, 8000, 32000)
_CPU_PROMPT_LENGTHS = (512,)


def bench(args: Namespace) -> int:
    require_positive("a batch size", min(args.batch_sizes))
    require_positive("a prompt length", min(args.prompt_lengths or [1]))
    embedded = load_model(None, args.device, args.dtype)
    on_gpu = embedded.backend.device.type == "cuda"
    compare = on_gpu and not args.no_transformers and find_spec("transformers") is not None
    if not compare and not args.no_transformers:
        print("note: the comparison with transformers needs that package and a GPU")
    for name in args.model or (_GPU_MODELS if on_gpu else [None]):
        _bench_model(load_model(name, args.device, args.dtype), args, compare)

    print(environment_line(embedded))
    print(f"{'method':14} temperature  tokens/s  speed-up  tokens/step")
    for temperature in (0.0, 1.0):
        for timing in timings.time_methods(embedded, temperature):
            print(
                f"{timing.method:14} {temperature:11} {timing.tokens_per_second:9.0f} "
                f"{timing.speed_up:9.2f} {timing.tokens_per_step:12.2f}",
                flush=True,
            )
    return 0


def _bench_model(model: Model, args: Namespace, compare: bool) -> None:
    lengths = _prompt_lengths(model, args.prompt_lengths)
    print(environment_line(model))
    steps = {size: timings.time_step(model, size) for size in {1, *args.batch_sizes}}
    speculative = {f"verifying {timings.VERIFIED_DRAFTS} draft tokens": timings.VERIFY_ONLY}
    if eagle := speculations(model, MethodRegistry())[0].get("eagle"):
        speculative[f"a whole eagle step with {eagle.num_speculative_tokens} draft tokens"] = eagle
    costs = {what: timings.time_step(model, 1, options) for what, options in speculative.items()}
    rival = None
    if compare:
        from ..bench.transformers import TransformersTimer

        rival = TransformersTimer(model)
    column = "  transformers" if rival else ""

    print("ms to the first token of a prompt, and ms a decode step after it")
    print(f"tokens   prefill{column}     step{column}")
    for length in lengths:
        ours = timings.time_long_prompt(model, length)
        prefill, step = f"{ours.prefill:9.1f}", f"{ours.step:8.2f}"
        if rival:
            theirs = rival.time_long_prompt(length)
            prefill, step = f"{prefill} {theirs.prefill:13.1f}", f"{step} {theirs.step:13.2f}"
        print(f"{length:6} {prefill} {step}", flush=True)

    print(f"ms a decode step, {timings.PROMPT_TOKENS} + {timings.NEW_TOKENS} tokens")
    print(f"batch  runtime{column}")
    for size in args.batch_sizes:
        compared = f" {rival.time_step(size):13.2f}" if rival else ""
        print(f"{size:5} {steps[size]:8.2f}{compared}", flush=True)
    for what, cost in costs.items():
        print(f"{what} at batch 1: {cost:.2f} ms, {cost / steps[1]:.2f} plain steps")
    print()


def _prompt_lengths(model: Model, given: tuple[int, ...] | None) -> tuple[int, ...]:
    longest = model.arch.max_context - timings.NEW_TOKENS
    if given and max(given) > longest:
        raise ConfigError(
            f"{model.checkpoint.name} has room for a prompt of {longest} tokens "
            f"and {timings.NEW_TOKENS} new ones, not for one of {max(given)}"
        )
    defaults = _GPU_PROMPT_LENGTHS if model.backend.device.type == "cuda" else _CPU_PROMPT_LENGTHS
    return given or tuple(sorted({min(length, longest) for length in defaults}))
