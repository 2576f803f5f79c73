"""click and typer. The flags and commands that their decorators make are pinned as data."""

from migrate.models.library import LibraryModel

MODEL = LibraryModel(
    reads={
        **dict.fromkeys(("click", "rich_click", "typer"), ""),
        **dict.fromkeys(("click.Command", "click.Group", "typer.Typer", "typer.run"), "parameters"),
        "click.Choice": "enums",
    },
)
