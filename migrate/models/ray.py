"""Ray: `work.options(...).remote(size=1)` calls `work(size=1)` in another process."""

from migrate.models.library import LibraryModel

MODEL = LibraryModel(relaying_methods="remote")
