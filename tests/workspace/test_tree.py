import os
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from migrate.errors import MigrateError, RefusedError
from migrate.workspace import limits, stores
from migrate.workspace import tree as tree_module
from migrate.workspace.changes import FileChange
from migrate.workspace.project import open_project
from migrate.workspace.text import decode
from migrate.workspace.tree import revision_tree, work_tree

OWN = [".gitignore", "app/__init__.py", "app/build/steps/a.py", "env/config.py", "sub/keep.log"]
FOREIGN = [
    "app/__pycache__/a.pyc",
    "app.egg-info/SOURCES.txt",
    "build/lib/app/__init__.py",
    "node_modules/x/setup.py",
    "py311/pyvenv.cfg",
    "py311/lib/six.py",
    "run.log",
    "sub/secret/a.py",
]


@pytest.mark.parametrize("in_git", [True, False])
def test_the_view_is_the_projects_own_files(folder, run_git, in_git):
    root = folder(dict.fromkeys(OWN + FOREIGN, ""))
    folder({".gitignore": "*.log\r\n[\n", "sub/.gitignore": "!keep.log\n/secret\n"})
    if in_git:
        run_git("init", "-q")
    assert work_tree(root).paths == tuple(sorted([*OWN, "sub/.gitignore"]))


def test_tracked_files_stay_whatever_they_are_called(folder, commit):
    root = folder({"build/lib/a.py": "", "env/b.py": "", "gone.py": ""})
    commit()
    folder({".gitignore": "env/\n", "build/lib/new.py": "", "gone.py": None})
    assert work_tree(root).paths == (".gitignore", "build/lib/a.py", "build/lib/new.py", "env/b.py")


def test_an_environment_hides_no_tracked_code_beside_it(folder, commit):
    own = ("api/app.py", "api/lib/util.py", "venv/conftest.py", "venv/pyvenv.cfg")
    root = folder(dict.fromkeys([*own, "venv/lib/python3.11/site-packages/six.py"], ""))
    commit()
    folder({"api/pyvenv.cfg": "", "api/lib/python3.11/site-packages/six.py": ""})
    assert set(work_tree(root).paths) == {*own, "api/pyvenv.cfg"}


def test_a_root_inside_a_repository(folder, commit, monkeypatch):
    root = folder({".gitignore": "scratch/\n", "python/a.py": "a", "scratch/b.py": ""})
    commit()
    monkeypatch.chdir(root / "python")
    assert open_project().tree.root == root
    assert open_project(".").tree.paths == ("a.py",)
    assert revision_tree(root / "python", "HEAD").read("a.py") == b"a"
    assert open_project(root / "scratch").tree.paths == ("b.py",)


def test_links_and_submodules_have_modes_but_are_out_of_view(folder, commit, run_git):
    root = folder({"a.py": "", "run": "", "pkg/b.py": "", "../away/b.py": ""})
    (root / "run").chmod(0o755)
    (root / "link.py").symlink_to("a.py")
    commit()
    head = run_git("rev-parse", "HEAD")
    run_git("update-index", "--add", "--cacheinfo", f"160000,{head},module")
    (root / "module").mkdir()
    run_git("commit", "-qm", "submodule")
    for tree in (work_tree(root), revision_tree(root, "HEAD")):
        assert tree.paths == ("a.py", "pkg/b.py", "run")
        assert [tree.modes[p] for p in ("run", "link.py", "module")] == [
            "100755",
            "120000",
            "160000",
        ]
        assert (tree.read("link.py"), tree.read("module")) == (b"a.py", head.encode())
    (root / "pkg").rename(root.parent / "moved")
    (root / "pkg").symlink_to("../away")
    assert work_tree(root).paths == ("a.py", "run")


