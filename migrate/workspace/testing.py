"""`--test`: a write that stays only if a command still passes, and the parts to blame if not."""

from __future__ import annotations

import glob
import math
import shlex
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from migrate.errors import FailedTestError, MigrateError
from migrate.findings import Finding, Place, counted
from migrate.workspace.changes import Parts, Plan
from migrate.workspace.commands import Failure, run_command
from migrate.workspace.git import environment_outside_hook
from migrate.workspace.project import Project
from migrate.workspace.state import locked
from migrate.workspace.write import check_plan, writing

MAX_TRIALS = 64  # of halving
MIN_SECONDS = 60.0  # a run after a write may take this long, or
_SLOWDOWN = 10  # this many times as long as the run before it
_RULE = "test-failed"


def apply_tested(project: Project, plan: Plan, formatter: str | None, command: str) -> None:
    check_plan(project, plan, formatter)
    with locked(project.tree.root), tempfile.TemporaryDirectory(prefix="migrate-") as bytecode:
        tester = _Tester(project, formatter, command, Path(bytecode))
        tester.require_pass(plan)
        if failure := tester.run_on(plan, "Testing after the write", keep=True):
            raise tester.explained(plan, failure)


def culprits(parts: Sequence[str], passes: Callable[[list[str]], bool]) -> list[str]:
    """The parts to leave out of a whole that fails. The others have passed together."""
    good: list[str] = []

    def search(failing: Sequence[str]) -> list[str]:
        if len(failing) == 1:
            return [*failing]
        first, second = failing[: len(failing) // 2], failing[len(failing) // 2 :]
        return [*found, *admit(second)] if (found := admit(first)) else search(second)

    def admit(some: Sequence[str]) -> list[str]:
        if not passes([*good, *some]):
            return search(some)
        good.extend(some)
        return []

    return search(parts)


class _Tester:
    def __init__(self, project: Project, formatter: str | None, command: str, bytecode: Path):
        self._project, self._formatter, self._command = project, formatter, command
        self._bytecode = bytecode
        self._seconds = math.inf
        self._trials = 0
        self._saved: list[tuple[str, str]] = []

    def require_pass(self, plan: Plan, when: str = "before the write") -> None:
        start = time.monotonic()
        if failure := self._run(plan, f"Testing {when}"):
            raise MigrateError(
                f"The test command `{self._command}` {failure.how} {when}, so it cannot judge "
                f"the change. Nothing was changed. Make it pass first.\n{failure.output}".rstrip()
            )
        self._seconds = max(MIN_SECONDS, _SLOWDOWN * (time.monotonic() - start))

    def run_on(
        self, plan: Plan, label: str, done: int = 0, total: int = 0, *, keep: bool = False
    ) -> Failure | None:
        """Write and run. The write stays only with `keep`, and if the command passes."""
        with writing(self._project, plan, self._formatter) as write:
            failure = self._run(plan, label, done, total)
            write.is_kept = keep and not failure
        self._saved += write.saved
        return failure

    def explained(self, plan: Plan, failure: Failure) -> FailedTestError:
        parts = plan.parts if plan.parts and len(plan.parts.places) > 1 else None
        blamed = self._halve(parts) if parts else []
        if not parts or len(blamed) == len(parts.places):
            # Nothing has passed since the first run, which may have spoilt those after it.
            self.require_pass(plan, "with the write taken back")
        options = tuple(word for name in blamed for word in ("--keep", glob.escape(name)))
        message = f"`{self._command}` passed before the write, and {failure.how} after it"
        way_out = "Mend what the output shows, or write without testing: --test ''."
        if blamed:
            way_out = f"It passes with: {shlex.join(options)}"
        output = "\n".join(f" {line}" for line in failure.output.splitlines())
        findings = [Finding("error", _RULE, Place(plan.paths[0]), message, way_out, diff=output)]
        if parts:
            cause = "is to blame" if self._trials <= MAX_TRIALS else "may be to blame"
            findings += [
                Finding("error", _RULE, parts.places[name], f"`{name}` {cause}", way_out)
                for name in blamed
            ]
        findings += self._saved_copies()
        message += f", so it was taken back. {way_out}"
        return FailedTestError(message, self._command, tuple(findings), tuple(blamed), options)

    def _halve(self, parts: Parts) -> list[str]:
        names, cleared = [*parts.places], 0

        def passes(some: list[str]) -> bool:
            nonlocal cleared
            self._trials += 1
            if self._trials > MAX_TRIALS:
                return False
            plan = parts.without(sorted({*names} - {*some}))
            label = f"Halving: run {self._trials}, with {counted(len(some), 'part')}"
            if plan.refusals or (plan.paths and self.run_on(plan, label, cleared, len(names))):
                return False
            cleared = len(some)
            return True

        return culprits(names, passes)

    def _saved_copies(self) -> Iterator[Finding]:
        for path, copy in dict(reversed(self._saved)).items():
            message = f"changed while the command ran; what it held is now in {copy}"
            way_out = "Take what you need from the copy, then delete it."
            yield Finding("warning", "saved-copy", Place(path), message, way_out)

    def _run(self, plan: Plan, label: str, done: int = 0, total: int = 0) -> Failure | None:
        # Bytecode goes to a fresh folder, which the runs share so that libraries compile once.
        env = environment_outside_hook() | {"PYTHONPYCACHEPREFIX": str(self._bytecode)}
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        project, call = self._project, ["/bin/sh", "-c", self._command]
        self._drop_bytecode(plan.paths)
        try:
            return run_command(
                project.tree.root,
                call,
                lambda: project.progress(label, done, total),
                self._seconds,
                env,
            )
        finally:
            self._drop_bytecode(plan.paths)

    def _drop_bytecode(self, paths: Iterable[str]) -> None:
        """Also in `__pycache__`, which `python -I` and tox use whatever the environment says."""
        for file in (self._project.tree.root / path for path in paths):
            mirror = self._bytecode.joinpath(*file.parent.parts[1:])
            for folder in (mirror, file.with_name("__pycache__")):
                for stale in folder.glob(f"{glob.escape(file.stem)}.*.pyc"):
                    with suppress(OSError):
                        stale.unlink()
