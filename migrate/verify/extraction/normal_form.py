"""A form that two functions share if they differ only in how values are passed along.

Each rewrite keeps every value, effect and order. So two functions with one form behave alike,
whatever the rewrites fail to find.
"""

from __future__ import annotations

import ast
import copy
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from itertools import pairwise

from migrate.verify.extraction.control import never_ends, tidied
from migrate.verify.extraction.dataflow import Flow, Mention, name_of
from migrate.verify.extraction.order import Constants, is_constant, leading
from migrate.verify.extraction.variables import (
    SCOPES,
    Comprehension,
    UnprovenError,
    blocks,
    bound_names,
    is_variable,
    replace,
    targets_of,
    walk,
)

_MAX_ROUNDS = 200
_MAX_GROWTH = 10  # copying statements into branches can double a function again and again


class NormalForms:
    """The order of two rewrites can decide what the rest find, so both orders are tried."""

    def __init__(
        self, statements: list[ast.stmt], constants: Constants, frame: object = None
    ) -> None:
        """`frame` is whatever else must be equal."""
        self._frame = frame
        self._form = cache(lambda order: _form(copy.deepcopy(statements), constants, order))

    def is_same(self, other: NormalForms) -> bool:
        forms = (self._form(order) == other._form(order) for order in (False, True))
        return self._frame == other._frame and any(forms)


def simplified(
    statements: list[ast.stmt], constants: Constants, joins_first: bool = False
) -> list[ast.stmt]:
    limit = _MAX_GROWTH * sum(1 for _ in walk(statements))
    for _ in range(_MAX_ROUNDS):
        statements = tidied(statements, ast.Return)
        Flow(statements).split()
        code = _Code(statements, constants)
        if len(code.nodes) > limit:
            break
        rewrites: tuple[Callable[[], bool], ...] = (
            *[code.join_branches] * joins_first,
            code.merge_copies,
            code.spread_constants,
            code.forward_values,
            code.join_branches,
        )
        if not any(rewrite() for rewrite in rewrites):
            return statements
    raise UnprovenError


def _form(statements: list[ast.stmt], constants: Constants, joins_first: bool) -> list[str]:
    statements = simplified(statements, constants, joins_first)
    names: defaultdict[str, str] = defaultdict(lambda: f"${len(names)}")
    comprehensions = [node for node in walk(statements) if isinstance(node, Comprehension)]
    for number, node in enumerate(comprehensions):
        own = {name: f"%{number}.{rank}" for rank, name in enumerate(targets_of(node))}
        for name in (one for one in ast.walk(node) if isinstance(one, ast.Name)):
            name.id = own.get(name.id, name.id)
    for part in walk(statements):
        if isinstance(part, Mention) and name_of(part).startswith("$"):
            _set_name(part, names[name_of(part)])
        elif isinstance(part, ast.JoinedStr):
            part.values = _joined(part.values)
    return [ast.dump(statement) for statement in _Plain().visit(ast.Module(statements, [])).body]


class _Plain(ast.NodeTransformer):
    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        self.generic_visit(node)
        is_text = len(node.values) == 1 and isinstance(node.values[0], ast.Constant)
        return node.values[0] if is_text and not hasattr(node, "is_template") else node


def _joined(parts: list[ast.expr]) -> list[ast.expr]:
    """An f-string's parts, where a constant has taken the place of a parameter."""
    done: list[ast.expr] = []
    for part in parts:
        match part:
            case ast.FormattedValue(ast.Constant(str(text)), -1, None) | ast.Constant(str(text)):
                last = done[-1] if done else None
                if isinstance(last, ast.Constant):
                    done[-1] = ast.Constant(f"{last.value!s}{text}")
                else:
                    done.append(ast.Constant(text))
            case _:
                done.append(part)
    return done


def _set_name(mention: Mention, name: str) -> None:
    setattr(mention, "id" if isinstance(mention, ast.Name) else "name", name)


