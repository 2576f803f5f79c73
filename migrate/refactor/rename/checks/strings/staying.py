"""Strings that keep the old name, and that the flow graph takes to a lookup of what is renamed."""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrate.findings import Finding, Place
from migrate.flow.nodes import Sink, Slice, parameter_nodes
from migrate.flow.text import marked
from migrate.index.search import word_pattern
from migrate.index.symbols import Symbol
from migrate.infer.values import UNKNOWN, Class
from migrate.refactor.rename.checks.proposal import Proposal, route
from migrate.refactor.rename.checks.strings.mentions import StringMentions, forms
from migrate.refactor.rename.hints import STRINGS
from migrate.references import keys
from migrate.references.strings import filling_tables


def staying_strings(proposal: Proposal, mentions: StringMentions, name: str) -> Iterator[Finding]:
    """None of these was rewritten: it gets there by a guess, or in some other form."""
    slices = [
        (one.place, mentions.slice(one)) for form in forms(name) for one in mentions.within(form)
    ]
    for place, found in (*slices, *_told_to_descriptors(proposal, name)):
        for sink in found.sinks:
            if symbol := _looked_up(proposal, sink, name):
                rule = "data-key" if sink.how == "unpacked" else "computed-name"
                message = f"this string may come to name `{name}`, or may be data"
                related = (*route(sink.trail), (sink.place, "it may be looked up here"))
                yield proposal.refusal(rule, place, message, STRINGS, symbol, *related)
                break


def _told_to_descriptors(proposal: Proposal, name: str) -> Iterator[tuple[Place, Slice]]:
    """A descriptor that is told its name often keeps its value under `_name`."""
    model, public = proposal.model, name.lstrip("_")
    for symbol in (s for s in proposal.members(name) if s.scope > 0 and public != name):
        cls = Class(model.files[symbol.path], symbol.scope)
        for descriptor in model.hierarchy.inherited(cls, public).symbols:
            if proposal.renames.get(descriptor) != proposal.renames[symbol].lstrip("_"):
                hooks = model.types.members.value(model.types.of_symbol(descriptor), "__set_name__")
                for hook in model.calls.functions(hooks):
                    starts = parameter_nodes(hook, hook.body.parameters[-1].name)
                    yield (
                        model.place_of(descriptor),
                        model.graph.forward(starts, marked(public, public)),
                    )


def _served_by_key(proposal: Proposal, sink: Sink, name: str) -> Symbol | None:
    """An unknown object fills a template, and the name's owner gives its attributes by key."""
    model, text = proposal.model, sink.text.before if sink.text else ""
    is_by_key = sink.how == "operand" or sink.file.last_name(sink.by) == "format_map"
    if not re.search(rf"(?:%\(|\{{){name}\b" if is_by_key else rf"\[{name}\]", text):
        return None
    if any(keys.tables(model, sink.file, one) & UNKNOWN for one in filling_tables(sink, name)):
        for symbol in (one for one in proposal.members(name) if one.scope > 0):
            cls = Class(model.files[symbol.path], symbol.scope)
            if model.hierarchy.member(cls, "__getitem__").symbols:
                return symbol
    return None


def _looked_up(proposal: Proposal, sink: Sink, name: str) -> Symbol | None:
    model = proposal.model
    site = model.sites.at(sink.file, sink.by) if sink.how == "argument" else None
    is_name = sink.text is not None and word_pattern(name).search(sink.text.before)
    if not is_name:
        return None
    if symbol := _served_by_key(proposal, sink, name):
        return symbol
    if sink.how == "receiver" and sink.file.last_name(sink.by) in ("format", "format_map"):
        is_field = sink.text and re.search(rf"\{{[^{{}}]*\.{name}\b", sink.text.before)
        return next(iter(proposal.members(name)), None) if is_field else None
    if site and site.kind == "declare" and sink.held in site.names:
        # A class gets a field of this name, which a renamed read of an unknown object may mean.
        reads = (one for one in model.references(name) if one.target.unknown and not one.is_store)
        return next(filter(None, map(proposal.renamed_by, reads)), None)
    return proposal.reached(model.strings.named_at(sink, name).target, name)
