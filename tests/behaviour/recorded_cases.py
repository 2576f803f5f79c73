"""A program for the recorder. Starting torch is slow, so one process runs every case.

A case is called once to fill torch's caches, then with 0, 0 and 1: each call is a stream.
"""

import copy
import io
import itertools
import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import torch
import triton
import triton.language as tl

CASES = []
ARRIVALS = itertools.count()


def case(function):
    CASES.append(function)
    return function


@triton.jit
def add_kernel(source, target, amount, size: tl.constexpr):
    at = tl.arange(0, size)
    tl.store(target + at, tl.load(source + at) + amount)


@torch.library.custom_op("cases::bump", mutates_args=["x"])
def bump(x: torch.Tensor, amount: int) -> None:
    x += amount


@case
def last_bit(n):
    torch.ones(4) + n * 2.0**-23  # differs


@case
def sign_of_zero(n):
    torch.zeros(2) * (1 - 2 * n)  # differs


@case
def same_bytes_in_another_shape(n):
    torch.ones(6).view(2 + n, -1)  # differs


@case
def data_from_python(n):
    torch.tensor([0] * 20_000 + [n])  # differs


@case
def small_slice(n):
    torch.arange(9)[n : n + 4]  # differs


@case
def large_slice(n):
    torch.arange(20_000)[n : n + 19_000]  # differs


@case
def copy_that_could_have_been_a_view(n):
    with torch.inference_mode():
        x = torch.frombuffer(bytearray([n] * 80_000), dtype=torch.uint8)
        x.to(torch.int16)  # differs


@case
def written_argument(n):
    torch._foreach_add_([torch.ones(2)], n)  # differs


@case
def custom_operator(n):
    bump(torch.ones(2), n)  # differs


@case
def python_result(n):
    torch.equal(torch.ones(1), torch.frombuffer(bytearray([1 + n]), dtype=torch.uint8))  # differs


@case
def zeros_left_unset(n):
    (torch.empty if n else torch.zeros)(3).clone()  # differs


@case
def uninitialised_memory(n):
    for dtype in (torch.bfloat16, torch.int32, torch.bool, torch.cfloat, torch.float8_e4m3fn):
        torch.empty(300, dtype=dtype).new_empty(9, 9).clone()
    torch.empty(3, dtype=torch.uint4), torch.empty(3, dtype=torch.bits16)
    assert torch.empty(3).isfinite().all() and torch.empty(3).all()
    torch.ones(1).resize_(500)
    torch.empty(3) + n  # differs


@case
def backward(n):
    weight = torch.nn.Parameter(torch.ones(3))
    double = (weight * 2).sum()
    weight.register_hook(lambda gradient: gradient + n)  # differs
    double.backward()


@case
def layers_with_workspaces(n):
    torch.manual_seed(0)
    x = torch.randn(2, 5, 8)
    for layer in (torch.nn.LSTM(8, 8), torch.nn.TransformerEncoderLayer(8, 2, 16)):
        layer(x)[0].sum().backward()
        torch.optim.AdamW(layer.parameters()).step()
    torch.nn.EmbeddingBag(4, 3)(torch.tensor([[0, 1]]))
    torch.nn.BatchNorm1d(5).eval()(x) + n  # differs


@case
def other_layouts(n):
    x = torch.eye(3)
    x.to_sparse_csr(), x.to_mkldnn(), x.to("meta") + 1, (x * 1j).conj(), x[:0], x[0].expand(9, 3)
    torch.nested.nested_tensor([x, x[:2]]), torch.nested.nested_tensor([x], layout=torch.jagged)
    torch.vmap(torch.sin)(x)
    x.to_sparse() * (1 + n)  # differs


@case
def saving_and_copying(n):
    file = io.BytesIO()
    torch.save(copy.deepcopy(torch.arange(3)), file)
    with torch.device("meta"):
        torch.ones(2)
    loaded = torch.load(io.BytesIO(file.getvalue()))
    assert loaded.tolist() == list(loaded.numpy()) == [0, 1, 2]
    loaded + n  # differs


@case
def receiving_from_another_process(n):
    x = torch.ones(2)
    for _ in range(next(ARRIVALS)):  # a data loader's batches come at no fixed time
        torch._utils._rebuild_tensor(x._typed_storage(), 0, (2,), (1,))
    x + n  # differs


@case
def compiled(n):
    torch.compile(lambda x: x + n, fullgraph=True)(torch.ones(2))  # differs


@case
def triton_launch(n):
    source, target = torch.ones(4), torch.empty(4)
    if n:
        add_kernel[(1,)](target=target, source=source, amount=0, size=4)
    else:
        add_kernel[(1,)](source, target, 0, 4)
    add_kernel[(1,)](source, amount=n, size=4, target=target)  # differs


@case
def triton_autotuning(n):
    tuned = triton.autotune([triton.Config({"size": size}) for size in (2, 4)], key=[])(add_kernel)
    x = torch.ones(4)
    tuned[(1,)](x, x, n)  # differs


class GraphWithoutCuda:
    """Like a real graph's, its replay writes behind the dispatcher's back."""

    def capture_begin(self):
        pass

    def capture_end(self):
        pass

    def replay(self):
        self.memory[:] = self.result


@case
def graph_replay(n):
    graph = GraphWithoutCuda()
    cache = torch.zeros(4)
    graph.capture_begin()
    torch.ones(2) * n  # dies before the replay, so it is never read
    cache[2:].add_(1)  # differs
    graph.capture_end()
    graph.memory, graph.result = cache.numpy(), n
    graph.replay()


def run_cases():
    for function in CASES:
        for n in (0, 0, 0, 1):
            with ThreadPoolExecutor(1) as pool:
                pool.submit(function, n).result()


def run_children():
    for start in (threading.Thread, multiprocessing.get_context("fork").Process):
        child = start(target=lambda: torch.ones(77))
        child.start()
        child.join()


if __name__ == "__main__":
    torch.cuda.CUDAGraph = GraphWithoutCuda
    sys.modules["_migrate_probe.cuda_graphs"].record_replays()
    run_cases()
    run_children()
