"""Triton."""

from migrate.models.library import LibraryModel

HOOKS = ("pre_hook", "post_hook")  # keywords for functions that get a dict of a kernel's arguments

MODEL = LibraryModel(
    transparent_decorators="triton.jit triton.autotune triton.heuristics",
    reads={"triton": ""},
)
