"""The README's first command and the manual's examples do what they say."""

import re
import shutil
from pathlib import Path

from migrate.api import open_project

REPOSITORY = Path(__file__).parents[2]


def first_block(page, language):
    return re.search(rf"(?s)```{language}\n(.*?)```", (REPOSITORY / page).read_text())[1]


def test_the_readmes_first_command(folder, cli, snapshot):
    shutil.copytree(REPOSITORY / "examples", "examples")
    start = snapshot()
    done = cli(first_block("README.md", "sh").rpartition("/migrate ")[2])
    assert (done.status, snapshot()) == (0, start)
    assert "+scheduler = Scheduler(Limits(max_req=2))" in done.out
    assert set(first_block("README.md", "text").splitlines()) <= set(done.err.splitlines())


def test_the_api_example(folder, snapshot):
    folder({"a.py": "max_bs = graph_bs = 1\n"})
    exec(first_block("docs/python-api.md", "python"), {})
    assert snapshot() == {"a.py": b"max_req = graph_bs = 1\n"}


def test_the_settings_example(folder):
    folder({"pyproject.toml": first_block("docs/settings.md", "toml"), "a_pb2.py": ""})
    project = open_project()
    assert (project.tree.paths, project.settings.rename[0].new) == (("pyproject.toml",), "req")


def test_the_journal_example(folder, cli, snapshot):
    folder({".migrate/journal.json": first_block("docs/writing.md", "json"), "pkg/a.py": "req\n"})
    assert (cli("undo").status, snapshot()) == (0, {"pkg/a.py": b"bs\n"})
