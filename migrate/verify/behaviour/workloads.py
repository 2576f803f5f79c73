"""`--runtime`: the reference runtime's workloads, each side on its own tree's copy of it."""

from __future__ import annotations

import re
import shlex
import sys
from dataclasses import replace

from migrate.errors import MigrateError
from migrate.findings import Place
from migrate.workspace.tree import Tree

from .comparison import (
    Difference,
    RunComparison,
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
        if _MAIN not in tree or not tree.files_containing(b"capture-sizes", sources):
            raise MigrateError(
                f"--runtime needs migrate's reference runtime in runtime/, and the {side} does "
                "not hold it. To compare any other PyTorch program, use --trace CMD."
            )


def compare_workloads(runner: Runner) -> RunComparison:
    title = "--runtime"
    before, after = run_both(lambda side: runner.run(side, _RECORD))
    said, difference = _diff(runner, before, after)
    data = {"command": "python -m runtime trace"}
    if difference is None:
        return same("runtime", title, said, data)
    named = re.match(r"workload (\w[\w-]*)", difference.what)
    workload = named[1] if named else None
    for run in (before, after):
        require_repeatable(run, _wobble(runner, run, workload), _ADVICE)
    if before.status == after.status:
        difference = _traced_to_its_line(runner, difference, workload)
    return different("runtime", title, difference, data)


def _wobble(runner: Runner, run: Run, workload: str | None) -> Difference | None:
    """How a second run differs. It is enough that the workload at fault repeats, run alone."""
    if workload:
        only = f"--workload {workload}"
        if _diff(runner, run, runner.run(run.side, f"{_RECORD} {only}"), only)[1] is None:
            return None
    return _diff(runner, run, runner.run(run.side, _RECORD))[1]


def _diff(runner: Runner, before: Run, after: Run, only: str = "") -> tuple[str, Difference | None]:
    """What the runtime says of two runs' traces, and their difference if they have one."""
    if before.status or after.status:
        return "", status_difference(before, after)
    traces = [str(run.results / _TRACE) for run in (before, after)]
    # The base's copy reads the traces, so the change has no say in its own verdict.
    diff = runner.run("base", f"{_RUNTIME} diff {shlex.join(traces)} {only}")
    first_line = diff.readable(diff.stdout.read_bytes()).partition("\n")[0]
    verdict, _, said = first_line.partition(": ")
    if (diff.status, verdict) == (0, "identical"):
        return said, None
    if (diff.status, verdict) != (1, "differs"):
        raise MigrateError(f"The runtime's traces cannot be compared.{diff.last_errors()}")
    step, _, values = said.partition(": ")
    old, _, new = values.partition(" against ")
    return said, Difference(step, old, new or old, Place(_MAIN), Place(_MAIN), {"step": said})


def _traced_to_its_line(runner: Runner, step: Difference, workload: str | None) -> Difference:
    """The runtime's trace knows steps but no lines, so ask the recorder of `--trace`."""
    method = f"--method {workload}" if workload and workload != "plain" else ""
    only = f"--workload {workload}" if workload else ""
    # Recording is slow, and one request with the method at fault usually shows the difference.
    short = f"{_RUNTIME} generate --max-new-tokens 6 {method}"
    for command in (short, f"{_RECORD} --quick {only}"):
        try:
            before = runner.run("base", command, trace=True)
            operation = tensor_difference(before, runner.run("change", command, trace=True))
        except MigrateError:  # out of time, say; the verdict stands without a line
            break
        if operation is not None:
            what = f"{step.what} ({step.before} against {step.after})"
            return replace(operation, what=what, details=step.details)
    return step
