"""The model families that the runtime runs. Each has one file, and a line in `_FAMILIES`."""

from ..architecture import Architecture
from ..errors import UnsupportedModelError
from .family import Config
from .llama import LLAMA
from .mistral import MISTRAL
from .qwen2 import QWEN2
from .qwen3 import QWEN3

_FAMILIES = {
    "llama": LLAMA,
    "mistral": MISTRAL,
    "qwen2": QWEN2,
    "qwen3": QWEN3,
}


def parse_architecture(config: Config, source: str) -> Architecture:
    """Read a Hugging Face config, and refuse whatever the runtime would compute wrongly."""
    try:
        if (model_type := config.get("model_type")) not in _FAMILIES:
            raise ValueError(
                f"the model type {model_type!r} is not supported; "
                f"the runtime runs {', '.join(_FAMILIES)}"
            )
        return _FAMILIES[model_type].parse(config)
    except KeyError as error:
        raise UnsupportedModelError(f"{source}: the setting {error} is missing") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise UnsupportedModelError(f"{source}: {error}") from None
