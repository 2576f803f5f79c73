"""An engine's options. They change its speed and its memory, never its output."""

from dataclasses import dataclass

from .errors import require_positive


@dataclass(frozen=True)
class Speculation:
    method: str
    num_speculative_tokens: int = 3  # drafted for each request in each step
    top_k: int | None = None  # children of a tree node; 1 is a chain; None lets the method choose
    num_steps: int | None = None  # the greatest depth of a tree
    draft_model: str | None = None  # None is the draft that comes with the model

    def __post_init__(self) -> None:
        require_positive("the number of speculative tokens", self.num_speculative_tokens)
        require_positive("the draft's top-k", self.top_k)
        require_positive("the number of draft steps", self.num_steps)


@dataclass(frozen=True)
class EngineConfig:
    max_batch_size: int = 8
    max_context: int | None = None  # prompt and new tokens; None is the model's, up to 2048
    kv_cache_tokens: int | None = None  # None has room for a full batch of full contexts
    max_prefill_tokens: int = 8192  # in one forward pass
    speculation: Speculation | None = None
    graphs: bool = True
    capture_batch_sizes: tuple[int, ...] | None = None  # in requests; the runtime scales them
    max_capture_size: int | None = None  # in tokens
    digest_logits: bool = False  # hash the logits behind each token, at the cost of copying them

    def __post_init__(self) -> None:
        require_positive("the largest batch size", self.max_batch_size)
        require_positive("the context length", self.max_context)
        require_positive("the KV cache size", self.kv_cache_tokens)
        require_positive("the prefill size", self.max_prefill_tokens)
