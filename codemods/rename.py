"""Rename identifiers in one logical line, and change no other byte.

libcst gets only the lines that change: whole files, or its metadata, cost fifty times as much.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping

import libcst as cst

# What must stand before and after a clause's header for it to parse alone.
_FRAMES = {
    "elif": ("if 0:0\n", ""),
    "except": ("try:0\n", ""),
    "else": ("if 0:0\n", ""),
    "try": ("", "\nfinally:0"),
    "finally": ("try:0\n", ""),
    "@": ("", "\ndef _():0"),
}
_HEADER_FRAMES = {"match": ("", "\n case _:0"), "case": ("match 0:\n ", " 0")}
_FIRST_TOKEN = re.compile(r"@|\w+")
_MAX_LENGTH = 4000  # libcst recurses for each operator, and its native parser has no guard


class _Respell(cst.CSTTransformer):
    """Changes the nth Name of each spelling. libcst visits in the order of the source."""

    def __init__(self, wanted: Mapping[tuple[str, int], str]) -> None:
        self._wanted = dict(wanted)
        self._seen: dict[str, int] = {}

    def on_visit(self, node: cst.CSTNode) -> bool:
        return bool(self._wanted)

    def leave_Name(self, original_node: cst.Name, updated_node: cst.Name) -> cst.Name:
        old = unicodedata.normalize("NFKC", original_node.value)
        number = self._seen[old] = self._seen.get(old, -1) + 1
        new = self._wanted.pop((old, number), None)
        return updated_node if new is None else updated_node.with_changes(value=new)


def rename_in_line(line: str, wanted: Mapping[tuple[str, int], str]) -> str | None:
    """The line with the nth identifier of each spelling, from 0, changed as `wanted` says.

    None if libcst cannot take the line alone.
    """
    first = _FIRST_TOKEN.match(line)
    word = first[0] if first else ""
    before, after = _FRAMES.get(word, ("", ""))
    if line.endswith(":"):
        before, after = _HEADER_FRAMES.get(word, (before, f" 0{after}"))
    if len(line) > _MAX_LENGTH:
        return None
    try:
        module = cst.parse_module(f"{before}{line}{after}\n")
        code = module.visit(_Respell(wanted)).code
    except (cst.ParserSyntaxError, cst.CSTValidationError, cst.CSTLogicError, RecursionError):
        return None
    return code.removeprefix(before).removesuffix("\n").removesuffix(after)
