"""Celery."""

from migrate.models.library import LibraryModel, slots

PACKAGES = ("celery",)
TASKS = ("task", "shared_task", "periodic_task")
TITLES = slots(" ".join(TASKS), "name")
PATHS = slots("patch setattr import_string symbol_by_name", "0 target")  # a path, not a name
CONFIGURING = "config_from_object"  # makes settings of an object's attributes
SETTINGS_MODULE = "celeryconfig"  # is read without being named

MODEL = LibraryModel(
    importing=slots("Celery", "include config_source")
    | slots(f"{CONFIGURING} autodiscover_tasks", "0")
    | {"=imports", "=CELERY_IMPORTS", ".imports"},
    reads={"celery": "", "celery.signals": "parameters"},
)
