"""The order in which Python searches a class and its bases for a member."""

from __future__ import annotations

from migrate.index.facts import Attribute, Name, Subscript
from migrate.infer.program import Program
from migrate.infer.values import Class, ClassObject, External

_EMPTY = ("builtins.object", "abc.ABC", "typing.Generic", "typing.Protocol")


def method_order(program: Program, cls: Class) -> list[Class | str] | None:
    """A library's class stands for its own bases too. None if a base is not known."""
    orders: list[list[Class | str]] = []
    for base in cls.body.bases:
        while type(expr := cls.file.expr(base)) is Subscript:
            base = expr.value
        match [*program.types.value(cls.file, base)]:
            case [ClassObject(cls=above)] if _is_named(program, cls, base, above):
                if (order := method_order(program, above)) is None:
                    return None
                orders.append(order)
            case [External(dotted=dotted)]:
                orders += [[dotted]] if dotted not in _EMPTY else []
            case _:
                return None
    merged: list[Class | str] = [cls]
    orders.append([order[0] for order in orders])
    while orders := [order for order in orders if order]:
        heads = (order[0] for order in orders)
        head = next((one for one in heads if all(one not in order[1:] for order in orders)), None)
        if head is None:
            return None
        merged.append(head)
        orders = [[one for one in order if one != head] for order in orders]
    return merged


def _is_named(program: Program, cls: Class, base: int, above: Class) -> bool:
    """Not through a variable or a call, whose annotation may be there only for type checkers."""
    file = cls.file
    if type(file.expr(base)) is Name:
        symbols = program.names.of_name(file, base).symbols
    elif type(file.expr(base)) is Attribute:
        symbols = program.types.members.of_attribute(file, base).symbols
    else:
        return False
    homes = (one for one in program.origins(symbols) if one.scope >= 0)
    kinds = {
        b.kind for one in homes for b in program.files[one.path].bindings_of(one.name, one.scope)
    }
    return kinds <= {"class", "import"} and cls not in program.hierarchy.ancestry(above).classes
