"""Statements that may stand in both modules, since a second one gives what the first does."""

from __future__ import annotations

import re

from migrate.effects.completion import outermost
from migrate.index.facts import Attribute, Call, Expr, Name, Text
from migrate.index.file import File
from migrate.index.outline import IMPORTS, Outline
from migrate.index.symbols import Symbol
from migrate.refactor.move.checks.version import Version

_QUESTION = re.compile(r"_?(?:is|has)_\w+")
LOGGER_MAKERS = ("getLogger", "get_logger", "init_logger")
_LOGGING = re.compile(
    r"(?:debug|info|warn|warning|error|exception|critical|log)(?:_once)?|isEnabledFor"
)
_CONDITIONS = ("If", "Try")


def inner_statements(outline: Outline, number: int) -> list[int]:
    later = range(number + 1, len(outline.statements))
    return [inner for inner in later if outermost(outline, inner) == number]


def is_guarded_import(outline: Outline, number: int) -> bool:
    """Whether an `if` or a `try` only imports, and else sets names to constants or to others."""
    file, statements = outline.file, outline.statements
    if statements[number].kind not in _CONDITIONS or outline.is_script_code(number + 1):
        return False
    inner = [statements[one] for one in inner_statements(outline, number)]
    values = (file.exprs[one.first : one.last] for one in inner if one.kind == "Assign")
    return (
        any(one.kind in IMPORTS for one in inner)
        and all(one.kind in (*IMPORTS, *_CONDITIONS, "Pass", "Assign") for one in inner)
        and all(_is_plain(expr) for exprs in values for expr in exprs)
    )


def is_logger(outline: Outline, number: int) -> bool:
    """`logger = logging.getLogger(__name__)`, which the module only logs with."""
    file, call = outline.file, _assigned_call(outline, number)
    if call is None or file.last_name(call.func) not in LOGGER_MAKERS:
        return False
    reads = file.reads(outline.makes[number][0].name, 0)
    return [*map(file.path_of, call.args)] == ["__name__"] and all(
        _LOGGING.fullmatch(file.last_name(user)) for read in reads for user in file.parents(read)
    )


def may_be_copied(version: Version, file: File, number: int) -> bool:
    """A logger, a type variable, an answer about the platform, or an import with its guard."""
    outline = version.effects.outline(file.path)
    if is_guarded_import(outline, number):
        return True
    call = _assigned_call(outline, number)
    if call is None or not _is_constant(version, outline.makes[number][0]):
        return False
    name = file.last_name(call.func)
    is_question = bool(_QUESTION.fullmatch(name)) and not (call.args or call.keywords)
    return is_question or name in ("TypeVar", "ParamSpec") or is_logger(outline, number)


def may_stand_for_another(version: Version, file: File, number: int) -> bool:
    """Also a plain constant, where the other module has the same already."""
    outline, statement = version.effects.outline(file.path), file.facts.statements[number]
    if may_be_copied(version, file, number):
        return True
    exprs = file.exprs[statement.first : statement.last]
    is_literal = statement.kind == "Assign" and all(type(expr) is Text for expr in exprs)
    return is_literal and all(_is_constant(version, one) for one in outline.makes[number])


def _is_constant(version: Version, variable: Symbol) -> bool:
    bindings = version.model.files[variable.path].bindings_of(variable.name, 0)
    return len(bindings) == 1 and not version.writers(variable)


def _assigned_call(outline: Outline, number: int) -> Call | None:
    statement = outline.statements[number]
    if statement.kind != "Assign" or statement.parent >= 0 or len(outline.makes[number]) != 1:
        return None
    call = outline.file.expr(outline.bindings(outline.makes[number][0])[0].value)
    return call if type(call) is Call else None


def _is_plain(expr: Expr) -> bool:
    return isinstance(expr, Name | Text) or (type(expr) is Attribute and expr.stored is None)
