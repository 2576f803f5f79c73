"""Findings by level and rule, cut down to what a person will read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from migrate.findings import Finding, Level, Place, counted

LEVELS: tuple[Level, ...] = ("error", "warning", "note")
SHOWN_WHOLE = 40  # a group this small is listed in full
SAMPLE = 12  # of a larger one, this many are
_RELATED = 6
_BUSIEST_FILES = 3


@dataclass(frozen=True)
class Group:
    """The findings of one rule at one level."""

    level: Level
    rule: str
    findings: tuple[Finding, ...]

    @property
    def size(self) -> str:
        """Such as "3 places in 2 files"."""
        files = len({finding.place.path for finding in self.findings})
        return f"{counted(len(self.findings), 'place')} in {counted(files, 'file')}"

    def excerpt(self, verbose: bool) -> tuple[dict[str, list[Finding]], str]:
        """The findings to show, by their way out, and a line that counts the rest."""
        lines = self._one_a_line()
        whole = verbose or len(lines) <= SHOWN_WHOLE
        ranked = lines if whole else _varied_first(lines)
        shown, rest = (ranked, ()) if whole else (ranked[:SAMPLE], ranked[SAMPLE:])
        by_way_out: dict[str, list[Finding]] = {}
        for finding in sorted(shown, key=lambda finding: finding.place):
            by_way_out.setdefault(finding.way_out, []).append(finding)
        if not rest:
            return by_way_out, ""
        files = Counter(finding.place.path for finding in rest)
        busiest = ", ".join(f"{path} ({n})" for path, n in files.most_common(_BUSIEST_FILES))
        where = "most in" if len(files) > _BUSIEST_FILES else "in"
        return by_way_out, f"and {len(rest):,} more, {where} {busiest}. --verbose lists all."

    def _one_a_line(self) -> tuple[Finding, ...]:
        """Columns are not printed, so findings that differ in nothing else read the same."""
        return tuple(
            dict.fromkeys(
                replace(f, place=Place(f.place.path, f.place.line)) for f in self.findings
            )
        )


def grouped(findings: Iterable[Finding]) -> list[Group]:
    """The groups, errors first, each in the order of its places."""
    groups: dict[tuple[Level, str], list[Finding]] = {}
    for finding in dict.fromkeys(findings):
        groups.setdefault((finding.level, finding.rule), []).append(finding)
    return [
        Group(level, rule, tuple(sorted(groups[level, rule], key=lambda finding: finding.place)))
        for level, rule in sorted(groups, key=lambda key: LEVELS.index(key[0]))
    ]


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    """Every finding, the gravest first."""
    return [finding for group in grouped(findings) for finding in group.findings]


def related_lines(finding: Finding, verbose: bool) -> list[str]:
    """The other places of a finding, each with its part."""
    lines = [f"{place}: {part}" for place, part in finding.related]
    if verbose or len(lines) <= _RELATED + 1:
        return lines
    return [*lines[:_RELATED], f"and {len(lines) - _RELATED:,} more"]


def summary_lines(summary: Sequence[str], verbose: bool) -> list[str]:
    if verbose or len(summary) <= SHOWN_WHOLE + 1:
        return list(summary)
    return [
        *summary[:SHOWN_WHOLE],
        f"and {len(summary) - SHOWN_WHOLE:,} more. --verbose lists all.",
    ]


def _varied_first(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """A sample says more when it repeats neither a message nor a file."""
    messages: Counter[str] = Counter()
    files: Counter[str] = Counter()

    def repeats(finding: Finding) -> tuple[int, int]:
        messages[finding.message] += 1
        files[finding.place.path] += 1
        return messages[finding.message], files[finding.place.path]

    return tuple(sorted(findings, key=repeats))
