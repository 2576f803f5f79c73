"""Triton."""

from migrate.models.library import LibraryModel

MODEL = LibraryModel(
    transparent_decorators="triton.jit triton.autotune triton.heuristics",
    reads={"triton": ""},
)
