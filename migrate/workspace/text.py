"""Bytes to text and back, without losing a byte."""

from __future__ import annotations

import codecs
import re
import tokenize
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from migrate.errors import RefusedError

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_WIDE = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
WIDE_MARKS = tuple(_WIDE)
_ASCII = bytes(range(128))
_LINE_END = re.compile(rb"(?<=\n)|(?<=\r)(?!\n)")


@dataclass(frozen=True)
class Text:
    """A file's characters, with its line ends untouched and its byte order mark set aside."""

    text: str
    encoding: str
    mark: bytes = b""

    def encode(self, text: str) -> bytes:
        """`text`, saved as this file was."""
        try:
            return self.mark + text.encode(self.encoding, "surrogateescape")
        except UnicodeEncodeError as error:
            raise RefusedError(
                f"{error.object[error.start : error.end]!r} cannot be written to a file that is "
                f"saved as {self.encoding}. Choose another name, or save the file as UTF-8."
            ) from None


def decode(data: bytes, *, python: bool) -> Text:
    """Read `data` so that `encode` gives it back. Bytes that fit no encoding become surrogates."""
    if data.startswith(codecs.BOM_UTF8):
        return Text(data[3:].decode("utf-8", "surrogateescape"), "utf-8", codecs.BOM_UTF8)
    for mark, encoding in _WIDE.items():
        if data.startswith(mark) and (text := _exactly(data, encoding, mark)):
            return text
    declared = _declared_encoding(data) if python else "utf-8"
    if declared != "utf-8" and (text := _exactly(data, declared, b"")):
        return text
    return Text(data.decode("utf-8", "surrogateescape"), "utf-8")


def decoding_fault(data: bytes, text: Text) -> str:
    """Why `decode` could not read all of a Python file."""
    declared = "utf-8" if text.mark else _declared_encoding(data)
    try:
        data.decode(declared)
    except (LookupError, ValueError):
        if declared == "utf-8" and not text.mark:
            return "the file is not valid utf-8, and declares no other encoding that Python knows"
        return f"the file is not valid {declared if not text.mark else text.encoding}"
    return f"saving it as {declared} again would change other bytes; convert it to utf-8"


def is_binary(head: bytes) -> bool:
    """Whether a file that starts like this is no text. The test is git's, plus UTF-16 and 32."""
    return head.find(b"\0", 0, 8000) >= 0 and not head.startswith(WIDE_MARKS)


def normal_name(name: str) -> str:
    """A name as Python compares it: `ö` is one letter, however it was typed."""
    return name if name.isascii() else unicodedata.normalize("NFKC", name)


def searchable(data: bytes) -> bytes:
    """A file's text as UTF-8. If a name in it may not be in normal form, that form follows it."""
    if data.isascii():
        return data
    if data.startswith(WIDE_MARKS) or _declared_encoding(data) != "utf-8":
        data = decode(data, python=True).text.encode("utf-8", "surrogateescape")
    if _may_differ(data):
        normal = normal_name(data.decode("utf-8", "surrogateescape"))
        data += b"\n" + normal.encode("utf-8", "surrogateescape")
    return data


def _may_differ(utf8: bytes) -> bool:
    return any(map(_may_change, set(utf8.translate(None, _ASCII).decode(errors="ignore"))))


@cache
def _may_change(char: str) -> bool:
    """Whether a character may stand in a name, and be another in its normal form."""
    joins = (
        unicodedata.category(char)[0] == "M" or "\u1100" <= char <= "\u11ff"
    )  # or Hangul's parts
    return f"a{char}".isidentifier() and (joins or normal_name(char) != char)


def odd_names(text: str) -> Iterator[re.Match[str]]:
    """The words that differ from their normal form."""
    if text.isascii() or not _may_differ(text.encode("utf-8", "ignore")):
        return iter(())
    letters = "".join(char for char in set(text) if f"a{char}".isidentifier())
    words = re.finditer(f"[_{letters}]+", text)
    return (word for word in words if normal_name(word[0]) != word[0])


def _declared_encoding(data: bytes) -> str:
    end = data.find(b"\n", data.find(b"\n") + 1)
    if b"coding" not in (data[:end] if end > 0 else data):
        return "utf-8"
    # Python itself lets any byte stand in these two lines, and any line end after them.
    lines = (line.decode("ascii", "ignore").encode() for line in _LINE_END.split(data, 2))
    try:
        return tokenize.detect_encoding(lines.__next__)[0].replace("iso-8859-1", "latin-1")
    except SyntaxError:
        return "utf-8"


def _exactly(data: bytes, encoding: str, mark: bytes) -> Text | None:
    try:
        text = data[len(mark) :].decode(encoding, "surrogateescape")
        same = mark + text.encode(encoding, "surrogateescape") == data
    except (LookupError, ValueError):
        return None
    return Text(text, encoding, mark) if same else None
