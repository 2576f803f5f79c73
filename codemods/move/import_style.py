"""The order and the layout of imports, as isort and ruff have them."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from codemods.remove_lines import LINE_LENGTH

ImportStatement = ast.Import | ast.ImportFrom
_Natural = tuple[str | int, ...]


class ImportSpec(NamedTuple):
    """One name of an import statement."""

    module: str  # without leading dots
    level: int = 0
    name: str | None = None  # None for `import a.b`
    alias: str | None = None

    @property
    def bound(self) -> str:
        return self.alias or self.name or self.module.partition(".")[0]

    @property
    def source(self) -> str:
        return "." * self.level + self.module

    @property
    def item(self) -> str:
        """As it stands after `import`."""
        return (self.name or self.module) + (f" as {self.alias}" if self.alias else "")

    def __str__(self) -> str:
        return f"from {self.source} import {self.item}" if self.name else f"import {self.item}"


def specs_of(statement: ImportStatement) -> list[ImportSpec]:
    if isinstance(statement, ast.Import):
        return [ImportSpec(one.name, 0, None, one.asname) for one in statement.names]
    module = statement.module or ""
    return [ImportSpec(module, statement.level, one.name, one.asname) for one in statement.names]


@dataclass(frozen=True)
class ImportStyle:
    is_first_party: Callable[[str], bool]  # of a top-level name
    line_length: int = LINE_LENGTH
    single_line: bool = False  # a statement for each name
    combines_as: bool = False
    grid: bool = False  # wrapped names line up under the first
    within_sections: bool = False  # `import` and `from` are mixed
    by_type: bool = True  # constants, then classes, then the rest
    case_sensitive: bool = False
    lines_after: int | None = None  # blank ones after the imports, if the settings say
    lines_between_types: int | None = None  # and between `import` and `from`

    def section(self, spec: ImportSpec) -> int:
        top = spec.module.partition(".")[0]
        if spec.level:
            return 4
        if top in sys.stdlib_module_names:
            return int(top != "__future__")
        return 3 if self.is_first_party(top) else 2

    def statement_key(self, spec: ImportSpec) -> tuple[object, ...]:
        """`spec` is the statement's first name."""
        is_from, module = spec.name is not None, _natural(self._cased(spec.module))
        form = 0 if self.within_sections else is_from
        return form, -spec.level, module, is_from, self.name_key(spec)

    def name_key(self, spec: ImportSpec) -> tuple[object, ...]:
        name = spec.name or ""
        kind = 0 if name.isupper() and len(name) > 1 else 1 if name[:1].isupper() else 2
        return name != "*", kind * self.by_type, _natural(self._cased(name)), name, spec.alias or ""

    def is_sorted(self, group: Sequence[ImportStatement]) -> bool:
        firsts = [specs_of(statement)[0] for statement in group]
        keys = [(self.section(first), *self.statement_key(first)[:-1]) for first in firsts]
        return keys == sorted(keys)

    def as_shown_by(self, groups: Sequence[Sequence[ImportStatement]]) -> ImportStyle:
        """This style, with what some groups of a file show to be otherwise."""
        statements = [one for group in groups for one in group if isinstance(one, ast.ImportFrom)]
        several = [specs_of(one) for one in statements if one.names[1:]]
        wrapped = [one for one in statements if one.names[-1].lineno > one.lineno]
        plain = [(one.module, one.level) for one in statements if _is_plain(one)]

        def faults(style: ImportStyle) -> int:
            unsorted = sum(specs != sorted(specs, key=style.name_key) for specs in several)
            return unsorted + sum(not style.is_sorted(group) for group in groups)

        return replace(
            min(self._orders(), key=faults),
            single_line=not several and (self.single_line or len(set(plain)) < len(plain)),
            combines_as=self.combines_as or any(s.alias for specs in several for s in specs),
            grid=wrapped[0].names[0].lineno == wrapped[0].lineno if wrapped else self.grid,
        )

    def rendered(self, specs: Sequence[ImportSpec], indent: str, comment: str = "") -> list[str]:
        """The lines of one statement. All but the first are indented."""
        items, tail = [spec.item for spec in specs], f"  {comment}" if comment else ""
        head = f"from {specs[0].source} import " if specs[0].name else "import "
        line = head + ", ".join(items)
        if len(indent + line) <= self.line_length or specs[0].name in (None, "*"):
            return [line + tail]
        margin = " " * len(indent + head + "(")
        if self.grid and len(margin) + max(map(len, items)) < self.line_length and not comment:
            rows = [f"{indent}{head}({items[0]},"]
            for item in items[1:]:
                fits = len(f"{rows[-1]} {item},") <= self.line_length
                rows[-1:] = [f"{rows[-1]} {item},"] if fits else [rows[-1], f"{margin}{item},"]
            rows[-1] = rows[-1].removesuffix(",") + ")"
            return [rows[0].removeprefix(indent), *rows[1:]]
        step = "\t" if "\t" in indent else "    "
        return [f"{head}({tail}", *(f"{indent}{step}{item}," for item in items), f"{indent})"]

    def _orders(self) -> Iterator[ImportStyle]:
        """This one first."""
        for within, by_type, sensitive in product((False, True), repeat=3):
            yield replace(
                self,
                within_sections=self.within_sections ^ within,
                by_type=self.by_type ^ by_type,
                case_sensitive=self.case_sensitive ^ sensitive,
            )

    def _cased(self, text: str) -> str:
        return text if self.case_sensitive else text.lower()


def _is_plain(statement: ast.ImportFrom) -> bool:
    return not statement.names[0].asname and statement.names[0].name != "*"


def _natural(text: str) -> _Natural:
    """`v2` comes before `v10`."""
    return tuple(int(part) if n % 2 else part for n, part in enumerate(re.split("([0-9]+)", text)))
