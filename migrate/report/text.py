"""The report for a terminal. No line is wrapped or cropped, so every place stays clickable."""

from __future__ import annotations

from collections.abc import Iterator

from migrate.findings import Report
from migrate.report.groups import Group, grouped, related_lines, summary_lines
from migrate.report.terminal import diff_lines, paint, printable

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}


def as_text(
    report: Report, outcome: str = "", *, colour: bool = False, verbose: bool = False
) -> str:
    lines = [paint(printable(report.headline), "bold", colour)]
    lines += [f"  {printable(line)}" for line in summary_lines(report.summary, verbose)]
    for group in grouped(report.findings):
        lines += ["", *_group_lines(group, colour, verbose)]
    if outcome:
        lines += ["", paint(printable(outcome), "bold", colour)]
    return "\n".join(lines) + "\n"


def _group_lines(group: Group, colour: bool, verbose: bool) -> Iterator[str]:
    title = paint(f"{group.level}[{group.rule}]", _COLOURS[group.level], colour)
    yield f"{title}: {group.size}"
    shown, rest = group.excerpt(verbose)
    for way_out, findings in shown.items():
        for finding in findings:
            place = paint(printable(f"{finding.place}:"), "bold", colour)
            label = paint(f" [{finding.id}]", "dim", colour) if finding.id else ""
            yield f"  {place} {printable(finding.message)}{label}"
            for line in related_lines(finding, verbose):
                yield f"      {paint(printable(line), 'dim', colour)}"
            for line in diff_lines(finding.diff, colour):
                yield f"      {line}"
        if way_out:
            yield f"  {paint('help:', 'green', colour)} {printable(way_out)}"
    if rest:
        yield f"  {paint(printable(rest), 'dim', colour)}"
