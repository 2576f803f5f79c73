"""All the doubts that come from one library's being absent are one finding."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from migrate.findings import Finding, counted
from migrate.references.model import Model
from migrate.verify.residual.findings import Residual
from migrate.verify.residual.ids import Ids

_DOUBT = re.compile(r"\bmay\b|cannot be read")
_SURE_RULES = ("changed", "added", "removed", "data", "stale-use", "rebound", "other-file")
_LIBRARY = re.compile(r"(?:`(?:from |import )?|member of )(\w+)")


def by_library(model: Model, residuals: Sequence[Residual]) -> list[Residual]:
    """Those of a library get the same finding, which lists them. Each keeps its own lines."""
    groups: dict[str, list[Finding]] = defaultdict(list)
    for one in residuals:
        if library := _missing_library(model, one.finding):
            groups[library].append(one.finding)
    joined: dict[Finding, Finding] = {}
    for library, findings in groups.items():
        joined |= dict.fromkeys(findings, _as_one(library, findings))
    return [replace(one, finding=joined.get(one.finding, one.finding)) for one in residuals]


def _missing_library(model: Model, finding: Finding) -> str:
    if (
        finding.level != "error"
        or finding.rule in _SURE_RULES
        or not _DOUBT.search(finding.message)
    ):
        return ""
    for top in _LIBRARY.findall(finding.message):
        is_library = top in model.search.imported_packages and not model.modules.resolve("", top)
        if is_library and not model.library.is_installed(top):
            if not model.modules.resolve(finding.place.path, top):
                return str(top)
    return ""


def _as_one(library: str, findings: Sequence[Finding]) -> Finding:
    places = counted(len(findings), "place")
    whole = Finding(
        "error",
        "not-installed",
        findings[0].place,
        f"`{library}` is not installed, which leaves {places} in doubt",
        "Install it, or name an environment that has it with --python.",
        tuple((one.place, one.message) for one in findings),
    )
    return replace(whole, id=Ids().of(whole, sorted(one.id for one in findings)))
