"""`--retired`: the flag is retired in the base, and what the author left undone in the head.

So it does not matter how far the author went: both sides come to the same form.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from migrate.verify.comparison import Comparison, Options
from migrate.verify.steps.step import Step

_KEYS = ("symbol", "kind", "path", "line")


def retired_flags(comparison: Comparison, options: Options) -> Iterator[Step]:
    """Each step builds on the trees that those before it leave."""
    for declared in options.retired:
        step = _retired(comparison, declared)
        yield step
        comparison = step.taken(comparison)


def _retired(comparison: Comparison, declared: str) -> Step:
    # These are slow to load.
    from migrate.refactor.prune.leftovers import line_map
    from migrate.refactor.retire.bindings import lost_bindings
    from migrate.refactor.retire.finishing import finished, symbols_of
    from migrate.refactor.retire.plan import retired
    from migrate.refactor.retire.request import read_declaration
    from migrate.references.model import Model

    request, project = read_declaration(declared), comparison.base
    base = Model(project)
    with base.search.looking_ahead():
        folded, pruned = retired(base, request, None)
    head = Model(
        replace(project, tree=comparison.head.without(project.settings.exclude)), like=base
    )
    edits, stale = finished(head, request, folded, pruned)
    onward = line_map(head, base)
    errors = [
        replace(
            one,
            place=onward(one.place) if one.place.path in head.tree else one.place,
            way_out="Declaring the flag does not account for this. Read it.",
        )
        for one in (*folded.findings, *lost_bindings(folded.units, pruned.changes))
        if one.level == "error"
    ]
    rows = (row for row in pruned.removed if row["kind"] not in ("import", "local"))
    removed = [{key: row[key] for key in _KEYS} for row in rows if not symbols_of(head, row)]
    summary = [f"retired {request.statement}: the one change of behaviour"]
    summary += [f"removed {row['symbol']}" for row in removed]
    data = {"retired": [{"flag": request.flag, "value": repr(request.value)}], "removed": removed}
    return Step(summary, pruned.changes, edits, [*errors, *stale], data)
