"""What another refactoring leaves dead, removed in the same plan."""

from __future__ import annotations

import glob
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cache

from migrate.findings import Place
from migrate.index.facts import Attribute, Name, Text
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.refactor.prune import proof
from migrate.refactor.prune.liveness import Liveness
from migrate.refactor.prune.removal.cascade import Cascade, named_in
from migrate.refactor.prune.removal.changes import api_notes, editing, planned, removing
from migrate.references.model import Model
from migrate.workspace.changes import FileChange, Plan
from migrate.workspace.settings import ApiLevel

_Use = tuple[tuple[str, ...], type, str]  # where it stands, its kind, and the name


def prune_after(
    before: Model,
    changes: Sequence[FileChange],
    *,
    retired: Sequence[Symbol] = (),
    kept: Sequence[Symbol] = (),
    orphans: Sequence[Symbol] = (),
    api: ApiLevel | None = None,
) -> Plan:
    """`changes`, with the removal of all that only the code which they drop kept alive.

    The `retired` symbols go once no code names them, whatever else could read them. One that
    cannot go gets an error, and the rest is still done. All places are those of `before`.
    The `kept` stay in any case, and the `orphans` are treated as if they had lost a use.
    """
    tree = before.tree.with_changes(changes)
    settings = before.project.settings
    settings = replace(
        settings, keep=(*settings.keep, *map(glob.escape, map(before.describe, kept)))
    )
    after = Model(replace(before.project, tree=tree, settings=settings), like=before)
    named = [*counterparts(before, after, retired)]
    liveness = Liveness(after, api, named=named, retired=named)
    orphans = [*counterparts(before, after, [*orphans, *_losing_uses(before, after, changes)])]
    liveness.graph.once_read.update(orphans)
    cascade = Cascade(
        liveness,
        filter(liveness.is_unreferenced, named),
        orphans=[*named, *orphans],
        with_members=True,
    )
    back = line_map(before, after)
    refusals = [proof.refusal(liveness, symbol) for symbol in named if not cascade.goes(symbol)]
    notes = [replace(one, place=back(one.place)) for one in (*refusals, *api_notes(cascade))]
    result, losses = removing(cascade)
    plan = planned(liveness, result.moved(back), losses, editing(edits=True), notes)
    return replace(plan, changes=in_sequence(changes, plan.changes))


def counterparts(before: Model, after: Model, symbols: Iterable[Symbol]) -> Iterator[Symbol]:
    """The same definitions in another version, where they still are."""
    for symbol in dict.fromkeys(symbols):
        old = before.files.get(symbol.path) if symbol.scope >= 0 else None
        new = after.files.get(symbol.path) if old else None
        if old is None or new is None:
            continue
        if old.facts is new.facts:
            yield symbol
            continue
        place = old.owner(symbol.scope), old.scopes[symbol.scope].kind
        for number, scope in enumerate(new.scopes):
            if new.has_member(number, symbol.name) and (new.owner(number), scope.kind) == place:
                yield symbol._replace(scope=number)


def in_sequence(
    first: Iterable[FileChange], second: Iterable[FileChange]
) -> tuple[FileChange, ...]:
    found = {change.path: change for change in first}
    for change in second:
        earlier = found.get(change.path)
        found[change.path] = replace(earlier, after=change.after) if earlier else change
    return tuple(found[path] for path in sorted(found))


def _losing_uses(before: Model, after: Model, changes: Sequence[FileChange]) -> Iterator[Symbol]:
    for change in changes:
        if change.path.endswith((".py", ".pyi")) and (old := before.files.get(change.path)):
            new = after.files.get(change.path)
            kept = Counter({use: len(some) for use, some in _uses(new).items()} if new else {})
            lost = (some for use, some in _uses(old).items() if len(some) > kept[use])
            yield from named_in(before, old, (index for some in lost for index in some))
            staying = {(e.module, e.name) for e in new.facts.imports} if new else set()
            for entry in old.facts.imports:
                if entry.name not in (None, "*") and (entry.module, entry.name) not in staying:
                    yield from sorted(before.names.imported(old, entry).symbols)


def _uses(file: File) -> dict[_Use, list[int]]:
    found, owner = defaultdict[_Use, list[int]](list), cache(file.owner)
    for index, expr in enumerate(file.exprs):
        if isinstance(expr, Name | Attribute | Text):
            name = file.last_name(index) or file.text(index) or ""
            found[owner(file.scope_of(index)), type(expr), name].append(index)
    return found


def line_map(before: Model, after: Model) -> Callable[[Place], Place]:
    @cache
    def lines(path: str) -> dict[int, int]:
        if path not in before.tree or before.tree.read(path) == after.tree.read(path):
            return {}
        old, new = ([row.strip() for row in m.files.source(path).rows] for m in (before, after))
        blocks = SequenceMatcher(None, new, old).get_opcodes()
        return {n + 1: min(j + n - i, end) + 1 for _, i, k, j, end in blocks for n in range(i, k)}

    return lambda place: Place(place.path, lines(place.path).get(place.line, place.line))
