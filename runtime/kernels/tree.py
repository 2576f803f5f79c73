"""The beam search for a draft tree: one kernel for each level, and one to lay out the result."""

import triton
import triton.language as tl
from torch import Tensor

from ..batch import Batch
from ..cache import Rows
from ..tree import Beam, Candidates, count_candidates
from .common import LOWEST_RANK, await_inputs, highest, index_of, launch_options, power_of_2, rank


@triton.jit(do_not_specialize=["first", "depth", "width", "num_candidates"])
def _grow_kernel(
    tokens,
    parents,
    likelihoods,
    children,
    log_probs,
    beam_tokens,
    nodes,
    slots,
    positions,
    ancestors,
    states,
    next_tokens,
    next_nodes,
    next_slots,
    next_positions,
    next_ancestors,
    next_states,
    first,
    depth,
    width,
    num_candidates,
    TOP_K: tl.constexpr,
    HIDDEN: tl.constexpr,
    BLOCK_LEVEL: tl.constexpr,
    BLOCK_HIDDEN: tl.constexpr,
    OVERLAP: tl.constexpr,
):
    """A program makes the node that has its `place` in the next beam."""
    request, place = tl.program_id(0).to(tl.int64), tl.program_id(1)
    root, level = request * num_candidates, tl.arange(0, BLOCK_LEVEL)
    inside = level < width * TOP_K
    await_inputs(OVERLAP)

    child = tl.load(children + request * width * TOP_K + level, mask=inside, other=0)
    likelihood = tl.load(log_probs + request * width * TOP_K + level, mask=inside, other=0.0)
    parent = tl.zeros((BLOCK_LEVEL,), tl.int64)
    if nodes is not None:
        parent = tl.load(nodes + request * width + level // TOP_K, mask=inside, other=0)
        likelihood += tl.load(likelihoods + root + parent)
    if place == 0:
        tl.store(tokens + root + first + level, child, mask=inside)
        tl.store(parents + root + first + level, parent, mask=inside)
        tl.store(likelihoods + root + first + level, likelihood, mask=inside)
        if nodes is None:
            tl.store(tokens + root, tl.load(beam_tokens + request))
            tl.store(parents + root, 0)
            tl.store(likelihoods + root, 0.0)

    ranks = tl.where(inside, rank(likelihood, level), LOWEST_RANK)
    for _ in range(place):
        ranks = tl.where(ranks == tl.max(ranks), LOWEST_RANK, ranks)
    chosen = index_of(tl.max(ranks))
    origin, row = request * width + chosen // TOP_K, request * TOP_K + place
    columns = tl.arange(0, BLOCK_HIDDEN)
    state = tl.load(states + origin * HIDDEN + columns, mask=columns < HIDDEN)
    slot, position = tl.load(slots + origin), tl.load(positions + origin)
    token = tl.load(children + request * width * TOP_K + chosen)
    branch = next_ancestors + row * (depth + 2)
    for start in range(0, depth + 1, 32):
        steps = start + tl.arange(0, 32)
        older = tl.load(ancestors + origin * (depth + 1) + steps, mask=steps <= depth)
        tl.store(branch + 1 + steps, older, mask=steps <= depth)
    tl.store(branch, position - depth + 1 + depth * TOP_K + place)
    tl.store(next_tokens + row, token)
    tl.store(next_nodes + row, first + chosen)
    tl.store(next_slots + row, slot)
    tl.store(next_positions + row, position + 1)
    tl.store(next_states + row * HIDDEN + columns, state, mask=columns < HIDDEN)


def grow_tree(
    candidates: Candidates, beam: Beam, states: Tensor, children: Tensor, log_probs: Tensor
) -> tuple[Beam, Tensor]:
    (batch_size, num_candidates), top_k = candidates.tokens.shape, children.shape[1]
    num_rows, hidden_size = batch_size * top_k, states.shape[1]
    tokens, nodes, slots, positions = (children.new_empty(num_rows) for _ in range(4))
    ancestors = children.new_empty(num_rows, beam.depth + 2)
    next_states = states.new_empty(num_rows, hidden_size)
    _grow_kernel[batch_size, top_k](
        candidates.tokens,
        candidates.parents,
        candidates.likelihoods,
        children.contiguous(),
        log_probs,
        beam.tokens.contiguous(),
        beam.nodes,
        beam.rows.slots,
        beam.rows.positions,
        beam.rows.positions if beam.rows.ancestors is None else beam.rows.ancestors,
        states,
        tokens,
        nodes,
        slots,
        positions,
        ancestors,
        next_states,
        count_candidates(top_k, beam.depth),
        beam.depth,
        len(children) // batch_size,
        num_candidates,
        TOP_K=top_k,
        HIDDEN=hidden_size,
        BLOCK_LEVEL=power_of_2(top_k**2),
        BLOCK_HIDDEN=power_of_2(hidden_size),
        **launch_options(states.device),
    )
    return Beam(beam.depth + 1, tokens, Rows(slots, positions, ancestors), nodes), next_states


@triton.jit
def _prune_kernel(
    candidate_tokens,
    candidate_parents,
    likelihoods,
    request_slots,
    roots,
    tokens,
    parents,
    slots,
    positions,
    ancestors,
    CANDIDATES: tl.constexpr,
    NODES: tl.constexpr,
    DEPTH: tl.constexpr,
    BLOCK_CANDIDATES: tl.constexpr,
    BLOCK_NODES: tl.constexpr,
    OVERLAP: tl.constexpr,
):
    request = tl.program_id(0).to(tl.int64)
    candidates, nodes = tl.arange(0, BLOCK_CANDIDATES), tl.arange(0, BLOCK_NODES)
    first, rows, inside = request * CANDIDATES, request * NODES + nodes, nodes < NODES
    await_inputs(OVERLAP)

    slot, root = tl.load(request_slots + request), tl.load(roots + request)
    likelihood = tl.load(likelihoods + first + candidates, mask=candidates < CANDIDATES, other=0.0)
    ranks = tl.where(candidates < CANDIDATES, rank(likelihood, candidates), LOWEST_RANK)
    kept = index_of(highest(ranks, NODES, BLOCK_NODES))
    token = tl.load(candidate_tokens + first + kept, mask=inside)
    old_parent = tl.load(candidate_parents + first + kept, mask=inside, other=0)
    parent = tl.sum(tl.where(old_parent[:, None] == kept[None, :], nodes[None, :], 0), axis=1)

    # Climb to the root, and from there on step back through the committed positions.
    offset, depth = nodes, tl.zeros((BLOCK_NODES,), tl.int32)
    for step in range(DEPTH + 1):
        tl.store(ancestors + rows * (DEPTH + 1) + step, root + offset, mask=inside)
        depth += (offset > 0).to(tl.int32)
        offset = tl.where(offset > 0, tl.gather(parent, tl.maximum(offset, 0), 0), offset - 1)
    tl.store(tokens + rows, token, mask=inside)
    tl.store(parents + rows, parent, mask=inside)
    tl.store(slots + rows, slot, mask=inside)
    tl.store(positions + rows, root + depth, mask=inside)


def prune_tree(
    candidates: Candidates, batch: Batch, num_nodes: int, depth: int
) -> tuple[Tensor, Tensor, Rows]:
    batch_size, num_candidates = candidates.tokens.shape
    shape = batch_size, num_nodes
    tokens, parents, slots, positions = (batch.slots.new_empty(shape) for _ in range(4))
    ancestors = batch.slots.new_empty(batch_size * num_nodes, depth + 1)
    _prune_kernel[(batch_size,)](
        candidates.tokens,
        candidates.parents,
        candidates.likelihoods,
        batch.slots,
        batch.positions,
        tokens,
        parents,
        slots,
        positions,
        ancestors,
        CANDIDATES=num_candidates,
        NODES=num_nodes,
        DEPTH=depth,
        BLOCK_CANDIDATES=power_of_2(num_candidates),
        BLOCK_NODES=power_of_2(num_nodes),
        num_warps=1 if num_candidates <= 256 else 4,
        **launch_options(tokens.device),
    )
    return tokens, parents, Rows(slots.flatten(), positions.flatten(), ancestors)
