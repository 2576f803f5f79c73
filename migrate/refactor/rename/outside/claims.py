"""Words of scripts and strings that mean something to another program, a library or the disk."""

from __future__ import annotations

import re
from functools import cache, cached_property
from typing import NamedTuple

from migrate.flow.nodes import Escape, Node, Sink, Slice
from migrate.flow.text import marked
from migrate.index.facts import Call, Operation, Text
from migrate.index.file import File
from migrate.index.search import word_pattern
from migrate.models import links
from migrate.refactor.rename.mentions import Document, Mention
from migrate.refactor.rename.outside.commands import Commands
from migrate.references.model import Model
from migrate.syntax.native import is_native

_DASHES = re.compile(r"(?<![\w-])--?(?:no-)?\Z")


class Claim(NamedTuple):
    what: str  # completes "it is ..." or "it may be ..."
    is_sure: bool


class Claims:
    def __init__(self, model: Model) -> None:
        self._model, self._commands = model, Commands(model)
        self.on, self._spells = cache(self._find), cache(self._is_spelled_by)

    def is_foreign(self, file: File, index: int) -> bool:
        """Whether a Python string is one word, and surely not the project's."""
        claim = self._on_string(file, index, file.text(index) or "")
        return bool(claim and claim.is_sure)

    def _find(self, document: Document, mention: Mention) -> Claim | None:
        if is_native(document.path) or mention.where == "code":
            return None
        dashes = _DASHES.search(document.around(mention)[0])
        word = (dashes[0] if dashes else "") + mention.name
        if mention.where != "string":
            return _of_program(word, *self._commands.in_file(document, mention, word))
        file = self._model.files[document.path]
        for index in file.facts.texts:
            text = file.exprs[index]
            if type(text) is Text and text.at <= mention.at < text.end and text.role == "data":
                if word in text.value and (claim := self._on_string(file, index, word)):
                    return claim
        return None

    def _on_string(self, file: File, index: int, word: str) -> Claim | None:
        value = file.text(index) or ""
        is_whole = word.startswith("-") or word in re.split(r"""[\s"';|&()]+""", value)
        if not (is_whole or any(word in name for name in self._file_names)):
            return None  # as in a message: not worth a search
        text = marked(value, word, max(value.find(word), 0))
        found = self._model.graph.forward([Node(file, index)], text, is_definite=True)
        return (
            _of_program(word, *self._commands.in_string(found, word))
            or self._as_path(found, word, Node(file, index))
            or (self._for_library(found, word) if value == word else None)
        )

    def _as_path(self, found: Slice, word: str, start: Node) -> Claim | None:
        """Files keep their names. A string that is also used for something else is in doubt."""
        for sink in filter(self._takes_path, found.sinks):
            parts = re.split(r"[/\\]", sink.text.before if sink.text else "")
            for part in (one for one in parts if one in self._file_names):
                if word_pattern(word).search(part):
                    is_direct = (sink.file, sink.held) == (start.file, start.expr)
                    return Claim(f"a part of the path of `{part}`", is_direct)
        return None

    def _takes_path(self, sink: Sink) -> bool:
        by = sink.file.expr(sink.by) if sink.how in ("argument", "operand") else None
        if sink.path or type(by) is not Call:
            return not sink.path and type(by) is Operation and by.op == "*"  # as in `root / name`
        return bool(links.PATH_CALLS.search(sink.file.path_of(by.func)))

    def _for_library(self, found: Slice, word: str) -> Claim | None:
        """A library that spells a string which it is given may go by it, as by `"mean"`."""
        for escape in (one for one in found.escapes if one.text and one.text.before == word):
            top = escape.library.partition(".")[0]
            if top.isidentifier() and not links.TAKING_ANY_WORD.match(escape.library):
                if not _names_input(escape) and self._spells(top, word):
                    return Claim(f"a word that `{escape.library}` knows", False)
        return None

    def _is_spelled_by(self, package: str, word: str) -> bool:
        quoted = re.compile(rb"""["']%s["']""" % re.escape(word.encode()))
        return self._model.library.matches(package, quoted)

    @cached_property
    def _file_names(self) -> set[str]:
        return {part for path in self._model.tree.paths for part in path.split("/")}


def _of_program(word: str, program: str, is_sure: bool) -> Claim | None:
    what = (
        "a flag of"
        if word.startswith("-")
        else "the program"
        if word == program
        else "a command of"
    )
    return Claim(f"{what} `{program}`", is_sure) if program else None


def _names_input(escape: Escape) -> bool:
    """Whether the project chooses the word, as it does the name and the choices of an option."""
    call = escape.file.expr(escape.expr)
    if type(call) is not Call or escape.file.last_name(call.func) not in links.NAMING_CALLS:
        return False
    given = getattr(escape.trail and escape.trail.vertex, "expr", None)
    return not any(k.value == given and k.name in ("action", "nargs") for k in call.keywords)
