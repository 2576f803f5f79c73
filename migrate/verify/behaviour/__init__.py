"""Runs commands in both trees and compares what they do: `--run`, `--trace` and `--runtime`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from migrate.errors import MigrateError
from migrate.findings import Finding, Place
from migrate.workspace.project import Progress, no_progress
from migrate.workspace.scratch import scratch_space
from migrate.workspace.stores import SUBMODULE
from migrate.workspace.tree import Tree

from .comparison import RunComparison
from .output import compare_output
from .runner import Runner
from .tensors import compare_tensors
from .workloads import compare_workloads, require_runtime

__all__ = ["Behaviour", "compare_behaviour"]


@dataclass(frozen=True)
class Behaviour:
    summary: tuple[str, ...] = ()  # a line for each command
    findings: tuple[Finding, ...] = ()  # an error for each difference
    data: tuple[dict[str, object], ...] = ()  # for each: kind, command, identical, and details

    @property
    def identical(self) -> bool:
        return all(finding.level != "error" for finding in self.findings)


def compare_behaviour(
    base: Tree,
    head: Tree,
    *,
    run: Sequence[str] = (),
    trace: Sequence[str] = (),
    runtime: bool = False,
    timeout: float = 600,
    progress: Progress = no_progress,
) -> Behaviour:
    """Run each shell command in throwaway copies of both trees, for at most `timeout` seconds.

    Raises MigrateError where nothing can be concluded: a command fails in both trees, runs out
    of time, differs from itself or leaves an empty trace.
    """
    if not all(command.strip() for command in (*run, *trace)):
        raise MigrateError("--run and --trace each need a command, but one is empty.")
    if not timeout > 0:
        raise MigrateError(f"The time limit must be above 0 seconds, not {timeout:g}.")
    checks: list[tuple[str, Callable[[Runner], RunComparison]]]
    checks = [(command, partial(compare_output, command=command)) for command in run]
    checks += [(command, partial(compare_tensors, command=command)) for command in trace]
    if runtime:
        require_runtime(base, head)
        checks.append(("the runtime's workloads", compare_workloads))
    if not checks:
        return Behaviour()

    comparisons: list[RunComparison] = []
    with scratch_space() as scratch:
        runner = Runner(scratch, base, head, timeout)
        for label, check in checks:
            progress(f"Running {label}", len(comparisons), len(checks))
            comparisons.append(check(runner))
    progress("Running", len(checks), len(checks))
    return Behaviour(
        summary=tuple(comparison.summary for comparison in comparisons),
        findings=(
            *(finding for comparison in comparisons for finding in comparison.findings),
            *_moved_submodules(base, head),
        ),
        data=tuple(comparison.data for comparison in comparisons),
    )


def _moved_submodules(base: Tree, head: Tree) -> list[Finding]:
    return [
        Finding(
            "warning",
            "submodule-not-compared",
            Place(path),
            "The change moves this submodule, but both runs used the one that is checked out.",
        )
        for path, mode in head.modes.items()
        if mode == SUBMODULE == base.modes.get(path) and base.read(path) != head.read(path)
    ]
