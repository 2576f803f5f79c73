"""An annotation may change freely if no code reads it and evaluating it cannot fail."""

from __future__ import annotations

import ast
import re

from migrate.index.symbols import Symbol
from migrate.verify.align.alignment import Pair
from migrate.verify.align.skeletons import (
    FUNCTIONS,
    DottedName,
    Skeleton,
    StringLiteral,
    dotted,
    dotted_name_of,
)
from migrate.verify.align.statements import ParsedFile, StatementNode
from migrate.verify.change import Change, TextChange
from migrate.verify.checks.annotations.equivalence import is_respelled
from migrate.verify.checks.annotations.evaluation import evaluation_fault, exists, is_harmless
from migrate.verify.checks.annotations.field_types import FieldTypes
from migrate.verify.checks.introspection import Introspection
from migrate.verify.checks.names.tokens import TokenComparer
from migrate.verify.checks.readers import ANNOTATIONS
from migrate.verify.side import Side

_DOTTED = re.compile(r"[^\W\d][\w.]*")


class Annotations:
    def __init__(self, change: Change, tokens: TokenComparer) -> None:
        self._change, self._tokens = change, tokens
        self._introspection = {
            side: Introspection(side, ANNOTATIONS) for side in (change.base, change.head)
        }
        self._field_types = FieldTypes(change.head)
        self._read: dict[StatementNode, bool] = {}

    def compare(self, pair: Pair, old: ast.expr | None, new: ast.expr | None) -> None:
        change = self._change
        is_same = False
        if old and new:
            before, after = Skeleton(pair.old.file).add(old), Skeleton(pair.new.file).add(new)
            is_same = before.shape == after.shape and self._compare_tokens(pair, before, after)
        was_eager, is_eager = _is_evaluated(pair.old), _is_evaluated(pair.new)
        if old and not is_same:
            change.excused_spans[pair.old.file.path].append(pair.old.file.span(old))
        if is_same and was_eager == is_eager:
            return
        if new and not old and pair.new.target and _is_outer(change.head, pair.new):
            change.flag("annotation", pair, "a `global` or `nonlocal` name cannot be annotated")
        elif self._is_read(pair) and not (old and new and self._is_modernised(pair, old, new)):
            holder = pair.new if pair.new.blocks else pair.new.block.owner
            library = self._introspection[change.head].missing_library(holder)
            reader = f"`{library}`" if library else "code"
            change.flag("annotation", pair, f"this annotation changes, and {reader} may read it")
        elif old and was_eager and not is_same and not is_harmless(old):
            change.flag("annotation", pair, "the annotation that was here ran code")
        elif new and is_eager and (fault := evaluation_fault(change.head, pair.new, new)):
            change.flag("annotation", pair, f"the annotation is evaluated, and {fault}")

    def check_declarations(self) -> None:
        """Take `name: type` with no value out of what was added and removed, where it is inert."""
        change, alignment = self._change, self._change.alignment
        for side, statements in (
            (change.base, alignment.removed),
            (change.head, alignment.added),
        ):
            statements[:] = [s for s in statements if not self._is_inert(side, s)]

    def _is_modernised(self, pair: Pair, old: ast.expr, new: ast.expr) -> bool:
        """Whether a dataclass's field keeps its type, and no code looks at how that is written."""
        owner = pair.new.block.owner
        return bool(
            owner
            and isinstance(owner.node, ast.ClassDef)
            and isinstance(pair.new.node, ast.AnnAssign)
            and is_respelled(self._change, pair, old, new)
            and not self._field_types.are_read(owner)
        )

    def _is_inert(self, side: Side, statement: StatementNode) -> bool:
        node = statement.node
        return (
            isinstance(node, ast.AnnAssign)
            and node.value is None
            and dotted_name_of(node.target) is not None
            and not self._is_read_in(side, statement)
            and not (
                _is_evaluated(statement) and evaluation_fault(side, statement, node.annotation)
            )
        )

    def _compare_tokens(self, pair: Pair, before: Skeleton, after: Skeleton) -> bool:
        """Whether the two say the same."""
        tokens, is_same = self._tokens, True
        for old, new in zip(before.tokens, after.tokens, strict=True):
            if isinstance(old, DottedName) and isinstance(new, DottedName):
                is_same &= self._compare_chains(pair, old, new)
            elif old.value != new.value and self._is_read(pair):
                tokens.compare(pair, old, new)
            elif (
                isinstance(old, StringLiteral)
                and isinstance(new, StringLiteral)
                and old.value != new.value
            ):
                self._change.texts.append(TextChange(old, new, pair, is_hint=True))
                is_same = False
            elif isinstance(old, StringLiteral) and isinstance(new, StringLiteral):
                is_same &= _is_literal(pair.old, old) or self._quotes_the_same(pair, old.value)
            elif old.value != new.value:
                tokens.compare(pair, old, new)
        return is_same

    def _compare_chains(self, pair: Pair, old: DottedName, new: DottedName) -> bool:
        tokens = self._tokens
        if tokens.is_undisturbed(pair, old, new):
            return True
        before, after = tokens.referents(pair, old, new)
        if not tokens.corresponds(old, new, before, after):
            is_lost = old.names == new.names and not exists(after, new) and exists(before, old)
            if is_lost and not self._change.is_unsettled(before, after):
                tokens.report_mismatch(pair, old, new, before, after)
                return True
            return tokens.is_shown_elsewhere(pair, old, new, before, after)
        is_plain = len(old.names) == before.length or old.names == new.names
        must_match = not is_plain and (_is_evaluated(pair.new) or self._is_read(pair))
        tokens.swap_along(pair, old, new, before, "member" if must_match else "hint")
        is_late = after.too_early and not before.too_early and _is_evaluated(pair.new)
        return not is_late and after.typing_only <= before.typing_only

    def _quotes_the_same(self, pair: Pair, text: str) -> bool:
        change = self._change
        for name in _DOTTED.findall(text):
            root = name.partition(".")[0]
            variables = (Symbol(s.file.path, 0, root) for s in (pair.old, pair.new))
            if change.disturbed.isdisjoint(name.split(".")) and change.is_bound_alike(*variables):
                continue
            before = change.base.referent_in(pair.old.block, name)
            after = change.head.referent_in(pair.new.block, name)
            if not change.is_same(before, after) or after.typing_only > before.typing_only:
                return False
        return True

    def _is_read(self, pair: Pair) -> bool:
        return self._is_read_in(self._change.head, pair.new)

    def _is_read_in(self, side: Side, statement: StatementNode) -> bool:
        if statement not in self._read:
            introspection, owner = self._introspection[side], statement.block.owner
            if statement.file.path.endswith(".pyi"):
                is_read = False
            elif isinstance(statement.node, FUNCTIONS):
                is_read = introspection.of_definition(statement)
            elif owner is None:
                is_read = introspection.of_module(statement.file)
            else:
                is_read = isinstance(owner.node, ast.ClassDef) and introspection.of_definition(
                    owner
                )
            self._read[statement] = is_read
        return self._read[statement]


def postpones_annotations(file: ParsedFile) -> bool:
    return file.path.endswith(".pyi") or any(
        entry.alias.name == "annotations" and getattr(entry.node, "module", "") == "__future__"
        for entry in file.body.imports
    )


def _is_outer(side: Side, statement: StatementNode) -> bool:
    scope = side.indexed(statement.file).scopes[side.scope_of(statement.block)]
    return statement.name in (scope.outer or ())


def _is_evaluated(statement: StatementNode) -> bool:
    owner = statement.block.owner
    is_local = owner and isinstance(owner.node, FUNCTIONS) and not statement.blocks
    return not is_local and not postpones_annotations(statement.file)


def _is_literal(statement: StatementNode, text: StringLiteral) -> bool:
    """Whether a string in an annotation is a value, and no quoted type."""
    hints = (hint for hint in statement.skeleton.annotations if hint)
    subscripts = (node for hint in hints for node in ast.walk(hint) if type(node) is ast.Subscript)
    return any(dotted(s).endswith("Literal") and text.node in ast.walk(s) for s in subscripts)
