"""The recorder with real CUDA graphs and compiled Triton kernels."""

import sys

import pytest

from migrate.findings import Place
from migrate.verify.behaviour import compare_behaviour
from migrate.workspace.changes import FileChange
from migrate.workspace.tree import work_tree

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

KERNELS = """
import triton
import triton.language as tl

@triton.jit
def scale_kernel(source, target, size: tl.constexpr):
    at = tl.program_id(0) * size + tl.arange(0, size)
    tl.store(target + at, tl.load(source + at) * 1.5)

tuned = triton.autotune([triton.Config({"size": n}) for n in (128, 256)], key=[])(scale_kernel)
"""

GRAPHS = """
import torch
from kernels import scale_kernel, tuned

weight = torch.randn(1024, 1024, device="cuda")
cache = torch.zeros(64, 1024, device="cuda")
x = torch.zeros(4, 1024, device="cuda")
slots = torch.arange(4, device="cuda")

def step():
    hidden = x @ weight + torch.rand_like(x)
    scaled = torch.empty_like(hidden)
    scale_kernel[(32,)](hidden, scaled, size=128)
    tuned[lambda meta: (4096 // meta["size"],)](scaled, hidden)
    cache[8:][slots] = hidden + x * 0
    other = torch.zeros_like(cache).index_copy_(0, slots, hidden).index_add_(0, slots, x)
    where = slots[:, None].expand(4, 1024)
    other.scatter_(0, where, x).scatter_add_(0, where, x).cumsum(1)
    return scaled + x * 2

side = torch.cuda.Stream()
side.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(side):
    step()
torch.cuda.current_stream().wait_stream(side)
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    out = step()
for turn in range(3):
    x.fill_(turn)
    graph.replay()
"""

EAGER = """
import torch
from kernels import scale_kernel

x = torch.randn(1 << 24, device="cuda")
y = torch.empty_like(x)
compiled = scale_kernel[(1 << 14,)](x, y, size=1024)
compiled[(1 << 14, 1, 1)](y, x, 1024)
x.to("cpu", non_blocking=True)
layer = torch.nn.TransformerEncoderLayer(256, 4, batch_first=True).cuda().bfloat16()
layer(x[: 2 * 50 * 256].view(2, 50, 256).bfloat16()).square().sum().backward()
torch.optim.AdamW(layer.parameters()).step()
x[-1] += 1
"""


def trace(root, program, old, new):
    changes = []
    for path, text in {"main.py": program.lstrip(), "kernels.py": KERNELS}.items():
        (root / path).write_text(text)
        changes.append(FileChange(path, text.encode(), text.replace(old, new).encode()))
    base = work_tree(root)
    return compare_behaviour(base, base.with_changes(changes), trace=[f"{sys.executable} main.py"])


@pytest.mark.parametrize("program", [GRAPHS, EAGER], ids=["graphs", "eager"])
def test_a_renamed_kernel_passes(tmp_path, program):
    assert trace(tmp_path, program, "scale_kernel", "stretch_kernel").findings == ()


@pytest.mark.parametrize(
    ("program", "old", "new", "line", "operation"),
    [
        # `x` is zero in the eager warm-up, so only a replay shows these two.
        (GRAPHS, "x * 2", "x * 3", 18, "aten::add in a CUDA graph -> float32[4, 1024]"),
        (GRAPHS, "x * 0", "x * 1", 14, "aten::index_put_ in a CUDA graph -> float32[56, 1024]"),
        (EAGER, "1.5", "1.5000001", 6, "Triton kernel scale_kernel -> tensor 2 of 2"),
        (EAGER, "(1 << 14, 1, 1)", "(1 << 13, 1, 1)", 7, "Triton kernel scale_kernel"),
    ],
    ids=["graph-output", "graph-writes-through-a-view", "kernel", "precompiled-kernel"],
)
def test_a_change_is_caught_at_its_line(tmp_path, program, old, new, line, operation, printed):
    [finding] = trace(tmp_path, program, old, new).findings
    assert finding.place == Place("main.py", line)
    assert operation in printed(finding)
