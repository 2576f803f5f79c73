"""A model's folder, read as transformers reads it."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer
from torch import Tensor

from ..errors import UnsupportedModelError
from .base import Checkpoint
from .chat import ChatTemplate

_CONFIG = "config.json"
_GENERATION_CONFIG = "generation_config.json"
_TOKENIZER = "tokenizer.json"
_TOKENIZER_CONFIG = "tokenizer_config.json"
_SPECIAL_TOKENS = "special_tokens_map.json"
_CHAT_TEMPLATE = "chat_template.jinja"
_WEIGHTS = "model.safetensors"
_INDEX = "model.safetensors.index.json"
_SHARDS = "model*.safetensors"

FILE_PATTERNS = [
    _CONFIG,
    _GENERATION_CONFIG,
    _TOKENIZER,
    _TOKENIZER_CONFIG,
    _SPECIAL_TOKENS,
    _CHAT_TEMPLATE,
    _INDEX,
    _SHARDS,
]


class Folder(Checkpoint):
    def __init__(self, folder: Path, name: str) -> None:
        self.name = name
        self._folder = folder
        super().__init__(name, self._read_json(_CONFIG))
        self.stop_tokens = self._read_stop_tokens()
        self._files: dict[str, tuple[str, safe_open]] = {}
        for file_name in self._weight_files():
            self._open_weights(file_name)

    def stores(self, key: str) -> bool:
        return key in self._files

    def read(self, key: str, shape: tuple[int, ...], device: torch.device) -> Tensor:
        if key not in self._files:
            raise UnsupportedModelError(f"{self.name}: the weight {key} is missing")
        weight: Tensor = self._files[key][1].get_tensor(key)
        if weight.shape != shape:
            raise UnsupportedModelError(
                f"{self.name}: the weight {key} has the shape {tuple(weight.shape)}, "
                f"but {_CONFIG} implies {shape}"
            )
        if weight.dtype not in (torch.float32, torch.float16, torch.bfloat16):
            raise UnsupportedModelError(
                f"{self.name}: the weight {key} is {weight.dtype}, which is not supported"
            )
        return weight.to(device, copy=True)  # a copy is aligned, and outlives the file

    def bundled_draft(self, kind: str) -> Checkpoint | None:
        folder = self._folder / kind
        return Folder(folder, f"{self.name} ({kind})") if folder.is_dir() else None

    @cached_property
    def tokenizer(self) -> Tokenizer:
        try:
            tokenizer = Tokenizer.from_file(str(self._folder / _TOKENIZER))
        except Exception as error:  # tokenizers raises nothing more specific
            raise self._unreadable(_TOKENIZER, error) from None
        # Settings left over from training would silently change a prompt.
        tokenizer.no_truncation()
        tokenizer.no_padding()
        return tokenizer

    @cached_property
    def chat_template(self) -> ChatTemplate:
        settings = self._read_json(_TOKENIZER_CONFIG) if self._has(_TOKENIZER_CONFIG) else {}
        if "added_tokens_decoder" not in settings and self._has(_SPECIAL_TOKENS):
            settings |= self._read_json(_SPECIAL_TOKENS)  # where older tokenizers keep them
        if self._has(_CHAT_TEMPLATE):
            settings["chat_template"] = self._read_text(_CHAT_TEMPLATE)
        return ChatTemplate(settings, self.name)

    def _read_stop_tokens(self) -> frozenset[int]:
        file_name = _GENERATION_CONFIG if self._has(_GENERATION_CONFIG) else _CONFIG
        value = self._read_json(file_name).get("eos_token_id")
        tokens = value if isinstance(value, list) else [] if value is None else [value]
        if not all(isinstance(token, int) for token in tokens):
            raise self._unreadable(file_name, f"'eos_token_id' must hold token ids, not {value!r}")
        return frozenset(tokens)

    def _weight_files(self) -> list[str]:
        """The first that there is: a file that the config names, a whole file, an index, shards."""
        chosen = self.config.get("transformers_weights")
        chosen = chosen or next(filter(self._has, (_WEIGHTS, _INDEX)), None)
        if chosen is None:
            if shards := sorted(path.name for path in self._folder.glob(_SHARDS)):
                return shards
            raise UnsupportedModelError(
                f"{self.name} has no {_SHARDS}. Pickled weights (.bin, .pt) can run code "
                "and are never loaded; convert them to safetensors"
            )
        if not self._inside(chosen, _CONFIG).endswith(".index.json"):
            return [chosen]
        weight_map = self._read_json(chosen).get("weight_map")
        if not isinstance(weight_map, dict):
            raise self._unreadable(chosen, "it has no 'weight_map'")
        return sorted({self._inside(shard, chosen) for shard in weight_map.values()})

    def _inside(self, file_name: object, named_in: str) -> str:
        if (
            not isinstance(file_name, str)
            or Path(file_name).anchor
            or ".." in Path(file_name).parts
        ):
            raise self._unreadable(named_in, f"{file_name!r} is not a file in the model's folder")
        return file_name

    def _open_weights(self, file_name: str) -> None:
        try:
            file = safe_open(self._folder / file_name, framework="pt")
        except (OSError, SafetensorError) as error:
            raise self._unreadable(file_name, error) from None
        keys = file.keys()
        if key := next(filter(self.stores, keys), None):
            raise UnsupportedModelError(
                f"{self.name}: both {self._files[key][0]} and {file_name} hold {key}; "
                "remove the one that is stale"
            )
        self._files |= dict.fromkeys(keys, (file_name, file))

    def _has(self, file_name: str) -> bool:
        return (self._folder / file_name).exists()

    def _read_text(self, file_name: str) -> str:
        try:
            return (self._folder / file_name).read_text("utf-8-sig")
        except (OSError, ValueError) as error:
            raise self._unreadable(file_name, error) from None

    def _read_json(self, file_name: str) -> dict[str, Any]:
        try:
            content = json.loads(self._read_text(file_name))
        except ValueError as error:
            raise self._unreadable(file_name, error) from None
        if not isinstance(content, dict):
            raise self._unreadable(file_name, "it does not hold a JSON object")
        return content

    def _unreadable(self, file_name: str, reason: object) -> UnsupportedModelError:
        return UnsupportedModelError(f"{self.name}: cannot read {file_name}: {reason}")
