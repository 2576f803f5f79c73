"""The hooks of .pre-commit-hooks.yaml, in the states that pre-commit calls them in."""

import pytest

DEAD_CODE = "prune-dead --check --since HEAD"
DEAD = "def _{}():\n    pass\n"


@pytest.fixture(autouse=True)
def hook(isolated, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT", "1")


@pytest.mark.parametrize(("code", "status"), [("print(1)\n", 0), (DEAD.format("a"), 1)])
def test_the_first_commit(folder, cli, run_git, code, status):
    folder({"main.py": code})
    run_git("init", "-q")
    run_git("add", "-A")
    assert cli(DEAD_CODE).status == status


def test_untracked_files_are_no_part_of_the_commit(folder, cli, commit, snapshot):
    folder({"lib.py": "max_bs = 1\n", "migrate.toml": '[[rename]]\nold = "jobs"\nnew = "tasks"\n'})
    commit()
    folder({"draft.py": "from lib import max_bs\njobs = max_bs\n" + DEAD.format("draft")})
    assert [cli(one).status for one in (DEAD_CODE, "rename --check", "verify main")] == [0, 0, 0]
    assert cli("rename bs req").status == 0  # but a write must not break them
    assert b"max_bs" not in snapshot()["draft.py"]


def test_a_merge_answers_only_for_what_it_leaves_dead(folder, cli, commit, run_git):
    folder({"main.py": "print(1)\n"})
    commit("base")
    folder({"theirs.py": DEAD.format("theirs")})
    commit()
    run_git("switch", "-qc", "topic", "base")
    folder({"ours.py": DEAD.format("ours")})
    commit()
    run_git("merge", "-q", "--no-commit", "main")
    assert cli(DEAD_CODE).status == 0
    folder({"main.py": DEAD.format("merged")})
    removed = cli(f"{DEAD_CODE} --format json").json["removed"]
    assert [one["symbol"] for one in removed] == ["main:_merged"]
