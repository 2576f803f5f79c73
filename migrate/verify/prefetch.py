"""What a change seems to rename, going by its words alone. No verdict rests on it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches

from migrate.index.words import words_in
from migrate.refactor.rename.checks.preconditions import violations
from migrate.references.model import Model
from migrate.workspace.project import no_progress
from migrate.workspace.tree import Tree

_MAX_WORDS = 20  # a change that drops more words than this does other things too


def dropped_words(before: Tree, after: Tree, paths: Iterable[str]) -> set[bytes]:
    """The words that some file, which both trees have, no longer holds."""
    return {word for p in paths for word in words_in(before.read(p)) - words_in(after.read(p))}


def prefetch_for_renames(model: Model, head: Tree, paths: Iterable[str]) -> None:
    """Ask what the checks of those renames will ask. For a process of its own."""
    model.project = replace(model.project, progress=no_progress)
    kept = [path for path in paths if path in model.tree and path in head]
    olds = sorted(map(bytes.decode, dropped_words(model.tree, head, kept)))
    if len(olds) > _MAX_WORDS:
        return
    news = [*map(bytes.decode, dropped_words(head, model.tree, kept))]
    renames = {
        symbol: new
        for old in filter(str.isidentifier, olds)
        for new in get_close_matches(old, news, n=1, cutoff=0)
        for one in model.references(old)
        if one.role == "definition"
        for symbol in one.target.symbols
    }
    violations(model, renames)
