"""`migrate aliases`: the uses that it finds, and what expiry does with them."""

import subprocess
import sys
from textwrap import dedent

import pytest

LIBRARY = """\
from dataclasses import dataclass

MAX_BS = 8


def plan(max_bs=MAX_BS):
    return max_bs


class Pool:
    def __init__(self):
        self.min_bs = 1

    def pick_bs(self):
        return self.min_bs


@dataclass
class Config:
    top_bs: int = 4
"""
LATER = """\
from dataclasses import replace
from unittest import mock

import lib
from lib import MAX_BS, Config, Pool, plan


class Big(Pool):
    def pick_bs(self):
        self.min_bs = MAX_BS
        return super().pick_bs()


def use(pool):
    return pool.pick_bs(), plan(max_bs=lib.MAX_BS), getattr(Pool(), "min_bs")


config = replace(Config(top_bs=1), top_bs=2).top_bs
patch = mock.patch("lib.MAX_BS")
"""
HAND_WRITTEN = """\
import warnings


def round_req(n, step=2):
    return n + n % step


def round_bs(n, step=2):
    warnings.warn("deprecated, to be removed in 2.0", DeprecationWarning, stacklevel=2)
    return round_req(n, step)


class Pool:
    def take(self):
        return 1

    def get(self):
        warnings.warn("get is deprecated", DeprecationWarning, stacklevel=2)
        return self.take()


def __getattr__(name):
    if name == "OldPool":
        warnings.warn("OldPool is deprecated", DeprecationWarning, stacklevel=2)
        return Pool
    raise AttributeError(name)
"""


def renamed(text):
    return text.replace("_bs", "_req").replace("_BS", "_REQ").encode()


@pytest.fixture
def used_again(folder, cli):
    folder({"lib.py": LIBRARY})
    assert cli("rename bs req --alias --remove-in 2.0").status == 0
    folder({"later.py": LATER})


def test_each_kind_of_use_is_listed(used_again, cli):
    listed = cli("aliases --format json").json["aliases"]
    assert {(a["kind"], a["old"]): [use["line"] for use in a["uses"]] for a in listed} == {
        ("variable", "MAX_BS"): [5, 10, 15, 19],
        ("keyword", "max_bs"): [15],
        ("attribute", "min_bs"): [10, 15],
        ("method", "pick_bs"): [9, 11, 15],
        ("keyword", "top_bs"): [18],
        ("attribute", "top_bs"): [18],
    }


def test_expiry_moves_each_kind_of_use(used_again, cli, snapshot):
    done = cli("aliases --expire 2.0")
    assert done.status == 0, done.out
    assert snapshot() == {"lib.py": renamed(LIBRARY), "later.py": renamed(LATER)}


def test_rename_moves_new_uses_and_leaves_the_aliases(used_again, cli, snapshot):
    library = snapshot()["lib.py"]
    done = cli("rename bs req --check")
    assert done.status == 1 and "later.py:15" in done.out and "lib.py" not in done.out
    assert cli("rename bs req --alias").status == 0
    assert snapshot() == {"lib.py": library, "later.py": renamed(LATER)}


def test_an_import_and_an_export_of_both_names_lose_the_old_one(folder, cli, snapshot):
    user = """\
        import lib
        from lib import OldPool, round_bs, round_req

        __all__ = ["round_bs", "round_req"]
        SIZE = round_bs(OldPool().take()) + round_req(lib.OldPool().take())
        """
    folder({"lib.py": HAND_WRITTEN, "user.py": dedent(user)})
    assert cli("aliases --expire all").status == 0
    assert snapshot()["user.py"].decode() == dedent("""\
        import lib
        from lib import Pool, round_req

        __all__ = ["round_req"]
        SIZE = round_req(Pool().take()) + round_req(lib.Pool().take())
        """)
    assert b"warn" not in snapshot()["lib.py"] and b"getattr" not in snapshot()["lib.py"]


