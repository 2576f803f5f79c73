"""Code that keeps the old name, and depends on data that a rename changes."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from migrate.findings import Finding, Place
from migrate.flow.nodes import Node
from migrate.index.symbols import UNREAD, Data, Occurrence
from migrate.infer.values import ExternalValue
from migrate.models import links
from migrate.models.stdlib import DATA_LOADERS
from migrate.refactor.rename.checks.preconditions import violations
from migrate.refactor.rename.checks.proposal import Proposal
from migrate.refactor.rename.decisions import Decisions
from migrate.refactor.rename.hints import KEEP_OR_FORCE, OLD_NAME_STAYS
from migrate.refactor.rename.mentions import Document
from migrate.refactor.rename.outside.cuts import Spelled, reads_variable
from migrate.refactor.rename.outside.inputs import ChangedString
from migrate.refactor.rename.outside.other_files import OtherFiles
from migrate.refactor.rename.request import Request
from migrate.refactor.rename.select.selector import Selection, Skip
from migrate.references.keywords import AS_KEY
from migrate.references.links import EXTENSION, Foreign
from migrate.syntax.native import is_native

_FROZEN = "this file is not the project's to reword"


class ChangedData(NamedTuple):
    strings: list[ChangedString]
    words: list[Spelled]  # of other files
    keys: list[Spelled]  # those of the words that are keys


class Dependents:
    def __init__(
        self,
        proposal: Proposal,
        request: Request,
        selection: Selection,
        decisions: Decisions,
        others: OtherFiles,
        data: ChangedData,
    ) -> None:
        self._proposal, self._model, self._request = proposal, proposal.model, request
        self._selection, self._decisions, self._others = selection, decisions, others
        self._strings, self._changed, self._keys = data

    def findings(self) -> Iterator[Finding]:
        yield from self._staying_in_python()
        if self._request.entry.everywhere:
            yield from self._declared_in_frozen()
            yield from self._shared_with_frozen()
            yield from self._stubs_of_modules()
            yield from self._filled_namesakes()
            yield from self._passed_to_libraries()

    def _staying_in_python(self) -> Iterator[Finding]:
        """Code that reads data by a name which stays, while that data changes."""
        changed: dict[str, Place] = {}
        for one in self._strings:
            changed.setdefault(one.text.before.lstrip("-").replace("-", "_"), one.place)
        for document, mention in self._changed:
            changed.setdefault(mention.name.replace("-", "_"), document.place(mention))
        is_frozen = self._others.frozen if self._request.entry.everywhere else lambda _: ""
        staying = (use for use in self._selection.staying if use.name in changed)
        for use in (use for use in staying if not is_frozen(use.path)):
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
            if self._others.frozen(document.path) in ("vendored", "generated")
            if reads_variable(document, mention)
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

    def _declared_in_frozen(self) -> Iterator[Finding]:
        """The project's code may give a key to vendored Python, or read a flag that it declares."""
        frozen = {
            mention.name.replace("-", "_"): document.place(mention)
            for document, mention in self._decisions.staying
            if mention.where == "string" and self._others.frozen(document.path)
        }
        own = set()
        for one in self._strings:
            own.add(name := one.text.before.lstrip("-").replace("-", "_"))
            starts = [Node(one.file, one.expr)] if name in frozen else []
            sinks = self._model.graph.forward(starts, one.text).sinks
            if any(sink.file.path == frozen[name].path for sink in sinks):
                message = f"`{name}` would change here, but goes to code that keeps it"
                related = ((frozen[name], _FROZEN),)
                yield Finding("error", "shared", one.place, message, KEEP_OR_FORCE, related)
        for use in (one for one in self._selection.changing if one.name in frozen.keys() - own):
            data = use.target.outside or use.doubt or self._model.flag_named(use.name)
            if isinstance(data, Data) and not isinstance(data, Foreign) and use.role == "attribute":
                message = f"`{use.name}` would change here, but may be {data}, which stays"
                related = ((frozen[use.name], _FROZEN),)
                place = self._model.place(use.path, use.at)
                yield Finding("error", "shared", place, message, KEEP_OR_FORCE, related)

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
