"""Syntax that is newer than the running Python.

Each new construct is masked by an old one of the same size, so that `ast.parse` gives every other
node its true position. The construct is then parsed piece by piece and grafted onto the tree.
"""

from __future__ import annotations

import ast
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from migrate.syntax.lexer import Field, Span, scan
from migrate.syntax.positions import Positions

_Node = TypeVar("_Node", bound=ast.AST)
_GAP = r"(?:[ \t\f]|\\\r?\n)"
_GENERIC = re.compile(rf"\b(?:def|class){_GAP}+\w+{_GAP}*(?=\[)")
_ALIAS = re.compile(rf"(?<![^\r\n;:])[ \t\f]*(type){_GAP}+(?!i[ns]\b)(\w+){_GAP}*(?=\[|=(?!=))")
_EXCEPT = re.compile(rf"\bexcept\b{_GAP}*\*?")
_LAZY = re.compile(rf"(?<![^\r\n;:])[ \t\f]*(lazy){_GAP}+(?=(?:import|from)\b)")
_UNPACKING = re.compile(r"[\[({]\s*(\*\*?)")
_FOR_OR_MARK = re.compile(r"[][(){},]|\bfor\b")
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_PARAMETER = re.compile(r"(\*{0,2})\s*([^\W\d]\w*)\s*")
_PUNCTUATION = re.compile(r"[][(){},:]|(?<![=!<>])=(?!=)")
_LINE_END = re.compile(r"(\r\n?|\n)")
_ESCAPE = re.compile(r"\{\{|\}\}|\\(?:N\{.*?\}|x..|u.{4}|U.{8}|[0-7]{1,3}|[^{}])", re.S)


def _node_class(name: str, base: type[ast.AST], *fields: str) -> Any:
    attributes = {"_fields": fields, "_attributes": ast.stmt._attributes}
    return getattr(ast, name, None) or type(name, (base,), attributes)


TYPE_ALIAS = _node_class("TypeAlias", ast.stmt, "name", "type_params", "value")
_TEMPLATE = _node_class("TemplateStr", ast.expr, "values")
_PARAMETER_CLASSES = {
    "": _node_class("TypeVar", ast.AST, "name", "bound", "default_value"),
    "*": _node_class("TypeVarTuple", ast.AST, "name", "default_value"),
    "**": _node_class("ParamSpec", ast.AST, "name", "default_value"),
}


def parse_newer(code: str) -> ast.Module:
    """A t-string comes back as a `JoinedStr` whose `is_template` is true."""
    return _Grafter(code).module()


def rebuild_multiline_fstrings(tree: ast.Module, code: str) -> None:
    grafter = _Grafter(code)
    layout = grafter.layout
    starts = [s for s, f in layout.formatted.items() if _LINE_END.search(code, s, f.end)]
    if starts:
        grafter.graft_strings(tree, sorted(starts))


def rebuild_templates(tree: ast.Module, code: str) -> None:
    """Give t-strings the form that `parse_newer` does, where the running Python has its own."""
    grafter = _Grafter(code)
    formatted = grafter.layout.formatted
    grafter.graft_strings(tree, sorted(at for at, one in formatted.items() if "t" in one.prefix))


def _put(node: ast.AST, name: str, value: object) -> None:
    """Set a field that the running Python's class may lack, so that `ast.walk` finds it."""
    setattr(node, name, value)
    if name not in node._fields:
        vars(node)["_fields"] = (*node._fields, name)


def _blank(text: str) -> str:
    """Spaces of the same UTF-8 width, with each line joined to the next."""
    pieces = _LINE_END.split(text)
    return "".join(
        "\\" + piece if index % 2 else " " * len(piece.encode())
        for index, piece in enumerate(pieces)
    )


