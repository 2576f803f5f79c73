"""A verdict depends on neither the project's size, the order of questions nor the cache."""

import random
import re

import msgspec
import pytest

from migrate.references.model import Model
from migrate.workspace.project import open_project

from .test_cases import CASES, padded, saved


def sample(command, count, seed):
    """A case stays in the sample, or out of it, when others are added."""
    fitting = [one for one in CASES if is_plain(one.values[0], command)]
    return sorted(fitting, key=lambda one: random.Random(f"{seed} {one.id}").random())[:count]


def is_plain(case, command):
    is_one_step = isinstance(case["run"], str) and case["run"].startswith(command)
    return (
        is_one_step
        and "main.py" in case["files"]
        and not case.keys() & {"pad", "change", "encoding"}
    )


@pytest.fixture
def lay_out(folder, monkeypatch):
    def write(case):
        root = folder(saved(case, case["files"]))
        folder({f"../outside/{path}": text for path, text in case.get("outside", {}).items()})
        monkeypatch.setenv("PYTHONPATH", str(root.with_name("outside")))

    return write


def verdict(cli, case, flags=""):
    """The exit status, and the patch for the case's own files."""
    done = cli(f"{case['run']} --diff {flags}")
    return done.status, [part for part in done.out.split("diff --git ")[1:] if "zpad/" not in part]


@pytest.mark.parametrize("case", sample("rename", 16, 0) + sample("prune-dead", 16, 0))
def test_among_unrelated_files(case, lay_out, cli):
    lay_out(case)
    alone = verdict(cli, case, "--no-cache")
    lay_out(padded(case | {"pad": 400, "pad_text": "WORDS"}))
    assert verdict(cli, case, "--no-cache") == alone


def edit(files, dice):
    """Drop, repeat or add a line, respell a word, or copy or delete a file."""
    path = dice.choice(sorted(path for path in files if path.endswith(".py")))
    lines = files[path].splitlines(keepends=True) or ["\n"]
    at, words = dice.randrange(len(lines)), re.findall(r"\w+", files[path]) or ["x"]
    one, other = dice.choice(words), dice.choice(words)
    text = dice.choice(
        [
            "".join(lines[:at] + lines[at + 1 :]),
            "".join(lines[: at + 1] + lines[at:]),
            f"{files[path]}\nclass Added({one}):\n    {other} = 1\n",
            f"import logging\n{files[path]}\nunknown.{one} = '{other}'\n",
            re.sub(rf"\b{one}\b", one[::-1], files[path]),  # of the same size
        ]
    )
    return {dice.choice([path, path, path, f"copy_of_{path}"]): text}


@pytest.mark.parametrize("case", sample("rename", 10, 1) + sample("prune-dead", 10, 1))
def test_warm_after_edits(case, lay_out, cli):
    dice = random.Random(case["name"])
    lay_out(case)
    verdict(cli, case)
    for _ in range(3):
        case = case | {"files": case["files"] | edit(case["files"], dice)}
        lay_out(case)
        command = f"{case['run']} --check --format json"
        warm, cold = cli(command), cli(f"{command} --no-cache")
        assert (warm.status, warm.out, warm.err) == (cold.status, cold.out, cold.err)


def test_warm_after_a_library_changes(folder, lay_out, cli):
    main = "import big\nclass Conf:\n    max_bs = 4\nprint(Conf().max_bs, big.make().max_bs)\n"
    library = {f"big/part{number}.py": "" for number in range(40)}
    library["big/__init__.py"] = "from . import part0\ndef make(): return part0.TABLE[0]\n"
    lay_out({"files": {"main.py": main}, "outside": library})
    assert cli("rename Conf.max_bs limit --diff").status == 0
    folder({"../outside/big/part0.py": "class Conn:\n    max_bs = 7\nTABLE = [Conn()]\n"})
    assert cli("rename Conf.max_bs limit --diff").status == 3


CYCLES = {
    "stars": {
        **{f"m{n}.py": f"from m{(n + 1) % 4} import *\nvalue{n} = {n}\n" for n in range(4)},
        "main.py": "import m0, m1, m2, m3\nm0.value3, m1.value0, m2.value1, m3.value2, m1.value3\n",
    },
    "members": {
        "main.py": """
class Node:
    def __init__(self):
        self.head: Node = self.tail.head
        self.tail = self.head.pick()
    def pick(self): return self.head if self.tail else Leaf().pick()
class Leaf(Node.head.__class__, Node):
    def pick(self): return self.tail
node = Node()
while node:
    other = node.tail
    node = other.pick() or [*[node], other][0]
"""
    },
    "callers": {
        "main.py": "class A: pass\ndef f0(x): return x\n"
        + "".join(f"def f{n + 1}(x): return f{n}(x)\n" for n in range(6))
        + "f6(A())\n"
    },
    "depth": {
        "main.py": "class A: pass\nx0 = A()\n" + "".join(f"x{n + 1} = x{n}\n" for n in range(260))
    },
}


def plain(answer):
    """The same answer from another model is equal to this."""
    if isinstance(answer, frozenset | set):
        return frozenset(map(plain, answer))
    if isinstance(answer, tuple | list):
        return tuple(map(plain, answer))
    if isinstance(answer, msgspec.Struct):
        return type(answer), plain(msgspec.structs.astuple(answer))
    return getattr(answer, "path", answer)


def answers(project, dice):
    model = Model(project)
    questions = {}
    for file in model.files.load(project.tree.python_paths()):
        for index in range(len(file.exprs)):
            questions["local", file.path, index] = model.types.value, file, index
            questions["callers", file.path, index] = model.interprocedural.value, file, index
        for name in (*file.facts.names, *file.facts.attributes):
            questions["references", name] = model.references, name
    order = dice.sample(sorted(questions), len(questions))
    return {key: plain(questions[key][0](*questions[key][1:])) for key in order}


@pytest.mark.parametrize(
    "case",
    [pytest.param({"files": files}, id=name) for name, files in CYCLES.items()]
    + sample("rename", 15, 2)
    + sample("prune-dead", 15, 2),
)
def test_in_any_order(case, lay_out):
    lay_out(case)
    project = open_project()
    first, *others = (answers(project, random.Random(seed)) for seed in range(3))
    assert first
    for other in others:
        assert other == first
