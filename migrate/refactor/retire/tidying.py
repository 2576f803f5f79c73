"""What pruning leaves that a person would not: blocks of `pass`, and names that nothing reads."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from codemods.remove import Removals, remove
from codemods.remove_lines import Definition
from migrate.index.facts import Binding
from migrate.index.file import File
from migrate.refactor.prune.members.deletions import holding, start_of
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.retire.units import Unit, Units
from migrate.references.model import Model
from migrate.syntax.parse import parse
from migrate.workspace.changes import FileChange


def new_lines(old: bytes, new: bytes) -> set[int]:
    """The lines of a file that its earlier version lacks, indentation aside."""
    before, after = ([row.strip() for row in data.splitlines()] for data in (old, new))
    blocks = SequenceMatcher(None, before, after).get_opcodes()
    return {
        n + 1 for kind, _, _, first, end in blocks if kind != "equal" for n in range(first, end)
    }


def tidied(
    before: Model, folds: Sequence[FileChange], changes: Sequence[FileChange]
) -> tuple[Model, list[FileChange]]:
    """The model after `changes`, which are the folds and the pruning, and more edits to it."""
    after = Model(replace(before.project, tree=before.tree.with_changes(changes)), like=before)
    units, folded = Units(Code(after)), {change.path: change.after for change in folds}
    for change in changes:
        if not _is_module(change) or after.files.get(change.path) is None:
            continue
        old, new = folded.get(change.path) or change.before or b"", change.after or b""
        if new.count(b"pass") > old.count(b"pass"):
            _drop_pass(units[change.path], new_lines(old, new))
        for scope, name, bindings in _newly_unread(
            before.files[change.path], after.files[change.path]
        ):
            for binding in bindings if scope else ():
                _unbind(units[change.path], scope, name, binding)
    return after, units.changes()


def with_imports_marked(before: Model, after: Model, change: FileChange) -> FileChange:
    """An import that lost its last use, and that other code may need, is marked for linters."""
    file = after.files.get(change.path) if _is_module(change) else None
    if file is None or "__init__." in file.path:
        return change
    unread = _newly_unread(before.files[file.path], file)
    entries = [
        file.facts.imports[b.value] for _, _, some in unread for b in some if b.kind == "import"
    ]
    places = [
        e.at
        for e in entries
        if e.alias != (e.name or e.module) and e.bound not in (file.exports or ())
    ]
    if not places:
        return change
    source = after.files.source(file.path)
    tree = parse(source.code)
    names = {node for at in places for node in holding(tree, at) if isinstance(node, ast.alias)}
    return replace(
        change, after=source.text.encode(remove(source.code, tree, Removals(marked=names)))
    )


def _is_module(change: FileChange) -> bool:
    return bool(change.before and change.after) and not change.path.endswith((".pyi", ".ipynb"))


def _newly_unread(old: File, new: File) -> Iterator[tuple[int, str, list[Binding]]]:
    scopes: dict[tuple[str, ...], list[int]] = {}
    for number, scope in enumerate(old.scopes):
        if scope.kind in ("module", "function"):
            scopes.setdefault(old.owner(number), []).append(number)
    for number, scope in enumerate(new.scopes):
        for name, bindings in (
            scope.bindings.items() if scope.kind in ("module", "function") else ()
        ):
            if len(new.facts.names.get(name, ())) < len(old.facts.names.get(name, ())):
                was_read = any(old.reads(name, one) for one in scopes.get(new.owner(number), ()))
                if was_read and not new.reads(name, number):
                    yield number, name, bindings


def _drop_pass(unit: Unit, lines: set[int]) -> None:
    for node in ast.walk(unit.tree):
        if isinstance(node, ast.Pass) and node.lineno in lines:
            if not isinstance(unit.parent(node), Definition):
                unit.folding.removed.add(node)


def _unbind(unit: Unit, scope: int, name: str, binding: Binding) -> None:
    """Pruning keeps a local whose statement does more, or whose value it may keep alive."""
    file, target = unit.file, unit.node(binding.at)
    words = ("locals", "vars", "eval", "exec")
    if binding.kind != "assign" or any(
        file.inside(scope, file.facts.names.get(w, [])) for w in words
    ):
        return
    user = unit.parent(target) if target else None
    is_free = not file.inside(scope, file.facts.names.get("_", []))  # it may translate messages
    if target is None:
        handlers = (
            one for one in holding(unit.tree, binding.at) if isinstance(one, ast.ExceptHandler)
        )
        unit.folding.unbound.update(
            h for h in handlers if h.name == name and binding.at < start_of(h.body[0])
        )
    elif isinstance(user, ast.NamedExpr | ast.withitem):
        unit.folding.unbound.add(target)
    elif (isinstance(user, ast.Tuple | ast.List) and is_free) or (
        isinstance(user, ast.Assign | ast.AnnAssign) and is_free and not name.startswith("_")
    ):
        unit.folding.ignored.add(target)
