"""Each alias that a change adds, moves or redirects must stand for what its old name meant."""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from migrate.findings import Finding, Place
from migrate.index.symbols import NO_CLASS, Symbol
from migrate.infer.values import Class
from migrate.refactor.aliases.find import (
    Alias,
)
from migrate.resolve.modules import stem_of
from migrate.resolve.referents import Referent
from migrate.verify.align.skeletons import FUNCTIONS, DottedName, dotted
from migrate.verify.change import Change
from migrate.verify.checks.annotations.changes import postpones_annotations
from migrate.verify.checks.annotations.evaluation import evaluation_fault
from migrate.verify.checks.names.renames import Rename
from migrate.verify.side import Side
from migrate.workspace.tree import Tree


@dataclass
class Deprecations:
    base: Tree  # without the aliases
    head: Tree
    written: Tree  # the head as its author wrote it
    added: list[Alias] = field(default_factory=list)
    expired: list[Alias] = field(default_factory=list)
    retargeted: list[tuple[Alias, Alias]] = field(default_factory=list)
    carried: list[tuple[Alias, Alias]] = field(default_factory=list)  # to another file
    findings: list[Finding] = field(default_factory=list)
    rewritten: list[str] = field(default_factory=list)  # the files that used an expired alias


def mark_aliased(change: Change, deprecations: Deprecations) -> None:
    """Note the renamed definitions that an import of the old name still reaches."""
    for alias in deprecations.added:
        if alias.spec.is_input:
            continue
        if alias.kind == "module" and not alias.own:
            continue  # a star copies names, so the project itself has to move on
        module = change.head.modules.name(alias.path)
        change.aliased_paths.add(alias.old if alias.kind == "module" else f"{module}.{alias.old}")
        if not alias.owner and (file := change.base.file(alias.path)):
            old = change.base.statements(change.base.referent_in(file.body, alias.old))
            change.aliased.update((s, alias) for s in old if s.file is file)


def check_aliases(
    change: Change, deprecations: Deprecations, renames: Sequence[Rename]
) -> Iterator[Finding]:
    """Each new alias must keep a name that this change renames, and lead to its new name."""
    for alias in deprecations.added:
        if not _stands_for_a_rename(change, alias, renames):
            message = f"the alias `{alias.old}` is new, but nothing here became `{alias.new}`"
            yield Finding("error", "alias", Place(alias.path, alias.line), message)
        elif fault := next(_handwritten_faults(change, alias, deprecations.written), ""):
            message = f"the alias `{alias.old}` {fault}"
            yield Finding("error", "alias", Place(alias.path, alias.line), message)
    for old, new in deprecations.carried:
        if not _is_on_moved_code(change, old, new):
            message = f"the alias `{old.old}` has left {old.path}, but what it stands on has not"
            yield Finding("error", "alias", Place(new.path, new.line), message)
    for old, new in deprecations.retargeted:
        if not _leads_to_the_same(change, old, new):
            message = f"the alias `{old.old}` led to `{old.new}`, and now leads to `{new.new}`"
            yield Finding("error", "alias", Place(new.path, new.line), message)


def _is_on_moved_code(change: Change, old: Alias, new: Alias) -> bool:
    (top, *rest), (new_top, *new_rest) = old.owner.split("."), new.owner.split(".")
    return rest == new_rest and any(
        (pair.old.file.path, pair.new.file.path) == (old.path, new.path)
        and (
            old.new in pair.old.text
            if old.spec.is_input
            else (pair.old.name, pair.new.name) == (top, new_top)
        )
        for pair in change.alignment.displaced
    )


def _leads_to_the_same(change: Change, old: Alias, new: Alias) -> bool:
    if old.spec.is_moved or new.spec.is_moved:
        before, after = _target(change.base, old), _target(change.head, new)
        return bool(before and after and change.is_same(before, after))
    return change.rename_map.explains(old.new, new.new) or (
        old.kind == "module" and change.relocations.explains(old.new, new.new)
    )


def _target(side: Side, alias: Alias) -> Referent | None:
    """What a module's old name leads to."""
    module, _, name = alias.new.rpartition(".")
    paths = side.modules.resolve(alias.path, module) if module else [alias.path]
    return side.member(paths[0], name) if len(paths) == 1 else None


def keeps(change: Change, alias: Alias, rename: Rename) -> bool:
    """Whether the alias is where users of the renamed definition will look for it."""
    if alias.spec.is_input:
        return False
    if not _has_names_of(alias, rename) or rename.symbol.scope == NO_CLASS:
        return _has_names_of(alias, rename)
    if not (alias.owner and rename.owner):
        return not (alias.owner or rename.owner)
    model, symbol = change.base.model, rename.symbol
    own = Class(model.files[symbol.path], symbol.scope)
    owners = [own]
    if own.body.kind == "class":
        owners += [*model.hierarchy.ancestry(own).classes, *model.hierarchy.subclasses(own)]
    places = ((one.file.path, ".".join(one.file.owner(one.scope))) for one in owners)
    return any(
        change.rename_map.explains(owner, alias.owner)
        and alias.path in (change.new_path(path), *change.destinations(path))
        for path, owner in places
    )


