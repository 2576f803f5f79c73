"""The report for scripts. Nothing is left out."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Mapping, Set
from typing import Any

from migrate.findings import Report
from migrate.report.groups import in_order
from migrate.report.terminal import UNPRINTABLE

FORMAT_VERSION = 1


def as_json(report: Report) -> str:
    findings = [
        {
            "level": finding.level,
            "rule": finding.rule,
            **vars(finding.place),
            "message": finding.message,
            "way_out": finding.way_out,
            "related": [{**vars(place), "message": part} for place, part in finding.related],
            "diff": finding.diff,
            **({"id": finding.id} if finding.id else {}),
        }
        for finding in in_order(report.findings)
    ]
    head = {"format_version": FORMAT_VERSION, "command": report.command}
    return dumps(
        {**head, "headline": report.headline, "summary": report.summary, "findings": findings}
        | dict(report.data)
    )


def dumps(document: object) -> str:
    """Readable JSON that is also safe on a terminal."""
    text = json.dumps(document, indent=2, ensure_ascii=False, default=_plain)
    return UNPRINTABLE.sub(lambda c: "\n" if c[0] == "\n" else f"\\u{ord(c[0]):04x}", text) + "\n"


def _plain(value: Any) -> object:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    return sorted(value) if isinstance(value, Set) else str(value)
