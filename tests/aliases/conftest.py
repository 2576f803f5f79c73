import subprocess
import sys

import pytest


@pytest.fixture
def python():
    """`python(*arguments)` runs Python in the project, and gives its output and its warnings."""

    def run(*arguments):
        done = subprocess.run(
            [sys.executable, "-BWalways", *arguments], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        warned = [
            line.split(": ", 1)[1] for line in done.stderr.splitlines() if "Warning: " in line
        ]
        return done.stdout.strip(), warned

    return run


@pytest.fixture
def gated(cli, commit):
    """`gated(command, options)` runs a command that writes, and then the gate on what it wrote."""

    def run(command, options=""):
        commit()
        done = cli(command)
        assert done.status == 0, done.out + done.err
        verdict = cli(f"verify HEAD {options}")
        assert verdict.status == 0, f"{command}\n{verdict.out}{verdict.err}"
        return done.out

    return run
