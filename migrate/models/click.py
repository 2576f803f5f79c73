"""click, and typer, which stands on it."""

from migrate.models.library import LibraryModel

MODEL = LibraryModel(
    reads={"click": "", "rich_click": ""},
)
