"""What renames come to, as a report: a summary by identifier, and each edit."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from migrate.findings import Finding, Place, Report, counted
from migrate.workspace.changes import FileChange
from migrate.workspace.settings import RenameEntry


@dataclass(frozen=True)
class Outcome:
    entry: RenameEntry
    changes: Sequence[FileChange]
    findings: Sequence[Finding]
    edits: Sequence[tuple[Place, str, str]] = ()  # each with its old and its new spelling


def as_report(entries: Sequence[RenameEntry], outcomes: Sequence[Outcome]) -> Report:
    findings: list[Finding] = []
    edits: list[tuple[Place, str, str]] = []
    for outcome in outcomes:
        findings += map(_forced, outcome.findings) if outcome.entry.force else outcome.findings
        edits += outcome.edits
    files: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for place, old, new in edits:
        files[old, new].add(place.path)
    counts = Counter((old, new) for _, old, new in edits).most_common()
    width = min(max((len(old) + len(new) for (old, new), _ in counts), default=0) + 3, 60)
    summary = [
        f"{f'{old} → {new}':<{width}}  {counted(count, 'place')}, "
        f"{counted(len(files[old, new]), 'file')}"
        for (old, new), count in counts
    ]
    way_out = "`migrate rename`, without --check, makes these edits."
    findings += [
        Finding("note", "rename", at, f"`{old}` becomes `{new}`", way_out) for at, old, new in edits
    ]
    asked = (
        f"{entries[0].old} → {entries[0].new}"
        if len(entries) == 1
        else counted(len(entries), "rename")
    )
    touched = len({place.path for place, _, _ in edits})
    sizes = (len(counts), "name"), (len(edits), "place"), (touched, "file")
    extent = ", ".join(counted(*size) for size in sizes)
    if not edits:
        is_moved = any(outcome.changes for outcome in outcomes)
        extent = "deprecated aliases are in use" if is_moved else "nothing to rename"
    data = {
        "renames": [
            {"old": old, "new": new, "places": count, "files": len(files[old, new])}
            for (old, new), count in counts
        ],
        "edits": [
            {"path": at.path, "line": at.line, "column": at.column, "old": old, "new": new}
            for at, old, new in edits
        ],
    }
    return Report(
        "rename", f"{asked}: {extent}", tuple(summary), tuple(dict.fromkeys(findings)), data
    )


def _forced(finding: Finding) -> Finding:
    if finding.level != "error":
        return finding
    return replace(
        finding, level="warning", way_out="--force goes ahead despite this. Check each place."
    )
