"""A definition may change its place if making it does nothing, and nothing depends on where."""

from __future__ import annotations

import ast
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass

from migrate.effects.definition_order import needed_too_early
from migrate.effects.discovery import (
    conftests,
    fixture_for,
    fixture_options,
    is_collected_by_default,
    is_found_by_name,
    sets_tests_up,
)
from migrate.findings import Place
from migrate.index.facts import Operation, line_of, position
from migrate.refactor.rename.checks.module_files import discoverer
from migrate.references.model import Model
from migrate.resolve.modules import stem_of
from migrate.resolve.namespaces import module_symbol
from migrate.verify.align.alignment import Pair
from migrate.verify.align.skeletons import FUNCTIONS
from migrate.verify.align.statements import ParsedFile, StatementNode
from migrate.verify.change import Change
from migrate.verify.checks.definition_order import order_faults
from migrate.verify.checks.imports.fallbacks import bound_names, fallback_faults
from migrate.verify.side import Side


@dataclass(frozen=True)
class Move:
    old: str
    new: str
    kind: str
    path: str
    line: int


def check_moves(change: Change) -> list[Move]:
    base, head = change.base, change.head
    moves = []
    for old, new in change.files:
        if old and new and old.path != new.path:
            moves.append(Move(old.path, new.path, "module", new.path, 0))
            if fault := _file_fault(change, old, new):
                change.flag("move", Place(new.path), fault)
        elif new and not old and (fault := _new_file_fault(change, new)):
            change.flag("added", Place(new.path), fault)
    for pair in change.alignment.displaced:
        if fault := next(_faults(change, pair), ""):
            change.flag("order" if _stays_in_file(change, pair) else "move", pair.new.place, fault)
        else:
            for name in bound_names(pair.new) if pair.new.is_fallback else [""]:
                names = base.describe(pair.old) + name, head.describe(pair.new) + name
                moves.append(Move(*names, pair.new.kind, pair.new.file.path, pair.new.place.line))
    _check_readiness(change)
    return moves


def _stays_in_file(change: Change, pair: Pair) -> bool:
    return change.counterpart.get(pair.old.file) is pair.new.file


def _faults(change: Change, pair: Pair) -> Iterator[str]:
    old, new = pair.old, pair.new
    if old.is_fallback and new.is_fallback and not _stays_in_file(change, pair):
        yield from fallback_faults(change, pair)
        return
    in_class = old.block.parent is not None
    if old.block.is_local or not old.block.is_scope or not old.name:
        yield "this statement now runs in another order"
    if in_class and not isinstance(old.node, FUNCTIONS):
        yield f"`{new.name}` changes its place in the class, and the order of fields may matter"
    for side, statement in ((change.base, old), (change.head, new)):
        if effect := side.import_time.effect_of(statement):
            yield f"`{new.name}` changes its place, and it {effect}"
    for fault in order_faults(change, pair):
        yield f"`{new.name}` changes its place, and {fault}"
    if _stays_in_file(change, pair):
        return
    if (old.name or "").startswith("__"):
        yield f"`{old.name}` belongs to its module"
    is_test = (old.name or "").lower().startswith("test")
    if _fixture_options(change.base, old) is not None:
        yield from _fixture_faults(change, old, new)
    elif is_test or (
        old.kind == "class" and any((s.name or "").startswith("test") for s in old.walk())
    ):
        yield from _test_faults(change, old, new)
    for path in _comparing_its_module(change.head.model, new.name or ""):
        yield f"`{new.name}` changes its module, and {path} compares its `__module__`"
    is_gone = not change.head.member(old.file.path, old.name or "")
    if reason := (
        change.base.import_time.found_by_place(old.file.path, old.name or "", is_sought=is_gone)
        or change.head.import_time.found_by_place(
            new.file.path, new.name or "", is_sought=new.kind == "variable"
        )
    ):
        yield f"`{new.name}` changes its module, and {reason}"


def _test_faults(change: Change, old: StatementNode, new: StatementNode) -> Iterator[str]:
    if _collection(change.base, old.file.path) != _collection(change.head, new.file.path):
        yield "a test moves into or out of the files that pytest collects"
    if conftests(change.base.tree, old.file.path) != conftests(change.head.tree, new.file.path):
        yield "a test moves to where another conftest.py applies"
    if sets_tests_up(change.base.indexed(old.file)) or sets_tests_up(change.head.indexed(new.file)):
        yield "a test moves between modules that set their tests up differently"
    yield from _asking_faults(change, old, new)


def _fixture_faults(change: Change, old: StatementNode, new: StatementNode) -> Iterator[str]:
    """Whoever could ask for it must find it, and nobody may get it in place of another."""
    head, name = change.head, new.name or ""
    if {"autouse", "name", "scope", "**"} & (_fixture_options(head, new) or set()):
        yield "a fixture moves, and what it applies to or how long it lasts may depend on its place"
    if any(s.path != new.file.path for s in head.model.globals_named(name, imports=False)):
        yield f"the fixture `{name}` moves, and has a namesake"
    for path in head.model.search.files_containing(name):
        asks = any(_collection(head, path))
        could = old.file.path in (path, *conftests(change.base.tree, path))
        finds = new.file.path in conftests(head.tree, path) or head.member(path, name)
        if asks and could and not finds:
            yield f"the fixture `{name}` moves out of the reach of {path}"
    yield from _asking_faults(change, old, new)


