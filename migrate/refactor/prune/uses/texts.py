"""The strings in the project's code, by the words that they hold."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import NamedTuple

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
        self._found: dict[tuple[str, str], list[TextSite]] = {}

    def holding(self, word: str, hint: str = "") -> list[TextSite]:
        """Of a docstring only its imports count, and of a message only one with fields.

        Strings may be left out if their file does not fit the pattern `hint`.
        """
        model, key = self._model, (word, hint)
        if key not in self._found:
            if len(self._read) < len(model.search.parsed) or not model.search.parsed:
                paths = model.search.files_containing(word)
                for file in model.files.load(model.search.matching(hint, paths) if hint else paths):
                    self.read(file)
            found = self._by_word.get(word, ())
            self._found[key] = sorted(found, key=lambda one: (one.file.path, one.expr))
        return self._found[key]

    def read(self, file: File) -> None:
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
