"""`try: import fast` with a fallback may move like a definition, if it only binds names."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from migrate.index.symbols import Symbol
from migrate.models.liveness import LOUD_MODULES
from migrate.verify.align.alignment import Pair
from migrate.verify.align.statements import ImportNode, StatementNode
from migrate.verify.change import Change
from migrate.verify.side import Side


def bound_names(part: StatementNode) -> list[str]:
    """What a fallback, or one of its `except` clauses, binds."""
    names = [entry.name for entry in _imports(part)]
    names += [statement.name for statement in part.walk() if statement.name]
    return list(dict.fromkeys(names))


def fallback_faults(change: Change, pair: Pair) -> Iterator[str]:
    """Why the imports may turn out otherwise at the new place, or be missed at the old."""
    yield from _tied_to_its_place(change.base, pair.old)
    yield from _tied_to_its_place(change.head, pair.new)
    old, new = pair.old.file.path, pair.new.file.path
    handlers = [
        s for block in pair.new.blocks if block.part == "handlers" for s in block.statements
    ]
    for entry in (entry for handler in handlers for entry in _imports(handler)):
        if (
            new in change.base.tree
            and entry.module.partition(".")[0] not in sys.stdlib_module_names
        ):
            yield f"`{entry}` may fail too, and now runs for all who import {new}"
    for name in bound_names(pair.new):
        is_sure = all(name in bound_names(handler) for handler in handlers)
        if not is_sure and _is_imported(change.head, Symbol(new, 0, name)):
            yield f"`{name}` is imported from here, and is unbound if its own import fails"
        is_gone = not change.head.member(old, name)
        if reason := (
            change.base.import_time.found_by_place(old, name, is_sought=is_gone)
            or change.head.import_time.found_by_place(new, name, is_sought=True)
        ):
            yield f"`{name}` changes its module, and {reason}"


def _tied_to_its_place(side: Side, fallback: StatementNode) -> Iterator[str]:
    for earlier in fallback.block.statements[: fallback.position]:
        if side.import_time.effect_of(earlier):
            yield f"these imports move, and {earlier.place} may prepare for them"
    for entry in fallback.block.imports:
        if entry.position <= fallback.position and not entry.typing_only:
            for load in side.loads(entry):
                if side.prepares(load, entry):
                    yield f"these imports move, and {load.name} may prepare for them"
    for entry in _imports(fallback):
        load = side.loads(entry)[-1]
        if load.kind != "external" or entry.level or entry.name == "*":
            yield f"`{entry}` moves, and whether it fails may depend on its place"
        elif load.name in LOUD_MODULES or side.prepares(load, entry):
            yield f"`{entry}` moves, and may be there for its effect"


def _imports(part: StatementNode) -> list[ImportNode]:
    return [entry for inner in part.walk() for block in inner.blocks for entry in block.imports]


def _is_imported(side: Side, symbol: Symbol) -> bool:
    others = (one for one in side.model.references(symbol.name) if one.path != symbol.path)
    return any(one.role == "import" and symbol in one.target.symbols for one in others)
