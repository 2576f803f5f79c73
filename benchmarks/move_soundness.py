"""Judge `migrate move` by seeded random moves in real libraries.

Eight in ten move a top-level definition, to a new module or to another one of the library. One
moves a module to another package, and one pulls a method up. After each move that is not refused,
every module must import when it is the first to be imported, the same tests must pass, and the
gate must pass. A refused move is tried again in the ways that its refusal names.

    python benchmarks/move_soundness.py [--moves N] [--seed N] [--quick] [NAME ...]
"""

import argparse
import random
import re
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from ruff.__main__ import find_ruff_bin
from suites import PYTEST, Suite, interpreter, passed, run, source

from migrate import api
from migrate.infer.values import Class
from migrate.references.model import Model

QUICK = (*PYTEST, "-x", "--assert=plain", "-p", "no:anyio", "-p", "no:asyncio", "-p", "no:mock")
SUITES = {
    "click": Suite("8.1.8", QUICK),
    "mistune": Suite("3.0.2", QUICK),
    "tinydb": Suite("4.8.2", QUICK),
    "tomlkit": Suite("0.13.2", (*QUICK, "--ignore=tests/test_toml_spec_tests.py")),
    "voluptuous": Suite("0.15.2", QUICK),
    "wsproto": Suite("1.2.0", QUICK),
}
# Each module is imported by a process of its own, forked before anything of the library is.
IMPORT_EACH = """
import compileall, dataclasses, enum, importlib, inspect, os, py_compile, re, sys, typing
for path in sys.argv.pop(1).split(","):
    mode = py_compile.PycInvalidationMode.CHECKED_HASH
    compileall.compile_file(path, force=True, quiet=2, invalidation_mode=mode)
for name in sys.argv[1:]:
    if not os.fork():
        try:
            importlib.import_module(name)
        except BaseException:
            print(name, flush=True)
        os._exit(0)
    os.wait()
"""
MORE = "Move these too: "


def own_files(model, name):
    return [
        path
        for path in model.tree.python_paths()
        if re.match(rf"(src/)?{name}/(?!tests/).*\.py$", path) and "__main__" not in path
    ]


def random_moves(model, name, seed, unimportable):
    """Endless pairs of a SYMBOL and a DEST, among the modules that can be imported here."""
    choose = random.Random(f"{seed} {name}")
    paths = [path for path in own_files(model, name) if Path(path).stem not in unimportable]
    files = model.files.load(paths)
    definitions = [
        (file.path, defined)
        for file in files
        for defined, bindings in file.scopes[0].bindings.items()
        if not defined.startswith("__") and any(one.kind != "import" for one in bindings)
    ]
    methods = [
        (model.describe(cls.member(method)), model.describe(base.file.symbol(base.scope)))
        for cls in (Class(file, scope) for file in files for scope in file.classes)
        for base in model.hierarchy.ancestry(cls).classes[1:2]
        for method, bindings in cls.body.bindings.items()
        if bindings[0].kind == "function" and not base.defines(method) and "__" not in method
        if cls.file.around(cls.scope, "function") is None
    ]
    modules = [path for path in paths if not path.endswith("__init__.py")]
    while True:
        kind = choose.random()
        path, defined = choose.choice(definitions)
        if kind < 0.1:
            yield choose.choice(modules), f"{name}.parts"
        elif kind < 0.2 and methods:
            yield choose.choice(methods)
        elif kind < 0.6:
            yield f"{path}:{defined}", f"{name}.{choose.choice(['split', 'parts.split'])}"
        else:
            yield f"{path}:{defined}", choose.choice([one for one in modules if one != path])


