"""Fixtures for every test: a scratch project, the command line in-process, and git."""

import json
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

NOT_SOURCE = {".git", ".migrate", "__pycache__"}


@dataclass
class Result:
    status: int
    raw: bytes
    err: str

    @property
    def out(self):
        return self.raw.decode(errors="replace")

    @property
    def json(self):
        return json.loads(self.raw)


@pytest.fixture
def isolated(tmp_path, monkeypatch):
    """An environment that neither the developer's nor CI's settings reach."""
    for name in list(os.environ):
        if name.startswith(("GITHUB_", "GIT_", "CI_", "PRE_COMMIT")) or name.endswith("_COLOR"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("MIGRATE_DEBUG", "1")


@pytest.fixture
def folder(tmp_path, monkeypatch, isolated):
    """`folder(files)` writes text or bytes into the project, which is the current folder.

    `None` deletes a file.
    """
    root = tmp_path.resolve() / "project"
    root.mkdir(exist_ok=True)
    monkeypatch.chdir(root)

    def write(files):
        for path, data in files.items():
            file = root / path
            if data is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(data.encode() if isinstance(data, str) else data)
        return root

    return write


@pytest.fixture
def snapshot():
    """`snapshot()` gives the bytes of every file under the current folder."""

    def read():
        files = (file for file in Path().rglob("*") if not NOT_SOURCE & set(file.parts))
        return {file.as_posix(): file.read_bytes() for file in files if file.is_file()}

    return read


@pytest.fixture
def run_git(isolated):
    def run(*args, stdin=b""):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *args]
        done = subprocess.run(command, input=stdin, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode().strip()

    return run


@pytest.fixture
def commit(run_git):
    """`commit(tag=None)` commits the current folder, and makes it a repository if need be."""

    def make(tag=None):
        if not Path(".git").exists():
            run_git("init", "-q", "-b", "main")
        run_git("add", "-A")
        run_git("commit", "-q", "--allow-empty", "-m", tag or "change")
        if tag:
            run_git("tag", tag)

    return make


@pytest.fixture
def cli(capfdbinary, isolated):
    """`cli("rename a b")` runs a command in this process."""
    from migrate.cli.app import run

    def call(arguments):
        capfdbinary.readouterr()
        status = run(shlex.split(arguments) if isinstance(arguments, str) else arguments)
        out, err = capfdbinary.readouterr()
        return Result(status, out, err.decode(errors="replace"))

    return call
