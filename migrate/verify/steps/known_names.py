"""A change may move uses to names that the base has already. The base is then moved there first."""

from __future__ import annotations

from collections.abc import Sequence

from migrate.index.words import words_in
from migrate.refactor.aliases.find import find_aliases
from migrate.refactor.aliases.signs import ALIAS_SIGN
from migrate.refactor.rename.plan import plan_rename
from migrate.references.model import Model
from migrate.verify.change import Change
from migrate.verify.comparison import Comparison, Options
from migrate.verify.prefetch import dropped_words
from migrate.verify.steps.step import Step
from migrate.workspace.changes import FileChange
from migrate.workspace.project import Project
from migrate.workspace.text import decode
from migrate.workspace.tree import Tree


def recorded_renames(comparison: Comparison, change: Change, options: Options) -> Step | None:
    """What `migrate rename` would write, as when a merge has brought old names back."""
    base = comparison.base
    if not base.settings.rename:
        return None
    plan = plan_rename(base, base.settings.rename, recorded=True)
    if plan.refusals or not plan.paths or not set(plan.paths) <= set(comparison.origin.paths):
        return None
    return Step(("old names follow the renames that the base records",), base=plan.changes)


def uses_of_aliases(comparison: Comparison, change: Change, options: Options) -> Step | None:
    edits = _uses_of_aliases(comparison.base, comparison.head, comparison.origin.paths)
    return Step(("uses of deprecated aliases take the new names",), base=edits) if edits else None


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
