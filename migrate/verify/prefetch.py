"""What a change seems to rename, going by its words alone, is checked on another core at once.

The answer counts only if those turn out to be the very renames that it makes.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

from migrate.findings import Finding, Place
from migrate.index.facts import Text, line_of
from migrate.index.file import File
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
    def __init__(self, model: Model, head: Tree, paths: list[str], answers: Iterator[Any]) -> None:
        self._model, self._head, self._paths, self._answers = model, head, paths, answers

    def violations(self, renames: Mapping[Symbol, str]) -> list[Finding]:
        found = next(self._answers, None) if next(self._answers, None) == renames else None
        return (
            _violations(self._model, self._head, self._paths, renames) if found is None else found
        )


@contextmanager
def forecast(model: Model, head: Tree, paths: Iterable[str]) -> Iterator[Forecast]:
    kept = [path for path in paths if path in model.tree and path in head]

    def work(send: Callable[[object], None]) -> None:
        send(renames := _likely_renames(model, head, kept))
        send(_violations(model, head, kept, renames))

    with model.working_ahead(work) as answers:
        yield Forecast(model, head, kept, answers)


def _violations(
    model: Model, head: Tree, paths: list[str], renames: Mapping[Symbol, str]
) -> list[Finding]:
    names = {symbol.name.encode() for symbol in renames}
    reworded: set[Place] = set()
    for path in paths:
        gone = names & dropped_words(model.tree, head, [path])
        if gone and not path.endswith(".ipynb") and (file := model.files.get(path)):
            reworded.update(Place(path, line) for line in _lines_with_only(file, gone))
    return violations(model, renames, reworded=reworded)


def _lines_with_only(file: File, words: set[bytes]) -> set[int]:
    """The lines on which there are strings, and each holds one of the words."""
    holds: dict[range, bool] = defaultdict(bool)
    for text in map(file.expr, file.facts.texts):
        if type(text) is Text:  # the pieces of an f-string share its extent
            found = words_in(text.value.encode(errors="replace"))
            holds[range(text.at, text.end)] |= not words.isdisjoint(found)
    lines: dict[bool, set[int]] = {True: set(), False: set()}
    for extent, is_held in holds.items():
        lines[is_held].update(range(line_of(extent.start), line_of(extent.stop) + 1))
    return lines[True] - lines[False]


def _likely_renames(model: Model, head: Tree, kept: list[str]) -> dict[Symbol, str]:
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
