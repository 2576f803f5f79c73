"""Workflow commands, which GitHub Actions turns into annotations."""

from __future__ import annotations

import re
from collections import Counter

from migrate.findings import Finding, Report
from migrate.report.groups import in_order, related_lines
from migrate.report.terminal import printable, printable_lines
from migrate.report.text import as_text

ANNOTATIONS_PER_LEVEL = 10  # GitHub drops a step's further ones without a word
_MESSAGE_CHARACTERS = 4000  # the runner cuts a message at 4,096
_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}


def as_github(report: Report, outcome: str = "", *, prefix: str = "", verbose: bool = False) -> str:
    """Annotations, then the text report for the log. `prefix` leads from the repository's top."""
    lines = []
    seen: Counter[str] = Counter()
    for finding in in_order(report.findings):
        seen[finding.level] += 1
        if seen[finding.level] <= ANNOTATIONS_PER_LEVEL:
            lines.append(_annotation(finding, prefix))
    if unseen := seen.total() - len(lines):
        lines.append(f"{unseen:,} more findings are past GitHub's limit on annotations.")
    return "".join(f"{line}\n" for line in lines) + inert(as_text(report, outcome, verbose=verbose))


def error_command(message: str) -> str:
    """An annotation that belongs to no file."""
    return f"::error title=migrate::{_message(printable_lines(message))}\n"


def inert(text: str) -> str:
    """`text`, with nothing left in it that the runner would take for a command."""
    return re.sub(r"(?m)^([^\S\n]*):(?=:)", r"\1\\:", text).replace("##[", "##\\[")


def _annotation(finding: Finding, prefix: str) -> str:
    place = finding.place
    properties = {
        "file": place.path and prefix + place.path,
        "line": place.line,
        "col": place.line and place.column,
        "title": f"migrate ({finding.rule})",
    }
    spelt = ",".join(f"{key}={_property(str(value))}" for key, value in properties.items() if value)
    parts = [finding.message, *related_lines(finding, verbose=False), finding.way_out]
    parts += [f"id: {finding.id}"] if finding.id else []
    lines = [*map(printable, parts), *printable_lines(finding.diff)]
    return f"::{_COMMANDS[finding.level]} {spelt}::{_message(lines)}"


def _message(lines: list[str]) -> str:
    text = "\n".join(filter(None, lines))
    if len(text) > _MESSAGE_CHARACTERS:
        text = text[:_MESSAGE_CHARACTERS] + "..."
    return text.replace("%", "%25").replace("\n", "%0A")


def _property(value: str) -> str:
    return printable(re.sub(r"[%\r\n:,]", lambda found: f"%{ord(found[0]):02X}", value))
