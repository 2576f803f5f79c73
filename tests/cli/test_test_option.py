"""`--test CMD`: the write stays only if the command passes before and after it."""

import itertools
import py_compile
import shlex
import sys
from pathlib import Path

import pytest

from migrate import api
from migrate.workspace import testing

PYTHON = f"{sys.executable} -S"
TEST = shlex.join(["--test", f"{PYTHON} ../check.py"])
LIMITS = "min_bs = 1\nmax_bs = 8\nspare_bs = 2\nwarm_bs = 4\n"
DEAD = (
    "def _a():\n    return _b()\n\n\ndef _b():\n    return 1\n\n\n"
    "def _c():\n    return 2\n\n\ndef _d():\n    return 3\n"
)


def check(code):
    """A test that the analysis cannot see, since it stands outside the root."""
    return {"../check.py": f"import sys\nsys.path.insert(0, '.')\nimport lib\n{code}\n"}


def test_halving_leaves_out_exactly_the_parts_that_fail():
    parts = list("abcdefg")
    for bad in (set(some) for n in (1, 2, 7) for some in itertools.combinations(parts, n)):
        assert testing.culprits(parts, bad.isdisjoint) == sorted(bad)
    assert testing.culprits(parts, lambda some: not {"b", "f"} <= {*some}) == ["f"]


def test_a_write_that_passes_stays_and_can_be_undone(folder, cli):
    folder({"lib.py": LIMITS} | check("open('../runs', 'a').write('.')"))
    assert cli(f"rename bs req {TEST}").status == 0
    assert (Path("../runs").read_text(), "max_req" in Path("lib.py").read_text()) == ("..", True)
    assert (cli("undo").status, Path("lib.py").read_text()) == (0, LIMITS)


def test_the_report_gives_a_command_that_passes(folder, cli, snapshot):
    folder({"lib.py": LIMITS, "old.py": "jobs = 1\n"} | check("lib.min_bs, lib.spare_bs"))
    assert cli("rename jobs workers").status == 0
    start = snapshot()
    done = cli(f"rename bs req {TEST} --format json")
    assert (done.status, done.json["written"], snapshot()) == (3, False, start)
    assert done.json["failed_test"]["blamed"] == ["min_bs", "spare_bs"]
    assert "AttributeError" in done.json["findings"][0]["diff"]
    assert "Traceback" not in done.out
    assert (cli("undo").status, snapshot()["old.py"]) == (0, b"jobs = 1\n")
    assert cli(done.json["failed_test"]["retry"].removeprefix("migrate ")).status == 0
    assert Path("lib.py").read_text() == "min_bs = 1\nmax_req = 8\nspare_bs = 2\nwarm_req = 4\n"


@pytest.mark.parametrize(("used", "left"), [("_a", "_a _b"), ("_b", "_b"), ("_d", "_d")])
def test_a_sweep_is_halved(folder, cli, used, left):
    folder({"lib.py": DEAD} | check(f"lib.{used}()"))
    done = cli(f"prune-dead {TEST}")
    assert (done.status, Path("lib.py").read_text()) == (3, DEAD)
    assert done.out.endswith(f"{TEST} --keep lib:{used}\n")
    assert cli(done.out.rpartition(": migrate ")[2]).status == 0
    rows = Path("lib.py").read_text().splitlines()
    assert [row[4:6] for row in rows if row.startswith("def")] == left.split()


def test_expiry_is_tested(folder, cli, snapshot):
    folder({"lib.py": "def load():\n    pass\n"} | check("lib.load()"))
    assert cli(f"rename load read --alias {TEST}").status == 0
    start = snapshot()
    done = cli(f"aliases --expire all {TEST}")
    assert (done.status, "--keep" in done.out, snapshot()) == (3, False, start)


@pytest.mark.parametrize(
    ("code", "when"),
    [("assert False, 'red'", "before the write"), ("open('../red', 'x')", "write taken back")],
)
def test_a_command_that_fails_without_the_write_blames_nothing(folder, cli, code, when):
    folder({"lib.py": LIMITS} | check(code))
    done = cli(f"rename bs req {TEST}")
    assert (done.status, Path("lib.py").read_text()) == (2, LIMITS)
    assert when in done.err and "red" in done.err


def test_the_setting_runs_only_for_a_write(folder, cli, commit):
    folder({"lib.py": LIMITS, "migrate.toml": 'test = "touch ../ran; false"\n'})
    commit()
    for arguments in ("rename bs req --check", "rename bs req --diff", "verify main", "rename x y"):
        assert cli(arguments).status in (0, 1)
    assert not Path("../ran").exists()
    assert cli("rename bs req").status == 2
    assert cli("rename bs req --test ''").status == 0


@pytest.mark.parametrize("flags", ["", "-E"])
def test_stale_bytecode_has_no_say(folder, cli, flags):
    folder({"lib.py": LIMITS} | check("lib.max_bs"))
    py_compile.compile("lib.py", invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    done = cli(["rename", "bs", "xs", "--test", f"{PYTHON} {flags} ../check.py"])
    assert (done.status, done.out.endswith("--keep max_bs\n")) == (3, True)


def test_a_file_that_the_command_edits_is_restored_and_its_copy_named(folder, cli):
    edit = "if hasattr(lib, 'max_req'):\n    open('lib.py', 'a').write('#')\n    sys.exit(1)"
    folder({"lib.py": LIMITS} | check(edit))
    done = cli(f"rename lib:max_bs max_req {TEST}")
    assert (done.status, Path("lib.py").read_text()) == (3, LIMITS)
    (copy,) = Path(".migrate").glob("saved-*/lib.py")
    assert str(copy) in done.out


def test_a_write_that_makes_the_command_hang_fails(folder, cli, monkeypatch):
    monkeypatch.setattr(testing, "MIN_SECONDS", 0.5)
    folder({"lib.py": LIMITS})
    done = cli(["rename", "lib:max_bs", "max_req", "--test", "grep max_bs lib.py || sleep 1000"])
    assert (done.status, "did not end" in done.out) == (3, True)


def test_past_the_limit_of_trials_the_rest_is_left_out(folder, cli, monkeypatch):
    monkeypatch.setattr(testing, "MAX_TRIALS", 1)
    folder({"lib.py": LIMITS} | check("lib.warm_bs"))
    done = cli(f"rename bs req {TEST}")
    assert "may be to blame" in done.out
    assert done.out.endswith("--keep spare_bs --keep warm_bs\n")


def test_the_api_raises_and_shows_progress(folder):
    folder({"lib.py": LIMITS} | check("lib.warm_bs"))
    labels = set()
    project = api.open_project(progress=lambda label, done, total: labels.add(label[:7]))
    plan = api.plan_rename(project, [api.RenameEntry("bs", "req")])
    with pytest.raises(api.FailedTestError, match="--keep warm_bs") as failure:
        api.apply(project, plan, test=f"{PYTHON} ../check.py")
    assert {"Testing", "Halving"} <= labels
    assert api.apply(project, plan.parts.without(failure.value.blamed)) == ("lib.py",)
