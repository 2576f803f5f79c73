"""Whether a definition may turn out otherwise for being made at another moment."""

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
            side = head if head.file(other.file.path) is other.file else base
            if side.import_time.effect_of(other):
                yield f"reads `{name}`, which the statement at {other.place} may change"
        is_elsewhere = change.counterpart.get(pair.old.file) is not pair.new.file
        if is_elsewhere and ("environ" in name or "getenv" in name):
            for path in head.order.environment_setters(file, span):
                if not head.import_time.liveness.code.paths.is_test(path):
                    yield f"reads the environment, which {path} sets"
    yield from _rank_faults(change, pair)


def _passed(change: Change, pair: Pair) -> list[StatementNode]:
    """The statements that ran before it and may now run after it, or the other way round."""
    old, new, successor = pair.old, pair.new, change.alignment.successor
    if change.counterpart.get(old.file) is not new.file:
        return [s for one in (old, new) for s in one.block.statements[: one.position]]
    return [
        successor[s]
        for s in old.block.statements
        if s in successor and (s.position < old.position) != (successor[s].position < new.position)
    ]


def _rank_faults(change: Change, pair: Pair) -> Iterator[str]:
    base, old = change.base, pair.old
    if change.counterpart.get(old.file) is pair.new.file:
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
