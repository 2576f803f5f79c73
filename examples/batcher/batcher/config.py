from dataclasses import dataclass

DEFAULT_MAX_BS = 4


@dataclass
class Limits:
    """A batch holds at most `max_bs` jobs."""

    max_bs: int = DEFAULT_MAX_BS
