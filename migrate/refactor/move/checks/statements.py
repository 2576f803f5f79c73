"""Everything that may stop one statement from going to another module or class."""

from __future__ import annotations

from collections.abc import Iterator

from migrate.findings import Finding
from migrate.refactor.move.checks.home import home_faults
from migrate.refactor.move.checks.methods import method_faults
from migrate.refactor.move.checks.moment import moment_faults
from migrate.refactor.move.checks.relocation import Moved, Relocation


def statement_faults(relocation: Relocation, moved: Moved) -> Iterator[Finding]:
    if moved.old.statement.scope:
        yield from method_faults(relocation, moved)
    if relocation.new_path(moved.old.path) != moved.new.path:
        yield from moment_faults(relocation, moved)
        yield from home_faults(relocation, moved)
