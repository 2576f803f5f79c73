"""What a change seems to rename, going by its words alone, is checked on another core at once.

The answer counts only if those turn out to be the very renames that it makes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

from migrate.findings import Finding
from migrate.index.symbols import Symbol
from migrate.index.words import words_in
from migrate.refactor.rename.checks.preconditions import violations
from migrate.refactor.rename.select.duck_typing import settled
from migrate.references.model import Model
from migrate.verify.checks.names.renames import defined_by
from migrate.workspace.tree import Tree

_MAX_WORDS = 20  # a change that drops more words than this does other things too


def dropped_words(before: Tree, after: Tree, paths: Iterable[str]) -> set[bytes]:
    """The words that some file, which both trees have, no longer holds."""
    return {word for p in paths for word in words_in(before.read(p)) - words_in(after.read(p))}


class Forecast:
    def __init__(self, model: Model, answers: Iterator[Any]) -> None:
        self._model, self._answers = model, answers

    def violations(self, renames: Mapping[Symbol, str]) -> list[Finding]:
        found = next(self._answers, None) if next(self._answers, None) == renames else None
        return violations(self._model, renames) if found is None else found


@contextmanager
def forecast(model: Model, head: Tree, paths: Iterable[str]) -> Iterator[Forecast]:
    def work(send: Callable[[object], None]) -> None:
        send(renames := _likely_renames(model, head, paths))
        send(violations(model, renames))

    with model.working_ahead(work) as answers:
        yield Forecast(model, answers)


def _likely_renames(model: Model, head: Tree, paths: Iterable[str]) -> dict[Symbol, str]:
    kept = [path for path in paths if path in model.tree and path in head]
    olds = sorted(map(bytes.decode, dropped_words(model.tree, head, kept)))
    if len(olds) > _MAX_WORDS:
        return {}
    news = sorted(map(bytes.decode, dropped_words(head, model.tree, kept)))
    return {
        symbol: new
        for old in filter(str.isidentifier, olds)
        for new in get_close_matches(old, news, n=1, cutoff=0)
        for one in model.references(old)
        if one.path in kept
        for symbol in defined_by(model, settled(model, one))
    }
