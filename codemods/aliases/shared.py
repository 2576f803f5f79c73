"""A package's module of helpers, and the import by which its files reach them.

The module holds just the helpers that are imported from it, and those that they call.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Collection
from dataclasses import replace
from functools import cache

from codemods.aliases import templates
from codemods.aliases.imports import (
    Import,
    first_section,
    isort_key,
    leading_imports,
    module_of,
    with_imports,
)
from codemods.aliases.modules import meaning
from codemods.aliases.source import Edit, Source, insertion, span
from codemods.aliases.spec import AliasError, Setting
from codemods.aliases.style import Bracketed, Style

FORMAT = 1
_TITLE = "Helpers of this package's deprecated aliases, in format "
_HEAD = f'''\
"""{_TITLE}{FORMAT}.

Written by migrate. `migrate aliases --expire` removes it with the last alias.
"""

from __future__ import annotations'''


def is_shared_module(source: Source) -> bool:
    return _TITLE in source.text and (ast.get_docstring(source.tree) or "").startswith(_TITLE)


def check_format(source: Source) -> None:
    found = re.search(rf"{_TITLE}(\d+)", source.text)
    if found and int(found[1]) > FORMAT:
        cause = f"it is in format {found[1]}, and this migrate knows up to {FORMAT}"
        raise AliasError(1, cause, "upgrade migrate")


def write_shared_module(helpers: Collection[str], style: Style) -> str:
    style = replace(style, typed=True, spellings={})
    features = {"some_fields", "tuples"} if templates.FIELDS in helpers else set()
    blocks = ["\n".join(block) + "\n" for block in helper_blocks(style, helpers, features)]
    gap = "\n\n" if blocks[0].startswith(("def ", "class ")) else "\n"
    source = Source(_HEAD + "\n" + gap + "\n\n".join(blocks))
    needed = list(style.spellings)
    return with_imports(source, needed, 0, Setting("", style.width), own=needed)[0].text


def is_as_written(source: Source, helpers: Collection[str]) -> bool:
    """Whether the module is, layout aside, the one for these helpers."""
    return meaning(source) == meaning(Source(write_shared_module(helpers, Style())))


def defined_helpers(source: Source) -> set[str]:
    return templates.HELPERS.keys() & source.bindings.keys()


@cache
def helper_words() -> frozenset[str]:
    """Every word that a module of helpers may hold, its own name too."""
    text = write_shared_module(templates.HELPERS, Style())
    return frozenset({templates.SHARED_MODULE, *re.findall(r"\w+", text)})


def helper_blocks(style: Style, called: Collection[str], features: set[str]) -> list[list[str]]:
    """The lines of each of these helpers, and of each that they need."""
    needed = set(called)
    for name, template in reversed(templates.HELPERS.items()):  # each needs only earlier ones
        needed.update(re.findall(r"\w+", template) if name in needed else ())
    needed -= set() if style.typed else {templates.DECORATED}
    features = features | ({"overrides"} if templates.ADOPT in needed else set())
    wanted = (template for name, template in templates.HELPERS.items() if name in needed)
    return [style.render(template, features=features) for template in wanted]


def helper_imports(source: Source) -> list[ast.ImportFrom]:
    body = source.tree.body if templates.SHARED_MODULE in source.text else []
    return [
        node
        for node in body
        if isinstance(node, ast.ImportFrom)
        and (node.module or "").rpartition(".")[2] == templates.SHARED_MODULE
        and all(one.name in templates.HELPERS for one in node.names)
        and source.stands_alone(node)
    ]


def with_helper_import(
    source: Source, style: Style, module: str, helpers: Collection[str]
) -> Source:
    names = sorted(helpers, key=isort_key)
    line = f"from {module} import {', '.join(names)}"
    lines = [line] if len(line) <= style.width else _wrapped(style, module, names)
    return source.edited([_placed(source, module, lines)])


def _wrapped(style: Style, module: str, names: list[str]) -> list[str]:
    return replace(style, width=0).wrap(Bracketed(f"from {module} import (", names), "")


def _placed(source: Source, module: str, lines: list[str]) -> Edit:
    """Where isort puts an import of the file's own package."""
    top = module.partition(".")[0]
    leading = [node for node in leading_imports(source) if module_of(node) != "__future__"]
    peers = [node for node in leading if module_of(node).partition(".")[0] == top]
    if earlier := [node for node in peers if _order(node) < (True, *_module_order(module))]:
        return insertion(span(earlier[-1])[1], lines)
    if peers:
        return insertion(peers[0].lineno - 1, lines)
    above = [node for node in leading if not module_of(node).startswith(".")]
    if not above:
        return first_section(source, lines)
    last = span(above[-1])[1]
    is_crowded = any(node.lineno == last + 1 for node in leading)
    return insertion(last, lines, gap=int(not is_crowded))


def _order(node: Import) -> tuple[bool, int, str]:
    return (isinstance(node, ast.ImportFrom), *_module_order(module_of(node)))


def _module_order(module: str) -> tuple[int, str]:
    """Relative imports go from the furthest to the nearest."""
    name = module.lstrip(".")
    return len(name) - len(module), name.lower()
