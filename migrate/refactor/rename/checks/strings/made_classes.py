"""Classes that `type(title, bases, table)` makes, where the title or the keys are built."""

from __future__ import annotations

from collections.abc import Iterator

from migrate.findings import Finding, Place
from migrate.flow.nodes import Node
from migrate.flow.sites import Site
from migrate.flow.text import HOLE, fits, patterns
from migrate.index.facts import Mapping, Operation, Subscript, Template, children
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.values import Allocation
from migrate.refactor.rename.checks.proposal import Proposal
from migrate.refactor.rename.hints import SPELL_OUT


class MadeClasses:
    def __init__(self, proposal: Proposal) -> None:
        self._proposal, self._model = proposal, proposal.model

    def of_name(self, name: str) -> Iterator[Finding]:
        proposal, model = self._proposal, self._model
        symbols = [s for s in proposal.by_name[name] if model.kind(s) not in ("local", "parameter")]
        # A file that builds the name holds a piece of it, if only one letter.
        making = model.search.making_classes if symbols else {}
        paths = (path for path, pieces in making.items() if any(one in name for one in pieces))
        for site in model.sites.of(["define"], paths):
            file, title = site.file, children(site.file.exprs[site.expr])[1]
            for symbol in (
                s for s in symbols if s.path == file.path and model.kind(s) == "variable"
            ):
                if self._is_built(file, title, name):
                    message = f"pickle finds a class by its title, and this one may be `{name}`"
                    yield proposal.refusal("computed-name", site.place, message, SPELL_OUT, symbol)
            for holder, key in self._keys(site):
                if self._is_built(holder, key, name) and (member := self._stood_for(site, name)):
                    place = Place(holder.path, holder.line(key))
                    message = f"this key of a class that is made at run time may be `{name}`"
                    yield proposal.refusal("computed-name", place, message, SPELL_OUT, member)

    def _keys(self, site: Site) -> Iterator[tuple[File, int]]:
        """The keys that the table is written with, or is given later."""
        for table in self._model.types.value(site.file, site.names[0]):
            if isinstance(table, Allocation):
                if type(made := table.file.exprs[table.expr]) is Mapping:
                    yield from ((table.file, key) for key in made.keys if key is not None)
                for sink in self._model.graph.forward([Node(table.file, table.expr)]).sinks:
                    store = sink.file.expr(sink.by) if sink.how == "indexed" else None
                    if type(store) is Subscript and store.stored is not None:
                        yield sink.file, store.index

    def _is_built(self, file: File, index: int, name: str) -> bool:
        """A whole string that comes to be a key follows the rename, and so does not count."""
        is_joined = type(file.expr(index)) in (Template, Operation)
        return any(
            one.strip(f"{HOLE}_") and (is_joined or HOLE in one) and fits(one, name)
            for one in patterns(self._model.types.value(file, index))
        )

    def _stood_for(self, site: Site, name: str) -> Symbol | None:
        """A renamed member that the made one overrides, or that a use of the made one may reach."""
        types = self._model.types
        above = types.containers.elements(types.value(site.file, site.owner))
        reached = set(types.members.target(above, name).symbols)
        for one in self._model.references(name):
            if one.target.unknown or (one.role == "text" and one.path == site.file.path):
                reached |= one.target.symbols
        return next((s for s in self._proposal.by_name[name] if s in reached and s.scope > 0), None)
