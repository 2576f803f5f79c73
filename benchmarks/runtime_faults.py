"""Plant faults in the attention kernels, and see that `python -m runtime check` finds each.

    python benchmarks/runtime_faults.py [OPTIONS FOR check]

It needs a GPU, and works on copies. It exits 1 if a fault is missed.
"""

import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

RUNTIME = Path(__file__).resolve().parents[1] / "runtime"
# Each fault: a file in kernels/attention, its right text and its wrong text.
FAULTS = {
    "prefill sees one position too many": (
        "prefill.py",
        "<= first_position + own // GROUP",
        "<= first_position + own // GROUP + 1",
    ),
    "prefill cuts its splits elsewhere, which changes only the rounding": (
        "prefill.py",
        "start % SPLIT.value == 0",
        "start % SPLIT.value == 256",
    ),
    "decode leaves out its last split": (
        "decode.py",
        "splits < num_splits",
        "splits < num_splits - 1",
    ),
}


def check_with(fault: tuple[str, str, str]) -> tuple[bool, str]:
    """Whether `check` failed as it should, and its last words."""
    name, right, wrong = fault
    with tempfile.TemporaryDirectory() as folder:
        file = shutil.copytree(RUNTIME, Path(folder, "runtime")) / "kernels/attention" / name
        source = file.read_text("utf-8")
        if source.count(right) != 1:
            sys.exit(f"{name} no longer holds {right!r} exactly once. Update the fault.")
        file.write_text(source.replace(right, wrong), "utf-8")
        command = [
            sys.executable,
            "-m",
            "runtime",
            "check",
            "--device",
            "cuda",
            "--method",
            "plain",
        ]
        done = subprocess.run(command + sys.argv[1:], cwd=folder, capture_output=True, text=True)
    verdict = (done.stdout or done.stderr).strip().rpartition("\n")[2]
    return done.returncode == 1 and verdict.startswith("failed: "), verdict


def main() -> int:
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(check_with, FAULTS.values()))
    for title, (found, verdict) in zip(FAULTS, results, strict=True):
        print(f"{'found' if found else 'MISSED'}: {title} ({verdict})")
    return 0 if all(found for found, _ in results) else 1


if __name__ == "__main__":
    sys.exit(main())
