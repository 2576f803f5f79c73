"""Data that would become what other data is already, where the program tells the two apart."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple

from migrate.findings import Finding, Place
from migrate.flow.nodes import KEY, KeywordName, Node, Sink, Spelling
from migrate.index.facts import Attribute, Name, Operation
from migrate.index.file import File
from migrate.refactor.rename.checks.proposal import Proposal
from migrate.refactor.rename.checks.strings.mentions import StringMentions, is_name
from migrate.refactor.rename.checks.strings.operations import comparison_at
from migrate.refactor.rename.hints import OTHER_NAME
from migrate.refactor.rename.outside.inputs import reads_loaded_key
from migrate.references.sinks import as_key

_LOADED = "a key of loaded data"
_TOO_FAR = "more places than a search follows"


class Datum(NamedTuple):
    """A string, or a keyword that becomes a key."""

    start: Node | KeywordName
    text: Spelling
    place: Place


class Merges:
    def __init__(self, proposal: Proposal) -> None:
        self._model, self._mentions = proposal.model, StringMentions(proposal)

    def findings(self, changed: Iterable[Datum], keys: Mapping[str, Place]) -> Iterator[Finding]:
        """`keys` are the new keys of configuration files."""
        by_new: defaultdict[str, list[Datum]] = defaultdict(list)
        for one in changed:
            by_new[one.text.after].append(one)
        for new in filter(is_name, sorted({*by_new, *keys})):
            taken, in_file = self._taken(new), self._model.links.key(new)
            # Where files have both keys, their tables tell whether the two meet.
            if new in keys and in_file:
                taken.pop(_LOADED, None)
            elif new in keys and _LOADED in taken:
                yield _merge(taken[_LOADED], new, keys[new])
            elif in_file:
                taken.setdefault(_LOADED, in_file)
            for one in by_new[new] if taken else ():
                for point in (point for point in self._meetings(one) if point in taken):
                    yield _merge(taken[point], new, one.place)
                    break

    def _taken(self, new: str) -> dict[Hashable, Place]:
        found: dict[Hashable, Place] = {}
        for one in self._mentions.within(new):
            if one.file and one.text and one.text.before == new:
                start = (KeywordName if one.is_keyword else Node)(one.file, one.expr)
                for point in self._meetings(Datum(start, one.text, one.place)):
                    found.setdefault(point, one.place)
        return found

    def _meetings(self, one: Datum) -> Iterator[Hashable]:
        """The containers, comparisons and variables at which a string may meet another."""
        found = self._model.graph.forward([one.start], one.text)
        if any(escape.is_cut_off for escape in found.escapes):
            yield _TOO_FAR
        for sink in found.sinks:
            if sink.text and sink.text.before == one.text.before:
                yield from self._at_sink(sink)

    def _at_sink(self, sink: Sink) -> Iterator[Hashable]:
        file, kinds = sink.file, tuple(level.kind for level in sink.path)
        if sink.path[-1:] == (KEY,) or kinds == ("item",):
            yield file, sink.by, sink.held, sink.path[:-1], kinds[-1]  # one container holds both
        if kinds in ((), ("key",), ("item",)) and (operation := comparison_at(sink)):
            yield operation
        if use := as_key(sink):
            yield from _variable(file, use.container)
            if reads_loaded_key(self._model, sink, or_stores=True):
                yield _LOADED
        by = file.expr(sink.by) if sink.how == "operand" else None
        if type(by) is Operation and by.op in ("==", "in"):
            for other in (one for one in by.operands if one != sink.held):
                yield from _variable(file, other)


def _variable(file: File, index: int) -> Iterator[Hashable]:
    """What `kind` or `self.table` is, wherever it is written. `self` is one in all methods."""
    root = index
    while type(expr := file.expr(root)) is Attribute:
        root = expr.value
    if type(expr) is Name:
        scope = file.declaring_scopes(expr.id, expr.scope, root)[0]
        yield file, file.around(scope, "class") if expr.id == "self" else scope, file.path_of(index)


def _merge(taken: Place, new: str, changes: Place) -> Finding:
    message = f"`{new}` is in use here, and may meet data that would become `{new}` too"
    return Finding("error", "link", taken, message, OTHER_NAME, ((changes, "it changes"),))
