"""What an expression is worth once some of its parts are known. Only literals are evaluated."""

from __future__ import annotations

import ast
import operator
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Protocol

_MAX_LENGTH = 1000  # of a string or container that an operation is given
_MAX_BITS = 64
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
}
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
}
_DISPLAYS: dict[type, Callable[[Any], object]] = {ast.Tuple: tuple, ast.List: list, ast.Set: set}
_BUILTINS: dict[str, Callable[..., object]] = {
    one.__name__: one for one in (bool, int, float, str, len)
}
_STRING_METHODS = ("lower", "upper", "casefold", "strip", "startswith", "endswith", "isdigit")


class Context(Protocol):
    """What only an analysis of the project can tell."""

    def acts(self, node: ast.AST) -> bool:
        """Whether a node has an effect of its own, its parts aside."""

    def is_builtin(self, node: ast.Name) -> bool: ...

    def is_boolean(self, node: ast.expr) -> bool:
        """Whether a variable or a call is sure to give `True` or `False`."""


@dataclass
class Folding:
    """What to do to one source. The nodes are those of its syntax tree."""

    known: dict[ast.expr, object] = field(default_factory=dict)
    truths: dict[ast.expr, bool] = field(default_factory=dict)  # of which no more is known
    # Of a known expression, the parts that have an effect and must still be worked out.
    needed: dict[ast.expr, Sequence[ast.expr]] = field(default_factory=dict)
    # Statements, decorators, items of a `with`, keywords, keys of a dict and items of a list.
    removed: set[ast.AST] = field(default_factory=set)
    ignored: set[ast.Name] = field(default_factory=set)  # targets that become `_`
    # Targets of assignments and of `with`, and handlers. The effects of their values stay.
    unbound: set[ast.AST] = field(default_factory=set)
    undeclared: set[tuple[ast.stmt, str]] = field(default_factory=set)  # of `global`, `nonlocal`
    uncommented: set[ast.stmt] = field(default_factory=set)  # these lose the comments above them


class Known(NamedTuple):
    value: Any
    is_derived: bool = False  # it is made of a known expression's value, not just chosen by one


class Guarded(NamedTuple):
    """The operands of an `and` or `or`, of which the last has an effect."""

    chain: ast.BoolOp
    operands: list[ast.expr]


Effect = ast.expr | Guarded


def is_same(one: object, other: object) -> bool:
    """Equality that tells `1` from `True`."""
    return type(one) is type(other) and one == other


def is_constant(value: object) -> bool:
    """A list, by contrast, is another object at each place where it is written."""
    try:
        hash(value)
    except TypeError:
        return False
    return True


def _start(node: Any) -> tuple[int, int]:
    node = getattr(node, "context_expr", node)  # an item of a `with` has no position
    return node.lineno, node.col_offset


