"""A file as nested statements, each split into its shape and the names and strings that fill it.

Layout, comments, docstrings and `pass` leave no trace. Imports, `__all__` and annotations are
set aside, since each is judged by its own rules.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from migrate.analysis.syntax.lexer import Layout, Span, scan
from migrate.analysis.syntax.parse import parse
from migrate.analysis.syntax.source import read_source
from migrate.findings import Place

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
_IGNORED = frozenset({"kind", "type_comment", "simple", "annotation", "returns"})
_HIDING_OBJECT = re.compile(r"(?:as|class) object\b[ \t]*[\r\n,:()]|\nobject *=")
_FIELD = "\ud800"  # stands for a field among the texts of an f-string
_ECHO = re.compile(r"[\s)]*=")


class File:
    """One version of a Python file. Raises `ParseFailure`."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.source = read_source(path, data)
        self.code = self.source.code
        self.tree = parse(self.code)
        self.body = Block(self, None, "body", self.tree.body)

    @cached_property
    def layout(self) -> Layout:
        return scan(self.code)

    @cached_property
    def imports(self) -> list[Import]:
        """All of them, also those in functions."""
        return [entry for block in self.body.walk() for entry in block.imports]

    @cached_property
    def listings(self) -> list[Listing]:
        """The statements that make `__all__`, in order."""
        blocks = self.body.walk(into_functions=False) if "__all__" in self.code else ()
        found = (listing for block in blocks for listing in block.listings)
        return sorted(found, key=lambda listing: listing.node.lineno)

    @cached_property
    def exports(self) -> list[ast.Constant]:
        return [entry for listing in self.listings for entry in listing.entries]

    @cached_property
    def listed(self) -> frozenset[str]:
        return frozenset(str(entry.value) for entry in self.exports)

    @cached_property
    def hides_object(self) -> bool:
        return bool(_HIDING_OBJECT.search(self.code))

    def span(self, node: Any) -> Span:
        offset = self.source.offset
        return offset(node.lineno, node.col_offset), offset(node.end_lineno, node.end_col_offset)

    def text(self, node: ast.AST) -> str:
        return self.code[slice(*self.span(node))]

    def place(self, node: Any) -> Place:
        return Place(self.path, self.source.file_line(node.lineno))

    def place_at(self, offset: int) -> Place:
        return Place(self.path, self.source.file_line(self.source.position(offset)[0]))


class Block:
    """The body of a module, or one suite of a compound statement."""

    def __init__(self, file: File, parent: Statement | None, part: str, nodes: list[Any]) -> None:
        self.file, self.parent, self.part = file, parent, part
        # The function or class whose scope this block runs in.
        self.owner: Statement | None = parent and (
            parent if isinstance(parent.node, DEFINITIONS) else parent.block.owner
        )
        self.statements: list[Statement] = []
        self.imports: list[Import] = []
        self.listings: list[Listing] = []
        self.guards: list[ast.If] = []  # each `if TYPE_CHECKING:`
        is_for_typing = parent is not None and _is_for_type_checkers(parent.node)
        is_global = self.owner is None
        for node in nodes:
            position = len(self.statements)
            if isinstance(node, _IMPORTS):
                if not is_for_typing:
                    self.imports += (Import(self, node, name, position) for name in node.names)
                continue
            if _is_for_type_checkers(node):
                self.guards.append(node)
                self.imports += (
                    Import(self, inner, name, position, typing_only=True)
                    for inner in node.body
                    if isinstance(inner, _IMPORTS)
                    for name in inner.names
                )
                if all(isinstance(inner, _IMPORTS) or _does_nothing(inner) for inner in node.body):
                    continue
            elif is_global and (value := _added_to_exports(node)):
                form = type(node), type(value), parent is None
                self.listings.append(Listing(node, form, _take_strings(value)))
                if _is_used_up(value):
                    continue
            if not _does_nothing(node):
                self.statements.append(Statement(self, node, position))

    @property
    def is_local(self) -> bool:
        """Whether a function encloses it."""
        owner = self.owner
        return bool(owner and (isinstance(owner.node, FUNCTIONS) or owner.block.is_local))

    @property
    def is_scope(self) -> bool:
        return self.parent is None or isinstance(self.parent.node, DEFINITIONS)

    def walk(self, *, into_functions: bool = True) -> Iterator[Block]:
        pending = [self]
        while pending:
            yield (block := pending.pop())
            for statement in reversed(block.statements):
                if into_functions or not isinstance(statement.node, FUNCTIONS):
                    pending += reversed(statement.blocks)


@dataclass(frozen=True)
class Listing:
    """A statement that assigns `__all__`, or adds to it."""

    node: ast.stmt
    form: tuple[type, type, bool]  # of the statement and its value, and whether it always runs
    entries: list[ast.Constant]

    @property
    def is_whole(self) -> bool:
        return self.form[0] in (ast.Assign, ast.AnnAssign) and self.form[2]


