"""Hydra, and OmegaConf, on which it stands."""

from migrate.models.library import LibraryModel

TARGET = "_target_"  # the keys beside it are keywords of what it names
INSTANTIATING = ("hydra.utils.instantiate", "hydra.utils.call")

MODEL = LibraryModel(
    reads={
        "hydra": "",
        "hydra.core.config_store": "fields annotations enums",
        "omegaconf": "fields annotations enums",
    },
)
