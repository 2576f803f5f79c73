"""What the plain torch operations promise."""

from dataclasses import replace

import pytest
import torch

from runtime import reference
from runtime.batch import Sampling
from runtime.cache import KVCache, PageTable
from runtime.checkpoint import open_checkpoint


@pytest.mark.parametrize("rows", [1, 5, 17, 32, 160])
def test_a_row_has_the_same_bits_in_any_batch(rows):
    x, weight = torch.randn(512, 300), torch.randn(202, 300) / 10
    for operation in (
        lambda x: reference.linear(x, weight),
        lambda x: reference.linear_swiglu(x, weight),
        lambda x: reference.rms_norm(x, weight[0], 1e-5),
    ):
        assert torch.equal(operation(x[-rows:]), operation(x)[-rows:])


@pytest.mark.parametrize("varied", ["seed", "position"])
def test_samples_follow_the_softmax(varied):
    count, logits = 20_000, torch.tensor([2.0, 1.0, 0.0, -1.0, 0.5])
    counting, fixed = torch.arange(count), torch.zeros(count, dtype=torch.long)
    seeds, positions = (counting, fixed) if varied == "seed" else (fixed, counting)
    sampling = Sampling(seeds, torch.full((count,), 0.8), fixed, torch.ones(count))
    samples = reference.sample(logits.expand(count, -1), sampling, positions)
    assert torch.allclose(samples.bincount() / count, (logits / 0.8).softmax(0), atol=0.01)


@pytest.mark.parametrize(
    ("temperature", "top_k", "top_p", "kept"),
    [
        (1, 1, 1, {3}),
        (1, 3, 1, {3, 0, 2}),  # 0, 2 and 4 are tied
        (1, 99, 1, {0, 1, 2, 3, 4}),
        (1, 0, 1e-300, {3}),
        (1, 0, 0.5, {3, 0}),
        (1, 0, 0.9, {3, 0, 2, 4}),
        (1, 2, 0.6, {3}),  # its share of the two is 0.69
        (0.25, 0, 0.8, {3}),
    ],
)
def test_top_k_then_top_p_keep_the_likeliest_and_of_ties_the_first(temperature, top_k, top_p, kept):
    logits = torch.tensor([0.18, 0.06, 0.18, 0.4, 0.18]).log().expand(200, -1)
    settings = (torch.tensor([each], dtype=torch.float64) for each in (temperature, top_p))
    sampling = Sampling(torch.tensor([7]), next(settings), torch.tensor([top_k]), next(settings))
    assert set(reference.sample(logits, sampling, torch.arange(200)).tolist()) == kept


def test_acceptance_follows_the_branch_that_the_target_sampled():
    drafted = torch.tensor([[9, 10, 11, 12, 12, 13]])
    parents = torch.tensor([[0, 0, 0, 1, 2, 4]])
    sampled = torch.tensor([[11, 12, 12, 0, 99, 0]])
    assert reference.accept(drafted, parents, sampled, 4).tolist() == [
        [[0, 2, 4, -1]],
        [[11, 12, 99, 11]],
    ]
    assert reference.accept(drafted, parents, sampled, 2)[0].tolist() == [[0, 2]]
    assert reference.accept(drafted, None, sampled, 3)[0].tolist() == [[0, -1, -1]]


def test_llama3_scaling_slows_only_the_slow_frequencies():
    def frequencies(arch):
        cos, sin = KVCache(arch, PageTable(1, 2, 1, torch.device("cpu")), torch.half).rotations[1]
        return torch.atan2(sin, cos)

    scaled = open_checkpoint("random:llama-3.2-1b").arch
    slowdown = frequencies(replace(scaled, rope_scaling=None)) / frequencies(scaled)
    assert slowdown[:15].tolist() == pytest.approx([1] * 15)
    assert 1 < slowdown[15] < slowdown[16] < slowdown[17] < 32
    assert slowdown[18:].tolist() == pytest.approx([32] * 14)
