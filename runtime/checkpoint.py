"""Where a model comes from: a folder, the Hugging Face hub, or a random generator.

Only JSON and safetensors files are ever read or downloaded. A pickle can run code.
"""

import json
import zlib
from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer
from torch import Tensor

from .architecture import SHAPES, Architecture, parse_architecture
from .errors import UnsupportedModelError

_EMBEDDED = Path(__file__).with_name("tiny")
_RANDOM = "random:"
_HUB_FILES = ["config.json", "generation_config.json", "tokenizer.json", "model*.safetensors"]


class Checkpoint(ABC):
    name: str
    arch: Architecture
    stop_tokens: frozenset[int] = frozenset()

    @abstractmethod
    def read(self, key: str, shape: tuple[int, ...], device: torch.device) -> Tensor:
        """The weight that Hugging Face's Llama calls `key`."""

    @abstractmethod
    def bundled_draft(self, kind: str) -> "Checkpoint | None":
        """The draft model or head of this kind that comes with the model."""

    @property
    def tokenizer(self) -> Tokenizer:
        raise UnsupportedModelError(f"{self.name} has no tokenizer, so it cannot read text")


def open_checkpoint(name: str | None) -> Checkpoint:
    """Open a folder, a hub name or `random:SHAPE`; None is the embedded model."""
    if name is None:
        return _Folder(_EMBEDDED, "the embedded model")
    if name.startswith(_RANDOM):
        if (shape := name.removeprefix(_RANDOM)) not in SHAPES:
            raise UnsupportedModelError(f"{name}: the known shapes are {', '.join(SHAPES)}")
        return _Random(name, SHAPES[shape])
    path = Path(name).expanduser()
    if path.is_dir():
        return _Folder(path, name)
    if path.exists() or path.is_absolute() or name.startswith("."):
        raise UnsupportedModelError(f"{name}: not a folder")
    return _Folder(_download(name), name)


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=_HUB_FILES))
    except Exception as error:  # the hub passes on the errors of whichever HTTP library it uses
        reason = str(error).strip().partition("\n")[0]
        raise UnsupportedModelError(
            f"{name}: not a folder, and it cannot be fetched from the Hugging Face hub: {reason}"
        ) from error


class _Folder(Checkpoint):
    def __init__(self, folder: Path, name: str) -> None:
        self.name = name
        self._folder = folder
        config = self._read_json("config.json")
        self.arch = parse_architecture(config, f"{name}: config.json")
        self.stop_tokens = _end_tokens(config)
        if (folder / "generation_config.json").exists():
            self.stop_tokens |= _end_tokens(self._read_json("generation_config.json"))
        whole = folder / "model.safetensors"
        paths = [whole] if whole.exists() else sorted(folder.glob("model*.safetensors"))
        if not paths:
            raise UnsupportedModelError(
                f"{name} has no model*.safetensors. Pickled weights (.bin, .pt) can run code "
                "and are never loaded; convert them to safetensors"
            )
        self._files = {}
        for path in paths:
            try:
                file = safe_open(path, framework="pt")
            except (OSError, SafetensorError) as error:
                raise UnsupportedModelError(f"{name}: cannot read {path.name}: {error}") from None
            self._files.update(dict.fromkeys(file.keys(), file))

    def read(self, key: str, shape: tuple[int, ...], device: torch.device) -> Tensor:
        if key not in self._files:
            raise UnsupportedModelError(f"{self.name}: the weight {key} is missing")
        weight: Tensor = self._files[key].get_tensor(key)
        if weight.shape != shape:
            raise UnsupportedModelError(
                f"{self.name}: the weight {key} has the shape {tuple(weight.shape)}, "
                f"but config.json implies {shape}"
            )
        if weight.dtype not in (torch.float32, torch.float16, torch.bfloat16):
            raise UnsupportedModelError(
                f"{self.name}: the weight {key} is {weight.dtype}, which is not supported"
            )
        return weight.to(device, copy=True)  # a copy is aligned, and outlives the file

    def bundled_draft(self, kind: str) -> Checkpoint | None:
        folder = self._folder / kind
        return _Folder(folder, f"{self.name} ({kind})") if folder.is_dir() else None

    @cached_property
    def tokenizer(self) -> Tokenizer:
        try:
            tokenizer = Tokenizer.from_file(str(self._folder / "tokenizer.json"))
        except Exception as error:  # tokenizers raises nothing more specific
            raise UnsupportedModelError(
                f"{self.name}: cannot read tokenizer.json: {error}"
            ) from None
        # Settings left over from training would silently change a prompt.
        tokenizer.no_truncation()
        tokenizer.no_padding()
        return tokenizer

    def _read_json(self, file_name: str) -> dict[str, Any]:
        try:
            content = json.loads((self._folder / file_name).read_bytes())
        except (OSError, ValueError) as error:
            raise UnsupportedModelError(f"{self.name}: cannot read {file_name}: {error}") from None
        if not isinstance(content, dict):
            raise UnsupportedModelError(f"{self.name}: {file_name} does not hold a JSON object")
        return content


def _end_tokens(config: dict[str, Any]) -> frozenset[int]:
    value = config.get("eos_token_id")
    tokens = value if isinstance(value, list) else [value]
    return frozenset(token for token in tokens if isinstance(token, int))


class _Random(Checkpoint):
    """Seeded random weights, to measure and check a real model's shape without its download."""

    def __init__(self, name: str, arch: Architecture) -> None:
        self.name = name
        self.arch = arch

    def read(self, key: str, shape: tuple[int, ...], device: torch.device) -> Tensor:
        generator = torch.Generator(device).manual_seed(zlib.crc32(f"{self.name}/{key}".encode()))
        noise = 0.02 * torch.randn(shape, generator=generator, device=device)
        return 1 + noise if len(shape) == 1 else noise

    def bundled_draft(self, kind: str) -> Checkpoint:
        return _Random(f"{self.name} ({kind})", replace(self.arch, num_layers=1))
