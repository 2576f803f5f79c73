"""`--trace`: every tensor that a PyTorch program computes must be byte-identical."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from migrate.errors import MigrateError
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
from .probe.divergence import Trace, first_divergence, read_trace
from .probe.trace_file import TracedOp
from .runner import Run, Runner

_SHOWN_VALUES = 4
_ADVICE = (
    "That operation takes in something that the seeds do not fix: the clock, an address, an "
    "unseeded generator, a race, or a kernel that adds in no fixed order."
)


def compare_tensors(runner: Runner, command: str) -> RunComparison:
    title = f"--trace `{command}`"
    before, after = run_both(lambda side: runner.run(side, command, trace=True))
    for run in (before, after):
        if not run.status and not _trace(run.results).operations:
            raise MigrateError(_why_empty(run))
    trace = _trace(after.results)
    data = {"command": command, "operations": trace.operations}
    difference = tensor_difference(before, after)
    if difference is None:
        extent = counted(trace.operations, "tensor operation")
        return same("trace", title, extent, data, *_doubts(after, trace))
    for run in (before, after):
        again = runner.run(run.side, command, trace=True)
        require_repeatable(run, tensor_difference(run, again), _ADVICE)
    return different("trace", title, difference, data)


def tensor_difference(before: Run, after: Run) -> Difference | None:
    """The first operation that differs. Where a run merely stops short, its failure says more."""
    found = first_divergence(_trace(before.results), _trace(after.results))
    failure = status_difference(before, after)
    if found is None or (failure and not (found.before and found.after)):
        return failure
    return Difference(
        f"tensor operation {found.number:,}",
        _describe(found.before, found.after),
        _describe(found.after, found.before),
        _place(found.before, before),
        _place(found.after, after),
        {"operation": found.number},
    )


@lru_cache(maxsize=4)
def _trace(results: Path) -> Trace:
    try:
        return read_trace(results)
    except ValueError as error:
        raise MigrateError(
            f"A trace cannot be read ({error}). Was a process killed, or the disk full?"
        ) from None


def _place(operation: TracedOp | None, run: Run) -> Place:
    if operation and operation.path in run.tree.modes:
        return Place(operation.path, operation.line)
    return run.place()


def _describe(operation: TracedOp | None, other: TracedOp | None) -> str:
    """The operation, with those of its values that the other side does not have."""
    if operation is None:
        return "(no further operation)"
    others = other.values if other else ()
    numbered = list(enumerate(operation.values))
    differing = [(i, value) for i, value in numbered if others[i : i + 1] != (value,)] or numbered
    shown = [
        f"{f'tensor {i + 1} of {len(numbered)}, ' * (len(numbered) > 1)}{value} {value.digest:.20}"
        for i, value in differing[:_SHOWN_VALUES]
    ]
    return f"{operation.name} -> {'; '.join(shown)}{'; ...' * (len(differing) > len(shown))}"


def _why_empty(run: Run) -> str:
    cause = (
        "It must run a PyTorch program; to compare what it prints, use --run."
        if run.probed
        else "No Python process loaded the recorder: let PYTHONPATH reach it, without -I, -E or -S."
    )
    return f"`{run.command}` left an empty trace in the {run.side}, which proves nothing. {cause}"


def _doubts(run: Run, trace: Trace) -> Iterator[Finding]:
    if trace.unreadable:
        message = (
            f"{counted(trace.unreadable, 'result')} of `{run.command}` belonged to a tensor "
            "subclass that hides its data. Only dtype and shape were compared."
        )
        yield Finding("warning", "trace-incomplete", run.place(), message)
    if trace.missed_threads:
        message = f"Threads that `{run.command}` started before importing torch were not recorded."
        way_out = "Import torch first, in the main thread."
        yield Finding("warning", "trace-incomplete", run.place(), message, way_out)
