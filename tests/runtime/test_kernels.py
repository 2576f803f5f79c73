"""Each Triton kernel against plain torch, on the GPU or in Triton's interpreter."""

import copy
from dataclasses import replace

import pytest
import torch

from runtime import kernels, reference
from runtime.backend import Backend, torch_ops, triton_ops
from runtime.batch import Batch, Sampling
from runtime.cache import PAGE_SIZE, KVCache, PageTable, Rows
from runtime.checkpoint import open_checkpoint
from runtime.config import EngineConfig, Speculation
from runtime.engine import Engine
from runtime.kernels.attention.softmax import SPLIT
from runtime.model import build_model
from runtime.prefill import chunk_prompts
from runtime.reference import HeadNorms
from runtime.request import Generation, Request
from runtime.tree import Beam, Candidates, count_candidates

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


def filled_cache(dtype, head_dim=24, length=SPLIT.value + 128):
    """Two layers of noise, with two KV heads, and two slots whose pages are shuffled."""
    arch = replace(open_checkpoint(None).arch, num_layers=2, num_kv_heads=2, head_dim=head_dim)
    table = PageTable(
        num_slots=2, tokens_per_slot=length, num_pages=2 * length // PAGE_SIZE, device=DEVICE
    )
    table.entries[:2] = (torch.randperm(table.num_pages) + 1).view(2, -1)
    cache = KVCache(arch, table, dtype)
    cache.data.normal_()
    return cache


ROWS = {
    "decode": lambda: Rows(ints([0, 1, 1]), ints([0, 64, SPLIT.value + 70])),
    "chain": lambda: Rows(ints([1, 1, 1]), ints([62, 63, 64])),
    # The root is at 63; its second child, stored at 65, has a child stored at 67.
    "tree": lambda: Rows(
        ints([0, 0, 0]), ints([63, 64, 65]), ints([[63, 62, 61], [65, 63, 62], [67, 65, 63]])
    ),
}


@every_dtype
@pytest.mark.parametrize(("m", "n", "k"), [(1, 32, 512), (5, 42, 200), (70, 24, 72), (20, 200, 35)])
def test_matmul(m, n, k, dtype):
    x, residual = randn(m, k, dtype=dtype), randn(m, n, dtype=dtype)
    weight = randn(n, k, dtype=dtype) * k**-0.5
    inputs = x, weight, randn(n, dtype=dtype) if m > 1 else None
    assert_close(kernels.linear(*inputs), reference.linear(*inputs))
    assert_close(kernels.linear_add(*inputs, residual), reference.linear_add(*inputs, residual))
    assert_close(kernels.linear_swiglu(*inputs), reference.linear_swiglu(*inputs))


@gpu_only
@pytest.mark.parametrize(("n", "k"), [(2048, 2048), (6144, 2048), (16384, 2048), (3072, 300)])
def test_matmul_gives_a_row_the_same_bits_with_every_tile(n, k):
    dtype = torch.bfloat16
    x, residual = randn(2048, k, dtype=dtype), randn(2048, n, dtype=dtype)
    weight = randn(n, k, dtype=dtype) * 0.02

    def products(m):
        plain, gated = kernels.linear(x[-m:], weight), kernels.linear_swiglu(x[-m:], weight)
        added = kernels.linear_add(x[-m:], weight, residual[0], residual[-m:])
        return torch.cat([plain, gated, added], dim=1)

    whole = products(2048)
    for m in (1, 5, 16, 17, 32, 64, 100, 160, 512, 1000):
        assert torch.equal(products(m), whole[-m:]), m


def test_copies():
    table, indices = randn(5, 10, dtype=torch.float16), ints([4, 0, 4, 1, 2])
    assert torch.equal(kernels.gather(table, indices), reference.gather(table, indices))
    assert torch.equal(kernels.concat(table, -table), reference.concat(table, -table))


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
    gains = [None, None] if kind == "chain" else [randn(24, dtype=dtype) for _ in range(2)]
    norms = HeadNorms(*gains, eps=0.1)
    queries = kernels.rotate_and_store(qkv, 6, norms, rows, cache, 1)
    assert_close(queries, reference.rotate_and_store(qkv, 6, norms, rows, expected, 1))
    written = (expected.data != before).any(dim=4)
    assert written.sum() == 3 * 2 * 2
    assert_close(cache.data[written], expected.data[written])
    assert torch.equal(cache.data[~written], before[~written])


