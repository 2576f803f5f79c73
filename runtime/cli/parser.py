"""The commands and their options."""

from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

_MODEL_HELP = "a folder, a Hugging Face name, or a shape such as random:llama-3.2-1b"


def build_parser(prog: str) -> ArgumentParser:
    parser = ArgumentParser(
        prog=prog,
        description="An inference engine whose output depends only on model, prompt and seed.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary, add_options in (
        ("generate", "continue prompts", _generate_options),
        ("check", "show that batching, graphs and speculation change no byte", _check_options),
        ("trace", "record digests of every step of a set of workloads", _trace_options),
        ("diff", "name the first step at which two traces differ", _diff_options),
        ("capture-sizes", "print the graph size and padding of each batch", _capture_options),
        ("bench", "time prefill, decode steps and the speculative methods", _bench_options),
    ):
        add_options(commands.add_parser(name, help=summary, description=summary.capitalize()))
    return parser


def _sizes(text: str) -> tuple[int, ...]:
    try:
        return tuple(int(part) for part in text.split(","))
    except ValueError:
        raise ArgumentTypeError(f"expected numbers such as 1,2,4,8, not {text!r}") from None


def _add_number(
    parser: ArgumentParser, flag: str, summary: str, default: int | None = None
) -> None:
    suffix = "" if default is None else " (default: %(default)s)"
    parser.add_argument(flag, type=int, default=default, metavar="N", help=summary + suffix)


def _add_format(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=("text", "json"), default="text")


def _add_backend(parser: ArgumentParser) -> None:
    parser.add_argument("--device", choices=("cpu", "cuda"), help="default: cuda if there is one")
    parser.add_argument(
        "--dtype",
        choices=("float32", "float16", "bfloat16"),
        help="default: bfloat16 on cuda, float32 on cpu",
    )


def _add_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", help=f"{_MODEL_HELP} (default: the embedded model)")
    parser.add_argument("--draft-model", help="the draft, if not the one that the model comes with")
    _add_backend(parser)


def _add_capture_sizes(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--sizes", type=_sizes, help="batch sizes to capture (default: 1,2,4,8,16,24 ... largest)"
    )
    _add_number(parser, "--max-capture-size", "capture no graph of more tokens than this")


def _generate_options(parser: ArgumentParser) -> None:
    parser.add_argument("prompts", nargs="*", default=["Once upon a time"], metavar="PROMPT")
    _add_model(parser)
    parser.add_argument(
        "--chat", action="store_true", help="send each prompt through the model's chat template"
    )
    _add_number(parser, "--max-new-tokens", "for each prompt", 128)
    parser.add_argument("--temperature", type=float, default=0.0, help="default: 0, greedy")
    _add_number(parser, "--top-k", "sample from this many of the likeliest tokens; 0 is all", 0)
    parser.add_argument(
        "--top-p",
        type=float,
        default=1.0,
        metavar="P",
        help="sample from the fewest tokens that have this much probability (default: 1)",
    )
    _add_number(parser, "--seed", "of every prompt's sampling", 0)
    parser.add_argument(
        "--stop-token",
        type=int,
        action="append",
        default=[],
        metavar="ID",
        help="also stop at this token (repeatable)",
    )
    parser.add_argument(
        "--method", help="standalone, eagle, mtp, frozen-kv-mtp, suffix, ngram or a plugin"
    )
    _add_number(parser, "--num-speculative-tokens", "drafted in each step (default: 3)")
    _add_number(parser, "--draft-top-k", "children of a tree node (default: 4 for eagle, else 1)")
    _add_number(parser, "--draft-steps", "the greatest depth of a tree (default: 4)")
    _add_number(parser, "--max-batch-size", "default: the number of prompts, up to 32")
    _add_number(parser, "--max-context", "default: what the prompts need, up to the model's")
    _add_number(parser, "--kv-cache-tokens", "default: a full batch of full contexts")
    _add_capture_sizes(parser)
    parser.add_argument("--eager", action="store_true", help="use no graphs and no padding")
    _add_format(parser)


def _check_options(parser: ArgumentParser) -> None:
    _add_model(parser)
    parser.add_argument(
        "--method", action="append", help="only this method, `plain` or a plugin (repeatable)"
    )
    _add_number(parser, "--batch-size", "the number of requests, and the largest batch", 5)
    _add_number(parser, "--context", "of the longest request (default: 1200 on cuda, 80 on cpu)")
    _add_number(parser, "--new-tokens", "for the first request; each next gets one more", 16)


def _trace_options(parser: ArgumentParser) -> None:
    parser.add_argument("--output", "-o", type=Path, required=True, metavar="FILE")
    parser.add_argument("--quick", action="store_true", help="fewer and shorter requests")
    parser.add_argument("--workload", metavar="NAME", help="only this one: `plain` or a method")
    _add_model(parser)


def _diff_options(parser: ArgumentParser) -> None:
    parser.add_argument("first", type=Path, metavar="A")
    parser.add_argument("second", type=Path, metavar="B")
    parser.add_argument("--workload", metavar="NAME", help="compare only this one")


def _capture_options(parser: ArgumentParser) -> None:
    _add_capture_sizes(parser)
    _add_number(parser, "--num-speculative-tokens", "drafted in each step", 0)
    _add_number(parser, "--max-batch-size", "default: the largest of --sizes, or 8")
    _add_format(parser)


def _bench_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        action="append",
        help=f"{_MODEL_HELP} (repeatable; default: 1B and 8B on cuda, else the embedded model)",
    )
    parser.add_argument("--batch-sizes", type=_sizes, default=(1, 32), help="default: 1,32")
    parser.add_argument(
        "--prompt-lengths", type=_sizes, help="default: 2048,8000,32000 on cuda, 512 on cpu"
    )
    parser.add_argument(
        "--no-transformers", action="store_true", help="skip the comparison, which compiles slowly"
    )
    _add_backend(parser)
