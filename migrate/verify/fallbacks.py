"""`try: import fast` with a fallback may move like a definition, if it only binds names."""

from __future__ import annotations

from collections.abc import Iterator

from migrate.analysis.frameworks.liveness import LOUD_MODULES
from migrate.verify.alignment import Pair
from migrate.verify.change import Change
from migrate.verify.import_order import prepares
from migrate.verify.statements import Statement


def bound_names(fallback: Statement) -> list[str]:
    blocks = [block for statement in fallback.walk() for block in statement.blocks]
    names = [entry.name for block in blocks for entry in block.imports]
    names += [statement.name for statement in fallback.walk() if statement.name]
    return list(dict.fromkeys(names))


def fallback_faults(change: Change, pair: Pair) -> Iterator[str]:
    """Why the imports may succeed or fail otherwise at the new place, or be missed at the old."""
    for version, fallback in ((change.base, pair.old), (change.head, pair.new)):
        for earlier in fallback.block.statements[: fallback.position]:
            if version.loading.effect_of(earlier):
                yield f"these imports move, and {earlier.place} may prepare for them"
        for entry in fallback.block.imports:
            if entry.position <= fallback.position and not entry.typing_only:
                for load in version.loads(entry):
                    if prepares(version, load, entry):
                        yield f"these imports move, and {load.name} may prepare for them"
        for entry in (e for s in fallback.walk() for block in s.blocks for e in block.imports):
            load = version.loads(entry)[-1]
            if load.kind != "external" or entry.level or entry.name == "*":
                yield f"`{entry}` moves, and whether it fails may depend on its place"
            elif load.name in LOUD_MODULES or prepares(version, load, entry):
                yield f"`{entry}` moves, and may be there for its effect"
    old, new = pair.old.file.path, pair.new.file.path
    for name in bound_names(pair.new):
        is_gone = not change.head.member(old, name)
        if reason := (
            change.base.loading.found_by_place(old, name, is_sought=is_gone)
            or change.head.loading.found_by_place(new, name, is_sought=True)
        ):
            yield f"`{name}` changes its module, and {reason}"
