"""Real refactors, each with one small change of behaviour planted in it. None may pass the gate.

    python benchmarks/gate_mutants.py [--mutants 1000] [--seed 0] [--step NAME] [FOLDER ...]

The steps are renames, moves, foldings of a flag and extractions. Every fifth mutant's patch is
taken back too, and what then remains must pass. Without folders it works on copies of packages of
the standard library. Nothing is written.
"""

import argparse
import ast
import importlib.util
import random
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import extractions
from mutations import KINDS, SUFFIX, mutated

from migrate import api
from migrate.verify.comparison import Comparison, Options
from migrate.verify.history import Origin
from migrate.verify.pipeline import verify
from migrate.verify.verdict import Verdict

PACKAGES = ("tomllib", "json", "wsgiref", "zoneinfo", "html")
FLAG = "_USE_NEW"
CLEAN = "none"  # the kind of a refactor with no fault in it


@dataclass(frozen=True)
class Candidate:
    """A change to put before the gate."""

    kind: str
    about: str
    base: api.Project
    changes: Sequence[api.FileChange]
    retired: tuple[str, ...] = ()

    def verdict(self) -> Verdict:
        base, head = self.base.tree, self.base.tree.with_changes(self.changes)
        named = sorted({change.path for change in self.changes})
        paths = tuple(path for path in named if path in base or path in head)
        options = Options(strings=True, allow_api_break=True, retired=self.retired)
        return verify(Comparison(self.base, head, Origin("", "", paths)), options)

    def without_patch(self, verdict: Verdict) -> "Candidate":
        """The mechanical steps alone."""
        back = [api.FileChange(diff.path, None, None) for diff in verdict.patch]
        back += (api.FileChange(diff.old_path, None, diff.before) for diff in verdict.patch)
        return replace(self, changes=[*self.changes, *back])

    def with_file(self, kind: str, path: str, code: str, line: int = 0) -> "Candidate":
        edit = api.FileChange(path, None, code.encode())
        about = f"{self.about}, {path}:{line}"
        return replace(self, kind=kind, about=about, changes=[*self.changes, edit])


def copy_package(name: str, root: Path) -> None:
    """Under another name, so that it does not stand in for the real one."""
    source = Path(importlib.util.find_spec(name).origin).parent
    (root / f"{name}_copy").mkdir(parents=True)
    for file in source.glob("*.py"):
        code = re.sub(rf"\b(from|import) {name}\b", rf"\1 {name}_copy", file.read_text("utf-8"))
        (root / f"{name}_copy" / file.name).write_text(code, "utf-8")


def sources(project: api.Project, rng: random.Random) -> list[tuple[str, str]]:
    paths = list(project.tree.python_paths())
    return [(path, project.tree.read(path).decode()) for path in rng.sample(paths, len(paths))]


def with_mutants(clean: Candidate, rng: random.Random) -> Iterator[Candidate]:
    """A refactor, and a mutant of each kind near the lines that it changes."""
    files = [change for change in clean.changes if change.path.endswith(".py") and change.after]
    yield from [clean] * bool(files)
    for kind in KINDS if files else ():
        file = rng.choice(files)
        old, code = set((file.before or b"").decode().split("\n")), file.after.decode()
        near = [number for number, line in enumerate(code.split("\n"), 1) if line not in old]
        if made := mutated(code, kind, near, rng):
            yield clean.with_file(kind, file.path, *made)


def renames(project: api.Project, rng: random.Random) -> Iterator[Candidate]:
    code = "\n".join(text for _, text in sources(project, rng))
    found = re.findall(r"(?:def |self\.|class |(?m:^ +))([A-Za-z_]\w{3,})(?:\(.*:\n| = )", code)
    names = sorted({name for name in found if not name.startswith("__")})
    for name in rng.sample(names, len(names)):
        plan = api.plan_rename(project, [api.RenameEntry(name, name + SUFFIX, exact=True)])
        if not plan.refusals:
            yield from with_mutants(Candidate(CLEAN, name, project, plan.changes), rng)


def moves(project: api.Project, rng: random.Random) -> Iterator[Candidate]:
    """To a new module. Besides the usual faults, it may lack an import, or a user may be missed."""
    found = [
        (path, node.name)
        for path, code in sources(project, rng)
        for node in ast.parse(code).body
        if isinstance(node, ast.FunctionDef | ast.ClassDef)
    ]
    for path, name in rng.sample(found, len(found)):
        home = str(Path(path).with_name("new_home.py"))
        plan = api.plan_move(project, [f"{path}:{name}"], home)
        if plan.refusals:
            continue
        yield from with_mutants(clean := Candidate(CLEAN, name, project, plan.changes), rng)
        for change in (change for change in plan.changes if change.path.endswith(".py")):
            code = (change.after or b"").decode()
            if change.path == home and (
                line := re.search(r"(?m)^(import|from) (?!__)[^(]*?\n", code)
            ):
                yield clean.with_file("lost import", home, code.replace(line[0], "", 1))
            elif change.path not in (home, path) and name not in imported_from(plan, path):
                yield clean.with_file("missed user", change.path, change.before.decode())


