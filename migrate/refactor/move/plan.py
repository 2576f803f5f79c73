"""From what the user asked for to a plan."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from migrate.errors import MigrateError, RefusedError
from migrate.findings import Finding, Place
from migrate.index.symbols import MODULE_ITSELF, Symbol
from migrate.refactor.aliases.moved import Moved, MovedModule, keep_old_places
from migrate.refactor.move import judge
from migrate.refactor.move.attempt import Attempt, attempt
from migrate.refactor.move.checks.version import Version
from migrate.refactor.move.editing.drafts import Adjustments
from migrate.refactor.move.outcome import Row, as_report, notices, rows_of
from migrate.refactor.move.request import Request, read_request, require_name
from migrate.references.model import Model
from migrate.resolve.modules import stem_of
from migrate.workspace.changes import FileChange, Plan
from migrate.workspace.memory import without_collection
from migrate.workspace.project import Project
from migrate.workspace.settings import RenameEntry
from migrate.workspace.unseen import carried_along

_MAX_ATTEMPTS = 9


@dataclass(frozen=True)
class Options:
    name: str | None = None
    alone: bool = False
    alias: bool = False
    remove_in: str | None = None
    force: bool = False
    local_imports: bool = False


@dataclass(frozen=True)
class _Outcome:
    changes: Sequence[FileChange] = ()
    findings: Sequence[Finding] = ()
    rows: Sequence[Row] = ()

    @property
    def is_refused(self) -> bool:
        return any(finding.level == "error" for finding in self.findings)


def plan_move(project: Project, symbols: Sequence[str], destination: str, options: Options) -> Plan:
    if options.remove_in and not options.alias:
        raise MigrateError("--remove-in dates aliases. Add --alias.")
    with without_collection():
        model = Model(project)
        request = read_request(model, symbols, destination)
        if options.name is None or [options.name] == [one.name for one in request.symbols]:
            outcome = _move(model, request, options)
        else:
            outcome = _move_and_rename(model, request, destination, options.name, options)
        changes, findings = list(outcome.changes), list(outcome.findings)
        if changes and (options.force or not outcome.is_refused):
            moved = [*_old_places(outcome.rows)]
            alias, version = options.alias, options.remove_in
            changes, more = keep_old_places(model, changes, moved, alias=alias, remove_in=version)
            findings += more
    report = as_report(outcome.rows, findings, force=options.force)
    is_refused = any(finding.level == "error" for finding in report.findings)
    if options.force and outcome.is_refused and not changes:
        raise RefusedError(f"{findings[0].place}: {findings[0].message}. --force cannot pass this.")
    return Plan(report, () if is_refused else tuple(sorted(changes, key=lambda one: one.path)))


def _move(model: Model, request: Request, options: Options) -> _Outcome:
    request = replace(
        request, symbols=tuple(one for one in request.symbols if not _is_there(one, request))
    )
    if not request.symbols:
        return _Outcome()
    before = Version(model)
    with model.prefetching(partial(_prefetch, before, request)):
        return _tried(before, request, options)


def _prefetch(before: Version, request: Request) -> None:
    """The check that comes last and leads to the most files. Only its parsing is of use."""
    if request.kind != "method":
        before.is_walked(request.symbols[0].path)


def _tried(before: Version, request: Request, options: Options) -> _Outcome:
    model, adjustments = before.model, Adjustments()
    for number in range(_MAX_ATTEMPTS):
        model.project.progress("Moving", number, _MAX_ATTEMPTS)
        result = attempt(before, request, adjustments, alone=options.alone)
        if hard := [one for one in result.findings if one.rule in ("collision", "inseparable")]:
            return _Outcome((), hard, [*rows_of(result)])
        faults, better = judge.import_faults(
            result, adjustments, local_imports=options.local_imports
        )
        if better == adjustments:
            break
        adjustments = better
    findings = [*result.findings, *faults, *judge.other_faults(result)]
    findings += judge.unread(result, alias=options.alias)
    rows = [*rows_of(result)]
    changes = [*result.changes, *_carried(result, findings)]
    if options.force or all(finding.level != "error" for finding in findings):
        findings += notices(result, rows, alias=options.alias)
    return _Outcome(changes, findings, rows)


def _is_there(symbol: Symbol, request: Request) -> bool:
    if symbol.scope == MODULE_ITSELF:
        return posixpath.dirname(stem_of(symbol.path)) == request.target
    return not symbol.scope and symbol.path == request.target


def _carried(result: Attempt, findings: list[Finding]) -> Iterator[FileChange]:
    """A package also takes the files that are out of view, and its links."""
    tree, stems = result.before.model.tree, [stem_of(one.path) for one in result.request.symbols]
    if not result.paths:
        return
    for stem in stems:
        if stem in result.paths:
            yield from carried_along(tree, stem, result.paths[stem])
    for link in tree.links:
        ends = [
            any(f"{path}/".startswith(f"{stem}/") or stem_of(path) == stem for stem in stems)
            for path in (link, tree.route(link)[-1])
        ]
        if ends[0] != ends[1] and not tree.read(link).startswith(b"/"):
            message = "this symbolic link would no longer lead where it does"
            way_out = "Go ahead with --force, then make the link anew."
            findings.append(Finding("error", "file-name", Place(link), message, way_out))


def _move_and_rename(
    model: Model, request: Request, destination: str, name: str, options: Options
) -> _Outcome:
    """The rename comes first, unless the new name is taken at the old place."""
    require_name(name, "a definition")
    if request.symbols[1:]:
        raise MigrateError("--as names one SYMBOL. Move the others with a second command.")
    symbol, old = request.symbols[0], model.describe(request.symbols[0])
    if symbol.scope == MODULE_ITSELF:
        stem = posixpath.join(posixpath.dirname(stem_of(symbol.path)), name)
        is_taken, renamed = model.modules.at(stem) is not None, f"./{stem}"
    else:
        is_taken = model.exists(symbol._replace(name=name))
        renamed = f"{symbol.path}:{old.partition(':')[2].removesuffix(symbol.name)}{name}"
    if is_taken:
        first = _move(model, request, options)
        if (first.is_refused and not options.force) or not first.rows:
            return first
        row = first.rows[0]
        there = f"{row.new_path}:{row.new.partition(':')[2]}"
        second = _rename(_after(model, first.changes), there, name, options)
        rows = [replace(row, new=row.new.removesuffix(symbol.name) + name), *first.rows[1:]]
    else:
        first = _rename(model, f"{symbol.path}:{old.partition(':')[2]}", name, options)
        if first.is_refused:
            return first
        after = _after(model, first.changes)
        second = _move(after, read_request(after, [renamed], destination), options)
        rows = [
            replace(row, symbol=symbol, old=old, place=model.place_of(symbol))
            for row in second.rows[:1]
        ]
        rows += second.rows[1:]
        second = replace(second, findings=[*_at_old_paths(second.findings, first.changes)])
    changes = _combined(first.changes, second.changes)
    return _Outcome(changes, [*first.findings, *second.findings], rows)


def _at_old_paths(findings: Iterable[Finding], renamed: Sequence[FileChange]) -> Iterator[Finding]:
    """A module's new name in its old package is a path that the user never sees."""
    old = {change.path: change.moved_from for change in renamed}
    for one in findings:
        path = old.get(one.place.path)
        yield replace(one, place=replace(one.place, path=path)) if path else one