def _asking_faults(change: Change, old: StatementNode, new: StatementNode) -> Iterator[str]:
    asked = {node.arg for node in ast.walk(new.node) if isinstance(node, ast.arg)}
    for name in sorted(asked):
        before = fixture_for(change.base.referents, change.base.tree, old.file.path, name)
        after = fixture_for(change.head.referents, change.head.tree, new.file.path, name)
        if (before or after) and not (before and after and change.is_same(before, after)):
            yield f"a test moves to where `{name}` is another fixture, or none"


def _fixture_options(side: Side, statement: StatementNode) -> set[str] | None:
    is_function = isinstance(statement.node, FUNCTIONS)
    return (
        fixture_options(side.indexed(statement.file), side.body_of(statement))
        if is_function
        else None
    )


def _collection(side: Side, path: str) -> tuple[bool, bool]:
    """Whether pytest collects a file by default, and whether the project's settings may have it."""
    return is_collected_by_default(path), side.import_time.liveness.code.paths.is_collected(path)


def _comparing_its_module(model: Model, name: str) -> Iterator[str]:
    for file in model.files.load(
        model.search.matching("__module__", model.search.files_containing(name))
    ):
        for index in file.facts.attributes.get("__module__", ()):
            if file.last_name(getattr(file.exprs[index], "value", index)) == name:
                for user in map(file.expr, file.parents(index)):
                    is_compared = type(user) is Operation and any(map(file.text, user.operands))
                    if is_compared or getattr(user, "name", "") in ("startswith", "endswith"):
                        yield file.path


def _is_found_by_name(side: Side, file: ParsedFile) -> bool:
    is_discovered = discoverer(side.model, module_symbol(file.path))
    return bool(is_discovered) or is_found_by_name(file.path)


def _file_fault(change: Change, old: ParsedFile, new: ParsedFile) -> str:
    before, after = posixpath.splitext(old.path), posixpath.splitext(new.path)
    if before[1] != after[1]:
        return f"it was {old.path}, a file of another kind"
    is_named = [_is_found_by_name(change.base, old), _is_found_by_name(change.head, new)]
    with_package = posixpath.dirname(old.path) in change.moved_modules
    is_carried = with_package and posixpath.basename(old.path) == posixpath.basename(new.path)
    if any(is_named) and not (all(is_named) and is_carried):
        return f"it was {old.path}, and tools find such a file by its name"
    name = change.base.modules.name(old.path)
    if name != change.head.modules.name(new.path) and (path := _listing(change.head, name)):
        return f"it was {old.path}, and {path} still lists it"
    if _collection(change.base, old.path) != _collection(change.head, new.path):
        return f"it was {old.path}, and whether pytest collects it depends on its name"
    carried = [change.new_path(path) for path in conftests(change.base.tree, old.path)]
    if any(_collection(change.base, old.path)) and carried != conftests(change.head.tree, new.path):
        return f"it was {old.path}, where another conftest.py applied"
    is_flattened = stem_of(old.path) == stem_of(new.path)
    if not (is_flattened or with_package) and posixpath.dirname(old.path) != posixpath.dirname(
        new.path
    ):
        for side, file in ((change.base, old), (change.head, new)):
            if side.import_time.is_walked(file.path):
                return f"it was {old.path}, and code loads the modules of one of the folders"
    return ""


def _listing(side: Side, module: str) -> str:
    """The file, if any, that has a tool load a module by its name."""
    for setting in ("pytest_plugins", "INSTALLED_APPS"):
        for file in side.model.files.load(side.model.search.files_containing(setting)):
            for statement in file.facts.statements:
                lines = range(statement.first_line, statement.last_line + 1)
                is_set = any(line_of(b.at) in lines for b in file.bindings_of(setting, 0))
                is_set = (
                    is_set or file.path_of(min(statement.first, len(file.exprs) - 1)) == setting
                )
                if is_set and module in map(file.text, range(statement.first, statement.last)):
                    return file.path
    return ""


def _new_file_fault(change: Change, new: ParsedFile) -> str:
    folder, name = posixpath.split(new.path)
    if name == "__init__.py" and change.base.modules.at(folder) == folder:
        return "the folder becomes a package, which may change how its modules are imported"
    if is_found_by_name(new.path) or change.head.import_time.is_walked(new.path):
        return "the file is new, and is loaded because of its name or its folder"
    return ""


def _check_readiness(change: Change) -> None:
    """Code that runs on import may call a function that needs a name which is now bound later."""
    touched = {pair.new.file for pair in change.alignment.displaced}
    for old, new in change.files:
        if old and new and (new in touched or _import_places(old) != _import_places(new)):
            known = {name for name, _ in needed_too_early(change.base.indexed(old))}
            known |= {change.rename_map.applied(name) for name in known}
            for name, line in needed_too_early(change.head.indexed(new)):
                if name not in known:
                    message = f"this runs on import and may need `{name}`, which is now bound later"
                    change.flag(
                        "order", change.head.model.place(new.path, position(line, 0)), message
                    )


def _import_places(file: ParsedFile) -> set[int]:
    return {entry.position for entry in file.body.imports if entry.position}
