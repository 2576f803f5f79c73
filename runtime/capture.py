"""Which sizes to capture as CUDA graphs. Users count requests; graphs count tokens."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from .errors import ConfigError, require_positive


@dataclass(frozen=True)
class CapturePlan:
    """Sizes in tokens. Nothing takes a plan and scales it, so no size is scaled twice."""

    num_tokens_per_req: int
    capture_sizes: tuple[int, ...]
    real_bsz_to_captured_size: Mapping[int, int]  # a batch size that is missing runs eagerly


def plan_capture(
    batch_sizes: Iterable[int] | None,
    max_batch_size: int,
    num_tokens_per_req: int,
    max_capture_size: int | None = None,
) -> CapturePlan:
    """Scale `batch_sizes` to tokens, drop those above the cap, and find each batch its size."""
    require_positive("the largest batch size", max_batch_size)
    require_positive("the number of tokens per request", num_tokens_per_req)
    require_positive("the largest capture size", max_capture_size)
    largest = max_capture_size // num_tokens_per_req if max_capture_size else None
    if batch_sizes is None:
        top = max_batch_size if largest is None else max(1, min(largest, max_batch_size))
        batch_sizes = [size for size in (1, 2, 4, *range(8, top, 8)) if size < top] + [top]
    wanted = sorted(set(batch_sizes))
    if not wanted:
        raise ConfigError("give at least one batch size to capture")
    require_positive("a batch size to capture", wanted[0])
    kept = [size for size in wanted if largest is None or size <= largest]
    if not kept:
        raise ConfigError(
            f"nothing can be captured: a batch of {wanted[0]} takes "
            f"{wanted[0] * num_tokens_per_req} tokens, and the largest capture size is "
            f"{max_capture_size}; raise it, or run without graphs"
        )
    covering = {
        real: size * num_tokens_per_req
        for below, size in zip([0, *kept], kept, strict=False)
        for real in range(below + 1, min(size, max_batch_size) + 1)
    }
    return CapturePlan(
        num_tokens_per_req, tuple(size * num_tokens_per_req for size in kept), covering
    )
