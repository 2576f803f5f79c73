"""Keep the aliases that we wrote earlier standing for the names as they now are."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from codemods.aliases import templates
from codemods.aliases.attributes import as_renamed
from codemods.aliases.imports import used_names
from codemods.aliases.inputs.calls import input_aliases
from codemods.aliases.modules import read_module
from codemods.aliases.read import MARKS, OwnCode, read
from codemods.aliases.spec import AliasError, AliasSpec, Setting
from codemods.aliases.write import altered_line
from migrate.infer.values import Class
from migrate.refactor.aliases.renamed_files import RenamedFiles
from migrate.refactor.rename.renamed import Renamed
from migrate.references.model import Model
from migrate.workspace.tree import Tree

_MARKS = re.compile("|".join((*MARKS, templates.MODULE_DOC)).encode())


def follow_renames(model: Model, files: RenamedFiles, renamed: Sequence[Renamed]) -> None:
    places = {dotted_name(one, one.old): dotted_name(one, one.new) for one in renamed}
    for path in concerned(model.tree, files, {one.old for one in renamed}):
        with suppress(AliasError):  # the rename itself reports a file that does not parse
            if not follow_module_alias(files, path, places):
                _follow(model, files, path, renamed, places)


def concerned(tree: Tree, files: RenamedFiles, words: Iterable[str]) -> list[str]:
    """The files with aliases of ours that are changed, or spell one of these words."""
    python = tree.python_paths()
    paths = {path for word in words for path in tree.files_containing(word.encode(), python)}
    return tree.files_containing(_MARKS, sorted(paths.union(filter(files.is_changed, python))))


def dotted_name(one: Renamed, name: str) -> str:
    above = one.module.split(".")[: -1 if one.kind == "module" else None]
    return ".".join([*above, *one.owner, name])


def relocated(dotted: str, places: Mapping[str, str]) -> str:
    """A dotted name, after the modules and definitions in `places` have got their new ones."""
    for old in sorted(places, key=len, reverse=True):
        if f"{dotted}.".startswith(f"{old}."):
            return places[old] + dotted.removeprefix(old)
    return dotted


def follow_module_alias(files: RenamedFiles, path: str, places: Mapping[str, str]) -> bool:
    """False if the file is no module's alias."""
    if whole := read_module(before := files.before(path)):
        moved = replace(whole, old=relocated(whole.old, places), new=relocated(whole.new, places))
        if moved != whole:
            files.put_module_alias(files.new_path(path), moved, before)
    return bool(whole)


def _follow(
    model: Model,
    files: RenamedFiles,
    path: str,
    renamed: Sequence[Renamed],
    places: Mapping[str, str],
) -> None:
    own, now = read(files.before(path)), set()
    for spec in own.lines:
        if spec.form == "attribute":
            now |= as_renamed(files.before(path), files.after(path), spec)
        elif spec.is_moved:
            now.add(replace(spec, new=relocated(spec.new, places)))
        elif not spec.is_input:
            targets = (one.new for one in renamed if _is_target(model, files, path, spec, one))
            owner = files.definition(path, spec.owner)[0]
            now.add(replace(spec, owner=owner, new=next(targets, spec.new)))
    now.update(alias.spec for alias in input_aliases(files.after(path)))
    now = {spec for spec in now if spec.old != spec.new}
    if now != own.lines.keys() or _has_stale_names(files, path, own, renamed):
        files.set_aliases(path, now)


def _has_stale_names(
    files: RenamedFiles, path: str, own: OwnCode, renamed: Sequence[Renamed]
) -> bool:
    """Alias code also spells its surroundings: a hook's parameter, an import's other name."""
    spelled = {name for piece in own.pieces for name in used_names(piece.node)}
    if not any(one.symbol.path == path and one.old in spelled for one in renamed):
        return False
    return bool(altered_line(files.after(path), Setting(path)))


def _is_target(model: Model, files: RenamedFiles, path: str, spec: AliasSpec, one: Renamed) -> bool:
    if one.old != spec.new or one.kind == "local":
        return False
    if (one.symbol.path, ".".join(one.owner)) == (path, spec.owner):
        return True
    if spec.form == "name":  # of something imported
        return not one.owner and spec.new not in files.after(path).bindings
    file = model.files[path]
    heirs = (Class(file, n) for n in file.classes if ".".join(file.owner(n)) == spec.owner)
    bases = (base for heir in heirs for base in model.hierarchy.ancestry(heir).classes)
    return any(base.member(one.old) == one.symbol for base in bases)
