"""Celery: a task's own name often looks like its function's path, and must not follow it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from migrate.infer.frameworks import slots
from migrate.infer.frameworks.framework import Framework
from migrate.models import celery

if TYPE_CHECKING:
    from migrate.index.file import File
    from migrate.infer.program import Program


def _is_title(model: Program, file: File, index: int) -> bool:
    """Schedules, routes and `send_task` spell the name too."""
    text = file.text(index)
    if not text or "." not in text or not slots.uses(model, celery.PACKAGES):
        return False
    if any(slot.name in celery.PATHS for slot in slots.slots_of(model, file, index)):
        return False
    tasks = slots.calls(model, celery.TASKS, text)
    return any(text in map(f.text, slots.given(f, call, celery.TITLES)) for f, call in tasks)


FRAMEWORK = Framework(
    is_title=_is_title,
)
