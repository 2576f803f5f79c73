import os
import subprocess
import sys
import textwrap

import pytest

from migrate.findings import Report
from migrate.report.text import as_text
from migrate.workspace.tree import revision_tree, work_tree


class Repository:
    """A git repository whose commit is the base and whose work tree is the change."""

    def __init__(self, root):
        self.root = root
        root.mkdir()
        self.git("init", "-q")

    def git(self, *args):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *args], cwd=self.root, check=True, capture_output=True)

    def write(self, files):
        for path, text in files.items():
            file = self.root / path
            file.parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                file.unlink()
            else:
                file.write_text(textwrap.dedent(text).lstrip("\n"))

    def trees(self, base, change=None):
        self.write(base)
        self.git("add", "-A")
        self.git("commit", "-qm", "Base", "--allow-empty")
        self.write(change or {})
        return revision_tree(self.root, "HEAD"), work_tree(self.root)


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    return Repository(tmp_path / "project")


@pytest.fixture
def printed():
    """`printed(finding)` gives it as the user reads it."""
    return lambda finding: as_text(Report("verify", "", findings=(finding,)))
