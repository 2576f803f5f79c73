"""What gets at an enumeration's member without naming it, or hangs on its being there."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cache

from migrate.index.facts import (
    Attribute,
    Call,
    ContainerLiteral,
    Operation,
    Subscript,
    integer_of,
    line_of,
)
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.calls import calls_of
from migrate.infer.values import Class
from migrate.refactor.prune.members.deletions import Trees
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.reach.edges import ReachEdge, doubt_at
from migrate.refactor.prune.uses.names import NameUses

_FLAGS = ("enum.Flag", "enum.IntFlag")


class Enumerations:
    def __init__(self, code: Code, uses: NameUses, trees: Trees) -> None:
        self._code, self._model, self._uses, self._trees = code, code.model, uses, trees
        self._found = cache(lambda cls: [*self._lookups(cls)])
        self._annotations = cache(_annotations)

    def lookups(self, symbol: Symbol) -> Iterator[ReachEdge]:
        cls = Class(self._model.files[symbol.path], symbol.scope)
        own = _literal(cls.file, cls.body.bindings[symbol.name][0].value)
        is_plain = own is not None and not cls.defines("_missing_")
        for edge in self._found(cls):
            file = self._model.files[edge.path]
            calls = (file.exprs[call] for call in calls_of(file, edge.site))
            given = [_literal(file, one) for call in calls for one in getattr(call, "args", ())]
            if not (is_plain and given) or own in given or None in given:
                yield edge

    def obstacles(self, symbol: Symbol) -> Iterator[ReachEdge]:
        """Removing a member must leave the names and values of the others."""
        cls = Class(self._model.files[symbol.path], symbol.scope)
        at, nodes = cls.body.bindings[symbol.name][0].at, self._trees.of(cls.file)
        own, body = nodes.statement(at), getattr(nodes.statement(cls.body.at), "body", [])
        members = [node for node in body if isinstance(node, ast.Assign | ast.AnnAssign)]
        if own not in members or (value := getattr(own, "value", None)) is None:
            yield doubt_at(symbol.path, line_of(at), "is not a plain member of its enumeration")
            return
        hierarchy = self._model.hierarchy
        is_counted = not hierarchy.derives_from(cls, ["enum.StrEnum"])
        is_made = any(c.defines("__new__") or c.defines("__init__") for c in hierarchy.related(cls))
        if is_made or hierarchy.derives_from(cls, _FLAGS):
            yield doubt_at(symbol.path, line_of(at), "may decide the values of the other members")
        for later in members[members.index(own) + 1 :]:
            text = ast.unparse(later.value) if later.value else ""
            if text.endswith("auto()"):
                if is_counted:
                    reason = "decides the number that `auto()` gives here"
                    yield doubt_at(symbol.path, later.lineno, reason)
            elif text == ast.unparse(value):
                yield doubt_at(symbol.path, later.lineno, "gives its name to the alias here")

    def _lookups(self, cls: Class) -> Iterator[ReachEdge]:
        """All uses of the class itself, other than to name a member or to declare a type."""
        file, title = cls.file, cls.body.name
        symbol, reason = file.symbol(cls.scope), f"may be found through `{title}` here"
        symbols = [symbol] if symbol.scope else self._uses.aliases(symbol)
        for one in symbols:
            paths = self._model.search.files_containing(one.name)
            for user, read in self._model.reads(one.name, {*symbols}, paths):
                if not self._is_harmless(user, read):
                    yield from self._code.doubts_at(user, read, reason)
        for above in self._model.hierarchy.ancestry(cls).classes:
            for read in _own_class(above):
                if not self._is_harmless(above.file, read):
                    yield from self._code.doubts_at(above.file, read, reason)
        for escape in self._model.slices.class_object(cls).escapes:
            reason = f"may be found by {escape.reason}, which gets `{title}` here"
            yield doubt_at(escape.file.path, escape.place.line, reason)

    def _is_harmless(self, file: File, read: int) -> bool:
        if read in self._annotations(file):
            scope = file.scope_of(read)
            is_field = file.scopes[scope].kind == "class" and any(
                binding.annotation == read and binding.kind != "parameter"
                for bindings in file.scopes[scope].bindings.values()
                for binding in bindings
            )
            # A library that is given the class may fill its fields from data.
            return not (is_field and self._model.slices.class_object(Class(file, scope)).escapes)
        if file.bound_to(read) or not (parents := file.parents(read)):
            return False
        user = file.exprs[parents[0]]
        if type(user) is Attribute:
            return user.value == read and (not user.name.startswith("_") or user.name == "__name__")
        if type(user) is Call:
            return file.path_of(user.func) == "isinstance" and user.args[1:] == [read]
        if type(user) is Subscript and user.value == read:
            return file.text(user.index) is not None  # and that string is judged by itself
        is_part = type(user) in (Subscript, ContainerLiteral) or (
            type(user) is Operation and user.op == "|"
        )
        return is_part and self._is_harmless(file, parents[0]) and self._is_type(file, parents[0])

    def _is_type(self, file: File, index: int) -> bool:
        parents = file.parents(index)
        if not parents or file.last_name(parents[0]) == "isinstance":
            return True
        return type(file.exprs[parents[0]]) is not Attribute and self._is_type(file, parents[0])


def _literal(file: File, index: int) -> str | int | None:
    return file.text(index) if index >= 0 else integer_of(index)


def _own_class(cls: Class) -> Iterator[int]:
    """Where a class's methods have it as `cls`, `type(self)` or `self.__class__`."""
    file = cls.file
    yield from file.inside(cls.scope, file.facts.names.get("cls", []))
    yield from file.inside(cls.scope, file.facts.attributes.get("__class__", []))
    for read in file.inside(cls.scope, file.facts.names.get("type", [])):
        yield from calls_of(file, read)


def _annotations(file: File) -> set[int]:
    bindings = (b for scope in file.scopes for some in scope.bindings.values() for b in some)
    return {
        *(binding.annotation for binding in bindings),
        *(scope.returns for scope in file.scopes),
        *(expr.annotation for expr in file.exprs if type(expr) is Attribute),
    }
