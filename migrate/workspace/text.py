"""Bytes to text and back, without losing a byte."""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass

from migrate.errors import RefusedError

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_WIDE = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
WIDE_MARKS = tuple(_WIDE)
# PEP 263: a comment on the first line, or on the second if the first holds no code.
_CODING = re.compile(
    rb"(?:[ \t\f]*(?:#[^\r\n]*)?(?:\r\n|\r|\n))??[ \t\f]*#[^\r\n]*?coding[:=][ \t]*([-\w.]+)"
)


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
    declared = _CODING.match(data) if python else None
    if declared and (text := _exactly(data, _codec(declared[1].decode()), b"")):
        return text
    return Text(data.decode("utf-8", "surrogateescape"), "utf-8")


def is_binary(head: bytes) -> bool:
    """Whether a file that starts like this is no text. The test is git's, plus UTF-16 and 32."""
    return head.find(b"\0", 0, 8000) >= 0 and not head.startswith(WIDE_MARKS)


def _codec(declared: str) -> str:
    # Python allows an editor's suffix, as in `latin-1-unix`, and reads `utf-8-sig` as `utf-8`.
    name = declared.lower().replace("_", "-")
    known = ("utf-8", "latin-1", "iso-8859-1", "iso-latin-1")
    name = next((codec for codec in known if name.startswith(f"{codec}-")), name)
    return name.removeprefix("iso-") if name == "iso-latin-1" else name


def _exactly(data: bytes, encoding: str, mark: bytes) -> Text | None:
    try:
        text = data[len(mark) :].decode(encoding, "surrogateescape")
        same = mark + text.encode(encoding, "surrogateescape") == data
    except (LookupError, ValueError):
        return None
    return Text(text, encoding, mark) if same else None
