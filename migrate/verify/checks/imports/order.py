"""What importing a file runs, and in which order: the part that whole modules have in it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import combinations

from migrate.effects.imports import LIBRARY
from migrate.findings import Place
from migrate.resolve.referents import Origin
from migrate.verify.align.statements import Block, ImportNode, ParsedFile
from migrate.verify.change import Change
from migrate.verify.side import Side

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


def check_local_effects(change: Change, old: Block, new: Block) -> None:
    """A function that follows moved code to another module must set off what it did before."""
    was, now = _set_off(change.base, old), _set_off(change.head, new)
    for module in sorted(set(map(change.new_path, was)) ^ now)[:1]:
        message = f"these imports {'now' if module in now else 'no longer'} run {module}"
        place = new.imports[0].place if new.imports else Place(new.file.path)
        change.flag("import", place, f"{message}, which has an effect", KEEP_IMPORT)


def _set_off(side: Side, block: Block) -> set[str]:
    """The project's modules with an effect that have run once a block's imports have."""
    effects = side.import_time.imports
    loads = (load for entry in block.imports for load in side.loads(entry))
    modules = {load.name for load in loads if load.kind == "module"} - {block.file.path}
    files = list(filter(None, map(side.file, modules)))
    found = {m for file in (block.file, *files) for m in effects.in_order(file.path)}
    for file in files:
        statements = (s for s in file.body.statements if not s.is_script_guard)
        found.update([file.path] * any(map(side.import_time.effect_of, statements)))
    return {module for module in found - {block.file.path} if module in side.tree}


def check_cycles(change: Change, new: ParsedFile, gained: Sequence[str]) -> None:
    base, head = change.base.import_time.cycles, change.head.import_time.cycles
    origins = {after: before for before, after in change.moved_modules.items()}
    for start in dict.fromkeys((new.path, *gained, *head.around(new.path))):
        if missing := head.asked_too_early(start):
            known = set(base.asked_too_early(origins.get(start, start)))
            known |= {change.rename_map.applied(name) for name in known}
            for name in sorted(missing.keys() - known):
                message = f"a cycle of imports now asks for `{name}` before it is bound"
                change.flag("import", missing[name].place, message, "Break the cycle.")
