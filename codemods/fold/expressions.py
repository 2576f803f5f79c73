"""The text of an expression after folding, with the brackets that it needs and no others."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from codemods.fold import literals
from codemods.fold.precedence import Level, level_of, level_wanted
from codemods.fold.text import Edit, Span, Text
from codemods.fold.values import Effect, Guarded, Values
from codemods.remove_lines import LINE_LENGTH

_OPPOSITES = {ast.In: "not in", ast.NotIn: "in", ast.Is: "is not", ast.IsNot: "is"}
_EMPTY = {ast.ListComp: "[]", ast.DictComp: "{}"}


class Piece(NamedTuple):
    text: str
    level: Level
    brackets: tuple[str, str] = ("", "")  # those that stood round it, with their line breaks
    is_new: bool = True  # else only something inside it has changed
    node: ast.expr | None = None  # the one that it is the text of


class Expressions:
    def __init__(self, text: Text, values: Values) -> None:
        self._text, self._values = text, values
        self.kept: dict[ast.expr, None] = {}  # the effects that have become statements
        self._quotes = ""  # those of the f-string that is being written

    def edit(self, node: ast.expr, parent: ast.AST, is_test: bool = False) -> Edit:
        """What takes the place of an expression. Of a test, only the truth matters."""
        start, end = self._text.bracketed(node, parent)
        piece = self._in_brackets(node, parent, is_test)
        wanted = level_wanted(node, parent) if piece.is_new else piece.level
        return start, end, self._placed(piece, wanted, (start, end))

    def edits(self, node: ast.AST) -> Iterator[Edit]:
        """Those to the expressions right inside a node."""
        values, folding = self._values, self._values.folding
        yield from self._without_items(node)
        yield from self._without_name(node)
        gone = {*folding.removed, *(folding.unbound if isinstance(node, ast.withitem) else ())}
        if isinstance(node, ast.Dict):
            gone.update(v for k, v in zip(node.keys, node.values, strict=True) if k in gone)
        for child in ast.iter_child_nodes(node):
            if child in gone or isinstance(child, ast.stmt):
                continue
            if isinstance(child, ast.FormattedValue):
                yield from self._field(child)
            elif isinstance(node, ast.JoinedStr) or not values.is_edited(child):
                continue  # the text of an f-string may carry the position of the whole
            elif not isinstance(child, ast.expr):
                yield from self.edits(child)
            elif child in getattr(node, "ifs", ()):
                yield self._filter(child, node)
            else:
                is_test = child is getattr(node, "test", getattr(node, "guard", None))
                is_negated = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
                yield self.edit(child, node, is_test or is_negated)

    def negated(self, test: ast.expr, parent: ast.AST) -> str:
        return self._placed(self._opposite(self._in_brackets(test, parent, True)), Level.CHOICE)

    def _opposite(self, piece: Piece) -> Piece:
        """Of a test: `a` for `not a`, and `a not in b` for `a in b`."""
        text, node = self._text, piece.node
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            inner = self._in_brackets(node.operand, node, True)
            return inner._replace(brackets=inner.brackets if inner.brackets[0] else piece.brackets)
        if isinstance(node, ast.Compare) and len(node.ops) == 1 and type(node.ops[0]) in _OPPOSITES:
            start, end = (
                text.bracketed(node.left, node)[1],
                text.bracketed(node.comparators[0], node)[0],
            )
            if not text.has_comment(start, end):
                edits = [*self.edits(node), (start, end, f" {_OPPOSITES[type(node.ops[0])]} ")]
                return Piece(text.spliced(*text.span(node), edits), piece.level, piece.brackets)
        return Piece(f"not {self._placed(piece, Level.NOT)}", Level.NOT)

    def statements(self, effects: Sequence[Effect], indent: str | None) -> list[str]:
        """Statements for the effects, each on its own lines; without `indent`, simple ones."""
        found = []
        for effect in effects:
            if isinstance(effect, Guarded):
                found.append(self._guarded(effect, indent))
                continue
            self._text.keep(self._text.span(effect))
            self.kept[effect] = None
            if isinstance(effect, ast.NamedExpr):
                text = f"{effect.target.id} = {self.edit(effect.value, effect)[2]}"
            else:
                piece = self._piece(effect, False)
                text = f"({piece.text})" if self._is_loose(piece.text) else piece.text
            found.append((indent or "") + text)
        return found

    def _guarded(self, effect: Guarded, indent: str | None) -> str:
        chain, (*before, last) = effect
        for operand in before if indent is not None else effect.operands:
            self._text.keep(self._text.span(operand))
        piece = self._joined(chain, before if indent is not None else effect.operands, True)
        is_negated = isinstance(chain.op, ast.Or) and indent is not None
        test = self._placed(self._opposite(piece) if is_negated else piece, Level.CHOICE)
        test = f"({test})" if self._is_loose(test) else test
        if indent is None:
            return test
        body = self.statements(self._values.effects(last), indent + self._text.step)
        return self._text.newline.join([f"{indent}if {test}:", *body])

    def _in_brackets(self, node: ast.expr, parent: ast.AST, is_test: bool) -> Piece:
        text, piece = self._text, self._piece(node, is_test)
        (first, last), (start, end) = text.bracketed(node, parent), text.span(node)
        if first == start:
            return piece
        return piece._replace(brackets=(text.source[first:start], text.source[end:last]))

    def _placed(self, piece: Piece, wanted: Level, span: Span | None = None) -> str:
        opening, closing = piece.brackets
        if not opening:
            return f"({piece.text})" if piece.level < wanted else piece.text
        is_spread = "\n" in opening or "\r" in opening
        if not piece.is_new or "#" in opening + closing or self._is_loose(piece.text):
            return opening + piece.text + closing
        tight = f"({piece.text})" if piece.level < wanted else piece.text
        return (
            opening + piece.text + closing if is_spread and not self._fits(tight, span) else tight
        )

    def _fits(self, new: str, span: Span | None) -> bool:
        text, (start, end) = self._text, span or (0, 0)
        before = start - text.starts[text.line_at(start)] if span else 0
        after = text.end_of(text.line_at(end)) - end if span else 0
        return before + len(new) + after <= LINE_LENGTH and len(new.splitlines()) == 1

    def _is_loose(self, code: str) -> bool:
        """Whether it breaks a line outside its own brackets."""
        depth = 0
        for token in re.findall(r"[][(){}\r\n]|\\\r?\n", self._text.mask(code)):
            if token in "\r\n" and not depth:
                return True
            depth += (token in "([{") - (token in ")]}")
        return False

    def _piece(self, node: ast.expr, is_test: bool) -> Piece:
        text, values = self._text, self._values
        span = text.span(node)
        if not values.is_edited(node):
            return Piece(
                text.source[span[0] : span[1]], level_of(node, text), is_new=False, node=node
            )
        if node in values.folding.ignored:
            return Piece("_", Level.ATOM)
        if literal := self._literal(node, is_test):
            text.drop(span)
            return literal
        match node:
            case ast.BoolOp():
                return self._chain(node, is_test)
            case ast.IfExp() if (branch := values.branch(node)) and not values.effects(node.test):
                return self._only(branch, node, is_test)
            case ast.NamedExpr() if node.target in values.folding.unbound:
                return self._only(node.value, node, is_test)
            case ast.UnaryOp(op=ast.Not()):
                inner = self._in_brackets(node.operand, node, True)
                if inner.is_new and (is_test or isinstance(inner.node, ast.Compare)):
                    return self._opposite(inner)._replace(is_new=True, node=None)
            case ast.ListComp() | ast.DictComp() if self._is_filtered_out(node):
                text.drop(span)
                return Piece(_EMPTY[type(node)], Level.ATOM)
            case ast.JoinedStr():
                outer, self._quotes = self._quotes, text.source[span[0] : span[1]]
                written = text.spliced(*span, list(self.edits(node)))
                self._quotes = outer
                return Piece(literals.as_plain_string(written, text.mask), Level.ATOM, is_new=False)
        return Piece(
            text.spliced(*span, self.edits(node)), level_of(node, text), is_new=False, node=node
        )

    def _literal(self, node: ast.expr, is_test: bool) -> Piece | None:
        values = self._values
        truth = values.decision(node)
        if truth is None or values.effects(node):
            return None
        known = values.value(node)
        is_written = isinstance(node, ast.Tuple | ast.List | ast.Set | ast.IfExp)
        if isinstance(node, ast.BinOp):  # `4 * 1024` says more than its product
            is_written = not (known and known.is_derived)
        if isinstance(node, ast.BoolOp):  # a literal operand keeps its spelling
            is_written = not values.is_edited(values.live_operands(node)[-1])
        if not is_test and (known is None or (is_written and node not in values.folding.known)):
            return None
        value = truth if is_test or known is None else known.value
        spelled = literals.spelled(value, self._text.quote, self._quotes)
        if spelled is None:
            return None
        is_number = isinstance(value, int | float | complex) and not isinstance(value, bool)
        level = Level.SUM if spelled[0] == "-" else Level.NUMBER if is_number else Level.ATOM
        return Piece(spelled, level)

    def _only(self, part: ast.expr, node: ast.expr, is_test: bool) -> Piece:
        self._text.drop(self._text.span(node))
        self._text.keep(self._text.span(part))
        return self._in_brackets(part, node, is_test)._replace(is_new=True)

    def _chain(self, node: ast.BoolOp, is_test: bool) -> Piece:
        values = self._values
        *before, last = values.live_operands(node)
        kept = [operand for operand in before if not values.is_neutral(operand, node)]
        is_idle = bool(kept) and values.is_neutral(last, node)
        # As a value, `a and True` is `a` only if that is a truth value.
        if not (is_idle and (is_test or all(map(values.is_boolean, (kept[-1], last))))):
            kept.append(last)
        for operand in node.values:
            if operand not in kept:
                self._text.drop(self._text.span(operand))
        return self._joined(node, kept, is_test)._replace(is_new=kept != node.values)

    def _joined(self, node: ast.BoolOp, kept: list[ast.expr], is_test: bool) -> Piece:
        """Some operands, each with what stood before it: an operator, line breaks, comments."""
        text = self._text
        if not kept[1:]:
            return self._in_brackets(kept[0], node, is_test)
        spans = [text.bracketed(operand, node) for operand in node.values]
        pieces = []
        for operand, previous in zip(kept, [None, *kept], strict=False):
            if previous is not None:
                after, number = node.values.index(previous), node.values.index(operand)
                own, next_one = ((spans[n][1], spans[n + 1][0]) for n in (after, number - 1))
                has_any = text.has_comment(*own) or text.has_comment(*next_one)
                start, end = own if has_any else next_one
                pieces.append(text.source[start:end])
            pieces.append(self.edit(operand, node, is_test)[2])
        return Piece("".join(pieces), level_of(node, text))

    def _filter(self, test: ast.expr, parent: ast.AST) -> Edit:
        """A comprehension's `if`, which goes if it always holds."""
        text = self._text
        if not self._values.decision(test) or self._values.effects(test) or self._quotes:
            return self.edit(test, parent, True)
        start, end = text.bracketed(test, parent)
        text.drop((start, end))
        keyword = text.bare.rindex("if", 0, start)
        gap = len(text.bare[:keyword].rstrip())
        return keyword if text.has_comment(gap, keyword) else gap, end, ""

    def _is_filtered_out(self, node: ast.ListComp | ast.DictComp) -> bool:
        values, loop = self._values, node.generators[0]
        if values.effects(loop.iter) or values.context.acts(loop):
            return False
        never = next((n for n, test in enumerate(loop.ifs) if values.decision(test) is False), -1)
        return never >= 0 and not any(map(values.effects, loop.ifs[: never + 1]))

    def _field(self, field: ast.FormattedValue) -> Iterator[Edit]:
        """A field of an f-string whose value is known becomes part of its text."""
        text, values = self._text, self._values
        known, (start, end) = values.value(field.value), text.bracketed(field.value, field)
        is_template = re.match("[rR]?[tT]", self._quotes)  # whose fields are no mere text
        if (
            known
            and not is_template
            and values.is_edited(field.value)
            and not values.effects(field.value)
        ):
            if inlined := literals.inlined(text.source, start, end, known.value):
                text.drop((start, end))
                yield inlined
                return
        if values.is_edited(field.value) and not literals.shows_itself(text.source, end):
            start, end, new = self.edit(field.value, field)
            yield start, end, f" {new} " if new.startswith("{") else new
        if field.format_spec is not None:
            yield from self.edits(field.format_spec)

    def _without_name(self, node: ast.AST) -> Iterator[Edit]:
        """The `as name` of a handler, or of an item of a `with`."""
        text, unbound = self._text, self._values.folding.unbound
        if isinstance(node, ast.withitem) and node.optional_vars in unbound:
            assert node.optional_vars is not None
            start = text.bracketed(node.context_expr, node)[1]
            yield start, text.bracketed(node.optional_vars, node)[1], ""
        elif isinstance(node, ast.ExceptHandler) and node.type and node in unbound:
            start = text.bracketed(node.type, node)[1]
            yield start, text.bare.index(":", start), ""

    def _without_items(self, node: ast.AST) -> list[Edit]:
        text, removed = self._text, self._values.folding.removed
        items: list[ast.AST | None]
        match node:
            case ast.List() if not removed.isdisjoint(node.elts):
                items, spans = [*node.elts], [text.bracketed(one, node) for one in node.elts]
            case ast.Dict() if not removed.isdisjoint(node.keys) and all(node.keys):
                items = [*node.keys]
                pairs = zip(filter(None, node.keys), node.values, strict=True)
                spans = [(text.bracketed(k, node)[0], text.bracketed(v, node)[1]) for k, v in pairs]
            case ast.Call() if not removed.isdisjoint((*node.args, *node.keywords)):
                found = {text.bracketed(one, node): one for one in node.args}
                placed = {**found, **{text.span(one): one for one in node.keywords}}
                spans = sorted(placed)
                items = [placed[span] for span in spans]
            case _:
                return []
        return text.without(spans, {n for n, item in enumerate(items) if item in removed})