@dataclass(eq=False)
class Import:
    """One name of an import statement."""

    block: Block
    node: ast.Import | ast.ImportFrom
    alias: ast.alias
    position: int  # how many of the block's statements come before it
    typing_only: bool = False

    @property
    def name(self) -> str:
        """The name that it binds, or `*`."""
        return self.alias.asname or self.alias.name.partition(".")[0]

    @property
    def place(self) -> Place:
        return self.block.file.place(self.alias)

    @property
    def module(self) -> str:
        """Without leading dots."""
        return self.alias.name if isinstance(self.node, ast.Import) else self.node.module or ""

    @property
    def level(self) -> int:
        return 0 if isinstance(self.node, ast.Import) else self.node.level

    @property
    def words(self) -> list[str]:
        return f"{self.module}.{self.alias.name}".split(".")

    def __str__(self) -> str:
        tail = f"import {self.alias.name}" + (
            f" as {self.alias.asname}" if self.alias.asname else ""
        )
        is_plain = isinstance(self.node, ast.Import)
        return tail if is_plain else f"from {'.' * self.level}{self.module} {tail}"


@dataclass(frozen=True, slots=True)
class Chain:
    """A name and the attributes after it. How long it is depends on the form of the import."""

    nodes: tuple[Any, ...]
    names: tuple[str, ...]

    @property
    def value(self) -> str:
        return ".".join(self.names)


@dataclass(frozen=True, slots=True)
class Word:
    """Any other identifier: one being defined, a keyword, or an attribute of an expression."""

    node: Any
    value: str


@dataclass(frozen=True, slots=True)
class Text:
    """A string, or the literal parts of an f-string."""

    node: Any
    value: str


Leaf = Chain | Word | Text


@dataclass
class Outline:
    """Syntax without its blocks. Two with the same shape differ only in their leaves."""

    file: File
    shape: list[object] = field(default_factory=list)
    leaves: list[Leaf] = field(default_factory=list)
    annotations: list[ast.expr | None] = field(default_factory=list)  # one for each possible place

    def add(self, node: Any) -> Outline:
        kind = type(node)
        if kind in (ast.Name, ast.Attribute) and (chain := chain_of(node)):
            self.shape.append(type(node.ctx))
            self.leaves.append(chain)
        elif kind is ast.JoinedStr:
            self._add_fstring(node)
        elif kind is ast.Constant and isinstance(node.value, str):
            self.shape.append(("",))
            self.leaves.append(Text(node, node.value))
        elif kind is ast.Constant:
            self.shape.append((type(node.value), node.value))
        elif kind is ast.AnnAssign or (kind is ast.Assign and len(node.targets) == 1):
            self.shape.append(ast.Assign)
            self.annotations.append(getattr(node, "annotation", None))
            self._add_value(node, node.target if kind is ast.AnnAssign else node.targets[0])
            self._add_value(node, node.value)
        else:
            self._add_fields(node)
        return self

    def _add_fields(self, node: Any) -> None:
        self.shape.append(type(node))
        if isinstance(node, ast.arg):
            self.annotations.append(node.annotation)
        elif isinstance(node, FUNCTIONS):
            self.annotations.append(node.returns)
        is_expression = isinstance(node, ast.expr)
        for name in node._fields:
            value = getattr(node, name, None)
            if name == "bases" and [getattr(base, "id", None) for base in node.bases] == ["object"]:
                value = value if self.file.hides_object else []
            if name not in _IGNORED and (is_expression or name not in _BLOCKS):
                self._add_value(node, value)

    def _add_value(self, node: Any, value: object) -> None:
        if isinstance(value, ast.AST):
            self.add(value)
        elif isinstance(value, list):
            self.shape.append(len(value))
            for item in value:
                self._add_value(node, item)
        elif isinstance(value, str):
            self.shape.append(str)
            self.leaves.append(Word(node, value))
        else:
            self.shape.append(repr(value))

    def _add_fstring(self, node: ast.JoinedStr) -> None:
        texts, marks = [""], [""] + ["t"] * hasattr(node, "is_template")
        for part in node.values:
            if isinstance(part, ast.Constant):
                texts[-1] += str(part.value)
                continue
            value: Any = getattr(part, "value", None)
            code = self.file.code
            start, end = self.file.span(value)
            # The text that `{x=}` echoes is the expression's own, and follows a rename of it.
            if _ECHO.match(code, end) and (at := texts[-1].rfind(code[start:end])) >= 0:
                marks.append(re.sub(r"\w+", "w", texts[-1][at:]))
                texts[-1] = texts[-1][:at]
            marks.append(f"{{{texts[-1].count(_FIELD)}}}")
            texts.append("")
            self.add(part)
        self.shape.append(tuple(marks))
        self.leaves.append(Text(node, _FIELD.join(texts)))


