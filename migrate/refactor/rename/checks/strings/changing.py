"""Strings that will spell the new name, and what they may meet that will not."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from migrate.findings import Finding, Place
from migrate.flow.nodes import KEY, Escape, Node, Sink, Slice, Spelling
from migrate.flow.text import CUTTING, HOLE, fits, pieces
from migrate.index.facts import Attribute
from migrate.index.file import File
from migrate.index.search import word_pattern
from migrate.index.symbols import Data, Occurrence
from migrate.infer import frameworks
from migrate.infer.calls import calls_of
from migrate.infer.frameworks.framework import Word
from migrate.infer.values import Allocation
from migrate.models import liveness
from migrate.models.summaries import RAISED
from migrate.refactor.rename.checks.proposal import Proposal, Related, route
from migrate.refactor.rename.checks.strings.lookups import Lookup, Lookups
from migrate.refactor.rename.checks.strings.mentions import (
    TEMPLATES,
    StringMention,
    StringMentions,
    is_name,
    respellings,
)
from migrate.refactor.rename.checks.strings.operations import (
    OperationSite,
    can_meet,
    changes_answer,
    comparison_at,
    is_outside,
    reads_environment,
)
from migrate.refactor.rename.checks.strings.sources import Source
from migrate.refactor.rename.checks.strings.unpacking import Unpacking
from migrate.refactor.rename.hints import CHECK_READERS, MAP_KEY, OLD_NAME_STAYS, SPELL_OUT
from migrate.references import keys
from migrate.references.model import Model
from migrate.references.sinks import as_key, key_use

_FILLING = re.compile(r"(?:safe_)?substitute|v?format|format_map|render\w*|ChainMap|execute\w*")
_STORED_KEYWORDS = ("kwargs", "kwds", "kw", "keywords")  # attributes that a library may fill
_Conflict = tuple[str, list[Related]]  # what happens to the string, and where


class ChangingStrings:
    def __init__(
        self, proposal: Proposal, mentions: StringMentions, lookups: Lookups, unpacking: Unpacking
    ) -> None:
        self._proposal, self._model = proposal, proposal.model
        self._mentions, self._lookups, self._unpacking = mentions, lookups, unpacking
        self._staying, self._asked = cache(self._find_staying), cache(self._find_asked)

    def of_source(self, source: Source) -> Iterator[Finding]:
        proposal, symbol = self._proposal, source.reach.symbol
        old, new = symbol.name, proposal.renames[symbol]
        text = (
            Spelling(source.text, word_pattern(old).sub(new, source.text))
            if source.text
            else Spelling(old, new)
        )
        found = self._model.graph.forward(source.starts, text)
        refusals = list(self._refusals(source, found))
        yield from refusals[:1]
        if not refusals and source.reach.is_sure and (place := _shown(source, found)):
            message = f"`{old}` becomes text or a key here, so output will show the new name"
            yield Finding(
                "warning" if found.escapes or self._mentions.within(old) else "note",
                "output",
                place,
                message,
                CHECK_READERS,
            )

    def _refusals(self, source: Source, found: Slice) -> Iterator[Finding]:
        proposal, symbol = self._proposal, source.reach.symbol
        if source.origin == "listing" and source.reach.is_sure and proposal.is_unused(symbol):
            if self._model.kind(symbol) not in ("class", "attribute", "field", "property"):
                yield self._refusal(source, "is found only by this listing", [])
        for sink in found.sinks:
            for text in _spellings(sink.text, symbol.name) if sink.text else ():
                if conflict := self._at_sink(source, sink, text):
                    related = [*route(sink.trail), (sink.place, "here"), *conflict[1]]
                    yield self._refusal(source, conflict[0], related)
            yield from self._as_key_of_table(source, sink)
        for escape in found.escapes if source.reach.is_sure else ():
            if escape.text and (conflict := self._after_escape(source, escape, escape.text)):
                related = [*route(escape.trail), (escape.place, f"it goes to {escape.reason}")]
                yield self._refusal(source, conflict[0], related + conflict[1])

    def _meets_own_name(self, source: Source, sink: Sink) -> bool:
        """In `request.endpoint == "home"`, the other side changes too."""
        symbol = source.reach.symbol
        word = Word(sink.file, sink.held, "", symbol.name, "")
        head, _, tail = sink.text.before.rpartition(symbol.name) if sink.text else ("", "", "")
        known = frameworks.string_target(self._model, word._replace(before=head, after=tail))
        return known is not None and symbol in known.symbols

    def _at_sink(self, source: Source, sink: Sink, text: Spelling) -> _Conflict | None:
        is_firm = source.reach.is_sure and sink.is_definite
        if source.origin == "hook" and self._is_kept_by_hook(sink):
            return "is also made into something by a `__getattr__`", []
        if changes_answer(self._model, sink, text) and not self._meets_own_name(source, sink):
            return "is tested, and the new name gives another answer", []
        if is_firm and is_outside(self._model, sink) and not self._proposal.respell:
            if not (self._proposal.everywhere and reads_environment(self._model, sink)):
                return "also names something outside the program", []
        if found := self._names_what_stays(source, sink, text):
            return "also names something that keeps its name", found
        if found := self._meets_what_stays(sink, text):
            return "meets a string that keeps the old name", found
        use = as_key(sink) if is_firm and not self._proposal.respell else None
        if (
            use
            and not use.is_store
            and (missed := self._misses(source, sink, use.container, text)) is not None
        ):
            return "is also looked up in data that keeps the old key", missed
        return None

    def _names_what_stays(self, source: Source, sink: Sink, text: Spelling) -> list[Related]:
        proposal, model = self._proposal, self._model
        old, new = text
        if not old.isidentifier() or sink.how not in ("argument", "unpacked", "index"):
            return []
        if source.origin in ("literal", "keyword") and proposal.by_name.get(old):
            if new == proposal.renames[proposal.by_name[old][0]]:
                return []  # it was renamed with all that it reaches
        target = model.strings.named_at(sink, old).target
        is_firm = source.reach.is_sure and sink.is_definite
        if not is_firm and old == source.reach.symbol.name:
            return []  # some other object's listing most likely gets there
        if kept := proposal.keeping(target, old, new):
            return [(model.place_of(kept), OLD_NAME_STAYS)]
        if target.outside and not isinstance(target.outside, Data) and sink.how == "unpacked":
            return [(sink.place, f"{target.outside} gets it")]
        if sink.how == "argument" and (target.unknown or target.outside) and is_firm:
            inputs = [
                one
                for one in self._mentions.of(old)
                if one.is_input and (target.outside or one.file)
            ]
            if inputs:
                return [(inputs[0].place, OLD_NAME_STAYS)]
        reads = model.references(old) if model.strings.named_at(sink, old).is_store else ()
        for one in (
            one for one in reads if one.role == "attribute" and not proposal.renamed_by(one)
        ):
            if proposal.respell and proposal.respell(old) == new and _is_data(model, one):
                continue  # it changes with the data
            if not any(map(model.exists, one.target.symbols)):  # so it reads what is set here
                return [(model.place(one.path, one.at), OLD_NAME_STAYS)]
        return []

    def _meets_what_stays(self, sink: Sink, text: Spelling) -> list[Related]:
        if not is_name(text.before) or (operation := comparison_at(sink)) is None:
            return []
        for mention, other in self._staying(text.before).get(operation, ()):
            if (other.held != sink.held or other.how != sink.how) and can_meet(
                sink, other, text.before
            ):
                return [(mention.place, OLD_NAME_STAYS)]
        return []

    def _misses(
        self, source: Source, sink: Sink, container: int, text: Spelling
    ) -> list[Related] | None:
        """Why a dict that is asked for the new key may have the old one."""
        model = self._model
        if model.strings.named_at(sink, text.before).also != "lookup":
            return None
        if tie := self._mentions.tie(text.before, source.origin != "title"):
            tables = keys.tables(model, sink.file, container)
            if not all(isinstance(one, Allocation) for one in tables):
                return tie.related()
        is_literal = source.origin == "literal" and text.before == source.reach.symbol.name
        return [] if is_literal else None

    def _as_key_of_table(self, source: Source, sink: Sink) -> Iterator[Finding]:
        """A dict has the string as a key, and is asked for a computed one, or is filled further."""
        file, reach = sink.file, source.reach
        if (
            sink.path != (KEY,)
            or not sink.text
            or HOLE in sink.text.before
            or source.origin in ("literal", "keyword")
        ):
            return
        for index in [sink.by] if sink.how != "receiver" else calls_of(file, sink.by):
            use = key_use(file, index) if sink.how in ("indexed", "receiver", "operand") else None
            if use and use.container == sink.held and file.text(use.key) is None:
                is_read = not use.is_store and sink.how != "operand"
                is_sure = reach.is_sure and sink.is_definite
                lookup = Lookup(file, index, use.key, is_read)
                yield from self._lookups.of_key(lookup, *sink.text, reach._replace(is_sure=is_sure))
            if sink.how == "receiver" and file.last_name(sink.by) == "update" and reach.is_sure:
                for given in getattr(file.exprs[index], "args", ()):
                    if cause := self._unpacking.filled(file, given, reach.symbol, True):
                        yield self._refusal(
                            source, "is set from a dict that keeps the old key", cause[1]
                        )

    def _after_escape(self, source: Source, escape: Escape, text: Spelling) -> _Conflict | None:
        """It may come back in any dict of unknown origin, or meet a string out there."""
        name, is_key = text.before, escape.path[-1:] == (KEY,)
        if not name.isidentifier() or escape.library == RAISED:
            return None
        if source.origin == "hook":
            return "is also made into something by a `__getattr__`", []
        for piece in pieces(text) if escape.reason == CUTTING else ():
            for sink in self._model.graph.forward([Node(escape.file, escape.expr)], piece).sinks:
                if sink.text and (kept := self._names_what_stays(source, sink, sink.text)):
                    return f"may be cut to `{piece.before}`, which keeps its name", kept
        for mention, (file, container) in (
            self._asked(name) if is_key or source.origin == "title" else ()
        ):
            if source.origin not in ("literal", "keyword") or file.last_name(container).endswith(
                _STORED_KEYWORDS
            ):
                return "may be looked up by a string that stays", [(mention.place, OLD_NAME_STAYS)]
        if source.origin == "keyword":
            return None
        library = escape.library.partition(".")[0]
        is_filling = is_key and _FILLING.fullmatch(escape.file.last_name(escape.expr))
        if is_filling and (place := self._placeholder(name)):
            return "may fill a placeholder that keeps the old name", [(place, OLD_NAME_STAYS)]
        for mention in self._alone(name) if library and source.origin != "literal" else ():
            if any(
                one.library.partition(".")[0] == library
                for one in self._mentions.slice(mention).escapes
            ):
                if escape.library not in liveness.NON_REFLECTIVE or library in ("csv", "operator"):
                    return "goes to a library that gets the old name too", [
                        (mention.place, OLD_NAME_STAYS)
                    ]
        return None

    def _alone(self, name: str) -> Iterator[StringMention]:
        """The strings that are just the name, or that it is split off from."""
        yield from self._mentions.of(name)
        for mention in self._mentions.within(name):
            if mention.text and mention.text.before != name:
                escapes = self._mentions.slice(mention).escapes
                if any(one.text and one.text.before == name for one in escapes):
                    yield mention

    def _placeholder(self, name: str) -> Place | None:
        field = rf"(?:[$:@]\{{?|(?<!\{{)\{{|\{{\{{-? *|%\(){name}\b"
        in_files = (one.place for one in self._mentions.in_other_files(name, TEMPLATES, field))
        return next(in_files, None) or next(iter(self._mentions.in_strings(name, field)), None)

    def _is_kept_by_hook(self, sink: Sink) -> bool:
        """Whether a `__getattr__` puts the name into what it gives, and looks nothing up by it."""
        if sink.how == "returned":
            return True
        return sink.how == "stored" and type(sink.file.expr(sink.by)) is Attribute and not sink.path

    def _find_staying(self, name: str) -> dict[OperationSite, list[tuple[StringMention, Sink]]]:
        found: dict[OperationSite, list[tuple[StringMention, Sink]]] = {}
        for mention in self._mentions.within(name):
            for sink in self._mentions.slice(mention).sinks:
                if operation := comparison_at(sink):
                    found.setdefault(operation, []).append((mention, sink))
        return found

    def _find_asked(self, name: str) -> list[tuple[StringMention, tuple[File, int]]]:
        """The strings that stay and are looked up in a dict whose keys may come from anywhere."""
        found = []
        for mention in self._mentions.of(name):
            for sink in self._mentions.slice(mention).sinks:
                use = as_key(sink) if sink.text and sink.text.before == name else None
                if use and not use.is_store:
                    tables = keys.tables(self._model, sink.file, use.container)
                    if not tables or not all(isinstance(one, Allocation) for one in tables):
                        found.append((mention, (sink.file, use.container)))
                elif sink.how == "argument" and sink.file.last_name(sink.by) == "itemgetter":
                    found.append((mention, (sink.file, sink.by)))
        return found

    def _refusal(self, source: Source, what: str, related: list[Related]) -> Finding:
        symbol, is_key = source.reach.symbol, source.origin in ("literal", "keyword", "table")
        subject = {"literal": "this string names `{}`, and", "keyword": "this keyword `{}`"}
        start = subject.get(source.origin, "here the name `{}` becomes a string, which")
        message = f"{start.format(symbol.name)} {what}"
        rule, hint = ("data-key", MAP_KEY) if is_key else ("computed-name", SPELL_OUT)
        return self._proposal.refusal(
            rule, source.place, message, hint, symbol, *source.reach.related(), *related
        )


def _is_data(model: Model, use: Occurrence) -> bool:
    is_flag = use.target.unknown and model.flag_named(use.name)
    return bool(is_flag) or type(use.target.outside) is Data


def _spellings(text: Spelling, name: str) -> Iterator[Spelling]:
    """A string that is made of a name's words, and is known only in part, may be a respelling."""
    yield text
    if HOLE in text.before and text.before.strip(HOLE):
        fitting = (one for one in respellings(name) if fits(text.before, one))
        yield from (text._replace(before=one) for one in fitting)


def _shown(source: Source, found: Slice) -> Place | None:
    """Where a string leaves the program, or is printed."""
    if source.origin in ("table", "title"):
        is_used = found.escapes or any(
            sink.how in ("argument", "operand", "returned") for sink in found.sinks
        )
        return source.place if is_used else None
    keyed = [
        one.place
        for one in found.escapes
        if one.library and one.path[-1:] == (KEY,) and one.trail and one.trail.previous
    ]
    keyed += [
        s.place
        for s in found.sinks
        if s.path[-1:] == (KEY,) and s.file.last_name(s.by) in ("print", "str", "repr", "pprint")
    ]
    if source.origin == "literal":
        keyed += [
            source.place
            for sink in found.sinks
            if (use := as_key(sink))
            and use.is_store
            and source.reach.way is None
            and sink.trail
            and sink.trail.previous
        ]
    return next(iter(keyed), None)
