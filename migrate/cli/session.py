"""What all commands do alike: open the project, print the report, write, and exit."""

from __future__ import annotations

import os
import shlex
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, NoReturn, TextIO

import typer

from migrate.cli.console import ProgressBar, emit, emit_error, is_terminal, wants_colour
from migrate.cli.options import ReportFormat
from migrate.errors import FailedTestError, MigrateError, RefusedError
from migrate.findings import Report, counted
from migrate.report.terminal import diff_lines
from migrate.report.text import as_text

if TYPE_CHECKING:
    from migrate.api import Plan, Project

ARGUMENTS: ContextVar[Sequence[str]] = ContextVar("ARGUMENTS")  # the command line, as typed


@dataclass
class Session:
    """One run of one command.

    with Session("rename", root, output, verbose) as session:
        project = session.open(python, no_cache, writes=not (check or diff))
        session.finish(project, plan(project), check=check, diff=diff, formatter=formatter)
    """

    command: str
    root: Path | None = None
    output: ReportFormat = ReportFormat.text
    verbose: bool = False
    progress: ProgressBar = field(default_factory=ProgressBar)
    _held: ExitStack = field(default_factory=ExitStack)

    def __enter__(self) -> Session:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self.progress.close()
        self._held.close()
        if isinstance(error, KeyboardInterrupt):  # which is silent, unless files need care
            for note in getattr(error, "__notes__", ()):
                emit_error(note)
        # The message itself goes to standard error; a program that reads the report gets it too.
        if isinstance(error, MigrateError) and self.output == ReportFormat.json:
            self.show(Report(self.command, str(error), data={"error": str(error)}))
        elif isinstance(error, MigrateError) and self.output == ReportFormat.github:
            from migrate.report.github import error_command

            emit(sys.stdout, error_command(str(error)))

    def open(self, python: str | None, no_cache: bool, *, writes: bool = False) -> Project:
        """The project, held so that no other run writes to it until this one ends."""
        from migrate.api import open_project
        from migrate.workspace.project import find_root
        from migrate.workspace.state import locked

        def waiting() -> None:
            self.progress("Waiting for another run of migrate", 0, 0)

        self.root = find_root(self.root)
        self._held.enter_context(locked(self.root, shared=not writes, waiting=waiting))
        return open_project(
            self.root,
            python=python,
            cache=not no_cache,
            progress=self.progress,
            untracked=writes or not is_commit_hook(),
        )

    def from_root(self, argument: str) -> str:
        """A path or `path.py:Symbol` from the root, if it was typed from the current folder."""
        from migrate.workspace.project import find_root

        path, colon, symbol = argument.partition(":")
        real, root = Path(os.path.realpath(path)), find_root(self.root)
        if colon and not path.endswith((".py", ".pyi")):
            return argument
        if not (path and os.path.exists(real) and real.is_relative_to(root)):
            return argument
        return f"{real.relative_to(root).as_posix()}{colon}{symbol}"

    def finish(
        self,
        project: Project,
        plan: Plan,
        *,
        check: bool = False,
        diff: bool = False,
        formatter: str | None = None,
        test: str | None = None,
        edit_rule: str | None = None,
    ) -> NoReturn:
        """Check, print or write the plan; report; and exit.

        Notes of `edit_rule` mark the lines that change. They are what `--check` finds, and
        otherwise too many to be worth a person's time.
        """
        from migrate import api

        paths = _changed_paths(plan, check)
        files, written, status = counted(len(paths), "file"), False, 0
        if plan.refusals:
            outcome = f"Refused: {counted(len(plan.refusals), 'error')}. Nothing was written."
            status = 1 if check else RefusedError.exit_status
        elif not paths:
            outcome = ""
        elif check or diff:
            outcome, status = f"{files} would change. Nothing was written.", int(check)
        else:
            try:
                with _stopping_like_ctrl_c():
                    api.apply(project, plan, formatter, test=test)
            except FailedTestError as failure:
                plan, outcome = _with_failure(plan, failure)
                status = failure.exit_status
            else:
                outcome, written = f"Changed {files}. `migrate undo` takes it back.", True
        self.progress.close()
        if diff and not plan.refusals:
            emit_patch(api.diff(project, plan))
        report = plan.report
        data = {"written": written, "refused": bool(plan.refusals), "changed_files": paths}
        report = replace(report, data={**data, **report.data})
        report = self._with_edits(report, edit_rule, failing=check and not plan.refusals)
        self.show(report, outcome, stream=sys.stderr if diff else sys.stdout)
        raise typer.Exit(status)

    def show(self, report: Report, outcome: str = "", *, stream: TextIO | None = None) -> None:
        """Print a report in the chosen format. `outcome` is its last line."""
        stream = stream or sys.stdout
        self.progress.close()
        if self.output == ReportFormat.text:
            emit(
                stream, as_text(report, outcome, colour=wants_colour(stream), verbose=self.verbose)
            )
        else:
            emit(stream, self._document(report, outcome).encode("utf-8", "backslashreplace"))

    def _document(self, report: Report, outcome: str) -> str:
        from migrate.report import github, json, markdown, sarif
        from migrate.workspace.git import repository_prefix
        from migrate.workspace.project import find_root

        if self.output == ReportFormat.json:
            return json.as_json(report)
        if self.output == ReportFormat.markdown:
            return markdown.as_markdown(report, outcome, verbose=self.verbose)
        prefix = repository_prefix(find_root(self.root))
        if self.output == ReportFormat.sarif:
            return sarif.as_sarif(report, prefix=prefix)
        if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            # The annotations and the exit status matter more than a summary that cannot be kept.
            with suppress(OSError), open(summary, "a", encoding="utf-8") as file:
                file.write(markdown.as_markdown(report, outcome, verbose=self.verbose) + "\n")
        return github.as_github(report, outcome, prefix=prefix, verbose=self.verbose)

    def _with_edits(self, report: Report, rule: str | None, *, failing: bool) -> Report:
        edits = [f for f in report.findings if f.rule == rule and f.level == "note"]
        others = [f for f in report.findings if f.rule != rule or f.level != "note"]
        if failing:
            return replace(report, findings=(*(replace(f, level="error") for f in edits), *others))
        if self.verbose or self.output == ReportFormat.json:
            return report
        return replace(report, findings=tuple(others))


