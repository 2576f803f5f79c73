"""The report for the reviewer: the verdict, the steps, and only then what is left over."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from migrate.findings import FileDiff, Finding, Place, Report, counted
from migrate.verify.change import Change
from migrate.verify.checks.names.renames import Replay
from migrate.verify.comparison import Comparison
from migrate.verify.judgement import Judgement
from migrate.verify.rename_map import NAME
from migrate.verify.residual.blame import Blame
from migrate.verify.residual.findings import residuals
from migrate.verify.residual.ids import Ids
from migrate.verify.residual.libraries import by_library
from migrate.verify.residual.lines import changed_lines
from migrate.verify.residual.patch import left_over, whole_change

if TYPE_CHECKING:
    from migrate.verify.behaviour import Behaviour


_STALE_ID = "The code that it named has changed or gone. Read what is left over now."


@dataclass(frozen=True)
class RenameCount:
    old: str
    new: str
    places: int
    files: int


@dataclass(frozen=True)
class Verdict:
    """All that the gate has to say of a change."""

    summary: tuple[str, ...]
    findings: tuple[Finding, ...]  # those that a reviewer accepts are still errors here
    data: Mapping[str, object]
    change: Sequence[FileDiff]
    patch: Sequence[FileDiff]  # what is left over, and is not accepted
    accept: frozenset[str]

    @property
    def left_over(self) -> list[Finding]:
        return [f for f in self._errors if f.id not in self.accept]

    @property
    def report(self) -> Report:
        accepted = [f for f in self._errors if f.id in self.accept]
        lines, to_read = (sum(map(changed_lines, one)) for one in (self.change, self.patch))
        findings = [
            replace(f, level="note", rule="accepted", way_out="") if f.id in self.accept else f
            for f in self.findings
        ]
        for unused in sorted(self.accept - {f.id for f in accepted}):
            message = f"no finding has the id {unused}"
            findings.append(Finding("warning", "stale-accept", Place("."), message, _STALE_ID))
        data = {
            "verdict": "not-mechanical" if self.left_over else "mechanical",
            "changed_lines": lines,
            "lines_to_read": to_read,
            **self.data,
            "residual": [_row(finding) for finding in self.left_over],
            "accepted": [_row(finding) for finding in accepted],
        }
        headline = self._headline(lines, to_read, len(accepted))
        return Report("verify", headline, self.summary, tuple(findings), data)

    def with_behaviour(self, behaviour: Behaviour) -> Verdict:
        """A difference in a run may come from any line, so its id rests on the whole change."""
        ids = Ids()
        return replace(
            self,
            summary=(*self.summary, *behaviour.summary),
            findings=(
                *self.findings,
                *(
                    replace(f, id=ids.of(f, self.change)) if f.level == "error" else f
                    for f in behaviour.findings
                ),
            ),
            data={**self.data, "runs": list(behaviour.data)},
        )

    @property
    def _errors(self) -> list[Finding]:
        return sorted((f for f in self.findings if f.level == "error"), key=lambda f: f.place)

    def _headline(self, lines: int, to_read: int, accepted: int) -> str:
        size = f"{counted(lines, 'changed line')} in {counted(len(self.change), 'file')}"
        signed = f" {counted(accepted, 'finding')} accepted." if accepted else ""
        if places := {finding.place for finding in self.left_over}:
            where = counted(len(places), "place")
            return f"Not mechanical: {size}, {to_read:,} to read at {where}.{signed}"
        if not self.change:
            return f"Mechanical: nothing differs from the base.{signed}"
        return f"Mechanical: {size}, none to read.{signed}"


def _row(finding: Finding) -> dict[str, object]:
    place = {"path": finding.place.path, "line": finding.place.line}
    return {"id": finding.id, **place, "rule": finding.rule, "reason": finding.message}


def verdict_of(original: Comparison, judgement: Judgement, accept: Iterable[str]) -> Verdict:
    """`original` is the comparison before any step was taken out of it."""
    change, signed = judgement.change, frozenset(accept)
    blame = Blame(change, judgement.found.replay)
    found = by_library(change.base.model, list(residuals(original, judgement, blame)))
    unread = [r for r in found if r.finding.level == "error" and r.finding.id not in signed]
    whole = whole_change(original, change.moved_modules)
    patch = left_over(original, judgement, blame, unread, whole) if unread else []
    summary, data = _steps(judgement)
    data = {"base": original.origin.base, "changed_files": list(original.origin.paths), **data}
    findings = tuple(dict.fromkeys(one.finding for one in found))
    return Verdict(tuple(summary), findings, data, whole, patch, signed)


def _steps(judgement: Judgement) -> tuple[list[str], dict[str, Any]]:
    """The mechanical steps, as lines and as the rows of the JSON report."""
    found = judgement.found
    renames = list(_renames(judgement.change, found.replay))
    aliases = [
        {"path": a.path, "line": a.line, "kind": a.kind, "old": a.old, "new": a.new, "change": what}
        for what, some in (
            ("added", found.deprecations.added),
            ("expired", found.deprecations.expired),
        )
        for a in some
    ]
    summary = [
        *(line for step in judgement.steps for line in step.summary),
        *(
            f"{r.old} → {r.new}, {counted(r.places, 'place')}, {counted(r.files, 'file')}"
            for r in renames
        ),
        *(f"moved {move.old} → {move.new}" for move in found.moves),
        *(f"removed {removal.symbol}" for removal in found.removals),
        *(f"{a['change']} alias {a['old']} → {a['new']} in {a['path']}" for a in aliases),
        *(f"not read: {path}" for path in found.ignored),
    ]
    data: dict[str, list[object]] = {
        "renames": [asdict(rename) for rename in renames],
        "removed": list(found.removals),
        "moved": list(found.moves),
        "aliases": list(aliases),
        "ignored": list(found.ignored),
    }
    for step in judgement.steps:
        for key, rows in step.data.items():
            data.setdefault(key, []).extend(rows)
    return summary, data


def _renames(change: Change, replay: Replay) -> Iterator[RenameCount]:
    places: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for old, new in change.files if change.rename_map.names else ():
        if old and new and old.source.text.text != new.source.text.text:
            rows, new_rows = (Counter(file.source.rows) for file in (old, new))
            edited = ("\n".join(some.elements()) for some in (rows - new_rows, new_rows - rows))
            before, after = (Counter(NAME.findall(text)) for text in edited)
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
