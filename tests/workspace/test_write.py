"""A write loses nothing, whatever fails and whenever."""

import errno
import itertools
import json
import os
import random
import shlex
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from migrate.api import (
    FileChange,
    Finding,
    MigrateError,
    Place,
    Plan,
    RefusedError,
    Report,
    apply,
    open_project,
    undo,
)
from migrate.workspace import formatter, state

BEFORE = {"a.py": b"a = 1\r\n", "bin/run": b"#!/usr/bin/python\n", "old/deep/m.py": b"m\n"}
AFTER = {"a.py": b"b = 1\r\n", "bin/run": b"#!/usr/bin/python\nb\n", "new/deep/m.py": b"m\n"}
SYSTEM_CALLS = ("open", "replace", "fsync", "unlink", "mkdir", "rmdir", "fchmod")


def plan(before=BEFORE, after=AFTER, findings=()):
    changes = [
        FileChange(
            p, before.get(p), after.get(p), "old/deep/m.py" if p.startswith("new/") else None
        )
        for p in sorted({*before, *after})
    ]
    return Plan(Report("rename", "", findings=findings), tuple(changes))


def python(code):
    return shlex.join([sys.executable, "-Sc", f"import os, sys, time\n{code}"])


APPEND = "for path in sys.argv[1:]: open(path, 'a').write('#')"


@pytest.fixture
def project(folder):
    root = folder(BEFORE)
    (root / "bin/run").chmod(0o750)
    (root / "old/deep/m.py").chmod(0o700)
    return open_project()


def state_of_tree():
    entries = (path for path in Path().rglob("*") if path.parts[0] != ".migrate")
    return {str(p): p.is_file() and (p.read_bytes(), p.stat().st_mode) for p in entries}


def sabotage(patch, step, fault, lasting=False):
    """Make the `step`th system call, and perhaps all after it, do `fault`. Gives the count."""
    calls = []

    def guarded(real):
        def call(*args, **kwargs):
            calls.append(real)
            if len(calls) == step or (lasting and len(calls) > step):
                fault()
            return real(*args, **kwargs)

        return call

    for name in SYSTEM_CALLS:
        patch.setattr(os, name, guarded(getattr(os, name)))
    return calls


def disk_full():
    raise OSError(errno.ENOSPC, "No space left on device")


def ctrl_c():
    raise KeyboardInterrupt


def killed_at(step, action):
    """Run `action` in a process that dies at that system call. Gives whether it died."""
    if not (child := os.fork()):
        try:
            sabotage(pytest.MonkeyPatch(), step, lambda: os._exit(9))
            action()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, 9)
    return status == 9


def mend(whole_states):
    """The tree is whole, or the next run says that it is not. Then undo."""
    if state_of_tree() not in whole_states:
        with pytest.raises(MigrateError, match=r"interrupted.*`migrate undo`"):
            open_project()
    undo()


def test_a_write_and_its_undo(project, snapshot, run_git):
    run_git("init", "-q")
    start = state_of_tree()
    assert apply(project, plan()) == ("a.py", "bin/run", "new/deep/m.py", "old/deep/m.py")
    assert snapshot() == AFTER
    assert [os.stat(path).st_mode & 0o777 for path in ("bin/run", "new/deep/m.py")] == [
        0o750,
        0o700,
    ]
    assert not Path("old").exists()
    assert ".migrate" not in run_git("status", "--porcelain")
    assert undo().command == "rename"
    assert {p: v for p, v in state_of_tree().items() if not p.startswith(".git")} == {
        p: v for p, v in start.items() if not p.startswith(".git")
    }
    assert undo() is None


def whole_states(project, tool=None):
    start = state_of_tree()
    apply(project, plan(), tool)
    end = state_of_tree()
    undo()
    return start, end


@pytest.mark.parametrize(("fault", "lasting"), [(disk_full, 0), (disk_full, 1), (ctrl_c, 0)])
def test_a_failure_at_each_step(project, snapshot, monkeypatch, fault, lasting):
    start, end = whole_states(project)
    failures = 0
    for step in itertools.count(1):
        with monkeypatch.context() as patch:
            calls = sabotage(patch, step, fault, lasting)
            try:
                apply(project, plan())
                failed = False
            except (MigrateError, KeyboardInterrupt):
                failed = True
        failures += failed
        if not failed:
            assert snapshot() == AFTER
        elif lasting:
            mend([start])
        else:  # Ctrl-C may also come just too late
            assert state_of_tree() in ([start] if fault is disk_full else [start, end])
        undo()
        assert state_of_tree() == start
        if len(calls) < step:
            break
    assert failures > 20


