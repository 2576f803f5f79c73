"""Edges through the calls that `models.summaries` describes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from migrate.flow import text
from migrate.flow.containers import at_position, may_take, value_under
from migrate.flow.nodes import (
    AccessPath,
    Derivation,
    Edge,
    Level,
    Mutation,
    Node,
    Outcome,
    escape_at,
    parameter_nodes,
)
from migrate.index.facts import OPAQUE, Call, ContainerLiteral
from migrate.infer.program import Program
from migrate.infer.values import External, Function
from migrate.models.summaries import FUNCTIONS, RAISED, End, Summary

_LEVELS = {kind: Level(kind) for kind in ("item", "key", "value", "return")}


class Given(NamedTuple):
    """A value as a call gets it. With neither a position nor a keyword, it is the receiver."""

    node: Node  # with the path as the parameter sees it
    call: int
    position: int | None = None
    keyword: str | None = None  # empty if `**` gives it under a key that is not known
    is_spread: bool = False  # by `*`, so at this position or any later one

    @property
    def expr(self) -> Call:
        call = self.node.file.exprs[self.call]
        assert type(call) is Call
        return call

    def is_at(self, place: str) -> bool:
        if self.position is not None:
            is_later = self.is_spread and place.isdigit() and int(place) > self.position
            return place in ("*", str(self.position)) or is_later
        return place == "self" if self.keyword is None else place in ("**", self.keyword)


def through(
    program: Program, summary: Summary, given: Given, *, is_text: bool
) -> Iterator[Outcome]:
    for source, destination in summary:
        if given.is_at(source.place) and (taken := _taken(program, given, source.levels)):
            inner, is_definite = taken
            outer = tuple(_level(program, given, source, level) for level in destination.levels)
            for found in _put(program, given, destination.place, (*outer, *inner), is_text):
                is_guess = isinstance(found, Edge) and not is_definite
                yield found._replace(is_definite=False) if is_guess else found  # type: ignore[call-arg]


def _taken(
    program: Program, given: Given, levels: tuple[str, ...]
) -> tuple[AccessPath, bool] | None:
    """What is left of the path after going into these levels, and whether that is definite."""
    path, is_definite = given.node.path, True
    if len(path) < len(levels):
        return None
    for wanted, level in zip(levels, path, strict=False):
        found: bool | None
        if wanted.isdigit():
            found = at_position(level, int(wanted)) if level.kind == "item" else None
        elif wanted == "value[0]" and level.kind == "value":
            key = next(iter(given.expr.args), OPAQUE)
            found = may_take(program, given.node.file, level, given.node.expr, key)
        else:
            found = level.kind in (("item", "key") if wanted == "element" else (wanted,)) or None
        if found is None:
            return None
        is_definite &= found
    return path[len(levels) :], is_definite


def _level(program: Program, given: Given, source: End, name: str) -> Level:
    if name.isdigit():
        return Level("item", int(name), 0, True)
    if name == "value[0]":
        return value_under(program, given.node.file, given.expr.args[0])
    if name == "value" and source.place == "**":
        return Level("value", given.keyword or None)
    return given.node.path[0] if name == "value" and source.levels == (name,) else _LEVELS[name]


def _put(
    program: Program, given: Given, place: str, path: AccessPath, is_text: bool
) -> Iterator[Outcome]:
    file, call = given.node.file, given.expr
    if place == "result":
        yield Edge(Node(file, given.call, path))
    elif place == "self":
        yield Edge(Mutation(file, getattr(file.expr(call.func), "value", OPAQUE), path))
    elif place == "text":
        if is_text:
            derive = text.IN_PROSE if path else _as_part(program, given)
            yield Edge(Node(file, given.call), derive=derive)
    elif place == "raised":
        if is_text:
            yield escape_at(given.node, "an exception", RAISED, given.call)
    elif place == "escape":
        yield escape_at(given.node, f"`{file.last_name(call.func)}`", by=given.call)
    else:
        name = place.removesuffix("()")
        callbacks = (
            call.args[:1] if name == "0" else [k.value for k in call.keywords if k.name == name]
        )
        for callback in callbacks:
            yield from _to_callback(program, given, callback, path)


def _as_part(program: Program, given: Given) -> Derivation | None:
    types, file, call = program.types, given.node.file, given.expr
    called, receiver = file.last_name(call.func), getattr(file.expr(call.func), "value", OPAQUE)
    if called in ("str", "bytes"):
        return None
    if called in ("format", "format_map"):
        is_template = given.position is None and given.keyword is None
        return (
            text.with_fields_filled
            if is_template
            else text.filled(types, file, receiver, text.BRACE_FIELD)
        )
    joint = text.literal(types, file, receiver) if called == "join" else None
    if not isinstance(joint, str) or given.position is None:
        return text.IN_PROSE
    if type(items := file.expr(given.node.expr)) is ContainerLiteral and len(items.items) == 1:
        if file.scope_of(items.items[0]) == file.scope_of(given.node.expr):
            return None
    lefts, rights = ("", text.HOLE + joint), ("", joint + text.HOLE)
    return text.between([(left, right) for left in lefts for right in rights])


def _to_callback(
    program: Program, given: Given, callback: int, path: AccessPath
) -> Iterator[Outcome]:
    file = given.node.file
    for value in program.types.value(file, callback):
        if isinstance(value, Function):
            for parameter in value.body.parameters[value.bound :][:2]:
                yield from map(Edge, parameter_nodes(value, parameter.name, path))
        elif not (isinstance(value, External) and FUNCTIONS.get(value.dotted) == ()):
            yield escape_at(Node(file, given.call, path), "a callback that is not known")
