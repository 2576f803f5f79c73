"""What one pass of all the checks has found."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from migrate.findings import Finding
from migrate.verify.change import Change
from migrate.verify.checks.moves import Move
from migrate.verify.checks.names.aliases import Deprecations
from migrate.verify.checks.names.renames import Replay
from migrate.verify.checks.removals import Removal
from migrate.verify.comparison import Comparison
from migrate.verify.steps.step import Step


@dataclass(frozen=True)
class Refactorings:
    replay: Replay
    moves: Sequence[Move]
    removals: Sequence[Removal]
    deprecations: Deprecations
    ignored: Sequence[str] = ()


@dataclass(frozen=True)
class Judgement:
    comparison: Comparison  # with the steps taken out
    change: Change  # without aliases too
    found: Refactorings
    failures: Sequence[Finding]  # those beside the change's own, at lines of `comparison.head`
    steps: Sequence[Step]

    @cached_property
    def errors(self) -> int:
        findings = {finding for finding, _, _ in self.change.findings}
        findings.update(self.failures, *(step.findings for step in self.steps))
        return sum(finding.level == "error" for finding in findings)
