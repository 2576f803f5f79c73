"""The tables that extraction fills, and the scope and block that it is in."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from migrate.index.facts import (
    OPAQUE,
    Attribute,
    Binding,
    BindingKind,
    Expr,
    Facts,
    Import,
    Name,
    Scope,
    ScopeKind,
    Statement,
    TextRole,
    position,
)

_WORD_OR_COMMENT = re.compile(rb"#.*|[\w\x80-\xff]+")
_WORD_BYTES = bytes(b for b in range(256) if b > 127 or f"a{chr(b)}".isidentifier())

Guard = tuple[int, BindingKind, int]  # what is tested, how, and against what


# Extraction spells `position` out, and shuns comprehensions: each call shows in a sweep's time.
def start_of(node: Any) -> int:
    at: int = node.lineno << 32 | node.col_offset
    return at


def end_of(node: Any) -> int:
    at: int = node.end_lineno << 32 | node.end_col_offset
    return at


class Builder:
    def __init__(self, code: str) -> None:
        self.code = code
        self.is_ascii = code.isascii()
        self.exprs: list[Expr] = []
        self.scopes = [Scope("module", "", -1, position(1, 0), 1, code.count("\n") + 1, 0)]
        self.imports: list[Import] = []
        self.statements: list[Statement] = []
        self.names: defaultdict[str, list[int]] = defaultdict(list)
        self.attributes: defaultdict[str, list[int]] = defaultdict(list)
        self.keywords: defaultdict[str, list[int]] = defaultdict(list)
        self.texts: list[int] = []
        self.deletions: list[int] = []
        self.scope = 0
        self.here = self.scopes[0]
        self.block: list[Binding] = []  # the bindings whose `until` is still open
        self.role: TextRole = "data"
        self._nonlocals: list[tuple[int, str]] = []

    @cached_property
    def lines(self) -> list[bytes]:
        return self.code.encode("utf-8", "replace").splitlines()

    def add(self, expr: Expr) -> int:
        self.exprs.append(expr)
        return len(self.exprs) - 1

    def add_name(self, name: str, at: int) -> int:
        index = len(self.exprs)
        self.exprs.append(Name(name, at, self.scope))
        self.names[name].append(index)
        return index

    def find_word(self, word: str, start: int) -> int:
        """The position of an identifier that the tree does not place, at or after `start`."""
        line, column = start >> 32, start & 0xFFFFFFFF
        if self.lines[line - 1].startswith(b" %s(" % word.encode(), column):
            return start + 1
        for number in range(line, len(self.lines) + 1):
            for found in _WORD_OR_COMMENT.finditer(self.lines[number - 1], column):
                if unicodedata.normalize("NFKC", found[0].decode(errors="replace")) == word:
                    return position(number, found.start())
            column = 0
        return start

    def word_before(self, end: int) -> int:
        """The position of an identifier that ends at `end`. The tree has only its normal form."""
        line, column = self.lines[(end >> 32) - 1], end & 0xFFFFFFFF
        return end - column + len(line[:column].rstrip(_WORD_BYTES))

    def bind(
        self, name: str, kind: BindingKind, at: int, value: int, annotation: int = OPAQUE
    ) -> None:
        now = len(self.exprs)
        binding = Binding(kind, at, value, now, now, annotation)
        self.block.append(binding)
        bindings = self.here.bindings
        if name in bindings:
            bindings[name].append(binding)
        else:
            bindings[name] = [binding]

    def narrow(self, subject: int, kind: BindingKind, value: int) -> None:
        """Note what a name, or a path such as `a.b`, holds for the rest of the block."""
        if path := self.path_of(subject):
            scope, now = self.here, len(self.exprs)
            binding = Binding(kind, 0, value, now, now)
            self.block.append(binding)
            if kind == "affix":
                table = scope.affixes = scope.affixes or {}
            else:
                table = scope.narrowings = scope.narrowings or {}
            table.setdefault(path, []).append(binding)

    def guard(self, guards: Iterable[Guard]) -> None:
        for guard in guards:
            self.narrow(*guard)

    def path_of(self, index: int) -> str:
        expr = self.exprs[index] if index >= 0 else None
        if type(expr) is Name:
            return expr.id
        if type(expr) is Attribute and (head := self.path_of(expr.value)):
            return f"{head}.{expr.name}"
        return ""

    def open_block(self) -> list[Binding]:
        outer, self.block = self.block, []
        return outer

    def close_block(self, outer: list[Binding]) -> None:
        now = len(self.exprs)
        for binding in self.block:
            binding.until = now
        self.block = outer

    def open_scope(
        self, kind: ScopeKind, name: str, at: int, first_line: int, last_line: int
    ) -> tuple[Scope, list[Binding]]:
        scope = Scope(kind, name, self.scope, at, first_line, last_line, len(self.exprs))
        self.scope, self.here = len(self.scopes), scope
        self.scopes.append(scope)
        return scope, self.open_block()

    def close_scope(self, outer: list[Binding]) -> int:
        index = self.scope
        self.close_block(outer)
        self.here.last = len(self.exprs)
        self.enter(self.here.parent)
        return index

    def enter(self, scope: int) -> None:
        self.scope, self.here = scope, self.scopes[scope]

    def declare_outer(self, name: str, is_global: bool) -> None:
        scope = self.here
        if self.scope:
            scope.outer = {**(scope.outer or {}), name: 0}
            if not is_global:
                self._nonlocals.append((self.scope, name))

    def finish(self) -> Facts:
        self.close_scope([])
        for index, name in sorted(self._nonlocals):
            outer = self.scopes[index].outer
            assert outer is not None
            outer[name] = self._enclosing_owner(index, name)
        for scope in self.scopes:
            for name, home in (scope.outer or {}).items():
                for binding in scope.bindings.pop(name, ()):
                    binding.from_inner = True
                    self.scopes[home].bindings.setdefault(name, []).append(binding)
        return Facts(
            self.exprs,
            self.scopes,
            self.imports,
            self.statements,
            dict(self.names),
            dict(self.attributes),
            dict(self.keywords),
            self.texts,
            self.deletions,
        )

    def _enclosing_owner(self, index: int, name: str) -> int:
        while (index := self.scopes[index].parent) > 0:
            scope = self.scopes[index]
            if scope.kind != "class":
                if scope.outer and name in scope.outer:
                    return scope.outer[name]
                if name in scope.bindings:
                    return index
        return 0
