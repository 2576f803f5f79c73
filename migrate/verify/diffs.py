"""A few lines that show what is left over, with the renames taken out."""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from textwrap import dedent

from migrate.verify.align.statements import StatementNode
from migrate.verify.rename_map import RenameMap

_MAX_LINES = 12
_MAX_WIDTH = 200
_LINE_END = re.compile(r"\r\n?|\n")


def statement_diff(
    old: StatementNode | None, new: StatementNode | None, rename_map: RenameMap
) -> tuple[int, str]:
    """The first line that differs, counted from the new statement's, and the diff."""
    is_whole = not (old and new)
    before, after = (_lines(s, is_whole) if s else "" for s in (old, new))
    line, diff = text_diff(before, after, rename_map)
    return max(line - 1, 0), diff


def text_diff(old: str, new: str, rename_map: RenameMap) -> tuple[int, str]:
    """The first line of the new text that differs, and the diff."""
    after = _LINE_END.split(new) if new else []
    present = set(after)
    before = [s if s in present else rename_map.applied(s) for s in _LINE_END.split(old) if old]
    if before == after:  # the renaming itself is what is wrong
        before = _LINE_END.split(old)
    lines, first = [], 0
    for group in SequenceMatcher(None, before, after).get_grouped_opcodes(1):
        for tag, start, end, new_start, new_end in group:
            if tag == "equal":
                lines += [f" {line}" for line in after[new_start:new_end]]
            else:
                first = first or min(new_start + 1, len(after))
                lines += [f"-{line}" for line in before[start:end]]
                lines += [f"+{line}" for line in after[new_start:new_end]]
    shown = [line[:_MAX_WIDTH] for line in lines[:_MAX_LINES]]
    if len(lines) > _MAX_LINES:
        shown.append(f" ... and {len(lines) - _MAX_LINES} more lines")
    return first, "\n".join(shown)


def _lines(statement: StatementNode, is_whole: bool) -> str:
    start, end = statement.span if is_whole else statement.header
    code = statement.file.code
    before = code[max(code.rfind("\n", 0, start), code.rfind("\r", 0, start)) + 1 : start]
    return dedent((before if before.isspace() else "") + code[start:end].rstrip())
