"""What another refactoring leaves dead goes in the same plan."""

from migrate.refactor.prune.leftovers import prune_after
from migrate.references.lookup import find_symbols
from migrate.references.model import Model
from migrate.workspace.changes import FileChange
from migrate.workspace.project import open_project

BEFORE = """\
import zlib
from dataclasses import asdict, dataclass


def _old(data):
    return zlib.compress(data)


@dataclass
class Config:
    is_new: bool = True
    size: int = 1


def send(config, data, level):
    if not config.is_new:
        return _old(data * level)
    return data


print(send(Config(is_new=True), b"", 9), asdict(Config()))
"""
BRANCH = "    if not config.is_new:\n        return _old(data * level)\n"
AFTER = """\
from dataclasses import asdict, dataclass


@dataclass
class Config:
    size: int = 1


def send(data):
    return data


print(send(b""), asdict(Config()))
"""


def plan_after(tmp_path, folded):
    (tmp_path / "main.py").write_text(BEFORE)
    model = Model(open_project(tmp_path, cache=False))
    change = FileChange("main.py", BEFORE.encode(), folded.encode())
    return prune_after(model, [change], retired=find_symbols(model, "Config.is_new"))


def test_all_that_a_dropped_branch_kept_goes_and_is_reported_at_its_old_line(tmp_path):
    plan = plan_after(tmp_path, BEFORE.replace(BRANCH, ""))
    assert [(one.before.decode(), one.after.decode()) for one in plan.changes] == [(BEFORE, AFTER)]
    lines = {row["symbol"]: row["line"] for row in plan.report.data["removed"]}
    assert lines["main:_old"] == 5 and lines["main:send.level"] == 15
    assert not plan.refusals


def test_a_retired_field_that_is_still_read_stays_and_the_rest_goes(tmp_path):
    plan = plan_after(tmp_path, BEFORE.replace("_old(data * level)", "None"))
    assert [str(one.place) for one in plan.refusals] == ["main.py:16"]
    assert b"is_new: bool" in plan.changes[0].after and b"zlib" not in plan.changes[0].after
