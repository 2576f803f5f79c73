"""What a move does about aliases: keep the old places working, and take earlier aliases along."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from codemods.aliases.inputs.calls import input_aliases
from codemods.aliases.names import exported_names
from codemods.aliases.read import read
from codemods.aliases.spec import AliasError, AliasSpec
from migrate.findings import Finding, Place
from migrate.refactor.aliases.choose import is_imported, star_imports
from migrate.refactor.aliases.due import checked_version
from migrate.refactor.aliases.files import as_finding
from migrate.refactor.aliases.follow import concerned, follow_module_alias, relocated
from migrate.refactor.aliases.renamed_files import RenamedFiles
from migrate.references.model import Model
from migrate.workspace.changes import FileChange


@dataclass(frozen=True)
class Moved:
    """A top-level definition that goes to another module."""

    old_path: str
    old_name: str
    new_path: str
    new_module: str  # dotted
    new_name: str


@dataclass(frozen=True)
class MovedModule:
    old_path: str  # of a package, its `__init__.py` or its folder
    old_dotted: str
    new_dotted: str


def keep_old_places(
    model: Model,
    changes: Sequence[FileChange],
    moved: Sequence[Moved | MovedModule],
    *,
    alias: bool,
    remove_in: str | None = None,
) -> tuple[list[FileChange], list[Finding]]:
    """The plain move `changes`, with the aliases that follow it, and with new ones if asked."""
    files, version = RenamedFiles(model.tree, changes), checked_version(remove_in)
    names = [one for one in moved if isinstance(one, Moved)]
    modules = [one for one in moved if isinstance(one, MovedModule)]
    places = {one.old_dotted: one.new_dotted for one in modules}
    places |= {f"{model.modules.name(one.old_path)}.{one.old_name}": _dotted(one) for one in names}
    findings = list(_take_along(model, files, names, places))
    if alias and model.project.settings.api != "none":
        findings += _alias_names(model, files, names, version)
        for one in modules:
            path = one.old_path
            path = path if path in model.tree else posixpath.join(path, "__init__.py")
            if is_imported(path) and not path.endswith(".pyi"):
                spec = AliasSpec("module", "", one.old_dotted, one.new_dotted, version)
                files.put_module_alias(path, spec, files.before(path))
    written, more = files.written()
    return written, findings + more


def _dotted(one: Moved) -> str:
    return f"{one.new_module}.{one.new_name}"


def _take_along(
    model: Model, files: RenamedFiles, names: Sequence[Moved], places: Mapping[str, str]
) -> Iterator[Finding]:
    """Each file with aliases that the move touches gets their code afresh, with its helpers."""
    wanted: defaultdict[str, set[AliasSpec]] = defaultdict(set)
    for path in concerned(model.tree, files, {old.rpartition(".")[2] for old in places}):
        try:
            if follow_module_alias(files, path, places):
                continue
            own = read(files.before(path))
            leaving = {one.old_name: one for one in names if one.old_path == path}
            now = [_followed(model, files, path, spec, leaving, places) for spec in own.lines]
        except AliasError as error:
            yield as_finding(error, path)
            continue
        is_same = {spec for _, spec in now} == own.lines.keys()
        if own.lines and (files.is_changed(path) or not is_same):
            takers = (one.new_path for one in leaving.values() if own.inputs)
            wanted.update({home: wanted[home] for home in (path, *takers)})
            for home, spec in now:
                wanted[home].add(spec)
    for path, specs in wanted.items():
        if files.remains(path):
            files.carrying.add(path)
            kept = {spec for spec in specs if spec.old != spec.new and not spec.is_input}
            files.set_aliases(path, kept | {a.spec for a in input_aliases(files.after(path))})


def _followed(
    model: Model,
    files: RenamedFiles,
    path: str,
    spec: AliasSpec,
    leaving: Mapping[str, Moved],
    places: Mapping[str, str],
) -> tuple[str, AliasSpec]:
    """The file that an alias belongs in after the move, and what it is there."""
    top, dot, rest = spec.owner.partition(".")
    if one := leaving.get(top):
        return one.new_path, replace(spec, owner=one.new_name + dot + rest)
    if spec.is_moved:
        module, _, name = (new := relocated(spec.new, places)).rpartition(".")
        is_back = module == model.modules.name(path)
        return path, replace(spec, new=name, is_listed=False) if is_back else replace(spec, new=new)
    if spec.form == "name" and (one := leaving.get(spec.new)):
        if spec.new not in files.after(path).bindings:
            is_listed = spec.new in exported_names(files.before(path))
            return path, replace(spec, new=_dotted(one), is_listed=is_listed)
    return path, spec


def _alias_names(
    model: Model, files: RenamedFiles, names: Sequence[Moved], version: str
) -> Iterator[Finding]:
    public = [
        one for one in names if not one.old_name.startswith("_") and is_imported(one.old_path)
    ]
    files.star_imported |= {target for _, target in star_imports(model)} if public else set()
    for one in public:
        path, old = one.old_path, one.old_name
        before, after = files.before(path), files.after(path)
        is_starred = path in files.star_imported
        if old in after.bindings and (is_starred or path.endswith("__init__.py")):
            continue  # it is offered there as before, and the project may go on using it
        place = Place(path, before.bindings[old][0].lineno if old in before.bindings else 0)
        if path.endswith(".pyi") or is_starred:
            limit = "type checkers do not see" if path.endswith(".pyi") else "`import *` leaves out"
            yield Finding("note", "alias-limit", place, f"{old}: {limit} the old place")
        if not path.endswith(".pyi"):
            is_listed = old in exported_names(before) - exported_names(after) and not is_starred
            spec = AliasSpec("name", "", old, _dotted(one), version, is_listed)
            files.set_aliases(path, files.aliases(path) | {spec})
