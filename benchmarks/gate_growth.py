"""How the gate's CPU time grows with a project in which a rename changes every file.

python benchmarks/gate_growth.py [--files 150] [--repeats 3]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measuring import MIGRATE, machine, measure
from rename_speed import write_pipeline

MAX_GROWTH = 10
GATE = ("verify", "HEAD", "--strings", "--allow-api-break", "--no-cache")


def cpu_seconds(root: Path, size: int, repeats: int) -> float:
    write_pipeline(root, size)
    for file in root.rglob("*.py"):
        text = file.read_text().replace("max_bs", "max_reqs")
        file.write_text(text.replace("MAX_BS", "MAX_REQS"))
    return min(measure(root, *MIGRATE, *GATE).cpu_seconds for _ in range(repeats))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=150, help="the smaller size")
    parser.add_argument("--repeats", type=int, default=3, help="the best run counts")
    args, seconds = parser.parse_args(), []
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        for size in (args.files, 10 * args.files):
            seconds.append(cpu_seconds(Path(scratch, str(size)), size, args.repeats))
            print(f"{size:,} files: {seconds[-1]:.1f} CPU seconds")
    growth = seconds[1] / seconds[0]
    print(f"Ten times the files took {growth:.1f} times the CPU.")
    return int(growth > MAX_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
