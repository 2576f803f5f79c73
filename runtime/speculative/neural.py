"""Methods that draft with a network: a standalone model, or a head on the target's states."""

from abc import abstractmethod

from torch import Tensor

from ..cache import KVCache, Rows
from ..checkpoint import Checkpoint, open_checkpoint
from ..config import Speculation
from ..errors import UnsupportedModelError
from ..model import Model, build_model
from .base import Committed, DraftContext, Drafter, SpeculativeMethod
from .head import DraftHead
from .search import NetworkDrafter


class _NetworkMethod(SpeculativeMethod):
    kind: str  # the method's name, and the model's subfolder that holds its default draft

    def missing_for(self, target: Model, options: Speculation) -> str | None:
        if options.draft_model or target.checkpoint.bundled_draft(self.kind):
            return None
        return f"{target.checkpoint.name} comes with no draft for {self.kind}"

    def create_drafter(self, context: DraftContext) -> Drafter:
        target, options = context.target, context.options
        if options.draft_model:
            return self._create(context, open_checkpoint(options.draft_model))
        if checkpoint := target.checkpoint.bundled_draft(self.kind):
            return self._create(context, checkpoint)
        raise UnsupportedModelError(f"{self.missing_for(target, options)}; name a draft model")

    @abstractmethod
    def _create(self, context: DraftContext, checkpoint: Checkpoint) -> Drafter: ...


class Standalone(_NetworkMethod):
    """A smaller model with the same vocabulary."""

    kind = "standalone"

    def _create(self, context: DraftContext, checkpoint: Checkpoint) -> Drafter:
        return _ModelDrafter(context, checkpoint)


class Eagle(_NetworkMethod):
    """An EAGLE head, which drafts a tree."""

    kind = "eagle"
    default_top_k = 4

    def _create(self, context: DraftContext, checkpoint: Checkpoint) -> Drafter:
        head = DraftHead(checkpoint, context.target, input_norms=False, own_kv=True)
        return _HeadDrafter(context, head)


class Mtp(_NetworkMethod):
    """A multi-token prediction head, applied once for each drafted token."""

    kind = "mtp"

    def _create(self, context: DraftContext, checkpoint: Checkpoint) -> Drafter:
        head = DraftHead(checkpoint, context.target, input_norms=True, own_kv=True)
        return _HeadDrafter(context, head)


class FrozenKvMtp(_NetworkMethod):
    """An MTP head with no cache of its own: it reads the target's."""

    kind = "frozen-kv-mtp"

    def _create(self, context: DraftContext, checkpoint: Checkpoint) -> Drafter:
        head = DraftHead(checkpoint, context.target, input_norms=True, own_kv=False)
        return _FrozenHeadDrafter(context, head)


class _ModelDrafter(NetworkDrafter):
    def __init__(self, context: DraftContext, checkpoint: Checkpoint) -> None:
        target = context.target
        if checkpoint.arch.vocab_size != target.arch.vocab_size:
            raise UnsupportedModelError(
                f"{checkpoint.name} cannot draft for {target.checkpoint.name}: their vocabularies "
                f"have {checkpoint.arch.vocab_size} and {target.arch.vocab_size} tokens"
            )
        self._model = build_model(checkpoint, target.backend)
        self._cache = KVCache(checkpoint.arch, context.table, target.backend.dtype)
        super().__init__(context, self._model)

    def forward(self, tokens: Tensor, previous: Tensor, rows: Rows, roots: Tensor) -> Tensor:
        return self._model.forward(tokens, rows, self._cache)


class _HeadDrafter(NetworkDrafter):
    def __init__(self, context: DraftContext, head: DraftHead) -> None:
        super().__init__(context, context.target)
        self._head = head
        self._cache = KVCache(head.arch, context.table, context.target.backend.dtype)

    def forward(self, tokens: Tensor, previous: Tensor, rows: Rows, roots: Tensor) -> Tensor:
        return self._head.forward(tokens, previous, rows, self._cache)


class _FrozenHeadDrafter(NetworkDrafter):
    def __init__(self, context: DraftContext, head: DraftHead) -> None:
        super().__init__(context, context.target)
        self._head = head
        self._cache = context.target_cache

    def forward(self, tokens: Tensor, previous: Tensor, rows: Rows, roots: Tensor) -> Tensor:
        # The target has not read the root yet, so its cache ends one position earlier.
        frozen = Rows(rows.slots, rows.positions, attention_limits=(roots - 1).clamp(min=0))
        return self._head.forward(tokens, previous, frozen, self._cache)

    def catch_up(self, committed: Committed) -> Tensor:
        """With no cache to fill, only each request's newest token has to run."""
        newest = committed.newest
        rows = Rows(committed.rows.slots[newest], committed.rows.positions[newest])
        tokens, previous = committed.tokens[newest], committed.previous[newest]
        return self.forward(tokens, previous, rows, rows.positions)
