"""A name for each left-over finding, which changes when the code that it is about does."""

from __future__ import annotations

import ast
import base64
import hashlib
import re
from collections import Counter

from migrate.findings import Finding
from migrate.verify.align.skeletons import BLOCKS
from migrate.verify.align.statements import StatementNode

# 60 bits, so that no author can search for other code with an accepted id.
_LENGTH = 12
_LINE_NUMBER = re.compile(r"(?<=\w):\d+")


class Ids:
    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def of(self, finding: Finding, *code: object) -> str:
        """Findings that are alike in all but their lines are told apart by their order."""
        message = _LINE_NUMBER.sub("", finding.message)
        subject = ascii((finding.rule, finding.place.path, message, code))
        self._seen[subject] += 1
        digest = hashlib.sha256(f"{self._seen[subject]} {subject}".encode()).digest()
        return base64.b32encode(digest).decode().lower()[:_LENGTH]


def meaning(statement: StatementNode | None, *, header: bool) -> tuple[str, ...]:
    """A statement and where it runs, with no layout, comments or line numbers."""
    if statement is None:
        return ()
    found = [_header(statement) if header else ast.dump(statement.node)]
    around: StatementNode | None = statement
    while around:
        if not around.name or around.block.is_local or not around.block.is_scope:
            before = around.block.statements[: around.position]
            found += (around.block.part, *map(_header, before[-1:]))
        if around := around.block.parent:
            found.append(around.name or _header(around))
    return tuple(found)


def _header(statement: StatementNode) -> str:
    def shown(value: object) -> object:
        if isinstance(value, list):
            return [shown(item) for item in value]
        return ast.dump(value) if isinstance(value, ast.AST) else value

    fields = [shown(v) for name, v in ast.iter_fields(statement.node) if name not in BLOCKS]
    return ascii((type(statement.node).__name__, fields))
