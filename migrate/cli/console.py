"""Standard output and standard error: colour, closed pipes and the progress bar."""

from __future__ import annotations

import os
import sys
import time
from typing import TYPE_CHECKING, TextIO

from migrate.errors import MigrateError
from migrate.report.terminal import paint, printable, printable_lines

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 0.5  # work that ends sooner shows no bar
_FRAME_SECONDS = 0.08


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def wants_colour(stream: TextIO | None) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    forced = os.environ.get("FORCE_COLOR", "0") not in ("", "0")
    return forced or (is_terminal(stream) and os.environ.get("TERM") != "dumb")


def emit(stream: TextIO | None, output: str | bytes) -> None:
    """Print `output`. A reader that has gone, as `head` does, changes no exit status."""
    if stream is None:
        return
    if isinstance(output, str):
        output = output.encode(stream.encoding or "utf-8", "backslashreplace")
    try:
        stream.flush()
        stream.buffer.write(output)
        stream.buffer.flush()
    except OSError as error:
        # Otherwise Python tries again as it exits, and complains.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not isinstance(error, BrokenPipeError) and stream is not sys.stderr:
            raise MigrateError(f"The report cannot be printed: {error.strerror}.") from None


def emit_error(message: str) -> None:
    from migrate.report.github import inert

    label = paint("error:", "red", wants_colour(sys.stderr))
    emit(sys.stderr, inert(f"{label} " + "\n".join(printable_lines(message)) + "\n"))


class ProgressBar:
    """Shows long work on standard error, if that is a terminal."""

    def __init__(self) -> None:
        self._process = os.getpid() if is_terminal(sys.stderr) else None
        self._next_frame = time.monotonic() + _QUIET_SECONDS
        self._bar: Progress | None = None

    def __call__(self, label: str, done: int, total: int) -> None:
        if self._process != os.getpid() or time.monotonic() < self._next_frame:
            return
        self._next_frame = time.monotonic() + _FRAME_SECONDS
        bar = self._bar = self._bar or _started_bar()
        count = f"{done:,}/{total:,}" if total else ""
        task = bar.task_ids[0]
        bar.update(
            task, description=printable(label), completed=done, total=total or 1, count=count
        )
        bar.refresh()

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None


def _started_bar() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    # No thread refreshes it, because analysis forks its workers.
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[count]}"),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task("", count="")
    bar.start()
    return bar
