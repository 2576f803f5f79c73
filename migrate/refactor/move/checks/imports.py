"""Imports that follow moved code must set off the same effects, and close no cycle that fails."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations
from typing import Literal, NamedTuple

from migrate.effects.cycles import EarlyRead
from migrate.effects.definition_order import needed_too_early
from migrate.effects.footprints import Footprint, can_be_lost, can_intrude, in_common
from migrate.effects.loading import common_start
from migrate.index.file import File
from migrate.refactor.move.checks.relocation import Relocation


class LoadFault(NamedTuple):
    kind: Literal["lost", "gained", "order"]
    module: str
    message: str


def load_faults(relocation: Relocation, old: str, new: str) -> Iterator[LoadFault]:
    """For the imports that run with a module."""
    before, after = relocation.before.loading, relocation.after.loading
    was = [*map(relocation.new_path, before.of_file(old))]
    return _faults(relocation, new, was, after.of_file(new), "importing this")


def local_load_faults(
    relocation: Relocation, new: str, was: Sequence[str], now: Sequence[str]
) -> Iterator[LoadFault]:
    """For the imports in a function, which load these modules."""
    eager, was = relocation.after.loading.of_file(new), [*map(relocation.new_path, was)]
    return _faults(relocation, new, [*eager, *was], [*eager, *now], "this function")


def _faults(
    relocation: Relocation, path: str, was: Sequence[str], now: Sequence[str], subject: str
) -> Iterator[LoadFault]:
    """Both lists are played on the project after, so that each module is judged by itself."""
    loading, footprints = relocation.after.loading, relocation.after.footprints
    was, now = _without_new(relocation, was), _without_new(relocation, now)
    shifted = _shifted(relocation, was, now)
    start = common_start(was, now)
    packages = relocation.after.imports.with_packages(path)[1:]
    shifted = loading.unreached(packages, shifted, path)
    if not any(footprints.of_module(module) for module in loading.reached(shifted, [path, *start])):
        return
    if not loading.unreached(start, shifted, path):
        return
    before, after = (loading.in_order(some, path) for some in (was, now))
    for module in (one for one in before if one not in after):
        if lost := can_be_lost(_own(relocation, module)):
            message = f"{subject} no longer runs {module}, which has an effect: it {lost[0]}"
            yield LoadFault("lost", module, message)
    for module in (one for one in after if one not in before):
        if gained := can_intrude(_own(relocation, module)):
            message = f"{subject} now runs {module}, which has an effect: it {gained[0]}"
            yield LoadFault("gained", module, message)
    rank = {module: number for number, module in enumerate(after)}
    acting = [one for one in before if one in rank and (one in shifted or _own(relocation, one))]
    for first, second in combinations(acting, 2):
        own, other = _own(relocation, first), _own(relocation, second)
        prepares = any(one.kind == "process" and one.name in ("os", "sys") for one in own)
        if rank[first] > rank[second] and (prepares or in_common(own, other)):
            yield LoadFault(
                "order", first, f"{second} now runs before {first}, and both have effects"
            )


def _own(relocation: Relocation, module: str) -> Footprint:
    """Without what moved statements do. Those are judged one by one."""
    footprint = relocation.after.footprints.of_module(module)
    if module in relocation.ends:
        footprint &= {
            change._replace(path=relocation.new_path(change.path))
            for change in relocation.before.footprints.of_module(relocation.old_path(module))
        } | {change for change in footprint if change.path in relocation.ends}
    return footprint


def _without_new(relocation: Relocation, modules: Iterable[str]) -> list[str]:
    """A new module stands for what it imports."""
    found: list[str] = []
    seen: set[str] = set()

    def add(module: str) -> None:
        if module not in seen:
            seen.add(module)
            if relocation.old_path(module) in relocation.before.model.tree:
                found.append(module)
            else:
                for other in relocation.after.loading.direct(module):
                    add(other)

    for module in modules:
        add(module)
    return found


def _shifted(relocation: Relocation, was: Sequence[str], now: Sequence[str]) -> set[str]:
    """The modules that come or go, or change their places among the others."""
    found = set(was) ^ set(now)
    for suspects in (set(), relocation.ends, set(was)):
        kept = [
            [one for one in some if one not in found and one not in suspects] for some in (was, now)
        ]
        if kept[0] == kept[1]:
            break
    return found | (suspects & set(was))


def cycle_faults(
    relocation: Relocation, starts: Iterable[str], respelled: Callable[[str], str] = str
) -> Iterator[tuple[str, str, EarlyRead]]:
    """Each name that is newly asked for too early, and the module to import first to see it."""
    before, after, seen = relocation.before.cycles, relocation.after.cycles, set()
    for start in dict.fromkeys(starts):
        if missing := after.asked_too_early(start):
            known = {*before.asked_too_early(relocation.old_path(start))}
            for name in sorted(missing.keys() - known - set(map(respelled, known))):
                if (name, missing[name].place) not in seen:
                    seen.add((name, missing[name].place))
                    yield name, start, missing[name]


def cycle_starts(relocation: Relocation, changed: Iterable[str]) -> list[str]:
    """An import that came or went has one of the ends in it, so any cycle of it has too.

    Other files matter only if entering that cycle can fail at all.
    """
    cycles = relocation.after.cycles
    ends = sorted(path for path in relocation.ends if path in relocation.after.model.tree)
    around: dict[str, None] = {}
    for end in ends:
        around |= {} if end in around else dict.fromkeys(cycles.around(end))
    may_fail = any(map(cycles.asked_too_early, ends))
    return [*ends, *around, *(changed if may_fail else ())]


def newly_needed_too_early(
    old: File | None, new: File, respelled: Callable[[str], str] = str
) -> Iterator[tuple[int, str]]:
    """Code that runs on import may call a function that needs a name which is now bound later."""
    known = {name for name, _ in needed_too_early(old)} if old else set()
    known |= set(map(respelled, known))
    for name, line in needed_too_early(new):
        if name not in known:
            yield line, f"this runs on import and may need `{name}`, which is now bound later"
