"""Analysis raises Python's recursion limit, and a caller of the API gets its own back."""

import sys

import pytest

from migrate import api


def test_the_limit_is_restored(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (root := tmp_path / "project").mkdir()
    (root / "lib.py").write_text("max_bs = 1\n")
    project, before = api.open_project(root), sys.getrecursionlimit()
    sys.setrecursionlimit(1234)
    try:
        assert api.plan_rename(project, [api.RenameEntry(old="bs", new="req")]).changes
        assert sys.getrecursionlimit() == 1234
        with pytest.raises(api.MigrateError):
            api.why(project, "lib:absent")
        assert sys.getrecursionlimit() == 1234
    finally:
        sys.setrecursionlimit(before)
