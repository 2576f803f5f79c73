"""What a caller asks for, and its progress through the engine."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from .errors import ConfigError, require_positive

_MAX_TEMPERATURE = 1e6  # far beyond any use, and far from overflowing float32


@dataclass(frozen=True)
class Request:
    prompt: Sequence[int]
    max_new_tokens: int = 128
    temperature: float = 0.0  # 0 is greedy
    seed: int = 0
    stop_tokens: Collection[int] = ()
    top_k: int = 0  # sample from this many of the likeliest tokens; 0 is all of them
    top_p: float = 1.0  # and of those, from the fewest that have this share of their probability

    def __post_init__(self) -> None:
        if not self.prompt:
            raise ConfigError("the prompt is empty")
        require_positive("the number of new tokens", self.max_new_tokens)
        if not 0 <= self.temperature <= _MAX_TEMPERATURE:
            raise ConfigError(
                f"the temperature must be from 0 to {_MAX_TEMPERATURE:g}, not {self.temperature}"
            )
        if not 0 <= self.seed < 2**63:
            raise ConfigError(f"the seed must be from 0 to 2**63 - 1, not {self.seed}")
        if not isinstance(self.top_k, int) or not 0 <= self.top_k < 2**31:
            raise ConfigError(f"top-k must be a whole number from 0 to 2**31 - 1, not {self.top_k}")
        if not 0 < self.top_p <= 1:
            raise ConfigError(f"top-p must be above 0 and at most 1, not {self.top_p}")

    @property
    def max_length(self) -> int:
        return len(self.prompt) + self.max_new_tokens


@dataclass(eq=False)
class Generation:
    """A submitted request. Between steps the cache holds all of `history` but its last token."""

    number: int  # counts the engine's requests from 0
    request: Request
    history: list[int]  # the prompt, then the new tokens
    slot: int = -1  # set by the scheduler
    logit_digests: list[str] = field(default_factory=list)  # one to a new token, if asked for
    finish_reason: Literal["stop", "length"] | None = None

    @property
    def tokens(self) -> list[int]:
        """The new tokens, with the stop token if one ended them."""
        return self.history[len(self.request.prompt) :]

    def commit(self, tokens: list[int]) -> list[int]:
        """Append tokens until the request is finished, and return those that were taken."""
        for count, token in enumerate(tokens, start=1):
            self.history.append(token)
            if token in self.request.stop_tokens:
                self.finish_reason = "stop"
            elif len(self.history) == self.request.max_length:
                self.finish_reason = "length"
            if self.finish_reason:
                return tokens[:count]
        return tokens
