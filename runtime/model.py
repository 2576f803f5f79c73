"""What the engine needs of a model, and how to load one."""

from typing import Protocol

from torch import Tensor

from .architecture import Architecture
from .backend import Backend, choose_backend
from .cache import KVCache, Rows
from .checkpoint import Checkpoint, open_checkpoint
from .transformer import Transformer


class Model(Protocol):
    """Weights only: every call is told its rows and its cache, so engines can share a model."""

    checkpoint: Checkpoint
    backend: Backend
    arch: Architecture

    def embed(self, tokens: Tensor) -> Tensor:
        """[rows] tokens to [rows, hidden_size] embeddings."""

    def forward(self, tokens: Tensor, rows: Rows, cache: KVCache) -> Tensor:
        """[rows] tokens to [rows, hidden_size] final hidden states."""

    def logits(self, hidden: Tensor) -> Tensor:
        """[rows, hidden_size] final hidden states to [rows, vocabulary]."""


def build_model(checkpoint: Checkpoint, backend: Backend) -> Model:
    return Transformer(checkpoint, backend)


def load_model(
    name: str | None = None, device: str | None = None, dtype: str | None = None
) -> Model:
    """Load a folder, a Hugging Face name or `random:SHAPE`; by default the embedded model."""
    backend = choose_backend(device, dtype)
    return build_model(open_checkpoint(name), backend)