class Values:
    def __init__(self, folding: Folding, context: Context) -> None:
        self.folding, self.context = folding, context
        self.done: set[ast.expr] = set()  # whose effects have been moved to statements
        self._known = sorted(map(_start, (*folding.known, *folding.truths)))
        edited = [*folding.removed, *folding.unbound, *folding.ignored, *folding.uncommented]
        edited += [statement for statement, _ in folding.undeclared]
        self._edited = sorted([*self._known, *map(_start, edited)])

    def is_edited(self, node: ast.AST) -> bool:
        """Whether an instruction concerns something inside a node."""
        return _holds(node, self._edited)

    def decision(self, test: ast.expr) -> bool | None:
        """The truth of a test that holds a known expression. Other tests are left as they are."""
        return self.truth(test) if _holds(test, self._known) else None

    def truth(self, node: ast.expr) -> bool | None:
        """Whether it is true, whatever its effects."""
        if known := self.value(node):
            return bool(known.value)
        if node in self.folding.truths:
            return self.folding.truths[node]
        match node:
            case ast.UnaryOp(op=ast.Not()):
                return None if (inner := self.truth(node.operand)) is None else not inner
            case ast.BoolOp():
                ends = isinstance(node.op, ast.Or)
                truths = {self.truth(operand) for operand in node.values}
                return ends if ends in truths else None if None in truths else not ends
            case ast.IfExp() if (branch := self.branch(node)) is not None:
                return self.truth(branch)
            case ast.NamedExpr():
                return self.truth(node.value)
            case ast.Call(func=ast.Name(id="bool") as name, args=[inner_node], keywords=[]):
                return self.truth(inner_node) if self.context.is_builtin(name) else None
        return None

    def branch(self, node: ast.IfExp) -> ast.expr | None:
        truth = self.decision(node.test)
        return None if truth is None else node.body if truth else node.orelse

    def value(self, node: ast.expr) -> Known | None:
        """Its value, whatever its effects."""
        if node in self.folding.known:
            return Known(self.folding.known[node], True)
        match node:
            case ast.Constant():
                return Known(node.value)
            case ast.Tuple() | ast.List() | ast.Set() if isinstance(
                getattr(node, "ctx", ast.Load()), ast.Load
            ):
                made = self._applied(lambda *items: _DISPLAYS[type(node)](items), node.elts)
                return made and Known(made.value)
            case ast.UnaryOp(op=ast.Not()):
                truth = self.truth(node.operand)
                return None if truth is None else Known(not truth, _holds(node, self._known))
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant()):
                return self._applied(operator.neg, [node.operand])
            case ast.BinOp() if type(node.op) in _ARITHMETIC:
                made = self._applied(partial(_worked_out, node.op), [node.left, node.right])
                return made and Known(made.value, made.is_derived and _is_bool(made))
            case ast.Compare():
                return self._applied(
                    lambda *items: _compared(node.ops, items), [node.left, *node.comparators]
                )
            case ast.BoolOp():
                return self._of_chain(node)
            case ast.IfExp() if (branch := self.branch(node)) is not None:
                chosen = self.value(branch)
                return chosen and Known(chosen.value, chosen.is_derived or _is_bool(chosen))
            case ast.NamedExpr():
                return self.value(node.value)
            case ast.Call(keywords=[]) if _holds(node, self._known):
                return self._of_call(node)
        return None

    def live_operands(self, node: ast.BoolOp) -> list[ast.expr]:
        """Those that can be reached."""
        ends = isinstance(node.op, ast.Or)
        for number, operand in enumerate(node.values):
            if self.decision(operand) is ends:
                return node.values[: number + 1]
        return node.values

    def is_neutral(self, operand: ast.expr, node: ast.BoolOp) -> bool:
        """Whether an operand does nothing but let the next one be reached."""
        return self.decision(operand) is isinstance(node.op, ast.And) and not self.effects(operand)

    def is_boolean(self, node: ast.expr) -> bool:
        match node:
            case ast.UnaryOp(op=ast.Not()):
                return True
            case ast.Compare():  # an array's `<` and `==` give arrays
                parts = [node.left, *node.comparators]
                plain = (ast.Is, ast.IsNot, ast.In, ast.NotIn)
                return all(isinstance(op, plain) for op in node.ops) or all(
                    self.value(part) or self._calls(part, "len", "int", "str") for part in parts
                )
            case ast.BoolOp():
                return all(map(self.is_boolean, self.live_operands(node)))
        if known := self.value(node):
            return _is_bool(known)
        tests = ("bool", "isinstance", "issubclass", "hasattr", "callable", "any", "all")
        return self._calls(node, *tests) or self.context.is_boolean(node)

    def effects(self, node: ast.expr) -> list[Effect]:
        """What must still be worked out, in order, when a value is no longer wanted."""
        if node in self.done or isinstance(node, ast.Lambda):
            return []
        if node in self.folding.known:
            needed = self.folding.needed.get(node, ())
            return [node] if node in needed else self._effects_of(needed)
        match node:
            case ast.BoolOp():
                operands = [
                    one for one in self.live_operands(node) if not self.is_neutral(one, node)
                ]
                while operands and not self.effects(operands[-1]):
                    operands.pop()
                return [Guarded(node, operands)] if operands[1:] else self._effects_of(operands)
            case ast.IfExp() if (branch := self.branch(node)) is not None:
                return self._effects_of([node.test, branch])
            case ast.IfExp():
                both = self._effects_of([node.body, node.orelse])
                return [node] if both else self.effects(node.test)
            case ast.NamedExpr() if node.target in self.folding.unbound:
                return self.effects(node.value)
            case ast.NamedExpr() | ast.Await() | ast.Yield() | ast.YieldFrom():
                return [node]
        parts, is_evaluated = list(_parts(node)), self.value(node) is not None
        if is_evaluated and isinstance(node, ast.Call):
            parts = [*_parts(node.func), *node.args]
        if not is_evaluated and self.context.acts(node):
            return [node]
        inner = self._effects_of(parts)
        # These work out their parts only at times, or keep them in text.
        is_whole = hasattr(node, "generators") or isinstance(node, ast.JoinedStr)
        is_whole = is_whole or len(getattr(node, "ops", ())) > 1
        if inner and (is_whole or any(isinstance(one, ast.Starred) for one in inner)):
            return [node]
        return inner

    def _effects_of(self, nodes: Iterable[ast.expr]) -> list[Effect]:
        return [effect for node in nodes for effect in self.effects(node)]

    def _calls(self, node: ast.expr, *names: str) -> bool:
        func = node.func if isinstance(node, ast.Call) else None
        return isinstance(func, ast.Name) and func.id in names and self.context.is_builtin(func)

    def _of_chain(self, node: ast.BoolOp) -> Known | None:
        *before, last = self.live_operands(node)
        goes_on, result = isinstance(node.op, ast.And), self.value(last)
        if result and all(self.truth(operand) is goes_on for operand in before):
            return Known(result.value, result.is_derived or (_is_bool(result) and bool(before)))
        is_decided = result and _is_bool(result) and result.value is not goes_on
        return result if is_decided and all(map(self.is_boolean, before)) else None

    def _of_call(self, node: ast.Call) -> Known | None:
        func = node.func
        if isinstance(func, ast.Attribute) and func.attr in _STRING_METHODS:
            return self._applied(getattr(str, func.attr), [func.value, *node.args])
        if not isinstance(func, ast.Name) or not self._calls(node, *_BUILTINS):
            return None
        if func.id == "bool" and len(node.args) == 1:
            return None if (truth := self.truth(node.args[0])) is None else Known(truth, True)
        return self._applied(_BUILTINS[func.id], node.args[:1]) if len(node.args) == 1 else None

    def _applied(self, function: Callable[..., object], parts: Sequence[ast.expr]) -> Known | None:
        given = []
        for part in parts:
            known = self.value(part)
            if known is None or operator.length_hint(known.value) > _MAX_LENGTH:
                return None
            given.append(known)
        try:
            result = function(*(one.value for one in given))
        except (TypeError, ValueError, ArithmeticError):
            return None  # it raises at run time too
        is_endless = isinstance(result, float) and not abs(result) < float("inf")
        return None if is_endless else Known(result, any(one.is_derived for one in given))


