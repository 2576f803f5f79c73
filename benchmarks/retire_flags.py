"""Retire each boolean flag of SGLang's `Envs` in turn, at its default, and judge the patches.

One process plans them all and writes nothing, so each file is parsed once.

    python benchmarks/retire_flags.py [--tree DIR] [--patches DIR] [--part 1/4] [NAME ...]
"""

import argparse
import ast
import gc
import time
import traceback
from collections import Counter
from pathlib import Path

from measuring import sglang
from pyflakes import checker

from migrate import api
from migrate.refactor.retire.plan import planned
from migrate.refactor.retire.request import read_request
from migrate.references.model import Model


def boolean_flags(tree):
    """Each name, with its default."""
    module = ast.parse((tree / "sglang/srt/environ.py").read_bytes())
    (envs,) = (node for node in module.body if getattr(node, "name", "") == "Envs")
    for statement in envs.body:
        call = getattr(statement, "value", None)
        if isinstance(call, ast.Call) and ast.unparse(call.func).startswith("EnvBool"):
            default = [*call.args, *(keyword.value for keyword in call.keywords)][0]
            yield statement.targets[0].id, getattr(default, "value", False) is True


def messages(path, data):
    """What pyflakes says, without lines, and less what a `noqa` answers."""
    rows = data.decode().splitlines()
    found = checker.Checker(ast.parse(data), path).messages
    return Counter(
        f"{path}: {type(one).__name__} {one.message_args[:1]}"
        for one in found
        if not ("imported but unused" in one.message and _has_noqa(rows, one.lineno))
    )


def _has_noqa(rows, line):
    end = line
    while "(" in rows[line - 1] and ")" not in rows[end - 1]:
        end += 1
    return any("noqa" in row for row in rows[line - 1 : end])


def outcome(model, name, value, patches):
    """A word for the result, and the details."""
    try:
        plan = planned(model, read_request(f"Envs.{name}.get()", repr(value)), None, force=False)
    except Exception:
        return "crashed", traceback.format_exc()
    if refusals := plan.refusals:
        return "refused", f"{refusals[0].rule} {refusals[0].place}: {refusals[0].message}"
    if patches:
        (patches / f"{name}.patch").write_bytes(api.diff(model.project, plan))
    new = Counter()
    for change in plan.changes:
        if change.after and (after := messages(change.path, change.after)):
            new += after - messages(change.path, change.before)
    if new:
        return "new pyflakes message", "; ".join(new)
    removed = [row["symbol"] for row in plan.report.data["removed"]]
    is_gone = any(symbol.endswith(f"Envs.{name}") for symbol in removed)
    details = f"{len(plan.changes)} files, {len(removed)} removals"
    return "retired" if is_gone else "folded, and still declared", details


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="default: all")
    parser.add_argument("--tree", type=Path, help="an unpacked SGLang; default: release 0.5.14")
    parser.add_argument("--patches", type=Path, help="a folder to write the patches to")
    parser.add_argument("--part", default="1/1", help="only every n-th flag, from the k-th: k/n")
    args = parser.parse_args()
    tree, (first, step) = args.tree or sglang("0.5.14"), map(int, args.part.split("/"))
    flags = [one for one in boolean_flags(tree) if not args.names or one[0] in args.names]
    model, counts = Model(api.open_project(tree)), Counter()
    gc.disable()
    for name, value in flags[first - 1 :: step]:
        start = time.process_time()
        word, details = outcome(model, name, value, args.patches)
        counts[word] += 1
        print(f"{name}={value}: {word}, {time.process_time() - start:.1f} s: {details}", flush=True)
        gc.collect(1)
    print(", ".join(f"{count} {word}" for word, count in counts.most_common()))
    return int("crashed" in counts or "new pyflakes message" in counts)


if __name__ == "__main__":
    raise SystemExit(main())
