"""Small edits of Python code that change what it does."""

import ast
import random
from collections.abc import Iterator

from migrate.syntax.positions import Positions

KINDS = ("operator", "constant", "argument order", "indentation", "missed use")
OPERATORS = {
    "+": "-", "-": "+", "*": "+", "==": "!=", "!=": "==", "<": "<=", "<=": "<", ">": ">=",
    ">=": ">", "and": "or", "or": "and", "is": "is not", "is not": "is", "in": "not in",
    "not in": "in",
}  # fmt: skip
SUFFIX = "_renamed"

Edit = tuple[int, int, str]


def edits(code: str) -> Iterator[tuple[str, Edit]]:
    positions = Positions(code)

    def span(node: ast.AST) -> tuple[int, int]:
        start = positions.offset(node.lineno, node.col_offset)
        return start, positions.offset(node.end_lineno, node.end_col_offset)

    def operator(left: ast.AST, right: ast.AST) -> Iterator[tuple[str, Edit]]:
        start, end = span(left)[1], span(right)[0]
        if other := OPERATORS.get(code[start:end].strip()):
            yield "operator", (start, end, f" {other} ")

    tree = ast.parse(code)
    hints = (getattr(n, field, None) for n in ast.walk(tree) for field in ("annotation", "returns"))
    inert = {part for hint in hints if hint for part in ast.walk(hint)}
    for node in (node for node in ast.walk(tree) if node not in inert):
        match node:
            case ast.BinOp(left, _, right) | ast.Compare(left, _, [right]):
                yield from operator(left, right)
            case ast.BoolOp(_, [left, right]):
                yield from operator(left, right)
            case ast.Constant(bool(value)):
                yield "constant", (*span(node), str(not value))
            case ast.Constant(int(value)):
                yield "constant", (*span(node), str(value + 1))
            case ast.Call(_, [first, second, *_]) if ast.dump(first) != ast.dump(second):
                (a, b), (c, d) = span(first), span(second)
                yield "argument order", (a, d, code[c:d] + code[b:c] + code[a:b])
            case ast.If(_, [_, *_, last], []) | ast.For(_, _, [_, *_, last], []):
                start = span(last)[0]
                if last.lineno == last.end_lineno and not isinstance(last, ast.Pass):
                    yield "indentation", (start - last.col_offset + node.col_offset, start, "")
            case ast.Name(name, ast.Load()) | ast.Attribute(_, name) if name.endswith(SUFFIX):
                yield "missed use", (span(node)[1] - len(SUFFIX), span(node)[1], "")
            case ast.keyword(str(name)) if name.endswith(SUFFIX):
                end = span(node)[0] + len(name)
                yield "missed use", (end - len(SUFFIX), end, "")


def mutated(code: str, kind: str, near: list[int], rng: random.Random) -> tuple[str, int] | None:
    """A mutant that parses, changed as close to some lines as chance allows, and its line."""

    def line(edit: Edit) -> int:
        return code.count("\n", 0, edit[0]) + 1

    choices = [(line(edit), edit) for other, edit in edits(code) if other == kind]
    choices.sort(key=lambda choice: min((abs(choice[0] - at) for at in near), default=0))
    for at, (start, end, text) in rng.sample(choices[:8], len(choices[:8])):
        mutant = code[:start] + text + code[end:]
        try:
            ast.parse(mutant)
        except SyntaxError:
            continue
        return mutant, at
    return None