def is_commit_hook() -> bool:
    """pre-commit hides unstaged edits from a hook, and leaves untracked files in place."""
    return os.environ.get("PRE_COMMIT") == "1"


def _changed_paths(plan: Plan, check: bool) -> list[str]:
    """A plan that was made without its edits, for `--check`, names them in its report."""
    named = plan.report.data.get("changed_files")
    return sorted(plan.paths) or (named if check and isinstance(named, list) else [])


def _with_failure(plan: Plan, failure: FailedTestError) -> tuple[Plan, str]:
    """The plan as a refused one, and the report's last line."""
    outcome, retry = "The test failed, so the write was taken back.", None
    if failure.options:
        retry = shlex.join(["migrate", *ARGUMENTS.get(), *failure.options])
        outcome += f" To leave out what is to blame: {retry}"
    test = {"command": failure.command, "blamed": failure.blamed, "retry": retry}
    report = replace(
        plan.report,
        findings=(*failure.findings, *plan.report.findings),
        data={**plan.report.data, "failed_test": test},
    )
    return replace(plan, report=report), outcome


def emit_patch(patch: bytes) -> None:
    """In a pipe or a file, the patch is exact whatever the colour settings say."""
    if is_terminal(sys.stdout):
        lines = diff_lines(patch.decode(errors="surrogateescape"), wants_colour(sys.stdout))
        emit(sys.stdout, "".join(f"{line}\n" for line in lines))
    else:
        emit(sys.stdout, patch)


@contextmanager
def _stopping_like_ctrl_c() -> Iterator[None]:
    """A write that is told to stop takes itself back."""
    in_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGTERM, signal.SIGHUP) if in_main else ()
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
