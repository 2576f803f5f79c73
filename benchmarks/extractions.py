"""Blocks of real functions, each extracted rightly and then with one mistake."""

import ast
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace

KINDS = (
    "dropped result",
    "swapped arguments",
    "repeated call",
    "reordered block",
    "dropped statement",
    "return left in the helper",
)
NAME = "_extracted"
_STAYING = (
    ast.Break, ast.Continue, ast.Yield, ast.YieldFrom, ast.Await, ast.FunctionDef, ast.Lambda,
    ast.ClassDef, ast.Delete, ast.Global, ast.Nonlocal, ast.Import, ast.ImportFrom, ast.NamedExpr,
)  # fmt: skip


@dataclass(frozen=True)
class Extraction:
    top: ast.stmt  # the module's statement that holds the block
    block: list[ast.stmt]
    body: list[ast.stmt]  # the helper's
    parameters: list[str]
    arguments: list[str]
    results: list[str]
    calls: int = 1

    def made(self, code: str) -> str:
        lines, results = code.splitlines(keepends=True), ", ".join(self.results)
        call = f"{results} = " * bool(results) + f"{NAME}({', '.join(self.arguments)})\n"
        first, last = self.block[0], self.block[-1]
        lines[first.lineno - 1 : last.end_lineno] = [" " * first.col_offset + call] * self.calls
        helper = ast.parse(f"def {NAME}({', '.join(self.parameters)}): return {results}").body[0]
        helper.body[:0] = self.body
        row = min(node.lineno for node in (self.top, *self.top.decorator_list)) - 1
        lines[row:row] = [ast.unparse(helper) + "\n\n\n"]
        return "".join(lines)


def names(nodes: list[ast.AST], kind: type) -> set[str]:
    parts = (part for node in nodes for part in ast.walk(node))
    return {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, kind)}


def assigned(statements: list[ast.stmt]) -> set[str]:
    """The variables that have a value once these have run."""
    return names(
        [t for one in statements if isinstance(one, ast.Assign) for t in one.targets], ast.Store
    )


def runs(
    block: list[ast.stmt], bound: set[str]
) -> Iterator[tuple[list[ast.stmt], int, int, set[str]]]:
    """Each run of two to four statements in no `try` or `with`, and what has a value before it."""
    for start, statement in enumerate(block):
        before = bound | assigned(block[:start])
        for end in range(start + 2, min(start + 4, len(block)) + 1):
            yield block, start, end, before
        if isinstance(statement, ast.If | ast.For | ast.While):
            target = [statement.target] if isinstance(statement, ast.For) else []
            yield from runs(statement.body, before | names(target, ast.Store))


def extractions(code: str) -> Iterator[tuple[Extraction, list[ast.stmt]]]:
    """Each with the statements that follow its block."""
    for top in ast.parse(code).body:
        members = top.body if isinstance(top, ast.ClassDef) else [top]
        for function in (one for one in members if isinstance(one, ast.FunctionDef)):
            given = {arg.arg for arg in ast.walk(function.args) if isinstance(arg, ast.arg)}
            own, text = given | names([function], ast.Store), ast.unparse(function)
            if any(
                word in text for word in ("global ", "lambda", "del ", "super(", ".__", " def ")
            ):
                continue
            for block, start, end, bound in runs(function.body, given):
                part = block[start:end]
                nodes = [node for one in part for node in ast.walk(one)]
                if any(isinstance(node, _STAYING) for node in nodes) or _is_text(part[0]):
                    continue
                outside = (
                    n for n in ast.walk(function) if isinstance(n, ast.Name) and n not in nodes
                )
                stored, read = names(part, ast.Store), names(part, ast.Load)
                results = stored & ({name.id for name in outside} | bound)
                parameters = sorted((read | results) & bound)
                if results <= bound | assigned(part) and read & own <= bound | assigned(part):
                    found = Extraction(top, part, part, parameters, parameters, sorted(results))
                    yield found, block[end:]


def _is_text(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _has(statement: ast.stmt, kind: type) -> bool:
    return any(isinstance(node, kind) for node in ast.walk(statement))


def mistakes(right: Extraction, rest: list[ast.stmt]) -> Iterator[tuple[str, Extraction]]:
    body = right.body
    calling = [number for number, one in enumerate(body) if _has(one, ast.Call)]
    for name in sorted(names(rest[:1], ast.Load) & assigned(body))[:1]:
        yield "dropped result", replace(right, results=[r for r in right.results if r != name])
    if (
        len(read := sorted(names(body, ast.Load).intersection(right.arguments) - assigned(body)))
        > 1
    ):
        swap = {read[0]: read[1], read[1]: read[0]}
        yield (
            "swapped arguments",
            replace(right, arguments=[swap.get(a, a) for a in right.arguments]),
        )
    if calling:
        yield "repeated call", replace(right, calls=2)
        yield "dropped statement", replace(right, body=body[: calling[0]] + body[calling[0] + 1 :])
    if calling[1:] and ast.dump(body[calling[0]]) != ast.dump(body[calling[1]]):
        swap = {calling[0]: calling[1], calling[1]: calling[0]}
        yield (
            "reordered block",
            replace(right, body=[body[swap.get(n, n)] for n in range(len(body))]),
        )


def variants(code: str, rng: random.Random) -> Iterator[tuple[str, int, str]]:
    """The kind, line and text of each. A right one has the kind `none`, and its mistakes follow."""
    found = list(extractions(code))
    for right, rest in rng.sample(found, len(found)):
        line = right.block[0].lineno
        if not any(_has(one, ast.Return) for one in right.block):
            yield "none", line, right.made(code)
            yield from ((kind, line, wrong.made(code)) for kind, wrong in mistakes(right, rest))
        elif rest:
            yield "return left in the helper", line, right.made(code)
