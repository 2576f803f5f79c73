"""The two versions of a function, and the texts that lie between them."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from migrate.index.search import word_pattern
from migrate.syntax.parse import ParseFailure, parse
from migrate.verify.align.skeletons import FUNCTIONS
from migrate.verify.align.statements import ParsedFile, StatementNode
from migrate.verify.extraction.variables import Function, UnprovenError, last_name, walk
from migrate.verify.rename_map import RenameMap


def functions_of(file: ParsedFile | None) -> dict[tuple[str, int], StatementNode]:
    """By qualified name, and by rank among those that share it, as a property's parts do."""
    found: dict[tuple[str, int], StatementNode] = {}
    seen: Counter[str] = Counter()
    for block in file.body.walk() if file else ():
        for one in (one for one in block.statements if isinstance(one.node, FUNCTIONS)):
            found[one.qualified_name, seen[one.qualified_name]] = one
            seen[one.qualified_name] += 1
    return found


def calls_of(function: StatementNode) -> Counter[str]:
    return Counter(last_name(n) for n in walk(function.node.body) if isinstance(n, ast.Call))


def lines_of(file: ParsedFile) -> list[str]:
    """Only what Python takes for the end of a line ends one."""
    return [line.decode(errors="surrogatepass") for line in _raw(file).splitlines(keepends=True)]


def _raw(file: ParsedFile) -> bytes:
    return file.code.encode(errors="surrogatepass")


def body_rows(function: StatementNode) -> slice:
    """The lines below the header and the docstring, from 0."""
    node, lines = function.node, lines_of(function.file)
    body = node.body[ast.get_docstring(node, clean=False) is not None :]
    if not body or lines[body[0].lineno - 1].encode()[: body[0].col_offset].strip():
        raise UnprovenError
    first = min(part.lineno for part in (body[0], *getattr(body[0], "decorator_list", ())))
    return slice(first - 1, node.end_lineno)


def first_row(statement: StatementNode) -> int:
    return statement.file.source.position(statement.span[0])[0] - 1


def with_body(function: StatementNode, body: Sequence[str]) -> Function | None:
    """The function with other statements, if they parse there."""
    lines, node = lines_of(function.file), function.node
    text = "".join((*lines[first_row(function) : body_rows(function).start], *body))
    try:
        statements = parse("if 1:\n" * bool(node.col_offset) + text).body
    except ParseFailure:
        return None
    if node.col_offset and len(statements) == 1:
        statements = getattr(statements[0], "body", [])
    return statements[0] if len(statements) == 1 and isinstance(statements[0], FUNCTIONS) else None


def flat_bodies(
    calling: StatementNode, flat: StatementNode, names: set[str], renames: RenameMap
) -> Iterator[list[str]]:
    """The body that calls helpers, with the other version's lines in the place of those calls.

    Other edits of the function stay if they can, so that they are judged by themselves.
    """
    ours, theirs = (lines_of(one.file)[body_rows(one)] for one in (calling, flat))
    theirs[-1] = theirs[-1].rstrip("\r\n") + ours[-1][len(ours[-1].rstrip("\r\n")) :]
    seen = [ours]
    for other in (theirs, list(map(renames.applied, theirs))):
        for body in (exchanged(ours, other, names)[0], other):
            if body not in seen:
                seen.append(body)
                yield body


def exchanged(
    calling: list[str], flat: list[str], names: set[str]
) -> tuple[list[str], list[str], list[str]]:
    """Each body with the other's lines where a name is called, and what that call replaces."""
    patterns = list(map(word_pattern, names))
    matcher = SequenceMatcher(lambda line: not line.strip(), calling, flat, autojunk=False)
    flattened, extracted, block = [], [], []
    for _, start, end, flat_start, flat_end in matcher.get_opcodes():
        ours, theirs = calling[start:end], flat[flat_start:flat_end]
        is_call = any(pattern.search(line) for line in ours for pattern in patterns)
        flattened += theirs if is_call else ours
        extracted += ours if is_call else theirs
        block += theirs * is_call
    return flattened, extracted, block
