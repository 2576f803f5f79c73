"""Whether the edits of a rename keep both sides of each link together."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from migrate.findings import Finding, Place
from migrate.flow.nodes import Spelling
from migrate.index.facts import Text
from migrate.index.search import word_pattern
from migrate.index.symbols import UNREAD, Data, Occurrence
from migrate.infer.values import ExternalValue
from migrate.models import links
from migrate.models.stdlib import DATA_LOADERS
from migrate.refactor.rename.checks.preconditions import violations
from migrate.refactor.rename.checks.proposal import Proposal
from migrate.refactor.rename.decisions import Decisions
from migrate.refactor.rename.hints import EVERYWHERE, KEEP_OR_FORCE, OLD_NAME_STAYS
from migrate.refactor.rename.mentions import Document
from migrate.refactor.rename.outside.collisions import OutsideCollisions
from migrate.refactor.rename.outside.cuts import Cuts, Spelled, reads_variable
from migrate.refactor.rename.outside.derived import DerivedInputs
from migrate.refactor.rename.outside.inputs import ChangedString, inputs_of, merged
from migrate.refactor.rename.outside.other_files import OtherFiles
from migrate.refactor.rename.renamed import RenamedInput
from migrate.refactor.rename.request import Request
from migrate.refactor.rename.select.selector import Selection, Skip
from migrate.references.keywords import AS_KEY
from migrate.references.links import EXTENSION, Foreign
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
        written = merged([found for one in self._strings for found in inputs_of(self._model, one)])
        return [*written, *self._derived.known, *in_files]

    def findings(self) -> Iterator[Finding]:
        entry = self._request.entry
        cuts = Cuts(self._proposal, self._strings, self._derived, self._others)
        way_out = KEEP_OR_FORCE if entry.everywhere else f"{EVERYWHERE} {KEEP_OR_FORCE}"
        for cut in (*cuts.among(self._decisions.staying), *cuts.callbacks(self._changed)):
            message = f"{cut.what} would keep its name here, and change on the other side"
            yield Finding(
                "error", "link", cut.stays, message, way_out, ((cut.changes, "it changes"),)
            )
        if entry.strings:
            yield from self._staying_in_python()
        if entry.everywhere:
            collisions = OutsideCollisions(
                self._model, self._others, is_mending=self._request.recorded
            )
            yield from collisions.of_files(self._decisions.edits)
            yield from collisions.of_inputs(self.inputs)
            yield from self._shared_with_frozen()
            yield from self._stubs_of_modules()
            yield from self._filled_namesakes()
            yield from self._passed_to_libraries()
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

    def _staying_in_python(self) -> Iterator[Finding]:
        """Code that reads data by a name which stays, while that data changes."""
        changed: dict[str, Place] = {}
        for one in self._strings:
            changed.setdefault(one.text.before.lstrip("-").replace("-", "_"), one.place)
        for document, mention in self._changed:
            changed.setdefault(mention.name.replace("-", "_"), document.place(mention))
        for use in (use for use in self._selection.staying if use.name in changed):
            place = self._model.place(use.path, use.at)
            related = ((changed[use.name], "it changes"),)
            message = f"`{use.name}` would keep its name here, but"
            if data := self._data_at(use):
                # It stays with others, so one line cannot be settled alone.
                yield Finding(
                    "error", "shared", place, f"{message} is {data}", KEEP_OR_FORCE, related
                )
            elif self._request.entry.everywhere and self._is_unexplained(use):
                message += " may mean what changes outside Python's code"
                yield Finding("error", "link", place, message, KEEP_OR_FORCE, related)

    def _data_at(self, use: Occurrence) -> str:
        outside = use.target.outside or use.doubt
        if not isinstance(outside, Data) or outside in (UNREAD, AS_KEY) or use.role == "text":
            return ""
        is_apart = isinstance(outside, Foreign) and outside != EXTENSION  # no string defines it
        return "" if is_apart and not self._request.entry.everywhere else outside

    def _is_unexplained(self, use: Occurrence) -> bool:
        stays = self._selection.decisions[use.path, use.at]
        is_undefined = isinstance(stays, Skip) and stays.rule == "undefined"
        return is_undefined or self._model.links.may_be_linked(use)

    def _shared_with_frozen(self) -> Iterator[Finding]:
        """Vendored code keeps its words, and so does code that was generated from a schema."""
        native, seen = self._others.native, set()
        read = {
            mention.name: document.place(mention)
            for document, mention in self._decisions.staying
            if self._others.frozen(document.path) == "vendored"
            and reads_variable(document, mention)
        }
        for document, mention in self._changed:
            if (document, mention.name) in seen:
                continue
            seen.add((document, mention.name))
            other = None
            if mention.name in read:
                other = read[mention.name]
            elif is_native(document.path):
                other = native.in_frozen_header(document.path, mention.name)
            elif document.path.endswith(links.SCHEMAS):
                other = self._generated_from(document, mention.name)
            if other:
                message = f"`{mention.name}` would change here, and not in a file that stays"
                related = ((other, f"this file is {self._others.frozen(other.path)}"),)
                yield Finding(
                    "error", "link", document.place(mention), message, KEEP_OR_FORCE, related
                )

    def _generated_from(self, schema: Document, name: str) -> Place | None:
        stem = posixpath.basename(schema.path).partition(".")[0]
        named = [
            path for path in self._model.tree.paths if posixpath.basename(path).startswith(stem)
        ]
        holding = self._model.tree.files_containing(name.encode(), named)
        return next((Place(p) for p in holding if self._others.frozen(p) == "generated"), None)

    def _stubs_of_modules(self) -> Iterator[Finding]:
        """An extension's stub keeps its file's name, and so do the imports that lead to it."""
        native = self._model.links.native
        for name in sorted({m.name for d, m in self._changed if is_native(d.path)}):
            stubs = (p for p in self._model.tree.paths if f"/{p}".endswith(f"/{name}.pyi"))
            if (declared := native.module(name)) and (stub := next(stubs, None)):
                if not any(symbol.path == stub for symbol in self._proposal.renames):
                    message = f"the module `{name}` would change its name, and its stub would not"
                    way_out = f"Rename it as a symbol: `migrate rename {stub} NEW --everywhere`."
                    yield Finding("error", "file-name", declared, message, way_out)

    def _filled_namesakes(self) -> Iterator[Finding]:
        """Data fills a definition that stays if a rename of that would need the data to follow."""
        model, respell = self._model, self._request.respell
        lines = {Place(d.path, d.place(m).line) for d, m in self._changed}
        lines |= {one.place for one in self._strings}
        staying = {
            symbol: respell(one.name)
            for one in (self._selection.staying if lines else ())
            if one.role == "definition" and not self._request.is_kept(one.name)
            for symbol in one.target.symbols
            if symbol.scope > 0 and symbol.name == one.name and model.kind(symbol) != "local"
        }
        for found in violations(model, staying) if staying else ():
            data = [at for at, part in found.related if part == OLD_NAME_STAYS and at in lines]
            if found.level == "error" and data:
                message = (
                    "this data would change, but may fill a definition that keeps the old name"
                )
                related = (
                    (found.related[0][0], "that definition"),
                    (found.place, "it is filled here"),
                )
                yield Finding("error", "link", data[0], message, KEEP_OR_FORCE, related)

    def _passed_to_libraries(self) -> Iterator[Finding]:
        """`Client(**json.load(file))` takes the keys that a library chose."""
        model = self._model
        first = {mention.name: (document, mention) for document, mention in reversed(self._keys)}
        loading = (
            model.search.matching(r"\*\*", model.search.matching(r"load\w*\(")) if first else []
        )
        bases = {posixpath.basename(document.path) for document, _ in self._keys}
        for file in model.files.load(
            p for p in loading if model.search.contains(p, *sorted(bases))
        ):
            for call in dict.fromkeys(file.facts.keywords.get("**", ())):
                given = (k.value for k in getattr(file.exprs[call], "keywords", ()) if not k.name)
                values = (value for one in given for value in model.types.value(file, one))
                if not any(
                    isinstance(v, ExternalValue) and DATA_LOADERS.search(v.dotted) for v in values
                ):
                    continue
                for name, (document, mention) in first.items():
                    outside = model.keywords.target(file, call, name).outside
                    if outside and not isinstance(outside, Data):
                        message = (
                            f"the key `{name}` would change, but may be a keyword of {outside}"
                        )
                        related = (
                            (Place(file.path, file.line(call)), "loaded keys are passed here"),
                        )
                        place = document.place(mention)
                        yield Finding("error", "link", place, message, KEEP_OR_FORCE, related)


def _replaced(text: str, old: str, new: str) -> str:
    defined = text.replace(f"-D{old}", f"-D{new}") if old.isupper() else text
    return word_pattern(old).sub(new, defined)
