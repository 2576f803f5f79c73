"""Edits as a patch that `git apply` takes. It is made of bytes, so every encoding survives."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any, Protocol

from migrate.findings import FileDiff

_REGULAR = "100644"
_MANY_LINES = 3000


class ChangedFile(Protocol):
    """One file before and after; `None` where it is absent."""

    @property
    def path(self) -> str: ...
    @property
    def before(self) -> bytes | None: ...
    @property
    def after(self) -> bytes | None: ...
    @property
    def moved_from(self) -> str | None: ...


def as_patch(
    changes: Iterable[ChangedFile], modes: Mapping[str, str], *, prefix: str = ""
) -> bytes:
    """`modes` are git's, by path. `prefix` leads from the repository's top, as git wants it."""
    edits = {change.path: change for change in changes if change.before != change.after}
    moves: dict[str, ChangedFile] = {}
    for change in list(edits.values()):
        source = edits.get(change.moved_from or "")
        if source and source.after is None and change.before is None:
            moves[change.path] = edits.pop(source.path)
    diffs = []
    for path, new in sorted(edits.items()):
        old, mode = moves.get(path, new), modes.get(new.moved_from or path, _REGULAR)
        old_mode, new_mode = (None if data is None else mode for data in (old.before, new.after))
        diffs.append(FileDiff(old.path, path, old.before, new.after, old_mode, new_mode))
    return joined(diffs, prefix=prefix)


def joined(diffs: Iterable[FileDiff], *, prefix: str = "") -> bytes:
    return b"".join(line for diff in diffs for line in _file_lines(diff, prefix))


def _file_lines(diff: FileDiff, prefix: str) -> Iterator[bytes]:
    source, target = prefix + diff.old_path, prefix + diff.path
    names = [_quoted(f"a/{source}"), _quoted(f"b/{target}")]
    yield b"diff --git %s %s\n" % tuple(names)
    if diff.old_mode is None:
        names[0] = b"/dev/null"
        yield f"new file mode {diff.mode}\n".encode()
    elif diff.mode is None:
        names[1] = b"/dev/null"
        yield f"deleted file mode {diff.old_mode}\n".encode()
    else:
        if diff.old_mode != diff.mode:
            yield f"old mode {diff.old_mode}\nnew mode {diff.mode}\n".encode()
        if source != target:
            yield b"rename from %s\nrename to %s\n" % (_quoted(source), _quoted(target))
    if diff.is_binary:
        yield b"Binary files %s and %s differ\n" % tuple(names)
    elif (diff.before or b"") != (diff.after or b""):
        yield b"--- %s\n+++ %s\n" % tuple(name + b"\t" * (b" " in name) for name in names)
        yield from _hunks(
            *(io.BytesIO(data or b"").readlines() for data in (diff.before, diff.after))
        )


def _hunks(before: list[bytes], after: list[bytes]) -> Iterator[bytes]:
    in_place = len(before) == len(after) > _MANY_LINES
    matcher = _LineForLine(before, after) if in_place else SequenceMatcher(None, before, after)
    for steps in matcher.get_grouped_opcodes(3):
        first, last = steps[0], steps[-1]
        yield b"@@ -%s +%s @@\n" % (_span(first[1], last[2]), _span(first[3], last[4]))
        for kind, start, end, new_start, new_end in steps:
            yield from _marked(b" " if kind == "equal" else b"-", before[start:end])
            if kind != "equal":
                yield from _marked(b"+", after[new_start:new_end])


class _LineForLine(SequenceMatcher[bytes]):
    """difflib is quadratic on a long file with many edits, and a rename moves no line."""

    def __init__(self, before: list[bytes], after: list[bytes]) -> None:
        super().__init__(None, [], [])
        self._same = [old == new for old, new in zip(before, after, strict=True)]

    def get_opcodes(self) -> list[Any]:
        steps, start = [], 0
        for same, run in groupby(self._same):
            end = start + len(list(run))
            steps.append(("equal" if same else "replace", start, end, start, end))
            start = end
        return steps


def _marked(sign: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield sign + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n")


def _span(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + (end > start), end - start)


def _quoted(path: str) -> bytes:
    raw = os.fsencode(path)
    escaped = re.sub(rb'["\\\x00-\x1f\x7f]', lambda found: b"\\%03o" % found[0][0], raw)
    return raw if escaped == raw else b'"%s"' % escaped
