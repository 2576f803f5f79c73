"""The acceptance of drafts, on the device, so that a step needs no host."""

import triton
import triton.language as tl
from torch import Tensor

from ..batch import Batch
from ..cache import Rows
from .common import await_inputs, launch_options, power_of_2


@triton.jit
def _accept_kernel(
    drafted,
    parents,
    sampled,
    paths_and_tokens,
    NODES: tl.constexpr,
    LENGTH: tl.constexpr,
    BLOCK: tl.constexpr,
    OVERLAP: tl.constexpr,
):
    request = tl.program_id(0)
    nodes = tl.arange(0, BLOCK)
    offsets, inside = request * NODES + nodes, nodes < NODES
    await_inputs(OVERLAP)

    parent = nodes - 1
    if parents is not None:
        parent = tl.load(parents + offsets, mask=inside, other=-1).to(tl.int32)
    is_child = inside & (nodes > 0)
    wanted = tl.load(sampled + request * NODES + parent, mask=is_child)
    matches = is_child & (tl.load(drafted + offsets, mask=inside) == wanted)
    node, path = tl.zeros((), tl.int32), tl.zeros((BLOCK,), tl.int32)
    for depth in range(1, LENGTH):
        node = tl.min(tl.where(matches & (parent == node), nodes, NODES))
        path = tl.where(nodes == depth, tl.where(node < NODES, node, -1), path)
    out = paths_and_tokens + request * LENGTH + nodes
    tokens = tl.load(sampled + request * NODES + tl.maximum(path, 0))
    tl.store(out, path, mask=nodes < LENGTH)
    tl.store(out + tl.num_programs(0) * LENGTH, tokens, mask=nodes < LENGTH)


def accept(drafted: Tensor, parents: Tensor | None, sampled: Tensor, length: int) -> Tensor:
    batch_size, num_nodes = drafted.shape
    paths_and_tokens = drafted.new_empty(2, batch_size, length)
    _accept_kernel[(batch_size,)](
        drafted.contiguous(),
        None if parents is None else parents.contiguous(),
        sampled.contiguous(),
        paths_and_tokens,
        NODES=num_nodes,
        LENGTH=length,
        BLOCK=power_of_2(max(num_nodes, length)),
        num_warps=1,
        **launch_options(drafted.device),
    )
    return paths_and_tokens


@triton.jit
def _follow_kernel(
    paths,
    hidden,
    request_slots,
    roots,
    slots,
    positions,
    previous,
    newest,
    NODES: tl.constexpr,
    LENGTH: tl.constexpr,
    HIDDEN: tl.constexpr,
    BLOCK: tl.constexpr,
    OVERLAP: tl.constexpr,
):
    request, depth = tl.program_id(0).to(tl.int64), tl.program_id(1)
    row, columns = request * LENGTH + depth, tl.arange(0, BLOCK)
    await_inputs(OVERLAP)

    node, following = tl.load(paths + row), tl.load(paths + row + 1, depth + 1 < LENGTH, other=-1)
    slot, root = tl.load(request_slots + request), tl.load(roots + request)
    source = hidden + (request * NODES + tl.maximum(node, 0)) * HIDDEN
    state = tl.load(source + columns, mask=columns < HIDDEN)
    tl.store(previous + row * HIDDEN + columns, state, mask=columns < HIDDEN)
    tl.store(slots + row, slot)
    tl.store(positions + row, root + 1 + depth)
    tl.store(newest + request, row, mask=(node >= 0) & (following < 0))


def follow_paths(batch: Batch, paths: Tensor, hidden: Tensor) -> tuple[Rows, Tensor, Tensor]:
    batch_size, num_nodes, hidden_size = hidden.shape
    slots, positions = paths.new_empty(paths.numel()), paths.new_empty(paths.numel())
    previous, newest = hidden.new_empty(paths.numel(), hidden_size), paths.new_empty(batch_size)
    _follow_kernel[tuple(paths.shape)](
        paths.contiguous(),
        hidden.contiguous(),
        batch.slots,
        batch.positions,
        slots,
        positions,
        previous,
        newest,
        NODES=num_nodes,
        LENGTH=paths.shape[1],
        HIDDEN=hidden_size,
        BLOCK=power_of_2(hidden_size),
        **launch_options(paths.device),
    )
    return Rows(slots, positions), previous, newest