def test_a_hand_written_alias_is_due_by_the_version_in_its_message(folder, cli):
    folder({"lib.py": HAND_WRITTEN})
    assert cli("aliases --expire 1.9 --check").status == 0
    expired = cli("aliases --expire 2.0 --format json").json
    assert ([alias["old"] for alias in expired["expired"]], expired["remaining"]) == (
        ["round_bs"],
        2,
    )


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("def f(round_req):\n    return round_bs(round_req)", "means something else"),
        ("class Mine(Pool):\n    def get(self): ...", "overrides the old name"),
        ("def f(thing):\n    return thing.get()", "it may mean"),
        ("def f(:\n    round_bs(1)", "does not parse"),
    ],
)
def test_a_use_that_cannot_move_is_refused(folder, cli, snapshot, code, cause):
    folder({"lib.py": HAND_WRITTEN, "user.py": f"from lib import Pool, round_bs\n{code}\n"})
    before = snapshot()
    done = cli("aliases --expire all")
    assert (done.status, snapshot()) == (3, before)
    assert cause in done.out and "user.py:" in done.out
    assert cli("aliases --expire all --force").status == 0
    assert b"round_bs" not in snapshot()["lib.py"]


def test_a_use_of_an_inexact_alias_is_not_moved(folder, cli):
    library = HAND_WRITTEN.replace("round_bs(n, step=2)", "round_bs(n, step=4)")
    folder({"lib.py": library, "user.py": "import lib\nlib.round_bs(1)\n"})
    done = cli("aliases --expire all")
    assert done.status == 3 and "defaults differ" in done.out


def test_uses_of_an_old_module_move_with_its_expiry(folder, cli, snapshot):
    folder({"shop/__init__.py": "", "shop/prices.py": "RATE = 1\n"})
    assert cli("rename shop.prices costs --alias").status == 0
    user = "import shop.prices\nfrom shop.prices import RATE\nprint(shop.prices.RATE)\n"
    folder({"user.py": user})
    assert cli("aliases --expire all").status == 0
    assert snapshot() == {
        "shop/__init__.py": b"",
        "shop/costs.py": b"RATE = 1\n",
        "user.py": user.replace("prices", "costs").encode(),
    }


def test_edited_alias_code_is_not_overwritten_in_silence(used_again, folder, cli, snapshot):
    assert cli("rename plan arrange --alias --remove-in 1.0").status == 0
    folder({"lib.py": snapshot()["lib.py"].replace(b"DeprecationWarning", b"FutureWarning")})
    assert "had been edited" in cli("aliases --expire 1.0").out


def test_an_alias_far_below_its_helper_passes_the_check(folder, cli):
    members = "".join(f"    MODE_{n} = {n}\n" for n in range(500))
    text = f"import enum\nclass Mode(enum.Enum):\n{members}    def best_bs(self): ...\n"
    folder({"lib.py": text})
    assert cli("rename bs req --alias").status == 0
    assert cli("rename bs req --check").status == 0


def test_the_gate_accepts_aliases_and_their_expiry(folder, cli, commit):
    folder({"lib.py": LIBRARY, "later.py": LATER})
    for step, command in enumerate(
        ["rename bs req --alias", "rename req slot --alias", "aliases --expire all"]
    ):
        commit(f"step{step}")
        assert cli(command).status == 0
        done = cli(f"verify step{step} --api public" + " --allow-api-break" * (step == 2))
        assert done.status == 0, done.out


def test_pruning_leaves_aliases_whole(folder, cli, snapshot):
    folder({"lib.py": LIBRARY, "main.py": LATER + "print(Big(), use(Big()))\n"})
    assert cli("rename bs req --alias").status == 0
    before = snapshot()
    done = cli("prune-dead --api none")
    assert (done.status, snapshot()) == (0, before), done.out


def test_an_import_below_an_old_package_stops_its_expiry(folder, cli):
    folder({"money/__init__.py": "", "money/coins.py": "CENT = 1\n"})
    assert cli("rename money/__init__.py cash --alias").status == 0
    folder({"user.py": "from money.coins import CENT\n"})
    done = cli("aliases --expire all")
    assert done.status == 3 and "user.py:1" in done.out


def test_an_old_module_still_runs_as_a_script(folder, cli):
    folder({"tool.py": 'import sys\nif __name__ == "__main__":\n    sys.exit(int(sys.argv[1]))\n'})
    assert cli("rename tool.py helper --alias").status == 0
    done = subprocess.run(
        [sys.executable, "-Walways", "-m", "tool", "7"], capture_output=True, text=True
    )
    assert done.returncode == 7 and "use helper instead" in done.stderr
