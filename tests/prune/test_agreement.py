"""A question about one definition gets the verdict that a sweep gives it."""

import tomllib
from pathlib import Path

import pytest

from migrate import api
from migrate.refactor.prune.liveness import Liveness
from migrate.refactor.prune.sweep import read_everything
from migrate.references.model import Model

FOLDER = Path(__file__).parents[1] / "cases" / "prune"
CASES = [
    pytest.param(case, id=case["name"])
    for file in sorted(FOLDER.glob("*.toml"))
    for case in tomllib.loads(file.read_text("utf-8"))["case"]
    if len(case["files"]) > 2  # in a smaller project, any question parses every file
]


@pytest.mark.parametrize("case", CASES)
def test_a_verdict_does_not_depend_on_what_was_read_before(case, folder):
    project = api.open_project(folder(case["files"]), cache=False)
    whole = Liveness(Model(project), "none")
    outlines = [whole.code.outline(file.path) for file in read_everything(whole)]
    symbols = [symbol for outline in outlines for symbol in outline.made]
    assert symbols
    for symbol in symbols:
        if not whole.code.outline(symbol.path).is_import(symbol):
            assert Liveness(Model(project), "none").level(symbol) == whole.level(symbol), symbol
