"""Each Triton kernel against plain torch, on the GPU or in Triton's interpreter."""

import copy
from dataclasses import replace

import pytest
import torch

from runtime import kernels, reference
from runtime.architecture import SHAPES
from runtime.cache import KVCache, PageTable, Rows
from runtime.checkpoint import open_checkpoint
from runtime.config import EngineConfig, Speculation
from runtime.engine import Engine
from runtime.model import Backend, Llama
from runtime.ops import torch_ops, triton_ops
from runtime.request import Request

ON_GPU = torch.cuda.is_available()
DEVICE = torch.device("cuda", 0) if ON_GPU else torch.device("cpu")
# The interpreter's bfloat16 products are wrong.
TOLERANCES = {torch.float32: 1e-5, torch.float16: 2e-3} | ({torch.bfloat16: 1e-2} if ON_GPU else {})

every_dtype = pytest.mark.parametrize("dtype", TOLERANCES, ids=str)
gpu_only = pytest.mark.skipif(not ON_GPU, reason="the interpreter sums as numpy does")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def randn(*shape, dtype):
    return torch.randn(shape, device=DEVICE).to(dtype)


def ints(values):
    return torch.tensor(values, device=DEVICE)


def assert_close(actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    error = (actual.double() - expected.double()).norm() / expected.double().norm()
    assert error < TOLERANCES[actual.dtype]


def filled_cache(dtype, head_dim=24):
    """Two layers of noise, with two KV heads, and two seats whose pages are shuffled."""
    arch = replace(SHAPES["llama-3.2-1b"], num_layers=2, num_kv_heads=2, head_dim=head_dim)
    table = PageTable(num_seats=2, cells_per_seat=640, num_pages=80, device=DEVICE)
    table.entries[:2] = (torch.randperm(80) + 1).view(2, 40)
    cache = KVCache(arch, table, dtype)
    cache.data.normal_()
    return cache


ROWS = {
    "decode": lambda: Rows(ints([0, 1, 1]), ints([0, 64, 600])),
    "chain": lambda: Rows(ints([1, 1, 1]), ints([62, 63, 64])),
    # The root is at 63; its second child, in cell 65, has a child in cell 67.
    "tree": lambda: Rows(
        ints([0, 0, 0]), ints([63, 64, 65]), ints([[63, 62, 61], [65, 63, 62], [67, 65, 63]])
    ),
}


@every_dtype
@pytest.mark.parametrize(("m", "n", "k"), [(1, 32, 512), (5, 42, 200), (70, 24, 72)])
def test_matmul(m, n, k, dtype):
    x, residual = randn(m, k, dtype=dtype), randn(m, n, dtype=dtype)
    weight = randn(n, k, dtype=dtype) * k**-0.5
    assert_close(kernels.linear(x, weight), reference.linear(x, weight))
    assert_close(kernels.linear_add(x, weight, residual), reference.linear_add(x, weight, residual))
    assert_close(kernels.linear_swiglu(x, weight), reference.linear_swiglu(x, weight))


@gpu_only
@pytest.mark.parametrize("n", [2048, 3072, 6144, 16384])
def test_matmul_gives_a_row_the_same_bits_with_every_tile(n):
    dtype = torch.bfloat16
    x, residual = randn(2048, 2048, dtype=dtype), randn(2048, n, dtype=dtype)
    weight = randn(n, 2048, dtype=dtype) * 0.02

    def products(m):
        plain, gated = kernels.linear(x[-m:], weight), kernels.linear_swiglu(x[-m:], weight)
        return torch.cat([plain, gated, kernels.linear_add(x[-m:], weight, residual[-m:])], dim=1)

    whole = products(2048)
    for m in (1, 5, 16, 17, 32, 64, 100, 160, 512, 1000):
        assert torch.equal(products(m), whole[-m:]), m


@every_dtype
def test_rms_norm(dtype):
    x, gain = randn(3, 200, dtype=dtype), randn(200, dtype=dtype)
    assert_close(kernels.rms_norm(x, gain, 0.1), reference.rms_norm(x, gain, 0.1))


@every_dtype
@pytest.mark.parametrize("kind", ROWS)
def test_rotate_and_store(kind, dtype):
    rows, cache = ROWS[kind](), filled_cache(dtype)
    before, expected = cache.data.clone(), copy.deepcopy(cache)
    qkv = randn(3, (6 + 2 + 2) * 24, dtype=dtype)
    queries = kernels.rotate_and_store(qkv, 6, rows, cache, 1)
    assert_close(queries, reference.rotate_and_store(qkv, 6, rows, expected, 1))
    written = (expected.data != before).any(dim=4)
    assert written.sum() == 3 * 2 * 2
    assert_close(cache.data[written], expected.data[written])
    assert torch.equal(cache.data[~written], before[~written])


def test_queries_alone_leave_the_cache_as_it_is():
    rows, cache = ROWS["decode"](), filled_cache(torch.float32)
    before, queries = cache.data.clone(), randn(3, 6 * 24, dtype=torch.float32)
    rotated = kernels.rotate_and_store(queries, 6, rows, cache, -1)
    assert_close(rotated, reference.rotate_and_store(queries, 6, rows, cache, -1))
    assert torch.equal(cache.data, before)


@every_dtype
@pytest.mark.parametrize("kind", [*ROWS, "frozen"])
def test_attention(kind, dtype):
    rows = ROWS[kind]() if kind in ROWS else replace(ROWS["chain"](), horizons=ints([9, 9, 61]))
    cache, queries = filled_cache(dtype), randn(3, 6, 24, dtype=dtype)
    assert_close(kernels.attend(queries, rows, cache, 1), reference.attend(queries, rows, cache, 1))


@every_dtype
def test_a_tree_node_has_the_bits_of_a_decode_row_after_compaction(dtype):
    cache, queries = filled_cache(dtype), randn(3, 6, 24, dtype=dtype)
    in_tree = kernels.attend(queries, ROWS["tree"](), cache, 1)
    kernels.compact(cache, ints([0]), ints([63]), ints([[0, 2, 4]]))
    alone = kernels.attend(queries[2:], Rows(ints([0]), ints([65])), cache, 1)
    assert torch.equal(alone, in_tree[2:])


def test_attention_ignores_whatever_lies_beyond_a_row():
    cache, queries = filled_cache(torch.float32), randn(1, 6, 24, dtype=torch.float32)
    rows = Rows(ints([0]), ints([15]))
    clean = kernels.attend(queries, rows, cache, 0)
    pages = cache.data.unflatten(2, (-1, 16))
    pages[:, :, torch.arange(81, device=DEVICE) != cache.page_table[0, 0]] = torch.nan
    assert torch.equal(kernels.attend(queries, rows, cache, 0), clean)


def test_compact():
    cache = filled_cache(torch.float16)
    before, expected = cache.data.clone(), copy.deepcopy(cache)
    arguments = ints([1, 0]), ints([14, 3]), ints([[0, 2, 3, 7], [0, 1, 5, -1]])
    kernels.compact(cache, *arguments)
    reference.compact(expected, *arguments)
    assert torch.equal(cache.data, expected.data)
    assert not torch.equal(cache.data, before)


def test_noise():
    logits = randn(3, 1500, dtype=torch.float16)
    arguments = ints([0.0, 1.0, 0.7]).double(), ints([1, 0, 2**63 - 1]), ints([5, 0, 100_000])
    scores = kernels.add_noise(logits, *arguments)
    assert_close(scores, reference.add_noise(logits, *arguments))
    assert torch.equal(scores[0], logits[0].float())


@pytest.mark.parametrize(("nodes", "limit"), [(1, 1), (4, 4), (7, 3)])
@pytest.mark.parametrize("tree", [False, True])
def test_accept(tree, nodes, limit):
    drafted, sampled = torch.randint(2, (2, 12, nodes), device=DEVICE)
    parents = (torch.rand(12, nodes) * torch.arange(nodes)).long().to(DEVICE) if tree else None
    expected = reference.accept(drafted, parents, sampled, limit)
    assert torch.equal(kernels.accept(drafted, parents, sampled, limit), expected)


def test_the_engine_gives_the_same_tokens_on_kernels_as_on_torch():
    def generate(device, ops):
        model = Llama(open_checkpoint(None), Backend(device, torch.float32, ops))
        config = EngineConfig(1, 32, speculation=Speculation("eagle", 3, top_k=2))
        return (
            Engine(model, config)
            .generate([Request([0], 5 if ON_GPU else 2, 1.0, seed=3)])[0]
            .tokens
        )

    assert generate(DEVICE, triton_ops()) == generate(torch.device("cpu"), torch_ops())
