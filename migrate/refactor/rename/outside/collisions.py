"""A new name that a file which is not Python has already, or cannot take."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from migrate.findings import Finding, Place
from migrate.index.search import word_pattern
from migrate.index.symbols import Occurrence
from migrate.models import links
from migrate.refactor.rename.hints import OTHER_NAME
from migrate.refactor.rename.mentions import Document, Mention, spliced
from migrate.refactor.rename.outside.inputs import ChangedString
from migrate.refactor.rename.outside.other_files import OtherFiles
from migrate.refactor.rename.renamed import RenamedInput
from migrate.references.model import Model
from migrate.syntax.configuration import ConfigurationError, format_of, is_key, key_paths
from migrate.syntax.native import is_native

Chosen = Sequence[tuple[Mention, str]]

_TAKEN = "the new name is here"


class OutsideCollisions:
    def __init__(self, model: Model, others: OtherFiles, *, is_mending: bool) -> None:
        """When a retired name has come back, the new one is meant to be there already."""
        self._model, self._others, self._is_mending = model, others, is_mending

    def of_files(self, edits: Mapping[Document, Chosen]) -> Iterator[Finding]:
        for document, chosen in edits.items():
            live = [
                (mention, new)
                for mention, new in chosen
                if mention.where == "other" and not self._others.is_comment(document, mention)
            ]
            if not live or document.source:
                continue
            first = {(mention.name, new): mention for mention, new in reversed(live)}
            if format_of(document.path):
                with suppress(ConfigurationError):  # a template, or JSON with comments
                    yield from _in_configuration(document, chosen)
                    # Its values may hold a command line, or the name of a variable.
                    first = {key: m for key, m in first.items() if _is_typed(document, m)}
            for (_, new), mention in reversed(first.items()):
                check = self._in_native if is_native(document.path) else self._in_script
                yield from check(document, mention, new)

    def of_inputs(self, inputs: Sequence[RenamedInput]) -> Iterator[Finding]:
        """Two flags or variables must not become one."""
        model = self._model
        for one in () if self._is_mending else inputs:
            if one.kind == "variable" and (reason := self._others.outside_name("", one.new)):
                yield _collision(one.place, f"`{one.new}` is taken: {reason}")
            if one.kind != "key" and not any(other.old == one.new for other in inputs):
                files = model.files.load(model.search.files_with_text(one.new))
                texts = ((f, i) for f in files for i in f.facts.texts if f.text(i) == one.new)
                for file, index in list(texts)[:1]:
                    message = f"there is a {one.kind} `{one.new}` already"
                    yield _collision(one.place, message, Place(file.path, file.line(index)))

    def of_strings(self, strings: Sequence[ChangedString]) -> Iterator[Finding]:
        """Two keys of a dict must not become one."""
        for one in strings:
            for table in map(one.file.expr, one.file.parents(one.expr)):
                keys = getattr(table, "keys", ())
                if one.expr in keys and one.text.after in map(one.file.text, keys):
                    yield _collision(one.place, f"this dict has the key `{one.text.after}` already")

    def of_keywords(self, keywords: Iterable[tuple[Occurrence, str]]) -> Iterator[Finding]:
        """Nor may two keywords that are data, as in a call of `dict`."""
        for use, new in keywords:
            call = self._model.files[use.path].expr(use.expr)
            if any(keyword.name == new for keyword in getattr(call, "keywords", ())):
                place = self._model.place(use.path, use.at)
                yield _collision(place, f"this call has the keyword `{new}` already")

    def _in_script(self, document: Document, mention: Mention, new: str) -> Iterator[Finding]:
        text = document.text.text
        bare = re.sub(r"(?m)(?:^|\s)#.*", lambda found: " " * len(found[0]), text)
        form = rf"(?<!\w)(?<!\w-){re.escape(new)}(?!\w|-[a-z])"
        if not self._is_mending and (found := re.search(form, bare)):
            other = Place(document.path, text.count("\n", 0, found.start()) + 1)
            yield _collision(document.place(mention), f"this file has `{new}` already", other)

    def _in_native(self, document: Document, mention: Mention, new: str) -> Iterator[Finding]:
        native, place = self._model.links.native, document.place(mention)
        if new in links.NATIVE_KEYWORDS:
            yield _collision(place, f"`{new}` is a reserved word of C++")
        for registered in (native.exported, native.torch_op):
            if registered(mention.name) and (other := registered(new)):
                yield _collision(place, f"native code registers `{new}` already", other)
                return
        for path in () if self._is_mending else native.own(new):
            layout = native.layout(path)
            is_near = path in self._others.native.included(document.path)
            for at in native.offsets(path, new):
                is_call = (
                    word_pattern(new).sub("", layout.code[at : at + 200], 1).lstrip()[:1] in "(<"
                )
                is_macro = layout.code[:at].rstrip().endswith("define")
                if layout.kind_at(at) == "code" and (is_near or is_call or is_macro):
                    message = f"native code uses `{new}` already"
                    yield _collision(place, message, native.place(path, at))
                    return


def _in_configuration(document: Document, chosen: Chosen) -> Iterator[Finding]:
    """Raises `ConfigurationError` if the file does not parse as it is."""
    text, path = document.text.text, document.path
    before, place = key_paths(path, text), document.place(chosen[0][0])
    try:
        after = key_paths(path, spliced(text, ((m.offset, m.end, new) for m, new in chosen)))
    except ConfigurationError as error:
        yield _collision(place, f"the file would no longer parse: {error}")
        return
    was, now = Counter(before), Counter(after)
    for old, new in zip(before, after, strict=False):
        if old[-1] != new[-1]:
            at = next((document.place(m) for m, _ in chosen if m.name in str(old[-1])), place)
            if now[new] > was[old]:
                yield _collision(at, f"this table has the key `{new[-1]}` already")
            elif str(old[-1]).count(":") != str(new[-1]).count(":"):
                yield _collision(
                    at, f"YAML would not read `{str(new[-1]).split(':')[0]}` as a string"
                )


def _is_typed(document: Document, mention: Mention) -> bool:
    before, after = document.around(mention)
    return (mention.name.isupper() or before.endswith("--")) and not is_key(before, after)


def _collision(place: Place, message: str, other: Place | None = None) -> Finding:
    related = ((other, _TAKEN),) if other else ()
    return Finding("error", "collision", place, message, OTHER_NAME, related)
