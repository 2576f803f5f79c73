"""Take the entry of a parameter or an attribute out of a docstring: Google, NumPy or reST."""

from __future__ import annotations

import re
from typing import Literal

Subject = Literal["parameter", "attribute"]

_SECTIONS = {
    "parameter": r"(?:(?:keyword|other) )?(?:args|arguments|parameters|params|kwargs)",
    "attribute": r"(?:class )?(?:attributes|fields|members)",
}
_FIELDS = {
    "parameter": "param|parameter|arg|argument|key|keyword|type|kwtype",
    "attribute": "var|ivar|cvar|vartype",
}
_LITERAL = re.compile(r"(?s)(\w*(\"\"\"|'''))(.*)\2")


def without_entry(literal: str, name: str, subject: Subject) -> str:
    """`literal` is the docstring as it stands in the source."""
    parts = _LITERAL.fullmatch(literal)
    if parts is None or parts[2] in parts[3]:
        return literal
    rows = re.split(r"(?<=\n)|(?<=\r)(?!\n)", parts[3])
    kept = _without_fields(_without_in_sections(rows, name, subject), name, subject)
    body = "".join(kept)
    if kept == rows or not body.strip():
        return literal
    is_summary = not "".join(kept[1:]).strip()
    ending = rows[-2][len(rows[-2].rstrip("\r\n")) :] + rows[-1]
    body = body.rstrip() + ("" if is_summary or rows[-1].strip() else ending)
    return parts[1] + body + " " * body.endswith((parts[2][0], "\\")) + parts[2]


def _without_fields(rows: list[str], name: str, subject: Subject) -> list[str]:
    field = re.compile(rf"\s*[:@](?:{_FIELDS[subject]})\s(?:[^:]*\s)?{re.escape(name)}\s*:")
    for number in range(len(rows) - 1, 0, -1):
        if field.match(rows[number]):
            rows = _cut(rows, number, _end(rows, number))
    return rows


def _without_in_sections(rows: list[str], name: str, subject: Subject) -> list[str]:
    heading = re.compile(rf"(?i)\s*{_SECTIONS[subject]}(:?)\s*")
    for top in range(len(rows) - 2, 0, -1):
        if found := heading.fullmatch(rows[top]):
            is_numpy = bool(re.fullmatch(r"\s*-{3,}\s*", rows[top + 1]))
            if is_numpy or found[1]:
                rows = _without_in_section(rows, top, name, is_numpy=is_numpy)
    return rows


def _without_in_section(rows: list[str], top: int, name: str, *, is_numpy: bool) -> list[str]:
    entries, at = list[range](), top + 1 + is_numpy
    while at < len(rows):
        if not rows[at].strip():
            at += 1
            continue
        is_heading = "".join(rows[at + 1 : at + 2]).strip().startswith("---")
        if is_heading or _depth(rows[at]) < _depth(rows[top]) + (not is_numpy):
            break
        entries.append(range(at, at := _end(rows, at)))
    for entry in entries:
        found = re.match(r"(\s*(?:[-*] )?`*)(\w+(?:, *\w+)*)`*\s*(?:[:(]|$)", rows[entry.start])
        names = re.split(", *", found[2]) if found else []
        if names == [name]:
            return _cut(rows, top if len(entries) == 1 else entry.start, entry.stop)
        if found and name in names:
            row = found[1] + ", ".join(n for n in names if n != name) + found.string[found.end(2) :]
            return [*rows[: entry.start], row, *rows[entry.start + 1 :]]
    return rows


def _end(rows: list[str], first: int) -> int:
    """The row after an entry, which goes on while rows are indented further."""
    end = first + 1
    for number in range(end, len(rows)):
        if rows[number].strip():
            if _depth(rows[number]) <= _depth(rows[first]):
                break
            end = number + 1
    return end


def _cut(rows: list[str], start: int, end: int) -> list[str]:
    """No blank row is left beside another, or right under a heading."""
    above = rows[start - 1].strip()
    if end < len(rows) - 1 and not rows[end].strip():
        end += not above or (above.endswith((":", "---")) and _opens(rows, start))
    return [*rows[:start], *rows[end:]]


def _opens(rows: list[str], start: int) -> bool:
    return "---" in rows[start - 1] or _depth(rows[start - 1]) < _depth(rows[start])


def _depth(row: str) -> int:
    return len(row) - len(row.lstrip())
