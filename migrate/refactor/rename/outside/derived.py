"""Flags, variables and keys that no string spells: code builds them from a renamed name."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property, partial

from migrate.findings import Place
from migrate.flow.nodes import Sink, Slice, Spelling
from migrate.flow.text import HOLE, fits
from migrate.index.file import File
from migrate.index.symbols import Data, Symbol
from migrate.infer.calls import calls_of
from migrate.infer.values import Class
from migrate.models import links
from migrate.models.reflection import LISTERS
from migrate.refactor.rename.checks.handovers import Handovers
from migrate.refactor.rename.checks.owners import Owners
from migrate.refactor.rename.checks.proposal import Proposal
from migrate.refactor.rename.checks.strings.lookups import Lookups
from migrate.refactor.rename.checks.strings.mentions import StringMentions
from migrate.refactor.rename.checks.strings.operations import reads_environment
from migrate.refactor.rename.checks.strings.sources import Source, Sources
from migrate.refactor.rename.outside.inputs import FLAG, declares_flag, merged, reads_loaded_key
from migrate.refactor.rename.renamed import RenamedInput
from migrate.references.model import Model

_FLAG_START = r"""--(?<=["']--)[\w-]*(?:[{%]|["']\s*\+)"""  # of one that is put together


class DerivedInputs:
    """Nothing is looked for until it is asked about, since that follows values."""

    def __init__(self, proposal: Proposal) -> None:
        self._proposal, self._model = proposal, proposal.model

    @cached_property
    def known(self) -> list[RenamedInput]:
        """Those of which the whole spelling is seen."""
        return merged([one for one in self._all if HOLE not in one.old])

    def source_of(self, kind: str, spellings: set[str]) -> Place | None:
        """The definition of which one of these spellings may be made."""
        # Without --strings, a key that is looked up by a name is a refusal already.
        is_checked = kind == "key" and not (self._proposal.respell or self._proposal.everywhere)
        found = self._of_libraries if is_checked else self._all
        if kind == "flag" and any(
            self._model.flag_named(one[2:].replace("-", "_")) for one in spellings
        ):
            found = self.known  # a flag that is written out explains what a guess would
        elif kind == "flag":
            found = [*found, *self._from_afar]
        fitting = (one for one in found if any(fits(one.old, text) for text in spellings))
        return next((one.place for one in fitting if one.kind == kind), None)

    @cached_property
    def _all(self) -> list[RenamedInput]:
        sources = [one for name in self._members for one in self._sources.of_name(name)]
        sources += self._listed_in(self._building_flags)
        return [*self._made_of(sources), *self._of_commands(), *self._of_libraries]

    @cached_property
    def _from_afar(self) -> list[RenamedInput]:
        """One file may list the names, and another make flags of them."""
        return [*self._made_of(self._listed_in(None))] if self._building_flags else []

    @cached_property
    def _members(self) -> dict[str, list[Symbol]]:
        proposal = self._proposal
        found = {
            name: [s for s in proposal.members(name) if s.scope >= 0] for name in proposal.by_name
        }
        return {name: symbols for name, symbols in sorted(found.items()) if symbols}

    @cached_property
    def _sources(self) -> Sources:
        proposal, mentions = self._proposal, StringMentions(self._proposal)
        owners = Owners(proposal, mentions)
        return Sources(proposal, mentions, owners, Lookups(proposal, mentions, owners))

    @cached_property
    def _building_flags(self) -> list[str]:
        return self._model.search.matching(_FLAG_START) if self._members else []

    def _listed_in(self, paths: list[str] | None) -> list[Source]:
        sites = self._model.sites.of(LISTERS, paths) if self._members else []
        listing = partial(self._sources.at_listings, sites, is_tied=True)
        return [source for symbols in self._members.values() for source in listing(symbols)]

    def _made_of(self, sources: list[Source]) -> Iterator[RenamedInput]:
        """A listing of unknown objects counts only where flags are built."""
        for source in {
            (one.starts, one.reach.symbol, one.reach.is_sure): one for one in sources
        }.values():
            symbol, is_name = source.reach.symbol, source.origin not in ("literal", "keyword")
            if is_name and (source.reach.is_sure or source.place.path in self._building_flags):
                text = Spelling(symbol.name, self._proposal.renames[symbol])
                yield from self._along(source, self._model.graph.forward(source.starts, text))

    def _along(self, source: Source, found: Slice) -> Iterator[RenamedInput]:
        """What is not sure gets a hole, so that it can only cause a refusal."""
        symbol, doubt = source.reach.symbol, "" if source.reach.is_sure else HOLE
        place = self._model.place_of(symbol)
        for sink in found.sinks:
            if sink.text and not sink.path:
                old, new = sink.text.before + doubt, sink.text.after
                if _is_flag(sink, sink.text.before):
                    calls = (sink.place,) if declares_flag(sink) else ()
                    yield RenamedInput("flag", old, new, place, "derived", calls)
                elif reads_environment(self._model, sink):
                    yield RenamedInput("variable", old, new, place, "derived", (sink.place,))
                elif reads_loaded_key(self._model, sink):
                    yield RenamedInput("key", old, new, place, "derived")
        if any(_computes_flags(escape.file) for escape in found.escapes):
            yield RenamedInput("flag", f"--{HOLE}{symbol.name}", "", place, "derived")

    def _of_commands(self) -> Iterator[RenamedInput]:
        """typer and its kin make a flag of each parameter."""
        proposal, model = self._proposal, self._model
        for name in sorted(filter(proposal.parameters, proposal.by_name)):
            for one in model.references(name):
                symbol = proposal.renamed_by(one) if one.role == "definition" else None
                is_flag = isinstance(one.target.outside, Data) and "flag" in one.target.outside
                if symbol and is_flag and _as_flag(name) not in model.search.flags.quoted:
                    new, place = _as_flag(proposal.renames[symbol]), model.place(one.path, one.at)
                    yield RenamedInput("flag", _as_flag(name), new, place, "literal")

    @cached_property
    def _of_libraries(self) -> list[RenamedInput]:
        """Most take a flag both with hyphens and with underscores."""
        model, found = self._model, list[RenamedInput]()
        makers = (one.partition(".")[0] for one in (*links.FLAG_MAKERS, *links.KEY_MAKERS))
        if model.search.imported_packages.isdisjoint(makers):
            return found
        for symbol, new in sorted(self._proposal.renames.items()):
            if symbol.scope > 0 and model.kind(symbol) == "field":
                place, cls = model.place_of(symbol), Class(model.files[symbol.path], symbol.scope)
                takers = {one.library for one in model.once(Handovers).of_type(cls)}
                if any(library.startswith(links.FLAG_MAKERS) for library in takers):
                    found += [
                        RenamedInput("flag", f"--{symbol.name}", f"--{new}", place, "derived")
                    ]
                if any(library.startswith(links.KEY_MAKERS) for library in takers):
                    found += [RenamedInput("key", symbol.name, new, place, "derived")]
        return found


def keeps_underscores(model: Model, renames: Mapping[Symbol, str], flag: str) -> bool:
    """Whether a flag of one word would join more words as a Python name does."""
    if model.search.matching(rf"""DEFINE_\w+\(\s*["']{flag[2:]}["']"""):
        return True
    named = {symbol: new for symbol, new in renames.items() if symbol.name == flag[2:]}
    derived = DerivedInputs(Proposal(model, named)).known
    return any(one.old == flag and "_" in one.new for one in derived)


def _as_flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _is_flag(sink: Sink, text: str) -> bool:
    is_spelled = sink.how == "argument" and FLAG.fullmatch(text.replace(HOLE, "x"))
    return bool(is_spelled) or (text.startswith(HOLE) and declares_flag(sink))


def _computes_flags(file: File) -> bool:
    """Whether it declares a flag that is not written out."""
    methods = (index for word in links.FLAG_CALLS for index in file.facts.attributes.get(word, ()))
    calls = (file.exprs[call] for method in methods for call in calls_of(file, method))
    return any(
        file.text(first) is None for call in calls for first in getattr(call, "args", ())[:1]
    )
