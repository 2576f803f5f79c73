"""Put a try at a move to the checks, and learn from its faults what to try next."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from migrate.findings import Finding, Place
from migrate.index.facts import Import
from migrate.refactor.move.attempt import Attempt
from migrate.refactor.move.checks import bindings, files, imports
from migrate.refactor.move.checks.home import imported_name_fault
from migrate.refactor.move.checks.relocation import FORCE, refusal
from migrate.refactor.move.checks.statements import statement_faults
from migrate.refactor.move.checks.version import Version
from migrate.refactor.move.editing.draft import spec_of
from migrate.refactor.move.editing.drafts import Adjustments
from migrate.refactor.move.uses import Uses
from migrate.refactor.rename.checks.preconditions import unparsed
from migrate.workspace.unseen import Unseen

_MAX_CYCLES = 3  # that a refusal shows


def import_faults(
    attempt: Attempt, tried: Adjustments, *, local_imports: bool
) -> tuple[list[Finding], Adjustments]:
    """What other imports could mend, and the adjustments that might."""
    findings, circle = _cycle_faults(attempt, offers_local=not local_imports)
    if findings and not tried.breaks_cycles and attempt.names:
        return findings, replace(tried, breaks_cycles=True)
    if findings and local_imports:
        circle |= tried.circle
        source, target = frozenset(attempt.names), frozenset([attempt.request.target])
        choices = [
            *dict.fromkeys((frozenset[str](), source, target, circle - source - target, circle))
        ]
        number = (
            choices.index(tried.deferring) + 1 if tried.deferring in choices else len(choices) - 1
        )
        if number < len(choices):
            return findings, replace(tried, deferring=choices[number], circle=circle)
    kept, in_place = set(tried.kept), set(tried.in_place)
    in_place.update(_edited(attempt) if findings else ())
    for path, fault in () if findings else _load_faults(attempt):
        way_out = FORCE
        if fault.kind == "lost":
            kept.add((path, attempt.relocation.old_path(fault.module)))
        elif fault.kind == "order":
            in_place.add(path)
        else:
            way_out = "Move it to a new module, or check this and go ahead with --force."
        message = fault.message.replace("now runs", "would run").replace("now needs", "would need")
        rule = "lost-effect" if fault.kind == "lost" else "effect"
        findings.append(refusal(rule, _first_import(attempt, path), message, way_out))
    return findings, replace(tried, kept=frozenset(kept), in_place=frozenset(in_place))


def other_faults(attempt: Attempt) -> Iterator[Finding]:
    relocation, tree = attempt.relocation, attempt.before.model.tree
    for path in attempt.contents.keys() & relocation.after.model.files.failures.keys():
        message = (
            f"the result would not parse: {relocation.after.model.files.failures[path].reason}"
        )
        yield refusal("second-opinion", Place(path), message, "Please report this.")
    for moved in relocation.statements:
        yield from statement_faults(relocation, moved)
    yield from bindings.moved_code_faults(relocation, attempt.doubled)
    for path, names in _disturbed(attempt).items():
        yield from bindings.file_faults(relocation, path, names - attempt.doubled)
    for path in sorted({*attempt.names, attempt.request.target}) if attempt.names else ():
        yield from bindings.early_reads(relocation, path)
        new = relocation.after.model.files.get(path)
        for line, message in imports.newly_needed_too_early(relocation, new) if new else ():
            yield refusal("order", Place(path, line), message)
    yield from _test_dependencies(attempt)
    yield from _imported_name_faults(attempt)
    for old_path, new_path in attempt.paths.items():
        if old_path in tree and old_path.endswith(".py"):
            yield from files.moved_file_faults(relocation, old_path, new_path)
    for path in attempt.request.new_files:
        if fault := files.new_file_fault(relocation, path):
            yield refusal("file-name", Place(path), fault)
    arrived = (attempt.paths[one.path] for one in attempt.request.symbols if attempt.paths)
    for path in (*attempt.request.new_files, *arrived):
        if fault := files.name_fault(relocation, path):
            yield refusal("collision", Place(path), fault, "Choose another name.")
        yield from filter(
            None, [files.packaging_fault(relocation, attempt.request.symbols[0].path, path)]
        )


def unread(attempt: Attempt, *, alias: bool) -> Iterator[Finding]:
    """Code that may use what moves, and that could not be looked into."""
    model, symbols = attempt.before.model, attempt.request.symbols
    names = {one.name for one in symbols if one.scope <= 0}
    for name in sorted(names):
        paths = model.search.files_containing(name)
        model.files.load(paths)
        yield from (unparsed(model, path, name) for path in paths if path in model.files.failures)
    if names := {name for name in names if name.startswith("_") or not alias}:
        unseen = Unseen(model.project)
        yield from unseen.unsearched()
        for found in unseen.uses(names, {one.path for one in symbols}).values():
            yield from found


def _imported_name_faults(attempt: Attempt) -> Iterator[Finding]:
    """Code that goes through a module's names also sees those that it imports."""
    relocation = attempt.relocation
    versions = relocation.before, relocation.after
    for path in sorted(relocation.ends) if attempt.names else ():
        old, new = (version.model.files.get(path) for version in versions)
        for version, file, other in ((versions[0], old, new), (versions[1], new, old)):
            for entry in (e for e in file.facts.imports if not e.scope) if file and other else ():
                if other and entry.bound not in other.scopes[0].bindings and entry.name != "*":
                    if reason := imported_name_fault(relocation, version, path, entry.bound):
                        verb = "no longer import" if file is old else "import"
                        message = f"this would {verb} `{entry.bound}`, and {reason}"
                        yield refusal("convention", _first_import(attempt, path), message)


