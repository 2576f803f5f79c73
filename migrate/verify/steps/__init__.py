"""The steps that change the shape of statements, so that lining the trees up cannot see them.

Each is taken out of the comparison, and what is left is judged by all the checks.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from migrate.verify.change import Change
from migrate.verify.comparison import Comparison, Options
from migrate.verify.steps.dropped_members import dropped_members
from migrate.verify.steps.extractions import edited_extractions, extractions
from migrate.verify.steps.known_names import recorded_renames, uses_of_aliases
from migrate.verify.steps.retired_flags import retired_flags
from migrate.verify.steps.step import Step
from migrate.verify.steps.unread_stores import unread_stores

# Those that the options name. They are always taken, before the first comparison.
DECLARED: tuple[Callable[[Comparison, Options], Iterable[Step]], ...] = (retired_flags,)

# Those that are guessed from a comparison that left something over. Each is tried once, and is
# kept if it leaves fewer errors, or as many and explains them.
INFERRED: tuple[Callable[[Comparison, Change, Options], Step | None], ...] = (
    recorded_renames,
    uses_of_aliases,
    dropped_members,
    unread_stores,
    extractions,
    edited_extractions,
)
