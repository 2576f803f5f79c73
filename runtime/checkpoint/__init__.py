"""Where a model comes from: a folder, the Hugging Face hub, or a random generator.

Only JSON, Jinja and safetensors files are ever read or downloaded. A pickle can run code.
"""

from pathlib import Path

from ..errors import UnsupportedModelError
from .base import Checkpoint
from .folder import FILE_PATTERNS, Folder
from .shapes import SHAPES, RandomWeights

__all__ = ["Checkpoint", "open_checkpoint"]

_EMBEDDED = Path(__file__).parents[1] / "tiny"
_RANDOM = "random:"


def open_checkpoint(name: str | None) -> Checkpoint:
    """Open a folder, a hub name or `random:SHAPE`; None is the embedded model."""
    if name is None:
        return Folder(_EMBEDDED, "the embedded model")
    if name.startswith(_RANDOM):
        if (shape := name.removeprefix(_RANDOM)) not in SHAPES:
            raise UnsupportedModelError(f"{name}: the known shapes are {', '.join(SHAPES)}")
        return RandomWeights(name, SHAPES[shape])
    path = Path(name).expanduser()
    if path.is_dir():
        return Folder(path, name)
    if path.exists() or path.is_absolute() or name.startswith("."):
        raise UnsupportedModelError(f"{name}: not a folder")
    return Folder(_download(name), name)


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=FILE_PATTERNS))
    except Exception as error:  # the hub passes on the errors of whichever HTTP library it uses
        reason = str(error).strip().partition("\n")[0]
        raise UnsupportedModelError(
            f"{name}: not a folder, and it cannot be fetched from the Hugging Face hub: {reason}"
        ) from error
