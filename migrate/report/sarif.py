"""SARIF 2.1.0, in the subset that GitHub's code scanning reads."""

from __future__ import annotations

import hashlib
from collections import Counter
from urllib.parse import quote

from migrate import __version__
from migrate.findings import Finding, Place, Report
from migrate.report.groups import grouped
from migrate.report.json import dumps
from migrate.report.terminal import printable

MAX_RESULTS = 5000  # GitHub shows no more of a run
_MAX_RELATED = 100  # nor of a result's locations
_MAX_TEXT = 1000  # a rule's descriptions may hold 1,024 characters


def as_sarif(report: Report, *, prefix: str = "") -> str:
    """`prefix` leads from the repository's top to the root."""
    groups = grouped(report.findings)
    findings = [finding for group in groups for finding in group.findings]
    gravest = {group.rule: group.findings[0] for group in reversed(groups)}
    rules = sorted(gravest)
    repeats: Counter[tuple[str, str, str]] = Counter()
    results = []
    for finding in findings[:MAX_RESULTS]:
        # No line number goes into the fingerprint, so an alert outlives edits above it.
        identity = finding.rule, finding.place.path, finding.message
        repeats[identity] += 1
        digest = hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]
        results.append(
            _result(finding, prefix)
            | {"ruleIndex": rules.index(finding.rule)}
            | {"partialFingerprints": {"migrateFinding/v1": f"{digest}:{repeats[identity]}"}}
        )
    driver = {
        "name": "migrate",
        "semanticVersion": __version__,
        "rules": [_rule(report.command, gravest[rule]) for rule in rules],
    }
    # It has no `automationDetails`, which would override the `category` of the upload.
    run = {
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "results": results,
        "properties": {"headline": report.headline, "omitted": len(findings) - len(results)},
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return dumps({"$schema": schema, "version": "2.1.0", "runs": [run]})


def _rule(command: str, example: Finding) -> dict[str, object]:
    title = example.rule.replace("-", " ").capitalize()
    return {
        "id": example.rule,
        "shortDescription": {"text": title},
        "fullDescription": {"text": f"{title}, as found by `migrate {command}`."},
        "help": {"text": f"Run `migrate {command}` for the places involved and the way out."},
        "defaultConfiguration": {"level": example.level},
    }


def _result(finding: Finding, prefix: str) -> dict[str, object]:
    related = [
        {"id": number, **_location(place, prefix), "message": _message(part or str(place))}
        for number, (place, part) in enumerate(finding.related[:_MAX_RELATED], 1)
    ]
    return {
        "ruleId": finding.rule,
        "level": finding.level,
        "message": _message(finding.message, finding.way_out),
        "locations": [_location(finding.place, prefix)],
        **({"relatedLocations": related} if related else {}),
    }


def _location(place: Place, prefix: str) -> dict[str, object]:
    region = {"startLine": max(place.line, 1)}
    if place.line and place.column:
        region["startColumn"] = place.column
    uri = quote(prefix + place.path, errors="surrogateescape") or "."
    artifact = {"uri": uri, "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}}


def _message(*parts: str) -> dict[str, str]:
    text = "\n".join(printable(part)[:_MAX_TEXT] for part in parts if part)
    # In a SARIF message, `[text](target)` is a link and `{0}` a placeholder.
    return {"text": text.translate({91: "\\[", 93: "\\]", 123: "{{", 125: "}}"})}
