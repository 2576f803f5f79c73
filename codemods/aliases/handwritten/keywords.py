"""Recognise old keywords that people keep working: a test for one, a warning, and a handover.

def plan(max_req=None, *, max_bs=None):
    if max_bs is not None:                  # or: if "max_bs" in kwargs:
        warnings.warn("max_bs is deprecated", DeprecationWarning)
        max_req = max_bs                    # or: kwargs.pop("max_bs")
"""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from codemods.aliases.source import Edit, Function, Source, without_docstring


class OldKeyword(NamedTuple):
    old: str
    new: str
    test: ast.If
    warnings: list[ast.stmt]
    parameter: ast.arg | None  # None if it comes in `**kwargs`
    fault: str


def old_keywords(function: Function) -> Iterator[OldKeyword]:
    """Only tests at the top count, since nothing has read the new name before them."""
    args = function.args
    named = {arg.arg: arg for arg in (*args.args, *args.kwonlyargs)}
    for test in without_docstring(function):
        match test:
            case ast.If(
                ast.Compare(ast.Name(old), [ast.IsNot()], [unset]),
                [*lines, ast.Assign([ast.Name(new)], ast.Name(given))],
                [],
            ) if given == old != new and {old, new} <= named.keys() and _reads(function, old) == 2:
                if ast.dump(unset) != _default(args, old):
                    return
                fault = _parameter_fault(args, old, new, unset)
                yield OldKeyword(old, new, test, lines, named[old], fault)
            case ast.If(
                ast.Compare(ast.Constant(str(old)), [ast.In()], [ast.Name(table)]),
                [*lines, ast.Assign([ast.Name(new)], taken)],
                [],
            ) if args.kwarg and table == args.kwarg.arg and new in named and old not in named:
                if ast.unparse(taken) != f"{table}.pop({old!r})":
                    return
                is_optional = _default(args, new) is not None
                yield OldKeyword(old, new, test, lines, None, "" if is_optional else _required(new))
            case _:
                return


def _reads(function: Function, name: str) -> int:
    return sum(isinstance(node, ast.Name) and node.id == name for node in ast.walk(function))


def _defaults(args: ast.arguments) -> dict[ast.arg, ast.expr | None]:
    last = zip(reversed(args.args), reversed(args.defaults), strict=False)
    return dict([*last, *zip(args.kwonlyargs, args.kw_defaults, strict=True)])


def _default(args: ast.arguments, name: str) -> str | None:
    found = (value for arg, value in _defaults(args).items() if arg.arg == name and value)
    return next(map(ast.dump, found), None)


def _required(new: str) -> str:
    return f"{new} has no default, so the old keyword alone is not enough"


def _parameter_fault(args: ast.arguments, old: str, new: str, unset: ast.expr) -> str:
    if _default(args, new) is None:
        return _required(new)
    if isinstance(unset, ast.Constant) and _default(args, new) != ast.dump(unset):
        return f"{old}={ast.unparse(unset)} gives the default of {new}"
    if any(arg.arg == old for arg in args.args[: None if args.vararg else -1]):
        return f"{old} holds a position before other parameters"
    return ""


def without_parameters(source: Source, gone: Collection[tuple[str, str]]) -> Source:
    """The source without these parameters, each given as its function's name and its own."""
    for owner, name in sorted(gone):
        for function in (node for title, node in source.definitions if title == owner):
            defaults = _defaults(function.args) if isinstance(function, Function) else {}
            for arg, value in defaults.items():
                if arg.arg == name and value and isinstance(function, Function):
                    source = source.edited([_removal(source, function, arg, value)])
            break
    return source


def _removal(source: Source, function: Function, arg: ast.arg, default: ast.expr) -> Edit:
    """Takes a parameter with the comma before it, and with a `*` that only it needed."""
    first, last = function.lineno, default.end_lineno or default.lineno
    lines = [line.encode() for line in source.lines]
    before = b"".join([*lines[first - 1 : arg.lineno - 1], lines[arg.lineno - 1][: arg.col_offset]])
    after = lines[last - 1][default.end_col_offset :]
    if function.args.kwonlyargs == [arg]:
        before = re.sub(rb"(?<=[\s,])\*\s*,\s*\Z", b"", before)
    if re.search(rb"\n[ \t]*\Z", before) and re.match(rb"\s*,?\s*(?:#|\Z)", after):
        return Edit(first, last, [before.rstrip(b" \t").decode()])  # it had lines of its own
    if comma := re.search(rb",\s*\Z", before):
        return Edit(first, last, [(before[: comma.start()] + after).decode()])
    return Edit(first, last, [(before + re.sub(rb"\A\s*, *", b"", after)).decode()])
