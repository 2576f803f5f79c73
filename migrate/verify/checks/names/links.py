"""Names that also live outside Python: each side must change, as `rename --everywhere` has it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from stringzilla import contains

from migrate.findings import Place
from migrate.flow.nodes import Spelling
from migrate.flow.text import marked
from migrate.index.symbols import Data, Occurrence
from migrate.refactor.rename.checks.proposal import Proposal
from migrate.refactor.rename.mentions import Document, Mention
from migrate.refactor.rename.outside.claims import Claims
from migrate.refactor.rename.outside.collisions import OutsideCollisions
from migrate.refactor.rename.outside.cuts import Cuts, Spelled, flag_at, is_output
from migrate.refactor.rename.outside.derived import DerivedInputs
from migrate.refactor.rename.outside.inputs import ChangedString, inputs_of, is_own_key
from migrate.refactor.rename.outside.other_files import OtherFiles
from migrate.refactor.rename.renamed import RenamedInput
from migrate.references.links import SERVED_VARIABLE, Foreign
from migrate.references.model import Model
from migrate.resolve.referents import Origin
from migrate.syntax.configuration import format_of, is_key
from migrate.syntax.native import is_native
from migrate.verify.align.skeletons import StringLiteral
from migrate.verify.change import Change
from migrate.verify.checks.names.renames import Rename
from migrate.verify.checks.other_files import is_prose
from migrate.verify.rename_map import differing, respelled_words, words
from migrate.workspace.text import decode

_WHOLE = "Rename it everywhere or nowhere: `migrate rename --everywhere` does so."


class LinkedRenames:
    def __init__(self, change: Change, paths: Sequence[str]) -> None:
        """`paths` are the changed files that are not Python."""
        self._change, self._base, self._head = change, change.base.model, change.head.model
        self._others = OtherFiles(self._base)
        self._edits: dict[Document, list[tuple[Mention, str]]] = {}
        self._strings: list[ChangedString] = []
        self._swapped: set[tuple[str, str]] = set()
        self._variables: tuple[str, ...] = ()  # that are served, perhaps without their prefix
        self._inputs: list[RenamedInput] = []
        self._names = change.linked_names
        if change.accepts_data:
            self._edits = {d: chosen for p in paths for d, chosen in self._changed_in(p) if chosen}
            self._strings = list(self._changed_strings())
            self._swapped = set(self._changed_names())

    def note(self) -> None:
        """Tell the other checks of the flags, variables, keys and ops that are renamed."""
        change, model = self._change, self._base
        self._inputs = [
            found
            for one in self._strings
            for found in inputs_of(model, one)
            if found.kind != "key" and not self._others.outside_name("", found.old)
        ]
        for one in self._inputs:
            self._names[_as_name(one.old)] = _as_name(one.new)
        pairs = {pair for one in self._strings for pair in respelled_words(*one.text)}
        in_python = {(words(old), words(new)) for _, old, new in pairs}
        for old, new in sorted({(old, new) for _, old, new in pairs}):
            if old.isidentifier() and _is_served(model, old):
                self._names[old] = new
        for old, new in self._swapped:
            if any(one.target.outside == SERVED_VARIABLE for one in self._served(old)):
                self._names[old] = new
                self._variables += (old,)
        for document, chosen in self._edits.items():
            for mention, new in chosen:
                is_shared = (words(mention.name), words(new)) in in_python
                is_read = is_shared or (mention.name, new) in self._swapped
                if is_read or is_native(document.path):
                    if not self._others.reason_to_stay(document, mention):
                        self._names[_as_name(mention.name)] = _as_name(new)
        for old, new in self._names.items():
            change.rename_map.add(old, new)
            change.linked.update(dict.fromkeys(self._origins(old), new))

    def check(self, renames: Sequence[Rename]) -> None:
        change = self._change
        named = {one.symbol: one.new for one in renames if one.kind != "local"}
        proposal = Proposal(self._base, named, everywhere=change.accepts_data)
        outer = {m.name: d.place(m) for d, chosen in self._edits.items() for m, _ in chosen}
        olds = {*proposal.by_name, *self._names, *outer}
        olds.update(old for one in self._strings for _, old, _ in respelled_words(*one.text))
        if not olds:
            return
        others = OtherFiles(self._head, {*outer, *proposal.by_name})
        staying = list(self._still_spelled(olds, has_flags=bool(proposal.by_name)))
        cuts = Cuts(proposal, self._strings, DerivedInputs(proposal), others)
        changed = ((d, mention) for d, chosen in self._edits.items() for mention, _ in chosen)
        for cut in (*cuts.among(staying), *cuts.callbacks(changed)):
            self._flag(cut.stays, f"{cut.what} keeps its name here", change.new_place(cut.changes))
        for document, mention in staying:
            is_changed = mention.name in outer or mention.name.endswith(self._variables)
            if mention.where == "other" and is_changed:
                if _is_live(others, document, mention):
                    if not others.reason_to_stay(document, mention):
                        message = f"`{mention.name}` keeps its name here"
                        self._flag(document.place(mention), message, outer.get(mention.name))
        self._check_python(outer)
        self._check_edits()

    def _check_python(self, outer: dict[str, Place]) -> None:
        """What still asks for a name that has changed on the other side."""
        base, head, change = self._base, self._head, self._change
        for name in sorted(filter(str.isidentifier, {*self._names, *map(_as_name, outer)})):
            linked = {
                (change.new_path(one.path), one.role)
                for one in base.references(name)
                if _is_linked(base, one)
            }
            for one in head.references(name) if linked else ():
                own = (s for s in head.origins(one.target.symbols) if not s.path.endswith(".pyi"))
                is_defined = any(head.exists(s) and head.kind(s) != "import" for s in own)
                was_outside = one.target.outside and one.target.outside in self._libraries(name)
                is_open = one.target.unknown and base.links.doubt(name)
                if (one.path, one.role) in linked and (is_open or not (is_defined or was_outside)):
                    self._flag(head.place(one.path, one.at), f"`{name}` keeps its name here")
        claims = head.once(Claims)
        for document, chosen in self._edits.items():
            spellings = {flag_at(document.around(m)[0], m.name) or m.name for m, _ in chosen}
            for text in sorted(spellings):
                for file, index, value in change.head.strings_with(text):
                    staying = ChangedString(file, index, marked(text, text))
                    if value == text and not (text.islower() and is_own_key(head, staying)):
                        if not (_refers(head, staying) or claims.is_foreign(file, index)):
                            message = f"{text!r} keeps its name here"
                            self._flag(staying.place, message, Place(document.path))

    def _check_edits(self) -> None:
        change = self._change
        pairs = (pair for one in self._strings for pair in respelled_words(*one.text))
        news = {words(old): new for _, old, new in pairs}
        collisions = OutsideCollisions(self._base, self._others, is_mending=False)
        for found in (*collisions.of_files(self._edits), *collisions.of_inputs(self._inputs)):
            change.add(replace(found, way_out="Choose another name."))
        for one in self._strings:
            if one.text.before.startswith("-") and self._others.claims.is_foreign(*one[:2]):
                message = f"`{one.text.before}` became `{one.text.after}`, but is another program's"
                change.flag("changed", change.new_place(one.place), message, "Put it back.")
        for document, chosen in self._edits.items():
            for mention, new in chosen:
                other = news.setdefault(words(mention.name), new)
                if words(other) != words(new):
                    message = f"`{mention.name}` became `{new}`, and elsewhere `{other}`"
                    change.flag("changed", document.place(mention), message, _WHOLE)
                stays = self._others.reason_to_stay(document, mention)
                if stays and stays.rule == "external":
                    message = f"`{mention.name}` became `{new}`, but {stays.reason}"
                    change.flag("changed", document.place(mention), message, "Put it back.")

    def _flag(self, place: Place, message: str, renamed: Place | None = None) -> None:
        line = Place(place.path, place.line)
        said = (
            finding.place for finding, _, _ in self._change.findings if finding.rule == "stale-use"
        )
        if not any((one.path, one.line) == (line.path, line.line) for one in said):
            related = [(renamed, "it is renamed here")] if renamed else []
            self._change.flag("stale-use", line, message, _WHOLE, related=related)

    def _libraries(self, name: str) -> set[str]:
        found = (one.target.outside for one in self._base.references(name))
        return {outside for outside in found if not isinstance(outside, Data)}

    def _changed_names(self) -> Iterator[tuple[str, str]]:
        for pair in self._change.alignment.pairs:
            for old, new in pair.differences:
                if not isinstance(old, StringLiteral):
                    yield from ((a, b) for _, a, b in differing(old.value, new.value) or ())

    def _served(self, name: str) -> list[Occurrence]:
        return self._base.references(name) if name.isupper() else []

    def _origins(self, name: str) -> Iterator[Origin]:
        """What the uses of a name that Python does not define are traced to."""
        side, model = self._change.base, self._base
        for one in model.references(name) if name.isidentifier() else ():
            if isinstance(one.target.outside, Data):
                file = model.files[one.path]
                entries = (entry for entry in file.facts.imports if entry.at == one.at)
                found = [side.referents.imported(file, entry) for entry in entries]
                if one.role == "name":  # a star brings it, or a loader
                    found.append(side.referents.of_read(file, one.expr, [name]))
                sources = (source for referent in found for source in referent.sources)
                yield from (source for source in sources if isinstance(source, Origin))

    def _changed_strings(self) -> Iterator[ChangedString]:
        for pair in self._change.alignment.pairs:
            for old, new in pair.differences:
                if isinstance(old, StringLiteral) and respelled_words(old.value, new.value):
                    file, line = self._change.base.indexed(pair.old.file), old.node.lineno
                    same = [index for index in file.facts.texts if file.text(index) == old.value]
                    nearest = min(map(file.line, same), key=lambda one: abs(one - line), default=0)
                    for index in (one for one in same if file.line(one) == nearest):
                        yield ChangedString(file, index, Spelling(old.value, new.value))

    def _changed_in(self, path: str) -> Iterator[tuple[Document, list[tuple[Mention, str]]]]:
        """The flags, variables, keys and native words of a file that have become others."""
        trees = self._base.tree, self._head.tree
        if is_prose(path) or not all(path in t and not t.is_oversized(path) for t in trees):
            return
        before, after = (decode(tree.read(path), python=False).text.split("\n") for tree in trees)
        news: dict[int, tuple[str, str]] = {}
        start = 0
        for first, second in zip(before, after, strict=True) if len(before) == len(after) else ():
            news |= {start + at: (old, new) for at, old, new in respelled_words(first, second)}
            start += len(first) + 1
        if news:
            needles = sorted({old.lower() for old, _ in news.values()})
            document = Document(self._base, path, needles, lambda _: True)
            chosen = []
            for mention in document.mentions:
                for at in range(mention.offset - len("no-"), mention.end):
                    if at in news and _is_live(self._others, document, mention):
                        old, new = news[at]
                        head = document.text.text[min(at, mention.offset) : at]
                        tail = document.text.text[at + len(old) : mention.end]
                        chosen.append((mention, (head + new + tail)[max(mention.offset - at, 0) :]))
                        break
            yield document, chosen

    def _still_spelled(self, olds: set[str], *, has_flags: bool) -> Iterator[Spelled]:
        """In the head's other files, and in the Python strings that are flags."""
        model, change = self._head, self._change
        needles = sorted({n for old in olds for n in (old.lower(), old.lower().replace("_", "-"))})
        pattern = re.compile("|".join(map(re.escape, needles)))
        python = set(model.tree.python_paths())
        for path in model.tree.text_paths():
            if not (path in python or is_prose(path) or change.is_ignored(path)):
                if not (model.tree.is_oversized(path) or is_output(path)):
                    lower = model.tree.searchable(path).lower()
                    if present := [one for one in needles if contains(lower, one)]:
                        document = Document(model, path, present, lambda _: True)
                        yield from ((document, mention) for mention in document.mentions)
        flags = model.search.flags.quoted if has_flags else {}
        gone = [flag for flag in flags if pattern.fullmatch(flag.removeprefix("--"))]
        for path in sorted({path for flag in gone for path in flags[flag]}):
            document = Document(model, path, [f[2:] for f in gone], lambda _: True).as_python()
            yield from ((document, mention) for mention in document.mentions if mention.is_flag)


