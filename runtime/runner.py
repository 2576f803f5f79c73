"""The work on the device: prefill, and the one decode step that every method shares."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from .batch import Batch
from .cache import KVCache, PageTable, Rows, pages_for
from .config import EngineConfig
from .errors import ConfigError
from .model import Llama
from .request import Generation
from .speculative import Accepted, Committed, DraftContext, Drafter, MethodRegistry


@dataclass(frozen=True)
class StepOutput:
    # [batch, 2, limit]: each request's accepted path, ended by -1, and the token that the target
    # sampled at each node of it. One tensor, so that the host waits once.
    paths_and_tokens: Tensor
    logits: Tensor  # [batch, tokens per request, vocabulary]


class Runner:
    """Plain decoding is speculation with an empty draft, so there is no second path."""

    def __init__(
        self, model: Llama, config: EngineConfig, max_context: int, registry: MethodRegistry
    ) -> None:
        self._model = model
        self._max_prefill_tokens = config.max_prefill_tokens
        self.decode_num_tokens_per_req = self._max_tokens_per_step = 1
        self.lookahead = 0  # cells that a step may use beyond the request's last token
        if speculation := config.speculation:
            method = registry.find(speculation.method)
            num_draft_tokens = speculation.num_speculative_tokens + 1
            self.decode_num_tokens_per_req = method.get_num_tokens_per_req_for_target_verify(
                num_draft_tokens, is_draft_worker=False
            )
            self._max_tokens_per_step = method.get_num_tokens_per_req_for_target_verify(
                num_draft_tokens, is_draft_worker=True
            )
            if min(self.decode_num_tokens_per_req, self._max_tokens_per_step) < 1:
                raise ConfigError(f"the method {speculation.method} verifies no tokens")
            top_k = speculation.top_k or method.default_top_k
            self.lookahead = self.decode_num_tokens_per_req * top_k

        cells = max_context + self.lookahead
        num_pages = config.max_batch_size * pages_for(cells)
        if config.kv_cache_tokens:
            num_pages = min(num_pages, pages_for(config.kv_cache_tokens))
        self.table = PageTable(config.max_batch_size, cells, num_pages, model.backend.device)
        self._cache = KVCache(model.arch, self.table, model.backend.dtype)
        self.drafter = Drafter()
        if speculation:
            width = self.decode_num_tokens_per_req
            context = DraftContext(model, self._cache, self.table, speculation, width, top_k)
            self.drafter = method.create_drafter(context)

    def prefill(self, joined: Sequence[Generation]) -> None:
        """Fill the caches with the prompts. Sampling is left to the first decode step."""
        entries = [
            (token, generation.seat, position)
            for generation in joined
            for position, token in enumerate(generation.history)
        ]
        device = self._model.backend.device
        carried = None
        for start in range(0, len(entries), self._max_prefill_tokens):
            chunk = entries[start : start + self._max_prefill_tokens]
            tokens, seats, positions = (
                torch.tensor(column, device=device) for column in zip(*chunk, strict=True)
            )
            rows = Rows(seats, positions)
            hidden = self._model.forward(tokens, rows, self._cache)
            previous = torch.cat([hidden[:1] if carried is None else carried, hidden[:-1]])
            previous = previous.masked_fill(positions[:, None] == 0, 0)
            carried = hidden[-1:]
            last_row_of_seat = {seat: row for row, (_, seat, _) in enumerate(chunk)}
            newest = torch.tensor(list(last_row_of_seat.values()), device=device)
            self.drafter.prefill(Committed(tokens, rows, previous, newest))

    def step(self, batch: Batch) -> StepOutput:
        """Draft, verify, accept, extend. Shapes depend on the batch size alone: it is captured."""
        ops, shape = self._model.backend.ops, batch.tokens.shape
        draft = self.drafter.draft(batch)

        rows = draft.prepare_for_verify(batch)
        hidden = self._model.forward(draft.tokens.flatten(), rows, self._cache)
        logits = self._model.logits(hidden)
        sampled = batch.scores(ops, logits, rows.positions).argmax(dim=1).view(shape)

        limit = min(draft.depth + 1, self._max_tokens_per_step)
        paths = ops.accept(draft.tokens, draft.parents, sampled, limit)
        tokens = sampled.gather(1, paths.clamp(min=0))
        if draft.parents is not None:
            ops.compact(self._cache, batch.seats, batch.positions, paths)

        self.drafter.extend(batch, Accepted(paths, tokens, hidden.unflatten(0, shape)))
        return StepOutput(torch.stack([paths, tokens], dim=1), logits.unflatten(0, shape))
