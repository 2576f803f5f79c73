"""A file as lines and a syntax tree, and edits of whole lines that can be taken back exactly."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Span = tuple[int, int]  # first and last line, from 1

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)")


@dataclass(frozen=True)
class Edit:
    """Lines `first` to `last` become `lines`. With `last` before `first`, nothing is replaced."""

    first: int
    last: int
    lines: Sequence[str] = ()
    leads: bool = False  # belongs to the line below, so it is the last insertion above that


def insertion(after: int, lines: Sequence[str], gap: int = 0) -> Edit:
    return Edit(after + 1, after, [""] * gap + list(lines))


class Source:
    """The text of one module. `parse` may read syntax that is newer than `ast` does."""

    def __init__(self, text: str, parse: Callable[[str], ast.Module] = ast.parse) -> None:
        self.text, self._parse = text, parse
        self.newline = found[0] if (found := re.search(r"\r\n|\r|\n", text)) else "\n"
        self._unterminated = bool(text) and text[-1] not in "\r\n"
        self.lines: list[str] = _LINE.findall(text + self.newline * self._unterminated)

    @cached_property
    def tree(self) -> ast.Module:
        return self._parse(self.text)

    def with_text(self, text: str) -> Source:
        return self if text == self.text else Source(text, self._parse)

    @cached_property
    def definitions(self) -> list[tuple[str, Definition]]:
        """The classes and functions outside any function, each with its qualified name."""
        return list(_definitions(self.tree.body, ""))

    @property
    def namespaces(self) -> list[tuple[str, list[ast.stmt]]]:
        """The bodies of the module, named "", and of its classes."""
        classes = [(n, node.body) for n, node in self.definitions if isinstance(node, ast.ClassDef)]
        return [("", self.tree.body), *classes]

    @cached_property
    def bindings(self) -> dict[str, list[ast.stmt]]:
        """The statements that bind each of the module's names."""
        return bindings(self.tree.body)

    def line(self, number: int) -> str:
        return self.lines[number - 1].rstrip("\r\n") if 0 < number <= len(self.lines) else ""

    def is_blank(self, number: int) -> bool:
        return 0 < number <= len(self.lines) and not self.line(number).strip()

    def is_comment(self, number: int) -> bool:
        return self.line(number).lstrip().startswith("#")

    def indent(self, number: int) -> str:
        line = self.line(number)
        return line[: len(line) - len(line.lstrip(" \t"))]

    def stands_alone(self, node: ast.stmt) -> bool:
        """Whether the statement shares its lines with no other."""
        first, last = span(node)
        rest = self.line(last).encode()[node.end_col_offset :].strip(b" \t;")
        return len(self.indent(first)) == node.col_offset and rest[:1] in (b"", b"#")

    def top(self, node: ast.stmt) -> int:
        """The statement's first line, counting the comments right above it."""
        first = span(node)[0]
        indent = self.indent(first)
        while self.is_comment(first - 1) and self.indent(first - 1) == indent:
            first -= 1
        return first

    def bottom(self, node: ast.stmt) -> int:
        """The statement's last line, counting the indented comments that end its block."""
        first, last = span(node)
        for number in range(last + 1, len(self.lines) + 1):
            if self.is_comment(number) and len(self.indent(number)) > len(self.indent(first)):
                last = number
            elif not self.is_blank(number):
                break
        return last

    def removal(self, first: int, last: int, gap: int = 0, gap_below: int = 0) -> Edit:
        """Takes back an `insertion` with the same gap."""
        last += gap_below and self.is_blank(last + 1)
        while gap and self.is_blank(first - 1):
            first, gap = first - 1, gap - 1
        return Edit(first, last)

    def edited(self, edits: Iterable[Edit]) -> Source:
        """The source after the edits. Insertions at one place keep their order."""
        kept: list[str] = []
        done = 0
        for edit in sorted(edits, key=lambda edit: (edit.first, edit.last, edit.leads)):
            kept += self.lines[done : edit.first - 1]
            kept += [line if line.endswith(("\r", "\n")) else line + self.newline
                     for line in edit.lines]  # fmt: skip
            done = max(done, edit.last)
        kept += self.lines[done:]
        if kept and self._unterminated:
            kept[-1] = kept[-1].rstrip("\r\n")
        return self.with_text("".join(kept))

    def rewritten(self, node: ast.stmt | ast.expr, code: str) -> Edit:
        """The edit that puts `code` in the place of a node."""
        last = node.end_lineno or node.lineno
        before = self.lines[node.lineno - 1].encode()[: node.col_offset].decode()
        after = self.lines[last - 1].encode()[node.end_col_offset :].decode()
        return Edit(node.lineno, last, [before + code + after])

    def code(self, node: ast.stmt | ast.expr) -> str:
        lines = [line.encode() for line in self.lines[node.lineno - 1 : node.end_lineno]]
        lines[-1] = lines[-1][: node.end_col_offset]
        return b"".join(lines)[node.col_offset :].decode()


def span(node: ast.stmt | ast.expr) -> Span:
    """The lines of a node, with its decorators."""
    decorators = node.decorator_list if isinstance(node, Definition) else []
    return (decorators[0] if decorators else node).lineno, node.end_lineno or node.lineno


def statements(body: Iterable[ast.AST]) -> Iterator[ast.stmt]:
    """The statements of one scope, also those under `if`, `try` and the like."""
    for node in body:
        if isinstance(node, ast.stmt):
            yield node
        if not isinstance(node, Definition | ast.expr):
            yield from statements(ast.iter_child_nodes(node))


def bindings(body: Sequence[ast.stmt]) -> dict[str, list[ast.stmt]]:
    """The statements that bind each name of one scope. A star import binds "*"."""
    found = defaultdict(list)
    for node in statements(body):
        for name in _bound_names(node):
            found[name].append(node)
    return dict(found)


def _bound_names(node: ast.stmt) -> list[str]:
    targets: list[ast.expr] = []
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [node.name]
        case ast.Import() | ast.ImportFrom():
            return [imported_name(alias) for alias in node.names]
        case ast.Assign():
            targets = node.targets
        case ast.AnnAssign() | ast.AugAssign() | ast.For():
            targets = [node.target]
        case ast.With():
            targets = [item.optional_vars for item in node.items if item.optional_vars]
        case _ if isinstance(name := getattr(node, "name", None), ast.Name):  # `type X = ...`
            targets = [name]
    parts = (part for target in targets for part in ast.walk(target))
    return [p.id for p in parts if isinstance(p, ast.Name) and isinstance(p.ctx, ast.Store)]


def imported_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _definitions(body: Sequence[ast.stmt], prefix: str) -> Iterator[tuple[str, Definition]]:
    for node in statements(body):
        if isinstance(node, Definition):
            yield prefix + node.name, node
        if isinstance(node, ast.ClassDef):
            yield from _definitions(node.body, f"{prefix}{node.name}.")


def last_name(node: ast.expr | None) -> str:
    """`c`, for each of `c`, `a.b.c`, `c(...)` and `c[...]`."""
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def decorator_names(node: Definition) -> list[str]:
    return [last_name(decorator) for decorator in node.decorator_list]


def without_docstring(node: Definition | ast.Module) -> list[ast.stmt]:
    return node.body[ast.get_docstring(node, clean=False) is not None :]
