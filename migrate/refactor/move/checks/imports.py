"""Imports that follow moved code must set off the same effects, and close no cycle that fails."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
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
    was, now = relocation.before.loading.of_file(old), relocation.after.loading.of_file(new)
    yield from _faults(relocation, new, was, now, "importing this")
    before, after = relocation.before.loading, relocation.after.loading
    if new in relocation.ends and (gained := after.absent_libraries(new)):
        if not any(map(before.absent_libraries, chain([old], before.reached(was, [old])))):
            yield LoadFault("gained", new, f"importing this now needs `{min(gained)}`")
    gains = relocation.ends.intersection(now).difference(was)
    yield from _start_up_faults(relocation, new, gains)
    package = relocation.after.imports.with_packages(new)[-1]
    if package != new and (gains or new in relocation.ends):
        yield from _start_up_faults(relocation, package, relocation.ends)


def _start_up_faults(relocation: Relocation, path: str, ends: Iterable[str]) -> Iterator[LoadFault]:
    """A module that is loaded only on demand may be so for the sake of what it imports."""
    before, after, old = relocation.before, relocation.after, relocation.old_path(path)
    for end in sorted(ends) if old in before.model.tree else ():
        if end in before.model.tree and before.is_deferred(end, path):
            had, has = (
                one.loading.outside_modules(
                    one.loading.reached([start, *one.loading.of_file(start)])
                )
                for one, start in ((before, old), (after, path))
            )
            if brought := (has - had) & before.loading.outside_modules([end]):
                message = f"importing {path} now needs `{min(brought)}`"
                yield LoadFault("gained", end, f"{message}, which {end} loaded only on demand")


def local_load_faults(
    relocation: Relocation, new: str, was: Sequence[str], now: Sequence[str]
) -> Iterator[LoadFault]:
    """For the imports in a function, which load these modules."""
    eager = relocation.after.loading.of_file(new)
    was = [*map(relocation.old_path, eager), *was]
    return _faults(relocation, new, was, [*eager, *now], "this function")


def _faults(
    relocation: Relocation, path: str, was: Sequence[str], now: Sequence[str], subject: str
) -> Iterator[LoadFault]:
    if not _may_matter(relocation, path, [*map(relocation.new_path, was)], now):
        return
    played = relocation.before.loading.in_order(was, relocation.old_path(path))
    before = [*map(relocation.new_path, played)]
    after = relocation.after.loading.in_order(now, path)
    old_rank, new_rank = ({m: number for number, m in enumerate(one)} for one in (before, after))
    for module in (one for one in before if one not in new_rank):
        if lost := can_be_lost(_own(relocation, module)):
            message = f"{subject} no longer runs {module}, which has an effect: it {lost[0]}"
            yield LoadFault("lost", module, message)
    for module in (one for one in after if one not in old_rank):
        if gained := can_intrude(_own(relocation, module)):
            message = f"{subject} now runs {module}, which has an effect: it {gained[0]}"
            yield LoadFault("gained", module, message)
        elif absent := sorted(_absent(relocation, module)):
            # Where a library was missing before too, the environment is not the project's.
            olds = (relocation.old_path(path), *played)
            if not any(map(relocation.before.loading.absent_libraries, olds)):
                message = f"{subject} now runs {module}, which needs `{absent[0]}`"
                yield LoadFault("gained", module, message)
    start = len(common_start(before, after))
    stop = len(after) - len(common_start(before[::-1], after[::-1]))
    for number, second in enumerate(window := after[start:stop]):
        rank = old_rank.get(second, len(before))
        for first in (one for one in window[number:] if old_rank.get(one, rank) < rank):
            own = _own(relocation, first)
            is_prepared = _prepares(own) and _minds(
                relocation, second, played[: old_rank[first] + 1]
            )
            if is_prepared or (own and in_common(own, _own(relocation, second))):
                message = f"{second} now runs before {first}, and both have effects"
                yield LoadFault("order", first, message)


def _may_matter(relocation: Relocation, path: str, was: Sequence[str], now: Sequence[str]) -> bool:
    """Mostly a look at a few files shows that it cannot, which spares playing all the imports."""
    after, start = relocation.after, common_start(was, now)
    shifted = _shifted(relocation, was, now)
    shifted = after.loading.unreached(after.imports.with_packages(path)[1:], shifted, path)
    if not shifted:
        return False
    passed = was[len(start) : len(was) - len(common_start(was[::-1], now[::-1]))]
    after.model.files.load(passed)
    gains = not set(was).issuperset(_without_new(relocation, now))
    reached = after.loading.reached(shifted, [path, *start])
    is_loud = any(
        _own(relocation, m) or (gains and _absent(relocation, m)) for m in reached
    ) or any(_prepares(_own(relocation, module)) for module in passed)
    shifted = {*_without_new(relocation, sorted(shifted))}
    return is_loud and bool(after.loading.unreached(start, shifted, path))


def _minds(relocation: Relocation, module: str, earlier: Sequence[str]) -> bool:
    """Whether it reads the state of the process, or loads a library that `earlier` ones did not."""
    before, after = relocation.before, relocation.after
    if after.loading.libraries(module).difference(*map(before.loading.libraries, earlier)):
        return True
    file = after.model.files.get(module)
    reads = after.order.states_read(file, range(len(file.exprs))) if file else ()
    return any(not variable for _, variable in reads)


def _absent(relocation: Relocation, module: str) -> set[str]:
    """The libraries that it needed before, and that may not be there."""
    return relocation.before.loading.absent_libraries(relocation.old_path(module))


def _prepares(footprint: Footprint) -> bool:
    """Whether it changes the environment or the path, which any later import may read."""
    return any(one.kind == "process" and one.name in ("os", "sys") for one in footprint)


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
    relocation: Relocation, new: File, respelled: Callable[[str], str] = str
) -> Iterator[tuple[int, str]]:
    """Code that runs on import may call a function that needs a name which is now bound later."""
    sources = (one.old.path for one in relocation.statements if one.new.path == new.path)
    olds = relocation.before.model.files.load({relocation.old_path(new.path), *sources})
    known = {name for old in olds for name, _ in needed_too_early(old)}
    known |= set(map(respelled, known))
    for name, line in needed_too_early(new):
        if name not in known:
            yield line, f"this runs on import and may need `{name}`, which is now bound later"