def _test_dependencies(attempt: Attempt) -> Iterator[Finding]:
    """Tests are seldom installed with the code."""
    relocation, is_test = attempt.relocation, attempt.before.liveness.code.paths.is_test
    for path in (*_edited(attempt), *attempt.request.new_files):
        new = relocation.new_path(path)
        was, now = (
            [*filter(is_test, version.loading.of_entries(one, file.facts.imports))] if file else []
            for version, one in ((attempt.before, path), (relocation.after, new))
            for file in [version.model.files.get(one)]
        )
        if now and not is_test(new) and (is_test(path) or not was):
            message = f"this would depend on the tests, by importing {now[0]}"
            yield refusal("effect", _first_import(attempt, path), message)


def _edited(attempt: Attempt) -> list[str]:
    """The Python files that change or move, by their old paths."""
    paths = {*attempt.contents, *attempt.paths}
    python = attempt.before.model.tree.python_paths()
    return sorted(path for path in paths.intersection(python) if not path.endswith(".pyi"))


def _first_import(attempt: Attempt, path: str) -> Place:
    """The one that names what moves, if any does."""
    model = attempt.before.model
    names = {one.name for one in attempt.request.symbols}
    entries = model.files[path].facts.imports if path in model.tree else []
    named = [one for one in entries if names & {one.name, *one.module.split(".")}]
    return model.place(path, (named or entries)[0].at) if entries else Place(path, 1)


def _cycle_faults(attempt: Attempt, *, offers_local: bool) -> tuple[list[Finding], frozenset[str]]:
    """With the files that the cycles go through."""
    relocation, model = attempt.relocation, attempt.before.model
    starts = imports.cycle_starts(relocation, map(relocation.new_path, _edited(attempt)))
    way_out = "Move it to a module that the others do not import."
    if attempt.needed and attempt.request.owner:
        needed = ", ".join(f"`{symbol.name}`" for symbol in attempt.needed[:3])
        way_out = f"It needs {needed} from its old module. Move that first, or leave the method."
    elif attempt.needed:
        way_out = f"Move these too: {' '.join(map(model.describe, attempt.needed))}"
    if offers_local and attempt.names:
        way_out = f"--local-imports breaks a cycle that only functions need. Or: {way_out}"
    found: dict[frozenset[str], Finding] = {}
    for name, start, read in imports.cycle_faults(relocation, starts):
        paths = [place.path for place in read.cycle]
        message = (
            f"the imports would go round ({' → '.join([*paths, paths[0]])}): with {start} "
            f"imported first, `{name}` is asked for before it is bound"
        )
        finding = refusal("import-cycle", _cause(attempt, name, read.place), message, way_out)
        found.setdefault(frozenset(paths), finding)
    return [*found.values()][:_MAX_CYCLES], frozenset[str]().union(*found)


def _cause(attempt: Attempt, name: str, otherwise: Place) -> Place:
    """Where the code, as it stands, reads a name that a new import is for."""
    model = attempt.before.model
    for path in (*attempt.names, attempt.relocation.old_path(otherwise.path)):
        if file := model.files.get(path):
            places = [getattr(file.exprs[read], "at", 0) for read in file.reads(name, 0)]
            places += (entry.at for entry in file.facts.imports if entry.name == name)
            if places:
                return model.place(path, places[0])
    return otherwise


def _load_faults(attempt: Attempt) -> Iterator[tuple[str, imports.LoadFault]]:
    relocation = attempt.relocation
    for path in _edited(attempt):
        new = relocation.new_path(path)
        yield from ((path, fault) for fault in imports.load_faults(relocation, path, new))
        was, now = _local_loads(attempt.before, path), _local_loads(relocation.after, new)
        for owner in sorted(was.keys() & now.keys()):
            if [*map(relocation.new_path, was[owner])] != now[owner]:
                faults = imports.local_load_faults(relocation, new, was[owner], now[owner])
                yield from ((path, fault) for fault in faults)


def _local_loads(version: Version, path: str) -> dict[tuple[str, ...], list[str]]:
    """What the imports in each function load."""
    file, entries = version.model.files.get(path), defaultdict[tuple[str, ...], list[Import]](list)
    for entry in file.facts.imports if file else ():
        if file and file.around(entry.scope, "function") is not None:
            entries[file.owner(entry.scope)].append(entry)
    return {owner: version.loading.of_entries(path, some) for owner, some in entries.items()}


def _disturbed(attempt: Attempt) -> dict[str, set[str]]:
    """For each file that changes, or stars one that does, the names that may bind otherwise."""
    relocation, found = attempt.relocation, defaultdict[str, set[str]](set)
    uses = Uses(attempt.before.model)
    for path in _edited(attempt):
        old = attempt.before.model.files.get(path)
        new = relocation.after.model.files.get(relocation.new_path(path))
        if old and new:
            was, now = (
                {spec_of(e) for e in file.facts.imports if not e.scope} for file in (old, new)
            )
            names = {spec.bound for spec in was ^ now} | (
                old.scopes[0].bindings.keys() ^ new.scopes[0].bindings.keys()
            )
            names.update(*attempt.names.values(), (one.name for one in attempt.request.symbols))
            found[path] |= names
            is_new = old.scopes[0].bindings.keys() != new.scopes[0].bindings.keys()
            for file, _ in uses.all_starring(path) if is_new or old.exports != new.exports else ():
                found[file.path] |= names
    return found
