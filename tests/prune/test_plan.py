"""What the cases cannot show: the cache, the second opinion, the search, and how much is read."""

import ast
import random

import pytest

from migrate import api
from migrate.index.symbols import Symbol
from migrate.refactor.prune.liveness import Liveness
from migrate.refactor.prune.reach.edges import Level, ReachEdge
from migrate.refactor.prune.reach.solver import Solver
from migrate.refactor.prune.removal.flakes import new_faults
from migrate.refactor.prune.uses.names import NameUses
from migrate.references.model import Model

LIBRARY = "def used():\n    return 1\n\n\ndef spare():\n    return 2\n"


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    (tmp_path / "site").mkdir()
    (root := tmp_path / "project").mkdir()
    (root / "lib.py").write_text(LIBRARY)
    (root / "main.py").write_text("import lib\n\nlib.used()\n")
    return root


def removed(root):
    plan = api.plan_prune(api.open_project(root), api="none", edits=False)
    return [entry["symbol"] for entry in plan.report.data["removed"]]


def test_a_cached_sweep_sees_each_change(root):
    assert removed(root) == removed(root) == ["lib:spare"]
    (root / "jobs.yaml").write_text("nightly: lib.spare\n")
    assert removed(root) == []
    (root / "jobs.yaml").write_text("nightly: lib.other\n")
    assert removed(root) == ["lib:spare"]


def test_a_listing_of_modules_feeds_a_loader_anywhere_in_its_file(root):
    (root / "jobs").mkdir()
    (root / "jobs" / "mail.py").write_text("def send():\n    pass\n")
    listing = "def names():\n    return [n for n in os.listdir('jobs') if n.endswith('.py')]\n"
    loader = "class Loader:\n    def run(self, name):\n        vars(import_module(name))\n"
    imports = "import os\nfrom importlib import import_module\n"
    (root / "run.py").write_text(
        f"{imports}{listing}{chr(10) * 300}{loader}Loader().run(names())\n"
    )
    assert removed(root) == ["lib:spare"]


def test_a_cached_sweep_sees_a_library_change(root):
    (base := root.parent / "site" / "loop.py").write_text("class Loop:\n    pass\n")
    (root / "lib.py").write_text(
        "from loop import Loop\n\n\nclass used(Loop):\n    def tick(self):\n        pass\n"
    )
    assert removed(root) == ["lib:used.tick"]
    base.write_text("class Loop:\n    def tick(self):\n        pass\n")
    assert removed(root) == []


def test_a_damaged_cache_changes_nothing(root):
    removed(root)
    entries = [path for path in (root.parent / "cache").rglob("*") if path.is_file()]
    for path in entries:
        path.write_bytes(path.read_bytes()[:-7])
    assert entries
    assert removed(root) == ["lib:spare"]


def test_pyflakes_stops_a_wrong_removal(root, monkeypatch):
    (root / "lib.py").write_text(f"{LIBRARY}\n\nprint(spare())\n")
    monkeypatch.setattr(NameUses, "variable_reads", lambda self, symbol: iter(()))
    (refusal,) = api.plan_prune(api.open_project(root), api="none").refusals
    assert "undefined name 'spare'" in refusal.message


def test_an_old_fault_is_no_objection():
    assert new_faults("a.py", ast.parse("x = 1\nmissing()\n"), "missing()\n") == []


def test_one_verdict_reads_few_files(root):
    for number in range(20):
        (root / f"other_{number}.py").write_text(f"def work_{number}():\n    return 1\n")
    model = Model(api.open_project(root, cache=False))
    parsed, load = set(), model.files.load
    model.files.load = lambda paths: parsed.update(paths := list(paths)) or load(paths)
    assert Liveness(model, "none").is_dead(Symbol("lib.py", 0, "spare"))
    assert parsed <= {"lib.py", "main.py"}


def test_a_large_project_gets_the_same_verdicts_on_every_core(root):
    for number in range(320):
        calls = f"from m{number + 1} import step\n" if number < 319 else "step = print\n"
        text = f"{calls}\n\ndef spare_{number}():\n    return step\n"
        (root / f"m{number}.py").write_text(text)
    (root / "main.py").write_text("from m0 import step\n\nstep()\n")
    assert {name for name in removed(root) if name.startswith("m")} == {
        f"m{number}:spare_{number}" for number in range(320)
    }


class RandomGraph:
    def __init__(self, chance, size=14):
        self.nodes = [Symbol("a.py", 0, str(number)) for number in range(size)]
        self.outer = {n: chance.choice(self.nodes[:4]) for n in self.nodes[8:]}
        self.held = {
            node: [
                ReachEdge(
                    chance.choice([None, *self.nodes]), Level(chance.randint(1, 3)), "", 0, ""
                )
                for _ in range(chance.randint(0, 4))
            ]
            for node in self.nodes
        }

    def container(self, node):
        return self.outer.get(node)

    def edges(self, node, level):
        return iter(self.held[node])

    def levels(self):
        """The plain way: raise every node until nothing changes."""
        found = dict.fromkeys(self.nodes, Level.DEAD) | {None: Level.LIVE}
        for _ in range(3 * len(self.nodes)):
            for node, edges in self.held.items():
                best = max((min(h.level, found[h.source]) for h in edges), default=Level.DEAD)
                found[node] = min(best, found[self.container(node)])
        return found


def test_the_search_agrees_with_a_fixed_point():
    for seed in range(300):
        graph = RandomGraph(chance := random.Random(seed))
        solver, right = Solver(graph), graph.levels()
        for node in chance.sample(graph.nodes, len(graph.nodes)):
            assert solver.reaches(node, level := Level(chance.randint(1, 3))) == (
                right[node] >= level
            )
            assert solver.level(node) == right[node]
            if right[node]:
                assert len(solver.shortest_chain(node)) <= len(list(solver.steps(node)))


def test_pruning_one_method_of_a_large_project_leaves_unrelated_files_unread(root, monkeypatch):
    for number in range(320):
        (root / f"user{number}.py").write_text("import math\n\nmath.e\n")
    (root / "pool.py").write_text(
        "import math\nimport heapq\n\n\ndef _top(x):\n    return heapq.nlargest(1, x)\n\n\n"
        "class Pool:\n    def drain(self, x):\n        return _top(x), math.e\n\n"
        "    def fill(self):\n        return math.e\n\n\ndef start():\n    Pool().fill()\n\n\n"
        "start()\n"
    )
    model = Model(project := api.open_project(root, cache=False))
    monkeypatch.setattr("migrate.refactor.prune.plan.Model", lambda _: model)
    plan = api.plan_prune(project, ["Pool.drain"], api="none", edits=False)
    gone = [entry["symbol"] for entry in plan.report.data["removed"]]
    assert gone == ["pool:heapq", "pool:_top", "pool:Pool.drain"]
    assert len(model.files._files) < 10
