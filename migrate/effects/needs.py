"""Which of its own names a module needs while it is imported."""

from __future__ import annotations

from collections.abc import Iterable

from migrate.effects.definition_order import CallNeeds, annotations_in
from migrate.index.facts import Name, column_of, line_of
from migrate.index.file import File
from migrate.index.index import Index


def postpones(file: File) -> bool:
    """Whether none of a file's annotations is evaluated."""
    return file.path.endswith(".pyi") or any(
        (entry.module, entry.name) == ("__future__", "annotations") for entry in file.facts.imports
    )


def is_quoted(index: Index, file: File, read: int) -> bool:
    """Whether a name stands in a quoted type."""
    at = getattr(file.exprs[read], "at", 0)
    row = index.files.source(file.path).rows[line_of(at) - 1]
    before = row.encode(errors="replace")[: column_of(at)]
    return bool(before.count(b'"') % 2 or before.count(b"'") % 2) and b"{" not in before


class ImportNeeds:
    def __init__(self, index: Index, file: File) -> None:
        self._index, self._file, self._calls = index, file, CallNeeds(file)

    def reads(self, number: int) -> list[int]:
        """The names that one statement itself reads as it runs."""
        file, span = self._file, self._span(number)
        postponed = annotations_in(file, span) if postpones(file) else ()
        return [
            read
            for read in file.outside_of(("function", "lambda", "doctest"), span, 0)
            if type(expr := file.exprs[read]) is Name and read not in postponed
            if 0 in file.declaring_scopes(expr.id, expr.scope, read)
            if not is_quoted(self._index, file, read)
        ]

    def of(self, numbers: Iterable[int]) -> set[str]:
        """Also through the module's code that they call."""
        found: set[str] = set()
        for number in numbers:
            found.update(map(self._file.last_name, self.reads(number)))
            found.update(self._calls.of(self._span(number)))
        return found

    def _span(self, number: int) -> range:
        statement = self._file.facts.statements[number]
        return range(statement.first, statement.last)
