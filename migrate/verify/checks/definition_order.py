"""Whether a definition may turn out otherwise for changing its place in its own block."""

from __future__ import annotations

from collections.abc import Iterator

from migrate.infer.values import Class
from migrate.verify.align.alignment import Pair
from migrate.verify.align.statements import StatementNode
from migrate.verify.change import Change


def order_faults(change: Change, pair: Pair) -> Iterator[str]:
    """Clauses that say why."""
    base, head = change.base, change.head
    for side, statement in ((base, pair.old), (head, pair.new)):
        file, span = side.indexed(statement.file), side.import_time.span(statement)
        if name := side.order.changing_input(file, span, statement.name or ""):
            yield f"is made from `{name}`, which changes"
    file, span = head.indexed(pair.new.file), head.import_time.span(pair.new)
    if name := head.order.state_read(file, span):
        for other in _passed(change, pair):
            if head.import_time.effect_of(other):
                yield f"reads `{name}`, which the statement at {other.place} may change"
    yield from _rank_faults(change, pair)


def _passed(change: Change, pair: Pair) -> list[StatementNode]:
    """The statements that ran before it and may now run after it, or the other way round."""
    old, new, successor = pair.old, pair.new, change.alignment.successor
    return [
        successor[s]
        for s in old.block.statements
        if s in successor and (s.position < old.position) != (successor[s].position < new.position)
    ]


def _rank_faults(change: Change, pair: Pair) -> Iterator[str]:
    base, old = change.base, pair.old
    liveness = base.import_time.liveness
    for edge in liveness.graph.computed_names.edges(base.symbol(old)):
        # `dir` and `getmembers` sort the names.
        tables = base.model.sites.of(["table"], [edge.path])
        if any(site.place.line == edge.line for site in tables):
            yield f"{liveness.place(edge)} goes through the names there in order"
    if old.kind == "class":
        cls = Class(base.indexed(old.file), base.body_of(old))
        for place, above in base.order.subclass_listers(cls):
            yield f"{place.path} may list the subclasses of `{above.body.name}`"
