"""Whose a word of a command line is: the project's, or another program's."""

from __future__ import annotations

import posixpath
import re
import sys
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import dropwhile
from typing import NamedTuple

from migrate.flow.nodes import Mutation, Node, Slice, Trail
from migrate.flow.text import HOLE, patterns
from migrate.index.facts import ContainerLiteral, Operation, Template, Text
from migrate.index.file import File
from migrate.infer.values import Allocation
from migrate.models import links
from migrate.refactor.rename.mentions import Document, Mention
from migrate.references.model import Model
from migrate.syntax.shell import is_in_here_document, last_command, line_up_to
from migrate.workspace.provenance import Provenance

_NAME = re.compile(r"[\w./+-]+")
_COMPUTED = re.compile(rf"[${{%`{HOLE}]")
_BEFORE_PROGRAM = re.compile(r"\w+=.*|[\w-]+:|-.*|\d+[smh]?|[!{$>]")
_INTERPRETER = re.compile(r"(?:python|pypy)[\d.]*|(?:ba|z|da)?sh|source|\.")
_RUNNABLE = re.compile(r"\.py$|(?:^|/)[^./]+$")
_ENDS_WORD = re.compile(r"\s*$|\s+[^\s=:+?(]|;")
_PYTEST = ("pytest", "py.test")
_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")


class Program(NamedTuple):
    """One that is not known to be the project's."""

    name: str = ""
    is_sure: bool = False  # to keep the word for itself; else it may run the project


_OWN = Program()


