"""Running a command of the user's in the root, while a write is at stake."""

from __future__ import annotations

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

_BEAT_SECONDS = 0.05
_OUTPUT_BYTES = 2000
_OUTPUT_LINES = 20


class Failure(NamedTuple):
    how: str  # such as "exited with status 1"
    output: str  # the end of what it printed


def run_command(
    root: Path,
    call: Sequence[str],
    beat: Callable[[], None],
    seconds: float,
    env: Mapping[str, str] | None = None,
) -> Failure | None:
    """Run for at most `seconds`, calling `beat` many times a second meanwhile."""
    # The guard ends the command and its children when the pipe from here closes, even if that is
    # because this program was killed. Nothing may go on writing while the files are restored.
    guard = ["/bin/sh", "-c", "read line; kill -9 0"]
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(guard, stdin=subprocess.PIPE, process_group=0) as leader,
    ):
        try:
            process = subprocess.Popen(
                call,
                cwd=root,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=leader.pid,
            )
        except OSError as error:
            return Failure(f"cannot be started ({error.strerror})", "")
        try:
            how = _ending(process, beat, seconds)
        finally:
            leader.communicate()
            process.kill()
            process.wait()
        return Failure(how, _tail(output)) if how else None


def _ending(process: subprocess.Popen[bytes], beat: Callable[[], None], seconds: float) -> str:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_BEAT_SECONDS)
        beat()
        if process.returncode is not None:
            return f"exited with status {process.returncode}" if process.returncode else ""
    return f"did not end in {seconds:.0f} seconds"


def _tail(output: IO[bytes]) -> str:
    output.seek(max(0, output.seek(0, os.SEEK_END) - _OUTPUT_BYTES))
    lines = output.read().decode(errors="replace").strip().splitlines()
    # With its heading, the command's stack trace would read as a crash of this program.
    return "\n".join(line for line in lines[-_OUTPUT_LINES:] if not line.startswith("Traceback ("))
