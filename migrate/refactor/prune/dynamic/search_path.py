"""Imports that may find a module through `sys.path`, though they seem to mean something else."""

from __future__ import annotations

import posixpath
import sys
from collections.abc import Iterator
from functools import cached_property

from migrate.index.facts import line_of
from migrate.index.file import File
from migrate.infer.values import External
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.reach.edges import ReachEdge, doubt_at
from migrate.refactor.prune.uses.names import NameUses
from migrate.resolve.modules import stem_of

_EDITABLE = frozenset(map(External, ("sys.path", "site.addsitedir")))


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
        for user, entry in self._uses.imports_of(dotted.rpartition(".")[2], below):
            is_named = not entry.level and dotted in (entry.module, f"{entry.module}.{entry.name}")
            if is_named and module not in (user.path, *resolve(user.path, dotted)):
                yield doubt_at(user.path, line_of(entry.at), reason)

    def _uses_path(self, file: File) -> bool:
        facts = file.facts
        if {"sys", "site"}.isdisjoint(entry.module for entry in facts.imports):
            return False
        words = ("path", "addsitedir")
        reads = (i for w in words for i in (*facts.names.get(w, ()), *facts.attributes.get(w, ())))
        imported = (i for i in reads if file.path_of(i).partition(".")[0] in file.imported_names)
        return any(_EDITABLE & self._model.types.value(file, read) for read in imported)

    @cached_property
    def _added(self) -> dict[str, list[str]]:
        """By each folder's name in a file that edits `sys.path`, the folders of such files."""
        model, found = self._model, dict[str, list[str]]()
        naming = r"sys\s*\.\s*path\b", r"from\s+sys\b", r"sys\s+as\b"
        paths = model.narrowed(model.search.files_containing("sys"), *naming)
        files = model.files.load(sorted({*paths, *model.search.files_containing("addsitedir")}))
        for file in filter(self._uses_path, files):
            here = f"{posixpath.dirname(file.path)}/".lstrip("/")
            texts = (file.text(index) or "" for index in file.facts.texts)
            for name in {posixpath.basename(text.rstrip("/")) for text in texts}:
                found.setdefault(name, []).append(here)
        return found
