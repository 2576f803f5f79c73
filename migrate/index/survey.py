"""Indexes of a whole tree, each made by passes of regular expressions over its bytes.

A pattern that starts with a literal is fast, and `_matches` is faster still. Some here start in the
middle of a word for that reason, and look behind for the rest.
"""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from stringzilla import contains, find

from migrate.workspace.tree import Tree

_WORD = rb"[\w\x80-\xff]+"
_WORDS = re.compile(_WORD)
_GAP = rb"(?:[ \t\f]|\\\r?\n)"
# Up to the bracket that a colon follows. Comments and strings may hold any.
_BASES = rb"""(?:#[^\r\n]*+|"[^"\n]*+"|'[^'\n]*+'|\([^()]*+\)|[^)]|\)(?!%s*+:))*+""" % _GAP
_CLASS = re.compile(
    rb"class%s++(%s)%s*+(?:\[.*?\]%s*+)??(?::|\((?=(%s)))" % (_GAP, _WORD, _GAP, _GAP, _BASES), re.S
)
_BEFORE_CLASS = b" \t\f\\>.\"'" + BOM_UTF8  # on its line, also in a doctest
_IMPORT_AS = re.compile(rb" as +(%s)" % _WORD)
_ALIAS = re.compile(rb"\n *+(?![a-z])[ \t]*+(_*+[A-Z]\w*+)(?: *: *\w+)? *= *([^\n]*)")
_IMPORT = re.compile(rb"import[ (][^\n]{0,200}")
_IMPORTED = re.compile(rb"[ \t]*(?:from +([\w.]+) +import|import +([\w., ]+))")
_MAY_BE_MODULE = re.compile(rb"[ (,](?<!as )([a-z]\w*+)(?= *(?:[,)#\r]|\Z| as ))")
# Finds every file in which `dynamic.accesses` finds a name that is not a literal.
_ACCESS_WORDS = (b"als()", b"vars(", b"__dict__", b"__globals__", b"methodcaller", b"getattr,")
_ACCESS_CALLS = {
    b"attr": re.compile(
        rb"attr(?:getter|ibute__|(?:_static|_*)\(\s*+(?![\w.]+,\s*(?:\"\w+\"|'\w+')\s*[,)]))"
    ),
    b"patch.object(": re.compile(rb"patch\.object\(\s*+(?![\w.]+,\s*[\"'])"),
}
_BY_VARIABLE = re.compile(rb"attr(?<=(?:get|set|has|del)attr)\([\w.]+, *\w+[,)]")
_PIECE = re.compile(
    rb"""["'}%](?=\w)(?:(?<=[}%])|(?<=\+.)|(?<=\+ .)|(?=_)"""  # after a field, a `+` or a joint
    rb"""|(?=\w++(?:[{%]|["'] *\+|(?<=_)["'])))"""  # or before one
    rb"""(\w++)(?=[{%"'])"""
)
_MAKES_CLASS = re.compile(rb"type\((?<![\w.]type\()(?:[^(),]|\([^()]*\))*+,")
_QUOTED_FLAG = re.compile(rb"""["']--([\w\x80-\xff-]++)(?=["'])""")
_FLAGS = (b'"--', b"'--")
_DECLARING = (b"dest", b"add_argument(")
_DESTINATION = re.compile(rb"""(?:dest *= *|add_argument\(\s*)["']([\w\x80-\xff-]++)["']""")

ClassName = tuple[str, str]  # path, name


class Accesses(NamedTuple):
    """How a file seems to pick attributes by computed names."""

    pieces: set[str]  # see `name_pieces`
    by_variable: list[int]  # the lines on which a plain variable is the name


class Flags(NamedTuple):
    quoted: dict[str, list[str]]  # by each string such as "--max-bs", the files that hold it
    parsed: dict[str, str]  # by each attribute that a parser sets, the first file that declares it


class Headers(NamedTuple):
    """What the `class` lines say, by spelling alone."""

    called: dict[str, list[ClassName]]
    below: dict[str, list[ClassName]]  # by each word among the bases
    bases: dict[ClassName, set[str]]
    several: set[ClassName]  # those with more than one base
    aliases: dict[str, set[str]]  # the other names of a class that stand among bases
    originals: dict[str, set[str]]  # the same, the other way round


