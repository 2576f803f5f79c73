"""A file's summary: what its bytes show, unparsed, of its classes, imports and flags.

It may hold too much, such as a class in a docstring, so the file's facts must confirm an answer.
A pattern that starts with a literal is fast, and `_matches` is faster still.
"""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import cache

from msgspec import Struct
from stringzilla import contains, find

_WORD = rb"[\w\x80-\xff]+"
_WORDS = re.compile(r"[\w\x80-\U0010ffff]+")
_LINE_IN_JSON = re.compile(rb'(?:\\n)?",\s*"|\\n|"source":\s*\[?\s*"')
_GAP = rb"(?:[ \t\f]|\\\r?\n)"
# Up to the bracket that a colon follows. Comments and strings may hold any.
_BASES = rb"""(?:#[^\r\n]*+|"[^"\n]*+"|'[^'\n]*+'|\([^()]*+\)|[^)]|\)(?!%s*+:))*+""" % _GAP
_CLASS = re.compile(
    rb"class%s++(%s)%s*+(?:\[.*?\]%s*+)??(?::|\((?=(%s)))" % (_GAP, _WORD, _GAP, _GAP, _BASES), re.S
)
_BEFORE_CLASS = b" \t\f\\>.\"'" + BOM_UTF8  # on its line, also in a doctest
_IMPORT_AS = re.compile(rb"[ \t]as[ \t]+(%s)(?=[ \t]*[,)#;\\\r\n]|\Z)" % _WORD)
_ALIAS = re.compile(
    rb"\n *+(?![a-z])[ \t]*+(_*+[A-Z]\w*+)(?: *: *[\w.]+)? *= *(?![-\d\"'{])(\([^)]*|[^\n]*)"
)
_VARIABLE_BASE = re.compile(rb"(?<![\w.])_*[a-z]\w*+(?![.=(])")
_IMPORT = re.compile(rb"import(?:[ \t]*+\((?:#[^\n]*+|[^)])*+|[ \t\\*](?:[^\n\\;#]++|\\\r?\n)*+)")
_BEFORE_IMPORT = re.compile(
    rb"(?:^|[:;\r\"'])[\s>.\xef\xbb\xbf]*+(?:from[\s\\]*+([\w.\x80-\xff]++)[\s\\]*+)?\Z"
)
_IMPORTED = re.compile(rb"(?:^|,)[\s\\(]*+([\w.\x80-\xff]++)")
_COMMENT = re.compile(rb"#[^\n]*")
_PIECE = re.compile(
    rb"""["'}%](?=\w)(?:(?<=[}%])|(?<=\+.)|(?<=\+ .)|(?=_)"""  # after a field, a `+` or a separator
    rb"""|(?=\w++(?:[{%]|["'] *\+|(?<=_)["'])))"""  # or before one
    rb"""(\w++)(?=[{%"'])"""
)
_MAKES_CLASS = re.compile(rb"type\((?<![\w.]type\()(?:[^(),]|\([^()]*\))*+,")
_QUOTED_FLAG = re.compile(rb"""["']--([\w\x80-\xff-]++)(?=["'])""")
_FLAGS = (b'"--', b"'--")
_DECLARING = (b"dest", b"add_argument(")
_DESTINATION = re.compile(rb"""(?:dest *= *|add_argument\(\s*)["']([\w\x80-\xff-]++)["']""")


class Summary(Struct, array_like=True, gc=False):
    classes: list[tuple[str, list[str], bool]]  # the name, the words of the bases, whether several
    aliases: list[tuple[str, str]]  # a name that a base may go by, and the code that it stands for
    imports: list[str]  # the dotted names in absolute imports, and `a.b` for `from a import b`
    flags: list[str]  # each string such as "--max-bs"
    parsed: list[str]  # the attributes that a command-line parser may set
    pieces: list[str]  # if it makes classes with `type`: what may be fixed parts of their names
    words: bytes = b""  # each once, between spaces; made only for a summary that is kept


