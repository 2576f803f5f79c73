"""A function that calls helpers gets its other version's lines, if both have one normal form."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from codemods.remove import Removals, remove
from migrate.index.search import word_pattern
from migrate.verify.align.statements import ParsedFile, StatementNode
from migrate.verify.extraction import versions
from migrate.verify.extraction.definitions import without_unreached
from migrate.verify.extraction.helpers import Caller
from migrate.verify.extraction.stack import StackReaders
from migrate.verify.extraction.variables import UnprovenError, walk
from migrate.verify.rename_map import RenameMap
from migrate.verify.side import Side
from migrate.workspace.changes import FileChange


@dataclass(frozen=True)
class Flattened:
    """A function, and the lines that do the same without its calls of helpers."""

    caller: StatementNode
    body: list[str]
    helpers: Sequence[StatementNode]
    borrowed: Mapping[str, ParsedFile]  # the globals that these lines take from other modules


def flattened(
    side: Side, other: Side, paths: Sequence[tuple[str, str]], renames: RenameMap
) -> Iterator[Flattened]:
    """`renames` lead from the other side's names to this one's."""
    readers = StackReaders(side)
    done: list[StatementNode] = []
    for calling, flat, names in with_new_calls(side, other, paths, renames):
        if not any(one in calling.walk() for one in done):
            with suppress(UnprovenError, RecursionError):
                yield _proven(side, other, readers, calling, flat, names, renames)
                done.append(calling)


def with_new_calls(
    side: Side, other: Side, paths: Sequence[tuple[str, str]], renames: RenameMap
) -> Iterator[tuple[StatementNode, StatementNode, set[str]]]:
    """Each function with its other version, and the names that it calls more often than that.

    Inner functions come first.
    """
    for path, other_path in paths:
        theirs = versions.functions_of(other.file(other_path))
        renamed = {(renames.applied(name), rank): one for (name, rank), one in theirs.items()}
        for key, calling in reversed(versions.functions_of(side.file(path)).items()):
            flat = theirs.get(key) or renamed.get(key)
            if flat and flat.text != calling.text:
                if names := set(versions.calls_of(calling) - versions.calls_of(flat)):
                    yield calling, flat, names


def _proven(
    side: Side,
    other: Side,
    readers: StackReaders,
    calling: StatementNode,
    flat: StatementNode,
    names: set[str],
    renames: RenameMap,
) -> Flattened:
    flat_calls = versions.calls_of(flat)
    respelled = {renames.applied(name) for name in flat_calls} - flat_calls.keys()

    def is_helper(function: StatementNode) -> bool:
        name = function.name or ""
        if is_only_here(function, other):
            return name not in respelled and (name in names or name not in flat_calls)
        # Outside code may override a method that it knows.
        is_closed = name.startswith("_") or not function.block.owner
        return name in names and is_closed and _looks_copied(function, flat, renames)

    caller = Caller(side, calling, readers, is_helper)
    assigned = _assigned(calling) | set(map(renames.applied, _assigned(flat)))
    expected = caller.flattened(calling.node, assigned)
    helpers = list(dict.fromkeys(caller.inlined))
    called = {helper.name or "" for helper in helpers} | names
    for body in versions.flat_bodies(calling, flat, called, renames) if helpers else ():
        with suppress(UnprovenError):
            node = versions.with_body(calling, body)
            if node and expected.is_same(caller.flattened(node, assigned)):
                text = "".join(body)
                borrowed = caller.constants.borrowed.items()
                needed = {name: file for name, file in borrowed if word_pattern(name).search(text)}
                return Flattened(calling, body, helpers, needed)
    raise UnprovenError


def _assigned(function: StatementNode) -> set[str]:
    nodes = walk(function.node.body, into_scopes=False)
    return {n.id for n in nodes if isinstance(n, ast.Name) and not isinstance(n.ctx, ast.Load)}


def _looks_copied(helper: StatementNode, flat: StatementNode, renames: RenameMap) -> bool:
    """A quick test, since most new calls of an old function are simply new."""
    return versions.calls_of(helper).keys() <= set(map(renames.applied, versions.calls_of(flat)))


def edits_for(
    side: Side, other: Side, found: Sequence[Flattened], *, are_new: bool
) -> list[FileChange]:
    """They give the callers their flat lines, and remove the helpers that only those called."""
    return without_unreached(side, _with_bodies(side, found), _own(found, other), are_new=are_new)


def _own(found: Sequence[Flattened], other: Side) -> list[StatementNode]:
    """The helpers that the other side lacks."""
    helpers = dict.fromkeys(helper for one in found for helper in one.helpers)
    return [helper for helper in helpers if is_only_here(helper, other)]


def is_only_here(function: StatementNode, other: Side) -> bool:
    functions = versions.functions_of(other.file(function.file.path))
    return (function.qualified_name, 0) not in functions


def _with_bodies(side: Side, found: Sequence[Flattened]) -> list[FileChange]:
    edits = []
    for file in dict.fromkeys(one.caller.file for one in found):
        here = [one for one in found if one.caller.file is file]
        lines = versions.lines_of(file)
        for one in sorted(here, key=lambda one: one.caller.span, reverse=True):
            lines[versions.body_rows(one.caller)] = one.body
        text = _with_imports(side, _parsed(file, "".join(lines)), here)
        edits.append(
            FileChange(file.path, side.tree.read(file.path), file.source.text.encode(text))
        )
    return edits


def _parsed(like: ParsedFile, text: str) -> ParsedFile:
    return ParsedFile(like.path, like.source.text.encode(text))


def _with_imports(side: Side, file: ParsedFile, found: Sequence[Flattened]) -> str:
    """What the lines take from a helper's module is imported from there, in the helper's place."""
    foreign = {h for one in found for h in one.helpers if h.file.path != file.path}
    if not foreign:
        return file.code
    borrowed = {name: home for one in found for name, home in one.borrowed.items()}
    used = {node.id for node in ast.walk(file.tree) if isinstance(node, ast.Name)} | file.listed
    names = {helper.name for helper in foreign}
    going = [e for e in file.body.imports if e.alias.name in names and e.name not in used]
    lines = versions.lines_of(file)
    added = [
        f"from {side.modules.name(home.path)} import {name}\n"
        for name, home in sorted(borrowed.items())
    ]
    # Importing the module may have an effect, which is for the other checks to judge.
    homes = {h.file for h in foreign if any(e.alias.name == h.name for e in going)}
    added += sorted(
        f"import {side.modules.name(home.path)}\n" for home in homes - {*borrowed.values()}
    )
    anchors = going or file.body.imports[-1:]
    row = (anchors[0].node.end_lineno or 0) if anchors else 0
    lines[row:row] = added
    edited = _parsed(file, "".join(lines))
    gone = {str(entry) for entry in going}
    aliases = {entry.alias for entry in edited.body.imports if str(entry) in gone}
    return remove(edited.code, edited.tree, Removals(imported=aliases)) if aliases else edited.code
