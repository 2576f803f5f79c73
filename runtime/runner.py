"""The work on the device: prefill, and the one decode step that every method shares."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from .batch import Batch
from .cache import KVCache, PageTable, pages_for
from .config import EngineConfig
from .errors import ConfigError
from .model import Model
from .prefill import chunk_prompts
from .request import Generation
from .speculative import Accepted, Committed, DraftContext, Drafter, MethodRegistry


@dataclass(frozen=True)
class StepOutput:
    # [2, batch, length]: each request's accepted path, ended by -1, and the token that the target
    # sampled at each node of it. One tensor, so that the host waits once.
    paths_and_tokens: Tensor
    logits: Tensor  # [batch, tokens per request, vocabulary]


class Runner:
    """Plain decoding is speculation with an empty draft, so there is no second path."""

    def __init__(
        self, model: Model, config: EngineConfig, max_context: int, registry: MethodRegistry
    ) -> None:
        self._model = model
        self._max_prefill_tokens = config.max_prefill_tokens
        self.decode_num_tokens_per_req = self._max_tokens_per_step = 1
        self.lookahead = (
            0  # entries of the cache that a step may use beyond the request's last token
        )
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

        max_length = max_context + self.lookahead
        num_pages = config.max_batch_size * pages_for(max_length)
        if config.kv_cache_tokens:
            num_pages = min(num_pages, pages_for(config.kv_cache_tokens))
        self.table = PageTable(config.max_batch_size, max_length, num_pages, model.backend.device)
        self._cache = KVCache(model.arch, self.table, model.backend.dtype)
        self.drafter = Drafter()
        if speculation:
            width = self.decode_num_tokens_per_req
            context = DraftContext(model, self._cache, self.table, speculation, width, top_k)
            self.drafter = method.create_drafter(context)

    def prefill(self, joined: Sequence[Generation]) -> None:
        """Fill the caches with the prompts. Sampling is left to the first decode step."""
        if not joined:
            return
        carried = None
        for chunk in chunk_prompts(joined, self._max_prefill_tokens, self._model.backend.device):
            hidden = self._model.forward(chunk.tokens, chunk.rows, self._cache)
            previous = torch.cat([hidden[:1] if carried is None else carried, hidden[:-1]])
            previous.masked_fill_(chunk.rows.positions[:, None] == 0, 0)
            carried = hidden[-1:]
            self.drafter.prefill(Committed(chunk.tokens, chunk.rows, previous, chunk.newest))

    def step(self, batch: Batch) -> StepOutput:
        """Draft, verify, accept, extend. Shapes depend on the batch size alone: it is captured."""
        ops, shape = self._model.backend.ops, batch.tokens.shape
        draft = self.drafter.draft(batch)

        rows = draft.prepare_for_verify(batch)
        hidden = self._model.forward(draft.tokens.flatten(), rows, self._cache)
        logits = self._model.logits(hidden)
        sampled = ops.sample(logits, batch.sampling, rows.positions).view(shape)

        length = min(draft.depth + 1, self._max_tokens_per_step)
        paths_and_tokens = ops.accept(draft.tokens, draft.parents, sampled, length)
        paths, tokens = paths_and_tokens
        if draft.parents is not None:
            ops.compact(self._cache, batch.slots, batch.positions, paths)

        self.drafter.extend(batch, Accepted(paths, tokens, hidden.unflatten(0, shape)))
        return StepOutput(paths_and_tokens, logits.unflatten(0, shape))
