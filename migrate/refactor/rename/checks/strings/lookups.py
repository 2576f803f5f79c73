"""Lookups by a computed name, as in `getattr(self, f"on_{event}")`, of what is renamed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from migrate.findings import Finding, Place
from migrate.flow.backward import Names, backward
from migrate.flow.nodes import Sink
from migrate.flow.sites import Site
from migrate.flow.text import HOLE, fits, holes_filled
from migrate.index.facts import (
    Attribute,
    Call,
    Operation,
    Subscript,
    Template,
)
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.values import Class, Values
from migrate.models.reflection import ATTRIBUTE_SINKS
from migrate.refactor.rename.checks.owners import Owners, Reach
from migrate.refactor.rename.checks.proposal import Proposal, Related
from migrate.refactor.rename.checks.strings.fragments import Fragments
from migrate.refactor.rename.checks.strings.mentions import StringMentions
from migrate.refactor.rename.checks.undeclared import catches_absence
from migrate.refactor.rename.hints import OLD_NAME_STAYS, SPELL_OUT
from migrate.references.sinks import key_use

_CUTTING = ("removeprefix", "removesuffix", "replace", "split", "partition", "rpartition")


class Lookup(NamedTuple):
    """One place that picks something by a name which is not written out."""

    file: File
    expr: int
    name: int  # the expression that gives the name
    is_read: bool = True  # else it only sets, or tests

    @property
    def place(self) -> Place:
        return Place(self.file.path, self.file.line(self.expr))


class Lookups:
    def __init__(self, proposal: Proposal, mentions: StringMentions, owners: Owners) -> None:
        self._proposal, self._model = proposal, proposal.model
        self._mentions, self._owners = mentions, owners
        self.fragments = Fragments(self._model, proposal.new_names)
        self.untied: set[Place] = set()
        self._names = cache(self._backward)

    def of_name(self, name: str) -> Iterator[Finding]:
        """`getattr` and its kin. Dicts of attributes are followed from where they are made."""
        proposal, model = self._proposal, self._model
        symbols = [s for s in proposal.by_name[name] if model.kind(s) not in ("local", "parameter")]
        if not symbols:
            return
        # Only a tie lets a lookup in some other file be about this name.
        is_tied = bool(self._mentions.tie(name, True)) or self.fragments.may_join_into(name)
        paths = None if is_tied else self.files_near(name) | self.fragments.files(name)
        for site in model.sites.of(ATTRIBUTE_SINKS, paths):
            for index in site.names:
                if site.file.text(index) is None:
                    yield from self._of_site(
                        site,
                        Lookup(site.file, site.expr, index, site.kind == "get"),
                        symbols,
                        is_tied,
                    )
        yield from self._of_built(name)
        for symbol in (s for s in symbols if model.kind(s) == "class attribute"):
            if model.types.members.is_enum(Class(model.files[symbol.path], symbol.scope)):
                yield from self._of_enumeration(symbol)

    def files_near(self, name: str) -> set[str]:
        """Those that use the name, define its owner, or name an owner that they may list."""
        proposal, model = self._proposal, self._model
        near = {one.path for one in model.references(name)}
        for symbol in (symbol for symbol in proposal.by_name[name] if symbol.scope >= 0):
            file = model.files[symbol.path]
            owner = model.modules.name(file.path).rpartition(".")[2]
            if file.scopes[symbol.scope].kind == "class":
                above = model.hierarchy.ancestry(Class(file, symbol.scope)).classes
                near.update(cls.file.path for cls in above)
                owner = above[0].body.name
            elif symbol.scope:
                continue
            if model.kind(symbol) == "field" or proposal.is_unused(symbol):
                near.update(model.search.files_containing(owner))
        return near

    def of_key(self, lookup: Lookup, old: str, new: str, reach: Reach) -> Iterator[Finding]:
        """A lookup in a table whose key `old` becomes `new`."""
        names = self._names(lookup)
        for pattern in names.patterns:
            yield from self._by_pattern(lookup, pattern, old, new, reach)
        if names.is_open:
            yield from self._by_any_name(lookup, old, reach)

    def _of_enumeration(self, member: Symbol) -> Iterator[Finding]:
        """`Color[name]` takes the names of all members for input."""
        model = self._model
        for sink in model.slices.class_object(Class(model.files[member.path], member.scope)).sinks:
            if (
                sink.how == "indexed"
                and len(sink.path) == 1
                and (use := key_use(sink.file, sink.by))
            ):
                names = self._names(lookup := Lookup(sink.file, sink.by, use.key))
                tie = self._mentions.made_into(member.name, sink.file, use.key)
                if (
                    names.is_open
                    or any(HOLE in one and fits(one, member.name) for one in names.patterns)
                    or (tie and not tie.escape)
                ):
                    message = f"a name from data may pick `{member.name}`"
                    yield self._refusal(lookup, Reach(member, True), message)

    def _of_site(
        self, site: Site, lookup: Lookup, symbols: list[Symbol], is_tied: bool
    ) -> Iterator[Finding]:
        name, new, owners = symbols[0].name, self._proposal.renames[symbols[0]], self._owners
        # What callers build of a fragment is followed from there, so they are asked only for a tie.
        is_needed = is_tied or any(map(self._proposal.is_uncalled, symbols))
        names = self._names(lookup, interprocedural=is_needed)
        fitting = [one for one in names.patterns if fits(one, name) or fits(one, new)]
        if not (fitting or names.listed or names.is_open):
            return
        known = owners.known(site, symbols, interprocedural=is_needed or not names.is_open)
        if known and names.listed:
            yield from self._by_listed_name(lookup, names.listed, known.symbol)
        for pattern in fitting:
            if reach := known or self._any_member(site, name):
                yield from self._by_pattern(lookup, pattern, name, new, reach)
        if names.is_open and known:
            self.untied.add(lookup.place)
            yield from self._by_any_name(lookup, name, known)
        elif (
            names.is_open
            and self._mentions.tie(name, False)
            and (reach := owners.possible(site, name))
        ):
            yield from self._by_any_name(lookup, name, reach._replace(is_sure=False))

    def _any_member(self, site: Site, name: str) -> Reach | None:
        members = self._proposal.members(name) if self._owners.is_open(site) else []
        return Reach(members[0], False) if members else None

    def _of_built(self, name: str) -> Iterator[Finding]:
        """Names that are put together far from where they are looked up."""
        proposal, model = self._proposal, self._model
        for built, sink in self.fragments.sinks(name):
            if sink.path:
                continue
            target = model.strings.at_sink(Sink(*sink[:5]), name).target
            if sink.text and (symbol := proposal.reached(target, name)):
                reach = Reach(symbol, symbol in target.symbols)
                lookup = Lookup(sink.file, sink.by, sink.held)
                for found in self._by_pattern(
                    lookup, sink.text.before, name, proposal.renames[symbol], reach
                ):
                    yield _with(found, (built, "a part of the name stands here"))

    def _by_pattern(
        self, lookup: Lookup, pattern: str, old: str, new: str, reach: Reach
    ) -> Iterator[Finding]:
        respell, parts = self._proposal.respell, holes_filled(pattern, old)
        if parts is None:
            if (
                reach.is_sure
                and holes_filled(pattern, new) is not None
                and _tolerates_absence(lookup)
            ):
                yield self._refusal(
                    lookup, reach, f"as `{new}`, this computed name may come to find `{old}`"
                )
            return
        if HOLE not in pattern:
            pieces = filter(None, map(lookup.file.text, lookup.file.facts.texts))
            is_respelled = respell and any(
                p in old and old.replace(p, respell(p)) == new for p in pieces
            )
            if not is_respelled and not self._is_a_literal(lookup, old):
                yield self._refusal(lookup, reach, f"this computed name is `{old}`")
            return
        after = HOLE.join(map(respell, pattern.split(HOLE))) if respell else pattern
        if (new_parts := holes_filled(after, new)) is None:
            yield self._refusal(lookup, reach, f"this computed name may be `{old}`")
            return
        # Both names fit, so the part that varies changes: whatever supplies it must follow.
        for part, new_part in zip(parts, new_parts, strict=True):
            if (
                part != new_part
                and part.isidentifier()
                and self._is_supplied(lookup, part, new_part, reach)
            ):
                yield self._refusal(lookup, reach, f"given `{part}`, this computed name is `{old}`")

    def _is_supplied(self, lookup: Lookup, part: str, new_part: str, reach: Reach) -> bool:
        proposal, model = self._proposal, self._model
        classes = [symbol for symbol in model.globals_named(part) if model.kind(symbol) == "class"]
        if classes:
            return any(proposal.renames.get(cls) != new_part for cls in classes)
        return (
            reach.is_sure
            or bool(self._mentions.of(part))
            or self._names(lookup).is_title
            or _is_cut(lookup)
        )

    def _by_any_name(self, lookup: Lookup, name: str, reach: Reach) -> Iterator[Finding]:
        tie = self._mentions.tie(name, reach.is_sure)
        if not tie and reach.is_sure:
            tie = self._mentions.made_into(name, lookup.file, lookup.name)
        if tie:
            message = f"this name is not known, and may be the `{name}` that data spells"
            yield _with(self._refusal(lookup, reach, message), *tie.related())
        elif reach.is_sure and self._is_private_twin(lookup, name):
            message = f"given `{name[1:]}`, this computed name is `{name}`"
            yield self._refusal(lookup, reach, message)
        elif reach.is_sure and lookup.is_read:
            if self._proposal.is_uncalled(reach.symbol):
                yield self._refusal(
                    lookup, reach, f"only a computed name like this reaches `{name}`"
                )
            elif self._names(lookup).is_title and not name.startswith("_"):
                yield self._refusal(lookup, reach, f"some `__name__` may pick `{name}` here")

    def _is_private_twin(self, lookup: Lookup, name: str) -> bool:
        """Whether `"_" + x` may give a name, as the project uses it without the underscore."""
        public = name.removeprefix("_")
        if public == name or not (public.isidentifier() and self._names(lookup).is_private):
            return False
        uses = (one for one in self._model.references(public) if one.role != "name")
        return any(not self._proposal.renamed_by(one) for one in uses)

    def _by_listed_name(self, lookup: Lookup, listed: Values, symbol: Symbol) -> Iterator[Finding]:
        """The names of another object's attributes, looked up on the owner."""
        proposal, name = self._proposal, symbol.name
        other = self._model.types.members.target(listed, name)
        kept = proposal.keeping(other, name, proposal.renames[symbol])
        places = [self._model.place_of(kept)] if kept else []
        if symbol in other.symbols:  # the owner's own names, which are followed from their source
            return
        if other.unknown or other.outside:
            places += [
                one.place for one in self._mentions.of(name) if one.is_input or other.outside
            ]
        for place in places[:1]:
            message = (
                f"another object keeps the old name, and is matched here by name with `{name}`"
            )
            found = self._refusal(lookup, Reach(symbol, True), message)
            yield _with(found, (place, OLD_NAME_STAYS))

    def _backward(self, lookup: Lookup, *, interprocedural: bool = True) -> Names:
        model = self._model
        types = model.interprocedural if interprocedural else model.types
        return backward(types, model.sites, lookup.file, lookup.name)

    def _is_a_literal(self, lookup: Lookup, name: str) -> bool:
        """Whether the name comes whole from strings, which the flow graph has followed in full."""
        if type(lookup.file.expr(lookup.name)) in (Template, Operation):
            return False
        if self._mentions.tie(name, False):
            return False
        following = (one for one in self._model.references(name) if one.role == "text")
        return bool(self._mentions.within(name)) or any(following)

    def _refusal(self, lookup: Lookup, reach: Reach, message: str) -> Finding:
        return self._proposal.refusal(
            "computed-name", lookup.place, message, SPELL_OUT, reach.symbol, *reach.related()
        )


def _with(finding: Finding, *related: Related) -> Finding:
    return replace(finding, related=(*finding.related, *dict.fromkeys(related)))


def _is_cut(lookup: Lookup) -> bool:
    """Whether the part that varies is cut off the name again, to serve as a key."""
    file = lookup.file
    function = file.around(file.scope_of(lookup.expr), "function") or 0
    return any(
        (type(use := file.exprs[parent]) is Subscript and use.value == read)
        or (type(use) is Attribute and use.name in _CUTTING)
        for read in file.inside(function, file.facts.names.get(file.path_of(lookup.name), []))
        for parent in file.parents(read)
    )


def _tolerates_absence(lookup: Lookup) -> bool:
    file, call = lookup.file, lookup.file.exprs[lookup.expr]
    has_default = type(call) is Call and len(call.args) > 2
    is_test = file.last_name(lookup.expr) in ("hasattr", "get")
    return has_default or is_test or catches_absence(file, lookup.expr)
