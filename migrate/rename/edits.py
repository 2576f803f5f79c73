"""From chosen mentions to the bytes of each file."""

from __future__ import annotations

import importlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from migrate.analysis.model import Model
from migrate.analysis.modules import stem_of
from migrate.analysis.symbols import MODULE_ITSELF, Symbol
from migrate.errors import RefusedError
from migrate.rename.mentions import Document, Mention
from migrate.workspace.changes import FileChange
from migrate.workspace.parallel import parallel_map

_PARALLEL_LINES = 300

Splice = tuple[int, int, str]  # start, end, and the text to stand there


class _Line(NamedTuple):
    """A logical line in which identifiers change. Its comments and strings are changed already."""

    code: str
    wanted: tuple[tuple[tuple[str, int], str], ...]
    expected: str


class _Rewrite:
    def __init__(self, document: Document, chosen: list[tuple[Mention, str]]) -> None:
        self.text: list[Splice] = []  # edits outside any line that goes to libcst
        self.lines: dict[tuple[int, int], _Line] = {}
        # A notebook's code stands inside JSON strings, where libcst cannot reach it.
        is_plain = not document.path.endswith(".ipynb")
        spans = {
            document.layout.line_at(m.offset) for m, _ in chosen if is_plain and m.where == "code"
        }
        inside = defaultdict(list)
        for mention, new in chosen:
            span = document.layout.line_at(mention.offset) if spans else (0, 0)
            if span in spans and span[0] <= mention.offset < span[1]:
                inside[span].append((mention, new))
            else:
                self.text.append((mention.offset, mention.offset + len(mention.name), new))
        for (start, end), found in inside.items():
            code = document.text.text[start:end]
            splices = {
                m: (m.offset - start, m.offset - start + len(m.name), new) for m, new in found
            }
            in_text = [splice for mention, splice in splices.items() if mention.where != "code"]
            wanted = _ordinals(document, start, {m.offset: new for m, new in found})
            self.lines[start, end] = _Line(
                _apply(code, in_text), tuple(wanted.items()), _apply(code, splices.values())
            )


def file_changes(
    model: Model, edits: Mapping[Document, list[tuple[Mention, str]]], moves: Mapping[str, str]
) -> list[FileChange]:
    rewritten = {document: _Rewrite(document, chosen) for document, chosen in edits.items()}
    lines = list({line for rewrite in rewritten.values() for line in rewrite.lines.values()})
    if lines:
        importlib.import_module("codemods.rename")  # once, before the workers fork
    results = parallel_map(_renamed, lines, worthwhile=len(lines) > _PARALLEL_LINES)
    after = dict(zip(lines, results, strict=True))
    changes = {}
    for document, rewrite in rewritten.items():
        renamed = [(*span, after[line]) for span, line in rewrite.lines.items()]
        changes[document.path] = document.text.encode(
            _apply(document.text.text, rewrite.text + renamed)
        )
    return list(_with_moves(model, changes, moves))


def module_moves(model: Model, renames: Mapping[Symbol, str]) -> dict[str, str]:
    """The new path of each file of a renamed module or package."""
    moves = {}
    for symbol, new in renames.items():
        if symbol.scope == MODULE_ITSELF:
            stem = stem_of(symbol.path)
            moved = stem.removesuffix(symbol.name) + new
            is_package = symbol.path not in (f"{stem}.py", f"{stem}.pyi", f"{stem}.pyw")
            for path in model.tree.paths:
                if path.startswith(f"{stem}/") if is_package else path != stem_of(path) == stem:
                    moves[path] = moved + path.removeprefix(stem)
    return moves


def _with_moves(
    model: Model, changes: dict[str, bytes], moves: Mapping[str, str]
) -> Iterator[FileChange]:
    for path in sorted({*changes, *moves}):
        before = model.tree.read(path)
        if path in moves:
            yield FileChange(path, before, None)
            yield FileChange(moves[path], None, changes.get(path, before), moved_from=path)
        else:
            yield FileChange(path, before, changes[path])


def _ordinals(document: Document, start: int, chosen: dict[int, str]) -> dict[tuple[str, int], str]:
    """Each name to change as its spelling and its count among the line's identifiers."""
    last, wanted = max(chosen), {}
    seen: Counter[str] = Counter()
    for mention in document.mentions:
        if start <= mention.offset <= last and mention.where == "code":
            if mention.offset in chosen:
                wanted[mention.name, seen[mention.name]] = chosen[mention.offset]
            seen[mention.name] += 1
    return wanted


def _renamed(line: _Line) -> str:
    from codemods.rename import rename_in_line

    renamed = rename_in_line(line.code, dict(line.wanted))
    if renamed is None or len(renamed) != len(line.expected):
        return line.expected  # libcst cannot take the line, or drops odd white space from it
    if renamed != line.expected:
        raise RefusedError(f"libcst and the analysis disagree on the names in: {line.code}")
    return renamed


def _apply(text: str, splices: Iterable[Splice]) -> str:
    pieces, done = [], 0
    for start, end, new in sorted(splices):
        pieces += [text[done:start], new]
        done = end
    return "".join([*pieces, text[done:]])
