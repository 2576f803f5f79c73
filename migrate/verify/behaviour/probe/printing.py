"""Finds the statement that prints a given line of output."""

from __future__ import annotations

import json
import sys

from .places import Places


def watch_for_line(wanted: str, places: Places, log: str) -> None:
    """Add the running line to `log`, as JSON, each time that `wanted` goes to stdout."""
    write = sys.stdout.write
    unfinished = ""

    def watching_write(text: str) -> int:
        nonlocal unfinished
        written = write(text)
        *lines, unfinished = (unfinished + text).split("\n")
        unfinished = unfinished[: len(wanted) + 1]
        for _ in range(lines.count(wanted)):
            with open(log, "a", encoding="utf-8") as file:
                file.write(json.dumps(places.current()) + "\n")
        return written

    sys.stdout.write = watching_write  # type: ignore[method-assign]
