"""Running the project's formatter on the files that a write changed."""

from __future__ import annotations

import os
import shlex
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from migrate.errors import MigrateError
from migrate.workspace.commands import run_command

TIME_LIMIT_SECONDS = 600
_FILES_PER_CALL = 200


def formatter_command(root: Path, formatter: str) -> list[str]:
    """The formatter's words. It is checked before anything is written, and gets no shell."""
    try:
        words = shlex.split(formatter)
    except ValueError as error:
        raise MigrateError(f"The formatter `{formatter}` cannot be read: {error}.") from None
    if not words or {"&&", "||", "|", ";"} & {*words}:
        raise MigrateError(
            f"The formatter `{formatter}` must be one command, since it runs without a shell. "
            "Put several in a script."
        )
    program = shutil.which(os.path.join(root, words[0]) if "/" in words[0] else words[0])
    if program is None:
        raise MigrateError(
            f"The formatter `{words[0]}` is not installed, or not on PATH. Nothing was written. "
            "Install it, or pass --formatter '' to go without."
        )
    return [os.path.abspath(program), *words[1:]]


def run_formatter(
    root: Path, command: Sequence[str], paths: Sequence[str], beat: Callable[[], None]
) -> None:
    """Format `paths` in place, calling `beat` many times a second meanwhile."""
    arguments = [f"./{path}" if path.startswith(("-", "@")) else path for path in paths]
    for start in range(0, len(arguments), _FILES_PER_CALL):
        call = [*command, *arguments[start : start + _FILES_PER_CALL]]
        if failure := run_command(root, call, beat, TIME_LIMIT_SECONDS):
            name = os.path.basename(command[0])
            raise MigrateError(f"The formatter `{name}` {failure.how}.\n{failure.output}".rstrip())