def _rename(model: Model, old: str, new: str, options: Options) -> _Outcome:
    from migrate.refactor.rename import plan_rename

    plan = plan_rename(model.project, [RenameEntry(old, new, force=options.force)])
    said = [one for one in plan.report.findings if one.rule not in ("rename", "api-break")]
    return _Outcome(plan.changes, said)


def _after(model: Model, changes: Iterable[FileChange]) -> Model:
    return Model(replace(model.project, tree=model.tree.with_changes(changes)), like=model)


def _combined(first: Sequence[FileChange], second: Sequence[FileChange]) -> list[FileChange]:
    found = {change.path: change for change in first}
    for change in second:
        origin = found.get(change.moved_from or "")
        if origin is not None and origin.moved_from:
            change = replace(change, moved_from=origin.moved_from)
        found[change.path] = replace(found.get(change.path, change), after=change.after)
    return [change for change in found.values() if change.before != change.after]


def _old_places(rows: Sequence[Row]) -> Iterator[Moved | MovedModule]:
    for row in rows:
        module, _, name = row.new.partition(":")
        if row.symbol.scope == MODULE_ITSELF:
            yield MovedModule(row.symbol.path, row.old, row.new)
        elif not row.symbol.scope:
            yield Moved(row.symbol.path, row.symbol.name, row.new_path, module, name)
