"""Imports that may find a module through `sys.path`, though they seem to mean something else."""

from __future__ import annotations

import posixpath
import sys
from collections.abc import Iterator
from functools import cached_property

from migrate.index.facts import line_of
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.reach.edges import Level, ReachEdge
from migrate.refactor.prune.uses.names import NameUses
from migrate.resolve.modules import stem_of

_EDIT = r"sys\.path(?:\.(?:insert|append|extend)\(|(?:\[.*\])? *\+?=[^=])"


class SearchPath:
    def __init__(self, code: Code, uses: NameUses) -> None:
        self._model, self._uses = code.model, uses

    def edges(self, module: str) -> Iterator[ReachEdge]:
        *folders, stem = stem_of(module).split("/")
        for depth, folder in enumerate(folders, 1):
            for below in self._added.get(folder, ()):
                yield from self._imports(module, ".".join([*folders[depth:], stem]), below)
        # A script's own folder comes before the standard library.
        here = "/".join(folders)
        if stem in sys.stdlib_module_names and f"{here}/__init__.py" not in self._model.tree:
            yield from self._imports(module, stem, f"{here}/") if here else ()

    def _imports(self, module: str, dotted: str, below: str) -> Iterator[ReachEdge]:
        resolve, reason = self._model.modules.resolve, "may be imported here, through `sys.path`"
        for user, entry in self._uses.imports_of(dotted.rpartition(".")[2]):
            is_near = user.path.startswith(below)
            is_named = not entry.level and dotted in (entry.module, f"{entry.module}.{entry.name}")
            if is_near and is_named and module not in (user.path, *resolve(user.path, dotted)):
                yield ReachEdge(None, Level.UNPROVEN, user.path, line_of(entry.at), reason)

    @cached_property
    def _added(self) -> dict[str, list[str]]:
        """By each folder's name in a file that edits `sys.path`, the folders of such files."""
        search, found = self._model.search, dict[str, list[str]]()
        if search.is_large and not search.parsed:
            return found
        for file in self._model.files.load(search.matching(_EDIT, search.files_containing("sys"))):
            here = f"{posixpath.dirname(file.path)}/".lstrip("/")
            texts = (file.text(index) or "" for index in file.facts.texts)
            for name in {posixpath.basename(text.rstrip("/")) for text in texts}:
                found.setdefault(name, []).append(here)
        return found