class Commands:
    def __init__(self, model: Model) -> None:
        self._model, self._is_own = model, cache(self._find_own)

    def in_string(self, found: Slice, word: str) -> Program:
        """The other program that a word of a Python string belongs to, where the string is run."""
        runs = [one for one in found.escapes if links.COMMAND_RUNNERS.fullmatch(one.library)]
        owners = {self._owner(self._words_along(one.trail, word), word) for one in runs}
        other = max(owners, default=_OWN)
        return other._replace(is_sure=other.is_sure and len(owners) == 1)

    def in_file(self, document: Document, mention: Mention, word: str) -> Program:
        is_flag, runs = word.startswith("-"), _holds_commands(document)
        if not is_flag and not (runs and _ENDS_WORD.match(document.around(mention)[1])):
            return _OWN
        line = line_up_to(document.text.text, mention.end - len(word))
        if not is_flag and not (links.SCRIPT.search(document.path) or "run:" in line):
            return _OWN
        found = self._owner(last_command(line), word)
        # Elsewhere, what looks like a program may be the first word of a sentence.
        if found.is_sure or not (found.name and runs and is_flag):
            return found if found.is_sure else _OWN
        return _OWN if is_in_here_document(document.text.text, mention.offset) else found

    def _owner(self, words: list[str] | None, word: str) -> Program:
        """`words` stand before it."""
        if words is None:
            return _OWN
        words = list(dropwhile(_is_before_program, words))
        if word.startswith("-"):
            return self._taker(words, word)
        if words[1:2] == ["-m"] and _INTERPRETER.fullmatch(posixpath.basename(words[0])):
            words = words[2:]
        if not words:
            is_tool = word in links.TOOLS | links.COMMAND_PREFIXES | links.WITH_COMMANDS
            return _OWN if self._is_own(word) else Program(word, is_tool)
        is_command = words[0] in links.WITH_COMMANDS and all(w.startswith("-") for w in words[1:])
        return Program(words[0], True) if is_command else _OWN

    def _taker(self, words: list[str], flag: str) -> Program:
        words = list(dropwhile(_is_before_program, words))
        if not words or not _NAME.fullmatch(words[0]) or self._is_own(words[0]):
            return _OWN
        name, rest = posixpath.basename(words[0]), words[1:]
        if name in links.SCRIPT_KEYWORDS or name == "printf":
            return _OWN
        if name in links.ENVIRONMENT_TOOLS and rest[:1] == ["run"]:
            name, rest = "sh", rest[1:]
        if _INTERPRETER.fullmatch(name):
            return self._taker(rest, flag) if rest else Program(words[0], True)
        if name in _PYTEST:
            search = self._model.search
            is_added = search.matching("addoption", search.flags.quoted.get(flag, []))
            return _OWN if is_added else Program(name, True)
        if name in links.TOOLS or name in links.ENVIRONMENT_TOOLS:
            return Program(name, True)
        is_computed = any(map(_COMPUTED.search, rest))
        if any(map(self._is_own, rest)) or (is_computed and links.LAUNCHER.fullmatch(name)):
            return _OWN
        is_module = not name.endswith(".py") and name.partition(".")[0] in sys.stdlib_module_names
        return Program(name, is_module and not is_computed)

    def _find_own(self, word: str) -> bool:
        """A script, a module or an entry point of the project's, or a function of its scripts."""
        model, base = self._model, posixpath.basename(word)
        if base in self._programs and ("." in word or "/" in word):
            return True
        module = word.partition(":")[0]
        if all(map(str.isidentifier, module.split("."))) and model.modules.resolve("", module):
            return word not in links.TOOLS
        if not re.fullmatch(r"\w[\w-]*", word):
            return False
        if word in links.TOOLS | links.WITH_COMMANDS:
            return self._is_function(word)
        titled = rf"""prog *= *["']{word}["']|\.(?:command|group)\(.*\s+(?:@.*\s+)*def {word}\("""
        if f"{word}.py" in self._programs or model.search.matching(
            titled, model.search.files_containing(word)
        ):
            return True
        quoted = re.escape(word).encode()
        entry = re.compile(rb"""(?<![\w.-])%s["']? *= *["']?[\w.]+:\w""" % quoted)
        builds = [path for path in model.tree.paths if path.endswith(_BUILD_FILES)]
        return bool(model.tree.files_containing(entry, builds)) or self._is_function(word)

    def _is_function(self, word: str) -> bool:
        tree, quoted = self._model.tree, re.escape(word).encode()
        defined = re.compile(rb"(?m)^\s*(?:function +%s\b|%s *\(\))" % (quoted, quoted))
        return bool(tree.files_containing(defined, [*filter(links.SCRIPT.search, tree.paths)]))

    @cached_property
    def _programs(self) -> set[str]:
        paths = (p for p in self._model.tree.paths if _RUNNABLE.search(p) or links.SCRIPT.search(p))
        is_vendored = Provenance(self._model.project).is_vendored
        return {posixpath.basename(path) for path in paths if not is_vendored(path)}

    def _words_along(self, trail: Trail | None, word: str) -> list[str] | None:
        """What stands before a word, where the command was last added to."""
        for vertex in _from_the_end(trail):
            file, expr = vertex.file, vertex.file.expr(vertex.expr)
            is_made = type(expr) in (ContainerLiteral, Template, Text) or _is_sum(expr)
            if type(vertex) is Mutation or is_made:
                line = self._line(file, vertex.expr)
                if at := re.search(rf"(?<![\w-]){re.escape(word)}(?![\w./-])", line):
                    return last_command(line[: at.start()])
                is_added = type(vertex) is Mutation and word.startswith("-")
                return last_command(f"{line} ") if is_added else None
        return None

    def _line(self, file: File, index: int, depth: int = 0) -> str:
        """A list of words or a string, as one line with holes."""
        expr = file.expr(index)
        if file.path_of(index) == "sys.executable":
            return "python"
        if type(expr) is ContainerLiteral:
            words = (self._line(file, item, depth) for item in expr.items)
            return "".join(f" {word} " for word in words)
        if type(expr) is Template:
            return "".join(self._line(file, part, depth) for part in expr.parts)
        if type(expr) is Operation and _is_sum(expr):
            return "".join(self._line(file, part, depth) for part in expr.operands)
        values = self._model.types.value(file, index)
        lists = [one for one in values if isinstance(one, Allocation)]
        if lists and depth < 2:
            first = min(lists, key=lambda one: (one.file.path, one.expr))
            return self._line(first.file, first.expr, depth + 1)
        only, *others = patterns(values)
        return HOLE if others else only


def _from_the_end(trail: Trail | None) -> Iterator[Node | Mutation]:
    while trail:
        if isinstance(trail.vertex, Node | Mutation):
            yield trail.vertex
        trail = trail.previous


def _is_sum(expr: object) -> bool:
    return type(expr) is Operation and expr.op == "+"


def _is_before_program(word: str) -> bool:
    return word in links.COMMAND_PREFIXES or bool(_BEFORE_PROGRAM.fullmatch(word))


def _holds_commands(document: Document) -> bool:
    path, text = document.path, document.text.text
    is_script = links.SCRIPT.search(path) or re.match(r"#!.*sh\b", text)
    return bool(is_script or links.WORKFLOW.search(path))
