from batcher.config import Limits


class Scheduler:
    def __init__(self, limits: Limits) -> None:
        if limits.max_bs < 1:
            raise ValueError("max_bs must be at least 1")
        self.limits = limits

    def batches(self, jobs: list[str]) -> list[list[str]]:
        # Only the last batch may be smaller than max_bs.
        size = self.limits.max_bs
        return [jobs[start : start + size] for start in range(0, len(jobs), size)]
