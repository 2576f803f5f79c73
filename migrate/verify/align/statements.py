"""A file as nested statements.

Layout, comments, docstrings and `pass` leave no trace. Imports, `__all__` and annotations are
set aside, since each is judged by its own rules.
"""

from __future__ import annotations

import ast
import copy
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from migrate.findings import Place
from migrate.index.extract.statements import is_for_type_checkers
from migrate.syntax.lexer import Layout, Span, scan
from migrate.syntax.parse import parse
from migrate.syntax.source import read_source
from migrate.verify.align.skeletons import BLOCKS, DEFINITIONS, FUNCTIONS, Skeleton

_IMPORTS = (ast.Import, ast.ImportFrom)
_WORD = re.compile(r"\w+")


class ParsedFile:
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
    def imports(self) -> list[ImportNode]:
        """All of them, also those in functions."""
        return [entry for block in self.body.walk() for entry in block.imports]

    @cached_property
    def global_imports(self) -> list[ImportNode]:
        """Those that bind the module's own variables, in order."""
        blocks = self.body.walk(into_functions=False)
        found = (entry for block in blocks if not block.owner for entry in block.imports)
        return sorted(found, key=lambda entry: (entry.alias.lineno, entry.alias.col_offset))

    @cached_property
    def stars(self) -> list[ImportNode]:
        return [entry for entry in self.global_imports if entry.name == "*"]

    @cached_property
    def export_statements(self) -> list[ExportStatement]:
        """The statements that make `__all__`, in order."""
        blocks = self.body.walk(into_functions=False) if "__all__" in self.code else ()
        found = (listing for block in blocks for listing in block.export_statements)
        return sorted(found, key=lambda listing: listing.node.lineno)

    @cached_property
    def exports(self) -> list[ast.Constant]:
        return [entry for listing in self.export_statements for entry in listing.entries]

    @cached_property
    def listed(self) -> frozenset[str]:
        return frozenset(str(entry.value) for entry in self.exports)

    @cached_property
    def hides_object(self) -> bool:
        """Whether `object` is more than the builtin, outside functions."""
        pending: list[ast.AST] = list(self.tree.body)
        for node in pending:
            is_stored = isinstance(getattr(node, "ctx", None), ast.Store)
            name = getattr(node, "id", None) if is_stored else getattr(node, "name", None)
            if (getattr(node, "asname", None) or name) == "object":
                return True
            pending += () if isinstance(node, DEFINITIONS) else ast.iter_child_nodes(node)
        return False

    def statement_at(self, offset: int) -> StatementNode | None:
        """The innermost one that holds an offset."""
        found, blocks = None, [self.body]
        while blocks:
            statements = blocks.pop().statements
            number = bisect_right(statements, offset, key=lambda statement: statement.span[0])
            if number and offset < statements[number - 1].span[1]:
                found = statements[number - 1]
                blocks = list(found.blocks)
        return found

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

    def __init__(
        self, file: ParsedFile, parent: StatementNode | None, part: str, nodes: list[Any]
    ) -> None:
        self.file, self.parent, self.part = file, parent, part
        # The function or class whose scope this block runs in.
        self.owner: StatementNode | None = parent and (
            parent if isinstance(parent.node, DEFINITIONS) else parent.block.owner
        )
        self.statements: list[StatementNode] = []
        self.imports: list[ImportNode] = []
        self.export_statements: list[ExportStatement] = []
        self.guards: list[ast.If] = []  # each `if TYPE_CHECKING:`
        is_for_typing = parent is not None and is_for_type_checkers(parent.node)
        is_global = self.owner is None
        for node in nodes:
            position = len(self.statements)
            if isinstance(node, _IMPORTS):
                if not is_for_typing:
                    self.imports += (ImportNode(self, node, name, position) for name in node.names)
                continue
            if isinstance(node, ast.If) and is_for_type_checkers(node):
                self.guards.append(node)
                self.imports += (
                    ImportNode(self, inner, name, position, typing_only=True)
                    for inner in node.body
                    if isinstance(inner, _IMPORTS)
                    for name in inner.names
                )
                if all(isinstance(inner, _IMPORTS) or _does_nothing(inner) for inner in node.body):
                    continue
            elif is_global and _added_to_exports(node):
                node = copy.deepcopy(node)  # the index reads the file's tree too
                value = _added_to_exports(node)
                assert value
                form = type(node), type(value), parent is None
                self.export_statements.append(ExportStatement(node, form, _take_strings(value)))
                if _is_used_up(value):
                    continue
            if not _does_nothing(node):
                self.statements.append(StatementNode(self, node, position))

    @property
    def is_local(self) -> bool:
        """Whether a function encloses it."""
        owner = self.owner
        return bool(owner and (isinstance(owner.node, FUNCTIONS) or owner.block.is_local))

    @cached_property
    def import_spellings(self) -> list[tuple[str, int, bool]]:
        """Its imports, as they are written and placed."""
        return [(str(entry), entry.position, entry.typing_only) for entry in self.imports]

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
class ExportStatement:
    """A statement that assigns `__all__`, or adds to it."""

    node: ast.stmt
    form: tuple[type, type, bool]  # of the statement and its value, and whether it always runs
    entries: list[ast.Constant]

    @property
    def is_whole(self) -> bool:
        return self.form[0] in (ast.Assign, ast.AnnAssign) and self.form[2]


