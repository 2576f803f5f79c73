"""Runs one command in a fresh copy of one tree, with the probe in each of its Python processes."""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

from migrate.errors import MigrateError
from migrate.findings import Place
from migrate.workspace.git import environment_outside_hook
from migrate.workspace.scratch import Scratch
from migrate.workspace.tree import Tree

from .probe import orders

Side = Literal["base", "change"]

RESULTS = "MIGRATE_RESULTS"  # tells the command where the run's results are kept
NOWHERE = Place(".")  # for a finding that no file can be blamed for

_STDERR_BYTES = 1 << 14
_STDERR_LINES = 8
_FRAME = re.compile(r'^[ |]*File "(.+)", line (\d+)', re.MULTILINE)
_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")


@dataclass(frozen=True)
class Run:
    """A finished command. Its copy of the tree is gone."""

    side: Side
    tree: Tree
    command: str
    status: int
    copy: Path
    results: Path

    @property
    def stdout(self) -> Path:
        return self.results / "stdout"

    @property
    def probed(self) -> bool:
        """Whether any Python process loaded the probe."""
        return (self.results / orders.STARTED).exists()

    @property
    def ending(self) -> str:
        return f"dies of signal {-self.status}" if self.status < 0 else f"exits {self.status}"

    def readable(self, output: bytes) -> str:
        """Output as text, with paths from the root."""
        return output.decode(errors="backslashreplace").replace(f"{self.copy}{os.sep}", "")

    def last_errors(self) -> str:
        """The end of stderr, indented to follow a message."""
        lines = self._stderr().strip().splitlines()[-_STDERR_LINES:]
        return "".join(f"\n    {line}" for line in lines)

    def place(self) -> Place:
        """The project's last line in a traceback, else a file that the command names."""
        for path, line in reversed(_FRAME.findall(self._stderr()) if self.status else []):
            if (relative := os.path.normpath(path)) in self.tree.modes:
                return Place(relative, int(line))
        for word in re.split(r"""[\s'";&|<>]+""", self.command):
            module = word.replace(".", "/")
            for path in (os.path.normpath(word), f"{module}.py", f"{module}/__main__.py"):
                if path in self.tree.modes:
                    return Place(path)
        return NOWHERE

    def _stderr(self) -> str:
        with (self.results / "stderr").open("rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _STDERR_BYTES))
            return self.readable(file.read())


class Runner:
    def __init__(self, scratch: Scratch, base: Tree, head: Tree, timeout: float) -> None:
        self._scratch = scratch
        self._trees: dict[Side, Tree] = {"base": base, "change": head}
        self._timeout = timeout
        self._root = head.root
        self._files = {*base.modes, *head.modes}
        self._folders = {  # of code; one of data may hold ignored files, which no copy has
            str(folder)
            for tree in (base, head)
            for path in tree.python_paths()
            for folder in PurePosixPath(path).parents
        }

    def run(
        self, side: Side, command: str, *, trace: bool = False, watched_line: str | None = None
    ) -> Run:
        tree, results = self._trees[side], self._scratch.new_folder()
        with self._scratch.copy_of(tree) as copy:
            probe_orders = orders.Orders(
                root=str(self._root.resolve()),
                copy=str(copy),
                results=str(results),
                absent=sorted(self._files - tree.modes.keys()),
                packages=dict(_packages(tree)),
                trace=trace,
                watched_line=watched_line,
            )
            with self._scratch.create(results / "orders") as file:
                file.write(json.dumps(probe_orders._asdict()).encode())
            status = self._execute(command, copy, results)
        run = Run(side, tree, command, status or 0, copy, results)
        if status is None:
            raise MigrateError(
                f"`{command}` was still running in the {side} after {self._timeout:g} seconds. "
                f"Give it less to do, or raise --timeout.{run.last_errors()}"
            )
        return run

    def _execute(self, command: str, copy: Path, results: Path) -> int | None:
        """The exit status, or None if time ran out. No process of its group outlives the call."""
        # `PYTHONPATH=src python ...` would otherwise drop the probe.
        script = re.sub(
            r"""(?:^|(?<=[\s;&|('"]))PYTHONPATH=""",
            lambda _: f"PYTHONPATH=${{MIGRATE_STARTUP}}{os.pathsep}",
            self._pointed_at(copy, command),
        )
        with (
            self._scratch.create(results / "stdout") as stdout,
            self._scratch.create(results / "stderr") as stderr,
            subprocess.Popen(
                script,
                shell=True,
                cwd=copy,
                env=self._environment(copy, results),
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            ) as process,
        ):
            try:
                return process.wait(self._timeout)
            except subprocess.TimeoutExpired:
                return None
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)

    def _environment(self, copy: Path, results: Path) -> dict[str, str]:
        inherited = {
            name: self._pointed_at(copy, value) if name in ("PATH", "PYTHONPATH") else value
            for name, value in environment_outside_hook().items()
        }
        search_path = [orders.STARTUP_FOLDER, *filter(None, [inherited.get("PYTHONPATH")])]
        return inherited | {
            "PWD": str(copy),
            "PYTHONPATH": os.pathsep.join(search_path),
            "PYTHONHASHSEED": "0",
            # The copies share a path, so bytecode that outlived one could pass for the next's.
            "PYTHONPYCACHEPREFIX": "",
            "MIGRATE_STARTUP": orders.STARTUP_FOLDER,
            orders.VARIABLE: str(results / "orders"),
            RESULTS: str(results),
        }

    def _pointed_at(self, copy: Path, text: str) -> str:
        """`text`, with absolute paths of the project's own files leading into the copy."""

        def redirect(match: re.Match[str]) -> str:
            rest = match["rest"] or ""
            path = os.path.normpath(f".{rest}")
            return f"{copy}{rest}" if path in self._files or path in self._folders else match[0]

        roots = "|".join(re.escape(str(root)) for root in (self._root, self._root.resolve()))
        return re.sub(
            rf"""(?<![\w./-])(?:{roots})(?P<rest>/[^\s:;'"&|<>)]*)?(?![\w.-])""", redirect, text
        )


def _packages(tree: Tree) -> Iterator[tuple[str, str]]:
    """The top-level packages that an install of the tree would give, each with its folder."""
    projects = {"."} | {
        str(file.parent)
        for file in (PurePosixPath(path) for path in tree.modes if path.endswith(_BUILD_FILES))
        if file.name in _BUILD_FILES and len(file.parts) <= 3 and "test" not in str(file.parent)
    }
    sources = {str(PurePosixPath(project, "src")) for project in projects}
    for file in (PurePosixPath(path) for path in tree.modes if path.endswith(".py")):
        holder = str(file.parent.parent)
        if file.name != "__init__.py":
            if str(file.parent) in sources:
                yield file.stem, str(file.parent)
        elif file.parent.name and (holder in projects or holder in sources):
            yield file.parent.name, holder
