"""Data that spells an old name and keeps doing so: evidence that something may look it up."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

from migrate.findings import Place
from migrate.flow.graph import Step
from migrate.index.facts import Text
from migrate.index.file import File
from migrate.index.search import word_pattern
from migrate.index.symbols import Data
from migrate.refactor.rename.slots import bystander
from migrate.references.model import Model
from migrate.workspace.text import decode

Respell = Callable[[str], str]
_CONFIGURATION = (
    ".json",
    ".jsonl",
    ".yaml",
    ".yml",
    ".toml",
    ".ini",
    ".cfg",
    ".conf",
    ".env",
    ".csv",
)
TEMPLATES = (
    ".html", ".htm", ".jinja", ".jinja2", ".j2", ".tmpl", ".tpl", ".mako", ".xml", ".txt", "_t",
    ".template", ".sql",
)  # fmt: skip
_OWN_SETTINGS = ("pyproject.toml", "migrate.toml")


class Spelled(NamedTuple):
    place: Place
    file: File | None = None  # None in a file that is not Python
    expr: int = -1
    is_external: bool = False  # a flag, a configuration file or embedded JSON: input to the program


class Spellings:
    """`respell` is given when strings are renamed too."""

    def __init__(
        self, model: Model, respell: Respell | None, reworded: Container[Place] = ()
    ) -> None:
        self._model, self.respell, self.reworded = model, respell, reworded
        self._found: dict[str, list[Spelled]] = {}
        self._at_large: dict[str, list[Spelled]] = {}
        self._ending_in: dict[tuple[str, ...], list[str]] = {}
        self._fitting: dict[tuple[str, str], list[Place]] = {}

    def of(self, name: str) -> list[Spelled]:
        if name not in self._found:
            is_renamed = self.respell is not None and self.respell(name) != name
            in_code = [] if is_renamed else self._in_code(name)
            self._found[name] = [*in_code, *self.in_other_files(name, _CONFIGURATION)]
        return self._found[name]

    def at_large(self, name: str) -> list[Spelled]:
        """Those that may get anywhere: not a string that is only printed, or part of a text."""
        if name not in self._at_large:
            self._at_large[name] = list(filter(self._is_at_large, self.of(name)))
        return self._at_large[name]

    def _is_at_large(self, spelled: Spelled) -> bool:
        if spelled.is_external or spelled.file is None or spelled.expr < 0:
            return True
        uses = self._model.strings.flow.uses([Step(spelled.file, spelled.expr)])
        return any(use.how != "formatted" and use.file.last_name(use.by) != "print" for use in uses)

    def in_other_files(
        self, name: str, endings: tuple[str, ...], pattern: str = ""
    ) -> Iterator[Spelled]:
        tree = self._model.tree
        if endings not in self._ending_in:
            paths = (path for path in tree.text_paths() if path not in _OWN_SETTINGS)
            self._ending_in[endings] = [path for path in paths if path.lower().endswith(endings)]
        for path in tree.files_containing(name.encode(), self._ending_in[endings]):
            text = "" if tree.is_oversized(path) else decode(tree.read(path), python=False).text
            if found := (re.compile(pattern) if pattern else word_pattern(name)).search(text):
                yield Spelled(Place(path, text.count("\n", 0, found.end()) + 1), is_external=True)

    def in_strings(self, name: str, pattern: str) -> list[Place]:
        """The strings in code that fit a pattern, and keep the name."""
        if (name, pattern) not in self._fitting:  # every namesake asks
            self._fitting[name, pattern] = list(self._in_strings(name, pattern))
        return self._fitting[name, pattern]

    def _in_strings(self, name: str, pattern: str) -> Iterator[Place]:
        model = self._model
        referring = {(one.path, one.expr) for one in model.references(name) if one.role == "text"}
        paths = (
            []
            if self.respell
            else model.search.matching(pattern, model.search.files_containing(name))
        )
        for file in model.files.load(paths):
            for index in file.facts.texts:
                text, place = file.exprs[index], Place(file.path, file.line(index))
                if type(text) is Text and text.role != "docstring" and place not in self.reworded:
                    if (file.path, index) not in referring and re.search(pattern, text.value):
                        yield place

    def _in_code(self, name: str) -> Iterator[Spelled]:
        model = self._model
        found = model.references(name)
        referring = {
            (one.path, one.expr)
            for one in found
            if one.role == "text" and one.target.symbols and not bystander(model, one)
        }
        defining = {(one.path, one.line) for one in found if one.role == "definition"}
        embedded = re.compile(
            rf"[\"']{name}[\"']\s*:|\":\s*\"{name}\"|^\s*{name}\s*[:=]\s*\S|^--{name}$"
            rf"|\?P<{name}>|(?i:select)\b.*\b{name}\b",
            re.MULTILINE,
        )
        for file in model.files.load(model.search.files_containing(name)):
            for index in file.facts.texts:
                text = file.exprs[index]
                if type(text) is Text and text.role == "data" and name in text.value:
                    is_slot = (
                        file.scopes[file.scope_of(index)].kind == "class"
                        and (file.path, file.line(index)) in defining
                    )
                    is_embedded = bool(embedded.search(text.value))
                    if (
                        (text.value == name or is_embedded)
                        and (file.path, index) not in referring
                        and not is_slot
                    ):
                        yield Spelled(model.place(file.path, text.at), file, index, is_embedded)
        for one in found:
            if one.role == "keyword" and isinstance(one.target.outside, Data):
                yield Spelled(model.place(one.path, one.at), model.files[one.path])
        flag = f"--{name.replace('_', '-')}"
        for file in model.files.load(model.search.flags.quoted.get(flag, ())):
            for index in (index for index in file.facts.texts if file.text(index) == flag):
                yield Spelled(Place(file.path, file.line(index)), file, index, True)
