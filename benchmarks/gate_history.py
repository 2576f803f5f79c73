"""The gate on real commits that claim to be refactors, against the labels in gate_history.toml.

    python benchmarks/gate_history.py DRAW NAME=PATH ... [--python PATH]
    python benchmarks/gate_history.py --draw 18 NAME=PATH ...     commits to label

DRAW is a table of the labels' file. Each PATH is a full clone, and is only read.
"""

import argparse
import ast
import random
import re
import statistics
import subprocess
import sys
import tomllib
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from migrate import api

CLAIM = re.compile(r"(?i)\b(renam|mov(e|ing)\b|unused|dead code|extract|inlin(e|ing)|factor out)")
MAX_LINES = 100


def git(clone: str, *words: str) -> bytes:
    return subprocess.run(["git", "-C", clone, *words], capture_output=True).stdout


def parses(clone: str, commit: str, paths: list[str]) -> bool:
    try:
        for path in paths:
            ast.parse(git(clone, "show", f"{commit}^:{path}"))
            ast.parse(git(clone, "show", f"{commit}:{path}"))
    except SyntaxError:
        return False
    return True


def drawn(clone: str) -> Iterator[tuple[str, str]]:
    """In random order: small commits since 2016 that claim a refactor, and change Python 3."""
    options = "--no-merges", "--since=2016-01-01", "--abbrev=12", "--format=%h %s"
    log = git(clone, "log", *options).decode(errors="replace").splitlines()
    claims = [line.split(" ", 1) for line in log if CLAIM.search(line)]
    for commit, subject in random.Random(0).sample(claims, len(claims)):
        stat = git(clone, "diff", "--numstat", f"{commit}^", commit).decode().splitlines()
        lines = sum(int(count) for row in stat for count in row.split()[:2] if count.isdigit())
        paths = git(clone, "diff", "--name-only", f"{commit}^", commit).decode().splitlines()
        python = [path for path in paths if path.endswith(".py")]
        if python and lines <= MAX_LINES and parses(clone, commit, python):
            yield commit, subject


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="+", metavar="[DRAW] NAME=PATH")
    parser.add_argument("--python", help="the environment whose libraries the gate may read")
    parser.add_argument("--draw", type=int, metavar="N", help="list N commits of each clone")
    args = parser.parse_args()
    clones = dict(word.split("=", 1) for word in args.words if "=" in word)
    if args.draw:
        for name, clone in clones.items():
            for commit, subject in islice(drawn(clone), args.draw):
                print(name, commit, subject)
        return 0
    labels = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))[args.words[0]]
    total, passed, shares = Counter(), Counter(), []
    for name, clone in clones.items():
        for commit, (label, about, *mixed) in labels[name].items():
            data = api.verify(
                clone, f"{commit}^", head=commit, allow_api_break=True, python=args.python
            ).data
            residual, size = data["residual"], f"{data['lines_to_read']}/{data['changed_lines']}"
            total[label] += 1
            passed[label] += not residual
            if mixed and data["changed_lines"]:  # files that only change their names have none
                shares.append(data["lines_to_read"] / data["changed_lines"])
            verdict = "fail" if residual else "pass"
            print(f"{verdict}  {label:8}{size:10}{name} {commit}  {about}", flush=True)
            for left in residual[:4] if label == "pure" else ():
                print(f"        {left['path']}:{left['line']}: {left['reason']}")
    for label in sorted(total):
        print(f"{label}: {passed[label]} of {total[label]} pass")
    if shares:
        median = statistics.median(shares)
        print(f"mixed: {len(shares)}, with a median of {median:.0%} of their lines to read")
    return int(passed["changes"] > 0 or passed["pure"] < 0.85 * total["pure"])


if __name__ == "__main__":
    sys.exit(main())