class _Grafter:
    def __init__(self, code: str) -> None:
        self.code = code
        self.layout = scan(code)
        self.positions = Positions(code)

    def module(self) -> ast.Module:
        bare = self.layout.bare
        masks: list[tuple[int, int, str]] = []
        parameters: dict[int, Span] = {}  # by the offset of `def`, `class` or `type`
        aliases: dict[int, Span] = {}
        handlers: dict[int, Span] = {}
        for match in _ALIAS.finditer(bare):
            aliases[match.start(1)] = match.span(2)
            masks.append((*match.span(1), "typ."))  # `typ. Name = value` is an assignment
        heads = [(match.start(), match.end()) for match in _GENERIC.finditer(bare)]
        heads += [(match.start(1), match.end()) for match in _ALIAS.finditer(bare)]
        for keyword, bracket in heads:
            if bare[bracket] == "[":
                end = self._find("]", bracket + 1, len(bare)) + 1
                parameters[keyword] = (bracket + 1, end - 1)
                masks.append((bracket, end, _blank(self.code[bracket:end])))
        for match in _EXCEPT.finditer(bare):
            colon = self._find(":", match.end(), len(bare))
            if (comma := self._find(",", match.end(), colon)) < colon:
                handlers[match.start()] = (match.end(), colon)
                masks.append((comma, colon, _blank(self.code[comma:colon])))
        lazy = {match.end(): match.start(1) for match in _LAZY.finditer(bare)}
        masks += [(start, start + 4, "000;") for start in lazy.values()]
        tree: ast.Module = self._parsed(masks, "exec")
        if lazy:
            self._graft_lazy(tree, lazy)

        def graft(node: Any) -> Any:
            start = self._span(node)[0]
            if isinstance(node, ast.ExceptHandler) and start in handlers:
                node.type = self._expression(*handlers.pop(start))
            elif isinstance(node, ast.Assign) and start in aliases:
                name = aliases.pop(start)
                target = self._at(ast.Name(self.code[slice(*name)], ast.Store()), *name)
                alias = TYPE_ALIAS(name=target, type_params=[], value=node.value)
                node = ast.copy_location(alias, node)
            if isinstance(node, ast.AsyncFunctionDef):
                start = bare.index("def", start)
            if isinstance(node, ast.stmt) and start in parameters:
                _put(node, "type_params", list(self._type_parameters(*parameters.pop(start))))
            return node

        self._transform(tree, sorted([*parameters, *aliases, *handlers]), graft)
        for misplaced in (*parameters, *aliases, *handlers):
            raise self._error(misplaced)
        return tree

    def _parsed(self, masks: Sequence[tuple[int, int, str]], mode: str) -> Any:
        """With the constructs that may stand in any expression: strings, and `[*x for ...]`."""
        stars = {m.start(): m.span(1) for m in _UNPACKING.finditer(self.layout.bare)}
        stars = {bracket: star for bracket, star in stars.items() if self._loops(star[1])}
        masks = [*masks, *((a, b, " " if b - a == 1 else "0:") for a, b in stars.values())]
        tree = ast.parse(self._masked(0, len(self.code), masks), mode=mode)
        self.graft_strings(tree, sorted(self.layout.formatted))

        def graft(node: Any) -> Any:
            if isinstance(node, _COMPREHENSIONS) and (star := stars.get(self._span(node)[0])):
                if isinstance(node, ast.DictComp):
                    node.key = node.value
                    _put(node, "value", None)
                else:
                    starred = ast.Starred(node.elt, ast.Load())
                    node.elt = self._at(starred, star[0], self._span(node.elt)[1])
            return node

        self._transform(tree, sorted(stars), graft)
        return tree

    def _loops(self, start: int) -> bool:
        """Whether the item that starts here is the element of a comprehension."""
        depth = 0
        for match in _FOR_OR_MARK.finditer(self.layout.bare, start):
            if not depth and match[0] not in "([{":
                return match[0] == "for"
            depth += (match[0] in "([{") - (match[0] in ")]}")
        return False

    def _graft_lazy(self, tree: ast.AST, lazy: dict[int, int]) -> None:
        """Each `lazy` was masked as a statement of its own, which goes."""
        masked = set(lazy.values())
        for node in ast.walk(tree):
            for block in (getattr(node, name, None) for name in ("body", "orelse", "finalbody")):
                if isinstance(block, list):
                    block[:] = (one for one in block if self._span(one)[0] not in masked)
                    for one in block:
                        start, end = self._span(one)
                        if isinstance(one, ast.Import | ast.ImportFrom) and start in lazy:
                            _put(self._at(one, lazy[start], end), "is_lazy", 1)

    def graft_strings(self, tree: ast.AST, starts: Sequence[int]) -> None:
        """Build afresh each string, with its neighbours, that begins at one of the offsets."""

        def graft(node: Any) -> Any:
            is_string = isinstance(node, ast.Constant | ast.JoinedStr | _TEMPLATE)
            return self._joined(*self._span(node)) if is_string else node

        self._transform(tree, starts, graft)

    def _transform(
        self, tree: ast.AST, offsets: Sequence[int], graft: Callable[[Any], Any]
    ) -> None:
        """Offer to `graft` each node whose text holds one of the offsets."""
        pending = [tree]

        def visit(node: Any) -> Any:
            if getattr(node, "end_lineno", None) is not None:
                start, end = self._span(node)
                for decorator in getattr(node, "decorator_list", ()):
                    start = min(start, self._span(decorator)[0])
                if bisect_left(offsets, start) == bisect_left(offsets, end):
                    return node
                node = graft(node)
            if isinstance(node, ast.AST) and not isinstance(node, ast.JoinedStr):
                pending.append(node)
            return node

        while pending:
            parent = pending.pop()
            for name, value in ast.iter_fields(parent):
                if isinstance(value, list):
                    value[:] = map(visit, value)
                else:
                    setattr(parent, name, visit(value))

    def _masked(self, start: int, end: int, masks: Sequence[tuple[int, int, str]] = ()) -> str:
        every = list(masks)
        for first, last in self._literals(start, end):
            if formatted := self.layout.formatted.get(first):
                if not formatted.well_formed:
                    raise self._error(first, "malformed f-string")
                quote = self.code[last - 1]
                every.append((first, last, f"u{quote}{_blank(self.code[first:last])[2:-1]}{quote}"))
        pieces: list[str] = []
        for first, last, mask in sorted(every):
            if first >= start:
                pieces += (self.code[start:first], mask)
                start = last
        return "".join([*pieces, self.code[start:end]])

    def _literals(self, start: int, end: int) -> list[Span]:
        literals = self.layout.literals
        return literals[bisect_left(literals, (start, 0)) : bisect_left(literals, (end, 0))]

    def _expression(self, start: int, end: int) -> ast.expr:
        start, end = self._trimmed(start, end)
        if start == end:
            raise self._error(start, "an expression is missing")
        line, column = self.positions.position(start)
        opening, closing = "[]" if self.code[start] == "*" else "()"
        inner = _Grafter(f"{opening}{self.code[start:end]}{closing}")
        try:
            wrapper = inner._parsed((), "eval")
        except SyntaxError as error:
            raise self._error(start, error.msg) from None
        result: ast.expr = wrapper.body
        takes_our_brackets = inner._span(result)[0] == 0
        node: Any
        for node in ast.walk(result):
            if hasattr(node, "lineno"):
                node.col_offset += (column - 1) * (node.lineno == 1)
                node.end_col_offset += (column - 1) * (node.end_lineno == 1)
                node.lineno += line - 1
                node.end_lineno += line - 1
        if opening == "[" and isinstance(result, ast.List):
            alone = len(result.elts) == 1 and self.code[end - 1] != ","
            result = result.elts[0] if alone else ast.Tuple(result.elts, ast.Load())
        return self._at(result, start, end) if takes_our_brackets else result

    def _type_parameters(self, start: int, end: int) -> Iterator[ast.AST]:
        while True:
            comma = self._find(",", start, end)
            first, last = self._trimmed(start, comma)
            head = _PARAMETER.match(self.layout.bare, first, last)
            if not head:
                raise self._error(first)
            node = _PARAMETER_CLASSES[head[1]](name=head[2])
            equals = self._find("=", head.end(), last)
            bounded = head.end() < equals
            if bounded and (head[1] or self.code[head.end()] != ":"):
                raise self._error(first)
            if not head[1]:
                node.bound = self._expression(head.end() + 1, equals) if bounded else None
            default = self._expression(equals + 1, last) if equals < last else None
            _put(node, "default_value", default)
            yield self._at(node, first, last)
            start = comma + 1
            if not self.layout.bare[start:end].strip():
                return

    def _joined(self, start: int, end: int) -> ast.JoinedStr:
        values: list[ast.expr] = []
        is_template = False
        for first, last in self._literals(start, end):
            if formatted := self.layout.formatted.get(first):
                is_template |= "t" in formatted.prefix
                self._add_parts(values, formatted.parts, raw="r" in formatted.prefix)
            else:
                self._add_text(values, ast.literal_eval(self.code[first:last]), first, last)
        joined = self._at(ast.JoinedStr(values), start, end)
        if is_template:
            _put(joined, "is_template", True)
        return joined

    def _add_parts(
        self, values: list[ast.expr], parts: Sequence[Span | Field], *, raw: bool
    ) -> None:
        for part in parts:
            if isinstance(part, Field):
                self._add_field(values, part, raw=raw)
                continue
            text = _LINE_END.sub("\n", self.code[slice(*part)])
            text = text.replace("{{", "{").replace("}}", "}") if raw else _unescaped(text)
            self._add_text(values, text, *part)

    def _add_field(self, values: list[ast.expr], field: Field, *, raw: bool) -> None:
        start, end = field.expression
        conversion = field.conversion
        last = self._trimmed(start, end)[1] - 1
        if self.code[last] == "=":
            self._add_text(values, _LINE_END.sub("\n", self.code[start:end]), start, end)
            conversion = conversion or ("r" if field.spec is None else None)
            end = last
        spec = None
        if field.spec is not None:
            colon = self.code.index(":", field.expression[1])
            spec = self._at(ast.JoinedStr([]), colon, field.end - 1)
            self._add_parts(spec.values, field.spec, raw=raw)
        code = ord(conversion) if conversion else -1
        value = ast.FormattedValue(self._expression(start, end), code, spec)
        values.append(self._at(value, field.start, field.end))

    def _add_text(self, values: list[ast.expr], text: str, start: int, end: int) -> None:
        if not text:
            return
        if values and isinstance(previous := values[-1], ast.Constant):
            text, start = str(previous.value) + text, self._span(values.pop())[0]
        values.append(self._at(ast.Constant(text), start, end))

    def _find(self, wanted: str, start: int, end: int) -> int:
        """The first such mark outside brackets, else `end`."""
        depth = 0
        for match in _PUNCTUATION.finditer(self.layout.bare, start, end):
            if match[0] == wanted and not depth:
                return match.start()
            depth += (match[0] in "([{") - (match[0] in ")]}")
        return end

    def _trimmed(self, start: int, end: int) -> Span:
        def is_blank(offset: int) -> bool:
            return self.code[offset] in " \t\f\r\n\\" or self.layout.kind_at(offset) == "comment"

        end = min(end, len(self.code))
        while start < end and is_blank(start):
            start += 1
        while start < end and is_blank(end - 1):
            end -= 1
        return start, end

    def _span(self, node: Any) -> Span:
        offset = self.positions.offset
        return offset(node.lineno, node.col_offset), offset(node.end_lineno, node.end_col_offset)

    def _at(self, node: _Node, start: int, end: int) -> _Node:
        place = (*self.positions.position(start), *self.positions.position(end))
        vars(node).update(zip(ast.stmt._attributes, place, strict=True))
        return node

    def _error(self, offset: int, reason: str = "invalid syntax") -> SyntaxError:
        return SyntaxError(reason, ("", self.positions.line(offset), 1, ""))


def _unescaped(text: str) -> str:
    def meaning(match: re.Match[str]) -> str:
        token = match[0]
        if token in ("{{", "}}"):
            return token[0]
        return str(ast.literal_eval(f'"{token}"'))

    return _ESCAPE.sub(meaning, text)
