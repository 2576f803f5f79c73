"""Extract a block in the base as the head does, but without the head's changes to it."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher

from migrate.verify.align.statements import ParsedFile, StatementNode
from migrate.verify.extraction import versions
from migrate.verify.extraction.flattening import edits_for, flattened, is_only_here, with_new_calls
from migrate.verify.extraction.variables import UnprovenError
from migrate.verify.rename_map import RenameMap
from migrate.verify.side import Side
from migrate.workspace.changes import FileChange

_LIKENESS = 0.5  # of the lines, below which the helper counts as new code


def extracted_in_base(
    base: Side, head: Side, paths: Sequence[str]
) -> tuple[list[FileChange], dict[str, list[str]]]:
    """The edits, and the caller of each helper. Each is proven by taking it back."""
    edits: dict[str, FileChange] = {}
    callers = {}
    now, pairs = base, [(path, path) for path in paths]
    for calling, _, names in list(with_new_calls(head, base, pairs, RenameMap())):
        path = calling.file.path
        functions = versions.functions_of(calling.file).values()
        helpers = [one for one in functions if one.name in names and is_only_here(one, now)]
        flat = versions.functions_of(now.file(path)).get((calling.qualified_name, 0))
        if len(helpers) != 1 or flat is None:
            continue
        with suppress(UnprovenError):
            for text in _texts(helpers[0], calling, flat):
                edit = FileChange(path, base.tree.read(path), flat.file.source.text.encode(text))
                if _undoes_to(after := now.with_tree(now.tree.with_changes([edit])), now, path):
                    now, edits[path] = after, edit
                    callers[head.describe(helpers[0])] = [head.describe(calling)]
                    break
    return list(edits.values()), callers


def _undoes_to(after: Side, before: Side, path: str) -> bool:
    found = list(flattened(after, before, [(path, path)], RenameMap()))
    match edits_for(after, before, found, are_new=True), before.file(path):
        case [FileChange(after=bytes(data)) as edit], ParsedFile(tree=tree) if edit.path == path:
            return ast.dump(ParsedFile(path, data).tree) == ast.dump(tree)
    return False


def _texts(helper: StatementNode, calling: StatementNode, flat: StatementNode) -> Iterator[str]:
    """The base's file, with the head's call and a helper that is made of the base's block."""
    theirs, lines = versions.lines_of(calling.file), versions.lines_of(flat.file)
    lines[-1] = lines[-1].rstrip("\r\n") + "\n"
    rows, own_rows = versions.body_rows(flat), versions.body_rows(helper)
    calls = theirs[versions.body_rows(calling)]
    _, body, block = versions.exchanged(calls, lines[rows], {helper.name or ""})
    block, own = [line for line in block if line.strip()], theirs[own_rows]
    old, new = ([line.strip() for line in some if line.strip()] for some in (block, own))
    if SequenceMatcher(None, old, new).ratio() < _LIKENESS:
        return
    neighbour = flat
    while neighbour.block.parent and not (helper.block.owner and neighbour.block.is_scope):
        neighbour = neighbour.block.parent
    is_above = helper.node.lineno < calling.node.lineno
    row = versions.first_row(neighbour) if is_above else neighbour.node.end_lineno
    row += 0 if is_above else len(body) - len(lines[rows])
    lines[rows] = body
    header = theirs[versions.first_row(helper) : own_rows.start]
    for statements in _bodies(
        helper, [_indent(own[0]) + _dedented(one, block[0]) for one in block]
    ):
        yield "".join((*lines[:row], *header, *statements, *lines[row:]))


def _bodies(helper: StatementNode, block: list[str]) -> Iterator[list[str]]:
    """The block with the helper's last `return`, with its own last value returned, or as it is."""
    last = helper.node.body[-1]
    if isinstance(last, ast.Return):
        indent = _indent(block[0])
        yield [*block, f"{indent}{helper.file.text(last)}\n"]
        node = versions.with_body(helper, block)
        if (
            node
            and isinstance(result := node.body[-1], ast.Assign | ast.AnnAssign)
            and result.value
        ):
            kept = len(block) - ((result.end_lineno or 0) - result.lineno + 1)
            yield [*block[:kept], f"{indent}return {ast.unparse(result.value)}\n"]
    yield block


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _dedented(line: str, first: str) -> str:
    return line.removeprefix(_indent(first))
