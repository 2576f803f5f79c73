"""What every command does alike, shown on `rename`."""

import os
import pty
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from migrate import __version__, api

FILES = {"lib.py": b"max_bs = 3\n", "main.py": b"from lib import max_bs\nprint(max_bs)\n"}
RENAMED = {path: data.replace(b"bs", b"req") for path, data in FILES.items()}
CLASH = {"lib.py": b"max_bs = 3\nmax_req = 4\nprint(max_bs, max_req)\n"}
MIGRATE = [sys.executable, "-m", "migrate"]


def test_version_and_help(cli):
    assert cli("--version").out == f"migrate {__version__}\n"
    assert "migrate rename bs req" in cli("rename --help").out


def test_check_diff_write_undo(folder, cli, snapshot, run_git):
    folder(FILES)
    checked = cli("rename bs req --check")
    assert (checked.status, "main.py:2" in checked.out) == (1, True)
    patch = cli("rename bs req --diff")
    assert (patch.status, cli("rename bs req --diff --check").status) == (0, 1)
    assert sorted(os.listdir()) == ["lib.py", "main.py"]
    written = cli("rename bs req --format json")
    assert (written.status, written.err, snapshot()) == (0, "", RENAMED)
    assert (written.json["written"], written.json["changed_files"]) == (True, sorted(FILES))
    assert cli("rename bs req --check").status == 0
    assert (cli("undo").status, snapshot()) == (0, FILES)
    run_git("apply", stdin=patch.raw)
    assert snapshot() == RENAMED


@pytest.mark.parametrize(
    ("flag", "status"), [("", 3), ("--check", 1), ("--diff", 3), ("--record", 3)]
)
def test_a_refusal_writes_nothing(folder, cli, snapshot, flag, status):
    folder(CLASH)
    done = cli(f"rename bs req {flag}")
    assert (done.status, snapshot()) == (status, CLASH)
    assert "lib.py:" in done.out + done.err
    assert "diff --git" not in done.out


def test_a_recorded_rename_guards_against_the_old_name(folder, cli, snapshot):
    folder(FILES | {"pyproject.toml": "# ours\n"})
    assert cli("rename --check").status == 0
    assert cli("rename bs req --record --keep min_bs").status == 0
    entry = '[[tool.migrate.rename]]\nold = "bs"\nnew = "req"\nkeep = ["min_bs"]\n'
    assert Path("pyproject.toml").read_text() == f"# ours\n\n{entry}"
    assert cli("rename --check").status == 0
    folder({"new.py": "min_bs = 1\nbest_bs = 2\n"})
    back = cli("rename --check")
    assert (back.status, "new.py:2" in back.out) == (1, True)
    assert cli("rename").status == 0
    assert snapshot()["new.py"] == b"min_bs = 1\nbest_req = 2\n"


@pytest.mark.parametrize("arguments", ["bs req --only lib.py", "lib.py:max_bs max_req"])
def test_paths_may_start_from_the_current_folder(folder, cli, commit, monkeypatch, arguments):
    folder({"lib.py": FILES["lib.py"], "sub/lib.py": FILES["lib.py"]})
    commit()
    monkeypatch.chdir("sub")
    assert cli(f"rename {arguments} --format json").json["changed_files"] == ["sub/lib.py"]


def test_github_gets_annotations_and_a_summary(folder, cli, commit, monkeypatch, tmp_path):
    folder({f"python/{path}": data for path, data in FILES.items()})
    commit()
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    done = cli("rename bs req --check --root python --format github")
    assert done.out.startswith("::error file=python/lib.py,line=1,")
    assert "`main.py:2`" in (tmp_path / "summary").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rename bs", "new name is missing"),
        ("rename --record", "--record needs a rename"),
        ("rename bs req --remove-in 2", "Add --alias"),
        ("rename bs req --root nowhere", "nowhere is not a folder"),
        ("rename bs req --format xml", "xml"),
        ("rename bs req --formatter nothing-here", "not installed"),
    ],
)
def test_a_wrong_call_exits_2(folder, cli, snapshot, arguments, message):
    folder(FILES)
    done = cli(arguments)
    assert (done.status, done.out, snapshot()) == (2, "", FILES)
    assert message in done.err


def test_an_error_is_also_json(folder, cli):
    folder({"migrate.toml": "kep = []"})
    done = cli("rename --format json")
    assert (done.status, "Did you mean `keep`?" in done.json["error"]) == (2, True)


@pytest.mark.parametrize(
    ("error", "status"), [(KeyError("x"), 2), (RecursionError(), 3), (KeyboardInterrupt(), 130)]
)
def test_no_failure_prints_a_traceback(folder, cli, monkeypatch, error, status):
    def fail(*args, **kwargs):
        raise error

    monkeypatch.delenv("MIGRATE_DEBUG")
    monkeypatch.setattr(api, "plan_rename", fail)
    done = cli("rename a b")
    assert (done.status, "Traceback" in done.err) == (status, False)


def test_a_closed_pipe_keeps_the_exit_status(folder):
    folder(FILES)
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*MIGRATE, "rename", "bs", "req"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_the_users_modules_are_never_imported(folder, snapshot, monkeypatch):
    names = ("runtime/__init__", "codemods/__init__", "typer", "libcst", "json", "tomllib")
    root = folder(FILES | {f"{name}.py": "raise SystemExit('imported')\n" for name in names})
    monkeypatch.setenv("PYTHONPATH", str(root))
    for arguments in ("rename bs req", "runtime --help"):
        done = subprocess.run([*MIGRATE, *arguments.split()], capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
    assert snapshot()["lib.py"] == RENAMED["lib.py"]


def test_a_second_run_waits_with_a_bar_and_a_stopped_write_is_taken_back(folder, snapshot):
    started = folder(FILES).with_name("started")
    slow = shlex.join(["sh", "-c", "touch ../started; sleep 100"])
    first = subprocess.Popen([*MIGRATE, "rename", "bs", "size", "--formatter", slow])
    while not started.exists():
        assert first.poll() is None
        time.sleep(0.02)
    screen, terminal = pty.openpty()
    env = os.environ | {"TERM": "xterm"}
    second = subprocess.Popen([*MIGRATE, "rename", "bs", "req"], stderr=terminal, env=env)
    os.close(terminal)
    shown = b""
    while b"Waiting for another run" not in shown:
        shown += os.read(screen, 4096)
    first.send_signal(signal.SIGTERM)
    assert (first.wait(), second.wait()) == (130, 0)
    os.close(screen)
    assert snapshot() == RENAMED


def test_an_interrupted_roll_back_says_what_is_left(folder, cli, snapshot, monkeypatch):
    folder(FILES)
    real, calls = os.replace, []

    def replace(source, target):
        calls.extend([target] if str(target).endswith(".py") else [])
        if len(calls) > 1:
            raise KeyboardInterrupt
        real(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace)
        done = cli("rename bs req")
    assert done.status == 130
    assert "1 of 2 files not yet restored: lib.py. Run `migrate undo`" in done.err
    assert (cli("undo").status, snapshot()) == (0, FILES)


def test_windows_is_told_to_use_wsl(folder):
    code = "import sys; sys.modules['fcntl'] = None; from migrate.cli import main; sys.exit(main())"
    done = subprocess.run([sys.executable, "-c", code, "undo"], capture_output=True, text=True)
    assert (done.returncode, "use WSL" in done.stderr) == (2, True)