def imported_from(plan: api.Plan, path: str) -> set[str]:
    """The names that a file imports after a plan, and so still offers."""
    nodes = ast.walk(ast.parse(next(c.after for c in plan.changes if c.path == path) or ""))
    return {node.name for node in nodes if isinstance(node, ast.alias)}


def flagged(code: str, rng: random.Random) -> Iterator[tuple[str, str]]:
    """The code with a flag around one statement, and as it would be if the flag were false."""
    lines = code.splitlines(keepends=True)
    functions = (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.FunctionDef))
    found = [
        node
        for function in functions
        for node in ast.walk(function)
        if isinstance(node, ast.Assign | ast.Return | ast.Expr) and node.lineno == node.end_lineno
        if lines[node.lineno - 1].strip() == ast.get_source_segment(code, node)
        if not isinstance(node.value, ast.Constant)
    ]
    for node in rng.sample(found, len(found)):
        pad, line = " " * node.col_offset, lines[node.lineno - 1]
        old = f"{pad}print('the old way')\n"
        test = rng.choice(
            [
                f"{pad}if {FLAG}:\n    {line}{pad}else:\n    {old}",
                f"{pad}if not {FLAG}:\n    {old}{pad}else:\n    {line}",
                f"{pad}if not {FLAG} and len(__name__):\n    {old}{line}",
            ]
        )
        before, after = "".join(lines[: node.lineno - 1]), "".join(lines[node.lineno :])
        yield f"{before}{test}{after}\n{FLAG} = True\n", before + old + after


def foldings(project: api.Project, rng: random.Random) -> Iterator[Candidate]:
    """A flag is planted and retired. Besides the usual faults, the wrong branch may be kept."""
    streams = [(path, flagged(code, rng)) for path, code in sources(project, rng)]
    for path, stream in streams:
        if (planted := next(stream, None)) is None:
            continue
        streams.append((path, stream))
        tree = project.tree.with_changes([api.FileChange(path, None, planted[0].encode())])
        base, flag = replace(project, tree=tree), f"{path}:{FLAG}"
        if not (plan := api.plan_retire(base, flag, "True")).refusals:
            clean = Candidate(CLEAN, flag, base, plan.changes, (f"{flag}=True",))
            yield from with_mutants(clean, rng)
            yield clean.with_file("wrong branch", path, planted[1])
            yield replace(clean, kind="undeclared flag", retired=())


def extracted(project: api.Project, rng: random.Random) -> Iterator[Candidate]:
    nothing = Candidate(CLEAN, "a block", project, [])
    streams = [(path, extractions.variants(code, rng)) for path, code in sources(project, rng)]
    for path, stream in streams:
        if variant := next(stream, None):
            streams.append((path, stream))
            kind, line, code = variant
            yield nothing.with_file(kind, path, code, line)


STEPS = {"rename": renames, "move": moves, "folding": foldings, "extraction": extracted}


def judged(
    roots: Sequence[Path], step: str, count: int, rng: random.Random
) -> Iterator[tuple[str, bool, str]]:
    """The kind of each candidate, whether it passes, and which it is: up to so many mutants."""
    streams, made = [STEPS[step](api.open_project(root), rng) for root in roots], 0
    while streams and made < count:
        if (one := next(stream := streams.pop(0), None)) is None:
            continue
        streams.append(stream)
        verdict = one.verdict()
        yield one.kind, not verdict.left_over, one.about
        made += one.kind != CLEAN
        if one.kind != CLEAN and made % 5 == 0:
            yield (
                "patch",
                not one.without_patch(verdict).verdict().left_over,
                f"{one.kind} {one.about}",
            )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--mutants", type=int, default=1000, help="shared among the steps")
    parser.add_argument("--step", choices=STEPS, action="append")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    steps, slipped, left = args.step or list(STEPS), 0, args.mutants
    with tempfile.TemporaryDirectory() as scratch:
        for name in () if args.folders else PACKAGES:
            copy_package(name, Path(scratch, name))
        roots = args.folders or sorted(Path(scratch).iterdir())
        for done, step in enumerate(steps):
            # A step that runs out of code leaves its share to those after it.
            made, passed, count = Counter(), Counter(), left // (len(steps) - done)
            for kind, passes, about in judged(roots, step, count, random.Random(args.seed)):
                made[kind] += 1
                passed[kind] += passes
                if passes != (kind in (CLEAN, "patch")):
                    print(f"{'PASSES' if passes else 'fails'}: {step}, {kind}: {about}", flush=True)
            kinds = sorted(made.keys() - {CLEAN, "patch"})
            slipped += (wrong := sum(passed[kind] for kind in kinds))
            left -= (tried := sum(made[kind] for kind in kinds))
            print(f"{step}: {wrong} of {tried} mutants pass")
            print("  " + ", ".join(f"{made[kind]} {kind}" for kind in kinds))
            print(f"  {passed[CLEAN]} of {made[CLEAN]} clean ones pass")
            print(f"  {passed['patch']} of {made['patch']} pass without their patch", flush=True)
    return int(slipped > 0)


if __name__ == "__main__":
    sys.exit(main())
