"""The cache and the user's environment."""

import os

import pytest

from migrate.errors import MigrateError
from migrate.workspace.cache import Cache
from migrate.workspace.environment import library_paths
from migrate.workspace.project import open_project


def test_a_damaged_entry_is_a_miss(tmp_path):
    cache = Cache(tmp_path)
    cache.put("facts", "../key", b"data")
    assert (cache.get("facts", "../key"), cache.get("facts", "other")) == (b"data", None)
    (file,) = (tmp_path / "facts").iterdir()
    whole = file.read_bytes()
    for damaged in (*(whole[:size] for size in range(len(whole))), whole[:-1] + b"A"):
        file.write_bytes(damaged)
        assert cache.get("facts", "../key") is None


def test_old_entries_are_dropped(tmp_path):
    Cache(tmp_path).put("facts", "old", b"1")
    for file in tmp_path.rglob("*"):
        os.utime(file, (0, 0))
    for key in ("new", "newer"):
        Cache(tmp_path).put("facts", key, b"2")
    assert [Cache(tmp_path).get("facts", key) for key in ("old", "new")] == [None, b"2"]


def test_a_cache_that_cannot_be_written_is_only_slower(tmp_path):
    (tmp_path / "file").touch()
    cache = Cache(tmp_path / "file")
    cache.put("facts", "key", b"data")
    assert cache.get("facts", "key") is None


def test_no_cache_neither_reads_nor_writes(folder):
    cached, uncached = open_project().cache, open_project(cache=False).cache
    cached.put("facts", "one", b"1")
    uncached.put("facts", "two", b"2")
    assert cached.get("facts", "one") == b"1"
    assert uncached.get("facts", "one") is cached.get("facts", "two") is None


@pytest.mark.parametrize("python", [None, ".venv", ".venv/bin/python"])
def test_libraries_are_found_without_running_anything(folder, monkeypatch, python):
    site = ".venv/lib/python3.12/site-packages"
    root = folder({"../base/lib/python3.12/os.py": "", "../base/lib/python3.13/os.py": ""})
    config = (
        f"home = {root.parent}/base/bin\nversion = 3.12.1\ninclude-system-site-packages = false"
    )
    folder(
        {
            ".venv/pyvenv.cfg": config,
            ".venv/bin/python": "not a program",
            f"{site}/links.pth": f"import this\n{root}/src\n{root.parent}/linked\n",
            "src/a.py": "",
            "../linked/a.py": "",
            "../extra/a.py": "",
        }
    )
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([".", "src", "../extra", "../absent"]))
    expected = ["extra", "base/lib/python3.12", f"project/{site}", "linked"]
    assert library_paths(root, python) == tuple(root.parent / path for path in expected)


def test_a_missing_python_is_an_error(folder):
    with pytest.raises(MigrateError, match="no Python at nowhere/python"):
        open_project(python="nowhere/python")
