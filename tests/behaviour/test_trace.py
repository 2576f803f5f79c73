import pytest

from migrate.errors import MigrateError
from migrate.findings import Place
from migrate.verify.behaviour import compare_behaviour

pytest.importorskip("torch")

MAIN = """
import random

import numpy
import torch

from model import mix

print(mix(torch.randn(8, 32), torch.randn(32) * random.random(), numpy.random.rand()).sum().item())
"""
MODEL = """
def mix(x, bias, shift):
    y = x * 3
    return (y + bias) + shift
"""


def trace(repository, base, change=None, command="python main.py"):
    return compare_behaviour(*repository.trees(base, change), trace=[command])


def test_a_rename_passes_though_the_program_sets_no_seed(repository):
    renamed = {
        "main.py": MAIN.replace("mix", "blend").replace("model", "layers"),
        "model.py": None,
        "layers.py": "# Moved.\n" + MODEL.replace("mix", "blend").replace("bias", "offset"),
    }
    result = trace(repository, {"main.py": MAIN, "model.py": MODEL}, renamed)
    assert not result.findings
    assert result.summary == ("--trace `python main.py`: byte-identical, 8 tensor operations",)


def test_a_reordered_sum_is_caught_at_its_line(repository, printed):
    reordered = "# Reordered.\n" + MODEL.replace("(y + bias) + shift", "(y + shift) + bias")
    result = trace(repository, {"main.py": MAIN, "model.py": MODEL}, {"model.py": reordered})
    [finding] = result.findings
    assert (finding.level, finding.place) == ("error", Place("model.py", 5))
    assert finding.related[0][0] == Place("model.py", 3)
    assert "tensor operation 5" in printed(finding)
    assert "aten::add -> float32[8, 32]" in printed(finding)


def test_a_program_that_differs_from_itself_is_told_apart(repository):
    program = "import time, torch\ntorch.ones(1)\ntorch.tensor(time.time_ns())"
    with pytest.raises(MigrateError, match=r"main\.py:3: .* differs from itself"):
        trace(repository, {"main.py": program})


@pytest.mark.parametrize(
    ("command", "cause"),
    [("python main.py", "must run a PyTorch program"), ("python -I main.py", "without -I")],
)
def test_an_empty_trace_never_passes(repository, command, cause):
    with pytest.raises(MigrateError, match=f"empty trace.*{cause}"):
        trace(repository, {"main.py": "print(1)"}, command=command)
