"""With its model switched off, a library's own source must still lead to a refusal."""

import subprocess
import sys

import pytest

from ..test_cases import CASES, skip_without

WITHOUT_MODEL = """
import importlib, sys
import migrate.models
from migrate.models.library import LibraryModel
importlib.import_module(f"migrate.models.{sys.argv.pop(1)}").MODEL = LibraryModel()
importlib.reload(migrate.models)
from migrate.cli import main
sys.exit(main())
"""
BY_NAME = {one.values[0]["name"]: one.values[0] for one in CASES}


@pytest.mark.parametrize(
    ("library", "name"),
    [
        ("marshmallow", "marshmallow-dumped-attribute"),
        ("marshmallow", "marshmallow-field"),
        ("msgspec", "msgspec-field"),
        ("pydantic", "pydantic-alias-and-plain-dump"),
        ("pydantic", "pydantic-nested-dataclass"),
        ("transformers", "transformers-configuration"),
    ],
)
def test_refused_without_the_model(library, name, folder, monkeypatch, pytestconfig):
    case = BY_NAME[name]
    skip_without(case["needs"])
    folder(case["files"])
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))
    command = [sys.executable, "-c", WITHOUT_MODEL, library, *case["run"].split()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 3, done.stdout + done.stderr
    assert f"`{library}." in done.stdout and " may " in done.stdout
