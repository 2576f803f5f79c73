"""The procedure that all three checks share: run both trees, and repeat them if they differ."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from migrate.errors import MigrateError
from migrate.findings import Finding, Place

from .runner import NOWHERE, Run, Side


@dataclass(frozen=True)
class Difference:
    """The first thing in which two runs differ. Its words fit any two runs of one command."""

    what: str  # such as "line 3 of stdout"
    before: str
    after: str
    before_place: Place
    after_place: Place
    details: Mapping[str, object] = field(default_factory=dict)  # for JSON


@dataclass(frozen=True)
class RunComparison:
    """The outcome for one command."""

    summary: str
    findings: tuple[Finding, ...]
    data: dict[str, object]


def run_both(run: Callable[[Side], Run]) -> tuple[Run, Run]:
    before, after = run("base"), run("change")
    if before.status and after.status:
        raise MigrateError(
            f"`{before.command}` fails in both trees, which proves nothing: it {before.ending} in "
            f"the base and {after.ending} in the change. It runs at the root of a copy without "
            f"`.git` or ignored files, so give those by absolute path.{before.last_errors()}"
        )
    return before, after


def status_difference(before: Run, after: Run) -> Difference | None:
    if before.status == after.status:
        return None
    return Difference(
        "the exit status",
        before.ending + before.last_errors() * bool(before.status),
        after.ending + after.last_errors() * bool(after.status),
        before.place(),
        after.place(),
        {"status": {"base": before.status, "change": after.status}},
    )


def require_repeatable(run: Run, wobble: Difference | None, advice: str) -> None:
    """`wobble` is the difference between `run` and a second run in the same tree."""
    if wobble is not None:
        raise MigrateError(
            f"{_at(wobble.after_place)}`{run.command}` differs from itself, so it cannot judge the "
            f"change. Two runs in the {run.side} first differ in {wobble.what}.\n"
            f"  first:  {wobble.before}\n  second: {wobble.after}\n{advice}"
        )


def same(
    kind: str, title: str, extent: str, data: Mapping[str, object], *warnings: Finding
) -> RunComparison:
    return RunComparison(
        f"{title}: byte-identical, {extent}", warnings, {"kind": kind, "identical": True, **data}
    )


def different(
    kind: str, title: str, difference: Difference, data: Mapping[str, object]
) -> RunComparison:
    sides = (
        ("base", difference.before_place, difference.before),
        ("change", difference.after_place, difference.after),
    )
    # After the first line, the text of a failed run goes on with the end of its stderr.
    seen = [(side, place, *text.partition("\n")[::2]) for side, place, text in sides]
    finding = Finding(
        "error",
        f"{kind}-differs",
        difference.after_place,
        f"{title} first differs in {difference.what}. Each tree agrees with itself.",
        way_out="Undo what alters the behaviour, or move it to a change of its own.",
        related=tuple((place, f"{side + ':':7} {saw}") for side, place, saw, _ in seen),
        diff="".join(errors for *_, errors in seen),
    )
    found = {
        "what": difference.what,
        **{side: {"path": at.path, "line": at.line, "saw": text} for side, at, text in sides},
        **difference.details,
    }
    return RunComparison(
        f"{title}: differs in {difference.what}",
        (finding,),
        {"kind": kind, "identical": False, **data, "difference": found},
    )


def _at(place: Place) -> str:
    return "" if place == NOWHERE else f"{place}: "
