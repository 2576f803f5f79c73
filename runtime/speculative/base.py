"""The contract between the runner and a speculative method.

A method only guesses. A drafted token is kept where it equals the target's own sample, so a poor
draft costs time and nothing else.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor

from ..batch import Batch, spread
from ..cache import KVCache, PageTable, Rows
from ..config import Speculation
from ..model import Model
from ..request import Generation
from ..tree import tree_rows


@dataclass(frozen=True)
class Draft:
    """A chain or a tree for each request. Node 0 is the root; parents come before children."""

    tokens: Tensor  # [batch, nodes]
    depth: int  # no node lies further from the root
    parents: Tensor | None = None  # [batch, nodes], the root being its own; None for a chain
    rows: Rows | None = None  # if the drafter has laid the nodes out already

    def prepare_for_verify(self, batch: Batch) -> Rows:
        """The rows of the forward pass that verifies every node at once."""
        if self.rows is not None:
            return self.rows
        if self.parents is not None:
            return tree_rows(batch, self.parents, self.depth)
        num_nodes, roots = self.tokens.shape[1], batch.positions[:, None]
        if num_nodes == 1:
            return Rows(batch.slots, batch.positions)
        depths = torch.arange(num_nodes, device=roots.device)
        return Rows(spread(batch.slots, num_nodes), (roots + depths).flatten())


@dataclass(frozen=True)
class Accepted:
    """The outcome of a verification."""

    paths: Tensor  # [batch, length]: the accepted nodes, root first, then -1
    tokens: Tensor  # [batch, length]: what the target sampled at each of them
    hidden: Tensor  # [batch, nodes, hidden_size]: the target's state at every node


@dataclass(frozen=True)
class Committed:
    """Tokens that are certain, for a drafter to catch up on."""

    tokens: Tensor  # [rows]
    rows: Rows
    previous: Tensor  # [rows, hidden_size]: the target's state one position earlier, or zeros
    newest: Tensor  # [requests]: the row of each request's last token


@dataclass(frozen=True)
class DraftContext:
    target: Model
    target_cache: KVCache
    table: PageTable
    options: Speculation
    num_tokens_per_req: int  # the nodes of a draft, with its root
    top_k: int


class Drafter:
    """Drafts for one engine. This base drafts nothing: override `propose`, or the device's hooks.

    `draft` and `extend` are captured in the step's CUDA graph. They must keep their state in
    tensors indexed by slot, update it in place, and never read a tensor's value on the host.
    """

    def propose(self, generation: Generation, count: int) -> list[int]:
        """On the host, before the step: guess up to `count` tokens that follow the history."""
        return []

    def release(self, generation: Generation) -> None:
        """On the host: the request has finished."""

    def prefill(self, prompts: Committed) -> None:
        """On the device: the target has read a chunk of the prompts."""

    def draft(self, batch: Batch) -> Draft:
        """On the device: the draft to verify; by default the chains that `propose` gave."""
        return Draft(batch.tokens, depth=batch.tokens.shape[1] - 1)

    def extend(self, batch: Batch, accepted: Accepted) -> None:
        """On the device: the target has verified the draft."""


class SpeculativeMethod(ABC):
    """The base of built-in methods and of plugins. It has no state; its drafters do."""

    default_top_k = 1

    def get_num_tokens_per_req_for_target_verify(
        self, num_draft_tokens: int, is_draft_worker: bool
    ) -> int:
        """How many of a request's `num_draft_tokens`, the root included, a worker runs in a step.

        The target verifies this many, and capture sizes scale by it. The draft worker catches up
        on at most this many, so no step commits more.
        """
        return num_draft_tokens

    def missing_for(self, target: Model, options: Speculation) -> str | None:
        """What the method lacks to draft for this model, if anything."""
        return None

    @abstractmethod
    def create_drafter(self, context: DraftContext) -> Drafter: ...
