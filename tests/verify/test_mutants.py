import random
import runpy
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.mark.parametrize("step", ["rename", "move", "folding", "extraction"])
def test_clean_steps_pass_and_no_mutant_does(step, tmp_path, isolated, monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    benchmark = runpy.run_path(str(BENCHMARKS / "gate_mutants.py"))
    benchmark["copy_package"]("tomllib", tmp_path / "project")
    results = list(benchmark["judged"]([tmp_path / "project"], step, 6, random.Random(0)))
    assert {"none", "patch"} < {kind for kind, _, _ in results}
    assert [one for one in results if one[1] != (one[0] in ("none", "patch"))] == []
