"""What a rename does about aliases: add new ones, and keep the old ones pointing right."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import partial

from codemods.aliases.spec import AliasSpec
from migrate.errors import MigrateError
from migrate.findings import Finding
from migrate.refactor.aliases.choose import Choice
from migrate.refactor.aliases.due import checked_version
from migrate.refactor.aliases.follow import dotted_name, follow_renames
from migrate.refactor.aliases.inputs import alias_inputs, served_names, taken_keywords
from migrate.refactor.aliases.renamed_files import RenamedFiles
from migrate.refactor.rename.renamed import Renamed, RenamedInput
from migrate.references.model import Model
from migrate.workspace.changes import FileChange
from migrate.workspace.settings import RenameEntry


def with_aliases(
    model: Model,
    entry: RenameEntry,
    renamed: Sequence[Renamed],
    inputs: Sequence[RenamedInput],
    changes: Sequence[FileChange],
) -> tuple[list[FileChange], list[Finding]]:
    """The plain rename `changes`, with the aliases that follow it and those that it asks for."""
    files = RenamedFiles(model.tree, changes)
    findings: list[Finding] = []
    follow_renames(model, files, renamed)
    if entry.alias or entry.alias_only:
        remove_in = checked_version(entry.remove_in)
        _check_names_are_known(model, entry, renamed, inputs)
        findings += _alias_definitions(model, files, _wanted(model, entry, renamed), remove_in)
        defined = {one.old for one in renamed}
        findings += alias_inputs(files, inputs, defined, partial(_is_asked_for, entry), remove_in)
        if model.project.settings.api != "none" and not entry.alias_only:
            findings += taken_keywords(files)
        if (entry.strings or entry.everywhere) and model.project.settings.api != "none":
            findings += served_names(files)
    written, more = files.written()
    return written, findings + more


def _alias_definitions(
    model: Model, files: RenamedFiles, wanted: Sequence[Renamed], remove_in: str
) -> Iterator[Finding]:
    choice = Choice(model, files, remove_in)
    choice.cover(wanted)
    for path, specs in sorted(choice.specs.items()):
        present = files.aliases(path)
        taken = {(spec.form, spec.owner, spec.old) for spec in present}
        if fresh := {spec for spec in specs if (spec.form, spec.owner, spec.old) not in taken}:
            files.set_aliases(path, present | fresh)
    for one in choice.modules:
        path = one.symbol.path
        path = path if path in model.tree else posixpath.join(path, "__init__.py")
        spec = AliasSpec("module", "", one.module, dotted_name(one, one.new), remove_in)
        files.put_module_alias(path, spec, files.before(path))
    yield from choice.findings


def _wanted(model: Model, entry: RenameEntry, renamed: Sequence[Renamed]) -> list[Renamed]:
    if entry.alias_only:
        return [one for one in renamed if any(_is_named(one, name) for name in entry.alias_only)]
    is_closed = model.project.settings.api == "none"
    return [one for one in renamed if not one.old.startswith("_") and not is_closed]


def _is_named(one: Renamed, name: str) -> bool:
    words = name.replace(":", ".").split(".")
    return dotted_name(one, one.old).split(".")[-len(words) :] == words


def _is_asked_for(entry: RenameEntry, typed: str) -> bool:
    return not entry.alias_only or any(_spells(name, typed) for name in entry.alias_only)


def _spells(name: str, typed: str) -> bool:
    """`max_bs` also names the flag `--max-bs`."""
    return name.lstrip("-").replace("-", "_") == typed.lstrip("-").replace("-", "_")


def _check_names_are_known(
    model: Model, entry: RenameEntry, renamed: Sequence[Renamed], inputs: Sequence[RenamedInput]
) -> None:
    olds = sorted({one.old for some in (renamed, inputs) for one in some})
    # A recorded rename is run again long after its names have gone.
    for name in entry.alias_only if olds and entry not in model.project.settings.rename else ():
        is_input = any(_spells(name, one.old) for one in inputs)
        if not is_input and not any(_is_named(one, name) for one in renamed):
            some = ", ".join(get_close_matches(name, olds, cutoff=0))
            raise MigrateError(
                f"--alias-only {name}: no such name is renamed. Some that are: {some}."
            )
