"""What a change removes must have been dead, apart from the tests of only that code."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from migrate.effects.discovery import fixture_options
from migrate.findings import Finding, Place
from migrate.index.search import word_pattern
from migrate.index.symbols import Symbol
from migrate.references.model import Model
from migrate.resolve.namespaces import module_symbol
from migrate.verify.align.skeletons import FUNCTIONS
from migrate.verify.align.statements import ParsedFile, StatementNode
from migrate.verify.change import SPLIT, Change
from migrate.verify.checks.dead_tests import DeadTests

if TYPE_CHECKING:
    from migrate.refactor.prune.liveness import Liveness

_ENDINGS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_SHAPING = (ast.Yield, ast.YieldFrom, ast.Global, ast.Nonlocal)
_PLAIN = (ast.Name, ast.Constant, ast.List, ast.Tuple, ast.Dict, ast.Set, ast.expr_context)
_SHARES_LOCALS = re.compile(
    r"\b(?:locals|vars|eval|exec|global|nonlocal|__tracebackhide__|f_locals)\b"
)
_KEEP = "Keep it, or remove it in a pull request that a person reviews."


@dataclass(frozen=True)
class Removal:
    symbol: str
    kind: str
    path: str
    line: int


def check_removals(change: Change) -> list[Removal]:
    deleted = [old for old, new in change.files if old and not new]
    if not (deleted or change.alignment.removed):
        return []
    return list(_Removals(change, deleted).check())


class _Removals:
    def __init__(self, change: Change, deleted: list[ParsedFile]) -> None:
        self._change, self._base, self._deleted = change, change.base, deleted
        self._emptied = {pair.old.file for pair in change.alignment.displaced}
        self._named: dict[StatementNode, Symbol] = {}
        for statement in change.alignment.removed:
            self._sort(statement)

    def _sort(self, statement: StatementNode) -> None:
        if statement.block.is_local:
            is_idle = _is_stray_literal(statement) or _is_idle_counter(statement, self._change.gone)
            if not (is_idle or _is_unreachable(statement) or _is_idle_local(statement)):
                self._flag(statement, "the statement is removed")
        elif statement.name:
            self._named[statement] = self._base.symbol(statement)
        elif isinstance(statement.node, ast.If) and not self._base.import_time.effect_of(statement):
            for block in statement.blocks:
                for inner in block.statements:
                    self._sort(inner)
        elif statement.file not in self._deleted or statement.file in self._emptied:
            self._flag(statement, "the statement is removed")

    def check(self) -> Iterator[Removal]:
        from migrate.refactor.prune.liveness import Liveness

        base, model = self._base, self._base.model
        roots, paths = base.import_time.liveness.graph.roots, base.import_time.liveness.code.paths
        tests = [
            s
            for s, symbol in self._named.items()
            # In any other file, `test` may as well be a command.
            if paths.is_test(symbol.path) or paths.is_collected(symbol.path)
            if symbol.scope >= 0 and self._is_for_tests(s, any(roots.tests(symbol, 0)))
        ]
        is_dead = DeadTests(self._change, self._named).tests_only_what_went
        waived = {self._named[t] for t in tests if self._is_spare_fixture(t) or is_dead(t)}
        modules = {file: module_symbol(file.path) for file in self._deleted}
        for file, symbol in modules.items():
            own = [s for s in tests if s.file is file]
            if own and all(self._named[test] in waived for test in own):
                waived.add(symbol)
        going = [symbol for file, symbol in modules.items() if file not in self._emptied]
        liveness = Liveness(model, named=[*self._named.values(), *going], ignored=waived)
        for file, symbol in modules.items():
            if fault := self._module_fault(liveness, file, symbol):
                self._change.flag(
                    "not-dead", Place(file.path), f"the file is deleted, but {fault}", _KEEP
                )
            else:
                yield Removal(model.describe(symbol), "module", file.path, 0)
        for statement, symbol in self._named.items():
            if statement in self._change.unsettled:
                continue
            if statement in tests and symbol not in waived:
                self._flag(statement, f"`{statement.name}` is removed, and tests code that stays")
            elif symbol in waived or self._is_dead(liveness, statement, symbol):
                place = statement.place
                yield Removal(base.describe(statement), statement.kind, place.path, place.line)

    def _is_dead(self, liveness: Liveness, statement: StatementNode, symbol: Symbol) -> bool:
        if symbol.scope and not isinstance(statement.node, (*FUNCTIONS, ast.ClassDef)):
            self._flag(statement, f"`{statement.name}` is removed, and no attribute is proven dead")
            return False
        if liveness.is_dead(symbol):
            return True
        link = liveness.verdict(symbol).chain[0]
        place = self._change.new_place(link.place)
        message = f"`{statement.qualified_name}` is removed, but it {link.reason} ({place})"
        where = self._change.new_place(statement.place)
        self._change.flag("not-dead", where, message, _KEEP)
        return False

    def _module_fault(self, liveness: Liveness, file: ParsedFile, symbol: Symbol) -> str:
        folder, _, name = file.path.rpartition("/")
        if name == "__init__.py" and self._change.head.modules.at(folder) == folder:
            return "its package stays, and may now be imported or shipped differently"
        if file in self._emptied:  # its importers have been checked name by name
            holds = liveness.graph.module_loads.loaded(file.path)
            return next((f"it {hold.reason} ({liveness.place(hold)})" for hold in holds), "")
        if liveness.is_dead(symbol):
            return ""
        link = liveness.verdict(symbol).chain[0]
        return f"it {link.reason} ({link.place})"

    def _is_for_tests(self, statement: StatementNode, is_found_by_runner: bool) -> bool:
        is_hook = (
            not (statement.name or "").lower().startswith("test") and statement.kind != "class"
        )
        return is_found_by_runner and (not is_hook or self._is_spare_fixture(statement))

    def _is_spare_fixture(self, statement: StatementNode) -> bool:
        if not isinstance(statement.node, FUNCTIONS):
            return False
        options = fixture_options(self._base.indexed(statement.file), self._base.body_of(statement))
        model, name = self._change.head.model, statement.node.name
        return (
            options is not None
            and options.isdisjoint(("autouse", "name", "**"))
            and not any(
                _may_ask_for(model, path, name) for path in model.search.files_containing(name)
            )
        )

    def _flag(self, statement: StatementNode, message: str) -> None:
        place = self._change.new_place(statement.place)
        self._change.add(Finding("error", "removed", place, message, SPLIT), statement, None)


def _may_ask_for(model: Model, path: str, fixture: str) -> bool:
    """As a parameter or in a string. A comment asks for nothing."""
    file = model.files.get(path)
    return (
        file is None
        or any(fixture in scope.bindings for scope in file.scopes)
        or any(word_pattern(fixture).search(file.text(index) or "") for index in file.facts.texts)
    )


def _is_unreachable(statement: StatementNode) -> bool:
    """A `yield` or a declaration shapes its function even where it cannot run."""
    earlier = statement.block.statements[: statement.position]
    is_cut_off = any(isinstance(other.node, _ENDINGS) for other in earlier)
    return is_cut_off and not any(isinstance(node, _SHAPING) for node in ast.walk(statement.node))


def _is_stray_literal(statement: StatementNode) -> bool:
    parts = list(ast.walk(statement.node))[1:] if isinstance(statement.node, ast.Expr) else []
    literal = (ast.Constant, ast.Tuple, ast.List, ast.expr_context)
    return bool(parts) and all(isinstance(part, literal) for part in parts)


def _is_idle_counter(statement: StatementNode, gone: set[StatementNode]) -> bool:
    """A variable that is set to a number first, is only added to, and goes altogether."""
    owner, name = statement.block.owner, _counted(statement)
    if not (name and owner and isinstance(owner.node, FUNCTIONS)):
        return False
    steps = [s for s in owner.walk() if _counted(s) == name and s.block.owner is owner]
    mentions = [
        n for n in ast.walk(owner.node) if name in (getattr(n, "id", 0), getattr(n, "arg", 0))
    ]
    return (
        len(mentions) == len(steps)
        and gone.issuperset(steps)
        and (steps[0].name, steps[0].block.parent) == (name, owner)
        and not _SHARES_LOCALS.search(owner.text)
    )


def _counted(statement: StatementNode) -> str:
    match statement.node:
        case ast.Assign([ast.Name(name)], ast.Constant(int())):
            return name
        case ast.AugAssign(ast.Name(name), ast.Add() | ast.Sub(), ast.Constant(int())):
            return name
    return ""


def _is_idle_local(statement: StatementNode) -> bool:
    """A variable that is made with no effect. The bindings check has seen that nothing reads it."""
    node, owner = statement.node, statement.block.owner
    if not owner or not isinstance(owner.node, FUNCTIONS) or not statement.name:
        return False
    if _SHARES_LOCALS.search(owner.text):
        return False
    if len(re.findall(rf"\b{statement.name}\b", owner.text)) != len(
        re.findall(rf"\b{statement.name}\b", statement.text)
    ):
        return False
    if isinstance(node, FUNCTIONS):
        return not node.decorator_list and ast.Call not in statement.skeleton.shape
    parts = list(ast.walk(node.value)) if getattr(node, "value", None) else []
    if any(isinstance(part, ast.Name) for part in parts) and may_need_its_reads(owner):
        return False
    return bool(parts) and all(isinstance(part, _PLAIN) for part in parts)


def may_need_its_reads(function: StatementNode) -> bool:
    """Whether a read of a name may be there to fail, or to keep an object alive."""
    return bool(
        re.search(r"\b(?:NameError|UnboundLocalError|del|weakref)\b|except:", function.text)
    )