@pytest.mark.parametrize("tool", [None, "sh -c 'for f; do echo >> $f; done' sh"])
def test_a_kill_at_each_step_of_a_write(project, tool):
    start, end = whole_states(project, tool)
    for step in itertools.count(1):
        died = killed_at(step, lambda: apply(project, plan(), tool))
        mend([start, end])
        assert state_of_tree() == start
        if not died:
            break
    assert step > 30


def test_a_kill_at_each_step_of_an_undo(project):
    start, end = whole_states(project)
    for step in itertools.count(1):
        apply(project, plan())
        died = killed_at(step, undo)
        mend([start, end])
        assert state_of_tree() == start
        if not died:
            break
    assert step > 20


@pytest.mark.parametrize("seed", range(10))
def test_random_plans_with_kills_in_the_write_and_in_its_recovery(folder, snapshot, seed):
    chance = random.Random(seed)
    paths = [f"{parent}{name}" for parent in ("", "p/", "p/q/", "é /") for name in ("a.py", "-b")]
    before, after = (
        {path: chance.randbytes(chance.randrange(9)) for path in chance.sample(paths, 5)}
        for _ in range(2)
    )
    folder(before)
    killed_at(chance.randrange(1, 60), lambda: apply(open_project(), plan(before, after)))
    for _ in range(3):
        killed_at(chance.randrange(1, 30), undo)
    undo()
    assert snapshot() == before


def test_a_refused_plan_is_not_written(project):
    finding = Finding("error", "collision", Place("a.py", 1), "`b` exists.")
    with pytest.raises(RefusedError, match=r"a\.py:1: `b` exists"):
        apply(project, plan(findings=(finding,)))


@pytest.mark.parametrize("path", ["bin/run", "new/deep/m.py", "old/deep/m.py"])
def test_a_file_edited_since_it_was_read_stops_the_write(project, folder, snapshot, path):
    folder({path: "mine"})
    with pytest.raises(RefusedError, match=path):
        apply(project, plan())
    assert snapshot() == BEFORE | {path: b"mine"}


def test_a_file_edited_during_the_write_is_kept(project, snapshot, monkeypatch):
    replace = os.replace

    def edit_meanwhile(source, target):
        replace(source, target)
        if Path(target).name == "a.py":
            Path("bin/run").write_text("mine")

    monkeypatch.setattr(os, "replace", edit_meanwhile)
    with pytest.raises(RefusedError, match="bin/run: was edited"):
        apply(project, plan())
    assert snapshot() == BEFORE | {"bin/run": b"mine"}


def test_a_read_only_file_stops_the_write(project, snapshot):
    Path("bin/run").chmod(0o555)
    with pytest.raises(MigrateError, match="bin/run: is read-only"):
        apply(project, plan())
    assert snapshot() == BEFORE


def test_undo_keeps_later_edits(project, folder, snapshot):
    apply(project, plan())
    folder({"bin/run": "mine"})
    with pytest.raises(RefusedError, match="bin/run: was edited"):
        undo()
    assert snapshot() == AFTER | {"bin/run": b"mine"}
    ((path, copy),) = undo(force=True).saved
    assert (snapshot(), path, Path(copy).read_text()) == (BEFORE, "bin/run", "mine")


def test_a_failed_write_leaves_the_last_one_undoable(project, snapshot):
    apply(project, plan())
    with pytest.raises(MigrateError):
        apply(open_project(), plan({"a.py": AFTER["a.py"]}, {"a.py": b"c"}), "false")
    undo()
    assert snapshot() == BEFORE


def test_cached_bytecode_never_hides_a_write(folder):
    def value():
        env = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
        command = [sys.executable, "-Sc", "from pkg import m; print(m.x)"]
        return subprocess.run(command, capture_output=True, env=env).stdout

    folder({"pkg/m.py": "x = 1"})
    assert value() == b"1\n"
    apply(open_project(), plan({"pkg/m.py": b"x = 1"}, {"pkg/m.py": b"x = 2"}))
    assert value() == b"2\n"
    apply(open_project(), plan({"pkg/m.py": b"x = 2"}, {}))
    assert not Path("pkg").exists()


