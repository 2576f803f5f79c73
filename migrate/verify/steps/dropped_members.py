"""Parameters, attributes and class constants that a change drops, held to `prune-dead`'s proof."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from migrate.findings import Finding
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.references.model import Model
from migrate.verify.change import Change
from migrate.verify.checks.removals import Removal
from migrate.verify.comparison import Comparison, Options
from migrate.verify.steps.step import Step

if TYPE_CHECKING:
    from migrate.refactor.prune.removal.cascade import Cascade

_WAY_OUT = "Keep it, or pass --allow-api-break."


def dropped_members(comparison: Comparison, change: Change, options: Options) -> Step | None:
    """Only they are removed from the base. What they leave dead is judged as any removal is."""
    model = change.base.model
    if model.tree is not comparison.base.tree:
        model = Model(comparison.base, like=model)
    dropped = [*_dropped(model, change)]
    if all(model.kind(symbol) == "local" for symbol in dropped):
        return None
    from migrate.refactor.prune.liveness import Liveness
    from migrate.refactor.prune.removal.cascade import Cascade
    from migrate.refactor.prune.removal.cuts import cuts
    from migrate.refactor.prune.removal.edits import edited

    whole = Liveness(model)
    dropped = [symbol for symbol in dropped if whole.code.is_member(symbol)]
    liveness = Liveness(model, named=dropped)
    dead = [symbol for symbol in dropped if liveness.is_unreferenced(symbol)]
    cascade = Cascade(liveness, dead, orphans=dropped, with_members=True)
    going = _with_readers(cascade, [symbol for symbol in dropped if symbol in cascade.deletions])
    deletions = [one for symbol in going for one in cascade.deletions[symbol]]
    changes, refusals = edited(liveness.code, cuts(liveness, going, deletions))
    if refusals or not changes:
        return None
    removals, findings = [], []
    for symbol in (one for one in going if model.kind(one) != "local"):
        place, name = model.place_of(symbol), model.describe(symbol)
        removals.append(Removal(name, model.kind(symbol), place.path, place.line))
        if not options.allow_api_break and whole.is_api(symbol):
            message = f"`{name}` is API, and is removed"
            where = change.new_place(place)
            findings.append(Finding("error", "api-break", where, message, _WAY_OUT))
    summary = [f"removed {removal.symbol}" for removal in removals]
    return Step(summary, base=changes, findings=findings, data={"removed": removals})


def _dropped(model: Model, change: Change) -> Iterator[Symbol]:
    """The names that a function or class no longer has, other than by a rename."""
    renames = change.rename_map.names
    for before, after in change.files:
        old = model.files.get(before.path) if before else None
        new = change.head.model.files.get(after.path) if after else None
        if old is None or new is None:
            continue
        kept: dict[tuple[str, ...], set[str]] = {}
        for number in _bodies(new):
            kept.setdefault(new.owner(number), set()).update(_names(new, number))
        for number in _bodies(old):
            owner = tuple(min(renames.get(name) or [name]) for name in old.owner(number))
            if (names := kept.get(old.owner(number), kept.get(owner))) is None:
                continue
            for name in _names(old, number):
                if names.isdisjoint((name, *renames.get(name, ()))):
                    yield Symbol(old.path, number, name)


def _bodies(file: File) -> list[int]:
    return [n for n, scope in enumerate(file.scopes) if scope.kind in ("function", "class")]


def _names(file: File, number: int) -> list[str]:
    """Its variables and attributes. A class's methods are removed as whole statements."""
    scope = file.scopes[number]
    bound = (
        name
        for name, bindings in scope.bindings.items()
        if scope.kind == "function" or bindings[0].kind not in ("function", "class")
    )
    return [*dict.fromkeys((*bound, *(scope.attributes or ())))]


def _with_readers(cascade: Cascade, members: list[Symbol]) -> list[Symbol]:
    """With each member whose removal the proofs count on, whether or not the change makes it."""
    found = list(members)
    for symbol in found:
        for edge in map(cascade.owned, cascade.liveness.edges(symbol)):
            source = edge.source
            if isinstance(source, Symbol) and cascade.goes(source) and source not in found:
                found.append(source)
    return [symbol for symbol in found if symbol in cascade.deletions]
