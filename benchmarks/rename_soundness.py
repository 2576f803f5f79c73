"""Judge `migrate rename` by the test suites of real projects.

Every name that a project defines is renamed, each by a plan of its own. The edits of all plans that
were neither refused nor warned of are made together, and the same tests must pass. If they do not,
halving finds the renames that are to blame.

    python benchmarks/rename_soundness.py [--by name|symbol] [--seed N] [NAME ...]
"""

import argparse
import random
import re
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import closing
from itertools import islice
from pathlib import Path

from suites import PYTEST, Suite, interpreter, passed, run, source

from migrate import api
from migrate.index.symbols import Symbol
from migrate.refactor.rename.editor import Editor
from migrate.refactor.rename.request import Request
from migrate.refactor.rename.steps import carry_out
from migrate.references.model import Model

QUICK = (*PYTEST, "-x", "--assert=plain")
SUITES = {
    "cachetools": Suite("5.5.0", QUICK),
    "mistune": Suite("3.0.2", QUICK),
    "pyflakes": Suite("3.2.0", QUICK),
    "tinydb": Suite("4.8.2", QUICK),
    "tomlkit": Suite("0.13.2", (*QUICK, "--ignore=tests/test_toml_spec_tests.py")),
    "voluptuous": Suite("0.15.2", QUICK),
    "wsproto": Suite("1.2.0", QUICK),
    "click": Suite("8.1.8", QUICK),
    "flask": Suite("3.1.0", (*QUICK, "-k", "not test_get_version")),
    "django-filter": Suite("24.3", ("runtests.py", "--failfast")),
}
SUFFIX = "_v2"
TESTS = re.compile(r"(?:^|/)(?:tests?|testing|docs?|examples?)/|(?:^|/)test_|conftest")
MAX_CULPRITS = 6  # to search for in one project


def definitions(model):
    """By name, what the project defines outside its tests. Locals count only as namesakes."""
    found = defaultdict(list)
    for file in model.files.load(p for p in model.tree.python_paths() if not TESTS.search(p)):
        for number, scope in enumerate(file.scopes):
            for name in {*scope.bindings, *(scope.attributes or ())} - {"self", "cls", "_"}:
                symbol = Symbol(file.path, number, name)
                if not name.endswith("__") and model.kind(symbol) not in ("local", "import"):
                    found[name].append(symbol)
    return found


def requests(model, by, seed):
    for name, symbols in sorted(definitions(model).items()):
        symbol = random.Random(f"{seed} {name}").choice(symbols)
        owner = ".".join((*model.files[symbol.path].owner(symbol.scope), name))
        old = name if by == "name" else f"{symbol.path}:{owner}"
        # Prose stays, since some suites test the help that is made of docstrings.
        yield api.RenameEntry(old, name + SUFFIX, exact=by == "name", prose=False)


def planned(model, entry):
    """What became of a rename, and its edits. One model serves all plans, to save time."""
    try:
        with closing(Editor()) as editor:
            *_, outcome = carry_out(model, Request(model.tree, entry, recorded=False), editor)
    except api.MigrateError:
        return "refused", []
    findings = [finding for finding in outcome.findings if finding.rule != "api-break"]
    if any(finding.level == "error" for finding in findings):
        return "refused", []
    if any(finding.level == "warning" or finding.rule == "output" for finding in findings):
        return "warned", outcome.edits
    return "renamed" if outcome.edits else "external", outcome.edits


def edited(original, edits):
    """The new text of each file."""
    texts = {}
    for place, old, new in sorted(edits, key=lambda edit: -edit[0].column):
        if place.path not in texts:
            texts[place.path] = (original / place.path).read_bytes().splitlines(keepends=True)
        line, start = texts[place.path][place.line - 1].decode(), place.column - 1
        assert line.startswith(old, start), place
        texts[place.path][place.line - 1] = (line[:start] + new + line[start + len(old) :]).encode()
    return {path: b"".join(lines) for path, lines in texts.items()}


class Trial:
    def __init__(self, original, python, suite, plans):
        self.original, self.python, self.suite, self.plans = original, python, suite, plans
        self.baseline = self.passing([])

    def passing(self, names):
        with tempfile.TemporaryDirectory() as folder:
            root = shutil.copytree(self.original, Path(folder, "project"))
            edits = [edit for name in names for edit in self.plans[name]]
            for path, data in edited(self.original, edits).items():
                (root / path).write_bytes(data)
            return passed(run(root, self.python, *self.suite.command, check=False))

    def culprits(self, names, *, known_to_fail=False):
        if not known_to_fail and self.passing(names) == self.baseline:
            return
        if len(names) == 1:
            yield from names
            return
        half, found = len(names) // 2, False
        for name in self.culprits(names[:half]):
            found = True
            yield name
        yield from self.culprits(names[half:], known_to_fail=not found)


def judge(name, suite, by, seed):
    original = source(name, suite.release)
    model = Model(api.open_project(original, python=str(interpreter()), cache=False))
    results = {entry.old: planned(model, entry) for entry in requests(model, by, seed)}
    plans = {old: edits for old, (fate, edits) in results.items() if fate == "renamed"}
    trial = Trial(original, interpreter(), suite, plans)
    broke = list(islice(trial.culprits(list(trial.plans)), MAX_CULPRITS))
    fates = Counter(fate for fate, _ in results.values())
    counts = (fates[fate] for fate in ("renamed", "warned", "refused", "external"))
    cells = (f"{name} {suite.release}", trial.baseline, *counts, len(broke))
    print("|", " | ".join(map(str, cells)), "|", *broke, flush=True)
    return trial.baseline > 0 and not broke


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SUITES))
    parser.add_argument("--by", choices=("name", "symbol"), default="name")
    parser.add_argument("--seed", type=int, default=0, help="picks one symbol of each name")
    given = parser.parse_args()
    if unknown := set(given.names) - set(SUITES):
        parser.error(f"no such project: {', '.join(sorted(unknown))}")
    print("| project | tests | renamed | warned of | refused | left alone | broke the tests |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    verdicts = [judge(name, SUITES[name], given.by, given.seed) for name in given.names or SUITES]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
