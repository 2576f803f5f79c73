"""Methods that need no model: they guess that text repeats."""

from collections import Counter, deque
from collections.abc import Iterator

from ..errors import ConfigError
from ..request import Generation
from .base import DraftContext, Drafter, SpeculativeMethod

_NGRAM_LENGTH = 3
_SUFFIX_LENGTH = 8
_REMEMBERED_TOKENS = 16_384

_Context = tuple[int, ...]


class Ngram(SpeculativeMethod):
    """Prompt lookup: continue as the request did the last time that it ended in these tokens."""

    def create_drafter(self, context: DraftContext) -> Drafter:
        _reject_model_options(context)
        return _NgramDrafter()


class Suffix(SpeculativeMethod):
    """Continue the longest known suffix as it most often went on, here or in earlier requests."""

    def create_drafter(self, context: DraftContext) -> Drafter:
        _reject_model_options(context)
        return _SuffixDrafter()


def _reject_model_options(context: DraftContext) -> None:
    options = context.options
    if context.top_k > 1 or options.num_steps or options.draft_model:
        raise ConfigError(
            f"{options.method} drafts a chain without a model, "
            "so it takes no top-k, draft steps or draft model"
        )


def _suffixes(tokens: list[int], end: int, longest: int) -> Iterator[_Context]:
    """The runs of tokens that stop just before `end`, longest first."""
    return (tuple(tokens[start:end]) for start in range(max(0, end - longest), end))


class _NgramDrafter(Drafter):
    def __init__(self) -> None:
        self._followers: dict[Generation, dict[_Context, int]] = {}
        self._indexed: dict[Generation, int] = {}

    def propose(self, generation: Generation, count: int) -> list[int]:
        history, followers = generation.history, self._followers.setdefault(generation, {})
        for end in range(self._indexed.get(generation, 0), len(history)):
            followers.update(dict.fromkeys(_suffixes(history, end, _NGRAM_LENGTH), end))
        self._indexed[generation] = len(history)
        for ngram in _suffixes(history, len(history), _NGRAM_LENGTH):
            if start := followers.get(ngram):
                # A match near the end is a loop, so go round it again.
                return (history[start : start + count] * count)[:count]
        return []

    def release(self, generation: Generation) -> None:
        self._followers.pop(generation, None)
        self._indexed.pop(generation, None)


class _SuffixDrafter(Drafter):
    """A suffix tree of bounded depth, flattened to a table, over running and recent requests."""

    def __init__(self) -> None:
        self._followers: dict[_Context, Counter[int]] = {}
        self._indexed: dict[Generation, int] = {}
        self._finished: deque[list[int]] = deque()
        self._remembered = 0

    def propose(self, generation: Generation, count: int) -> list[int]:
        self._index(generation)
        tail = generation.history[-_SUFFIX_LENGTH:]
        known = len(tail)
        for _ in range(count):
            matches = map(self._followers.get, _suffixes(tail, len(tail), _SUFFIX_LENGTH))
            followers = next(filter(None, matches), None)
            if followers is None:
                break
            tail.append(followers.most_common(1)[0][0])
        return tail[known:]

    def release(self, generation: Generation) -> None:
        self._index(generation)
        del self._indexed[generation]
        self._finished.append(list(generation.history))
        self._remembered += len(generation.history)
        while self._remembered > _REMEMBERED_TOKENS:
            self._forget(self._finished.popleft())

    def _index(self, generation: Generation) -> None:
        history = generation.history
        for end in range(self._indexed.get(generation, 0), len(history)):
            for suffix in _suffixes(history, end, _SUFFIX_LENGTH):
                if suffix not in self._followers:
                    self._followers[suffix] = Counter()
                self._followers[suffix][history[end]] += 1
        self._indexed[generation] = len(history)

    def _forget(self, history: list[int]) -> None:
        self._remembered -= len(history)
        for end, token in enumerate(history):
            for suffix in _suffixes(history, end, _SUFFIX_LENGTH):
                self._followers[suffix] -= Counter([token])
                if not self._followers[suffix]:
                    del self._followers[suffix]
