"""Runs the cases in tests/cases/. The README there gives their format."""

import functools
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

KEYS = {
    "name", "about", "files", "outside", "run", "exit", "solution", "exact", "has", "lacks",
    "says", "warns", "change", "encoding", "newline", "python", "pad", "pad_text", "needs",
    "breaks",
}  # fmt: skip
FOLDER = Path(__file__).with_name("cases")
PADDING = "zpad/"
CASES = [
    pytest.param(case, id=f"{file.relative_to(FOLDER).with_suffix('').as_posix()}/{case['name']}")
    for file in sorted(FOLDER.rglob("*.toml"))
    for case in tomllib.loads(file.read_text("utf-8"))["case"]
]


@functools.cache
def interpreter(version):
    if version is None or sys.version_info >= tuple(map(int, version.split("."))):
        return sys.executable
    installed = Path.home().glob(f".pyenv/versions/{version}.*/bin/python")
    for path in filter(None, (*installed, shutil.which(f"python{version}"))):
        if subprocess.run([path, "-c", ""], capture_output=True).returncode == 0:
            return str(path)
    return None


def skip_without(modules):
    """CI installs every library that a case needs, so there a missing one is a failure."""
    for module in modules:
        if not importlib.util.find_spec(module):
            stop = pytest.fail if os.environ.get("MIGRATE_TEST_LIBRARIES") else pytest.skip
            stop(f"needs {module}: pip install -e '.[libraries]'")


def edited(files, replacements):
    files = dict(files)
    for path, old, new in replacements:
        if old:
            assert old in files[path], f"the case is wrong: {path} has no {old!r}"
            files[path] = files[path].replace(old, new)
        elif new:
            files[path] = new
        else:
            del files[path]
    return files


def padded(case):
    """The case among modules that nothing imports."""
    text = case.get("pad_text", "print({i})\n")
    if text == "WORDS":
        code = " ".join(code for path, code in case["files"].items() if path.endswith(".py"))
        text = "# " + " ".join(sorted(set(re.findall(r"[^\W\d]\w+", code)))) + "\n"
    numbers = map(str, range(case.get("pad", 0)))
    filler = {f"{PADDING}filler{i}.py": text.replace("{i}", i) for i in numbers}
    return case | {"files": case["files"] | filler}


def unpadded(files):
    return {path: data for path, data in files.items() if not path.startswith(PADDING)}


def saved(case, files):
    newline, encoding = case.get("newline", "\n"), case.get("encoding", "utf-8")
    return {path: text.replace("\n", newline).encode(encoding) for path, text in files.items()}


def run_programs(case, root, outside, check=True):
    """What the case's own programs do, by file name."""
    python = interpreter(case.get("python"))
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (root, root / "src", outside)))}
    results = {}
    for program, action in ((root / "main.py", "error"), (outside / "client.py", "always")):
        if python and program.exists():
            command = [python, "-B", f"-W{action}::DeprecationWarning", program]
            done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
            assert done.returncode == 0 or not check, done.stderr
            results[program.name] = done
    return results


def check_files(case, files):
    for key, wanted in (("has", True), ("lacks", False)):
        for path, texts in case.get(key, {}).items():
            source = files.get(path, b"").decode(case.get("encoding", "utf-8"))
            for text in texts:
                assert (text in source.replace("\r\n", "\n")) == wanted, (
                    f"{key} {text!r}:\n{source}"
                )
    if case.get("exact"):
        solution = saved(case, edited(case["files"], case.get("solution", [])))
        assert unpadded(files) == unpadded(solution)


@pytest.mark.parametrize("case", CASES)
def test_case(case, folder, cli, commit, snapshot, monkeypatch):
    assert case.keys() <= KEYS
    skip_without(case.get("needs", ()))
    case = padded(case)
    root = folder(saved(case, case["files"]))
    outside = root.with_name("outside")
    folder({f"../outside/{path}": text for path, text in case.get("outside", {}).items()})
    monkeypatch.setenv("PYTHONPATH", str(outside))
    if "change" in case:
        commit("base")
        folder(dict.fromkeys(case["files"]) | saved(case, edited(case["files"], case["change"])))
        commit()
    may_write = "change" not in case and 0 in case.get("exit", [0])
    before = run_programs(case, root, outside) if may_write else {}

    *steps, last = [case["run"]] if isinstance(case["run"], str) else case["run"]
    for step in steps:
        done = cli(step)
        assert done.status == 0, done.out + done.err
    start = snapshot()
    done = cli(last)
    output = done.out + done.err
    assert done.status in case.get("exit", [0]), output
    for text in case.get("says", []):
        assert text in output
    if done.status or "change" in case:
        assert snapshot() == start
        if "breaks" in case:
            before = run_programs(case, root, outside)["main.py"].stdout
            commit("base")
            folder(saved(case, edited(case["files"], case["breaks"])))
            assert run_programs(case, root, outside, check=False)["main.py"].stdout != before
            assert cli("verify base --api none").status == 1
        return

    check_files(case, snapshot())
    after = run_programs(case, root, outside)
    for name, old in before.items():
        assert after[name].stdout == old.stdout
    if case.get("warns") and before:
        lines = after["client.py"].stderr.splitlines()
        assert any("client.py:" in line and "DeprecationWarning" in line for line in lines)
    if snapshot() != start:
        assert cli("undo").status == 0
        assert snapshot() == start
