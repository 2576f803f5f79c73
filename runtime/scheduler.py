"""Who runs: first come, first served, as slots and pages become free.

A request reserves all the pages that it may need when it joins, so it is never evicted.
"""

from collections import deque

from .cache import PAGE_SIZE, PageTable, pages_for
from .errors import CacheFullError
from .request import Generation, Request


class Scheduler:
    def __init__(self, table: PageTable, lookahead: int) -> None:
        self.waiting: deque[Generation] = deque()
        self.running: list[Generation] = []
        self._table = table
        self._lookahead = lookahead

    def require_room(self, request: Request) -> None:
        """Reject a request that would wait for ever."""
        if pages_for(request.max_length + self._lookahead) > self._table.num_pages:
            raise CacheFullError(
                f"the KV cache is too small: it holds {self._table.num_pages * PAGE_SIZE} tokens, "
                f"and the request needs {len(request.prompt)} for its prompt, "
                f"{request.max_new_tokens} for new tokens and {self._lookahead} for drafts; "
                "enlarge the cache or ask for fewer tokens"
            )

    def admit(self) -> list[Generation]:
        joined = []
        while self.waiting:
            slot = self._table.reserve(self.waiting[0].request.max_length + self._lookahead)
            if slot is None:
                break
            joined.append(self.waiting.popleft())
            joined[-1].slot = slot
        self.running += joined
        return joined

    def retire(self) -> list[Generation]:
        finished = [generation for generation in self.running if generation.finish_reason]
        for generation in finished:
            self._table.release(generation.slot)
            self.running.remove(generation)
        return finished
