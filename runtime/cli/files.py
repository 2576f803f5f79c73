"""The commands that load no model."""

import json
from argparse import Namespace

from ..capture import plan_capture
from ..config import EngineConfig
from ..errors import ConfigError
from ..trace import Trace, choose_workload, environment_differences, first_difference, read_trace


def show_diff(args: Namespace) -> int:
    first, second = (
        Trace(trace.environment, choose_workload(trace.workloads, args.workload))
        for trace in map(read_trace, (args.first, args.second))
    )
    difference = first_difference(first, second)
    if difference:
        print(f"differs: {difference}")
    else:
        print(f"identical: {first.num_steps} steps in {len(first.workloads)} workloads")
    for note in environment_differences(first, second):
        print(f"note: recorded with another {note}")
    return 1 if difference else 0


def show_capture_sizes(args: Namespace) -> int:
    if args.num_speculative_tokens < 0:
        raise ConfigError(
            f"the number of speculative tokens cannot be negative: {args.num_speculative_tokens}"
        )
    width = args.num_speculative_tokens + 1
    largest = args.max_batch_size
    if largest is None:
        largest = max(1, *args.sizes) if args.sizes else EngineConfig().max_batch_size
    plan = plan_capture(args.sizes, largest, width, args.max_capture_size)
    covering = plan.real_bsz_to_captured_size
    padding = {real: size - real * width for real, size in covering.items()}
    eager = list(range(len(covering) + 1, largest + 1))
    if args.format == "json":
        report = {
            "version": 1,
            "tokens_per_request": width,
            "capture_sizes": plan.capture_sizes,
            "real_bsz_to_captured_size": covering,
            "padding_tokens": padding,
            "eager_batch_sizes": eager,
        }
        print(json.dumps(report))
        return 0
    print(f"capture sizes, in tokens: {', '.join(map(str, plan.capture_sizes))}")
    print("batch  tokens  captured  padding")
    for real, size in covering.items():
        print(f"{real:5}  {real * width:6}  {size:8}  {padding[real]:7}")
    if eager:
        print(f"a batch of {eager[0]} or more runs eagerly")
    return 0