class Statement:
    """A statement, an `except` clause or a `case`."""

    def __init__(self, block: Block, node: Any, position: int) -> None:
        self.block, self.file, self.node, self.position = block, block.file, node, position

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.file).add(self.node)

    @cached_property
    def blocks(self) -> list[Block]:
        parts = (part for part in _BLOCKS if part in self.node._fields)
        return [Block(self.file, self, part, getattr(self.node, part)) for part in parts]

    @cached_property
    def shape(self) -> int:
        """A digest of the shape with all that it encloses. It only guides the matching."""
        inner = [tuple([inner.shape for inner in block.statements]) for block in self.blocks]
        return hash((*self.outline.shape, *inner))

    @cached_property
    def name(self) -> str | None:
        """The one name that it defines."""
        if isinstance(self.node, DEFINITIONS):
            return self.node.name
        return self.target.id if self.target else None

    @property
    def target(self) -> ast.Name | None:
        node = self.node
        target: object = node.target if isinstance(node, ast.AnnAssign) else None
        if isinstance(node, ast.Assign) and len(node.targets) == 1:
            target = node.targets[0]
        elif type(node).__name__ == "TypeAlias":
            target = node.name
        return target if isinstance(target, ast.Name) else None

    @property
    def kind(self) -> str:
        if isinstance(self.node, FUNCTIONS):
            return "method" if self.block.owner and not self.block.is_local else "function"
        return "class" if isinstance(self.node, ast.ClassDef) else "variable"

    @property
    def qualified_name(self) -> str:
        owner = self.block.owner
        return f"{owner.qualified_name}.{self.name}" if owner else self.name or ""

    @cached_property
    def span(self) -> Span:
        node = self.node
        if isinstance(node, ast.match_case):
            return self.file.span(node.pattern)[0], self.file.span(node.body[-1])[1]
        start, end = self.file.span(node)
        if decorators := getattr(node, "decorator_list", None):
            start = self.file.code.rfind("@", 0, self.file.span(decorators[0])[0])
        return start, end

    @property
    def header(self) -> Span:
        """The span without the blocks."""
        start, end = self.span
        if not self.blocks:
            return start, end
        layout = self.file.layout
        keyword = self.file.span(getattr(self.node, "pattern", self.node))[0]
        return start, min(layout.line_at(keyword)[1], end)

    @cached_property
    def text(self) -> str:
        return self.file.code[slice(*self.span)]

    @property
    def place(self) -> Place:
        return self.file.place(getattr(self.node, "pattern", self.node))

    def walk(self) -> Iterator[Statement]:
        yield self
        for outer in self.blocks:
            for block in outer.walk():
                yield from block.statements


def chain_of(node: Any) -> Chain | None:
    nodes, names = [], []
    while type(node) is ast.Attribute:
        nodes.append(node)
        names.append(node.attr)
        node = node.value
    if type(node) is not ast.Name:
        return None
    return Chain((node, *reversed(nodes)), (node.id, *reversed(names)))


def dotted(node: ast.AST | None) -> str:
    """`a.b` for that expression, and for a call or a subscript of it."""
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    chain = chain_of(node)
    return chain.value if chain else ""


def _does_nothing(node: ast.AST) -> bool:
    return isinstance(node, ast.Pass) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    )


def _is_for_type_checkers(node: ast.AST) -> bool:
    test = chain_of(node.test) if isinstance(node, ast.If) and not node.orelse else None
    return test is not None and test.names[-1] == "TYPE_CHECKING"


def _added_to_exports(node: ast.AST) -> ast.expr | None:
    match node:
        case (
            ast.Assign([ast.Name("__all__")], value)
            | ast.AnnAssign(ast.Name("__all__"), _, value)
            | ast.AugAssign(ast.Name("__all__"), ast.Add(), value)
            | ast.Expr(ast.Call(ast.Attribute(ast.Name("__all__"), "extend"), [value]))
        ):
            return value
        case ast.Expr(
            ast.Call(ast.Attribute(ast.Name("__all__"), "append"), [ast.Constant() as s])
        ):
            return ast.List([s])
    return None


def _is_used_up(value: ast.expr) -> bool:
    """Whether nothing is left to compute once the strings are taken."""
    match value:
        case ast.BinOp(left, ast.Add(), right):
            return (
                type(left) in (type(right), ast.BinOp) and _is_used_up(left) and _is_used_up(right)
            )
        case ast.List([]) | ast.Tuple([]):
            return True
        case ast.Call(ast.Attribute(ast.Constant(str()), "split"), [], []):
            return True
    return False


def _take_strings(value: ast.expr) -> list[ast.Constant]:
    """Move the strings out of a list, or of a sum of lists, leaving what is computed."""
    if isinstance(value, ast.BinOp):
        return _take_strings(value.left) + _take_strings(value.right)
    match value:
        case ast.Call(ast.Attribute(ast.Constant(str(names)) as text, "split"), [], []):
            return [ast.copy_location(ast.Constant(name), text) for name in names.split()]
    if not isinstance(value, ast.List | ast.Tuple):
        return []
    strings = [item for item in value.elts if isinstance(item, ast.Constant)]
    value.elts = [item for item in value.elts if not isinstance(item, ast.Constant)]
    return strings
