"""The strings in the project's code, by the words that they hold."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cache
from typing import NamedTuple

from migrate.flow.nodes import Node, Slice
from migrate.flow.text import marked
from migrate.index.facts import Text
from migrate.index.file import File
from migrate.references.model import Model

_WORD = re.compile(r"\w+")
_EXAMPLE = re.compile(r"(?m)^[ \t]+from ([\w.]+) import (\([\w\s,]*\)|[\w, ]+)$")


def last_word(name: str) -> str:
    """A file's name, such as `make-docs`, need not be one word."""
    return "".join(_WORD.findall(name)[-1:])


class TextSite(NamedTuple):
    file: File
    expr: int
    text: Text


class Texts:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._by_word: defaultdict[str, list[TextSite]] = defaultdict(list)
        self._read: set[File] = set()
        self._is_complete = False
        self.holding = cache(self._holding)

    def _holding(self, word: str, pattern: str = "") -> list[TextSite]:
        """Of a docstring only its imports count, and of a message only one with fields.

        With a `pattern`, just those in files whose text fits it.
        """
        model, search = self._model, self._model.search
        if self._is_complete:
            paths = sorted({one.file.path for one in self._by_word.get(word, ())})
        else:  # in the source, an escape such as `\\n` may stand right before the word
            paths = sorted({p for c in ("", *"nrt") for p in search.files_containing(c + word)})
        files = model.files.load(search.matching(pattern, paths) if pattern else paths)
        for file in files:
            self._read_file(file)
        wanted = set(files)
        found = (one for one in self._by_word.get(word, ()) if one.file in wanted)
        return sorted(found, key=lambda one: (one.file.path, one.expr))

    def slice_of(self, file: File, index: int) -> Slice:
        text = file.text(index) or ""
        return self._model.graph.forward([Node(file, index)], marked(text, text))

    def read_all(self, files: list[File]) -> None:
        for file in files:
            self._read_file(file)
        self._is_complete = True

    def _read_file(self, file: File) -> None:
        if file in self._read:
            return
        self._read.add(file)
        for index in file.facts.texts:
            text = file.exprs[index]
            assert type(text) is Text
            found = TextSite(file, index, text)
            for word in self._words(file, text):
                self._by_word[word].append(found)

    def _words(self, file: File, text: Text) -> set[str]:
        value = text.value
        if text.role == "docstring":
            examples = _EXAMPLE.findall(value) if " import " in value else ()
            resolve = self._model.modules.resolve
            value = " ".join(names for module, names in examples if resolve(file.path, module))
        elif value.isidentifier():
            return {value}
        elif text.role == "message" and "{" not in value and ">>>" not in value:
            return set()
        return set(_WORD.findall(value))
