"""A statement that changes its module runs at another moment, and for other importers."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import cache

from migrate.effects.completion import binding_statements
from migrate.effects.footprints import Change, Footprint, can_be_lost, can_intrude, in_common
from migrate.effects.needs import ImportNeeds
from migrate.effects.preparation import prepares
from migrate.findings import Finding, Place
from migrate.index.facts import line_of
from migrate.infer.values import Class
from migrate.refactor.move.checks.relocation import FORCE, Located, Moved, Relocation, refusal
from migrate.refactor.move.checks.version import Version
from migrate.resolve.namespaces import BUILTINS

_LATER = ("function", "lambda", "doctest")


def moment_faults(relocation: Relocation, moved: Moved) -> Iterator[Finding]:
    old, before = moved.old, relocation.before
    footprint = _outside(before.footprints.of_statement(old.file, old.number), relocation)
    yield from _importer_faults(relocation, moved, footprint)
    yield from _order_faults(relocation, moved)
    yield from _input_faults(relocation, moved)
    yield from _preparation_faults(relocation, moved)
    yield from _earlier_value_faults(relocation, moved)
    if old.statement.kind == "ClassDef" and old.number in old.outline.makes:
        cls = Class(old.file, old.outline.body_of(old.number))
        for place, above in before.order.subclass_listers(cls):
            clause = f"{place.path} may list the subclasses of `{above.body.name}`"
            yield _fault(moved, clause, (place, "lists them"))


def _fault(moved: Moved, clause: str, *related: tuple[Place, str]) -> Finding:
    message = f"{moved.old.title} changes its place, and {clause}"
    return refusal("effect", moved.old.place, message, FORCE, *related)


def _outside(footprint: Footprint, relocation: Relocation) -> Footprint:
    """Without the variables that move too: nobody has those without having run the statement."""
    own = {(one.old.path, name) for one in relocation.statements for name in one.old.names}
    return frozenset(one for one in footprint if (one.path, one.name) not in own)


def _importer_faults(
    relocation: Relocation, moved: Moved, footprint: Footprint
) -> Iterator[Finding]:
    """Whoever imports either module must still get the effect, and nobody else."""
    before, after = relocation.before, relocation.after
    source, target = relocation.new_path(moved.old.path), moved.new.path
    if (lost := can_be_lost(footprint)) and source in after.model.tree:
        if after.loading.unreached(after.loading.of_file(source), [target], source):
            message = f"making {moved.old.title} {lost[0]}, and importing {source} would no longer"
            way_out = f"Have {source} import the new module first, or leave it where it is."
            yield refusal("lost-effect", moved.old.place, f"{message} do so", way_out)
    old = relocation.old_path(target)
    if (gained := can_intrude(footprint)) and old in before.model.tree:
        if before.loading.unreached(before.loading.of_file(old), [moved.old.path], old):
            yield _fault(moved, f"it {gained[0]}, now also for all who import {target}")


def _passed(relocation: Relocation, moved: Moved) -> Iterator[tuple[Version, Located]]:
    """The statements of the two modules that may now run on its other side."""
    before, after, old, new = relocation.before, relocation.after, moved.old, moved.new
    for one in relocation.statements:
        is_ahead = one.old.number < old.number, one.new.number < new.number
        if one.old.path == old.path and (one.new.path != new.path or is_ahead[0] != is_ahead[1]):
            yield before, one.old
    travelling = {end for one in relocation.statements for end in (one.old, one.new)}
    source_side = _sides(after, new.path, relocation.new_path(old.path))
    target_side = _sides(before, old.path, relocation.old_path(new.path))
    for version, end, sides in ((before, old, source_side), (after, new, target_side)):
        for number, statement in enumerate(end.outline.statements):
            other = Located(end.outline, number)
            is_passed = (
                "below" if statement.first_line > end.statement.last_line else "above"
            ) in sides
            if statement.parent < 0 and is_passed and other not in travelling:
                if not statement.first_line <= end.statement.first_line <= statement.last_line:
                    yield version, other


def _sides(version: Version, home: str, other: str) -> tuple[str, ...]:
    """Which statements of the `other` module one passes by standing in `home` instead."""
    if other in version.loading.direct(home):
        return ("below",)
    return ("above",) if home in version.loading.direct(other) else ("above", "below")


def _passed_modules(relocation: Relocation, moved: Moved) -> Iterator[tuple[str, Footprint]]:
    """Those that ran before it and no longer do, or the other way round."""
    before, after, old, new = relocation.before, relocation.after, moved.old.path, moved.new.path
    was = set(map(relocation.new_path, before.loading.reached(before.loading.of_file(old), [old])))
    now = set(after.loading.reached(after.loading.of_file(new), [new]))
    for path in sorted((was ^ now) - relocation.ends):
        yield path, after.footprints.of_module(path)


def _order_faults(relocation: Relocation, moved: Moved) -> Iterator[Finding]:
    own = {
        version: version.footprints.of_statement(end.file, end.number)
        for version, end in ((relocation.before, moved.old), (relocation.after, moved.new))
    }
    if not any(own.values()):
        return
    needs = cache(lambda version, file: ImportNeeds(version.model, file))
    for version, other in _passed(relocation, moved):
        reads = needs(version, other.file).of([other.number])
        changes = in_common(own[version], version.footprints.of_statement(other.file, other.number))
        changes += (one for one in own[version] if one.kind == "variable" and one.name in reads)
        if changes:
            clause = f"it {changes[0]}, which matters to the statement at {other.place}"
            yield _fault(moved, clause, (other.place, "would run on its other side"))
    if can_be_lost(_outside(own[relocation.before], relocation)):
        for path, footprint in _passed_modules(relocation, moved):
            if changes := in_common(own[relocation.after], footprint):
                yield _fault(moved, f"it {changes[0]}, as importing {path} does")


def _input_faults(relocation: Relocation, moved: Moved) -> Iterator[Finding]:
    """What it reads as it runs may be otherwise at the new moment."""
    before, after, old, new = relocation.before, relocation.after, moved.old, moved.new
    reads = dict(after.order.states_read(new.file, new.span))
    if changing := before.order.changing_input(old.file, old.span, [*old.names, ""][0]):
        reads.setdefault(changing, changing.partition(".")[0])
    for version, other in _passed(relocation, moved) if reads else ():
        changes = can_intrude(version.footprints.of_statement(other.file, other.number))
        rebound = {name for name in other.names if other.file.bindings_of(name, 0)[1:]}
        rebound.update(
            other.file.last_name(i) for i in other.file.facts.deletions if i in other.span
        )
        for name, variable in reads.items():
            if variable in rebound or any(_may_change(one, variable) for one in changes):
                clause = f"reads `{name}`, which the statement at {other.place} may change"
                yield _fault(moved, clause, (other.place, "would run on its other side"))
    if any("environ" in name or "getenv" in name for name in reads):
        for path in after.order.environment_setters(new.file, new.span):
            if not before.liveness.code.paths.is_test(path):
                yield _fault(moved, f"reads the environment, which {path} sets")
    along = {name for one in relocation.statements for name in one.old.names}
    if variables := set(reads.values()) - along - {""}:
        for path, footprint in _passed_modules(relocation, moved):
            for one in (one for one in footprint if one.kind == "variable"):
                if one.name in variables:
                    yield _fault(moved, f"reads `{one.name}`, which importing {path} changes")


def _may_change(change: Change, variable: str) -> bool:
    """Without a `variable`, the state of the process is read."""
    if change.kind == "variable":
        return change.name == variable
    return change.kind == "process" and not (variable and change.name)


def _earlier_value_faults(relocation: Relocation, moved: Moved) -> Iterator[Finding]:
    """Code above it may read what the name was until then. An import would give the last value."""
    old, file = moved.old, moved.old.file
    along = {one.old for one in relocation.statements}
    for name in old.names if not old.statement.scope else ():
        first = min(binding_statements(old.outline, name))
        is_given = name in BUILTINS or any(
            not relocation.before.model.names.starred(file, star, name).is_empty
            for star in file.stars
        )
        needs = ImportNeeds(relocation.before.model, file)
        for number in range(old.number + 1) if is_given or first < old.number else ():
            other = Located(old.outline, number)
            is_served = other in along and (number > first or name in BUILTINS)
            if other.statement.parent < 0 and not is_served:
                is_direct = other in along
                reads = (
                    map(file.last_name, needs.reads(number)) if is_direct else needs.of([number])
                )
                if name in reads:
                    clause = f"the statement at {other.place} reads an earlier `{name}`"
                    yield _fault(moved, clause, (other.place, "reads it"))


def _preparation_faults(relocation: Relocation, moved: Moved) -> Iterator[Finding]:
    """An import that it needs may count on what the old module did first."""
    old, new = moved.old, moved.new
    read = {old.file.last_name(index) for index in old.span}
    entries = [
        entry
        for entry in old.file.facts.imports
        if not (entry.scope or entry.typing_only) and entry.bound in read
        if entry.module.partition(".")[0] not in sys.stdlib_module_names
    ]
    target = relocation.before.model.files.get(relocation.old_path(new.path))
    for entry in entries:
        if target is not None and entry.bound in target.imported_names:
            continue
        for index in old.file.outside_of(_LATER, range(entry.time), 0):
            if index not in old.span and prepares(old.file, [index]):
                place = Place(old.path, old.file.line(index))
                clause = (
                    f"it needs the import on line {line_of(entry.at)}, for which {place} prepares"
                )
                yield _fault(moved, clause, (place, "prepares for it"))
                return
