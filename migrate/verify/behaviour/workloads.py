"""`--runtime`: the reference runtime's workloads, each side on its own tree's copy of it."""

from __future__ import annotations

import shlex
import sys
from dataclasses import replace
from pathlib import Path

from migrate.errors import MigrateError
from migrate.findings import Place
from migrate.workspace.tree import Tree

from .comparison import (
    Comparison,
    Difference,
    different,
    require_repeatable,
    run_both,
    same,
    status_difference,
)
from .runner import RESULTS, Run, Runner
from .tensors import tensor_difference

_MAIN = "runtime/__main__.py"
_TRACE = "runtime-trace"
_RUNTIME = f"{shlex.quote(sys.executable)} -m runtime"
_RECORD = f'{_RUNTIME} trace --output "${RESULTS}/{_TRACE}"'
_ADVICE = "`python -m runtime check` shows which of its invariants fails."


def require_runtime(base: Tree, head: Tree) -> None:
    for side, tree in (("base", base), ("change", head)):
        sources = [path for path in tree.python_paths() if path.startswith("runtime/")]
        # Many projects have a package of this name; only ours has this subcommand.
        if _MAIN not in tree or not tree.holding(b"capture-sizes", sources):
            raise MigrateError(
                f"--runtime needs migrate's reference runtime in runtime/, and the {side} does "
                "not hold it. To compare any other PyTorch program, use --trace CMD."
            )


def compare_workloads(runner: Runner) -> Comparison:
    title = "--runtime"
    before, after = run_both(lambda side: runner.run(side, _RECORD))
    difference = _difference(runner, before, after)
    data = {"command": "python -m runtime trace"}
    if difference is None:
        return same("runtime", title, "in every workload of the reference runtime", data)
    for run in (before, after):
        require_repeatable(run, _difference(runner, run, runner.run(run.side, _RECORD)), _ADVICE)
    if before.status == after.status:
        difference = _traced_to_its_line(runner, difference)
    return different("runtime", title, difference, data)


def _difference(runner: Runner, before: Run, after: Run) -> Difference | None:
    if before.status or after.status:
        return status_difference(before, after)
    old, new = _trace_of(before), _trace_of(after)
    if old.read_bytes() == new.read_bytes():
        return None
    # The base's copy reads the traces, so the change has no say in its own verdict.
    diff = runner.run("base", f"{_RUNTIME} diff {shlex.join([str(old), str(new)])}")
    if diff.status == 0:
        return None
    said = " ".join(diff.readable(diff.stdout.read_bytes()).split())
    if diff.status != 1 or not said:
        raise MigrateError(f"The runtime's traces cannot be compared.{diff.last_errors()}")
    main = Place(_MAIN)
    return Difference(f"its workloads ({said.rstrip('.')})", "one trace", "another", main, main)


def _trace_of(run: Run) -> Path:
    trace = run.results / _TRACE
    if not trace.is_file() or not trace.stat().st_size:
        raise MigrateError(f"The runtime in the {run.side} left an empty trace.")
    return trace


def _traced_to_its_line(runner: Runner, difference: Difference) -> Difference:
    """The runtime's trace knows steps but no lines, so ask the recorder of `--trace`."""
    command = f"{_RECORD} --quick"
    try:
        before = runner.run("base", command, trace=True)
        first = tensor_difference(before, runner.run("change", command, trace=True))
    except MigrateError:  # out of time, say; the verdict stands without a line
        return difference
    return replace(first, what=difference.what) if first else difference
