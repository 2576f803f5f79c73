"""Edits of a file that no proof about other code can see.

A proof reads a file's facts, and a few kinds of comment. An edit is inert if it leaves those as
they were, apart from their positions and from new functions that are tied to nothing.
"""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import astuple

from migrate.index.extract import extract
from migrate.index.facts import Attribute, Call, Definition, Name, Text, line_of
from migrate.index.file import File
from migrate.index.outline import Outline
from migrate.index.search import word_pattern
from migrate.index.symbols import Symbol
from migrate.models.reflection import CALLS
from migrate.refactor.prune.liveness import Liveness
from migrate.refactor.prune.reach.code import type_comments
from migrate.refactor.prune.roots.entry_points import marked_statements
from migrate.syntax.parse import ParseFailure, parse
from migrate.syntax.source import read_source
from migrate.workspace.provenance import is_generated

_READ_AS_TEXT = ("__init__.py", "conftest.py", "setup.py")
_SENTENCE = re.compile(r"(?=.*\w \w)[\w .,:;!?'`()=-]*(?:%[sdrf][\w .,:;!?'`()=-]*)*")
_POSITIONS, _LINES = ("at", "end", "start"), ("first_line", "last_line")


class InertEdit(NamedTuple):
    lines: dict[int, int]  # the new line of each old one on which the facts agree
    added: list[Symbol]  # the new functions, which have no verdict yet


def inert_edit(liveness: Liveness, path: str, before: bytes) -> InertEdit | None:
    model = liveness.model
    file = model.files.get(path) if path.endswith(".py") else None
    if file is None or path.endswith(_READ_AS_TEXT):
        return None
    try:
        old, new = read_source(path, before), model.files.source(path)
        old_file, tree = File(path, extract(parse(old.code), old.code)), parse(new.code)
    except (ParseFailure, RecursionError):
        return None
    if is_generated(before) != is_generated(model.tree.read(path)):
        return None
    added = [
        scope for scope in _new_functions(old_file, file) if _is_isolated(liveness, file, scope)
    ]
    bodies = [file.scopes[scope] for scope in added]
    dropped = {line for body in bodies for line in range(body.first_line, body.last_line + 1)}
    tree.body = [
        node for node in tree.body if not (type(node) is ast.FunctionDef and node.lineno in dropped)
    ]
    new_file = File(path, extract(tree, new.code))
    pairs: set[tuple[int, int]] = set()
    if not _are_alike(old_file.facts, new_file.facts, pairs):
        return None
    if [*_outer_text(old_file, old.rows, set())] != [*_outer_text(new_file, new.rows, dropped)]:
        return None
    moved_comments = type_comments(new.rows)
    pairs.update((line, moved_comments[word]) for word, line in type_comments(old.rows).items())
    lines = dict(pairs)
    for line in {line for line, moved in pairs if lines[line] != moved}:
        del lines[line]
    return InertEdit(lines, [file.symbol(scope) for scope in added])


def _new_functions(old: File, new: File) -> Iterator[int]:
    """None in a module that had only imports, as such a one passes their names on."""
    known = old.scopes[0].bindings
    if any(binding.kind != "import" for bindings in known.values() for binding in bindings):
        for number, scope in enumerate(new.scopes):
            if scope.kind == "function" and scope.parent == 0 and scope.name not in known:
                yield number


def _is_isolated(liveness: Liveness, file: File, scope: int) -> bool:
    """Whether a function names only its own variables and plain builtins, and nothing names it."""
    model, body, code = liveness.model, file.scopes[scope], liveness.code
    name, outline = body.name, code.outline(file.path)
    statement = outline.statements[outline.statement_on(body.first_line)]
    if (
        statement.parent >= 0
        or body.decorators
        or body.outer
        or name.startswith("__")
        or hasattr(builtins, name)
    ):
        return False
    if code.paths.is_test(file.path) or code.paths.frozen(file.path):
        return False
    mentions = word_pattern(name).findall(model.files.source(file.path).code)
    if len(mentions) > 1 or model.search.files_containing(name) != [file.path]:
        return False
    if liveness.graph.documents.holding(name) or code.texts.holding(name):
        return False
    inner = [
        s for s in file.scopes if body.first_line <= s.first_line <= body.last_line and s.parent > 0
    ]
    if any(one.kind != "comprehension" for one in inner):
        return False
    if any(body.first_line <= line_of(entry.at) <= body.last_line for entry in file.facts.imports):
        return False
    if any(type(expr) is Call for expr in file.exprs[statement.first : body.first]):
        return False
    return all(_is_local(file, index) for index in range(statement.first, body.last))


def _is_local(file: File, index: int) -> bool:
    expr = file.exprs[index]
    if type(expr) is not Name:
        return not isinstance(expr, Attribute | Definition | Text) or _is_prose(expr)
    if 0 not in file.declaring_scopes(expr.id, expr.scope, index):
        return True
    is_builtin = hasattr(builtins, expr.id) and not expr.id.startswith("_")
    is_hidden = expr.id in file.scopes[0].bindings or bool(file.stars)
    return is_builtin and not is_hidden and f"builtins.{expr.id}" not in CALLS


def _is_prose(expr: object) -> bool:
    """Of a docstring only the imports and the doctests count, and of a message only its fields."""
    if type(expr) is not Text or "import" in expr.value:
        return False
    return expr.role == "docstring" or (
        expr.role == "message" and bool(_SENTENCE.fullmatch(expr.value))
    )


def _are_alike(old: object, new: object, pairs: set[tuple[int, int]]) -> bool:
    """Whether two facts differ only in their positions, whose lines are added to `pairs`."""
    if type(old) is not type(new):
        return False
    if isinstance(old, Struct) and isinstance(new, Struct):
        for field, one, other in zip(
            old.__struct_fields__, astuple(old), astuple(new), strict=True
        ):
            if field in _POSITIONS:
                pairs.add((line_of(one), line_of(other)))
            elif field == "first_line":
                pairs.add((one, other))
            elif field not in _LINES and not (
                field == "value" and _is_prose(old) and _is_prose(new)
            ):
                if not (one == other if type(one) in (int, str) else _are_alike(one, other, pairs)):
                    return False
        return True
    if isinstance(old, dict) and isinstance(new, dict):
        return [*old] == [*new] and _are_alike([*old.values()], [*new.values()], pairs)
    if isinstance(old, list | tuple) and isinstance(new, list | tuple):
        both = zip(old, new, strict=False)
        return len(old) == len(new) and all(_are_alike(one, other, pairs) for one, other in both)
    return old == new


def _outer_text(file: File, rows: list[str], dropped: set[int]) -> Iterator[object]:
    """The code outside functions, what comments tell this tool, and which nested imports touch."""
    functions = (scope for scope in file.scopes if scope.kind == "function")
    inside = dropped.union(*(range(line_of(one.at) + 1, one.last_line + 1) for one in functions))
    for line, row in enumerate(rows, 1):
        is_comment = row.lstrip().startswith("#") and not row.startswith("#!")
        if line not in inside and row.strip() and not is_comment:
            yield row
    yield rows[0].startswith("#!"), type_comments(rows).keys()
    yield marked_statements(Outline(file), rows)
    nested = [s for s in file.facts.statements if s.parent >= 0 and s.kind.startswith("Import")]
    yield [min(b.first_line - a.last_line, 2) for a, b in pairwise(nested)]
