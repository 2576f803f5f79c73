"""What a rename does about aliases: add new ones, and keep the old ones pointing right."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches

from codemods.aliases import templates
from codemods.aliases.attributes import as_renamed
from codemods.aliases.imports import used_names
from codemods.aliases.modules import read_module, write_module
from codemods.aliases.read import MARKS, OwnCode, read
from codemods.aliases.source import Source
from codemods.aliases.spec import AliasError, AliasSpec, Setting
from codemods.aliases.style import Style
from codemods.aliases.write import altered_line
from migrate.errors import MigrateError
from migrate.findings import Finding
from migrate.infer.values import Class
from migrate.refactor.aliases.choose import Choice
from migrate.refactor.aliases.due import parse_version
from migrate.refactor.aliases.files import setting_for
from migrate.refactor.aliases.renamed_files import RenamedFiles
from migrate.refactor.rename.renamed import Renamed
from migrate.references.model import Model
from migrate.workspace.changes import FileChange
from migrate.workspace.settings import RenameEntry


def add_aliases(
    model: Model, entry: RenameEntry, renamed: Sequence[Renamed], changes: Sequence[FileChange]
) -> tuple[list[FileChange], list[Finding]]:
    """The plain rename `changes`, with an alias for each public name in `renamed`."""
    remove_in = (entry.remove_in or "").strip()
    if remove_in:
        parse_version(remove_in, "--remove-in")
    files = RenamedFiles(model.project.tree, changes)
    choice = Choice(model, files, remove_in)
    choice.cover(_wanted(model, entry, renamed))
    for path, specs in sorted(choice.specs.items()):
        present = read(files.after(path)).lines.keys()
        taken = {(spec.form, spec.owner, spec.old) for spec in present}
        if fresh := {spec for spec in specs if (spec.form, spec.owner, spec.old) not in taken}:
            files.set_aliases(path, present | fresh, star_imported=path in choice.star_imported)
    for module in choice.modules:
        _leave_module_alias(model, files, module, remove_in)
    return files.changes, [*choice.findings, *files.findings]


def _wanted(model: Model, entry: RenameEntry, renamed: Sequence[Renamed]) -> list[Renamed]:
    if not entry.alias_only:
        return [one for one in renamed if not one.old.startswith("_")]

    def is_named(one: Renamed, name: str) -> bool:
        path = [*one.module.split("."), *one.owner, *[one.old] * (one.kind != "module")]
        words = name.replace(":", ".").split(".")
        return path[-len(words) :] == words

    for name in entry.alias_only:
        # A recorded rename is run again long after its names have gone.
        is_recorded = entry in model.project.settings.rename
        if renamed and not is_recorded and not any(is_named(one, name) for one in renamed):
            olds = sorted({one.old for one in renamed})
            some = ", ".join(get_close_matches(name, olds, cutoff=0))
            raise MigrateError(
                f"--alias-only {name}: no such name is renamed. Some that are: {some}."
            )
    return [one for one in renamed if any(is_named(one, name) for name in entry.alias_only)]


def _leave_module_alias(model: Model, files: RenamedFiles, module: Renamed, remove_in: str) -> None:
    path, tree = module.symbol.path, model.project.tree
    source = files.before(path) if path in tree else Source("")
    path = path if path in tree else posixpath.join(path, "__init__.py")
    spec = AliasSpec("module", "", module.module, _new_dotted(module), remove_in)
    _put_module_alias(model, files, path, spec, source)


def _new_dotted(module: Renamed) -> str:
    return module.module.removesuffix(module.old) + module.new


def _put_module_alias(
    model: Model, files: RenamedFiles, path: str, spec: AliasSpec, like: Source
) -> None:
    setting = setting_for(model.project.tree, path)
    style = Style.of(like, setting.width)
    text = write_module(
        spec, style, is_package=setting.is_package, is_script="__main__" in like.text
    )
    files.put(path, text.replace("\n", like.newline))


def follow_renames(
    model: Model, renamed: Sequence[Renamed], changes: Sequence[FileChange]
) -> tuple[list[FileChange], list[Finding]]:
    """`changes`, with the aliases that we wrote earlier standing for the names as they now are."""
    tree = model.project.tree
    marks = re.compile("|".join((*MARKS, templates.MODULE_DOC)).encode())
    words = sorted({one.old for one in renamed})
    spelled = re.compile("|".join(map(re.escape, words)).encode())
    paths = (
        tree.files_containing(marks, tree.files_containing(spelled, tree.python_paths()))
        if words
        else []
    )
    if not paths:
        return list(changes), []
    files = RenamedFiles(tree, changes)
    for path in paths:
        with suppress(AliasError):  # the rename itself reports a file that does not parse
            _follow(model, files, path, renamed)
    return files.changes, files.findings


def _follow(model: Model, files: RenamedFiles, path: str, renamed: Sequence[Renamed]) -> None:
    before = files.before(path)
    if whole := read_module(before):
        moved = replace(whole, old=_moved(whole.old, renamed), new=_moved(whole.new, renamed))
        if moved != whole:
            _put_module_alias(model, files, files.new_path(path), moved, before)
        return
    own = read(before)
    now = {new for spec in own.lines for new in _followed(model, files, path, spec, renamed)}
    if now != own.lines.keys() or _has_stale_names(files, path, own, renamed):
        files.set_aliases(path, {spec for spec in now if spec.old != spec.new})


def _followed(
    model: Model, files: RenamedFiles, path: str, spec: AliasSpec, renamed: Sequence[Renamed]
) -> set[AliasSpec]:
    if spec.form == "attribute":
        return as_renamed(files.before(path), files.after(path), spec)
    targets = (one.new for one in renamed if _is_target(model, files, path, spec, one))
    return {replace(spec, owner=files.definition(path, spec.owner)[0], new=next(targets, spec.new))}


def _has_stale_names(
    files: RenamedFiles, path: str, own: OwnCode, renamed: Sequence[Renamed]
) -> bool:
    """Alias code also spells its surroundings: a hook's parameter, an import's other name."""
    spelled = {name for piece in own.pieces for name in used_names(piece.node)}
    if not any(one.symbol.path == path and one.old in spelled for one in renamed):
        return False
    return bool(altered_line(files.after(path), Setting(path)))


def _moved(dotted: str, renamed: Sequence[Renamed]) -> str:
    for one in renamed:
        if one.kind == "module" and f"{dotted}.".startswith(f"{one.module}."):
            return _new_dotted(one) + dotted.removeprefix(one.module)
    return dotted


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
