"""The strings, keywords and files of data that spell an old name, and will go on doing so."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import NamedTuple

from migrate.findings import Place
from migrate.flow.nodes import Escape, KeywordName, Node, Slice, Spelling
from migrate.flow.text import HOLE, MARK, marked
from migrate.index.facts import Derived, Text, line_of, position
from migrate.index.file import File
from migrate.index.search import word_pattern
from migrate.index.symbols import Data, Symbol
from migrate.infer import frameworks
from migrate.models.summaries import RAISED
from migrate.refactor.rename.checks.proposal import Proposal, Related, route
from migrate.refactor.rename.hints import OLD_NAME_STAYS
from migrate.refactor.rename.words import split_words
from migrate.references.links import Foreign
from migrate.syntax.native import NATIVE
from migrate.workspace.text import decode

CONFIGURATION = (
    ".json", ".jsonl", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".env", ".csv",
)  # fmt: skip
TEMPLATES = (
    ".html", ".htm", ".jinja", ".jinja2", ".j2", ".tmpl", ".tpl", ".mako", ".xml", ".txt", "_t",
    ".template", ".sql",
)  # fmt: skip
_OWN_SETTINGS = ("pyproject.toml", "migrate.toml")
_OF_TOOLS = re.compile(
    r"(?:^|/)(?:\.(?!env)|docs?/|(?:tox\.ini|setup\.cfg|mkdocs\.yml|pyproject\.toml)$)"
)
_NOT_DATA = re.compile(r"(?i)\.(?:pyi?|ipynb|md|rst)$|(?:^|/)(?:readme|change|licen[cs]e)[^/]*$")
_NAMES = re.compile(rf"[\w.:,=+{HOLE}{MARK}-]+")  # such as "-size", "a.size" or "size,count"


class StringMention(NamedTuple):
    place: Place
    file: File | None = None  # None in a file that is not Python
    expr: int = -1  # the string, or the call that has the keyword
    text: Spelling | None = None
    is_input: bool = False  # a flag, a configuration file or embedded JSON

    @property
    def is_keyword(self) -> bool:
        return self.file is not None and self.file.text(self.expr) is None


class Tie(NamedTuple):
    """Why a name that is not known may be the old one."""

    mention: StringMention
    escape: Escape | None = None

    def related(self) -> list[Related]:
        found = [(self.mention.place, OLD_NAME_STAYS)]
        if self.escape:
            found += route(self.escape.trail)
            found.append((self.escape.place, f"it goes to {self.escape.reason}"))
        return found


class StringMentions:
    def __init__(self, proposal: Proposal) -> None:
        self._proposal, self._model = proposal, proposal.model
        self.within, self.of = cache(self._within), cache(self._of)
        self._resembling = cache(self._find_resembling)
        self.tie, self._files = cache(self._tie), cache(self._files_ending_in)

    def slice(self, mention: StringMention) -> Slice:
        is_word = mention.text is not None and mention.text.before.isidentifier()
        if mention.file is None or not (is_word or _is_data(mention)):  # a message is only shown
            return Slice((), ())
        start = (KeywordName if mention.is_keyword else Node)(mention.file, mention.expr)
        return self._model.graph.forward([start], mention.text)

    def in_other_files(
        self, name: str, endings: tuple[str, ...], pattern: str = ""
    ) -> Iterator[StringMention]:
        tree = self._model.tree
        for path in tree.files_containing(name.encode(), self._files(endings)):
            text = "" if tree.is_oversized(path) else decode(tree.read(path), python=False).text
            every = (re.compile(pattern) if pattern else word_pattern(name)).finditer(text)
            places = (Place(path, text.count("\n", 0, found.end()) + 1) for found in every)
            if place := next((one for one in places if one not in self._proposal.reworded), None):
                yield StringMention(place, is_input=True)

    def in_strings(self, name: str, pattern: str) -> list[Place]:
        """The strings in code that fit a pattern, and keep the name."""
        texts = ((one.place, one.text) for one in self.within(name) if not one.is_keyword)
        return [place for place, text in texts if text and re.search(pattern, text.before)]

    def _within(self, name: str) -> list[StringMention]:
        """Each word of a string in code that spells the name, and each keyword that is data."""
        proposal, model = self._proposal, self._model
        if not is_name(name) or (proposal.respell and proposal.respell(name) != name):
            return []
        found = model.references(name) if name.isidentifier() else []
        following = {(o.path, o.expr) for o in found if o.role == "text" and proposal.renamed_by(o)}
        defining: defaultdict[str, list[int]] = defaultdict(list)
        for one in (one for one in found if one.role == "definition"):
            defining[one.path].append(one.at)
        mentions: list[StringMention] = []
        for file in model.files.load(model.search.files_containing(name)):
            for index in file.facts.texts:
                text = file.exprs[index]
                if type(text) is not Text or name not in text.value or text.role == "docstring":
                    continue
                if frameworks.is_title(model, file, index):
                    continue
                if not any(text.at <= at < text.end for at in defining[file.path]):
                    mentions += self._in_string(
                        file, index, text, name, (file.path, index) in following
                    )
        for one in found:
            if one.role == "keyword" and isinstance(one.target.outside, Data):
                if not (proposal.renamed_by(one) or isinstance(one.target.outside, Foreign)):
                    place, file = model.place(one.path, one.at), model.files[one.path]
                    mentions.append(StringMention(place, file, one.expr, marked(name, name)))
        return [one for one in mentions if one.place not in proposal.reworded]

    def _in_string(
        self, file: File, index: int, text: Text, name: str, refers: bool
    ) -> Iterator[StringMention]:
        model, reworded = self._model, self._proposal.reworded
        is_input = text.role == "data" and bool(_embedded(name).search(text.value))
        first, last = line_of(text.at), line_of(text.end)
        for word in word_pattern(name).finditer(text.value):
            line = min(first + text.value.count("\n", 0, word.start()), last)
            place = model.place(file.path, position(line, 0))
            if model.place(file.path, text.at) in reworded:
                continue
            if not refers or model.strings.meaning(file, index, name, word.start()).target.is_empty:
                yield StringMention(
                    place, file, index, marked(text.value, name, word.start()), is_input
                )

    def _of(self, name: str) -> list[StringMention]:
        """Those that are just the name and refer to nothing, and those in the program's input."""
        model = self._model
        referring = {
            (one.path, one.expr)
            for one in (model.references(name) if self.within(name) else ())
            if one.role == "text" and one.target.symbols
        }
        found = [
            one
            for one in self.within(name)
            if one.file and (one.is_keyword or (one.file.path, one.expr) not in referring)
            if one.is_input or (one.text and one.text.before == name and _is_data(one))
        ]
        respell, flag = self._proposal.respell, f"--{name.replace('_', '-')}"
        flagging = (
            () if respell and respell(name) != name else model.search.flags.quoted.get(flag, ())
        )
        for file in model.files.load(flagging):
            for index in (index for index in file.facts.texts if file.text(index) == flag):
                place = Place(file.path, file.line(index))
                found.append(StringMention(place, file, index, marked(flag, flag), True))
        found += self.in_other_files(name, CONFIGURATION)
        return [one for one in found if one.place not in self._proposal.reworded]

    def _tie(self, name: str, is_sure: bool) -> Tie | None:
        """A mention that may be at any lookup whose name is not known.

        If the lookup `is_sure` to be into the name's owner, a word in any text counts. Otherwise
        it must be written as a name is, and a file of data must be one that the code speaks of.
        """
        for one in self.of(name):
            path = one.place.path
            if one.file is None and (
                (is_sure and not _OF_TOOLS.search(path)) or self._is_read(path)
            ):
                return Tie(one)
        for one in self.within(name):
            is_word = one.is_input or bool(one.text and _NAMES.fullmatch(one.text.before))
            for escape in self.slice(one).escapes if is_word or (is_sure and _is_data(one)) else ():
                text = escape.text.before if escape.text else ""
                is_prose = (is_sure or one.is_input) and escape.library != RAISED
                if word_pattern(name).search(text) and (is_prose or _NAMES.fullmatch(text)):
                    return Tie(one, escape)
        if member := self._in_enumeration(name):
            return Tie(StringMention(self._model.place_of(member)))
        if not is_sure:
            return None
        flags = (one for one in self.of(name) if one.text and one.text.before.startswith("--"))
        others = (one for one in self.in_other_files(name, ("",)) if self._is_read(one.place.path))
        return next(map(Tie, chain(flags, others)), None)

    def made_into(self, name: str, file: File, expr: int) -> Tie | None:
        """A string such as `"do_run"` or `"Open-Door"` that becomes the name on its way somewhere.

        One with just the name's words counts also if it escapes, as into `re.sub`.
        """
        escaped = None
        for one, is_whole in self._resembling(name):
            found = self.slice(one)
            sinks = (s for s in found.sinks if (s.file, s.held) == (file, expr))
            if any(sink.text and sink.text.before == name for sink in sinks):
                return Tie(one)
            for escape in found.escapes if is_whole else ():
                if escape.library != RAISED and escape.text and HOLE not in escape.text.before:
                    escaped = escaped or Tie(one, escape)
        if listing := _environment_listing(file, expr):
            return Tie(StringMention(listing, is_input=True))
        inputs = (self.tie(form, True) for form in respellings(name))
        return escaped or next((one for one in inputs if one and one.mention.is_input), None)

    def _find_resembling(self, name: str) -> list[tuple[StringMention, bool]]:
        """The short strings with the name's letters, and whether they are its words respelled."""
        model, words = self._model, [word.text.lower() for word in split_words(name)]
        letters, found = "[-_ ]?".join(map(re.escape, words)), []
        like = re.compile(rf"(?i)([\w-]*?){letters}([\w-]*)")
        longest, respell = max(words, key=len, default=name), self._proposal.respell
        holding = model.tree.files_containing_folded([longest], [""])
        paths = sorted({*holding}.intersection(model.tree.python_paths()))
        for holder in model.files.load(model.search.matching(rf"(?i){letters}[\w-]*[\"']", paths)):
            for index in holder.facts.texts:
                text = holder.text(index) or ""
                if text != name and (fit := like.fullmatch(text)):
                    place, end = Place(holder.path, holder.line(index)), fit.start(2)
                    is_respelled = respell is not None and respell(text) != text
                    if place not in self._proposal.reworded and not is_respelled:
                        one = StringMention(place, holder, index, marked(text, text[:end]))
                        found.append((one, len(words) > 1 and not any(fit.groups())))
        return found

    def _in_enumeration(self, name: str) -> Symbol | None:
        """A member that keeps its name, which `.name` makes a string of."""
        model = self._model
        for form in dict.fromkeys((name, name.upper())):
            for cls in model.classes_defining(form) if model.search.files_containing(form) else ():
                member = cls.member(form)
                if member not in self._proposal.renames and model.types.members.is_enum(cls):
                    if model.place_of(member) not in self._proposal.reworded:
                        return member
        return None

    def _is_read(self, path: str) -> bool:
        """Whether a string in the code names a file, its folder or all files of its kind."""
        model, (folder, base) = self._model, posixpath.split(path)
        stem, ending = posixpath.splitext(base)
        folders = [part for part in folder.split("/")[-1:] if part and not part.startswith(".")]
        named = re.compile(
            "|".join(
                rf"(?<![\w.-]){re.escape(word)}(?![\w.-])"
                for word in (base, ending, *folders)
                if word
            )
        )
        paths = {
            p for word in (ending or stem, *folders) for p in model.search.files_with_text(word)
        }
        texts = (
            text.value
            for file in model.files.load(model.search.matching(named.pattern, sorted(paths)))
            for text in map(file.expr, file.facts.texts)
            if type(text) is Text and text.role == "data" and " " not in text.value
        )
        return any(map(named.search, texts))

    def _files_ending_in(self, endings: tuple[str, ...]) -> list[str]:
        paths = (
            path
            for path in self._model.tree.text_paths()
            if path not in _OWN_SETTINGS
            and not _NOT_DATA.search(path)
            and not path.endswith(NATIVE)
        )
        return [path for path in paths if path.lower().endswith(endings)]


