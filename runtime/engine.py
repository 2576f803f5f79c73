"""The engine: a step schedules, runs and records, in that order."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import torch
from torch import Tensor

from .capture import CapturePlan, plan_capture
from .config import EngineConfig
from .errors import ConfigError, PromptTooLongError
from .graphs import StepGraphs
from .model import Model
from .request import Generation, Request
from .runner import Runner
from .scheduler import Scheduler
from .speculative import MethodRegistry

_DEFAULT_CONTEXT = 2048


@dataclass(frozen=True)
class Step:
    """What a step did. The lists have one entry for each request of the batch."""

    generations: list[Generation]
    tokens: list[list[int]]
    accepted: list[int]  # drafted tokens that the target agreed with
    captured_size: int | None  # None if the step ran eagerly


class Engine:
    def __init__(
        self,
        model: Model,
        config: EngineConfig | None = None,
        registry: MethodRegistry | None = None,
    ) -> None:
        config = config or EngineConfig()
        self._model = model
        self._digest_logits = config.digest_logits
        self._max_context = config.max_context or min(model.arch.max_context, _DEFAULT_CONTEXT)
        if self._max_context > model.arch.max_context:
            raise ConfigError(
                f"the context length is {self._max_context}, "
                f"but {model.checkpoint.name} allows at most {model.arch.max_context}"
            )
        self._runner = Runner(model, config, self._max_context, registry or MethodRegistry())
        width = self._runner.decode_num_tokens_per_req
        self.capture_plan = CapturePlan(width, (), {})
        if config.graphs:
            self.capture_plan = plan_capture(
                config.capture_batch_sizes, config.max_batch_size, width, config.max_capture_size
            )
        self._graphs = StepGraphs(self._runner.step, self.capture_plan, self._runner.table)
        self._scheduler = Scheduler(self._runner.table, self._runner.lookahead)
        self._numbers = count()

    def submit(self, requests: Iterable[Request]) -> list[Generation]:
        """Queue all of the requests or none. They join at the next step that has room."""
        requests = list(requests)
        for request in requests:
            self._validate(request)
        generations = [Generation(next(self._numbers), each, [*each.prompt]) for each in requests]
        self._scheduler.waiting += generations
        return generations

    def generate(self, requests: Iterable[Request]) -> list[Generation]:
        generations = self.submit(requests)
        for _ in self.steps():
            pass
        return generations

    def steps(self) -> Iterator[Step]:
        """Step until no request is left. More may be submitted along the way."""
        while self._scheduler.waiting or self._scheduler.running:
            yield self.step()

    def step(self) -> Step:
        """Give every running request at least one more token."""
        self._runner.prefill(self._scheduler.admit())
        running, drafter = list(self._scheduler.running), self._runner.drafter
        if not running:
            return Step([], [], [], None)
        output, captured_size = self._graphs.run(running, self._propose(running))

        new_tokens, accepted = [], []
        paths, samples = output.paths_and_tokens.tolist()
        for index, generation in enumerate(running):
            path, sampled = paths[index], samples[index]
            length = len(path) - path.count(-1)
            tokens = generation.commit(sampled[:length])
            new_tokens.append(tokens)
            accepted.append(length - 1)
            if self._digest_logits:
                generation.logit_digests += [
                    _digest(output.logits[index, node]) for node in path[: len(tokens)]
                ]
        for generation in self._scheduler.retire():
            drafter.release(generation)
        return Step(running, new_tokens, accepted, captured_size)

    def _propose(self, running: list[Generation]) -> list[list[int]]:
        room = self._runner.decode_num_tokens_per_req - 1
        if not room:
            return []
        proposals = [self._runner.drafter.propose(each, room)[:room] for each in running]
        self._require_known([token for each in proposals for token in each], "a proposed draft")
        return proposals

    def _validate(self, request: Request) -> None:
        self._require_known(request.prompt, "the prompt")
        if request.max_length > self._max_context:
            raise PromptTooLongError(
                f"the prompt is too long: its {len(request.prompt)} tokens and "
                f"{request.max_new_tokens} new ones exceed the context of {self._max_context} "
                f"(the model allows {self._model.arch.max_context})"
            )
        self._scheduler.require_room(request)

    def _require_known(self, tokens: Sequence[int], where: str) -> None:
        vocab_size = self._model.arch.vocab_size
        if set(map(type, tokens)) == {int} and min(tokens) >= 0 and max(tokens) < vocab_size:
            return  # a long prompt is spared the loop
        for token in tokens:
            if not isinstance(token, int) or not 0 <= token < vocab_size:
                raise ConfigError(
                    f"{where} holds {token!r}, but tokens are ints from 0 to {vocab_size - 1}"
                )


def _digest(logits: Tensor) -> str:
    return hashlib.sha256(logits.view(torch.uint8).cpu().numpy().data).hexdigest()[:16]
