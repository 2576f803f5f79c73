"""After the edits, each name must mean what it did, and be bound by the time that it is read."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping

from migrate.effects.needs import ImportNeeds
from migrate.findings import Finding, Place
from migrate.index.file import BindingId, File
from migrate.refactor.move.checks.relocation import Relocation, refusal
from migrate.refactor.move.checks.routes import differing_routes, replacers
from migrate.refactor.move.checks.version import Version
from migrate.refactor.move.contents import global_reads
from migrate.resolve.referents import Referent

Variable = tuple[str, str]  # a module's path, and a name


def is_same(
    moved: Mapping[Variable, str], files: Mapping[str, str], was: Referent, now: Referent
) -> bool:
    """`moved` has the new module of each variable, and `files` the new path of each module."""
    before = [
        (
            moved.get((s.symbol.path, s.symbol.name)) or files.get(s.symbol.path, s.symbol.path),
            s.symbol.name,
        )
        if isinstance(s, BindingId)
        else (s.kind, files.get(s.name, s.name) if s.kind == "module" else s.name)
        for s in was.sources
    ]
    after = [(s.symbol.path, s.symbol.name) if isinstance(s, BindingId) else s for s in now.sources]
    return {*before} == {*after}


def moved_code_faults(relocation: Relocation, doubled: Collection[str]) -> Iterator[Finding]:
    """`doubled` are the names of which both modules have their own."""
    for one in relocation.statements:
        old, new = one.old, one.new
        was, now = global_reads(old.file, [old.span]), global_reads(new.file, [new.span])
        for name in sorted(was.keys() & now.keys() - set(doubled)):
            yield from _compared(relocation, old.file, new.file, was[name][0], name)


def file_faults(relocation: Relocation, path: str, names: Iterable[str]) -> Iterator[Finding]:
    """For the code that stays in a file, and some of the names that it may read."""
    old = relocation.before.model.files.get(path)
    new = relocation.after.model.files.get(relocation.new_path(path))
    if old is None or new is None:
        return
    leaving = [one.old.span for one in relocation.statements if one.old.file is old]
    for name in sorted(names):
        reads = (read for read in old.reads(name, 0) if all(read not in span for span in leaving))
        read = next(reads, None)
        if read is not None and new.reads(name, 0):
            yield from _compared(relocation, old, new, read, name)


def early_reads(relocation: Relocation, path: str) -> Iterator[Finding]:
    """The names that a module now reads, as it is imported, before they are bound."""
    olds = {relocation.old_path(path), *(one.old.path for one in relocation.statements)}
    known = {name for old in olds for name, _ in _too_early(relocation.before, old)}
    for name, place in _too_early(relocation.after, path):
        if name not in known:
            message = f"`{name}` would be read before it is bound"
            way_out = "What the moved code needs stands below its first use. Move that up first."
            yield refusal("order", place, message, way_out)


def _too_early(version: Version, path: str) -> Iterator[tuple[str, Place]]:
    file = version.model.files.get(path)
    if file is not None and not path.endswith(".pyi"):
        needs = ImportNeeds(version.model, file)
        top = (number for number, one in enumerate(file.facts.statements) if one.parent < 0)
        for read in (read for number in top for read in needs.reads(number)):
            bindings = file.bindings_of(name := file.last_name(read), 0)
            if bindings and all(
                (one.since > read and not one.from_inner)
                or (one.kind == "import" and file.facts.imports[one.value].typing_only)
                for one in bindings
            ):
                yield name, Place(path, file.line(read))
        for entry in version.cycles.running_imports(path):
            if entry.name and version.referents.imported(file, entry).typing_only:
                yield entry.name, version.model.place(path, entry.at)


def _compared(
    relocation: Relocation, old: File, new: File, read: int, name: str
) -> Iterator[Finding]:
    before, after = relocation.before, relocation.after
    was, now = before.referents.in_scope(old, 0, [name]), after.referents.in_scope(new, 0, [name])
    place = before.model.place(old.path, getattr(old.exprs[read], "at", 0))
    rebinding = [before.model.place(b.symbol.path, b.at) for b in was.bindings if b.from_inner]
    is_kept = relocation.is_same(was, now) or (was.origin is not None and not was.exists)
    routes = differing_routes(was, now, relocation.new_path)
    writers = replacers(before, after, was, *routes) if any(routes) or not is_kept else None
    if rebinding and (writers is not None or not is_kept):
        module = before.model.modules.name(was.bindings[0].symbol.path)
        yield refusal(
            "shared-variable",
            place,
            f"`{name}` is rebound, and both modules would use it: one would keep a stale copy",
            f"Move {module}:{name} together with all the code that uses it.",
            *((one, "rebinds it") for one in rebinding[:3]),
        )
    elif not is_kept:
        yield refusal("collision", place, f"`{name}` would mean something else in {new.path}")
    elif writers:
        yield refusal(
            "patched",
            place,
            f"`{name}` is replaced at run time, and this would read it from another module",
            f"Move all the code that reads `{name}` together, or use --force and mend the patch.",
            *((one, "replaces it") for one in writers[:3]),
        )