def forms(name: str) -> list[str]:
    """A name, and the strings that code commonly makes into it, or of it."""
    return [*filter(None, dict.fromkeys((name, name.lower(), name.upper(), name.strip("_"))))]


def respellings(name: str) -> list[str]:
    """`max_size` as data often has it: `maxSize`, `MaxSize` and `max-size`."""
    first, *rest = [word.text.lower() for word in split_words(name)] or [name]
    tail = "".join(map(str.capitalize, rest))
    found = (first + tail, first.capitalize() + tail, "-".join((first, *rest))) if rest else ()
    return [form for form in found if form != name]


def is_name(text: str) -> bool:
    return text.replace("-", "_").isidentifier() and not text.startswith("-")


def _environment_listing(file: File, expr: int) -> Place | None:
    """Where the code before an expression goes through all the variables that users have set."""
    function = file.around(file.scope_of(expr), "function") or 0
    reads = (*file.facts.attributes.get("environ", ()), *file.facts.names.get("environ", ()))
    for read in reads:
        if read < expr and (file.around(file.scope_of(read), "function") or 0) == function:
            for user in map(file.expr, file.parents(read)):
                if type(user) is Derived or getattr(user, "name", "") in ("items", "keys"):
                    return Place(file.path, file.line(read))
    return None


def _is_data(mention: StringMention) -> bool:
    text = mention.file.expr(mention.expr) if mention.file else None
    return getattr(text, "role", "data") == "data"


@cache
def _embedded(name: str) -> re.Pattern[str]:
    """A key or value of JSON, a key of YAML or INI, a group of a pattern, or a column.

    A column is one of SQL, or stands in the first line of comma-separated values.
    """
    return re.compile(
        rf"[\"']{name}[\"']\s*:|\":\s*\"{name}\"|^\s*{name}\s*[:=]\s*\S|^--{name}$"
        rf"|\?P<{name}>|(?i:select)\b.*\b{name}\b"
        rf"|\A(?=.*[,;\t])(?:\w+[,;\t])*{name}(?:[,;\t]\w+)*\r?\n.",
        re.MULTILINE,
    )
