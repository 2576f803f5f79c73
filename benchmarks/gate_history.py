"""The gate on real commits that claim to be refactors, against the labels in gate_history.toml.

    python benchmarks/gate_history.py tornado=PATH scrapy=PATH sphinx=PATH pydantic=PATH

Each PATH is a full clone; it is only read. `--python` names an environment that has the projects'
dependencies, since the gate is more careful about a library that it cannot read.
"""

import argparse
import json
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path


def judge(clone: str, commit: str, python: str | None) -> dict:
    command = [sys.executable, "-m", "migrate", "verify", f"{commit}^", "--head", commit]
    command += ["--root", clone, "--allow-api-break", "--format", "json"]
    command += ["--python", python] if python else []
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode not in (0, 1) or not done.stdout:
        sys.exit(f"{commit}: {done.stderr}")
    return json.loads(done.stdout)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", metavar="NAME=PATH")
    parser.add_argument("--python")
    parser.add_argument("--label", help="only the commits with this label")
    parser.add_argument("--later", action="store_true", help="the later draw of commits")
    args = parser.parse_args()
    labels = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    labels = labels["later"] if args.later else labels
    total, passed = Counter(), Counter()
    for name, clone in (entry.split("=", 1) for entry in args.clones):
        for commit, (label, about) in labels.get(name, {}).items():
            if args.label not in (None, label):
                continue
            residual = judge(clone, commit, args.python)["residual"]
            verdict = "fail" if residual else "pass"
            total[label] += 1
            passed[label] += not residual
            print(f"{verdict}  {label:8}{name} {commit}  {about}", flush=True)
            for left in residual[:4] if label == "pure" else ():
                print(f"        {left['path']}:{left['line']}: {left['reason']}")
    for label in sorted(total):
        print(f"{label}: {passed[label]} of {total[label]} pass")
    return int(passed["changes"] > 0 or passed["pure"] < 0.8 * total["pure"])


if __name__ == "__main__":
    sys.exit(main())