def test_queries_alone_leave_the_cache_as_it_is():
    rows, cache = ROWS["decode"](), filled_cache(torch.float32)
    before, queries = cache.data.clone(), randn(3, 6 * 24, dtype=torch.float32)
    norms = HeadNorms(randn(24, dtype=torch.float32), None, eps=0.1)
    rotated = kernels.rotate_and_store(queries, 6, norms, rows, cache, -1)
    assert_close(rotated, reference.rotate_and_store(queries, 6, norms, rows, cache, -1))
    assert torch.equal(cache.data, before)


@every_dtype
@pytest.mark.parametrize("kind", [*ROWS, "frozen"])
def test_attention(kind, dtype):
    rows = (
        ROWS[kind]()
        if kind in ROWS
        else replace(ROWS["chain"](), attention_limits=ints([9, 9, 61]))
    )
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
    pages = cache.data.unflatten(2, (-1, PAGE_SIZE))
    pages[:, :, torch.arange(pages.shape[2], device=DEVICE) != cache.page_table[0, 0]] = torch.nan
    assert torch.equal(kernels.attend(queries, rows, cache, 0), clean)


def test_compact():
    cache = filled_cache(torch.float16)
    before, expected = cache.data.clone(), copy.deepcopy(cache)
    arguments = ints([1, 0]), ints([14, 3]), ints([[0, 2, 3, 7], [0, 1, 5, -1]])
    kernels.compact(cache, *arguments)
    reference.compact(expected, *arguments)
    assert torch.equal(cache.data, expected.data)
    assert not torch.equal(cache.data, before)


def prefill_rows(*spans):
    """The rows of one chunk, which ends one request's prompt and holds those of the next."""
    (first, end), *others = spans
    lengths = [end, *(length for _, length in others)]
    joined = [Generation(0, None, [0] * length, slot) for slot, length in enumerate(lengths)]
    (chunk,) = chunk_prompts(joined, sum(lengths), DEVICE)
    starts = chunk.rows.block_starts
    starts = torch.cat([ints([0]), starts[starts > first] - first])
    return Rows(chunk.rows.slots[first:], chunk.rows.positions[first:], block_starts=starts)


@every_dtype
def test_prefill_attention_across_a_split_and_two_requests(dtype):
    rows = prefill_rows((SPLIT.value - 3, SPLIT.value + 2), (0, 18))
    # In 16 bits these heads are not aligned as TMA needs.
    cache, queries = filled_cache(dtype, head_dim=20), randn(23, 6, 20, dtype=dtype)
    expected = reference.attend(queries, rows, cache, 1)
    beyond = cache.page_table[1, 0] * PAGE_SIZE + 18
    cache.data[:, :, beyond] = torch.nan
    assert_close(kernels.attend(queries, rows, cache, 1), expected)


@gpu_only
@every_dtype
@pytest.mark.parametrize(("group", "head_dim"), [(4, 64), (7, 128), (1, 24), (2, 20)])
def test_prefill_attention_has_the_bits_of_decode(group, head_dim, dtype):
    rows, cache = prefill_rows((301, 5000), (0, 700)), filled_cache(dtype, head_dim, 5120)
    queries = 3 * randn(len(rows.slots), 2 * group, head_dim, dtype=dtype)
    prefilled = kernels.attend(queries, rows, cache, 1)
    for part in (
        slice(None),
        slice(4690, 4700),
        slice(3000, 3300),
    ):  # splits are shared differently
        alone = Rows(rows.slots[part], rows.positions[part])
        assert torch.equal(kernels.attend(queries[part], alone, cache, 1), prefilled[part])
    assert not cache.counters.any()


def test_decode_attention_gives_one_program_the_bits_of_several():
    rows, cache = ROWS["decode"](), filled_cache(torch.float16)
    queries = randn(3, 6, 24, dtype=torch.float16)
    shared = kernels.attend(queries, rows, cache, 1)
    assert not cache.counters.any()
    cache.counters = cache.counters[:1]
    assert torch.equal(kernels.attend(queries, rows, cache, 1), shared)


def sampling_of(*requests):
    seeds, temperatures, top_ks, top_ps = zip(*requests, strict=True)
    floats = torch.tensor([temperatures, top_ps], dtype=torch.float64, device=DEVICE)
    return Sampling(ints(seeds), floats[0], ints(top_ks), floats[1])


