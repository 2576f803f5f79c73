"""Judge `migrate prune-dead` by the test suites of real projects.

Each suite runs under coverage. No function that ran may be called dead, and after the removal
the same tests must pass. The projects come from PyPI, and only copies of them are changed.

    python benchmarks/prune_soundness.py [--include fields,parameters,modules] [NAME ...]
"""

import argparse
import ast
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from suites import Suite, interpreter, passed, run, source

SUITES = {
    "django-filter": Suite("24.3", ("runtests.py",)),
    "fastapi-users": Suite("14.0.0"),
    "flask": Suite("3.1.0"),
    "click": Suite("8.1.8"),
    "marshmallow": Suite("3.23.1"),
    "jinja2": Suite("3.1.6"),
    "sqlparse": Suite("0.5.3"),
    "h11": Suite("0.16.0"),
}
INCLUDED = {
    "fields": ("field", "attribute", "class attribute"),
    "parameters": ("parameter",),
    "modules": ("module",),
}


def functions_that_ran(root, suite, scratch):
    """How many tests pass, and the path and `def` line of each function that was entered."""
    coverage = (interpreter(), "-m", "coverage")
    options = (f"--rcfile={os.devnull}", f"--data-file={scratch}/coverage")
    tests = passed(run(root, *coverage, "run", *options, "--source=.", *suite.command, check=False))
    run(root, *coverage, "json", *options, "-i", "-o", scratch / "coverage.json")
    ran = set()
    for path, record in json.loads((scratch / "coverage.json").read_text())["files"].items():
        if not (root / path).is_file():  # imported from a zip file
            continue
        executed = set(record["executed_lines"])
        for node in ast.walk(ast.parse((root / path).read_bytes())):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                # The `def` line runs on import, so a body on that line proves nothing.
                first = max(node.body[0].lineno, node.lineno + 1)
                body = range(first, node.end_lineno + 1)
                on_header = node.body[0].col_offset > node.col_offset + 4
                if not on_header and not executed.isdisjoint(body):
                    ran.add((path, node.lineno))
    return tests, ran


def within(root, removed):
    """The path and `def` line of each function that a removal holds."""
    tree = ast.parse((root / removed["path"]).read_bytes())
    kinds = ast.FunctionDef | ast.AsyncFunctionDef
    for node in ast.walk(tree):
        is_removed = removed["kind"] == "module" or (
            getattr(node, "lineno", 0) == removed["line"]
            and removed["symbol"].endswith(getattr(node, "name", None) or " ")
            and removed["kind"] != "parameter"
        )
        if isinstance(node, kinds | ast.ClassDef) and is_removed:
            yield from ((removed["path"], n.lineno) for n in ast.walk(node) if isinstance(n, kinds))


def judge(name, suite, include):
    with tempfile.TemporaryDirectory() as folder:
        scratch, root = Path(folder), Path(folder, "project")
        original = source(name, suite.release)
        shutil.copytree(original, root)
        before, ran = functions_that_ran(root, suite, scratch)
        options = ("--api", "none", "--format", "json", "--no-cache", "--python", interpreter())
        options += ("--include", include) if include else ()
        prune = (sys.executable, "-P", "-m", "migrate", "prune-dead", "--root", root, *options)
        removed = json.loads(run(scratch, *prune).stdout)["removed"]
        after = passed(run(root, interpreter(), *suite.command, check=False))
    wrong = [item["symbol"] for item in removed if not ran.isdisjoint(within(original, item))]
    counts = [sum(item["kind"] in kinds for item in removed) for kinds in INCLUDED.values()]
    cells = (f"{name} {suite.release}", len(ran), len(removed), *counts, len(wrong), before, after)
    print("|", " | ".join(map(str, cells)), "|", *wrong, flush=True)
    return before > 0 and before == after and not wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SUITES))
    parser.add_argument("--include", metavar="KINDS", help="as for `migrate prune-dead`")
    arguments = parser.parse_args()
    names = arguments.names or list(SUITES)
    if unknown := set(names) - set(SUITES):
        parser.error(f"no such project: {', '.join(sorted(unknown))}")
    columns = ["project", "functions that ran", "removed", *INCLUDED, "ran and removed"]
    print("|", " | ".join([*columns, "tests before", "after"]), "|")
    print("|---" * (len(columns) + 2) + "|")
    verdicts = [judge(name, SUITES[name], arguments.include) for name in names]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
