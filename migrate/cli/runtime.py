"""`migrate runtime`, which hands its arguments to the reference runtime's own command."""

import typer


def runtime(context: typer.Context) -> None:
    """Run the reference GPU runtime. Needs the `runtime` extra."""
    from runtime.cli import main

    raise typer.Exit(main(list(context.args), "migrate runtime"))