@dataclass(eq=False)
class ImportNode:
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
        text = tail if is_plain else f"from {'.' * self.level}{self.module} {tail}"
        return f"lazy {text}" if self.is_lazy else text

    @property
    def is_lazy(self) -> bool:
        return bool(getattr(self.node, "is_lazy", False))


class StatementNode:
    """A statement, an `except` clause or a `case`."""

    def __init__(self, block: Block, node: Any, position: int) -> None:
        self.block, self.file, self.node, self.position = block, block.file, node, position

    @cached_property
    def skeleton(self) -> Skeleton:
        return Skeleton(self.file).add(self.node)

    @cached_property
    def blocks(self) -> list[Block]:
        parts = (part for part in BLOCKS if part in self.node._fields)
        return [Block(self.file, self, part, getattr(self.node, part)) for part in parts]

    @cached_property
    def shape(self) -> int:
        """A digest of the shape with all that it encloses. It only guides the matching."""
        inner = [tuple([inner.shape for inner in block.statements]) for block in self.blocks]
        return hash((*self.skeleton.shape, *inner))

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
    def is_fallback(self) -> bool:
        """Whether it is a `try` that imports, and else imports another or sets a constant."""
        node = self.node
        if not isinstance(node, ast.Try) or node.finalbody or not self.blocks[0].imports:
            return False
        is_narrow = all(not h.name and _catches_import_errors(h.type) for h in node.handlers)
        lines = [*node.body, *node.orelse, *(line for h in node.handlers for line in h.body)]
        return is_narrow and all(map(_only_binds, lines))

    @property
    def is_script_guard(self) -> bool:
        """Whether it is `if __name__ == "__main__":`."""
        match self.node:
            case ast.If(
                ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]), _, []
            ):
                return True
        return False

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

    def may_mention(self, *wanted: set[str]) -> bool:
        text = self.text if self.text.isascii() else unicodedata.normalize("NFKC", self.text)
        words = _WORD.findall(text)
        return not all(some.isdisjoint(words) for some in wanted)

    def walk(self) -> Iterator[StatementNode]:
        yield self
        for outer in self.blocks:
            for block in outer.walk():
                yield from block.statements


def _does_nothing(node: ast.AST) -> bool:
    return isinstance(node, ast.Pass) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    )


def _catches_import_errors(caught: ast.expr | None) -> bool:
    names = caught.elts if isinstance(caught, ast.Tuple) else [caught]
    return all(getattr(name, "id", "") in ("ImportError", "ModuleNotFoundError") for name in names)


def _only_binds(node: ast.stmt) -> bool:
    match node:
        case ast.Assign([ast.Name()], ast.Constant()):
            return True
    return isinstance(node, _IMPORTS) or _does_nothing(node)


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
