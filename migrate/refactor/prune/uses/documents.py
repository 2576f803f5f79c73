"""Uses in files that are not Python: packaging, configuration, templates, scripts, doctests."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache

from migrate.index.search import word_pattern
from migrate.index.symbols import Symbol
from migrate.index.words import WordIndex
from migrate.refactor.prune.reach.edges import Level, ReachEdge, doubt_at
from migrate.references.model import Model
from migrate.resolve.namespaces import module_symbol
from migrate.workspace.text import decode

BY_PATH = "is named by its path here"

_PROSE = re.compile(
    r"(?i)\.(mdx?|markdown|rst|adoc|tex|pot?|svg|css|lock|log|patch|diff|map|sarif)$"
    r"|(^|/)\.git(hub|lab)/(issue|pull_request|merge_request|discussion)_templates?/"
    r"|(?<!entry_points)(?<!CMakeLists)\.txt$"
    r"|(^|/)(readme|changes|changelog|history|news|licen[cs]e|notice|authors|todo|pkg-info)[^/.]*$"
)
_MARKUP = (".html", ".htm", ".xhtml")
# Python, or a language that calls it, may stand anywhere in these.
_SCRIPT = re.compile(
    r"(?i)\.(pyx|pxd|pxi|py\.\w+|sh|bash|zsh|bat|ps1|mk|robot|kv|qml|spec|tac|wsgi|pth|[qr]md|mako)$"
    r"|(^|/)(makefile|dockerfile|justfile|snakefile|sconstruct|sconscript|wscript)[^/]*$"
)
_RUN_IN_PROSE = re.compile(r"\{code-cell\}|\.\. (?:testcode|testsetup|jupyter-execute|plot)::")
_TEMPLATE = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\$\{.*?\}|<%.*?%>", re.DOTALL)
_OPENINGS = ("{{", "{%", "${", "<%")
_WORD = re.compile(r"\w+")
_COMMENT = re.compile(  # each branch starts with a literal, which is many times faster
    r"#(?<!\S#)(?![{\w]).*|//(?<!\S//)(?![{\w]).*|\n[ \t]*[#;].*|<!--(?s:.*?)-->"
)
_TEMPLATE_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)
_OWN_SETTINGS = re.compile(r"(?ms)^\[+tool\.migrate\b.*?(?=^\[(?!\[?tool\.migrate)|\Z)")
_PROMPT = re.compile(r"\s*(?:>>>|\.\.\.)\s")
# Sphinx and MkDocs import what these name, and fail to build without it.
_DIRECTIVE = re.compile(r"\s*(?:\.\. auto\w+::|:::|:(?:func|ref|prog|module):) +[\w.:]+$")
_PACKAGING = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", "mypy.ini", ".importlinter")
_NAMES_MODULES = re.compile(r"(?i)entry.?points|plugin|settings|backend|extension|\s-p\s")
_LATER_PART = re.compile(r"[.:](?<=\w.)([^\W\d]\w*)")
_PATH = re.compile(r"\b\w++(?:[.:]\w++)+")


def in_template(text: str, name: str) -> int:
    """The line of the first template expression that holds a name, or 0."""
    return _template_words(text).get(name, 0) if "{" in text or "<%" in text else 0


@lru_cache(maxsize=4096)
def _template_words(text: str) -> dict[str, int]:
    found: dict[str, int] = {}
    line, done = 1, 0
    for expression in _TEMPLATE.finditer(text) if any(map(text.__contains__, _OPENINGS)) else ():
        for word in _WORD.finditer(text, *expression.span()):
            line, done = line + text.count("\n", done, word.start()), word.start()
            found.setdefault(word[0], line)
    return found


@lru_cache(maxsize=4096)
def _is_prose(path: str) -> bool:
    return bool(_PROSE.search(path))


@lru_cache(maxsize=4096)
def _is_code(path: str, text: str) -> bool:
    return bool(_SCRIPT.search(path) or (_is_prose(path) and _RUN_IN_PROSE.search(text)))


def paths_to(model: Model, path: str, text: str, name: str) -> Iterator[frozenset[Symbol]]:
    """What a name refers to in each dotted path of the project's that a text holds."""
    for dotted in _paths_by_word(text).get(name, ()) if text != name else ():
        for offset, target in model.strings.dotted(path, dotted):
            if re.split(r"[.:]", dotted[offset:])[0] == name:
                yield target.symbols


