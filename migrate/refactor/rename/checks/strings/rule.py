"""The rule for strings, applied to one name at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from migrate.findings import Finding, Place, counted
from migrate.index.symbols import MODULE_ITSELF
from migrate.refactor.rename.checks.owners import Owners
from migrate.refactor.rename.checks.proposal import Proposal
from migrate.refactor.rename.checks.strings.changing import ChangingStrings
from migrate.refactor.rename.checks.strings.imports import computed_imports
from migrate.refactor.rename.checks.strings.lookups import Lookups
from migrate.refactor.rename.checks.strings.made_classes import MadeClasses
from migrate.refactor.rename.checks.strings.mentions import StringMentions
from migrate.refactor.rename.checks.strings.records import Records
from migrate.refactor.rename.checks.strings.source_code import SourceCode
from migrate.refactor.rename.checks.strings.sources import Sources
from migrate.refactor.rename.checks.strings.staying import staying_strings
from migrate.refactor.rename.checks.strings.typed_dicts import TypedDicts
from migrate.refactor.rename.checks.strings.unpacking import Unpacking


class StringRule:
    def __init__(self, proposal: Proposal, mentions: StringMentions) -> None:
        self._proposal, self._mentions, owners = proposal, mentions, Owners(proposal, mentions)
        lookups = self._lookups = Lookups(proposal, mentions, owners)
        unpacking = Unpacking(proposal, mentions, lookups.fragments)
        self._sources = Sources(proposal, mentions, owners, lookups)
        self._changing = ChangingStrings(proposal, mentions, lookups, unpacking)
        # Each kind of sink that a string which stays, or has escaped, may come to.
        self._sinks = (
            lookups,
            unpacking,
            SourceCode(proposal, mentions, lookups.fragments),
            TypedDicts(proposal, mentions),
            Records(proposal, mentions),
            MadeClasses(proposal),
        )

    def of_sinks(self, name: str) -> Iterator[Finding]:
        proposal = self._proposal
        if any(proposal.model.kind(symbol) != "local" for symbol in proposal.by_name[name]):
            yield from staying_strings(proposal, self._mentions, name)
        for sinks in self._sinks:
            yield from sinks.of_name(name)
        for symbol in proposal.by_name[name]:
            if symbol.scope == MODULE_ITSELF:
                yield from computed_imports(proposal, self._mentions, symbol)

    def of_sources(self, name: str) -> Iterator[Finding]:
        for source in self._sources.of_name(name):
            yield from self._changing.of_source(source)

    def take_untied(self) -> set[Place]:
        """The lookups into an owner, met since the last call, that nothing ties to its member."""
        found, self._lookups.untied = self._lookups.untied, set()
        return found


def untied_lookups(found: Iterable[Place]) -> Iterator[Finding]:
    """They are only counted."""
    if places := sorted(set(found)):
        where = f"here and at {counted(len(places) - 1, 'other place')}" if places[1:] else "here"
        message = f"a computed name looks into an owner {where}; nothing ties it to an old name"
        yield Finding("note", "dynamic", places[0], message)