def _is_live(others: OtherFiles, document: Document, mention: Mention) -> bool:
    """Whether a word of another file is a flag, a variable, a key or native code."""
    before, after = document.around(mention)
    is_setting = format_of(document.path) and is_key(before, after)
    is_name = is_native(document.path) or mention.name.isupper() or flag_at(before, mention.name)
    return bool(is_setting or is_name) and not others.is_comment(document, mention)


def _is_linked(model: Model, one: Occurrence) -> bool:
    if one.role == "keyword":
        return isinstance(one.target.outside, Foreign)
    is_open = one.target.unknown and not one.target.symbols and model.links.named(one.name)
    return bool(is_open) or isinstance(one.target.outside or one.doubt, Data)


def _is_served(model: Model, name: str) -> bool:
    """Whether a string defines what code then reads as an attribute: a table's key, or an op."""
    uses = model.references(name)
    outsides = (use.target.outside for use in uses if use.role in ("attribute", "import"))
    return any(isinstance(outside, Data) for outside in outsides)


def _refers(model: Model, one: ChangedString) -> bool:
    name = one.text.before
    uses = model.references(name) if name.isidentifier() else ()
    return any((use.path, use.expr) == (one.file.path, one.expr) for use in uses)


def _as_name(spelling: str) -> str:
    return spelling.lstrip("-").replace("-", "_")
