"""On any program, the gate passes what a command writes, and its patch holds all the rest."""

import random
import re
from collections import Counter
from dataclasses import replace

from migrate import api
from migrate.verify.comparison import Comparison, Options
from migrate.verify.history import Origin
from migrate.verify.pipeline import verify
from tests.rename.execution import run
from tests.rename.programs import generate, symbols

SEEDS = range(2, 7)
FLAG = "main:_NEW"
FLAGGED = "_NEW = True\nif _NEW:\n    print(-1)\nelse:\n    print(-2)\n"


def plans(project, files, rng):
    names = symbols(files)
    tops = [name for name in names if re.fullmatch(r"shop[\w.]*:\w+", name)]
    yield "rename", api.plan_rename(project, [api.RenameEntry(rng.choice(names), "seat")])
    for symbol in rng.sample(tops, min(len(tops), 2)):
        yield "move", api.plan_move(project, [symbol], "shop.seats")
    yield "prune", api.plan_prune(project, api="none")
    yield "retire", api.plan_retire(project, FLAG, "True", api="none")


def judged(project, command, files):
    paths = {*files, *project.tree.paths}
    edits = [api.FileChange(p, None, files[p].encode() if p in files else None) for p in paths]
    comparison = Comparison(project, project.tree.with_changes(edits), Origin("", "", (*paths,)))
    retired = (f"{FLAG}=True",) * (command == "retire")
    return verify(comparison, Options(api="none", retired=retired))


def with_edits(files, edits):
    merged = files | {path: data and data.decode() for path, data in edits}
    return {path: "" if text == b"" else text for path, text in merged.items() if text is not None}


def edited(files, rng):
    """With one line changed, dropped or repeated."""
    path = rng.choice([path for path, text in files.items() if "print(" in text])
    line = rng.choice([*re.finditer(r"(?m)^ *print\(.*\n", files[path])] or [None])
    if line is None:
        return None
    new = rng.choice(
        [line[0] * 2, line[0].replace("print(", "print(0, "), line[0].partition("p")[0] + "pass\n"]
    )
    return files | {path: files[path][: line.start()] + new + files[path][line.end() :]}


def output(files):
    return re.sub(r"function at \d+", "", str(run(files)[0]))  # a line number is layout


def test_generated_programs(folder):
    empty, tally = api.open_project(folder({})), Counter()
    for seed in SEEDS:
        files = generate(rng := random.Random(seed))
        files["main.py"] += FLAGGED
        added = [api.FileChange(path, None, text.encode()) for path, text in files.items()]
        project = replace(empty, tree=empty.tree.with_changes(added))
        for command, plan in plans(project, files, rng):
            if plan.refusals or not plan.paths:
                continue
            tally[command] += 1
            written = with_edits(files, ((one.path, one.after) for one in plan.changes))
            assert judged(project, command, written).left_over == [], (seed, command)
            if head := edited(written, rng):
                patch = judged(project, command, head).patch
                assert patch, (seed, command)
                steps = with_edits(head, ((diff.path, diff.before) for diff in patch))
                assert judged(project, command, steps).left_over == [], (seed, command)
                assert output(steps) == output(written), (seed, command)
    assert tally.keys() == {"rename", "move", "prune", "retire"}, tally
