"""The command line. `diff`, `capture-sizes` and `--help` work without torch."""

import sys
from importlib.util import find_spec

from ..errors import EngineError
from .files import show_capture_sizes, show_diff
from .parser import build_parser

_EXTRA = ("torch", "numpy", "safetensors", "tokenizers", "huggingface_hub")


def main(argv: list[str] | None = None, prog: str = "python -m runtime") -> int:
    """Return 0 on success, 1 if `check` or `diff` found a difference, 2 on a wrong call."""
    try:
        args = build_parser(prog).parse_args(argv)
    except SystemExit as stop:
        return 2 if stop.code else 0
    try:
        if args.command == "diff":
            return show_diff(args)
        if args.command == "capture-sizes":
            return show_capture_sizes(args)
        _require_extra(args.command)
        from .models import run_command

        return run_command(args)
    except EngineError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2


def _require_extra(command: str) -> None:
    for package in _EXTRA:
        try:
            found = find_spec(package)
        except ImportError:
            found = None
        if found is None:
            raise EngineError(
                f"`{command}` needs {package}, which is not installed. It comes with the "
                "`runtime` extra: run `pip install '.[runtime]'` in a checkout of this project"
            )
