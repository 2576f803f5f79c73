"""Time `migrate rename` on SGLang beside sed, ast-grep and rope, and on projects of two sizes.

    python benchmarks/rename_speed.py [migrate] [sed] [ast-grep] [rope] [scaling]

P is the time that one process takes to `ast.parse` the tree. migrate runs without its cache.
In "every name", migrate also changes comments and docstrings; ast-grep changes identifiers alone.
pip fetches SGLang and the other tools into the user's cache folder, and only copies are changed.
The exit status is 1 if migrate misses a target.
"""

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from measuring import HOME, MIGRATE, PARSE_ALL, commit, git, machine, measure, sglang

RELEASE = "0.5.15.post1"
OLD, NEW = "num_tokens_per_bs", "num_tokens_per_req"
OWNER = "DecodeCudaGraphRunner"
RIVALS = ("ast-grep-cli==0.51.3", "rope==1.16.0")
MAX_MIB = 1024
MAX_GROWTH = 12  # of the time, for ten times the files

SED = f"git grep -lz {OLD} | xargs -0 sed -i.old s/{OLD}/{NEW}/g"
AST_GREP_RULE = {
    "id": "rename",
    "language": "python",
    "rule": {"pattern": "$NAME", "kind": "identifier", "regex": OLD},
    "transform": {"NEW": {"replace": {"source": "$NAME", "replace": OLD, "by": NEW}}},
    "fix": "$NEW",
}
ROPE = f"""
from rope.base.project import Project
from rope.refactor.rename import Rename
project = Project(".", ropefolder=None)
(file,) = (f for f in project.get_python_files() if "class {OWNER}(" in f.read())
text = file.read()
offset = text.index("self.{OLD} =", text.index("class {OWNER}(")) + len("self.")
project.do(Rename(project, file, offset).get_changes("{NEW}", in_hierarchy=True))
"""

# Each module subclasses and calls others, and passes the name to an object of no known class.
MODULE = '''"""Stage {n}. Its max_bs is the largest batch."""

from pipeline.stage_{parent} import Stage{parent}, run_{parent}

DEFAULT_MAX_BS = {n}


class Stage{n}(Stage{parent}):
    def __init__(self, max_bs=DEFAULT_MAX_BS):
        super().__init__(max_bs=max_bs)
        self.max_bs = max_bs

    def clamp_max_bs(self, jobs):
        return [min(job, self.max_bs) for job in jobs]


def run_{n}(stage, max_bs):
    own = Stage{n}(max_bs=stage.max_bs)
    return own.clamp_max_bs([max_bs]), run_{parent}(own, max_bs=getattr(own, "max_bs"))
'''
FIRST_MODULE = """class Stage0:
    def __init__(self, max_bs):
        self.max_bs = max_bs


def run_0(stage, max_bs):
    return max_bs
"""


@dataclass(frozen=True)
class Job:
    tool: str
    task: str
    command: Callable[[], tuple]
    target: float | None = None  # as a share of P


def rival(program):
    """A program of the environment that holds the other tools."""
    folder = HOME / "-".join(RIVALS).replace("==", "-")
    if not (folder / "ready").exists():
        HOME.mkdir(parents=True, exist_ok=True)
        measure(HOME, sys.executable, "-m", "venv", folder)
        measure(HOME, folder / "bin/pip", "install", "-q", *RIVALS)
        (folder / "ready").touch()
    return folder / "bin" / program


def rename(*arguments):
    return (*MIGRATE, "rename", *arguments, "--no-cache")


def ast_grep():
    return rival("ast-grep"), "scan", "--inline-rules", json.dumps(AST_GREP_RULE), "--update-all"


JOBS = [
    Job("migrate", "every name and string", lambda: rename(OLD, NEW, "--strings"), 0.35),
    Job("sed", "every name and string", lambda: ("sh", "-c", SED)),
    Job("migrate", "every name", lambda: rename(OLD, NEW), 0.35),
    Job("ast-grep", "every name", ast_grep),
    Job("migrate", "one attribute", lambda: rename(f"{OWNER}.{OLD}", NEW)),
    Job("rope", "one attribute", lambda: (rival("python"), "-c", ROPE)),
    Job("migrate", "a clean --check", lambda: rename("tokens_per_seat", "width", "--check"), 0.08),
]


