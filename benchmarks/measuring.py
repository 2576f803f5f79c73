"""What the benchmarks of speed share: SGLang's releases, a stopwatch, and the yardstick P."""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path

HOME = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "migrate-benchmarks"
MIGRATE = (sys.executable, "-m", "migrate")
PARSE_ALL = (
    sys.executable,
    "-Wignore",
    "-c",
    "import ast, gc, pathlib\n"
    "gc.disable()\n"
    "for path in pathlib.Path().rglob('*.py'): ast.parse(path.read_bytes())",
)


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mib: float  # of the largest process


def measure(folder, *command, status=0):
    """Run a command, and stop the benchmark unless it ends with `status`."""
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        _, ending, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(ending)
        if child.returncode != status:
            output.seek(0)
            said = output.read().decode(errors="replace")[-2000:]
            sys.exit(f"{' '.join(map(str, command))} exited {child.returncode}:\n{said}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 2**20)


def machine():
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return f"{platform.machine()}, {cores} cores, Python {platform.python_version()}"


def sglang(version):
    """The folder of an unpacked release, which pip fetches the first time."""
    folder = HOME / f"sglang-{version}"
    if not folder.exists():
        HOME.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=HOME) as scratch:
            wanted = ("--no-deps", "--only-binary=:all:", f"sglang=={version}")
            built_for = ("--python-version=3.12", "--platform=manylinux_2_34_x86_64")
            measure(scratch, sys.executable, "-m", "pip", "download", *wanted, *built_for)
            (wheel,) = Path(scratch).iterdir()
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(tree := Path(scratch, "tree"))
            shutil.rmtree(next(tree.glob("*.dist-info")))
            tree.rename(folder)
    return folder


def git(folder, *arguments):
    settings = ("user.name=benchmark", "user.email=benchmark@example.com", "commit.gpgsign=false")
    options = [part for setting in (*settings, "gc.auto=0") for part in ("-c", setting)]
    measure(folder, "git", *options, *arguments)


def commit(folder):
    """Make a folder a repository, so that `git checkout .` takes back a change."""
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--no-verify", "-m", "Before")
