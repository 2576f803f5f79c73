"""Comments, docstrings and documents that still name what was removed."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator

from migrate.findings import Finding, Place
from migrate.index.symbols import Symbol
from migrate.refactor.prune.liveness import Liveness
from migrate.syntax.lexer import scan
from migrate.workspace.changes import FileChange
from migrate.workspace.text import decode

_DISTINCTIVE = re.compile(r"[^_]_+[^_]|[a-z][A-Z]|^_")  # no word of ordinary prose


def left_mentions(
    liveness: Liveness, removed: Iterable[Symbol], changes: list[FileChange]
) -> Iterator[Finding]:
    """Their lines are those of the files after the removal."""
    model, gone = liveness.model, set(removed)
    documents = liveness.graph.documents
    after = model.tree.with_changes(changes)
    wanted: defaultdict[str, list[tuple[Symbol, str]]] = defaultdict(list)
    for symbol in sorted(gone):
        name, python = symbol.name, model.search.files_containing(symbol.name)
        is_unique = not _has_namesake(liveness, name, gone)
        owner = re.split(r"[.:]", model.describe(symbol))[-2:][0]
        word = re.escape(name)
        qualified = rf"\b{re.escape(owner)}[.:]{word}\b"
        as_code = rf"`(?:[\w.~]*[.~])?{word}\b|\b{word}\("
        plain = rf"{word}(?<!\w{word})\b" if _DISTINCTIVE.search(name) else as_code
        paths = {*python, *documents.holding(name)}
        for path in paths if is_unique else [symbol.path]:
            wanted[path].append((symbol, plain))
        if not is_unique or plain is as_code:
            for path in paths & {*model.search.files_containing(owner), *documents.holding(owner)}:
                wanted[path].append((symbol, qualified))
    for path, patterns in sorted(wanted.items()):
        if path not in after or after.is_oversized(path):
            continue
        is_code = path.endswith((".py", ".pyi", ".pyw"))
        text = decode(after.read(path), python=is_code).text
        hits = [
            (s, m.end() - 1)
            for s, pattern in patterns
            if s.name in text
            for m in re.finditer(pattern, text, re.ASCII)
        ]
        if hits and is_code:
            layout = scan(text)
            spans = sorted([*layout.comments, *layout.strings])
            hits = [
                (s, at)
                for s, at in hits
                if (n := bisect_right(spans, (at, len(text)))) and at < spans[n - 1][1]
            ]
        for symbol, line in dict.fromkeys((s, text.count("\n", 0, at) + 1) for s, at in hits):
            message = f"still names `{model.describe(symbol).rpartition(':')[2]}`."
            yield Finding(
                "warning", "still-named", Place(path, line), message, "Reword or delete these."
            )


def _has_namesake(liveness: Liveness, name: str, gone: set[Symbol]) -> bool:
    model = liveness.model
    for file in model.in_batches(model.search.files_containing(name)):
        is_global = any(b.kind != "import" for b in file.scopes[0].bindings.get(name, ()))
        scopes = [scope for scope in file.classes if file.has_member(scope, name)] + [0] * is_global
        if any(Symbol(file.path, scope, name) not in gone for scope in scopes):
            return True
    return False
