"""`migrate runtime`, which hands its arguments to the reference runtime's own command."""

from collections.abc import Sequence
from importlib import import_module

import typer

from migrate.errors import MigrateError

_EXTRA = ("torch", "triton", "numpy", "safetensors", "tokenizers", "huggingface_hub")


def runtime(context: typer.Context) -> None:
    """Run the reference GPU runtime. Needs the `runtime` extra."""
    raise typer.Exit(_run(context.args))


def _run(arguments: Sequence[str]) -> int:
    try:
        status: int | None = import_module("runtime.cli").main(list(arguments), "migrate runtime")
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _EXTRA:
            raise
        raise MigrateError(
            f"`migrate runtime` needs {error.name}. Install the `runtime` extra: "
            "in a checkout, `pip install '.[runtime]'`."
        ) from None
    return status or 0