def summarise(path: str, data: bytes) -> Summary:
    if path.endswith(".ipynb"):
        data = _LINE_IN_JSON.sub(b"\n", data).replace(b'\\"', b'"')
    headers = [*_headers(data)]
    classes = [(_text(name), words(_text(bases)), b"," in bases) for name, bases in headers]
    aliases = [*_aliases(data, b" ".join(bases for _, bases in headers))]
    flags = {_text(f[1]) for start in _FLAGS for f in _matches(_QUOTED_FLAG, start, data)}
    parsed = set()
    if contains(data, b"add_argument") or contains(data, b"add_option"):
        given = (_text(f[1]) for start in _DECLARING for f in _matches(_DESTINATION, start, data))
        parsed = {word.replace("-", "_") for word in flags.union(given)}
    quoted = [f"--{flag}" for flag in sorted(flags)]
    return Summary(classes, aliases, _imports(data), quoted, sorted(parsed), _pieces(data))


def searched_words(path: str, data: bytes) -> bytes:
    """The text in which to look for a file's words. In JSON, an escape may stand before one."""
    is_json = path.endswith(".ipynb")
    return data + data.replace(b"\\n", b" ").replace(b"\\t", b" ") if is_json else data


def words(code: str) -> list[str]:
    return [*dict.fromkeys(_WORDS.findall(code))]


def _headers(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The name of each class, and the code of its bases."""
    for found in _matches(_CLASS, b"class", data):
        line = data[data.rfind(b"\n", 0, found.start()) + 1 : found.start()]
        if not line.rpartition(b"\r")[2].strip(_BEFORE_CLASS):
            yield found[1], found[2] or b""


def _aliases(data: bytes, bases: bytes) -> Iterator[tuple[str, str]]:
    """A name in lower case counts only in the file that has it as a base."""
    for found in _matches(_IMPORT_AS, b" as ", data):
        before = data[max(found.start() - 200, 0) : found.start()].rsplit(None, 1)
        yield from ((_text(found[1]), _text(original)) for original in before[-1:])
    yield from ((_text(alias), _text(value)) for alias, value in _ALIAS.findall(b"\n" + data))
    for name in sorted(set(_VARIABLE_BASE.findall(bases))):
        given = re.compile(rb"%s(?<![\w.]%s) *(?::[^=\n]*)?= *(\([^)]*|[^\n]*)" % (name, name))
        yield from ((_text(name), _text(found[1])) for found in _matches(given, name, data))


def _imports(data: bytes) -> list[str]:
    names: set[str] = set()
    for found in _matches(_IMPORT, b"import", data):
        start = data.rfind(b"\n", 0, found.start())
        while start > 0 and data.endswith((b"\\", b"\\\r"), 0, start):
            start = data.rfind(b"\n", 0, start)
        names.update(_imported(data[start + 1 : found.start()], found[0]))
    return sorted(names)


@cache  # most statements stand in many files
def _imported(before: bytes, statement: bytes) -> list[str]:
    if not (head := _BEFORE_IMPORT.search(before)) or b"#" in before.rpartition(b"\r")[2]:
        return []
    listed = _COMMENT.sub(b"", statement.removeprefix(b"import"))
    names, source = map(_text, _IMPORTED.findall(listed)), _text(head[1] or b"")
    if source:
        modules = (f"{source}.{name}" for name in names if not name[0].isupper())
        return [] if source.startswith(".") else [source, *modules]
    return [*names]


def _pieces(data: bytes) -> list[str]:
    if not any(_matches(_MAKES_CLASS, b"type(", data)):
        return []
    pieces = set(map(_text, _PIECE.findall(data)))
    return sorted(pieces | {piece[1:] for piece in pieces if piece[0] in "sd"})  # `%s` and `%d`


def _matches(pattern: re.Pattern[bytes], start: bytes, data: bytes) -> Iterator[re.Match[bytes]]:
    """Where `start`, which each match begins with, is rare, this is much faster than a search."""
    at = -1
    while (at := find(data, start, at + 1)) >= 0:
        if found := pattern.match(data, at):
            yield found


def _text(word: bytes) -> str:
    return word.decode(errors="replace")
