"""`--run`: stdout and the exit status must be byte-identical."""

from __future__ import annotations

import json
import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, takewhile, zip_longest

from migrate.findings import Finding, Place, counted

from .comparison import (
    Difference,
    RunComparison,
    different,
    require_repeatable,
    run_both,
    same,
    status_difference,
)
from .probe.orders import PRINTED
from .runner import Run, Runner

_SHOWN_CHARACTERS = 160
_ADVICE = "Keep times, addresses and unseeded random numbers out of its stdout."


@dataclass(frozen=True)
class _Line:
    number: int
    before: bytes  # with the line end; empty after the last line
    after: bytes


def compare_output(runner: Runner, command: str) -> RunComparison:
    title = f"--run `{command}`"
    before, after = run_both(lambda side: runner.run(side, command))
    difference = _difference(before, after)
    if difference is None:
        lines = sum(1 for _ in _lines(after))
        extent = counted(lines, "line") if lines else "but it prints nothing"
        return same("run", title, extent, {"command": command, "lines": lines}, *_doubts(after))

    # The second run of each tree also finds the statement that prints the line.
    line = _first_differing_line(before, after) if before.status == after.status else None
    places = []
    for run, text in ((before, line and line.before), (after, line and line.after)):
        watched = text.removesuffix(b"\n").decode(errors="replace") if text else None
        again = runner.run(run.side, command, watched_line=watched)
        require_repeatable(run, _difference(run, again), _ADVICE)
        printer = _printer(again, line.number, text) if line and text else None
        places.append(printer or run.place())
    difference = replace(difference, before_place=places[0], after_place=places[1])
    return different("run", title, difference, {"command": command})


def _difference(before: Run, after: Run) -> Difference | None:
    if failure := status_difference(before, after):
        return failure
    line = _first_differing_line(before, after)
    if line is None:
        return None
    old, new = before.readable(line.before), after.readable(line.after)
    shared = sum(1 for _ in takewhile(bool, map(operator.eq, old, new)))
    start = max(0, shared - _SHOWN_CHARACTERS // 2)
    return Difference(
        f"line {line.number} of stdout",
        _excerpt(old, start),
        _excerpt(new, start),
        before.place(),
        after.place(),
        {"output_line": line.number},
    )


def _lines(run: Run) -> Iterator[bytes]:
    with run.stdout.open("rb") as file:
        yield from file


def _first_differing_line(before: Run, after: Run) -> _Line | None:
    pairs = enumerate(zip_longest(_lines(before), _lines(after), fillvalue=b""), start=1)
    return next((_Line(number, old, new) for number, (old, new) in pairs if old != new), None)


def _excerpt(line: str, start: int) -> str:
    """Quoted, so that white space shows and control characters do nothing."""
    if not line:
        return "(the output has ended)"
    text, end = line.removesuffix("\n"), start + _SHOWN_CHARACTERS
    shown = f"{'...' * (start > 0)}{text[start:end]!r}{'...' * (len(text) > end)}"
    return shown if line.endswith("\n") else f"{shown} (no line end)"


def _printer(run: Run, number: int, text: bytes) -> Place | None:
    """The statement of the project that printed line `number`, if the probe saw it."""
    log = run.results / PRINTED
    sightings = log.read_text("utf-8").splitlines() if log.exists() else []
    earlier = sum(line == text for line in islice(_lines(run), number - 1))
    found = json.loads(sightings[earlier]) if earlier < len(sightings) else None
    return Place(*found) if found and found[0] in run.tree.modes else None


def _doubts(run: Run) -> list[Finding]:
    if run.probed or not re.search(r"\b(?:python|pytest|tox\b|make\b)|\.(?:py|sh)\b", run.command):
        return []
    message = (
        f"PYTHONPATH reached no Python process of `{run.command}`. If it runs Python and the "
        "project is installed, both runs may have imported that one version."
    )
    way_out = "Run Python without -I, -E or -S, and let PYTHONPATH reach it."
    return [Finding("warning", "imports-not-redirected", run.place(), message, way_out)]
