"""Draft trees: the state of the beam search that grows one, and the rows that verify one."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .batch import Batch, spread
from .cache import Rows


@dataclass(frozen=True)
class Candidates:
    """Every node that the search has seen, level by level. All are [batch, candidates]."""

    tokens: Tensor
    parents: Tensor  # the root is its own
    likelihoods: Tensor  # the log-probability of the branch from the root


@dataclass(frozen=True)
class Beam:
    """The nodes whose children come next, a row each: first the roots, then `top_k` a request."""

    depth: int
    tokens: Tensor  # [rows]
    rows: Rows
    nodes: Tensor | None  # [rows]: which candidates they are; None for the roots


def tree_rows(batch: Batch, parents: Tensor, depth: int) -> Rows:
    """A row for each of [batch, nodes]. Node n is stored n logical indices after the root."""
    num_nodes, roots = parents.shape[1], batch.positions[:, None]
    nodes = torch.arange(num_nodes, device=roots.device)
    lineages = [nodes.expand_as(parents)]
    for _ in range(depth):
        lineages.append(parents.gather(1, lineages[-1]))
    lineage = torch.stack(lineages, dim=2)  # [batch, nodes, depth + 1]: self, parent ...
    depths = (lineage > 0).sum(dim=2)
    # From the root back, a logical index is a position.
    committed = depths[:, :, None] - nodes[: depth + 1]
    ancestors = roots[:, :, None] + lineage.where(lineage > 0, committed)
    positions = (roots + depths).flatten()
    return Rows(spread(batch.slots, num_nodes), positions, ancestors.flatten(0, 1))


def count_candidates(top_k: int, depth: int) -> int:
    """The root, its children, and at each further level the children of a beam of `top_k`."""
    return 1 + top_k + (depth - 1) * top_k**2 if depth else 1
