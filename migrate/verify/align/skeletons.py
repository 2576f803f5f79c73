"""Syntax split into its shape, and the names and strings that fill it."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from migrate.verify.align.statements import ParsedFile

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
_IGNORED = frozenset({"kind", "type_comment", "simple", "annotation", "returns"})
_BINDERS = (*DEFINITIONS, ast.arg, ast.ExceptHandler, ast.MatchAs, ast.MatchStar, ast.MatchMapping)
_TYPE_PARAMETERS = ("TypeVar", "ParamSpec", "TypeVarTuple")
_FIELD = "\ud800"  # stands for a field among the texts of an f-string
_ECHO = re.compile(r"[\s)]*=")


@dataclass(frozen=True, slots=True)
class DottedName:
    """A name and the attributes after it. How long it is depends on the form of the import."""

    nodes: tuple[Any, ...]
    names: tuple[str, ...]

    @property
    def value(self) -> str:
        return ".".join(self.names)


@dataclass(frozen=True, slots=True)
class Identifier:
    """Any other identifier: one being defined, a keyword, or an attribute of an expression."""

    node: Any
    value: str


@dataclass(frozen=True, slots=True)
class StringLiteral:
    """A string, bytes, or the literal parts of an f-string."""

    node: Any
    value: str


Token = DottedName | Identifier | StringLiteral


@dataclass
class Skeleton:
    """Syntax without its blocks. Two with the same shape differ only in their tokens."""

    file: ParsedFile
    shape: list[object] = field(default_factory=list)
    tokens: list[Token] = field(default_factory=list)
    annotations: list[ast.expr | None] = field(default_factory=list)  # one for each possible place

    def add(self, node: Any) -> Skeleton:
        kind = type(node)
        if kind in (ast.Name, ast.Attribute) and (chain := dotted_name_of(node)):
            self.shape.append(type(node.ctx))
            self.tokens.append(chain)
        elif kind is ast.JoinedStr:
            self._add_fstring(node)
        elif kind is ast.Constant and isinstance(node.value, str):
            self.shape.append(("",))
            self.tokens.append(StringLiteral(node, node.value))
        elif kind is ast.Constant and isinstance(node.value, bytes):
            self.shape.append(bytes)
            self.tokens.append(StringLiteral(node, node.value.decode("latin-1")))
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
            if name not in _IGNORED and (is_expression or name not in BLOCKS):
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
            self.tokens.append(Identifier(node, value))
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
        self.tokens.append(StringLiteral(node, _FIELD.join(texts)))


def bound_by(token: Token) -> Any:
    """The node, if the token binds or deletes a variable."""
    if isinstance(token, DottedName):
        node = token.nodes[0]
        return None if len(token.nodes) > 1 or isinstance(node.ctx, ast.Load) else node
    is_binder = isinstance(token.node, _BINDERS) or type(token.node).__name__ in _TYPE_PARAMETERS
    return token.node if is_binder else None


def dotted_name_of(node: Any) -> DottedName | None:
    nodes, names = [], []
    while type(node) is ast.Attribute:
        nodes.append(node)
        names.append(node.attr)
        node = node.value
    if type(node) is not ast.Name:
        return None
    return DottedName((node, *reversed(nodes)), (node.id, *reversed(names)))


def dotted(node: ast.AST | None) -> str:
    """`a.b` for that expression, and for a call or a subscript of it."""
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    chain = dotted_name_of(node)
    return chain.value if chain else ""
