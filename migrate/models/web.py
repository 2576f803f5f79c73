"""Django's views."""

from migrate.models.library import LibraryModel

MODEL = LibraryModel(
    setting_methods="as_view",
)
