"""A change may move uses to names that the base has already. The base is then moved there first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from migrate.index.words import words_in
from migrate.refactor.aliases.find import find_aliases
from migrate.refactor.aliases.signs import ALIAS_SIGN
from migrate.refactor.rename.plan import plan_rename
from migrate.references.model import Model
from migrate.verify.prefetch import dropped_words
from migrate.workspace.changes import FileChange
from migrate.workspace.project import Project
from migrate.workspace.text import decode
from migrate.workspace.tree import Tree


def normalised_bases(
    base: Project, head: Tree, paths: Sequence[str]
) -> Iterator[tuple[Project, str]]:
    """Other bases to hold the change against, each with the step that leads to it."""
    for plan, step in (
        (_recorded_renames, "old names follow the renames that the base records"),
        (_uses_of_aliases, "uses of deprecated aliases take the new names"),
    ):
        if edits := plan(base, head, paths):
            yield replace(base, tree=base.tree.with_changes(edits)), step


def _recorded_renames(base: Project, head: Tree, paths: Sequence[str]) -> Sequence[FileChange]:
    """What `migrate rename` would write, as when a merge has brought old names back."""
    plan = plan_rename(base, base.settings.rename, recorded=True)
    is_made = all(edit.path in paths for edit in plan.changes)
    return plan.changes if is_made and not plan.refusals else ()


def _uses_of_aliases(base: Project, head: Tree, paths: Sequence[str]) -> Sequence[FileChange]:
    """What `aliases --expire` would write in the changed files, with the aliases left standing."""
    tree = base.tree
    python = [path for path in tree.python_paths() if not tree.is_oversized(path)]
    kept = [p for p in set(paths).intersection(python) if p in head and not head.is_oversized(p)]
    gone = dropped_words(tree, head, kept)
    homes = tree.files_containing(ALIAS_SIGN, python) if gone else ()
    aliases = [
        alias
        for path in homes
        if not gone.isdisjoint(words_in(tree.read(path)))
        for alias in find_aliases(path, decode(tree.read(path), python=True).text)
        if alias.old.encode() in gone and not alias.fault
    ]
    if not aliases:
        return ()
    from migrate.refactor.aliases.plan import plan_removal

    plan = plan_removal(Model(base), aliases)
    users = set(kept) - {alias.path for alias in aliases}
    return () if plan.refusals else [edit for edit in plan.changes if edit.path in users]