def test_a_revision_is_read_raw(folder, commit, run_git):
    attributes = "a.py export-ignore ident eol=crlf\n"
    root = folder({"a.py": "# $Id$\n", "b.py": "one", "c.py": "same", ".gitattributes": attributes})
    commit("base")
    other = run_git("hash-object", "-w", "--stdin", stdin=b"replaced")
    run_git("replace", run_git("rev-parse", "base:a.py"), other)
    folder({"b.py": "two"})
    now = work_tree(root)
    base = revision_tree(root, "base", like=now)
    assert (base.read("a.py"), base.read("b.py")) == (b"# $Id$\n", b"one")
    assert base.read("c.py") is now.read("c.py")
    with pytest.raises(MigrateError, match="does not know the revision '--all'"):
        revision_tree(root, "--all")


def test_kinds_of_file(folder):
    files = {
        "a.py": b"\0name",
        "image": b"\0name",
        "script": "#!/usr/bin/env python3.12\n",
        "shell": "#!/bin/sh\npython name\n",
        "wide.txt": "a name".encode("utf-16"),
        "west.py": "# coding: latin-1\ngröße = 1\n".encode("latin-1"),
    }
    tree = work_tree(folder(files))
    assert tree.python_paths() == ("a.py", "script", "west.py")
    assert (
        tree.files_containing(b"name")
        == tree.files_containing(re.compile(b"na.e"))
        == ["a.py", "shell", "wide.txt"]
    )
    assert tree.files_containing("größe".encode()) == ["west.py"]


def test_a_file_is_read_once_and_an_overlay_leaves_its_base_alone(folder):
    tree = work_tree(folder({"a.py": "old", "b.py": "old"}))
    assert tree.files_containing(b"old") == ["a.py", "b.py"]
    folder({"a.py": "edited"})
    after = tree.with_changes([FileChange("a.py", b"old", None), FileChange("c.py", None, b"old")])
    assert (after.files_containing(b"old"), "a.py" in after) == (["b.py", "c.py"], False)
    assert (tree.paths, tree.read("a.py")) == (("a.py", "b.py"), b"old")


def test_a_file_past_the_limit_is_searched_and_refused_by_name(folder, commit, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SOURCE_BYTES", 10_000)
    for module in (stores, tree_module):
        monkeypatch.setattr(module, "CHUNK_BYTES", 9000)
    root = folder({"table.py": "#" * 8997 + "needle" + "#" * 20_000})
    commit()
    for tree in (work_tree(root), revision_tree(root, "HEAD")):
        assert (tree.files_containing(b"needle"), tree.files_containing(b"other")) == (
            ["table.py"],
            [],
        )
        with pytest.raises(RefusedError, match=r"table\.py: .* past the limit.*`exclude`"):
            tree.read("table.py")


def test_a_file_that_is_not_checked_out_is_refused_until_excluded(folder, commit, run_git):
    folder({"a.py": "", "far/b.py": "name"})
    commit()
    run_git("update-index", "--skip-worktree", "far/b.py")
    os.unlink("far/b.py")
    with pytest.raises(RefusedError, match=r"far/b\.py: cannot be read.*sparse"):
        open_project().tree.files_containing(b"name")
    folder({"migrate.toml": 'exclude = ["./far"]'})
    assert open_project().tree.files_containing(b"name") == []


HEADS = [b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff", b"\xff\xfe\0\0"] + [
    b"# coding: %s\n" % name for name in b"latin-1 cp1252 sjis utf-16 utf-7 hex idna none".split()
]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.sampled_from(HEADS), st.binary(), st.booleans())
def test_any_bytes_survive_decoding(head, body, python):
    text = decode(head + body, python=python)
    assert text.encode(text.text) == head + body


@pytest.mark.parametrize(
    ("data", "last"),
    [
        (b"#!/bin/python\r\n# -*- coding: latin-1-unix -*-\r\n\xe9", "é"),
        (b"# coding: koi8-r\n# coding: latin-1\n\xc1", "\N{CYRILLIC SMALL LETTER A}"),
        (b"x = 1\n# coding: latin-1\n\xc3\xa9", "é"),
    ],
)
def test_declared_encodings(data, last):
    assert decode(data, python=True).text[-1] == last


def test_a_name_that_the_encoding_lacks_is_refused():
    with pytest.raises(RefusedError, match="saved as latin-1"):
        decode(b"# coding: latin-1\n", python=True).encode("名")
