"""From FLAG to all that the code says of it."""

from __future__ import annotations

import ast

from codemods.fold.values import is_constant
from migrate.refactor.retire.flags.calls import call_flag
from migrate.refactor.retire.flags.flag import Flag, Setting, unknown
from migrate.refactor.retire.flags.reflection import readers
from migrate.refactor.retire.flags.variables import variable_flag
from migrate.refactor.retire.request import Request
from migrate.refactor.retire.units import Spot
from migrate.refactor.retire.uses import UseFinder, last_name

_READING = frozenset(
    {"get", "keys", "values", "items", "copy", "count", "index", "join", "print", "repr", "str"}
    | {"len", "bool", "any", "all", "sorted", "list", "tuple", "set", "dict", "sum", "min", "max"}
)


def find_flag(finder: UseFinder, request: Request) -> Flag:
    flag = (variable_flag if request.arguments is None else call_flag)(finder, request)
    for symbol in flag.symbols:
        if (
            symbol.scope >= 0
            and finder.model.exists(symbol)
            and finder.model.kind(symbol) != "import"
        ):
            flag.needs += readers(finder, symbol)
    if not is_constant(flag.value):
        items = flag.value.values() if isinstance(flag.value, dict) else flag.value
        is_nested = not is_constant(tuple(items))  # type: ignore[arg-type]
        flag.settings += filter(None, (_mutation(read.spot, is_nested) for read in flag.reads))
    return flag


def _mutation(read: Spot, is_nested: bool) -> Setting | None:
    """A list, set or dict can be changed by whatever gets hold of it."""
    node, user = read.node, read.parent
    match user:
        case ast.Compare() | ast.UnaryOp() | ast.BinOp() | ast.FormattedValue() | ast.Starred():
            return None
        case ast.Subscript(ctx=ast.Load()) | ast.keyword(arg=None):
            return _mutation(read.to(user), is_nested) if is_nested else None
        case ast.Attribute() if user.attr in _READING:
            return None
        case ast.Call() if last_name(user.func) in _READING:
            return None
        case ast.BoolOp():
            return _mutation(read.to(user), is_nested)
    if node in (getattr(user, "test", None), getattr(user, "iter", None)):
        return None
    holder = next(one for one in read.unit.above(node) if isinstance(one, ast.stmt))
    return Setting(read.to(holder), unknown, how="may change it in place, or hand it on")