def best_of(repeats, root, command):
    """The quickest run, each from the committed files. The last run's change stays."""
    costs = []
    for _ in range(repeats):
        git(root, "checkout", "-q", ".")
        git(root, "clean", "-qfdx")
        costs.append(measure(root, *command))
    return min(costs)


def count(files, word):
    return sum(file.read_bytes().count(word.encode()) for file in files)


def compare(root, tools, repeats):
    """Print a row for each job, and yield the targets that are missed."""
    files = list(root.rglob("*.py"))
    lines, before = count(files, "\n"), count(files, OLD)
    if not before:
        sys.exit(f"This tree does not hold {OLD}. Give SGLang {RELEASE}.")
    commit(root)
    yardstick = best_of(repeats, root, PARSE_ALL).seconds
    print(f"{len(files):,} files, {lines:,} lines, {before} places; P = {yardstick:.1f} s\n")
    print("| task | tool | places changed | seconds | share of P | CPU seconds | peak MiB |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for job in (job for job in JOBS if job.tool in tools):
        cost = best_of(1 if job.tool == "rope" else repeats, root, job.command())
        share = cost.seconds / yardstick
        print(
            f"| {job.task} | {job.tool} | {before - count(files, OLD)} | {cost.seconds:.2f} "
            f"| {share:.3f} | {cost.cpu_seconds:.2f} | {cost.peak_mib:.0f} |",
            flush=True,
        )
        if job.target and (share > job.target or cost.peak_mib > MAX_MIB):
            yield f"{job.task}, in {job.target} P and {MAX_MIB} MiB"


def write_pipeline(root, size):
    """A project in which every file has to change."""
    (root / "pipeline").mkdir(parents=True)
    (root / "pipeline/__init__.py").touch()
    for n in range(size):
        text = MODULE.format(n=n, parent=(n - 1) // 8) if n else FIRST_MODULE
        (root / f"pipeline/stage_{n}.py").write_text(text)
    commit(root)


def scale(scratch, smaller, repeats):
    """Print a row for each size, and yield the target if it is missed."""
    print("\n| files, all changed | places changed | seconds | CPU seconds | peak MiB |")
    print("|--:|--:|--:|--:|--:|")
    seconds = []
    for size in (smaller, 10 * smaller):
        write_pipeline(root := scratch / str(size), size)
        cost = best_of(repeats, root, rename("max_bs", "max_reqs"))
        files = list(root.rglob("*.py"))
        if count(files, "max_bs") or count(files, "MAX_BS"):
            sys.exit("The rename left old names behind.")
        print(
            f"| {size:,} | {count(files, 'max_reqs') + count(files, 'MAX_REQS'):,} "
            f"| {cost.seconds:.2f} | {cost.cpu_seconds:.2f} | {cost.peak_mib:.0f} |",
            flush=True,
        )
        seconds.append(cost.seconds)
    growth = seconds[1] / seconds[0]
    print(f"\nTen times the files took {growth:.1f} times as long.")
    if growth > MAX_GROWTH:
        yield f"ten times the files in at most {MAX_GROWTH} times the time"


def main():
    known = [*dict.fromkeys(job.tool for job in JOBS), "scaling"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help="what to run; all by default")
    parser.add_argument("--tree", type=Path, help=f"SGLang {RELEASE}, unpacked")
    parser.add_argument(
        "--repeats", type=int, default=3, help="the best run counts; rope runs once"
    )
    parser.add_argument("--files", type=int, default=200, help="the smaller size for scaling")
    arguments = parser.parse_args()
    parts = set(arguments.parts or known)
    if unknown := parts.difference(known):
        parser.error(f"{', '.join(unknown)}: choose from {', '.join(known)}")
    if arguments.tree and not arguments.tree.is_dir():
        parser.error(f"--tree {arguments.tree}: no such folder")
    print(machine())
    missed = []
    with tempfile.TemporaryDirectory() as scratch:
        if parts - {"scaling"}:
            source, root = arguments.tree or sglang(RELEASE), Path(scratch, "sglang")
            shutil.copytree(source, root, ignore=shutil.ignore_patterns(".git", ".migrate"))
            missed += compare(root, parts, arguments.repeats)
        if "scaling" in parts:
            missed += scale(Path(scratch), arguments.files, arguments.repeats)
    for target in missed:
        print(f"Missed: {target}.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
