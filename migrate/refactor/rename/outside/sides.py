"""Whether the edits of a rename keep both sides of each link together."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from migrate.findings import Finding, Place
from migrate.flow.nodes import KeywordName, Node, Spelling
from migrate.index.facts import Text
from migrate.index.search import word_pattern
from migrate.index.symbols import Data, Occurrence
from migrate.refactor.rename.checks.proposal import Proposal
from migrate.refactor.rename.decisions import Decisions
from migrate.refactor.rename.hints import EVERYWHERE, KEEP_OR_FORCE
from migrate.refactor.rename.mentions import Document, Mention
from migrate.refactor.rename.outside.collisions import OutsideCollisions
from migrate.refactor.rename.outside.cuts import Cuts, Spelled, flag_at, reads_variable
from migrate.refactor.rename.outside.dependents import ChangedData, Dependents
from migrate.refactor.rename.outside.derived import DerivedInputs
from migrate.refactor.rename.outside.inputs import (
    ChangedString,
    inputs_of,
    merged,
    variables_of_options,
)
from migrate.refactor.rename.outside.merges import Datum, Merges
from migrate.refactor.rename.outside.other_files import OtherFiles
from migrate.refactor.rename.outside.partials import Partials
from migrate.refactor.rename.renamed import RenamedInput
from migrate.refactor.rename.request import Request
from migrate.refactor.rename.select.selector import Selection
from migrate.syntax.configuration import format_of, is_key
from migrate.syntax.native import is_native

_ABOUT_DATA = ("computed-name", "data-key", "template", "external")


class Sides:
    def __init__(
        self,
        proposal: Proposal,
        request: Request,
        selection: Selection,
        decisions: Decisions,
        others: OtherFiles,
    ) -> None:
        self._proposal, self._model, self._request = proposal, proposal.model, request
        self._selection, self._decisions, self._others = selection, decisions, others
        self._strings, self._derived = [*self._changed_strings()], DerivedInputs(proposal)
        self._changed: list[Spelled] = [
            (document, mention)
            for document, chosen in decisions.edits.items()
            for mention, _ in chosen
            if mention.where == "other" and not others.is_comment(document, mention)
        ]

    @cached_property
    def inputs(self) -> list[RenamedInput]:
        """All that users type, and that changes."""
        news = {m: new for chosen in self._decisions.edits.values() for m, new in chosen}
        in_files = [
            RenamedInput("key", m.name, news[m], document.place(m), "data")
            for document, m in self._keys
            if not m.name.isupper()
        ]
        in_files += [
            RenamedInput("variable", m.name, news[m], document.place(m), "data")
            for document, m in self._changed
            if reads_variable(document, m)
        ]
        return [*self._written, *self._derived.known, *self._of_options, *in_files]

    @cached_property
    def _written(self) -> list[RenamedInput]:
        return merged([found for one in self._strings for found in inputs_of(self._model, one)])

    @cached_property
    def _of_options(self) -> list[RenamedInput]:
        return variables_of_options(self._model, self._flags())

    def _flags(self) -> Iterator[RenamedInput]:
        """Lazily, since the derived ones take a search."""
        yield from (one for one in (*self._written, *self._derived.known) if one.kind == "flag")

    @property
    def _built_variables(self) -> list[RenamedInput]:
        """Those that no search for the old words may have found, or tied to their Python side."""
        respell, written = self._request.respell, self._written
        unseen = [o for o in written if o.kind == "variable" and respell(o.old) == o.old]
        return [*unseen, *self._of_options]

    def findings(self) -> Iterator[Finding]:
        entry = self._request.entry
        cuts = Cuts(self._proposal, self._strings, self._derived, self._others)
        way_out = KEEP_OR_FORCE if entry.everywhere else f"{EVERYWHERE} {KEEP_OR_FORCE}"
        for cut in (*cuts.among(self._decisions.staying), *cuts.callbacks(self._changed)):
            message = f"{cut.what} would keep its name here, and change on the other side"
            yield Finding(
                "error", "link", cut.stays, message, way_out, ((cut.changes, "it changes"),)
            )
        collisions = OutsideCollisions(self._model, self._others, is_mending=self._request.recorded)
        if entry.strings:
            data = ChangedData(self._strings, self._changed, self._keys)
            parts = self._proposal, self._request, self._selection, self._decisions, self._others
            yield from Dependents(*parts, data).findings()
            repeated = [*collisions.of_strings(self._strings)]
            repeated += collisions.of_keywords(self._keywords)
            yield from repeated or self._merges()
            yield from self._claimed()
            partials = Partials(self._model, self._request, self._others)
            yield from partials.findings(self._words())
            yield from partials.of_variables(self._built_variables, self._decisions.other_lines())
        if entry.everywhere:
            yield from collisions.of_files(self._decisions.edits)
            yield from collisions.of_inputs(self.inputs)
            for document, mention in [one for one in self._changed if is_native(one[0].path)][:1]:
                message = "native code is renamed by word, with no compiler to check it"
                way_out = "Read that part of the patch, and build the project again."
                yield Finding("warning", "native-code", document.place(mention), message, way_out)

    def with_option(self, finding: Finding) -> Finding:
        """A refusal that has to do with another file names the option that renames it too."""
        if self._request.entry.everywhere or finding.level != "error":
            return finding
        if finding.rule not in _ABOUT_DATA or EVERYWHERE in finding.way_out:
            return finding
        names = (name for name in self._proposal.by_name if f"`{name}`" in finding.message)
        is_linked = "outside the program" in finding.message or any(
            name.lower() in word for name in names for word in self._words_outside
        )
        return replace(finding, way_out=f"{EVERYWHERE} {finding.way_out}") if is_linked else finding

    def _edits(self) -> Iterator[tuple[Document, Mention, str]]:
        for document, chosen in self._decisions.edits.items():
            yield from ((document, mention, new) for mention, new in chosen)

    def _claimed(self) -> Iterator[Finding]:
        for document, mention, _ in self._edits():
            if other := self._decisions.doubts.get((document, mention)):
                message = f"`{mention.name}` would change here, but may be {other}"
                yield Finding("error", "link", document.place(mention), message, KEEP_OR_FORCE)

    def _words(self) -> dict[Spelling, Place]:
        """The flags, variables and keys that change, each with one of its places."""
        found: dict[Spelling, Place] = {}
        for one in self._strings:
            if re.fullmatch(r"[\w-]+", one.text.before):
                found.setdefault(one.text, one.place)
        changed = set(self._changed)
        for document, mention, new in self._edits():
            if (document, mention) in changed and not is_native(document.path):
                dashes = "--" if flag_at(document.around(mention)[0], mention.name) else ""
                word = Spelling(dashes + mention.name, dashes + new)
                found.setdefault(word, document.place(mention))
        for use in self._selection.changing:
            data = use.target.outside or use.doubt
            if isinstance(data, Data) and "flag" in data:
                names = use.name, self._request.respell(use.name)
                flag = Spelling(*(f"--{name.replace('_', '-')}" for name in names))
                found.setdefault(flag, self._model.place(use.path, use.at))
        return found

    def _merges(self) -> Iterator[Finding]:
        """When a retired name has come back, the new one is meant to be there already."""
        model, in_files = self._model, set(self._keys)
        data = [Datum(Node(one.file, one.expr), one.text, one.place) for one in self._strings]
        for use, new in self._keywords:
            start = KeywordName(model.files[use.path], use.expr)
            data.append(Datum(start, Spelling(use.name, new), model.place(use.path, use.at)))
        keys = {new: d.place(m) for d, m, new in self._edits() if (d, m) in in_files}
        yield from () if self._request.recorded else Merges(self._proposal).findings(data, keys)

    @cached_property
    def _keywords(self) -> list[tuple[Occurrence, str]]:
        """Those that are data, with their new names."""
        uses = (use for use in self._selection.changing if use.role == "keyword")
        respell = self._request.respell
        return [(use, respell(use.name)) for use in uses if isinstance(use.target.outside, Data)]

    @cached_property
    def _words_outside(self) -> set[str]:
        staying = (m for _, m in self._decisions.staying if m.where == "other" or m.is_flag)
        return {mention.name.lower().replace("-", "_") for mention in staying}

    @cached_property
    def _keys(self) -> list[Spelled]:
        return [(d, m) for d, m in self._changed if format_of(d.path) and is_key(*d.around(m))]

    def _changed_strings(self) -> Iterator[ChangedString]:
        """Those that are data. One that refers to a definition has been checked with it."""
        for document, chosen in self._decisions.edits.items():
            data = [
                (mention, new)
                for mention, new in chosen
                if mention.where == "string"
                if (document.path, mention.at) not in self._selection.decisions
            ]
            file = self._model.files[document.path] if data else None
            for index in file.facts.texts if file else ():
                if file and type(text := file.exprs[index]) is Text and text.role != "docstring":
                    after = text.value
                    for old, new in {(m.name, n) for m, n in data if text.at <= m.at < text.end}:
                        after = _replaced(after, old, new)
                    if after != text.value:
                        yield ChangedString(file, index, Spelling(text.value, after))


def _replaced(text: str, old: str, new: str) -> str:
    defined = text.replace(f"-D{old}", f"-D{new}") if old.isupper() else text
    return word_pattern(old).sub(new, defined)
