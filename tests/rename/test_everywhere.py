"""What `rename --everywhere` writes passes the gate, builds, and leaves a quick check."""

import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pybind11
import pytest

from migrate import api
from migrate.verify.comparison import Comparison, Options
from migrate.verify.history import Origin
from migrate.verify.pipeline import verify

FOLDER = Path(__file__).parents[1] / "cases/rename/everywhere"
# One imports another module, and in the other a copy of someone's code keeps the old flag.
LEFT_TO_A_PERSON = ("extension-named-by-the-build", "vendored-parser-stays-whole")
WRITTEN = [
    pytest.param(case, id=f"{file.stem}/{case['name']}")
    for file in sorted(FOLDER.glob("*.toml"))
    for case in tomllib.loads(file.read_text("utf-8"))["case"]
    if case.get("solution") and "--everywhere" in case["run"]
    if not any(flag in case["run"] for flag in ("--leave", "--follow"))
    if case["name"] not in LEFT_TO_A_PERSON
]
EXTENSION = """#include <pybind11/pybind11.h>

int pad_bs(int bs) { return bs + bs % 2; }

PYBIND11_MODULE(_C, m) { m.def("pad_bs", &pad_bs, pybind11::arg("bs")); }
"""


@pytest.mark.parametrize("case", WRITTEN)
def test_the_gate_accepts_all_sides_and_no_fewer(case, folder, monkeypatch):
    before, after = case["files"], dict(case["files"])
    for path, old, new in case["solution"]:
        after[path] = after[path].replace(old, new)
    root = folder(before)
    folder({f"../outside/{path}": text for path, text in case.get("outside", {}).items()})
    monkeypatch.setenv("PYTHONPATH", str(root.with_name("outside")))
    project = api.open_project(root)
    changed = sorted(path for path in after if after[path] != before[path])

    def left_over(paths):
        changes = [api.FileChange(p, before[p].encode(), after[p].encode()) for p in paths]
        change = Comparison(project, project.tree.with_changes(changes), Origin("", "", (*paths,)))
        return verify(change, Options(strings=True, api="none")).left_over

    assert not left_over(changed)
    sides = [path for path in changed if not path.endswith(".md")]
    for path in sides if sides[1:] else ():
        assert left_over([other for other in changed if other != path]), f"{path} is left behind"


def test_an_extension_is_built_again_and_called(folder, cli):
    def build_and_run():
        includes = (f"-I{path}" for path in (pybind11.get_include(), sysconfig.get_path("include")))
        built = f"app/_C{sysconfig.get_config_var('EXT_SUFFIX')}"
        flags = ("-std=c++17", "-shared", "-fPIC", *includes)
        subprocess.run(["c++", *flags, "csrc/ops.cc", "-o", built], check=True)
        return subprocess.check_output([sys.executable, "-B", "main.py"], text=True)

    main = "from app import _C\n\nprint(_C.pad_bs(bs=3), [n for n in dir(_C) if n[0] != '_'])\n"
    folder({"app/__init__.py": "", "csrc/ops.cc": EXTENSION, "main.py": main})
    assert build_and_run() == "4 ['pad_bs']\n"
    assert cli("rename bs req --everywhere").status == 0
    assert build_and_run() == "4 ['pad_req']\n"


def test_a_clean_check_loads_no_analysis(folder, cli):
    files = {"main.py": "MAX_BS = 1\n", "run.sh": "MAX_BS=2\n", "CHANGELOG.md": "Added MAX_BS.\n"}
    folder(files | {"pyproject.toml": "", "third_party/a.h": "int max_bs;\n"})
    assert cli("rename max_bs max_reqs --everywhere --record").status == 0
    command = [sys.executable, "-X", "importtime", "-m", "migrate", "rename", "--check"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0
    assert "migrate.refactor.rename.request" in done.stderr
    assert "migrate.index" not in done.stderr