class Trial:
    def __init__(self, root, name, is_quick):
        self.root, self.name, self.is_quick, self.python = root, name, is_quick, interpreter()
        if (build := root / "setup.py").exists():  # one that lists its packages needs the new one
            listed = f"packages=['{name}'"
            build.write_text(build.read_text().replace(listed, f"{listed}, '{name}.parts'"))
        for command in ("init -q", "add -A", "-c user.name=a -c user.email=a@b.c commit -qm base"):
            run(root, "git", *command.split())
        (root / ".git/info/exclude").write_text("__pycache__\n")
        self.project = self.open()
        self.unimportable = self.failing_imports(self.project.tree.python_paths())
        self.passing, self.stale, self.untidy = self.passing_tests(), (), 0

    def open(self):
        return api.open_project(self.root, python=str(self.python))

    def failing_imports(self, changed):
        """The changed files are compiled first, so that no process has to do that again."""
        model = Model(self.open())
        names = map(model.modules.name, own_files(model, self.name))
        failing = run(
            self.root, self.python, "-c", IMPORT_EACH, ",".join(changed), *names
        ).stdout.split()
        return {name.rpartition(".")[2] for name in failing}

    def passing_tests(self):
        command = SUITES[self.name].command
        return 1 if self.is_quick else passed(run(self.root, self.python, *command, check=False))

    def linted(self, paths):
        """The files in which ruff finds unsorted, unused or missing imports."""
        present = [path for path in paths if path.endswith(".py") and (self.root / path).exists()]
        command = (find_ruff_bin(), "check", "-qn", "--no-fix", "--select=I,F401,F811,F821")
        done = run(self.root, *command, "--output-format=concise", *present, check=False)
        return {line.partition(":")[0] for line in done.stdout.splitlines()}.intersection(present)

    def outcome(self, symbols, destination, **options):
        """ "moved", the rule of a refusal, or what broke; and the refusal's way out."""
        plan = api.plan_move(self.project, symbols, destination, **options)
        if plan.refusals:
            return plan.refusals[0].rule, plan.refusals[0].way_out
        was_untidy = self.linted(plan.paths)
        clean = {one.path for one in plan.changes if (one.moved_from or one.path) not in was_untidy}
        api.apply(self.project, plan)
        try:
            if untidy := self.linted(clean):
                print(f"  ruff objects to {untidy} after {symbols} {destination}", file=sys.stderr)
            self.untidy += bool(untidy)
            return self.fault(plan.paths) or "moved", ""
        finally:
            api.undo(self.root)

    def fault(self, paths):
        changed, self.stale = {*paths, *self.stale}, paths
        if self.failing_imports(changed) - self.unimportable:
            return "BROKE an import"
        if self.passing_tests() != self.passing:
            return "BROKE the tests"
        report = api.verify(self.root, "HEAD", python=str(self.python), allow_api_break=True)
        errors = [one for one in report.findings if one.level == "error"]
        return errors and f"BROKE the gate: {errors[0].place}: {errors[0].message}"


def judge(name, given):
    first, then = Counter(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        root = shutil.copytree(source(name, SUITES[name].release), Path(folder, "project"))
        trial = Trial(root, name, given.quick)
        assert trial.passing, f"no test of {name} passes"
        moves = random_moves(Model(trial.project), name, given.seed, trial.unimportable)
        for _, (symbol, destination) in zip(range(given.moves), moves, strict=False):
            fate, way_out = trial.outcome([symbol], destination)
            first[fate.partition(":")[0]] += 1
            more = way_out.partition(MORE)[2].split()
            if "--local-imports" in way_out:
                fate, _ = trial.outcome([symbol], destination, local_imports=True)
            if more and fate != "moved" and not fate.startswith("BROKE"):
                fate, _ = trial.outcome([symbol, *more], destination, local_imports=True)
            then[fate.partition(":")[0]] += 1
            if fate != "moved":
                print(f"  move {symbol} {destination}: {fate}", file=sys.stderr, flush=True)
    print(
        f"{name}, {trial.passing} tests: {dict(first)}; with the way out: {dict(then)}", flush=True
    )
    print(f"  {trial.untidy} left a file that was clean with something for ruff", flush=True)
    return first, then


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SUITES))
    parser.add_argument("--moves", type=int, default=50, help="in each library")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="leave the libraries' tests out")
    given = parser.parse_args()
    if unknown := set(given.names) - set(SUITES):
        parser.error(f"no such library: {', '.join(sorted(unknown))}")
    first, then = (
        sum(one, Counter())
        for one in zip(*(judge(n, given) for n in given.names or SUITES), strict=True)
    )
    print("| outcome | as asked | with the way out |\n|---|--:|--:|")
    for fate, _ in (first + then).most_common():
        print(f"| {fate} | {first[fate]} | {then[fate]} |")
    return int(any(fate.startswith("BROKE") for fate in first + then))


if __name__ == "__main__":
    sys.exit(main())