def _is_bool(known: Known) -> bool:
    return isinstance(known.value, bool)


def _worked_out(op: ast.operator, left: object, right: object) -> object:
    if not all(isinstance(one, int) and one.bit_length() <= _MAX_BITS for one in (left, right)):
        raise ValueError("only small integers are worked out")
    return _ARITHMETIC[type(op)](left, right)


def _compared(ops: Sequence[ast.cmpop], items: Sequence[object]) -> bool:
    for op, left, right in zip(ops, items, items[1:], strict=False):
        is_singleton = any(one is None or isinstance(one, bool) for one in (left, right))
        if isinstance(op, ast.Is | ast.IsNot) and not is_singleton:
            raise ValueError("the identity of equal literals is not defined")
        if not _COMPARISONS[type(op)](left, right):
            return False
    return True


def _parts(node: ast.AST) -> Iterator[ast.expr]:
    """The expressions right inside a node, in the order in which they are worked out."""
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        yield from (part for pair in pairs for part in pair if part is not None)
        return
    for child in ast.iter_child_nodes(node):
        yield from [child] if isinstance(child, ast.expr) else _parts(child)


def _holds(node: Any, starts: list[tuple[int, int]]) -> bool:
    if not hasattr(node, "end_lineno"):
        return any(_holds(child, starts) for child in ast.iter_child_nodes(node))
    first = min(map(_start, (node, *getattr(node, "decorator_list", ()))))
    number = bisect_left(starts, first)
    return number < len(starts) and starts[number] < (node.end_lineno, node.end_col_offset)
