"""A step that is made in the base, or taken out of the head, before they are compared."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from migrate.findings import Finding
from migrate.verify.comparison import Comparison
from migrate.workspace.changes import FileChange


@dataclass(frozen=True)
class Step:
    """Its edits are trusted: whoever makes one has checked that they keep behaviour."""

    summary: Sequence[str]  # lines for the report
    base: Sequence[FileChange] = ()  # edits of `comparison.base.tree` that make the step
    head: Sequence[FileChange] = ()  # edits of `comparison.head` that take it back
    findings: Sequence[Finding] = ()  # at lines of the head as its author wrote it
    data: Mapping[str, Sequence[object]] = field(default_factory=dict)  # rows, by JSON key

    def taken(self, comparison: Comparison) -> Comparison:
        """The comparison that is left."""
        base, head = comparison.base.tree, comparison.head
        base = base.with_changes(self.base) if self.base else base
        head = head.with_changes(self.head) if self.head else head
        paths = {*comparison.origin.paths, *(edit.path for edit in (*self.base, *self.head))}
        paths = {path for path in paths if path in base.modes or path in head.modes}
        origin = replace(comparison.origin, paths=tuple(sorted(paths)))
        return Comparison(replace(comparison.base, tree=base), head, origin)
