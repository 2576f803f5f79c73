"""How a network drafts: a chain by sampling, or a tree by beam search, all on the device."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from ..batch import Batch, spread
from ..cache import Rows
from ..errors import ConfigError
from ..model import Model
from ..tree import Beam, Candidates, count_candidates
from .base import Accepted, Committed, Draft, DraftContext, Drafter

_DEFAULT_TREE_DEPTH = 4


class NetworkDrafter(Drafter, ABC):
    """Between steps the network has read each root, and `_states` holds what it made of it.

    It drafts with the noise that the target will sample with, so the two agree far more often
    than two independent samples would.
    """

    def __init__(self, context: DraftContext, readout: Model) -> None:
        """`readout` is the model whose output head turns the network's states into logits."""
        self._readout = readout
        self._ops = readout.backend.ops
        self._num_nodes = context.num_tokens_per_req
        top_k, drafted = context.top_k, self._num_nodes - 1
        default_depth = drafted if top_k == 1 else _DEFAULT_TREE_DEPTH
        self._depth = min(drafted, context.options.num_steps or default_depth)
        if top_k > readout.arch.vocab_size:
            raise ConfigError(f"the draft's top-k, {top_k}, exceeds the vocabulary")
        if count_candidates(top_k, self._depth) < self._num_nodes:
            raise ConfigError(
                f"{self._depth} draft steps with a top-k of {top_k} cannot draft {drafted} tokens; "
                "raise either one, or draft fewer tokens"
            )
        self._top_k = min(top_k, drafted)  # a node with more likelier siblings is never kept
        shape = (context.table.num_slots + 1, readout.arch.hidden_size)
        backend = readout.backend
        self._states = torch.zeros(shape, dtype=backend.dtype, device=backend.device)

    @abstractmethod
    def forward(self, tokens: Tensor, previous: Tensor, rows: Rows, roots: Tensor) -> Tensor:
        """Each row's state, given the state before it and the position of its draft's root."""

    def catch_up(self, committed: Committed) -> Tensor:
        """Read committed tokens, and return the state at each request's newest."""
        rows = committed.rows
        states = self.forward(committed.tokens, committed.previous, rows, rows.positions)
        return self._ops.gather(states, committed.newest)

    def prefill(self, prompts: Committed) -> None:
        self._states[prompts.rows.slots[prompts.newest]] = self.catch_up(prompts)

    def extend(self, batch: Batch, accepted: Accepted) -> None:
        rows, previous, newest = self._ops.follow_paths(batch, accepted.paths, accepted.hidden)
        committed = Committed(accepted.tokens.flatten(), rows, previous, newest)
        self._states.index_copy_(0, batch.slots, self.catch_up(committed))

    def draft(self, batch: Batch) -> Draft:
        search = self._draft_tree if self._top_k > 1 else self._draft_chain
        return search(batch, self._ops.gather(self._states, batch.slots))

    def _draft_chain(self, batch: Batch, states: Tensor) -> Draft:
        tokens, positions = [batch.tokens[:, 0]], batch.positions
        for step in range(self._depth):
            if step:
                positions = positions + 1
                rows = Rows(batch.slots, positions)
                states = self.forward(tokens[-1], states, rows, batch.positions)
            tokens.append(self._ops.sample(self._readout.logits(states), batch.sampling, positions))
        return Draft(torch.stack(tokens, dim=1), self._depth)

    def _draft_tree(self, batch: Batch, states: Tensor) -> Draft:
        """Grow the `top_k` likeliest nodes of each level, then keep the likeliest of all."""
        ops, top_k = self._ops, self._top_k
        shape = len(batch.slots), count_candidates(top_k, self._depth)
        candidates = Candidates(
            tokens=batch.tokens.new_empty(shape),
            parents=batch.tokens.new_empty(shape),
            likelihoods=batch.tokens.new_empty(shape, dtype=torch.float32),
        )
        beam = Beam(0, batch.tokens[:, 0], Rows(batch.slots, batch.positions), nodes=None)
        roots = spread(batch.positions, top_k)
        for step in range(self._depth):
            if step:
                states = self.forward(beam.tokens, states, beam.rows, roots)
            logits = self._readout.logits(states)
            children, log_probs = ops.top_tokens(logits, batch.sampling, beam.rows.positions, top_k)
            beam, states = ops.grow_tree(candidates, beam, states, children, log_probs)
        tokens, parents, rows = ops.prune_tree(candidates, batch, self._num_nodes, self._depth)
        return Draft(tokens, self._depth, parents, rows)
