"""Which commits the gate compares, in the states that git and CI leave a checkout in."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

OLD, RENAMED, ALTERED = "size = 1\nprint(size)\n", "count = 1\nprint(count)\n", "size = 2\n"


@pytest.fixture
def branch(folder, commit, run_git):
    """A rename on the branch `topic`, and a later change of behaviour on `main`."""
    root = folder({"app.py": OLD, "other.py": "print(1)\n", "notes.cfg": "a\nb\n"})
    commit("base")
    folder({"other.py": "print(2)\n"})
    commit()
    run_git("switch", "-qc", "topic", "base")
    folder({"app.py": RENAMED})
    commit()
    return root


@pytest.fixture
def clone(branch, run_git, monkeypatch):
    def make(*options):
        run_git("switch", "-q", "main")
        run_git("clone", "-q", "-b", "topic", *options, branch.as_uri(), "../clone")
        monkeypatch.chdir("../clone")

    return make


def test_later_commits_of_the_base_are_no_part_of_the_change(branch, cli):
    report = cli("verify main --format json").json
    assert (report["verdict"], report["changed_files"]) == ("mechanical", ["app.py"])
    assert report["renames"] == [{"old": "size", "new": "count", "places": 2, "files": 1}]


def test_a_detached_merge_commit(branch, cli, run_git):
    run_git("switch", "-q", "--detach", "main")
    run_git("merge", "-q", "--no-ff", "-m", "merge", "topic")
    assert cli("verify main --format json").json["changed_files"] == ["app.py"]


def test_a_merge_in_progress(branch, cli, run_git):
    run_git("merge", "-q", "--no-commit", "main")
    assert cli("verify main --format json").json["changed_files"] == ["app.py"]


def test_head_names_a_commit_and_the_work_tree_counts_otherwise(branch, cli, folder, run_git):
    folder({"app.py": ALTERED, "untracked.py": "print(3)\n"})
    run_git("update-index", "--assume-unchanged", "app.py")
    index = Path(".git/index").read_bytes()
    assert cli("verify main --head topic").status == 0
    residual = cli("verify main --format json").json["residual"]
    assert {left["path"] for left in residual} == {"app.py", "untracked.py"}
    assert Path(".git/index").read_bytes() == index


def test_the_default_base_is_the_remotes_default_branch(clone, cli):
    clone()
    assert cli("verify --format json").json["changed_files"] == ["app.py"]


def test_the_default_base_in_ci(clone, cli, run_git, monkeypatch):
    clone()
    monkeypatch.setenv("CI_MERGE_REQUEST_DIFF_BASE_SHA", run_git("rev-parse", "HEAD"))
    assert cli("verify --format json").json["changed_files"] == []
    monkeypatch.setenv("GITHUB_BASE_REF", "main")
    assert cli("verify --format json").json["changed_files"] == ["app.py"]


def test_no_base_and_no_remote(branch, cli):
    done = cli("verify")
    assert done.status == 2
    assert "Name the base" in done.err


@pytest.mark.parametrize("options", [["--no-single-branch"], []])
def test_a_shallow_clone_says_how_to_fetch(clone, cli, monkeypatch, options):
    clone("--depth=1", *options)
    monkeypatch.setenv("GITHUB_BASE_REF", "main")
    done = cli("verify")
    assert done.status == 2
    assert "fetch-depth: 0" in done.err


def test_unrelated_history(branch, cli, run_git, commit):
    run_git("switch", "-q", "--orphan", "alone")
    commit()
    assert "shares no history" in cli("verify main").err


def test_outside_a_repository(folder, cli):
    folder({"app.py": OLD})
    assert "needs git" in cli("verify main").err


def test_line_ends_that_git_converts_are_no_change(clone, cli):
    clone("-c", "core.autocrlf=true")
    assert Path("notes.cfg").read_bytes() == b"a\r\nb\r\n"
    assert cli("verify origin/main").status == 0


def test_line_ends_that_the_author_converts_are_one(branch, cli, folder):
    folder({"notes.cfg": "a\r\nb\r\n"})
    assert cli("verify main").status == 1


@pytest.mark.parametrize("options", ["", "--head HEAD"])
def test_modes_links_and_submodules_are_left_over(branch, cli, commit, run_git, options):
    Path("app.py").chmod(0o755)
    Path("other.py").unlink()
    Path("other.py").symlink_to("app.py")
    Path("README.md").symlink_to("app.py")
    run_git("clone", "-q", ".", "module")
    commit()
    residual = cli(f"verify main {options} --format json").json["residual"]
    assert {left["path"]: left["reason"] for left in residual} == {
        "app.py": "its mode changes from 100644 to 100755",
        "other.py": "a symbolic link changes",
        "README.md": "a symbolic link changes",
        "module": "a submodule changes",
    }


def test_nothing_of_the_change_is_run(branch, cli, folder, run_git):
    trap = "open('ran', 'w')\n"
    folder({"app.py": trap, "conftest.py": trap, "setup.py": trap, "sitecustomize.py": trap})
    folder({"migrate.toml": 'formatter = "touch ran"\n', ".gitattributes": "* diff=x filter=x\n"})
    for key in ("diff.x.textconv", "filter.x.clean", "filter.x.smudge"):
        run_git("config", key, "touch ran")
    assert cli("verify main").status == 1
    assert not Path("ran").exists()


def test_github_gets_a_stale_use_on_an_unchanged_line(folder, commit, cli, monkeypatch, tmp_path):
    folder({"lib.py": "def old(): pass\n", "app.py": "import lib\n\nlib.old()\n"})
    commit("base")
    folder({"lib.py": "def new(): pass\n"})
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    assert "::error file=app.py,line=3," in cli("verify base --format github").out
    assert "Not mechanical" in (tmp_path / "summary").read_text()


def test_the_diff_shows_only_what_the_rename_does_not_explain(folder, commit, cli):
    folder({"app.py": "size = 1\nprint(\n    size,\n    size + 1,\n)\n"})
    commit("base")
    folder({"app.py": "count = 1\nprint(\n    count,\n    count + 2,\n)\n"})
    (finding,) = cli("verify base --format json").json["findings"]
    assert finding["line"] == 4
    assert finding["diff"] == "     count,\n-    count + 1,\n+    count + 2,\n )"


@pytest.mark.parametrize(("command", "status"), [("verify", 0), ("prune-dead", 0), ("other", 2)])
def test_the_action_deepens_a_shallow_checkout(clone, command, status):
    clone("--depth=1")
    script = Path(__file__).parents[2] / "scripts" / "action.sh"
    inputs = {"COMMAND": command, "BASE": "", "ROOT": ".", "ARGS": "--no-cache"}
    env = os.environ | {f"MIGRATE_{name}": value for name, value in inputs.items()}
    done = subprocess.run(
        ["bash", script, Path(sys.executable).parent],
        env=env | {"GITHUB_BASE_REF": "main"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout + done.stderr
