"""The flags, environment variables and keys of users' files that a rename changes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Literal, NamedTuple

from migrate.findings import Place
from migrate.flow.nodes import Node, Sink, Spelling
from migrate.flow.text import HOLE
from migrate.index.facts import Text
from migrate.index.file import File
from migrate.index.symbols import Data, Symbol
from migrate.infer.values import Allocation, Class, ExternalValue
from migrate.models import links
from migrate.models.stdlib import DATA_LOADERS
from migrate.refactor.rename.checks.handovers import Handovers
from migrate.refactor.rename.checks.owners import Owners
from migrate.refactor.rename.checks.proposal import Proposal
from migrate.refactor.rename.checks.strings.lookups import Lookups
from migrate.refactor.rename.checks.strings.mentions import StringMentions
from migrate.refactor.rename.checks.strings.operations import is_outside, reads_environment
from migrate.refactor.rename.checks.strings.sources import Sources
from migrate.refactor.rename.renamed import RenamedInput
from migrate.references import keys
from migrate.references.model import Model
from migrate.references.sinks import as_key

FLAG = re.compile(r"--\w[\w-]*")


class ChangedString(NamedTuple):
    """A literal of the program, and what it becomes."""

    file: File
    expr: int
    text: Spelling

    @property
    def place(self) -> Place:
        return Place(self.file.path, self.file.line(self.expr))


class Inputs:
    """Each kind is looked for only when it is asked about, since that follows values."""

    def __init__(self, proposal: Proposal, strings: list[ChangedString]) -> None:
        self._proposal, self._model, self.strings = proposal, proposal.model, strings

    @cached_property
    def written(self) -> list[RenamedInput]:
        return _merged([found for one in self.strings for found in inputs_of(self._model, one)])

    @cached_property
    def derived(self) -> list[RenamedInput]:
        """Those that are built from the name of a field or a parameter."""
        return _merged([*self._of_sources(), *self._of_commands(), *self.of_libraries])

    @cached_property
    def of_libraries(self) -> list[RenamedInput]:
        return list(self._of_libraries())

    def _of_sources(self) -> Iterator[RenamedInput]:
        proposal, model = self._proposal, self._model
        mentions = StringMentions(proposal)
        owners = Owners(proposal, mentions)
        sources = Sources(proposal, mentions, owners, Lookups(proposal, mentions, owners))
        for name in sorted(filter(proposal.members, proposal.by_name)):
            for source in sources.of_name(name):
                if source.origin in ("literal", "keyword") or not source.reach.is_sure:
                    continue
                symbol = source.reach.symbol
                text, place = Spelling(name, proposal.renames[symbol]), model.place_of(symbol)
                for sink in model.graph.forward(source.starts, text).sinks:
                    if sink.text and HOLE not in sink.text.before:
                        is_flag = FLAG.fullmatch(sink.text.before) and sink.how == "argument"
                        if is_flag:
                            calls = (sink.place,) if _declares_flag(sink) else ()
                            yield RenamedInput("flag", *sink.text, place, "derived", calls)
                        elif reads_environment(model, sink):
                            yield RenamedInput(
                                "variable", *sink.text, place, "derived", (sink.place,)
                            )

    def _of_libraries(self) -> Iterator[RenamedInput]:
        """Most take a flag both with hyphens and with underscores."""
        model, makers = self._model, (*links.FLAG_MAKERS, *links.KEY_MAKERS)
        if model.search.imported_packages.isdisjoint(one.partition(".")[0] for one in makers):
            return
        for symbol, new in sorted(self._proposal.renames.items()):
            if symbol.scope > 0 and model.kind(symbol) == "field":
                place, cls = model.place_of(symbol), Class(model.files[symbol.path], symbol.scope)
                for library in {one.library for one in model.once(Handovers).of_type(cls)}:
                    if library.startswith(links.FLAG_MAKERS):
                        yield RenamedInput("flag", f"--{symbol.name}", f"--{new}", place, "derived")
                    elif library.startswith(links.KEY_MAKERS):
                        yield RenamedInput("key", symbol.name, new, place, "derived")

    def _of_commands(self) -> Iterator[RenamedInput]:
        """typer and its kin make a flag of each parameter."""
        proposal, model = self._proposal, self._model
        for name in sorted(filter(proposal.parameters, proposal.by_name)):
            for one in model.references(name):
                symbol = proposal.renamed_by(one) if one.role == "definition" else None
                if symbol and isinstance(one.target.outside, Data) and "flag" in one.target.outside:
                    old, new = (
                        f"--{n.replace('_', '-')}" for n in (name, proposal.renames[symbol])
                    )
                    if old not in model.search.flags.quoted:
                        yield RenamedInput(
                            "flag", old, new, model.place(one.path, one.at), "literal"
                        )


def keeps_underscores(model: Model, renames: Mapping[Symbol, str], flag: str) -> bool:
    """Whether a flag of one word would join more words as a Python name does."""
    if model.search.matching(rf"""DEFINE_\w+\(\s*["']{flag.lstrip("-")}["']"""):
        return True
    named = {symbol: new for symbol, new in renames.items() if symbol.name == flag[2:]}
    derived = Inputs(Proposal(model, named), []).derived
    return any(one.old == flag and "_" in one.new for one in derived)


def inputs_of(model: Model, one: ChangedString) -> Iterator[RenamedInput]:
    """Where a string declares a flag, or is read from the environment or from loaded data."""
    text = one.file.exprs[one.expr]
    if type(text) is not Text or text.role != "data" or not re.fullmatch(r"[\w./ -]+", text.value):
        return
    for sink in model.graph.forward([Node(one.file, one.expr)], one.text).sinks:
        if sink.path or sink.text is None or HOLE in sink.text.before:
            continue
        is_direct = (sink.file, sink.held) == (one.file, one.expr)
        place, calls = sink.place if is_direct else one.place, (sink.place,)
        how: Literal["literal", "indirect"] = "literal" if is_direct else "indirect"
        if _declares_flag(sink):
            for old, new in zip(*(FLAG.findall(side) for side in sink.text), strict=False):
                if old != new:
                    yield RenamedInput("flag", old, new, place, how, calls)
        elif reads_environment(model, sink):
            yield RenamedInput("variable", *sink.text, place, how, calls)
        elif (use := as_key(sink)) and not use.is_store:
            tables = keys.tables(model, sink.file, use.container)
            if any(isinstance(v, ExternalValue) and DATA_LOADERS.search(v.dotted) for v in tables):
                yield RenamedInput("key", *sink.text, place, "data")


def is_own_key(model: Model, one: ChangedString) -> bool:
    """Whether a string is only printed, or is a key of dicts that the program itself makes."""
    found = model.graph.forward([Node(one.file, one.expr)], one.text)
    for sink in found.sinks:
        if is_outside(model, sink) or (sink.how == "index" and not as_key(sink)):
            return False
        if (use := as_key(sink)) and not use.is_store:
            tables = keys.tables(model, sink.file, use.container)
            if not tables or not all(isinstance(table, Allocation) for table in tables):
                return False
    return not any(not escape.path and not escape.library for escape in found.escapes)


def _merged(inputs: list[RenamedInput]) -> list[RenamedInput]:
    """One for each place, with all its calls."""
    calls: dict[RenamedInput, set[Place]] = {}
    for one in inputs:
        calls.setdefault(replace(one, calls=()), set()).update(one.calls)
    return [replace(one, calls=tuple(sorted(places))) for one, places in calls.items()]


def _declares_flag(sink: Sink) -> bool:
    is_given = sink.how == "argument" and sink.held in getattr(sink.file.exprs[sink.by], "args", ())
    return is_given and sink.file.last_name(sink.by) in links.FLAG_CALLS
