"""Move a file's uses of aliases to the new names."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from codemods.aliases.names import export_lists
from codemods.aliases.shapes import spells
from codemods.remove import Removals, remove
from migrate.index.facts import column_of
from migrate.refactor.aliases.expiry.uses import AliasUse
from migrate.refactor.aliases.files import source_of
from migrate.syntax.source import Source


def offset_of(source: Source, use: AliasUse) -> int | None:
    """Where the old name stands in the file's text; None if it is not written out there."""
    one = use.occurrence
    offset = source.file_offset(source.offset(one.line, column_of(one.at)))
    return offset if source.text.text.startswith(one.name, offset) else None


def rewritten(source: Source, uses: Sequence[tuple[AliasUse, str]]) -> str:
    """The text with each use moved to the name beside it, or dropped where that is redundant."""
    text = source.text.text
    is_code = source.code == text  # a notebook keeps its redundant imports
    dropped = [use.occurrence for use, _ in uses if use.is_redundant and is_code]
    edits = {
        offset: (use.occurrence.name, new)
        for use, new in uses
        if use.occurrence not in dropped and (offset := offset_of(source, use)) is not None
    }
    for offset, (old, new) in sorted(edits.items(), reverse=True):
        text = text[:offset] + new + text[offset + len(old) :]
    if not dropped:
        return text
    edited, places = source_of(text), {(one.name, one.line) for one in dropped}
    names = (node for node in ast.walk(edited.tree) if isinstance(node, ast.alias))
    removals = Removals(imported={name for name in names if (name.name, name.lineno) in places})
    for display in export_lists(edited):
        if gone := {
            one.name for one in dropped if one.role == "text" and spells(display, one.name)
        }:
            removals.strings[display] = gone
    return remove(text, edited.tree, removals)
