"""A definition or a module may change its place where `migrate move` would let it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from migrate.effects.completion import completed_by
from migrate.findings import Finding, Place
from migrate.index.facts import position
from migrate.refactor.move.checks.files import moved_file_faults, new_file_fault
from migrate.refactor.move.checks.imports import newly_needed_too_early
from migrate.refactor.move.checks.relocation import Moved, Relocation
from migrate.refactor.move.checks.statements import statement_faults
from migrate.verify.align.alignment import Pair
from migrate.verify.align.skeletons import FUNCTIONS
from migrate.verify.align.statements import ParsedFile
from migrate.verify.change import Change
from migrate.verify.checks.definition_order import order_faults
from migrate.verify.checks.imports.fallbacks import bound_names, fallback_faults


@dataclass(frozen=True)
class Move:
    old: str
    new: str
    kind: str
    path: str
    line: int


def check_moves(change: Change) -> list[Move]:
    base, head, relocation = change.base, change.head, relocation_of(change)
    moves = []
    for old, new in change.files:
        if old and new and old.path != new.path:
            moves.append(Move(old.path, new.path, "module", new.path, 0))
            for fault in moved_file_faults(relocation, old.path, new.path):
                change.flag("move", change.new_place(fault.place), fault.message)
        elif new and not old and (reason := new_file_fault(relocation, new.path)):
            change.flag("added", Place(new.path), reason)
    for pair in change.alignment.displaced:
        if reason := next(_faults(change, relocation, pair), ""):
            change.flag("move" if _changes_home(change, pair) else "order", pair.new.place, reason)
        else:
            for name in [""] if pair.new.name else bound_names(pair.new):
                names = base.describe(pair.old) + name, head.describe(pair.new) + name
                moves.append(Move(*names, pair.new.kind, pair.new.file.path, pair.new.place.line))
    _check_readiness(change, relocation)
    return moves


def relocation_of(change: Change) -> Relocation:
    found = (_moved(change, pair) for pair in change.alignment.displaced)
    versions = change.base.import_time, change.head.import_time
    return Relocation(*versions, [*filter(None, found)], change.moved_modules, change.is_same)


def _moved(change: Change, pair: Pair) -> Moved | None:
    if not _changes_home(change, pair) or pair.old.block.is_local:
        return None
    old, new = change.base.import_time.located(pair.old), change.head.import_time.located(pair.new)
    return Moved(old, new) if old and new else None


def _changes_home(change: Change, pair: Pair) -> bool:
    """Whether it goes to another module or class."""
    owner = pair.old.block.owner
    is_in_class = owner is None or change.alignment.successor.get(owner) is pair.new.block.owner
    return not is_in_class or change.counterpart.get(pair.old.file) is not pair.new.file


def _faults(change: Change, relocation: Relocation, pair: Pair) -> Iterator[str]:
    old, new = pair.old, pair.new
    if not _changes_home(change, pair):
        yield from _reordering_faults(change, pair)
    elif old in change.copied or new.file.path.endswith(".pyi"):
        return
    elif old.is_fallback and new.is_fallback:
        yield from fallback_faults(change, pair)
    elif (moved := _moved(change, pair)) is None or not _is_definition(relocation, moved):
        yield "this statement now runs in another order"
    else:
        yield from map(_message, statement_faults(relocation, moved))


def _is_definition(relocation: Relocation, moved: Moved) -> bool:
    """Whether it binds names, or fills a variable that moves to the same place."""
    along = (one for one in relocation.statements if one.new.path == moved.new.path)
    names = {name for one in along if one.old.path == moved.old.path for name in one.old.names}
    filled = completed_by(moved.old.outline, moved.old.number)
    return bool(moved.old.names or (filled and filled <= names))


def _message(fault: Finding) -> str:
    return fault.message if fault.rule != "override" else f"{fault.message} ({fault.place})"


def _reordering_faults(change: Change, pair: Pair) -> Iterator[str]:
    old, new = pair.old, pair.new
    if old.block.is_local or not old.block.is_scope or not old.name:
        yield "this statement now runs in another order"
    if old.block.parent is not None and not isinstance(old.node, FUNCTIONS):
        yield f"`{new.name}` changes its place in the class, and the order of fields may matter"
    for side, statement in ((change.base, old), (change.head, new)):
        if effect := side.import_time.effect_of(statement):
            yield f"`{new.name}` changes its place, and it {effect}"
    for fault in order_faults(change, pair):
        yield f"`{new.name}` changes its place, and {fault}"


def _check_readiness(change: Change, relocation: Relocation) -> None:
    head, respelled = change.head, change.rename_map.applied
    touched = {pair.new.file for pair in change.alignment.displaced}
    for old, new in change.files:
        if old and new and (new in touched or _import_places(old) != _import_places(new)):
            for line, message in newly_needed_too_early(relocation, head.indexed(new), respelled):
                change.flag("order", head.model.place(new.path, position(line, 0)), message)


def _import_places(file: ParsedFile) -> set[int]:
    return {entry.position for entry in file.body.imports if entry.position}
