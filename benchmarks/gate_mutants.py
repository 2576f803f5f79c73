"""Real renames, each with one small change of behaviour planted in it. None may pass the gate.

    python benchmarks/gate_mutants.py [--mutants 500] [--seed 0] [FOLDER ...]

Without folders it works on copies of packages of the standard library. Nothing is written.
"""

import argparse
import ast
import importlib.util
import random
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from migrate import api
from migrate.syntax.positions import Positions
from migrate.verify.comparison import Comparison, Options
from migrate.verify.history import Origin
from migrate.verify.pipeline import verify

PACKAGES = ("tomllib", "json", "wsgiref", "zoneinfo", "html")
KINDS = ("operator", "constant", "argument order", "indentation", "missed use")
OPERATORS = {
    "+": "-", "-": "+", "*": "+", "==": "!=", "!=": "==", "<": "<=", "<=": "<", ">": ">=",
    ">=": ">", "and": "or", "or": "and", "is": "is not", "is not": "is", "in": "not in",
    "not in": "in",
}  # fmt: skip
SUFFIX = "_renamed"

Edit = tuple[int, int, str]


@dataclass(frozen=True)
class Mutant:
    kind: str
    about: str
    passed: bool


def copy_package(name: str, root: Path) -> None:
    """Under another name, so that it does not stand in for the real one."""
    source = Path(importlib.util.find_spec(name).origin).parent
    (root / f"{name}_copy").mkdir(parents=True)
    for file in source.glob("*.py"):
        code = re.sub(rf"\b(from|import) {name}\b", rf"\1 {name}_copy", file.read_text("utf-8"))
        (root / f"{name}_copy" / file.name).write_text(code, "utf-8")


def edits(code: str) -> Iterator[tuple[str, Edit]]:
    positions = Positions(code)

    def span(node: ast.AST) -> tuple[int, int]:
        start = positions.offset(node.lineno, node.col_offset)
        return start, positions.offset(node.end_lineno, node.end_col_offset)

    def operator(left: ast.AST, right: ast.AST) -> Iterator[tuple[str, Edit]]:
        start, end = span(left)[1], span(right)[0]
        if other := OPERATORS.get(code[start:end].strip()):
            yield "operator", (start, end, f" {other} ")

    tree = ast.parse(code)
    hints = (getattr(n, field, None) for n in ast.walk(tree) for field in ("annotation", "returns"))
    inert = {part for hint in hints if hint for part in ast.walk(hint)}
    for node in (node for node in ast.walk(tree) if node not in inert):
        match node:
            case ast.BinOp(left, _, right) | ast.Compare(left, _, [right]):
                yield from operator(left, right)
            case ast.BoolOp(_, [left, right]):
                yield from operator(left, right)
            case ast.Constant(bool(value)):
                yield "constant", (*span(node), str(not value))
            case ast.Constant(int(value)):
                yield "constant", (*span(node), str(value + 1))
            case ast.Call(_, [first, second, *_]) if ast.dump(first) != ast.dump(second):
                (a, b), (c, d) = span(first), span(second)
                yield "argument order", (a, d, code[c:d] + code[b:c] + code[a:b])
            case ast.If(_, [_, *_, last], []) | ast.For(_, _, [_, *_, last], []):
                start = span(last)[0]
                if last.lineno == last.end_lineno and not isinstance(last, ast.Pass):
                    yield "indentation", (start - last.col_offset + node.col_offset, start, "")
            case ast.Name(name, ast.Load()) | ast.Attribute(_, name) if name.endswith(SUFFIX):
                yield "missed use", (span(node)[1] - len(SUFFIX), span(node)[1], "")
            case ast.keyword(str(name)) if name.endswith(SUFFIX):
                end = span(node)[0] + len(name)
                yield "missed use", (end - len(SUFFIX), end, "")


def mutated(code: str, kind: str, rng: random.Random) -> tuple[str, int] | None:
    """A mutant that parses, changed as near to a renamed place as chance allows, and its line."""
    renamed = [found.start() for found in re.finditer(SUFFIX, code)]
    choices = [edit for other, edit in edits(code) if other == kind]
    choices.sort(key=lambda edit: min((abs(edit[0] - at) for at in renamed), default=0))
    for start, end, text in rng.sample(choices[:8], len(choices[:8])):
        mutant = code[:start] + text + code[end:]
        try:
            ast.parse(mutant)
        except SyntaxError:
            continue
        return mutant, code.count("\n", 0, start) + 1
    return None


def passes(project: api.Project, changes: list[api.FileChange]) -> bool:
    paths = tuple(sorted({change.path for change in changes}))
    comparison = Comparison(project, project.tree.with_changes(changes), Origin("", "", paths))
    return not verify(comparison, Options(strings=True, allow_api_break=True)).left_over


def mutants(root: Path, rng: random.Random) -> Iterator[Mutant]:
    """For each name: the clean rename, as the kind `none`, and a mutant of each kind."""
    project = api.open_project(root, cache=False)
    code = b"\n".join(map(project.tree.read, project.tree.python_paths())).decode(errors="replace")
    found = re.findall(r"(?:def |self\.|class |(?m:^ +))([A-Za-z_]\w{3,})(?:\(.*:\n| = )", code)
    names = sorted({name for name in found if not name.startswith("__")})
    for name in rng.sample(names, len(names)):
        plan = api.plan_rename(project, [api.RenameEntry(name, name + SUFFIX, exact=True)])
        files = [change for change in plan.changes if change.path.endswith(".py")]
        if plan.refusals or not files:
            continue
        yield Mutant("none", f"{root.name}: {name}", passes(project, list(plan.changes)))
        for kind in KINDS:
            file = rng.choice(files)
            if made := mutated(file.after.decode(), kind, rng):
                planted = api.FileChange(file.path, file.before, made[0].encode())
                about = f"{root.name}: {name}, {file.path}:{made[1]}"
                yield Mutant(kind, about, passes(project, [*plan.changes, planted]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--mutants", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng, made, passed = random.Random(args.seed), Counter(), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for name in () if args.folders else PACKAGES:
            copy_package(name, Path(scratch, name))
        streams = [mutants(root, rng) for root in args.folders or sorted(Path(scratch).iterdir())]
        while streams and made.total() - made["none"] < args.mutants:
            if mutant := next(stream := streams.pop(0), None):
                streams.append(stream)
                made[mutant.kind] += 1
                passed[mutant.kind] += mutant.passed
                if mutant.passed != (mutant.kind == "none"):
                    print(f"WRONG {mutant.kind}: {mutant.about}", flush=True)
    print(f"clean renames: {passed['none']} of {made['none']} pass")
    for kind in KINDS:
        print(f"{kind}: {passed[kind]} of {made[kind]} pass")
    return int(passed.total() != passed["none"] or passed["none"] != made["none"])


if __name__ == "__main__":
    sys.exit(main())
