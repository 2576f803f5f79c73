"""Flags, variables and keys that are spelled only in part: put together, or abbreviated."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Set
from functools import cached_property

from migrate.findings import Finding, Place
from migrate.flow.nodes import Sink, Spelling
from migrate.flow.text import HOLE, fits, holes_filled
from migrate.index.search import word_pattern
from migrate.models import links
from migrate.refactor.rename.checks.strings.fragments import Fragments
from migrate.refactor.rename.checks.strings.operations import comparison_at, is_outside
from migrate.refactor.rename.hints import BY_WORDS, SPELL_OUT
from migrate.refactor.rename.mentions import Document, is_document
from migrate.refactor.rename.outside.cuts import is_output
from migrate.refactor.rename.outside.other_files import OtherFiles
from migrate.refactor.rename.renamed import RenamedInput
from migrate.refactor.rename.request import Request
from migrate.references.model import Model
from migrate.syntax.configuration import format_of
from migrate.workspace.text import decode

_EXPANSION = re.compile(r"\$?\{\{[^}]*\}\}|\$\{[^}]*\}|\$\(\w+\)|\$\w+")
_EXPANDED = re.compile(rf"(?<![\w$-])(?:[\w-]++|{_EXPANSION.pattern})+")


class Partials:
    def __init__(self, model: Model, request: Request, others: OtherFiles) -> None:
        self._model, self._respell, self._others = model, request.respell.in_text, others

    def findings(self, words: Mapping[Spelling, Place]) -> Iterator[Finding]:
        """`words` change, each at least at the place given."""
        news = dict(words.keys())
        fragments = Fragments(self._model, lambda old: {news[old]}, self._changes)
        for word, place in words.items():
            old, related = word.before, ((place, "it changes"),)
            built = [s.place for _, s in fragments.sinks(old) if self._stays_at(s, word, fragments)]
            for at in dict.fromkeys((*built, *self._expanded(word))):
                message = f"`{old}` may be put together here, and would keep its name"
                yield Finding("error", "link", at, message, SPELL_OUT, related)
            for at, short in self._abbreviations(word):
                message = f"`{short}` may abbreviate a flag, and would not once `{old}` has changed"
                yield Finding("error", "link", at, message, SPELL_OUT, related)

    def of_variables(self, built: Iterable[RenamedInput], changed: Set[Place]) -> Iterator[Finding]:
        """Variables that Python puts together, where a script spells them and does not change."""
        tree = self._model.tree
        for one in built:
            head, _, tail = one.old.partition("_")  # click puts a command's name after the prefix
            spelled = re.compile(rf"\b{re.escape(head)}_(?:\w+_)?{re.escape(tail)}\b")
            pattern = spelled if one.how == "data" else word_pattern(one.old)
            for path in tree.files_containing((tail or head).encode(), self._scripts):
                text = decode(tree.read(path), python=False).text
                for found in pattern.finditer(text):
                    if (at := Place(path, text.count("\n", 0, found.start()) + 1)) not in changed:
                        message = f"the variable `{found[0]}` would keep its name here"
                        related = ((one.place, "it changes"),)
                        yield Finding("error", "link", at, message, BY_WORDS, related)

    def _changes(self, text: str) -> bool:
        return self._respell(text) != text

    def _stays_at(self, sink: Sink, word: Spelling, fragments: Fragments) -> bool:
        """Whether a string with holes, or one made of pieces, is used as the word is."""
        made, is_flag = sink.text.before if sink.text else HOLE, word.before.startswith("--")
        if is_flag:
            is_used = sink.how == "argument" and made.startswith("--")
        else:
            is_used = not sink.path and bool(comparison_at(sink) or is_outside(self._model, sink))
        if not is_used or not sink.is_definite:
            return False
        return not fits(made, word.after) or fragments.fills(made, word.before)

    def _expanded(self, word: Spelling) -> Iterator[Place]:
        """`--max-$kind` in a script."""
        for place, made, text in self._expansions:
            if (parts := holes_filled(made, word.before)) is not None:
                is_spelled = all(word_pattern(part).search(text) for part in parts)
                if not fits(self._respell(made), word.after) or (
                    is_spelled and not any(map(self._changes, (made, *parts)))
                ):
                    yield place

    def _abbreviations(self, word: Spelling) -> Iterator[tuple[Place, str]]:
        """argparse and optparse take the start of a flag, if no other flag starts so."""
        model, (old, new) = self._model, word
        if not old.startswith("--") or not self._takes_abbreviations:
            return
        shorts = {one for one in _starts(old) if not new.startswith(one)}
        for one in (one for one in _starts(new) if not old.startswith(one)):
            if any(f.startswith(one) and f not in (one, new) for f in model.search.flags.quoted):
                shorts.add(one)
        shorts = {one for one in shorts if not (self._changes(one) or self._is_declared(one))}
        if not shorts:
            return
        spelled = re.compile(rf"--(?:{'|'.join(one[2:] for one in sorted(shorts))})(?![\w${{%-])")
        python, in_bytes = model.tree.python_paths(), re.compile(spelled.pattern.encode())
        for path in model.tree.files_containing(in_bytes, [*self._scripts, *python]):
            document = Document(model, path, [one[2:].lower() for one in shorts], lambda _: True)
            document = document.as_python() if path in python else document
            for mention in document.mentions:
                at = mention.offset - len("--")
                found = spelled.match(document.text.text, at) if at >= 0 else None
                if found and not self._others.is_comment(document, mention):
                    if not self._others.claims.on(document, mention):
                        yield document.place(mention), found[0]

    def _is_declared(self, flag: str) -> bool:
        """As it is written, or by a field that may become a flag."""
        model, name = self._model, flag[2:].replace("-", "_")
        for file in model.files.load(model.search.flags.quoted.get(flag, ())):
            texts = (index for index in file.facts.texts if file.text(index) == flag)
            if any(file.last_name(p) in links.FLAG_CALLS for t in texts for p in file.parents(t)):
                return True
        members = model.members_named(name) if name.isidentifier() else ()
        return any(model.kind(symbol) == "field" for symbol in members)

    @cached_property
    def _takes_abbreviations(self) -> bool:
        search = self._model.search
        making = search.matching(r"(?:Argument|Option)Parser\(")
        return bool(set(making).difference(search.matching(r"allow_abbrev *= *False", making)))

    @cached_property
    def _scripts(self) -> list[str]:
        tree, python = self._model.tree, set(self._model.tree.python_paths())
        return [
            path
            for path in tree.text_paths()
            if links.SCRIPT.search(path) or format_of(path) or "." not in path.rpartition("/")[2]
            if not (path in python or is_document(path) or is_output(path))
            if not (tree.is_oversized(path) or self._others.frozen(path))
        ]

    @cached_property
    def _expansions(self) -> list[tuple[Place, str, str]]:
        """The words of scripts that are fixed in part, each with its file's text."""
        tree, found = self._model.tree, []
        for path in tree.files_containing(re.compile(rb"[_-](?:\$|\{\{)|[})][_-]"), self._scripts):
            text = decode(tree.read(path), python=False).text
            for word in _EXPANDED.finditer(text):
                made = _EXPANSION.sub(HOLE, word[0])
                if HOLE in made and len(made.strip(f"{HOLE}_-")) > 1:
                    found.append((Place(path, text.count("\n", 0, word.start()) + 1), made, text))
        return found


def _starts(flag: str) -> list[str]:
    """One that ends in a hyphen is more likely the fixed part of a flag that is put together."""
    return [flag[:end] for end in range(len("--x"), len(flag)) if flag[end - 1] not in "-_"]
