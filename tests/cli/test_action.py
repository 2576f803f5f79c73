"""The GitHub action under each event, in the shallow checkout that a runner makes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "action.sh"
BASE = "def _old():\n    return 0\n\n\nsize = 1\nprint(size)\n"  # with dead code of its own
GOOD = BASE.replace("size", "count")
BAD = BASE + "\n\ndef _new():\n    return 0\n"
EVENTS = ["pull_request", "pull_request_target", "merge_group", "push", "push to a branch"]


@pytest.fixture
def action(folder, commit, run_git, monkeypatch, tmp_path):
    def run(event, code, command, base="", args="", accept=""):
        origin = folder({"app.py": BASE})
        commit("v1")
        before = run_git("rev-parse", "HEAD")
        run_git("switch", "-q", *(["main"] if event == "push" else ["-c", "topic"]))
        folder({"app.py": code})
        commit()
        commit()
        head = run_git("rev-parse", "HEAD")
        branch = "main" if event in ("push", "pull_request_target") else "topic"
        run_git("clone", "-q", "--depth=1", "--no-tags", "-b", branch, origin.as_uri(), "../runner")
        monkeypatch.chdir("../runner")
        payload = {"repository": {"default_branch": "main"}}
        if event.startswith("pull"):
            monkeypatch.setenv("GITHUB_BASE_REF", "main")
            payload["pull_request"] = {"head": {"sha": head}}
        elif event == "merge_group":
            payload["merge_group"] = {"base_sha": before}
        else:
            payload |= {"ref": f"refs/heads/{branch}", "before": before if event == "push" else "0"}
        (tmp_path / "event").write_text(json.dumps(payload))
        env = {
            "GITHUB_EVENT_NAME": event.split()[0],
            "GITHUB_EVENT_PATH": str(tmp_path / "event"),
            "MIGRATE_COMMAND": command,
            "MIGRATE_BASE": base,
            "MIGRATE_ARGS": args,
            "MIGRATE_ACCEPT": accept,
            "MIGRATE_ROOT": ".",
        }
        call = ["bash", SCRIPT, Path(sys.executable).parent]
        done = subprocess.run(call, env=os.environ | env, capture_output=True, text=True)
        assert (run_git("status", "--short"), run_git("worktree", "list").count("\n")) == ("", 0)
        return done.returncode, done.stdout + done.stderr

    return run


@pytest.mark.parametrize("event", EVENTS)
def test_the_gate_sees_the_change(action, event):
    status, output = action(event, GOOD, "verify")
    assert (status, "size → count" in output) == (0, True), output


@pytest.mark.parametrize("event", EVENTS)
def test_only_new_dead_code_fails(action, event):
    status, output = action(event, BAD, "prune-dead")
    assert (status, "_new" in output, "_old" in output) == (1, True, False), output
    assert "::error file=app.py," in output


def test_accepted_ids_are_an_input(action, folder, commit, cli):
    folder({"app.py": BASE})
    commit()
    folder({"app.py": BAD})
    (left,) = cli("verify HEAD --format json").json["residual"]
    status, output = action("pull_request_target", BAD, "verify", accept=f"--help\n{left['id']}\n")
    assert (status, "1 finding accepted" in output) == (0, True), output


@pytest.mark.parametrize("base", ["main", "origin/main", "v1", "HEAD~2"])
def test_the_base_may_be_any_revision(action, base):
    status, output = action("pull_request", BAD, "verify", base)
    assert status == 1, output


@pytest.mark.parametrize(
    ("command", "args", "message"),
    [("other", "", "must be verify"), ("verify", "'", "quoted"), ("verify", "--run=ls", "secrets")],
)
def test_wrong_inputs(action, command, args, message):
    status, output = action("pull_request_target", GOOD, command, args=args)
    assert (status, output.startswith("::error"), message in output) == (2, True, True)
