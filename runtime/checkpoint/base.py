"""What every source of a model offers."""

from abc import ABC, abstractmethod

import torch
from tokenizers import Tokenizer
from torch import Tensor

from ..errors import UnsupportedModelError
from ..families import parse_architecture
from ..families.family import Config
from .chat import ChatTemplate


class Checkpoint(ABC):
    stop_tokens: frozenset[int] = frozenset()

    def __init__(self, name: str, config: Config) -> None:
        self.name = name
        self.config = config
        self.arch = parse_architecture(config, f"{name}: config.json")

    @abstractmethod
    def stores(self, key: str) -> bool:
        """Whether a file holds this tensor."""

    @abstractmethod
    def read(self, key: str, shape: tuple[int, ...], device: torch.device) -> Tensor:
        """The tensor that transformers calls `key`."""

    @abstractmethod
    def bundled_draft(self, kind: str) -> "Checkpoint | None":
        """The draft model or head of this kind that comes with the model."""

    @property
    def tokenizer(self) -> Tokenizer:
        raise UnsupportedModelError(f"{self.name} has no tokenizer, so it cannot read text")

    @property
    def chat_template(self) -> ChatTemplate:
        raise UnsupportedModelError(f"{self.name} has no chat template")
