import random
import runpy
from itertools import islice
from pathlib import Path

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "gate_mutants.py"))


def test_clean_renames_pass_and_no_mutant_does(tmp_path, isolated):
    BENCHMARK["copy_package"]("tomllib", tmp_path / "project")
    results = list(islice(BENCHMARK["mutants"](tmp_path / "project", random.Random(0)), 24))
    assert {mutant.kind for mutant in results} == {"none", *BENCHMARK["KINDS"]}
    assert [mutant for mutant in results if mutant.passed != (mutant.kind == "none")] == []