@lru_cache(maxsize=4096)
def _paths_by_word(text: str) -> dict[str, list[str]]:
    """Kept, since all of a JSON file may be one line, and is asked about many names."""
    found = defaultdict(list)
    for dotted in dict.fromkeys(_PATH.findall(text)):
        for word in set(_WORD.findall(dotted)):
            found[word].append(dotted)
    return found


class Documents:
    def __init__(self, model: Model) -> None:
        self._model, self._tree = model, model.tree
        self._texts: dict[str, str] = {}
        self._mentions = cache(self._find_mentions)
        self._definite_words: dict[str, set[str] | None] = {}

    def edges(self, symbol: Symbol, *, only_definite: bool) -> Iterator[ReachEdge]:
        name = symbol.name
        for path in self.holding(name):
            if not only_definite or self._may_use(path, name):
                for named, edge in self._mentions(path, name):
                    is_definite = edge.level > Level.UNPROVEN
                    if (named is None or symbol in named) and (is_definite or not only_definite):
                        yield edge

    def _find_mentions(
        self, path: str, name: str
    ) -> list[tuple[frozenset[Symbol] | None, ReachEdge]]:
        """Each edge from a file to a name, with the definitions meant. None means all."""
        if self._tree.is_oversized(path):
            return [
                (
                    None,
                    doubt_at(path, 0, "is named in a file too large to read"),
                )
            ]
        found: list[tuple[frozenset[Symbol] | None, ReachEdge]] = []
        text, is_prose = self._text(path), _is_prose(path)
        if line := in_template(text, name):
            level = Level.UNPROVEN if is_prose else Level.LIVE
            found.append((None, ReachEdge(None, level, path, line, "is used by the template here")))
        is_code = _is_code(path, text)
        for line, row in self._rows(path, name):
            if _PROMPT.match(row):
                found.append(
                    (None, ReachEdge(None, Level.TESTED, path, line, "is used here, in a doctest"))
                )
            elif is_prose and _DIRECTIVE.match(row):
                reason = "is imported by the documentation here"
                found.append((None, doubt_at(path, line, reason)))
            elif is_code or not is_prose:
                targets = list(paths_to(self._model, path, row, name))
                found += (
                    (named, ReachEdge(None, Level.LIVE, path, line, BY_PATH)) for named in targets
                )
                if is_code or self._spells(path, row, name, targets):
                    found.append((None, doubt_at(path, line, "is spelled here")))
        return found

    def paths(self, symbol: Symbol) -> Iterator[ReachEdge]:
        return (edge for edge in self.edges(symbol, only_definite=True) if edge.reason == BY_PATH)

    def naming(self, module: str, dotted: str) -> Iterator[ReachEdge]:
        """The settings that give a module, and no name in it, to some other program."""
        stem = module_symbol(module).name
        whole = rf"(?<![\w./-]){re.escape(dotted)}(?![\w.:/-])(?!\s*=|[\"']\s*[=:])"
        for path in self.holding(stem):
            if _is_prose(path) or path.endswith(_MARKUP) or self._tree.is_oversized(path):
                continue
            text = self._text(path)
            for line, row in self._rows(path, stem):
                found = re.search(whole, row)
                if found is None or re.search(r"(?:-m|import|from)\s+$", row[: found.start()]):
                    continue
                if "." not in dotted or posixpath.basename(path) in _PACKAGING:
                    # Here most names of modules are for a builder or a linter.
                    rows = text.split("\n")[:line]
                    headings = [r for r in rows if re.match(r"\[|[\w-]+\s*[=:]\s*\[?\s*$", r)]
                    is_module = (
                        re.search(r"(?i)module\W*$", row[: found.start()]) and "." not in dotted
                    )
                    is_listed = _NAMES_MODULES.search(" ".join([*headings[-2:], row]))
                    if not is_listed and not (is_module and not path.endswith(_PACKAGING)):
                        continue
                reason = "is in a module that is named here, to code that may use any of its names"
                yield doubt_at(path, line, reason)

    def matching(self, word: str, pattern: re.Pattern[str]) -> Iterator[tuple[str, int]]:
        """The lines outside prose that hold a word and fit a pattern."""
        for path in self.holding(word):
            if not _is_prose(path) and not self._tree.is_oversized(path):
                yield from ((path, n) for n, row in self._rows(path, word) if pattern.search(row))

    def holding(self, name: str) -> list[str]:
        if not name.isascii():
            return self._tree.files_containing(name.encode(), self._paths)
        found = self._words.containing(name)
        return (
            found + self._tree.files_containing(name.encode(), self._large)
            if self._large
            else found
        )

    def _may_use(self, path: str, name: str) -> bool:
        """A quick test, since a word such as `model` stands in thousands of data files."""
        if self._tree.is_oversized(path):
            return False
        if path not in self._definite_words:
            text = self._text(path)
            words = {*_template_words(text), *_LATER_PART.findall(text)}
            self._definite_words[path] = None if ">>>" in text else words
        known = self._definite_words[path]
        return known is None or name in known

    def _spells(self, path: str, row: str, name: str, found: list[frozenset[Symbol]]) -> bool:
        """Whether a name is a whole key, value or part of a path, and no word in a sentence."""
        if found and all(found) and all(self._model.exists(one) for each in found for one in each):
            return False
        word = re.escape(name)
        quoted = rf"""["'][\w.:]*\b{word}\b[\w.:]*(?:\(\))?["']"""
        if path.endswith(
            (".c", ".cc", ".cpp", ".h", ".hpp", ".cu", ".cuh", ".rs", ".js", ".ts", ".go")
        ):
            return bool(re.search(quoted, row))
        if path.endswith(_MARKUP):
            return bool(re.search(rf"""=\s*["'][^"']*[./]{word}\b""", row))
        value = rf"(?:^|[=:,\[(>{{-]|\w\.)\s*{word}\s*(?:$|[=:,\])<}}(]|\.\w)"
        return bool(re.search(rf"{quoted}|{value}|\w[.:]{word}\b|import .*\b{word}\b", row))

    def _rows(self, path: str, name: str) -> Iterator[tuple[int, str]]:
        text, line, done = self._text(path), 1, 0
        for found in word_pattern(name).finditer(text):
            if found.start() >= done:
                line += text.count("\n", done, found.start())
                end = text.find("\n", found.end())
                done = len(text) if end < 0 else end
                yield line, text[text.rfind("\n", 0, found.start()) + 1 : done].rstrip()

    def _text(self, path: str) -> str:
        """A file without its comments and this tool's own settings, but with all its lines."""
        if path not in self._texts:
            text = decode(self._tree.read(path), python=False).text
            patterns = [] if _is_prose(path) or path.endswith(".json") else [_COMMENT]
            if path.endswith(_MARKUP) or "{%" in text or re.search(r"(?<!\$)\{\{", text):
                patterns = [_TEMPLATE_COMMENT]  # a template fills in other comments too
            for pattern in [*patterns, *([_OWN_SETTINGS] if path.endswith(".toml") else [])]:
                text = pattern.sub(lambda found: "\n" * found[0].count("\n"), f"\n{text}")[1:]
            self._texts[path] = text
        return self._texts[path]

    @cached_property
    def _paths(self) -> list[str]:
        python = set(self._tree.python_paths())
        return [p for p in self._tree.text_paths() if p not in python and p != "migrate.toml"]

    @cached_property
    def _large(self) -> list[str]:
        return [*filter(self._tree.is_oversized, self._paths)]

    @cached_property
    def _words(self) -> WordIndex[str]:
        tree = self._tree
        texts = ((path, tree.read(path)) for path in self._paths if not tree.is_oversized(path))
        return WordIndex((p, data.replace(b"\0", b"").replace(b"\\n", b" ")) for p, data in texts)
