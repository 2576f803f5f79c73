"""The programs in docs/prune.md get the verdicts that the page gives them."""

import re
from pathlib import Path

import pytest

from migrate import api

PAGE = Path(__file__).parents[2].joinpath("docs", "prune.md").read_text("utf-8")
DOUBTS = PAGE.partition("## Why code is unproven")[2].partition("## Assumptions")[0]
PROGRAMS = re.findall(r"(?s)\*\*(.*?)\*\*.*?```python\n(.*?)```", DOUBTS)


@pytest.mark.parametrize("program", [pytest.param(code, id=title) for title, code in PROGRAMS])
def test_each_doubt_leaves_its_example_unproven(program, folder):
    first, *parts = re.split(r"(?m)^# (\S+\.py)\n", program)
    root = folder({"main.py": first} | dict(zip(parts[::2], parts[1::2], strict=True)))
    data = api.plan_prune(api.open_project(root, cache=False), api="none", edits=False).report.data
    assert any(entry["symbol"].endswith("stale") for entry in data["unproven"])
