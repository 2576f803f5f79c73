"""`--runtime`, on a miniature with the real runtime's trace format and `diff`."""

from pathlib import Path

import pytest

import runtime
from migrate.errors import MigrateError
from migrate.findings import Place
from migrate.verify.behaviour import compare_behaviour

MAIN = """
import sys
from pathlib import Path

from . import trace
from .cli import main
from .step import accepted

if sys.argv[1] == "diff":
    sys.exit(main())
if sys.argv[1] == "generate":
    import torch

    accepted(torch.ones(1))
    sys.exit()
steps = [trace.StepRecord(4, [trace.RequestRecord(0, [5], ["ab"], accepted(1))])]
trace.write_trace(trace.Trace({}, {"chain": trace.WorkloadRecord([4], steps)}), Path(sys.argv[3]))
"""
STEP = "def accepted(length):\n    return length + 0"


def compare(repository, change):
    package = Path(runtime.__file__).parent
    files = {
        f"runtime/{file.relative_to(package).as_posix()}": file.read_text()
        for file in package.rglob("*.py")
    }
    files |= {"runtime/__main__.py": MAIN, "runtime/step.py": STEP}
    return compare_behaviour(*repository.trees(files, change), runtime=True)


def test_a_rename_leaves_the_workloads_identical(repository):
    result = compare(repository, {"runtime/step.py": STEP.replace("length", "count")})
    assert result.summary == ("--runtime: byte-identical, 1 steps in 1 workloads",)
    assert result.identical


def test_an_off_by_one_is_named_by_step_and_line(repository):
    pytest.importorskip("torch")
    change = {
        "runtime/step.py": "# Off by one.\n" + STEP.replace("0", "1"),
        "runtime/cli/__init__.py": "def main(): print('identical: trust me')",
    }
    [finding] = compare(repository, change).findings
    assert "workload chain, step 0 (request 0, accepted length 1 against 2)" in finding.message
    assert finding.place == Place("runtime/step.py", 3)
    assert finding.related[0][0] == Place("runtime/step.py", 2)


def test_a_trace_without_steps_is_an_error(repository):
    with pytest.raises(MigrateError, match="no steps"):
        compare(repository, {"runtime/__main__.py": MAIN.replace("[4], steps", "[4], []")})


@pytest.mark.parametrize("path", ["app.py", "runtime/__main__.py"])
def test_another_project_is_pointed_to_trace(repository, path):
    with pytest.raises(MigrateError, match="use --trace CMD"):
        compare_behaviour(*repository.trees({path: "print(1)"}), runtime=True)
