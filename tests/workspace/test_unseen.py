"""Code that is out of view is named, and moves with its package."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

LIB = "def get_bs():\n    return 1\n\n\ndef other():\n    return 2\n"
USE = "from lib import get_bs\n"


@pytest.fixture(params=["submodule", "ignored", "link", "ignored folder", "linked folder"])
def hidden(request, folder, commit, run_git, monkeypatch):
    """`hidden(main)` makes a project in which only a file out of view uses `get_bs`."""

    def make(main):
        root = folder({"lib.py": LIB, "../away/use.py": USE})
        path = "use.py" if request.param in ("ignored", "link") else "sub/use.py"
        folder({"main.py": main.format(path[:-3].replace("/", "."))})
        if request.param == "submodule":
            folder({path: USE})
            monkeypatch.chdir("sub")
            commit()
            monkeypatch.chdir(root)
        elif "ignored" in request.param:
            folder({path: USE, ".gitignore": "/use.py\nsub/\n"})
        elif request.param == "link":
            Path(path).symlink_to("../away/use.py")
        else:
            Path("sub").symlink_to("../away")
        commit()
        return path

    return make


def test_a_rename_that_would_break_the_project_is_refused(hidden, cli):
    path = hidden("import {}\n")
    done = cli("rename get_bs get_req")
    assert (done.status, f"{path}:1: `get_bs`" in done.out) == (3, True)
    assert cli("rename other another --diff").status == 0
    assert cli("rename get_bs get_req --alias --diff").status == 0
    assert cli("rename get_bs get_req --force").status == 0
    done = cli("verify main")
    assert (done.status, f"{path}:1:" in done.out) == (1, True)


@pytest.mark.parametrize("hidden", ["submodule", "ignored", "link"], indirect=True)
def test_a_user_that_the_project_does_not_import_is_a_warning(hidden, cli):
    hidden("print(1)\n")
    done = cli("rename get_bs get_req")
    assert (done.status, "warning[out-of-view]" in done.out) == (0, True)


def test_prune_leaves_what_is_used_out_of_view(hidden, cli):
    hidden("import {}\n")
    assert cli("prune-dead get_bs").status == 3
    done = cli("prune-dead --api none")
    assert (done.status, "out-of-view" in done.out) == (0, True)
    assert Path("lib.py").read_text() == "def get_bs():\n    return 1\n"


def test_a_submodule_that_is_not_checked_out(folder, cli, commit, run_git):
    folder({"lib.py": LIB})
    commit()
    run_git("update-index", "--add", "--cacheinfo", f"160000,{run_git('rev-parse', 'HEAD')},sub")
    Path("sub").mkdir()
    assert "sub: this submodule is not checked out" in cli("rename get_bs get_req").out


def test_a_root_inside_a_package(folder, cli):
    folder({"pk/__init__.py": "", "pk/lib.py": LIB})
    done = cli("prune-dead --root pk")
    assert (done.status, Path("pk/lib.py").read_text()) == (0, LIB)
    assert "inside a package" in done.out
    assert "inside a package" in cli("rename get_bs get_req --root pk").out


@pytest.mark.parametrize("in_git", [True, False])
def test_a_folder_that_cannot_be_listed(folder, commit, in_git):
    folder({"inner/lib.py": LIB})
    if in_git:
        commit()
    folder({"inner/locked/use.py": USE})
    Path("inner/locked").chmod(0)
    plain = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"]
    call = [*plain * (os.geteuid() == 0), sys.executable, "-m", "migrate", "rename", "--check"]
    try:
        done = subprocess.run([*call, "--root", "inner"], capture_output=True, text=True)
        assert (done.returncode, "error: locked/: cannot be listed" in done.stderr) == (3, True)
        folder({"inner/migrate.toml": 'exclude = ["locked/"]\n'})
        assert subprocess.run([*call, "--root", "inner"]).returncode == 0
    finally:
        Path("inner/locked").chmod(0o700)


@pytest.mark.parametrize("how", ["write", "patch"])
def test_a_package_takes_its_ignored_files_and_links(folder, cli, commit, run_git, snapshot, how):
    files = {
        "pk/__init__.py": "",
        "pk/old/__init__.py": "from ._version import V\nfrom .shared import W\n",
        "pk/old/_version.py": "V = 1\n",
        "pk/old/build/fast.so": b"\0\1",
        "pk/old/skipped.txt": "x",
        "common.py": "W = 2\n",
        "main.py": "import pk.old\n",
        ".gitignore": "_version.py\nbuild/\n",
        "migrate.toml": 'exclude = ["skipped.txt"]\n',
    }
    folder(files)
    Path("pk/old/shared.py").symlink_to("../../common.py")
    commit()
    start = snapshot()
    if how == "patch":
        run_git("apply", stdin=cli("rename pk.old new --diff").raw)
    else:
        done = cli("rename pk.old new")
        assert done.status == 0, done.out + done.err
    assert sorted(snapshot()) == sorted(path.replace("/old/", "/new/") for path in start)
    assert Path("pk/new/shared.py").is_symlink()
    subprocess.run([sys.executable, "-B", "main.py"], check=True)
    assert (done := cli("verify main --allow-api-break")).status == 0, done.out
    if how == "write":
        assert (cli("undo").status, snapshot()) == (0, start)
        assert Path("pk/old/shared.py").is_symlink() and not Path("pk/new").exists()


def test_a_link_that_spells_the_package_stops_its_rename(folder, cli):
    folder({"old/__init__.py": "", "old/a.txt": "", "main.py": "import old\n"})
    Path("old/b.txt").symlink_to("../old/a.txt")
    done = cli("rename old: new")
    assert (done.status, "old/b.txt" in done.out) == (3, True)
