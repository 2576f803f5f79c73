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


SITE = "lib/python3.12/site-packages"
BASE = "class Base:\n    def get_bs(self):\n        return 1\n"
OVERRIDE = "from {} import Base\nclass Mine(Base):\n    def get_bs(self):\n        return 2\n"


@pytest.fixture
def no_environment(monkeypatch):
    names = "VIRTUAL_ENV CONDA_PREFIX pythonLocation PYENV_VERSION ASDF_PYTHON_VERSION PYTHONPATH"
    for name in names.split():
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("files", "home"),
    [
        ({"../t/run/python": '#!/bin/sh\nexec {up}/env/bin/python "$@"\n'}, "env"),
        ({"../t/shims/python": "#!/bin/sh\n", "../t/version": "3.12.1\n"}, "t/versions/3.12.1"),
        ({"../t/shims/python": "#!/bin/sh\n", ".python-version": "3.12\r\n"}, "t/versions/3.12.10"),
        (
            {"../t/shims/python": "#!/bin/sh\n", ".tool-versions": "go 1\npython 3.12.1\n"},
            "t/installs/python/3.12.1",
        ),
        ({"../t/shims/python": '#!/bin/sh\nexec {up}/env/bin/python "$@"\n'}, "env"),
    ],
)
def test_an_interpreter_behind_a_script(folder, no_environment, files, home):
    up = folder({}).parent
    folder({path: text.format(up=up) for path, text in files.items()})
    for one in (home, home.replace("3.12.10", "3.12.9")):
        root = folder({f"../{one}/bin/python": "", f"../{one}/{SITE}/a.py": ""})
    assert up / home / SITE in library_paths(root, next(iter(files)))


@pytest.mark.parametrize("python", ["../bin/python", "../bin"])
def test_a_python_that_cannot_be_worked_out_is_an_error(folder, python):
    folder({"../bin/python": '#!/bin/sh\nexec "$(pick)" "$@"\n'})
    with pytest.raises(MigrateError, match="cannot be found without running it"):
        open_project(python=python)


@pytest.mark.parametrize("mine", [".venv", "../active"])
def test_a_hooks_own_environment_does_not_hide_the_users(folder, no_environment, monkeypatch, mine):
    for env in (mine, "../hook"):
        root = folder({f"{env}/{p}": "" for p in ("pyvenv.cfg", "bin/python3", f"{SITE}/a.py")})
    folder({"../hook/.install_state_v2": ""})
    monkeypatch.setenv("VIRTUAL_ENV", str(root.parent / "hook"))
    monkeypatch.setenv("PATH", f"{root.parent}/hook/bin:{root.parent}/active/bin")
    monkeypatch.setattr("sys.prefix", str(root.parent / "hook"))
    assert (root / mine / SITE).resolve() in library_paths(root, None)


@pytest.mark.parametrize(
    ("module", "file", "hook", "text"),
    [
        ("lc", "c/lib/__init__.py", "__editable___c_finder.py", "MAPPING = {'lc': '@/c/lib'}"),
        ("ns.ld", "d/x/__init__.py", "__editable___d_finder.py", "MAPPING = {'ns.ld': '@/d/x'}"),
        ("lc", "c/one.py", "__editable___c_finder.py", "MAPPING = {'lc': '@/c/one'}"),
        (
            "lc",
            "c/lc/__init__.py",
            "_editable_impl_c.py",
            "F.map_module('lc', '@/c/lc/__init__.py')",
        ),
        (
            "lc",
            "c/src/lc/__init__.py",
            "lc-1.dist-info/direct_url.json",
            '{"dir_info": {"editable": true}, "url": "file://@/c"}',
        ),
        ("le", f"env/{SITE}/le-stubs/__init__.pyi", "other.py", ""),
    ],
)
def test_every_kind_of_install_is_read(folder, cli, no_environment, module, file, hook, text):
    up = folder({"main.py": OVERRIDE.format(module) + "max_bs = 1\n", f"../{file}": BASE}).parent
    folder({"../env/pyvenv.cfg": "", f"../env/{SITE}/{hook}": text.replace("@", str(up))})
    done = cli("rename bs req --python ../env --format json")
    assert (done.status, [one["old"] for one in done.json["renames"]]) == (0, ["max_bs"])
    assert "not installed" not in done.out


def test_standard_modules_that_swap_themselves_for_another(folder, cli, commit, no_environment):
    lib = "../env/lib/python3.13"
    old = "from typing import Optional\nfrom decimal import Decimal\nx: Optional[Decimal] = None\n"
    swap = "import sys, _pydecimal\nsys.modules[__name__] = _pydecimal\n"
    folder({f"{lib}/os.py": "", f"{lib}/typing.py": "Optional = 1\n", f"{lib}/decimal.py": swap})
    folder({f"{lib}/_pydecimal.py": "class Decimal: ...\n", "main.py": old})
    commit("base")
    folder({"main.py": old.replace("Optional[Decimal]", "Decimal | None")})
    assert (done := cli("verify base --python ../env")).status == 0, done.out