def test_sampling():
    logits, positions = randn(6, 1500, dtype=torch.float16), ints([5, 6, 0, 1, 100_000, 3])
    logits[0, [1400, 7, 1100]] = 9
    inputs = logits, sampling_of((1, 0, 0, 1), (0, 1, 0, 1), (2**63 - 1, 0.7, 0, 1)), positions
    tokens, log_probs = kernels.top_tokens(*inputs, 3)
    expected_tokens, expected_log_probs = reference.top_tokens(*inputs, 3)
    assert tokens[0].tolist() == [7, 1100, 1400] and torch.equal(tokens, expected_tokens)
    assert_close(log_probs, expected_log_probs)
    assert torch.equal(kernels.sample(*inputs), tokens[:, 0])


@every_dtype
def test_top_k_and_top_p_keep_the_same_tokens_among_ties(dtype):
    logits = (randn(4, 20_000 if ON_GPU else 40, dtype=dtype) * 2).round() * 0.9
    logits[1] -= 20
    sampling = sampling_of((1, 1, 9, 1), (2, 0.1, 0, 0.6), (3, 0.7, 11, 0.8), (4, 1e-40, 0, 1e-300))
    kept = []
    for module in (kernels, reference):
        tokens, log_probs = module.top_tokens(logits, sampling, ints([0, 1, 2, 3]), 16)
        kept.append(tokens.where(log_probs > -1e30, -1).tolist())
    assert kept[0] == kept[1]
    assert [row.count(-1) for row in kept[0]][::3] == [7, 15]


def assert_equal_rows(actual, expected):
    assert torch.equal(actual.slots, expected.slots)
    assert torch.equal(actual.positions, expected.positions)
    if expected.ancestors is not None:
        assert torch.equal(actual.ancestors, expected.ancestors)


def test_tree_search():
    batch, top_k, depth = Batch(ints([1, 0]), ints([0, 70]), None, ints([[5], [6]])), 3, 3
    results = []
    for module in (kernels, reference):
        torch.manual_seed(0)
        empty = torch.full((2, count_candidates(top_k, depth)), 99, device=DEVICE)
        candidates = Candidates(empty, empty.clone(), empty.float())
        beam, states = Beam(0, batch.tokens[:, 0], Rows(batch.slots, batch.positions), None), None
        for _ in range(depth):
            shape = len(beam.tokens), top_k
            log_probs = (torch.randint(3, shape, device=DEVICE) / 2).log()  # with ties and -inf
            children = torch.randint(99, shape, device=DEVICE)
            states = randn(shape[0], 10, dtype=torch.float16)
            beam, states = module.grow_tree(candidates, beam, states, children, log_probs)
        tokens, parents, rows = module.prune_tree(candidates, batch, 11, depth)
        results.append(([beam.tokens, beam.nodes, states, tokens, parents], [beam.rows, rows]))
    (tensors, rows), (expected_tensors, expected_rows) = results
    assert [each.tolist() for each in tensors] == [each.tolist() for each in expected_tensors]
    for pair in zip(rows, expected_rows, strict=True):
        assert_equal_rows(*pair)


def test_follow_paths():
    batch = Batch(ints([2, 0, 1]), ints([0, 70, 9]), None, None)
    inputs = batch, ints([[0, 2, 4], [0, -1, -1], [0, 1, -1]]), randn(3, 5, 10, dtype=torch.float16)
    rows, previous, newest = kernels.follow_paths(*inputs)
    expected_rows, expected_previous, expected_newest = reference.follow_paths(*inputs)
    assert_equal_rows(rows, expected_rows)
    assert torch.equal(previous, expected_previous)
    assert newest.tolist() == expected_newest.tolist() == [2, 3, 7]


@pytest.mark.parametrize(("nodes", "length"), [(1, 1), (4, 4), (7, 3)])
@pytest.mark.parametrize("tree", [False, True])
def test_accept(tree, nodes, length):
    drafted, sampled = torch.randint(2, (2, 12, nodes), device=DEVICE)
    parents = (torch.rand(12, nodes) * torch.arange(nodes)).long().to(DEVICE) if tree else None
    expected = reference.accept(drafted, parents, sampled, length)
    assert torch.equal(kernels.accept(drafted, parents, sampled, length), expected)


def test_the_engine_gives_the_same_tokens_on_kernels_as_on_torch():
    def generate(device, ops):
        model = build_model(open_checkpoint(None), Backend(device, torch.float32, ops))
        config = EngineConfig(1, 32, speculation=Speculation("eagle", 3, top_k=2))
        return (
            Engine(model, config)
            .generate([Request([0], 5 if ON_GPU else 2, 1.0, seed=3)])[0]
            .tokens
        )

    assert generate(DEVICE, triton_ops()) == generate(torch.device("cpu"), torch_ops())
