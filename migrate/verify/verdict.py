"""The report for the reviewer: the verdict, the steps, and only then what is left over."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING

from migrate.findings import Finding, Place, Report, counted
from migrate.verify.align.statements import StatementNode
from migrate.verify.change import SPLIT, Change
from migrate.verify.checks.moves import Move
from migrate.verify.checks.names.aliases import Deprecations
from migrate.verify.checks.names.renames import Replay
from migrate.verify.checks.removals import Removal
from migrate.verify.diffs import statement_diff
from migrate.verify.rename_map import NAME

if TYPE_CHECKING:
    from migrate.verify.behaviour import Behaviour


@dataclass(frozen=True)
class Refactorings:
    replay: Replay
    moves: Sequence[Move]
    removals: Sequence[Removal]
    deprecations: Deprecations
    ignored: Sequence[str] = ()


@dataclass(frozen=True)
class RenameCount:
    old: str
    new: str
    places: int
    files: int


def is_mechanical(report: Report) -> bool:
    return all(finding.level != "error" for finding in report.findings)


def as_report(
    change: Change,
    steps: Refactorings,
    placed: Sequence[Finding],
    paths: Sequence[str],
    commit: str,
) -> Report:
    """`placed` are findings whose lines are already those of the files as written."""
    for pair in change.alignment.altered:
        change.flag("changed", pair, "the code changes")
    for statement in change.alignment.added:
        change.add(Finding("error", "added", statement.place, "new code", SPLIT), None, statement)
    findings = list(dict.fromkeys((*placed, *_findings(change, steps.deprecations))))
    renames = list(_renames(change, steps.replay))
    aliases = [
        {"path": a.path, "line": a.line, "kind": a.kind, "old": a.old, "new": a.new, "change": what}
        for what, some in (
            ("added", steps.deprecations.added),
            ("expired", steps.deprecations.expired),
        )
        for a in some
    ]
    summary = [
        *(
            f"{r.old} → {r.new}, {counted(r.places, 'place')}, {counted(r.files, 'file')}"
            for r in renames
        ),
        *(f"moved {move.old} → {move.new}" for move in steps.moves),
        *(f"removed {removal.symbol}" for removal in steps.removals),
        *(f"{a['change']} alias {a['old']} → {a['new']} in {a['path']}" for a in aliases),
        *(f"not read: {path}" for path in steps.ignored),
    ]
    data = {
        "base": commit,
        "changed_files": list(paths),
        "renames": [asdict(rename) for rename in renames],
        "removed": list(steps.removals),
        "moved": list(steps.moves),
        "aliases": aliases,
        "ignored": list(steps.ignored),
    }
    return _judged(Report("verify", "", tuple(summary), tuple(findings), data))


def with_behaviour(report: Report, behaviour: Behaviour) -> Report:
    return _judged(
        replace(
            report,
            summary=(*report.summary, *behaviour.summary),
            findings=(*report.findings, *behaviour.findings),
            data={**report.data, "runs": list(behaviour.data)},
        )
    )


def _judged(report: Report) -> Report:
    errors = sorted((f for f in report.findings if f.level == "error"), key=lambda f: f.place)
    paths = report.data["changed_files"]
    assert isinstance(paths, list)
    if errors:
        headline = f"Not mechanical: {counted(len({f.place for f in errors}), 'place')} to read."
    elif paths:
        headline = f"Mechanical: every change in {counted(len(paths), 'file')} is accounted for."
    else:
        headline = "Mechanical: nothing differs from the base."
    residual = [
        {"path": f.place.path, "line": f.place.line, "rule": f.rule, "reason": f.message}
        for f in errors
    ]
    verdict = "not-mechanical" if errors else "mechanical"
    data = {"verdict": verdict, **report.data, "residual": residual} | {"verdict": verdict}
    return replace(report, headline=headline, data=data)


def _findings(change: Change, deprecations: Deprecations) -> Iterator[Finding]:
    shown: set[tuple[StatementNode | None, StatementNode | None]] = set()
    for finding, old, new in change.findings:
        if old or new:
            if (old, new) in shown:
                continue  # one diff says it all
            shown.add((old, new))
            lines, diff = statement_diff(old, new, change.rename_map)
            place = finding.place
            if old and new and not place.path.endswith(".ipynb"):
                place = Place(place.path, new.file.place_at(new.span[0]).line + lines)
            finding = replace(finding, place=place, diff=diff)
        related = tuple((deprecations.as_written(at), part) for at, part in finding.related)
        yield replace(finding, place=deprecations.as_written(finding.place), related=related)


def _renames(change: Change, replay: Replay) -> Iterator[RenameCount]:
    places: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for old, new in change.files:
        if old and new and old.source.text.text != new.source.text.text:
            before, after = (Counter(NAME.findall(file.code)) for file in (old, new))
            for name in before.keys() & change.rename_map.names.keys():
                if len(news := change.rename_map.names[name]) == 1:
                    places[name, min(news)][old.path] = before[name] - after[name]
    exact = Counter((swap.old, swap.new, swap.file.path) for swap in replay.following)
    regrouped = [
        (old.id, now, pair.old.file.path)
        for old, (pair, now) in change.regrouped.items()
        if old.id != now
    ]
    exact.update(regrouped)
    for (name, now, path), count in exact.items():
        places[name, now][path] = max(places[name, now][path], count)
    names = {(rename.old, rename.new) for rename in replay.renames if rename.kind != "module"}
    names |= {(name, now) for name, now, _ in regrouped}
    for name, now in sorted(names, key=lambda pair: (-places[pair].total(), pair)):
        found = +places[name, now]
        yield RenameCount(name, now, found.total(), len(found))
