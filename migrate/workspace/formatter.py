"""Running the project's formatter on the files that a write changed."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from migrate.errors import MigrateError

TIME_LIMIT_SECONDS = 600
_BEAT_SECONDS = 0.05
_FILES_PER_CALL = 200
_OUTPUT_BYTES = 2000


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
        with tempfile.TemporaryFile() as output:
            call = [*command, *arguments[start : start + _FILES_PER_CALL]]
            if failure := _run(root, call, output, beat):
                output.seek(max(0, output.seek(0, os.SEEK_END) - _OUTPUT_BYTES))
                said = output.read().decode(errors="replace").strip()
                name = os.path.basename(command[0])
                raise MigrateError(f"The formatter `{name}` {failure}.\n{said}".rstrip())


def _run(root: Path, call: list[str], output: IO[bytes], beat: Callable[[], None]) -> str:
    """How the call failed, if it did."""
    # The guard ends the formatter and its children when the pipe from here closes, even if that is
    # because this program was killed. Nothing may go on writing while the files are restored.
    guard = ["/bin/sh", "-c", "read line; kill -9 0"]
    with subprocess.Popen(guard, stdin=subprocess.PIPE, process_group=0) as leader:
        try:
            process = subprocess.Popen(
                call,
                cwd=root,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=leader.pid,
            )
        except OSError as error:
            return f"cannot be started ({error.strerror})"
        try:
            for _ in range(int(TIME_LIMIT_SECONDS / _BEAT_SECONDS)):
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_BEAT_SECONDS)
                beat()
                if process.returncode is not None:
                    return f"exited with status {process.returncode}" if process.returncode else ""
            return f"did not end in {TIME_LIMIT_SECONDS} seconds"
        finally:
            leader.communicate()
            process.kill()
            process.wait()
