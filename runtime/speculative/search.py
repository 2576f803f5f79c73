"""How a network drafts: a chain by sampling, or a tree by beam search, all on the device."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from ..batch import Batch, spread
from ..cache import Rows
from ..errors import ConfigError
from ..model import Llama
from .base import Accepted, Committed, Draft, DraftContext, Drafter

_DEFAULT_TREE_DEPTH = 4


class NetworkDrafter(Drafter, ABC):
    """Between steps the network has read each root, and `_states` holds what it made of it.

    It drafts with the noise that the target will sample with, so the two agree far more often
    than two independent samples would.
    """

    def __init__(self, context: DraftContext, readout: Llama) -> None:
        """`readout` is the model whose output head turns the network's states into logits."""
        self._readout = readout
        self._top_k = top_k = context.top_k
        self._num_nodes = context.num_tokens_per_req
        drafted = self._num_nodes - 1
        default_depth = drafted if top_k == 1 else _DEFAULT_TREE_DEPTH
        self._depth = min(drafted, context.options.num_steps or default_depth)
        if top_k > readout.arch.vocab_size:
            raise ConfigError(f"the draft's top-k, {top_k}, exceeds the vocabulary")
        if drafted and top_k + (self._depth - 1) * top_k**2 < drafted:
            raise ConfigError(
                f"{self._depth} draft steps with a top-k of {top_k} cannot draft {drafted} tokens; "
                "raise either one, or draft fewer tokens"
            )
        shape = (context.table.num_seats + 1, readout.arch.hidden_size)
        backend = readout.backend
        self._states = torch.zeros(shape, dtype=backend.dtype, device=backend.device)

    @abstractmethod
    def forward(self, tokens: Tensor, previous: Tensor, rows: Rows, roots: Tensor) -> Tensor:
        """Each row's state, given the state before it and the position of its draft's root."""

    def catch_up(self, committed: Committed) -> Tensor:
        """Read committed tokens, and return the state at each request's newest."""
        rows = committed.rows
        states = self.forward(committed.tokens, committed.previous, rows, rows.positions)
        return states[committed.newest]

    def prefill(self, prompts: Committed) -> None:
        self._states[prompts.rows.seats[prompts.newest]] = self.catch_up(prompts)

    def extend(self, batch: Batch, accepted: Accepted) -> None:
        # Rows past a request's accepted path fill cells that are rewritten before they are read.
        batch_size, limit = accepted.paths.shape
        offsets = torch.arange(batch_size * limit, device=self._states.device).view(-1, limit)
        positions = batch.positions[:, None] + 1 + offsets[0]
        committed = Committed(
            tokens=accepted.tokens.flatten(),
            rows=Rows(spread(batch.seats, limit), positions.flatten()),
            previous=_pick(accepted.hidden, accepted.paths.clamp(min=0)).flatten(0, 1),
            newest=offsets[:, 0] + (accepted.paths > 0).sum(dim=1),
        )
        self._states[batch.seats] = self.catch_up(committed)

    def draft(self, batch: Batch) -> Draft:
        return self._draft_chain(batch) if self._top_k == 1 else self._draft_tree(batch)

    def _scores(self, batch: Batch, states: Tensor, positions: Tensor) -> Tensor:
        return batch.scores(self._readout.backend.ops, self._readout.logits(states), positions)

    def _draft_chain(self, batch: Batch) -> Draft:
        states, positions = self._states[batch.seats], batch.positions
        tokens = [batch.tokens[:, 0]]
        for step in range(self._depth):
            if step:
                positions = positions + 1
                rows = Rows(batch.seats, positions)
                states = self.forward(tokens[-1], states, rows, batch.positions)
            tokens.append(self._scores(batch, states, positions).argmax(dim=1))
        return Draft(torch.stack(tokens, dim=1), self._depth)

    def _draft_tree(self, batch: Batch) -> Draft:
        """Grow the `top_k` likeliest nodes of each level, then keep the likeliest of all."""
        top_k, batch_size, roots = self._top_k, len(batch.seats), batch.positions[:, None]
        # Every candidate so far, [batch, candidates], starting with the root.
        tokens, parents = batch.tokens[:, :1], torch.zeros_like(roots)
        likelihoods = torch.zeros_like(roots, dtype=torch.float32)
        # The beam: its nodes among the candidates, their states, and their branches' cells.
        beam, states, ancestors = parents, self._states[batch.seats], roots[:, :, None]
        positions = batch.positions
        for step in range(self._depth):
            best, children = self._scores(batch, states, positions).log_softmax(dim=1).topk(top_k)
            best = best.nan_to_num(nan=-torch.inf).view(batch_size, -1, top_k)
            level = (likelihoods.gather(1, beam)[:, :, None] + best).flatten(1)
            first = tokens.shape[1]
            tokens = torch.cat([tokens, children.view(batch_size, -1)], dim=1)
            parents = torch.cat([parents, spread(beam.flatten(), top_k).view_as(level)], dim=1)
            likelihoods = torch.cat([likelihoods, level], dim=1)
            if step + 1 == self._depth:
                break

            chosen = level.topk(top_k).indices
            beam, origins = first + chosen, chosen // top_k
            cells = roots + 1 + step * top_k + torch.arange(top_k, device=roots.device)
            ancestors = torch.cat([cells[:, :, None], _pick(ancestors, origins)], dim=2)
            positions = spread(batch.positions + step + 1, top_k)
            states = self.forward(
                tokens.gather(1, beam).flatten(),
                _pick(states.unflatten(0, (batch_size, -1)), origins).flatten(0, 1),
                Rows(spread(batch.seats, top_k), positions, ancestors.flatten(0, 1)),
                spread(batch.positions, top_k),
            )

        # No child is likelier than its parent and the sort is stable, so these form a tree.
        ranked = likelihoods.argsort(dim=1, descending=True, stable=True)
        kept = ranked[:, : self._num_nodes].sort(dim=1).values.contiguous()
        renumbered = torch.searchsorted(kept, parents.gather(1, kept))
        return Draft(tokens.gather(1, kept), self._depth, renumbered)


def _pick(vectors: Tensor, indices: Tensor) -> Tensor:
    """[batch, n, width] and [batch, k] to [batch, k, width]."""
    return vectors.gather(1, indices[:, :, None].expand(-1, -1, vectors.shape[2]))
