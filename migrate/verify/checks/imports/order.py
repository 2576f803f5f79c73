"""What importing a file runs, and in which order: the part that whole modules have in it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import combinations, islice

from migrate.effects.imports import LIBRARY
from migrate.findings import Place
from migrate.refactor.move.checks.imports import cycle_faults, load_faults, local_load_faults
from migrate.refactor.move.checks.relocation import Relocation
from migrate.resolve.referents import Origin
from migrate.verify.align.statements import Block, ImportNode, ParsedFile
from migrate.verify.change import Change

KEEP_IMPORT = "Keep the import as it was."
_KEEP_ORDER = "Keep these imports in their order."


def check_preparations(
    change: Change, was: Mapping[Origin, ImportNode], now: Mapping[Origin, ImportNode]
) -> None:
    """A module that sets up the environment or patches others may not pass, or be passed."""
    rank = {load: number for number, load in enumerate(now)}
    for first, second in combinations((load for load in was if load in now), 2):
        if rank[first] > rank[second] and now[first].node is not now[second].node:
            for load in (first, second):
                if change.head.prepares(load, now[load]):
                    message = f"{second.name} now runs before {first.name}, and {load.name}"
                    message += " may prepare for what follows it"
                    change.flag("order", now[second].place, message, _KEEP_ORDER)
                    return


def check_effects(change: Change, old: ParsedFile, new: ParsedFile, *, has_moves: bool) -> None:
    """The project's modules that have an effect must be the same, and run in the same order."""
    head = change.head
    was, now = (
        side.import_time.imports.in_order(file.path)
        for side, file in ((change.base, old), (head, new))
    )
    before = [change.new_path(module) for module in was if not module.startswith(LIBRARY)]
    after = [module for module in now if not module.startswith(LIBRARY)]
    place = new.body.imports[0].place if new.body.imports else Place(new.path, 1)
    for modules, others, verb in ((before, after, "no longer"), (after, before, "now")):
        for module in modules:
            if module not in others and module in head.tree and module != new.path:
                message = f"importing this {verb} runs {module}, which has an effect"
                change.flag("import", place, message, KEEP_IMPORT)
                return
    needed = {module.partition(".")[0] for module in was}
    for module in () if has_moves else now:
        if module.startswith(LIBRARY) and module.partition(".")[0] not in needed:
            message = f"importing this now needs {module.removeprefix(LIBRARY)}"
            change.flag("import", place, message, KEEP_IMPORT)
            return
    kept = [[m for m in one if m in other] for one, other in ((before, after), (after, before))]
    if swapped := next(((a, b) for a, b in zip(*kept, strict=True) if a != b), None):
        message = f"{swapped[1]} now runs before {swapped[0]}, and both have effects"
        change.flag("order", place, message, _KEEP_ORDER)


def check_followed_imports(
    change: Change, relocation: Relocation, old: ParsedFile, new: ParsedFile
) -> None:
    """Imports that follow a move are held to what `migrate move` asks of them."""
    place = new.body.imports[0].place if new.body.imports else Place(new.path, 1)
    for fault in islice(load_faults(relocation, old.path, new.path), 1):
        is_order = fault.kind == "order"
        way_out = _KEEP_ORDER if is_order else KEEP_IMPORT
        change.flag("order" if is_order else "import", place, fault.message, way_out)


def check_local_effects(change: Change, relocation: Relocation, old: Block, new: Block) -> None:
    """A function that follows moved code to another module must set off what it did before."""
    was, now = (
        side.import_time.loading.of_entries(block.file.path, map(side.fact, block.imports))
        for side, block in ((change.base, old), (change.head, new))
    )
    for fault in islice(local_load_faults(relocation, new.file.path, was, now), 1):
        place = new.imports[0].place if new.imports else Place(new.file.path)
        change.flag("import", place, fault.message, KEEP_IMPORT)


def check_cycles(change: Change, relocation: Relocation, starts: Iterable[str]) -> None:
    for name, _, read in cycle_faults(relocation, starts, change.rename_map.applied):
        message = f"a cycle of imports now asks for `{name}` before it is bound"
        change.flag("import", read.place, message, "Break the cycle.")