def _has_names_of(alias: Alias, rename: Rename) -> bool:
    is_same_sort = (alias.kind == "keyword") == (rename.kind == "parameter")
    return (is_same_sort or rename.kind == "field") and (alias.old, alias.new) == (
        rename.old,
        rename.new,
    )


def _stands_for_a_rename(change: Change, alias: Alias, renames: Sequence[Rename]) -> bool:
    base, head = change.base, change.head
    if alias.spec.is_input:
        file_was = base.file(alias.path)
        was_there = file_was and re.search(rf"[\"']{re.escape(alias.new)}[\"']", file_was.code)
        return not was_there and change.rename_map.explains(alias.old, alias.new)
    if alias.kind == "module":
        beside = posixpath.join(posixpath.dirname(alias.path), alias.new)
        return any(
            head.modules.name(new) == alias.new if alias.own else stem_of(new) == beside
            for old, new in change.moved_modules.items()
            if stem_of(old) == stem_of(alias.path)
        )
    if not alias.owner:
        path = next(
            (old for old, new in change.moved_modules.items() if new == alias.path), alias.path
        )
        before, after = base.member(path, alias.old), _target(head, alias)
        if not (before or after):  # a variable that only other code sets
            symbol = Symbol(path, 0, alias.old)
            return any((rename.symbol, rename.new) == (symbol, alias.new) for rename in renames)
        return bool(before and after and change.is_same(before, after))
    meant = [rename for rename in renames if _has_names_of(alias, rename)]
    if alias.spec.form == "attribute":
        return any(rename.symbol.scope == NO_CLASS for rename in meant)
    if any(
        change.new_path(rename.symbol.path) == alias.path
        and change.rename_map.explains(".".join(rename.owner), alias.owner)
        for rename in meant
    ):
        return True
    # A class may inherit the member, or have it set from outside.
    file, symbols = base.model.files.get(alias.path), {rename.symbol for rename in meant}
    members = [
        base.model.hierarchy.member(Class(file, scope), alias.old)
        for scope in (file.classes if file else ())
        if file and change.rename_map.explains(".".join(file.owner(scope)), alias.owner)
    ]
    return bool(meant and members) and all(m.symbols <= symbols and not m.outside for m in members)


def _wrapper_faults(alias: Alias, node: ast.AST) -> Iterator[str]:
    if isinstance(node, FUNCTIONS):
        parts = list(ast.walk(node.args))
        if not alias.owner and any(isinstance(p, ast.arg) and p.arg == alias.new for p in parts):
            yield f"has a parameter that hides `{alias.new}`"
        defaults = filter(None, (*node.args.defaults, *node.args.kw_defaults))
        if any(isinstance(value, ast.List | ast.Dict | ast.Set | ast.Call) for value in defaults):
            yield "makes a default of its own"
    match node:
        case ast.Expr(ast.Call(callee, [_, category, *_])) if dotted(callee).endswith(
            "warnings.warn"
        ):
            if not dotted(category):
                yield "warns with something that is no category"


def _handwritten_faults(change: Change, alias: Alias, written: Tree) -> Iterator[str]:
    if alias.own:
        return
    if alias.kind == "module" and (old := change.base.file(alias.path)):
        left_out = (s.name for s in old.body.statements if s.name and s.name not in old.listed)
        for name in left_out if old.export_statements else ():
            if not name.startswith("_"):
                yield f"does not pass on `{name}`, which `__all__` leaves out"
    for statement, other in change.aliased.items():
        if other is alias and alias.kind == "function" and statement.kind == "class":
            yield "is a function, and stands for a class"
    side = change.head.with_tree(written)
    file = side.file(alias.path)
    for block in file.body.walk() if file else ():
        for statement in (s for s in block.statements if alias.covers(s.place.line)):
            for token in statement.skeleton.tokens:
                if isinstance(token, DottedName):
                    referent = side.referent(statement.file, token)
                    if referent.typing_only or referent.too_early or not referent.exists:
                        yield f"uses `{token.value}`, which is undefined"
            yield from _wrapper_faults(alias, statement.node)
            for hint in () if postpones_annotations(block.file) else statement.skeleton.annotations:
                if hint and (fault := evaluation_fault(side, statement, hint)):
                    yield f"has an annotation that is evaluated, and {fault}"
