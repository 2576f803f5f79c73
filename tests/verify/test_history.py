"""Which commits the gate compares, in the states that git and CI leave a checkout in."""

import shutil
import subprocess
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
    assert "is also the base" in cli("verify").err
    monkeypatch.setenv("CI_MERGE_REQUEST_DIFF_BASE_SHA", run_git("rev-parse", "HEAD~1"))
    assert cli("verify --format json").json["changed_files"] == ["app.py"]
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


CHECKOUTS = {
    "autocrlf": "git config core.autocrlf True; commit; rm notes.cfg; git checkout -q .",
    "autocrlf=input": "git config core.autocrlf input; printf 'size\\r\\n' > notes.cfg; commit",
    "text=auto": "echo '* text=auto' > .gitattributes; printf 'size\\r\\n' > notes.cfg; commit",
    "committed CRLF": "printf 'size\\r\\n' > notes.cfg; commit; git config core.autocrlf true",
    "modes": "commit; git config core.filemode off; chmod +x app.py notes.cfg",
    "ident": "echo '*.py ident' > .gitattributes; echo 'print(\"$Id$\")' >> app.py; commit;"
    "rm app.py; git checkout -q .",
    "links": "ln -s app.py l; commit; git config core.symlinks false; rm l; git checkout -q .",
    "filter": "git config filter.x.clean 'tr a-z A-Z'; git config filter.x.smudge 'tr A-Z a-z';"
    "echo '*.cfg filter=x' > .gitattributes; commit",
    "encoding": "echo '*.cfg working-tree-encoding=UTF-16LE' > .gitattributes;"
    "printf 'a\\0' > notes.cfg; commit",
    "sparse": "mkdir far; echo 'print(1)' > far/b.py; commit; git sparse-checkout set near",
    "odd name": "echo 'x = 1' > $'\\xe9.py'; commit; echo 'y = 1' > $'\\xe9.py'",
}


def shell(script):
    commit = "commit() { git add -A; git -c user.name=t -c user.email=t@example.com commit -qm c; }"
    subprocess.run(["bash", "-ec", f"{commit}\n{script}"], check=True)


@pytest.mark.parametrize("setup", CHECKOUTS)
@pytest.mark.parametrize("root", [".", "inner"])
def test_what_git_does_on_checkout_is_no_change(folder, cli, run_git, monkeypatch, setup, root):
    folder({f"{root}/app.py": OLD, f"{root}/notes.cfg": "a\n"})
    run_git("init", "-qb", "main")
    monkeypatch.chdir(root)
    shell(CHECKOUTS[setup])
    app, verify = Path("app.py"), "verify main --root . --format json"
    objects = run_git("count-objects")
    app.write_bytes(app.read_bytes().replace(b"size", b"count"))
    done = cli([*verify.split(), "--run", "cat notes.cfg"])
    assert (done.status, "notes.cfg" in done.json["changed_files"]) == (0, False), done.out
    Path("notes.cfg").write_bytes(b"b\0")
    assert [left["path"] for left in cli(verify).json["residual"]] == ["notes.cfg"]
    assert run_git("count-objects") == objects


def test_a_change_outside_a_sparse_checkout_is_judged(branch, folder, cli, commit, run_git):
    folder({"far/b.py": "print(1)\n"})
    commit("start")
    folder({"far/b.py": "print(2)\n"})
    commit()
    run_git("sparse-checkout", "set", "near")
    residual = cli("verify start --format json").json["residual"]
    assert [left["path"] for left in residual] == ["far/b.py"]


@pytest.mark.parametrize("head", ["", "--head HEAD"])
@pytest.mark.parametrize("driver", ["lfs", "x"])
def test_runs_get_real_files_for_filtered_ones(folder, cli, commit, run_git, head, driver):
    if driver == "lfs" and not shutil.which("git-lfs"):
        pytest.skip("needs git-lfs")
    folder({"app.py": OLD, "w.bin": "weights", ".gitattributes": f"*.bin filter={driver}\n"})
    shell(
        "git init -qb main; git config filter.x.clean 'tr w W'; git config filter.x.smudge 'tr W w'"
    )
    if driver == "lfs":
        run_git("lfs", "install", "--local")
    commit("base")
    folder({"app.py": RENAMED})
    commit()
    done = cli(f"verify base {head} --run 'grep -x weights w.bin'")
    assert done.status == 0, done.out + done.err


def test_a_partial_clone_fetches_once_and_not_what_is_excluded(
    folder, cli, commit, run_git, monkeypatch, tmp_path
):
    modules = {f"m{i}.py": f"print({i})\n" for i in range(9)}
    root = folder(modules | {"big/data": "x", "migrate.toml": 'exclude = ["big/"]\n'})
    commit()
    folder({path: f"\n{text}" for path, text in modules.items()})
    commit()
    run_git("config", "uploadpack.allowFilter", "true")
    run_git("clone", "-q", "--sparse", "--filter=blob:none", root.as_uri(), "../clone")
    monkeypatch.chdir("../clone")
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))
    assert cli("verify HEAD~1").status == 0
    assert (tmp_path / "trace").read_text().count("built-in: git fetch") == 1
    assert run_git("rev-list", "--objects", "--missing=print", "HEAD").count("?") == 1


def test_a_repository_that_git_distrusts_gets_gits_advice(branch, cli, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    for command in ("verify main", "rename count size", "prune-dead --since main"):
        done = cli(command)
        assert (done.status, "safe.directory" in done.err) == (2, True)


def test_a_branch_that_only_the_remote_has(clone, cli):
    clone()
    assert cli("verify main --format json").json["changed_files"] == ["app.py"]


def test_a_pull_requests_run_must_hold_the_change(clone, cli, run_git, folder, monkeypatch):
    clone()
    run_git("switch", "-q", "main")
    monkeypatch.setenv("GITHUB_BASE_REF", "main")
    Path("README.md").write_text("stray\n")
    done = cli("verify")
    assert (done.status, "has not seen the pull request" in done.err) == (2, True)
    assert cli("verify --head topic").status == 0
    Path("app.py").write_text(RENAMED)
    assert cli("verify").status == 0
