"""pytest."""

from migrate.models.library import LibraryModel

# What pytest's own fixtures give, where a project's members are often named alike.
BUILT_IN = {
    "caplog": "pytest.LogCaptureFixture",
    "monkeypatch": "pytest.MonkeyPatch",
    "tmp_path": "pathlib.Path",
}
CONFIGURATION = (
    "pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini",
    "setup.cfg",
)  # fmt: skip
CAPTURED = "pytest.CaptureResult"
_MEMBERS = {
    CAPTURED: "out err count index",
    BUILT_IN["caplog"]: """at_level clear filtering get_records handler messages record_tuples
        records set_level text""",
    BUILT_IN["monkeypatch"]: """chdir context delattr delenv delitem setattr setenv setitem
        syspath_prepend undo""",
}

MODEL = LibraryModel(
    known_members=_MEMBERS,
    reads=dict.fromkeys(("pytest", "_pytest", "pytest_asyncio", "pytest_mock"), ""),
)
