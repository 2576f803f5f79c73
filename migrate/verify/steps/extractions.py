"""The step that takes extractions out of the head, and makes inlinings in the base.

A function that has gained or lost a call gets the other side's statements in its place, if both
have one normal form. The other checks then judge the result.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from codemods.remove import Removals, remove
from migrate.index.search import word_pattern
from migrate.verify.align.statements import ParsedFile, StatementNode
from migrate.verify.change import Change
from migrate.verify.comparison import Comparison, Options
from migrate.verify.extraction import versions
from migrate.verify.extraction.definitions import without_unreached
from migrate.verify.extraction.helpers import Caller
from migrate.verify.extraction.stack import StackReaders
from migrate.verify.extraction.variables import UnprovenError
from migrate.verify.rename_map import RenameMap
from migrate.verify.side import Side
from migrate.verify.steps.step import Step
from migrate.workspace.changes import FileChange
from migrate.workspace.tree import Tree


@dataclass(frozen=True)
class _Flattened:
    """A function, and the lines that do the same without its calls of helpers."""

    caller: StatementNode
    body: list[str]
    helpers: Sequence[StatementNode]
    borrowed: Mapping[str, ParsedFile]  # the globals that these lines take from other modules


def extractions(comparison: Comparison, change: Change, options: Options) -> Step | None:
    paths = [(old.path, new.path) for old, new in change.counterpart.items() if _is_plain(old, new)]
    if not paths or not (
        change.alignment.altered or change.alignment.added or change.alignment.removed
    ):
        return None
    base = _side(change.base, comparison.base.tree, comparison.origin.paths)
    head = _side(change.head, comparison.head, comparison.origin.paths)
    renames = change.rename_map
    inlined = list(_flattened(base, head, paths, _inverse(renames)))
    extracted = list(_flattened(head, base, [(new, old) for old, new in paths], renames))
    taken = {one.caller.file.path + one.caller.qualified_name for one in inlined}
    extracted = [e for e in extracted if e.caller.file.path + e.caller.qualified_name not in taken]
    if not inlined and not extracted:
        return None
    rows = {
        "extracted": _rows(head, extracted, "from"),
        "inlined": _rows(base, inlined, "into"),
    }
    summary = [
        f"{how} {row['symbol']} {word} {', '.join(row[word])}"
        for how, word in (("extracted", "from"), ("inlined", "into"))
        for row in rows[how]
    ]
    made = without_unreached(base, _edits(base, inlined), _own(inlined, head), are_new=False)
    undone = without_unreached(head, _edits(head, extracted), _own(extracted, base), are_new=True)
    return Step(summary, base=made, head=undone, data=rows)


def _inverse(renames: RenameMap) -> RenameMap:
    back = RenameMap()
    for old, news in renames.names.items():
        for new in news:
            back.add(new, old)
    return back


def _is_plain(old: ParsedFile, new: ParsedFile) -> bool:
    return old is not new and all(file.code == file.source.text.text for file in (old, new))


def _side(side: Side, tree: Tree, paths: Sequence[str]) -> Side:
    """The first comparison has taken the aliases out of its trees."""
    python = (path for path in paths if path.endswith(".py") and path in tree)
    is_same = all(path in side.tree and side.tree.read(path) == tree.read(path) for path in python)
    return side if is_same else side.with_tree(tree)


def _rows(side: Side, found: Sequence[_Flattened], word: str) -> list[dict[str, list[str] | str]]:
    callers: defaultdict[StatementNode, dict[str, None]] = defaultdict(dict)
    for one in found:
        for helper in one.helpers:
            callers[helper][side.describe(one.caller)] = None
    return [{"symbol": side.describe(helper), word: [*names]} for helper, names in callers.items()]


def _flattened(
    side: Side, other: Side, paths: Sequence[tuple[str, str]], renames: RenameMap
) -> Iterator[_Flattened]:
    """`renames` lead from the other side's names to this one's."""
    readers = StackReaders(side)
    for path, other_path in paths:
        ours = versions.functions_of(side.file(path))
        theirs = versions.functions_of(other.file(other_path))
        theirs = {
            (renames.applied(name), rank): one for (name, rank), one in theirs.items()
        } | theirs
        done: list[StatementNode] = []
        for key, calling in reversed(ours.items()):  # inner functions first
            flat = theirs.get(key)
            if (
                flat is None
                or flat.text == calling.text
                or any(one in calling.walk() for one in done)
            ):
                continue
            if names := set(versions.calls_of(calling) - versions.calls_of(flat)):
                with suppress(UnprovenError, RecursionError):
                    yield _proven(side, other, readers, calling, flat, names, renames)
                    done.append(calling)


def _proven(
    side: Side,
    other: Side,
    readers: StackReaders,
    calling: StatementNode,
    flat: StatementNode,
    names: set[str],
    renames: RenameMap,
) -> _Flattened:
    flat_calls = versions.calls_of(flat)
    respelled = {renames.applied(name) for name in flat_calls} - flat_calls.keys()

    def is_helper(function: StatementNode) -> bool:
        name = function.name or ""
        if _is_only_here(function, other):
            return name not in respelled and (name in names or name not in flat_calls)
        # Outside code may override a method that it knows.
        is_closed = name.startswith("_") or not function.block.owner
        return name in names and is_closed and _looks_copied(function, flat, renames)

    caller = Caller(side, calling, readers, is_helper)
    expected = caller.flattened(calling.node)
    helpers = list(dict.fromkeys(caller.inlined))
    called = {helper.name or "" for helper in helpers} | names
    for body in versions.flat_bodies(calling, flat, called, renames) if helpers else ():
        with suppress(UnprovenError):
            if (node := versions.with_body(calling, body)) and expected.is_same(
                caller.flattened(node)
            ):
                text = "".join(body)
                borrowed = caller.constants.borrowed.items()
                needed = {name: file for name, file in borrowed if word_pattern(name).search(text)}
                return _Flattened(calling, body, helpers, needed)
    raise UnprovenError


def _looks_copied(helper: StatementNode, flat: StatementNode, renames: RenameMap) -> bool:
    """A quick test, since most new calls of an old function are simply new."""
    return versions.calls_of(helper).keys() <= set(map(renames.applied, versions.calls_of(flat)))


def _own(found: Sequence[_Flattened], other: Side) -> list[StatementNode]:
    """The helpers that the other side lacks."""
    helpers = dict.fromkeys(helper for one in found for helper in one.helpers)
    return [helper for helper in helpers if _is_only_here(helper, other)]


def _is_only_here(function: StatementNode, other: Side) -> bool:
    functions = versions.functions_of(other.file(function.file.path))
    return (function.qualified_name, 0) not in functions


def _edits(side: Side, found: Sequence[_Flattened]) -> list[FileChange]:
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


def _with_imports(side: Side, file: ParsedFile, found: Sequence[_Flattened]) -> str:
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