def test_the_formatter_gets_the_python_files_and_is_undone_too(folder, snapshot):
    before = {"-x.py": b"a", "notes.md": b"a", "gone.py": b"a"}
    folder(before | {"migrate.toml": f"formatter = {json.dumps(python(APPEND))}"})
    start = snapshot()
    apply(open_project(), plan(before, {"-x.py": b"b", "notes.md": b"b"}))
    assert (snapshot()["-x.py"], snapshot()["notes.md"]) == (b"b#", b"b")
    undo()
    assert snapshot() == start


@pytest.mark.parametrize(
    ("tool", "message"),
    [
        (python(f"{APPEND}\nsys.exit('no good')"), "status 1.\nno good\nEvery file was restored"),
        (python("os.unlink(sys.argv[1])"), "a.py: the formatter deleted"),
        (python("time.sleep(60)"), "did not end"),
        ("no-such-formatter -q", "`no-such-formatter` is not installed"),
        ("isort && black", "without a shell"),
        ("black 'x", "cannot be read"),
    ],
)
def test_a_failing_formatter_changes_nothing(project, snapshot, monkeypatch, tool, message):
    if "sleep" in tool:
        monkeypatch.setattr(formatter, "TIME_LIMIT_SECONDS", 0.25)
    with pytest.raises(MigrateError, match=message):
        apply(project, plan(), tool)
    assert snapshot() == BEFORE


def test_an_edit_after_a_killed_formatter_is_not_taken_for_its_work(project, snapshot):
    os.mkfifo("../alive")
    tool = f"alive = open('../alive', 'w')\n{APPEND}\nos.kill(os.getppid(), 9)\ntime.sleep(60)"
    if not (child := os.fork()):
        try:
            apply(project, plan(), python(f"{tool}\nalive.write('outlived the write')"))
        finally:
            os._exit(0)
    assert Path("../alive").read_text() == ""
    os.waitpid(child, 0)
    os.utime(".migrate/unfinished.json")
    os.utime("a.py", (0, time.time() + 60))
    with pytest.raises(RefusedError, match=r"^a\.py: was edited[^:]*$"):
        undo()
    os.utime("a.py", (0, 0))
    assert len(undo().saved) == 3
    assert snapshot() == BEFORE


def test_two_runs_do_not_interleave(project, snapshot, monkeypatch):
    monkeypatch.setattr(state, "LOCK_WAIT_SECONDS", 0.1)
    errors = []

    def other_run():
        try:
            apply(project, plan())
        except MigrateError as error:
            errors.append(str(error))

    with state.locked(project.tree.root, shared=True):
        (thread := threading.Thread(target=other_run)).start()
        thread.join()
    assert "Another run" in errors[0]
    assert snapshot() == BEFORE


@pytest.mark.parametrize("link", ["a.py", "bin", "new", ".migrate"])
def test_no_write_goes_through_a_symlink(project, folder, link):
    away = folder(
        {f"../away/{p}": d for p, d in (BEFORE | {"new/x": "", ".migrate/x": ""}).items()}
    )
    away = away.with_name("away")
    if os.path.exists(link):
        os.rename(link, "../moved")
    os.symlink(away / link, link)
    start = {file: file.is_file() and file.read_bytes() for file in away.rglob("*")}
    with pytest.raises(MigrateError, match=r"symlink|not a real folder"):
        apply(project, plan())
    assert {file: file.is_file() and file.read_bytes() for file in away.rglob("*")} == start


def planted(path="a.txt", mode=0o644, version=1):
    entry = {"path": path, "before": "eA==", "after": None, "mode": mode}
    return json.dumps({"version": version, "command": "x", "files": [entry], "new_folders": []})


@pytest.mark.parametrize(
    "text",
    [
        *map(planted, ["../out", "a/../../out", "{away}/out", "link/out", ".GIT/config", "", "\0"]),
        planted(mode=0o4755),
        planted(version=2),
        planted()[:-9],
        "[" * 5000,
    ],
    ids=range(11),
)
def test_a_bad_journal_writes_nothing(folder, tmp_path, text):
    folder({".migrate/journal.json": text.replace("{away}", str(tmp_path))})
    os.symlink("..", "link")
    with pytest.raises(MigrateError, match=r"cannot be used|symlink"):
        undo(force=True)
    assert (sorted(os.listdir()), os.listdir("..")) == ([".migrate", "link"], ["project"])


def test_a_journal_that_came_with_the_checkout_is_not_trusted(folder, commit):
    folder({".migrate/unfinished.json": planted()})
    commit()
    assert open_project().tree.paths == ()
    with pytest.raises(MigrateError, match="came with the checkout"):
        undo()
