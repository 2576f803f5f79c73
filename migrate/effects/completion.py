"""The statements that make up a module's definition: those that bind it, and those that fill it."""

from __future__ import annotations

from collections.abc import Collection

from migrate.index.facts import Attribute, Call, Name, Subscript
from migrate.index.file import File
from migrate.index.outline import DEFINITIONS, IMPORTS, Outline
from migrate.index.symbols import Symbol

_LATER = ("function", "lambda", "doctest")


def outermost(outline: Outline, number: int) -> int:
    while (parent := outline.statements[number].parent) >= 0:
        number = parent
    return number


def binding_statements(outline: Outline, name: str) -> list[int]:
    """The top-level statements that bind a module's name, themselves or in a branch."""
    made = outline.made.get(Symbol(outline.file.path, 0, name), ())
    return sorted({outermost(outline, number) for number in made})


def names_bound(outline: Outline, number: int) -> list[str]:
    """The module's names that a top-level statement binds."""
    inside = (n for n in outline.makes if outermost(outline, n) == number)
    return [*dict.fromkeys(s.name for n in sorted(inside) for s in outline.makes[n] if not s.scope)]


def completed_by(outline: Outline, number: int) -> set[str]:
    """The module's own names that a statement is there to fill, as `TABLE.update(...)` is."""
    file, statement = outline.file, outline.statements[number]
    if generic := _registered_with(outline, number):
        return {generic}
    if statement.parent >= 0 or statement.kind in (*DEFINITIONS, *IMPORTS):
        return set()
    inner = [n for n in range(number, len(outline.statements)) if outermost(outline, n) == number]
    if any(outline.is_script_code(n) or outline.statements[n].kind in DEFINITIONS for n in inner):
        return set()
    targets = []
    for one in (outline.statements[n] for n in inner):
        call = file.expr(one.last - 1) if one.kind == "Expr" and one.last > one.first else None
        if type(call) is Call:
            method = file.expr(call.func)
            is_setting = file.path_of(call.func) == "setattr" and call.args
            targets.append(call.args[0] if is_setting else getattr(method, "value", -1))
    for expr in map(file.expr, file.outside_of(_LATER, range(statement.first, statement.last), 0)):
        if isinstance(expr, Attribute | Subscript) and expr.stored is not None:
            targets.append(expr.value)
    names = {_root(file, index) for index in targets}
    is_own = all(not outline.is_import(Symbol(file.path, 0, name)) for name in names)
    return names if is_own else set()


def statements_of(outline: Outline, names: Collection[str]) -> list[int]:
    """All the top-level statements that make some of a module's names, in order."""
    file = outline.file
    found = {number for name in names for number in binding_statements(outline, name)}
    reads = (index for name in names for index in file.reads(name, 0))
    for number in {outermost(outline, outline.statement_at(index)) for index in reads} - found:
        if (filled := completed_by(outline, number)) and filled.issubset(names):
            found.add(number)
    return sorted(found)


def _registered_with(outline: Outline, number: int) -> str:
    """The `singledispatch` function of which a private one, that nothing names, is a case."""
    file, statement = outline.file, outline.statements[number]
    if statement.parent >= 0 or statement.kind != "FunctionDef" or number not in outline.makes:
        return ""
    body = file.scopes[outline.body_of(number)]
    called = {file.path_of(getattr(file.expr(one), "func", one)) for one in body.decorators}
    if len(called) != 1 or not body.name.startswith("_") or file.reads(body.name, 0):
        return ""
    generic, _, method = called.pop().partition(".")
    bodies = outline.bodies(Symbol(file.path, 0, generic), "function")
    decorators = (file.last_name(one) for scope in bodies for one in file.scopes[scope].decorators)
    return generic if method == "register" and "singledispatch" in decorators else ""


def _root(file: File, index: int) -> str:
    while isinstance(expr := file.expr(index), Attribute | Subscript):
        index = expr.value
    return expr.id if type(expr) is Name else ""
