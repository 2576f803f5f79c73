"""Putting a value into a container, and taking it out again."""

from __future__ import annotations

from collections.abc import Iterator

from migrate.flow.nodes import ITEM, KEY, VALUE, Edge, Level, Node
from migrate.flow.text import HOLE, patterns
from migrate.index.facts import (
    NONE,
    SLICE,
    Attribute,
    ContainerLiteral,
    Derived,
    Mapping,
    Subscript,
    integer_of,
)
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.program import Program
from migrate.infer.values import Class


def into_literal(node: Node, literal: int, expr: ContainerLiteral) -> Edge:
    file, items = node.file, expr.items
    is_spread = any(type(item) is Derived and item.how == "star" for item in map(file.expr, items))
    is_tuple = expr.kind == "tuple"
    level = ITEM
    if not is_spread and (is_tuple or (expr.kind == "list" and len(items) > 1)):
        level = Level("item", items.index(node.expr), len(items), is_tuple)
    return Edge(Node(file, literal, (level, *node.path)))


def into_mapping(program: Program, node: Node, literal: int, expr: Mapping) -> Edge:
    file = node.file
    if node.expr in expr.keys:
        return Edge(Node(file, literal, (KEY, *node.path)))
    key = expr.keys[expr.values.index(node.expr)]
    outer = () if key is None else (value_under(program, file, key),)
    return Edge(Node(file, literal, (*outer, *node.path)))


def value_under(program: Program, file: File, key: int) -> Level:
    slots = _slots(program, file, key)
    return Level("value", slots[0]) if slots and len(slots) == 1 else VALUE


def may_take(program: Program, file: File, level: Level, container: int, key: int) -> bool | None:
    """Whether a key or index gets what lies at a level: definitely, possibly, or (None) not."""
    if level.kind == "item":
        position = integer_of(key)
        return True if position is None else at_position(level, position)
    if level.kind != "value":
        return None
    if level.slot is None:
        return True
    slots = _slots(program, file, key)
    if slots is not None and level.slot not in slots:
        return None
    # Which dict a helper gets may go together with which key it gets.
    return not (_is_parameter(file, container) and _is_parameter(file, key))


def at_position(level: Level, position: int) -> bool | None:
    if not isinstance(level.slot, int) or (position < 0 and not level.length):
        return True
    if level.slot == (position + level.length if position < 0 else position):
        return True
    return None if level.is_tuple else False  # a list may have been put in another order


def out_of_subscript(program: Program, node: Node, taker: int, expr: Subscript) -> Iterator[Edge]:
    level, inner = node.path[0], node.path[1:]
    if expr.index == SLICE:
        ends = [None if end == NONE else integer_of(end) for end in expr.bounds]
        is_known = ends and ends.count(None) == expr.bounds.count(NONE)
        found, inner = _in_range(level, *ends) if is_known else True, (ITEM, *inner)
    else:
        found = may_take(program, node.file, level, node.expr, expr.index)
    if found is not None:
        yield Edge(Node(node.file, taker, inner), found)


def out_of_unpacking(node: Node, taker: int, expr: Derived) -> Iterator[Edge]:
    """For a loop's variable, a target of `a, *b = row`, and `*row` in a literal."""
    level, inner = node.path[0], node.path[1:]
    if level.kind in ("item", "key"):
        if expr.how == "part":
            found = at_position(level, expr.index)
        else:
            found = _in_range(level, expr.index, expr.stop or None)
        if found is not None:
            yield Edge(Node(node.file, taker, inner), found)


def _in_range(level: Level, start: int | None, stop: int | None) -> bool | None:
    if not level.length or level.slot in range(level.length)[start:stop]:
        return True
    return None if level.is_tuple else False


def _slots(program: Program, file: File, key: int) -> list[str | Symbol] | None:
    """The strings or the member of an enumeration that a key may be, if they are known."""
    if (text := file.text(key)) is not None:
        return [text]
    types = program.types
    if type(file.expr(key)) is Attribute:
        if not file.last_name(key)[:1].isupper():  # no constant, and dear to work out
            return None
        found = types.members.of_attribute(file, key)
        if len(found.symbols) == 1 and not (found.unknown or found.outside):
            (member,) = found.symbols
            if member.scope > 0 and file.last_name(key) not in ("name", "value"):
                owner = Class(program.files[member.path], member.scope)
                if program.kind(member) == "class attribute" and types.members.is_enum(owner):
                    return [member]
    texts = patterns(types.value(file, key))
    return None if any(HOLE in text for text in texts) else [*texts]


def _is_parameter(file: File, index: int) -> bool:
    name = file.path_of(index)
    return bool(name) and any(p.name == name for p in file.scopes[file.scope_of(index)].parameters)
