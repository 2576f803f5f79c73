"""From chosen mentions to the bytes of each file."""

from __future__ import annotations

import os
import posixpath
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import takewhile

from migrate.findings import Finding, Place
from migrate.index.symbols import MODULE_ITSELF, Symbol
from migrate.refactor.rename.editor import Editor, Line
from migrate.refactor.rename.mentions import Document, Mention, Splice, spliced
from migrate.references.model import Model
from migrate.resolve.modules import stem_of
from migrate.workspace.changes import FileChange
from migrate.workspace.unseen import carried_along

_MANY_LINES = 300  # fewer are rewritten while the checks run; more wait for them, and use all cores


class _Rewrite:
    def __init__(self, document: Document, chosen: list[tuple[Mention, str]]) -> None:
        self.text: list[Splice] = []  # edits outside any line that goes to libcst
        self.lines: dict[tuple[int, int], Line] = {}
        # A notebook's code stands inside JSON strings, where libcst cannot reach it.
        is_plain = not document.path.endswith(".ipynb")
        in_code = [m for m, _ in chosen if is_plain and m.where == "code"]
        spans = sorted(set(map(document.logical_line, in_code)))
        inside = defaultdict(list)
        for mention, new in chosen:
            number = bisect_right(spans, mention.offset, key=lambda span: span[0]) - 1
            if number >= 0 and mention.offset < spans[number][1]:
                inside[spans[number]].append((mention, new))
            else:
                self.text.append((mention.offset, mention.end, new))
        for (start, end), found in inside.items():
            code = document.text.text[start:end]
            splices = {m: (m.offset - start, m.end - start, new) for m, new in found}
            in_text = [splice for mention, splice in splices.items() if mention.where != "code"]
            wanted = _ordinals(document, start, {m.offset: new for m, new in found})
            self.lines[start, end] = Line(
                spliced(code, in_text), tuple(wanted.items()), spliced(code, splices.values())
            )


class Edits:
    def __init__(self, edits: Mapping[Document, list[tuple[Mention, str]]], editor: Editor) -> None:
        self._editor = editor
        self._rewrites = {document: _Rewrite(document, some) for document, some in edits.items()}
        self._lines = list({line for r in self._rewrites.values() for line in r.lines.values()})
        if len(self._lines) < _MANY_LINES:
            editor.send(self._lines)

    def file_changes(self, model: Model, moves: Mapping[str, str]) -> list[FileChange]:
        self._editor.send(self._lines)
        after = dict(zip(self._lines, self._editor.result(), strict=True))
        changes = {}
        for document, rewrite in self._rewrites.items():
            renamed = [(*span, after[line]) for span, line in rewrite.lines.items()]
            text = spliced(document.text.text, rewrite.text + renamed)
            changes[document.path] = document.text.encode(text)
        return list(_with_moves(model, changes, moves))


def module_moves(model: Model, renames: Mapping[Symbol, str]) -> dict[str, str]:
    """The new path of each file of a renamed module or package."""
    moves = {}
    for symbol, new in renames.items():
        if symbol.scope == MODULE_ITSELF:
            for module in model.modules.portions(symbol.path):
                stem = stem_of(module)
                moved = stem.removesuffix(symbol.name) + new
                is_package = module not in (f"{stem}.py", f"{stem}.pyi", f"{stem}.pyw")
                for path in model.tree.paths:
                    if path.startswith(f"{stem}/") if is_package else path != stem_of(path) == stem:
                        moves[path] = moved + path.removeprefix(stem)
    return moves


def carried_moves(model: Model, moves: Mapping[str, str]) -> Iterator[FileChange]:
    """A package also takes the files that are out of view, and its links."""
    for old, new in sorted({(_parting(*move), _parting(*move[::-1])) for move in moves.items()}):
        yield from carried_along(model.tree, old, new)


def broken_links(model: Model, moves: Mapping[str, str]) -> Iterator[Finding]:
    """A link's text stays, so it may not spell the way to what moves."""
    tree, stems = model.tree, {_parting(old, new) for old, new in moves.items()}
    starts = tuple(f"{stem}/" for stem in stems)
    names = {posixpath.basename(stem) for stem in stems}
    for link in tree.links if moves else ():
        if link.startswith(starts) and names.isdisjoint(os.fsdecode(tree.read(link)).split("/")):
            continue
        if any(f"{step}/".startswith(starts) for step in tree.route(link)[1:]):
            message = "this symbolic link would no longer lead to the module"
            way_out = "Go ahead with --force, then make the link anew."
            yield Finding("error", "file-name", Place(link), message, way_out)


def _parting(old: str, new: str) -> str:
    """A path up to the file or folder whose name changes."""
    parts = old.split("/")
    same = takewhile(lambda pair: pair[0] == pair[1], zip(parts, new.split("/"), strict=True))
    return "/".join(parts[: len([*same]) + 1])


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
