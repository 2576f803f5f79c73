"""Lines of the base, ready to stand in the head: renamed, and indented as their place is."""

from __future__ import annotations

from migrate.index.facts import column_of, line_of
from migrate.verify.align.statements import ParsedFile
from migrate.verify.checks.names.renames import Replay
from migrate.verify.residual.edits import indent_of, lines_of, split_lines


def old_text(
    file: ParsedFile, rows: range, replay: Replay | None, shift: tuple[str, str] = ("", "")
) -> str:
    """`shift` is the indentation that it had, and the one that it gets."""
    text = "".join(lines_of(file)[rows.start : rows.stop])
    start = file.source.offset(rows.start + 1, 0) if text else 0
    for at, old, new in (
        sorted(set(replay.sites.get(file.path, ())), reverse=True) if replay else ()
    ):
        if line_of(at) - 1 in rows:
            offset = file.source.offset(line_of(at), column_of(at)) - start
            if text.startswith(old, offset):
                text = text[:offset] + new + text[offset + len(old) :]
    was, now = shift
    if was == now:
        return text

    def shifted(row: int, line: str) -> str:
        is_text = file.layout.kind_at(file.source.offset(row + 1, 0)) == "string"
        is_fixed = is_text or line.isspace() or not indent_of(line).startswith(was)
        return line if is_fixed else now + line[len(was) :]

    return "".join(map(shifted, rows, split_lines(text)))
