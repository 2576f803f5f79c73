"""Paddle, and PaddleFormers, which saves models as transformers does."""

from migrate.models.library import LibraryModel

_LAYERS = "nn incubate.nn vision.models distributed.fleet.meta_parallel distributed.fleet.layers"
_MODELS = "paddleformers.transformers"

MODEL = LibraryModel(
    reads={
        "paddle": "",
        # A layer's attributes may be a checkpoint's keys. Those of what its methods get are not.
        **{f"paddle.{package}": "attributes" for package in _LAYERS.split()},
        "paddle.nn.Layer.*": "",
        f"{_MODELS}.*Config": "fields attributes parameters",
        **dict.fromkeys((f"{_MODELS}.*Model", f"{_MODELS}.*For[A-Z]*"), "class attributes"),
    },
)
