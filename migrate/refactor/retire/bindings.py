"""No name may lose its last binding to a dropped branch while code that stays reads it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from migrate.findings import Finding
from migrate.index.facts import Name, column_of, line_of
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.refactor.prune.leftovers import line_map
from migrate.refactor.retire.units import Unit, Units
from migrate.references.model import Model
from migrate.resolve.namespaces import module_symbol
from migrate.workspace.changes import FileChange


def lost_bindings(units: Units, changes: Sequence[FileChange]) -> Iterator[Finding]:
    """It would be undefined, or come to mean another variable."""
    before = units.model
    if not (lost := [symbol for unit in units.edited() for symbol in _unbound(unit)]):
        return
    after = Model(replace(before.project, tree=before.tree.with_changes(changes)), like=before)
    back = line_map(before, after)
    for symbol in lost:
        for file, at in _readers(before, after, symbol):
            place = back(after.place(file.path, at))
            message = f"`{symbol.name}` is used here, and only dropped code gives it a value."
            way_out = "Remove this if it can no longer run, or bind the name. --force goes ahead."
            related = ((before.place_of(symbol), "it was bound here"),)
            yield Finding("error", "unbound", place, message, way_out, related)
            break


def _unbound(unit: Unit) -> Iterator[Symbol]:
    dropped, text, spans = unit.draft.dropped, unit.text, unit.draft.dropped.spans
    if not spans:
        return
    first, last = text.line_at(spans[0][0]), text.line_at(max(end for _, end in spans))

    def is_dropped(at: int) -> bool:
        return first <= line_of(at) <= last and text.offset(line_of(at), column_of(at)) in dropped

    for number, scope in enumerate(unit.file.scopes):
        if scope.kind in ("module", "function") and not (number and is_dropped(scope.at)):
            for name, bindings in scope.bindings.items():
                if all(is_dropped(binding.at) for binding in bindings):
                    yield Symbol(unit.path, number, name)


def _readers(before: Model, after: Model, symbol: Symbol) -> Iterator[tuple[File, int]]:
    old, new, name = before.files[symbol.path], after.files.get(symbol.path), symbol.name
    if new is None:
        return
    owner = old.owner(symbol.scope)
    for number, scope in enumerate(new.scopes):
        is_same = scope.kind == old.scopes[symbol.scope].kind and new.owner(number) == owner
        if not is_same or name in scope.bindings:
            continue
        for index in new.inside(number, new.facts.names.get(name, [])):
            read = new.exprs[index]
            assert type(read) is Name
            target = after.names.of_name(new, index)
            # Without its binding a module's name is a builtin or a star's, as it was at run time.
            is_served = not number and (target.outside or target.symbols != {symbol})
            if min(new.declaring_scopes(name, read.scope, index)) <= number and not is_served:
                yield new, read.at
    if symbol.scope or name in new.scopes[0].bindings or new.stars:
        return
    paths = after.search.files_containing(module_symbol(symbol.path).name)
    for file in after.files.load(sorted(set(paths) & {*after.search.files_containing(name)})):
        for entry in file.facts.imports:
            if entry.name == name and symbol in after.names.imported(file, entry).symbols:
                yield file, entry.at