def class_headers(tree: Tree) -> Headers:
    headers = Headers(
        defaultdict(list),
        defaultdict(list),
        defaultdict(set),
        set(),
        defaultdict(set),
        defaultdict(set),
    )
    for path, data in _sources(tree):
        for found in _matches(_CLASS, b"class", data):
            line = data[data.rfind(b"\n", 0, found.start()) + 1 : found.start()]
            if line.rpartition(b"\r")[2].strip(_BEFORE_CLASS) and not path.endswith(".ipynb"):
                continue
            name, bases = found.groups(b"")
            where = path, _text(name)
            headers.called[where[1]].append(where)
            for base in map(_text, set(_WORDS.findall(bases))):
                headers.below[base].append(where)
                headers.bases[where].add(base)
            if b"," in bases:
                headers.several.add(where)
    for original, alias in _aliases(tree, {name.encode() for name in headers.below}):
        headers.aliases[_text(original)].add(_text(alias))
        headers.originals[_text(alias)].add(_text(original))
    return headers


def computed_accesses(tree: Tree) -> dict[str, Accesses]:
    """The files that may pick an attribute by a computed name."""
    found = {}
    for path, data in _sources(tree):
        if any(contains(data, word) for word in _ACCESS_WORDS) or any(
            any(_matches(pattern, start, data)) for start, pattern in _ACCESS_CALLS.items()
        ):
            sites = _matches(_BY_VARIABLE, b"attr(", data)
            lines = [data.count(b"\n", 0, site.start()) + 1 for site in sites]
            found[path] = Accesses(name_pieces(data), lines)
    return found


def class_makers(tree: Tree) -> dict[str, set[str]]:
    """The files that call `type` with several arguments, and their `name_pieces`."""
    return {
        path: name_pieces(data)
        for path, data in _sources(tree)
        if any(_matches(_MAKES_CLASS, b"type(", data))
    }


def name_pieces(data: bytes) -> set[str]:
    """The words in a file's strings that may be the fixed part of a computed name."""
    pieces = set(map(_text, _PIECE.findall(data)))
    return pieces | {piece[1:] for piece in pieces if piece[0] in "sd"}  # `%s` and `%d`


def command_line_flags(tree: Tree) -> Flags:
    flags = Flags(defaultdict(list), {})
    for path, data in _sources(tree):
        words = {found[1] for start in _FLAGS for found in _matches(_QUOTED_FLAG, start, data)}
        for word in words:
            flags.quoted[f"--{_text(word)}"].append(path)
        is_parser = contains(data, b"add_argument") or contains(data, b"add_option")
        given = (found[1] for start in _DECLARING for found in _matches(_DESTINATION, start, data))
        for word in words.union(given) if is_parser else ():
            flags.parsed.setdefault(_text(word).replace("-", "_"), path)
    return flags


def imported_names(tree: Tree) -> frozenset[str]:
    """The dotted names in absolute import statements, and `a.b` for `from a import b`."""
    lines = {
        data[data.rfind(b"\n", 0, hit.start()) + 1 : hit.end()]
        for _, data in _sources(tree)
        for hit in _IMPORT.finditer(data)
    }
    names: set[bytes] = set()
    for found in filter(None, (_IMPORTED.match(line.removeprefix(BOM_UTF8)) for line in lines)):
        if found[2]:
            names.update(part.split()[0] for part in found[2].split(b",") if part.strip())
        elif not (source := found[1]).startswith(b"."):
            taken = _MAY_BE_MODULE.findall(found.string, found.end())
            names.update([source, *(b"%s.%s" % (source, name) for name in taken)])
    return frozenset(_text(name) for name in names if not name.startswith(b"."))


def _aliases(tree: Tree, bases: set[bytes]) -> Iterator[tuple[bytes, bytes]]:
    for _, data in _sources(tree):
        for match in _matches(_IMPORT_AS, b" as ", data):
            if match[1] in bases:
                before = _WORDS.findall(data, max(match.start() - 200, 0), match.start())
                yield from ((original, match[1]) for original in before[-1:])
        for alias, value in _ALIAS.findall(data):
            if alias in bases:
                yield from ((original, alias) for original in _WORDS.findall(value))


def _sources(tree: Tree) -> Iterator[tuple[str, bytes]]:
    for path in tree.python_paths():
        if not tree.is_oversized(path):
            yield path, tree.searchable(path)


def _matches(pattern: re.Pattern[bytes], start: bytes, data: bytes) -> Iterator[re.Match[bytes]]:
    """Where `start`, which each match begins with, is rare, this is much faster than a search."""
    at = -1
    while (at := find(data, start, at + 1)) >= 0:
        if found := pattern.match(data, at):
            yield found


def _text(word: bytes) -> str:
    return word.decode(errors="replace")