class _Code:
    """Statements whose variables have been split. After one rewrite, this is out of date."""

    def __init__(self, statements: list[ast.stmt], constants: Constants) -> None:
        self._statements, self._constants = statements, constants
        self.nodes = list(walk(statements))
        self._reads: defaultdict[str, list[ast.Name]] = defaultdict(list)
        self._writes: defaultdict[str, list[Mention]] = defaultdict(list)
        for node in self.nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                self._reads[node.id].append(node)
            elif isinstance(node, Mention):
                self._writes[name_of(node)].append(node)

    @cached_property
    def _flow(self) -> Flow:
        return Flow(self._statements)

    def _assignments(self) -> Iterator[tuple[list[ast.stmt], ast.Assign, str]]:
        for block in list(blocks(self._statements)):
            for statement in list(block):
                match statement:
                    case ast.Assign([ast.Name(name) as target]) if is_variable(target):
                        yield block, statement, name

    def merge_copies(self) -> bool:
        """`a = b` goes, and the two become one, if they never have to differ."""
        merged: dict[str, str] = {}

        def current(name: str) -> str:
            return current(merged[name]) if name in merged else name

        is_changed = False
        for block, statement, name in self._assignments():
            value = statement.value
            if not isinstance(value, ast.Name) or not is_variable(value):
                continue
            target, source, conflicts = current(name), current(value.id), self._flow.conflicts
            if value not in self._flow.unbound and source not in map(current, conflicts[target]):
                merged.update({target: source} if target != source else {})
                conflicts[source] |= conflicts[target]
                block.remove(statement)
                is_changed = True
        for node in self.nodes:
            if isinstance(node, Mention) and name_of(node) in merged:
                _set_name(node, current(name_of(node)))
        return is_changed

    def spread_constants(self) -> bool:
        """A variable that only ever holds one constant becomes that."""
        inner = {n for one in self.nodes if isinstance(one, SCOPES) for n in bound_names(one)[0]}
        values: dict[ast.AST, ast.expr] = {}
        is_changed = False
        for block, statement, name in self._assignments():
            value, reads = statement.value, self._reads[name]
            if len(self._writes[name]) == 1 and is_constant(value, self._constants):
                is_hidden = any(getattr(part, "id", None) in inner for part in ast.walk(value))
                if not is_hidden and self._flow.unbound.isdisjoint(reads):
                    values |= {read: copy.deepcopy(value) for read in reads}
                    block.remove(statement)
                    is_changed = True
        replace(self._statements, values)
        return is_changed

    def forward_values(self) -> bool:
        """A value that only the next statement reads, before it does anything, goes into that."""
        is_changed = False
        for block, statement, name in reversed(list(self._assignments())):
            following = block[block.index(statement) + 1 :][:1]
            if following and len(self._writes[name]) == 1 and self._reads_first(following[0], name):
                if self._constants.has_finalizer(statement.value):
                    continue
                replace(following, {self._reads[name][0]: statement.value})
                block.remove(statement)
                is_changed = True
        return is_changed

    def _reads_first(self, statement: ast.stmt, name: str) -> bool:
        reads = self._reads[name]
        return len(reads) == 1 and reads[0] in leading(statement, self._constants)

    def join_branches(self) -> bool:
        """The only reader of what each branch of an `if` ends by assigning goes into them all."""
        for block in blocks(self._statements):
            for first, second in pairwise(block):
                ends = list(_ends([first])) if isinstance(first, ast.If) else []
                lasts = [last for end in ends for last in end[-1:] if isinstance(last, ast.Assign)]
                targets = [target for last in lasts for target in last.targets]
                if not ends or len(targets) != len(ends) or len(lasts) != len(ends):
                    continue
                name = getattr(targets[0], "id", "")
                if not is_variable(targets[0]) or set(self._writes[name]) != set(targets):
                    continue
                is_decided = isinstance(second, ast.If) and all(
                    isinstance(last.value, ast.Constant) for last in lasts
                )
                if self._reads_first(second, name) and (is_decided or not hasattr(second, "body")):
                    block.remove(second)
                    for end in ends:
                        end.append(copy.deepcopy(second))
                    return True
        return False


def _ends(block: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
    """The innermost branches through whose end a block may be left."""
    if block and isinstance(last := block[-1], ast.If):
        yield from _ends(last.body)
        yield from _ends(last.orelse)
    elif not never_ends(block):
        yield block
