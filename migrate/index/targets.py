"""Whether a name may be the target of a statement, told from the text around it.

Each test rules out only what the grammar does, so it may pass a read, and never fails a target.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from stringzilla import find

_GAP = rb"(?:[\s\\]|#[^\r\n]*+)*+"
_CLOSED = rb"(?:%s[])])*+%s" % (_GAP, _GAP)
_WORD_BYTE = re.compile(rb"\w")
# A line goes on after these, or before a comma or a closing bracket.
_OTHER_TARGETS = rb"(?:\[[^][]*+\]|[,(\[\\]%s|[^=:\r\n#]|%s(?=[]),]))*+" % (_GAP, _GAP)
_ASSIGNED = re.compile(rb"%s(?:=(?!=)|((?=,)%s)=)" % (_CLOSED, _OTHER_TARGETS))
_ANNOTATED = re.compile(rb"[ \t)]*+:[ \t]*+[^\s#]")
_IN_SUBSCRIPT = re.compile(rb"(?<!for)[\w)\]]\[[^][]*\Z")
_SELF = re.compile(rb"(?<![\w.])self\.\Z")
_AFTER_KEYWORD = re.compile(rb"\bas\b|\bfor\b(?!.*\bin\b)")
_LOOP_TARGET = re.compile(rb"%s(?:,[][()\w\s.,*]{0,500}?)?\bin\b" % _CLOSED)
_UPDATED = re.compile(rb"[ \t]*+(?:[-+*/%@&|^<>]{1,2}=|:)")
_USED = re.compile(rb"[ \t]*+[.(\[]")
_DEFINING = re.compile(rb"\b(?:def|class|import|type)\b|^\s*\Z")
_IMPORTED = re.compile(rb"\s*from [\w.]+ import [\w, ]*")
_SET_BY_NAME = b"setattr"


def may_bind(data: bytes, name: str, *, by_import: bool = True) -> bool:
    """Whether a variable or an attribute of this name may get a value, or stand in a string."""
    for before, end in _mentions(data, name):
        if before.endswith(b".") and b'"' not in before and b"'" not in before:
            if _is_target(data, before, end) or _UPDATED.match(data, end):
                return True
        elif not _USED.match(data, end) or _DEFINING.search(before):
            if by_import or not _IMPORTED.fullmatch(before):
                return True
    return False


def may_store(data: bytes, name: str) -> bool:
    """Whether an attribute of this name may be set on something other than `self`."""
    for before, end in _mentions(data, name):
        if before.endswith((b'"', b"'")):
            if data[end : end + 1] in b"\"'" and find(data, _SET_BY_NAME, 0, end) >= 0:
                return True
        elif before.rstrip().endswith(b".") and not _SELF.search(before):
            if _is_target(data, before, end):
                return True
    return False


def _mentions(data: bytes, name: str) -> Iterator[tuple[bytes, int]]:
    """The text of the line before each, and the offset of its end."""
    word, at = name.encode(), -1
    while (at := find(data, word, at + 1)) >= 0:
        end = at + len(word)
        if not (_WORD_BYTE.match(data, end) or (at and _WORD_BYTE.match(data, at - 1))):
            yield data[data.rfind(b"\n", 0, at) + 1 : at], end


def _is_target(data: bytes, before: bytes, end: int) -> bool:
    if _AFTER_KEYWORD.search(before):
        return True
    if b" " not in before.lstrip() and _LOOP_TARGET.match(data, end):  # `for` may stand above
        return True
    if not (found := _ASSIGNED.match(data, end) or _ANNOTATED.match(data, end)):
        return False
    is_keyword = found.lastindex and _is_keyword(before + data[end : found.end()])
    return not (is_keyword or _IN_SUBSCRIPT.search(before))


def _is_keyword(text: bytes) -> bool:
    """Whether the `=` that ends some code stands inside brackets."""
    *above, line = text.split(b"\n")
    if line.count(b"(") > line.count(b")"):
        return True
    is_continued = bool(above) and not above[-1].rstrip().endswith(b"\\")
    return is_continued and b")" not in line and b"]" not in line
