"""The `>>>` examples of a document or a text file, read as the code that doctest takes them for."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from migrate.index.facts import column_of
from migrate.index.symbols import Occurrence, Resolution
from migrate.references.model import Model
from migrate.references.occurrences import occurrences
from migrate.references.uses import RenameGroups
from migrate.workspace.changes import FileChange
from migrate.workspace.provenance import HISTORY, PROSE_ENDINGS

EXAMPLE = re.compile(r"[ \t]*(?:>>>|\.\.\.) ")
_MODULE = "examples of a document.py"  # no import can spell it


def may_hold_examples(path: str) -> bool:
    """A changelog's examples tell of the names as they were."""
    lower = path.lower()
    is_text = lower.endswith((*PROSE_ENDINGS, ".txt", ".doctest", "readme"))
    return is_text and not HISTORY.search(path)


class Examples:
    """The lines become the docstring of a module that is added to a view of the project."""

    def __init__(self, model: Model, lines: Sequence[str]) -> None:
        self._lines = lines
        kept = (line.replace('"""', "'''") if EXAMPLE.match(line) else "" for line in lines)
        code = "\n".join(['r"""', *kept, '"""', ""]).encode(errors="replace")
        tree = model.tree.with_changes([FileChange(_MODULE, None, code)])
        self._model = Model(replace(model.project, tree=tree), model, model.search)
        self._targets: dict[str, dict[tuple[int, int], Resolution]] = {}

    def targets(self, name: str) -> dict[tuple[int, int], Resolution]:
        """What a name reaches outside the examples, by line (from 1) and column (from 0)."""
        if name not in self._targets:
            file = self._model.files.get(_MODULE)
            found = list(occurrences(self._model, file, name)) if file else []
            families = RenameGroups(found)
            leaders = [{families.leader(s) for s in one.target.symbols} for one in found]
            self._targets[name] = {
                self._place(one): self._outside(
                    [one, *(o for o, its in zip(found, leaders, strict=True) if its & own)]
                )
                for one, own in zip(found, leaders, strict=True)
            }
        return self._targets[name]

    def _outside(self, family: list[Occurrence]) -> Resolution:
        target = Resolution.union(one.target for one in family)
        own = {symbol for symbol in target.symbols if symbol.path == _MODULE}
        # A test runner may give the examples a name that they never bind.
        is_given = not all(map(self._model.exists, own))
        given = self._model.globals_named(family[0].name, imports=False) if is_given else []
        symbols = (target.symbols - own).union(given)
        return target._replace(symbols=symbols, outside="given" if given else target.outside)

    def _place(self, one: Occurrence) -> tuple[int, int]:
        before = self._lines[one.line - 2].encode(errors="replace")[: column_of(one.at)]
        return one.line - 1, len(before.decode(errors="replace"))
