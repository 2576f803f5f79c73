"""The imports that aliases need: sorted in where isort would put them, and taken out exactly."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Collection, Iterator
from itertools import takewhile

from codemods.aliases.source import (
    Definition,
    Edit,
    Source,
    imported_name,
    insertion,
    span,
    without_docstring,
)
from codemods.aliases.spec import AliasError, Setting
from codemods.aliases.templates import IMPORTS
from codemods.remove import Removals, remove

Import = ast.Import | ast.ImportFrom

_ANNOTATION = re.compile(r"[\w.]+(\[.*| \|.*)|(\w+\.)?[A-Z]\w*", re.DOTALL)
_HEADER_COMMENT = re.compile(
    r"#(!|.*coding[:=]|\s*(type|mypy|ruff|flake8|pylint|pyright):|.*(copyright|licen[cs]e))",
    re.IGNORECASE,
)


def standard_imports(source: Source) -> Iterator[tuple[str, str, Import]]:
    """Each name that only a top-level import binds, with the `$name` that it stands for."""
    for node in source.tree.body:
        if not isinstance(node, Import):
            continue
        for alias in node.names:
            module, is_from = IMPORTS.get(alias.name, ("", False))
            if isinstance(node, ast.ImportFrom):
                homes = (module, "typing") if alias.name == "Callable" else (module,)
                matches = is_from and not node.level and node.module in homes
            else:
                matches = bool(module) and not is_from
            name = imported_name(alias)
            if matches and source.bindings[name] == [node]:
                yield name, alias.name, node


def with_imports(
    source: Source,
    needed: Collection[str],
    before: int,
    setting: Setting,
    own: Collection[str] = (),
) -> tuple[Source, dict[str, str]]:
    """The source with each `$name` imported above a line, and how to spell each.

    `own` are the names that the source already spells so, for its aliases.
    """
    # Expiry removes an import that only aliases use, so they never adopt an unused one, nor take
    # a name that the file uses for something else.
    used = used_names(source.tree) - set(own)
    spellings = {
        standard: name
        for name, standard, node in standard_imports(source)
        if node.lineno < before and name in used
    }
    taken = source.bindings.keys() | setting.submodules | used
    # Each import means another parse, so work on the top of the file alone.
    code = without_docstring(source.tree)[len(leading_imports(source)) :]
    cut = span(code[0])[1] if code else len(source.lines)
    rest = source.text[len("".join(source.lines[:cut])) :]
    head = source.with_text(source.text.removesuffix(rest))
    for standard in sorted(set(needed) - spellings.keys()):
        head, spellings[standard] = _with_import(head, standard, taken, spellings, setting.width)
    return source.with_text(head.text + rest), spellings


def _with_import(
    head: Source, standard: str, taken: Collection[str], spellings: dict[str, str], width: int
) -> tuple[Source, str]:
    if standard not in taken and (merged := _merged(head, standard, width)):
        return merged, standard
    # isort gives an import with `as` a line of its own, beside another from the same module.
    is_plain = standard not in taken and not _from_import(head, standard)
    if standard == "TYPE_CHECKING" and not is_plain:  # checkers know it only by that name
        typing = spellings.get("typing")
        if typing is None:
            head, typing = _with_import(head, "typing", taken, spellings, width)
        return head, f"{typing}.{standard}"
    name = standard if is_plain else f"_{standard}"
    if name in taken:
        raise AliasError(0, f"both {standard} and {name} are taken", "rename one of them")
    return head.edited([_own_line(head, standard, name)]), name


def without_imports(source: Source, names: Collection[str]) -> Source:
    """The source without the standard imports of those names that nothing uses any more."""
    for unused in sorted(set(names) - used_names(source.tree)):
        node = next((node for name, _, node in standard_imports(source) if name == unused), None)
        if node is None or "noqa" in source.line(span(node)[1]):
            continue
        if len(node.names) == 1 and source.stands_alone(node):
            source = source.edited([line_removal(source, node)])
        else:
            source = source.with_text(without_name(source, unused))
    return source


def without_name(source: Source, name: str) -> str:
    node = source.bindings[name][0]
    assert isinstance(node, Import)
    gone = {alias for alias in node.names if imported_name(alias) == name}
    return remove(source.text, source.tree, Removals(imported=gone))


def used_names(tree: ast.AST) -> set[str]:
    """The names that code reads, and those in strings that may be annotations."""
    names: set[str] = set()
    documentation: set[ast.AST] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            names.add(node.id)
        elif isinstance(node, ast.Expr):
            documentation.add(node.value)
        elif isinstance(node, ast.Constant) and node not in documentation:
            annotation = isinstance(node.value, str) and _ANNOTATION.fullmatch(node.value)
            names.update(re.findall(r"\w+", annotation[0] if annotation else ""))
    return names


def leading_imports(source: Source) -> list[Import]:
    body = without_docstring(source.tree)
    leading = takewhile(lambda node: isinstance(node, Import), body)
    return [node for node in leading if isinstance(node, Import)]


def module_of(node: Import) -> str:
    if isinstance(node, ast.Import):
        return node.names[0].name
    return "." * node.level + (node.module or "")


def _from_import(source: Source, standard: str) -> ast.ImportFrom | None:
    module, is_from = IMPORTS[standard]
    for node in leading_imports(source) if is_from else ():
        plain = any(alias.asname is None and alias.name != "*" for alias in node.names)
        if plain and isinstance(node, ast.ImportFrom) and module_of(node) == module:
            return node
    return None


def isort_key(name: str) -> tuple[int, str]:
    """Constants, then classes, then the rest."""
    return (0 if name.isupper() and len(name) > 1 else 1 if name[0].isupper() else 2, name.lower())


def _merged(source: Source, name: str, width: int) -> Source | None:
    """One more name in an import of the same module, if removing it would restore that import."""
    node = _from_import(source, name)
    if node is None:
        return None
    import libcst as cst

    code = source.code(node)
    module = cst.parse_module(code)
    line = cst.ensure_type(module.body[0], cst.SimpleStatementLine)
    statement = cst.ensure_type(line.body[0], cst.ImportFrom)
    assert not isinstance(statement.names, cst.ImportStar)
    items = list(statement.names)
    gap = statement.lpar.whitespace_after if statement.lpar else cst.SimpleWhitespace(" ")
    comma: cst.Comma | cst.MaybeSentinel = cst.Comma(whitespace_after=gap)
    index = sum(isort_key(item.evaluated_name) < isort_key(name) for item in items)
    if index == len(items):
        items[-1], comma = items[-1].with_changes(comma=comma), items[-1].comma
    items.insert(index, cst.ImportAlias(cst.Name(name), comma=comma))
    edit = source.rewritten(node, module.code_for_node(statement.with_changes(names=items)))
    if "#" in edit.lines[0] or max(map(len, edit.lines[0].splitlines())) > width:
        return None
    merged = source.edited([edit])
    return merged if without_name(merged, name) == source.text else None


def _own_line(source: Source, standard: str, name: str) -> Edit:
    module, is_from = IMPORTS[standard]
    line = f"from {module} import {standard}" if is_from else f"import {module}"
    line += f" as {name}" * (name != standard)
    leading = leading_imports(source)
    futures = [node for node in leading if module_of(node) == "__future__"]
    peers = [
        node
        for node in leading[len(futures) :]
        if module_of(node).partition(".")[0] in sys.stdlib_module_names
    ]
    key = (is_from, module, isort_key(standard))
    earlier = [
        node
        for node in peers
        if (isinstance(node, ast.ImportFrom), module_of(node), isort_key(node.names[0].name)) < key
    ]
    if peers:
        return insertion(span(earlier[-1])[1] if earlier else peers[0].lineno - 1, [line])
    return first_section(source, [line])


def first_section(source: Source, lines: list[str]) -> Edit:
    """Puts imports above all others, but for those from `__future__`."""
    futures = [node for node in leading_imports(source) if module_of(node) == "__future__"]
    after = span(futures[-1])[1] if futures else _header_end(source)
    if source.is_blank(after + 1) or (after and after == len(source.lines)):
        return insertion(after, lines, gap=1)
    following = next((node for node in source.tree.body if node.lineno > after), None)
    blanks = 0 if futures or following is None else 2 if isinstance(following, Definition) else 1
    return insertion(after, [*lines, *[""] * blanks])


def _header_end(source: Source) -> int:
    """The last line of the docstring, or of the comments that speak of the whole file."""
    if not source.tree.body:
        return len(source.lines)
    first = source.tree.body[0]
    if ast.get_docstring(source.tree) is not None:
        return span(first)[1]
    attached = range(source.top(first), span(first)[0])
    if any(_HEADER_COMMENT.match(source.line(number)) for number in attached):
        return attached[-1]
    return next((n for n in range(attached.start - 1, 0, -1) if not source.is_blank(n)), 0)


def line_removal(source: Source, node: Import) -> Edit:
    first, last = span(node)
    others = [span(other) for other in source.tree.body if isinstance(other, Import)]
    if any(end == first - 1 or start == last + 1 for start, end in others):
        return Edit(first, last)
    if source.is_blank(first - 1):
        return Edit(first - 1, last)
    while source.is_blank(last + 1):
        last += 1
    return Edit(first, last)
