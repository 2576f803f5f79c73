"""Growing a draft tree, and following the path that the target accepts."""

import torch
from torch import Tensor

from ..batch import Batch, spread
from ..cache import Rows
from ..tree import Beam, Candidates, count_candidates, tree_rows


def grow_tree(
    candidates: Candidates, beam: Beam, states: Tensor, children: Tensor, log_probs: Tensor
) -> tuple[Beam, Tensor]:
    """Add the beam's children, [rows, top_k], to the candidates. The likeliest are the next beam.

    Returns that beam, and for each of its nodes the row of `states` that belongs to the parent.
    """
    batch_size, top_k = len(candidates.tokens), children.shape[1]
    width = len(children) // batch_size
    nodes, ancestors = beam.nodes, beam.rows.ancestors
    if nodes is None or ancestors is None:
        nodes, ancestors = torch.zeros_like(beam.tokens), beam.rows.positions[:, None]
        candidates.tokens[:, 0] = beam.tokens
        candidates.parents[:, 0] = candidates.likelihoods[:, 0] = 0
    first = count_candidates(top_k, beam.depth)
    level = slice(first, first + width * top_k)
    parents = spread(nodes, top_k).view(batch_size, -1)
    likelihoods = candidates.likelihoods.gather(1, parents) + log_probs.view_as(parents)
    candidates.tokens[:, level] = children.reshape_as(parents)
    candidates.parents[:, level] = parents
    candidates.likelihoods[:, level] = likelihoods

    chosen = _likeliest(likelihoods, top_k)
    requests = torch.arange(batch_size, device=chosen.device)[:, None]
    origins = (requests * width + chosen // top_k).flatten()  # each parent's row
    # While the draft runs, the beams are stored one after another behind the root.
    ranks = torch.arange(top_k, device=chosen.device).repeat(batch_size)
    logical = ancestors[origins, -1] + 1 + beam.depth * top_k + ranks
    rows = Rows(
        beam.rows.slots[origins],
        beam.rows.positions[origins] + 1,
        torch.cat([logical[:, None], ancestors[origins]], dim=1),
    )
    tokens = candidates.tokens.gather(1, first + chosen).flatten()
    return Beam(beam.depth + 1, tokens, rows, (first + chosen).flatten()), states[origins]


def prune_tree(
    candidates: Candidates, batch: Batch, num_nodes: int, depth: int
) -> tuple[Tensor, Tensor, Rows]:
    """The tokens and parents, [batch, nodes], of the likeliest candidates, and their rows."""
    # No child is likelier than its parent, and ties go to the earlier, so these form a tree.
    kept = _likeliest(candidates.likelihoods, num_nodes)
    is_parent = candidates.parents.gather(1, kept)[:, :, None] == kept[:, None, :]
    parents = is_parent.long().argmax(dim=2)
    return candidates.tokens.gather(1, kept), parents, tree_rows(batch, parents, depth)


def accept(drafted: Tensor, parents: Tensor | None, sampled: Tensor, length: int) -> Tensor:
    """Follow each draft from its root for as long as it holds what the target sampled.

    The inputs are [batch, nodes]; without `parents` the draft is a chain. The result is
    [2, batch, length]: the nodes of each accepted path, root first, then -1; and the sample at
    each of them, then the root's.
    """
    found = []
    for index, (tokens, samples) in enumerate(zip(drafted.tolist(), sampled.tolist(), strict=True)):
        parent_of = range(-1, len(tokens)) if parents is None else parents[index].tolist()
        path = [0]
        for node in range(1, len(tokens)):
            if parent_of[node] == path[-1] and tokens[node] == samples[path[-1]]:
                path.append(node)
        found.append((path + [-1] * length)[:length])
    paths = torch.tensor(found, device=drafted.device)
    return torch.stack([paths, sampled.gather(1, paths.clamp(min=0))])


def follow_paths(batch: Batch, paths: Tensor, hidden: Tensor) -> tuple[Rows, Tensor, Tensor]:
    """Lay out the tokens that were sampled along `paths`, for a drafter to read.

    Returns their rows, the state in `hidden` from which each was sampled, and the row of each
    request's newest token. Rows past a path's end store keys that are rewritten before any use.
    """
    batch_size, length = paths.shape
    requests = torch.arange(batch_size, device=paths.device)
    positions = batch.positions[:, None] + 1 + torch.arange(length, device=paths.device)
    return (
        Rows(spread(batch.slots, length), positions.flatten()),
        hidden[requests[:, None], paths.clamp(min=0)].flatten(0, 1),
        requests * length + (paths > 0).sum(dim=1),
    )


def _likeliest(likelihoods: Tensor, count: int) -> Tensor:
    return likelihoods.argsort(dim=1, descending=True, stable=True)[:, :count]
