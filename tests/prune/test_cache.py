"""A cached sweep gives what a fresh one does, whatever was edited in between."""

import random
import subprocess

import pytest

from migrate import api
from migrate.refactor.prune import plan

FILES = {
    "main.py": "import shop\nfrom store import Store\n\nshop.run(Store())\n",
    "shop.py": '''import json
import math


def run(store):
    """Runs the shop."""
    total = store.count() + 3
    assert total, "no stock left"
    if total > 2:
        print(getattr(store, "on_" + str(total))())
    return math.floor(total)


def spare():
    return _helper() + json.dumps(1)


def _helper():
    return "x"


for key in json.loads("[]"):
    globals()["hook_" + key]()
''',
    "store.py": """class Store:
    def count(self):
        return 1

    def on_4(self):
        return self._format(4)

    def _format(self, number):
        return str(number)

    def drain(self):
        return self.count() * 2


def unused():
    return Store().drain()
""",
    "jobs.yaml": "nightly: nothing\n",
}
REPLACEMENTS = [
    ("+ 3", "+ 30"),
    ("total > 2", "total <= 2"),
    ("Runs the shop.", "Opens the shop.\n\n    All day.\n    "),
    ("Runs the shop.", "Try:\n\n    from shop import spare\n    "),
    ("    return 1", "    # one\n    return 1"),
    ("    return 1", "    return self.drain()"),
    ("    return 1", "    return 1  # type: unused"),
    ("_helper() + json", "_helper(\n    ) + json"),
    ("def spare", "# migrate: keep\ndef spare"),
    ("def unused", "# Not used.\n\n\ndef unused"),
    ("import math", "import math  # noqa"),
    ("import json", "# @generated\nimport json"),
    ("math.floor(total)", "total"),
    ('"on_"', '"at_"'),
    ("nothing", "shop.spare"),
    ("nothing", "store.new_1"),
    ("shop.run(", "shop.spare("),
]
FUNCTIONS = [
    "def new_{}():\n    return 1",
    'def _new_{}(rows, size=2):\n    """Sums."""\n    return sum(row * size for row in rows)',
    "def hook_{}():\n    return 1",
    "def new_{}():\n    return _helper()",
    "def new_{}(x):\n    return x.drain()",
    "def new_{}():\n    return 'spare'",
    "def new_{}():\n    return globals()",
    "def new_{}(x=print()):\n    return 1",
    "def pytest_new_{}():\n    return 1",
]


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (root := tmp_path / "project").mkdir()
    for path, text in FILES.items():
        (root / path).write_text(text)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "base"]):
        subprocess.run(["git", *arguments], cwd=root, check=True)
    return root


@pytest.fixture
def sweeps(monkeypatch):
    """Has an item for each sweep that is made."""
    made, sweep = [], plan.sweep
    monkeypatch.setattr(plan, "sweep", lambda *given: made.append(1) or sweep(*given))
    return made


def report(root, *, cache, level="none", since=None):
    project = api.open_project(root, cache=cache)
    return api.plan_prune(project, api=level, since=since, edits=False).report


def edit_at_random(root, chance, number):
    if chance.random() < 0.5:
        old, new = chance.choice(REPLACEMENTS)
        for path in FILES:
            (root / path).write_text((root / path).read_text().replace(old, new, 1))
        return
    file = root / chance.choice(["shop.py", "store.py"])
    blocks = file.read_text().split("\n\n\n")
    blocks.insert(chance.randint(1, len(blocks)), chance.choice(FUNCTIONS).format(number) + "\n")
    file.write_text("\n\n\n".join(blocks))


@pytest.mark.parametrize("seed", range(12))
def test_the_cached_report_equals_the_fresh_one_after_each_edit(root, seed):
    chance = random.Random(seed)
    level = chance.choice(["none", "none", "public"])
    report(root, cache=True, level=level)
    for number in range(6):
        edit_at_random(root, chance, number)
        options = {"level": level, "since": chance.choice([None, None, "HEAD"])}
        assert report(root, cache=True, **options) == report(root, cache=False, **options)


@pytest.mark.parametrize(
    ("old", "new", "is_inert"),
    [
        ("    return math", "    # Whole ones.\n\n    return math", True),
        (*REPLACEMENTS[1], True),
        (*REPLACEMENTS[2], True),
        ("def spare", f"{FUNCTIONS[1].format(1)}\n\n\ndef spare", True),
        ("def spare", f"{FUNCTIONS[2].format(1)}\n\n\ndef spare", False),
        ("def spare", f"{FUNCTIONS[3].format(1)}\n\n\ndef spare", False),
        ("math.floor(total)", "total", False),
        ("no stock left", "the store is empty", True),
        ("no stock left", "no {0.drain} left", False),
    ],
)
def test_only_an_edit_that_a_proof_can_see_costs_a_sweep(root, sweeps, old, new, is_inert):
    report(root, cache=True)
    (root / "shop.py").write_text(FILES["shop.py"].replace(old, new))
    cached = report(root, cache=True)
    assert len(sweeps) == (1 if is_inert else 2)
    assert cached == report(root, cache=False)


def test_since_sweeps_its_base_once(root, sweeps):
    for number, call in enumerate(("total", "store")):
        (root / "shop.py").write_text(FILES["shop.py"].replace("math.floor(total)", call))
        removed = report(root, cache=True, since="HEAD").data["removed"]
        assert [entry["symbol"] for entry in removed] == ["shop:math"]
        assert len(sweeps) == 2 + number
