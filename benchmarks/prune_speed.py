"""Time `migrate prune-dead` on SGLang beside vulture.

    python benchmarks/prune_speed.py [targeted] [cold] [warm] [added] [since] [edited] [vulture]

P is the time that one process takes to `ast.parse` the tree. pip fetches SGLang and vulture into
the user's cache folder, and only a copy is changed. The exit status is 1 if a target is missed.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from measuring import HOME, MIGRATE, PARSE_ALL, commit, git, machine, measure, sglang

RELEASE = "0.5.13"
VULTURE = "vulture==2.14"
METHOD = "EagleDraftExtendInput.prepare_extend_after_decode"
EDITED = "sglang/srt/managers/schedule_batch.py"
SWEEP = (*MIGRATE, "prune-dead", "--check")
MAX_MIB = 1024


def targeted(root):
    return measure(root, *MIGRATE, "prune-dead", METHOD, "--no-cache")


def cold(root):
    return measure(root, *SWEEP, "--no-cache", status=1)


def warm(root):
    measure(root, *SWEEP, status=1)
    return measure(root, *SWEEP, status=1)


def after_appending(root, text, *options):
    measure(root, *SWEEP, status=1)
    with (root / EDITED).open("a") as file:
        file.write(f"\n\n{text}\n")
    return measure(root, *SWEEP, *options, status=1)


def added(root):
    return after_appending(root, "def _added():\n    return 0")


def since(root):
    return after_appending(root, "def _added():\n    return 0", "--since", "HEAD")


def edited(root):
    return after_appending(root, "def _added(batch):\n    return ScheduleBatch.copy(batch)")


def vulture(root):
    folder = HOME / VULTURE
    if not folder.exists():
        measure(HOME, sys.executable, "-m", "pip", "install", "--target", folder, VULTURE)
    start = f"import sys; sys.path[0] = {str(folder)!r}; from vulture.core import main; main()"
    return measure(root, sys.executable, "-Wignore", "-c", start, ".", status=3)


JOBS = {  # what is timed, and its target as a share of P
    "targeted": (targeted, "one method with its cascade, no cache", 0.5),
    "cold": (cold, "sweep, no cache", 2.5),
    "warm": (warm, "sweep, nothing changed", 0.15),
    "added": (added, "sweep, after an edit that no proof sees", 0.6),
    "since": (since, "`--since`, after the same edit", 0.6),
    "edited": (edited, "sweep, after any other edit", 0.6),
    "vulture": (vulture, VULTURE, None),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    names = parser.parse_args().jobs or list(JOBS)
    if unknown := set(names) - set(JOBS):
        parser.error(f"no such job: {', '.join(sorted(unknown))}")
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        root = shutil.copytree(sglang(RELEASE), Path(scratch, "project"))
        commit(root)
        os.environ["XDG_CACHE_HOME"] = str(Path(scratch, "cache"))
        unit = min(measure(root, *PARSE_ALL) for _ in range(2)).seconds
        print(f"SGLang {RELEASE}; {machine()}; P = {unit:.1f} s\n")
        print("| job | seconds | P | target | CPU seconds | MiB |\n|---|---|---|---|---|---|")
        for name in names:
            job, title, target = JOBS[name]
            cost = job(root)
            git(root, "checkout", "-q", ".")
            share = cost.seconds / unit
            missed |= target is not None and (share > target or cost.peak_mib > MAX_MIB)
            figures = f"{cost.seconds:.1f} | {share:.2f} | {target or ''} | {cost.cpu_seconds:.1f}"
            print(f"| {title} | {figures} | {cost.peak_mib:.0f} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
