"""The command line. `diff`, `capture-sizes` and `--help` work without torch."""

import shlex
import sys
from importlib.util import find_spec

from ..errors import EngineError
from .files import show_capture_sizes, show_diff
from .parser import build_parser

_EXTRA = {
    "torch": "torch>=2.11",
    "numpy": "numpy>=1.26",
    "safetensors": "safetensors>=0.4",
    "tokenizers": "tokenizers>=0.22,<1",
    "huggingface_hub": "huggingface-hub>=0.30",
    "jinja2": "jinja2>=3.1.6",
}
_TRITON = "triton>=3.6"  # only a GPU needs it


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
    missing = [package for package in _EXTRA if not _is_installed(package)]
    if not missing:
        return
    # By package, since this project is not on PyPI and its source may be gone.
    requirements = [_EXTRA[package] for package in missing]
    if sys.platform == "linux" and not _is_installed("triton"):
        requirements.append(_TRITON)
    installer = (
        [sys.executable, "-m", "pip", "install"]
        if _is_installed("pip")
        else ["uv", "pip", "install", "--python", sys.executable]
    )
    raise EngineError(
        f"`{command}` needs the `runtime` extra, and {missing[0]} is not installed. Run:\n"
        f"  {shlex.join(installer + requirements)}"
    )


def _is_installed(package: str) -> bool:
    try:
        return find_spec(package) is not None
    except ImportError:
        return False
