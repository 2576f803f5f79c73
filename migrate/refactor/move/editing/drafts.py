"""The edits of one try at a move, over all files, with what stands in its way."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from codemods.move import Splice
from codemods.move.import_style import ImportSpec
from migrate.findings import Finding, Place
from migrate.index.facts import Import
from migrate.index.file import File
from migrate.refactor.move.checks.version import Version
from migrate.refactor.move.editing.draft import Draft
from migrate.refactor.move.editing.spelling import Spelling, import_style, own_import
from migrate.refactor.move.editing.text import spliced
from migrate.resolve.namespaces import module_symbol
from migrate.workspace.text import decode


@dataclass(frozen=True)
class Adjustments:
    """How a try departs from the plainest result, because the try before it failed a check."""

    breaks_cycles: bool = False  # annotations get their names under `TYPE_CHECKING`
    deferring: frozenset[str] = frozenset()  # files whose new imports go into functions
    circle: frozenset[str] = frozenset()  # the files of the cycles that this is to break
    in_place: frozenset[str] = frozenset()  # files whose imports keep their order
    kept: frozenset[tuple[str, str]] = frozenset()  # a file, and a module it runs


class Drafts:
    def __init__(
        self, version: Version, adjustments: Adjustments, spelling: Spelling | None = None
    ) -> None:
        self.version, self.model, self.adjustments = version, version.model, adjustments
        self.spelling = spelling or Spelling(self.model.modules)
        self.findings: list[Finding] = []
        self.other_files: dict[str, list[Splice]] = {}  # offsets are those of the whole text
        self._drafts: dict[str, Draft] = {}

    def __getitem__(self, path: str) -> Draft:
        if path not in self._drafts:
            files, style = self.model.files, import_style(self.model, path)
            in_place = path in self.adjustments.in_place
            self._drafts[path] = Draft(files[path], files.source(path), style, in_place=in_place)
        return self._drafts[path]

    def refuse(
        self,
        rule: str,
        place: Place,
        message: str,
        way_out: str,
        *related: tuple[Place, str],
    ) -> None:
        self.findings.append(Finding("error", rule, place, message, way_out, related))

    def module_for(self, importer: File, target: str, others: Sequence[File] = ()) -> ImportSpec:
        """How a file names a module that it has not imported so far, or else how others would."""
        is_script = self.model.search.contains(importer.path, "__main__")
        found = own_import(self.model, [importer], target)
        if found is None and not is_script:
            found = own_import(self.model, [*others, *self._neighbours(importer, *others)], target)
        if found is not None:
            return self.spelling.like(importer.path, target, *found)
        folder = posixpath.dirname(importer.path)
        root = folder if posixpath.join(folder, "__init__.py") not in self.model.tree else None
        return self.spelling.module(importer.path, target, relative=False, root=root)

    def _neighbours(self, *files: File) -> list[File]:
        """A few that may import these modules, from inside their package if they are in one."""
        model, folder = self.model, posixpath.dirname(files[0].path)
        stems = (module_symbol(file.path).name for file in files)
        paths = {
            p
            for stem in stems
            for p in model.search.matching(
                rf"\b{stem} import ", model.search.files_containing(stem)
            )
        }
        if posixpath.join(folder, "__init__.py") in model.tree:
            paths = {path for path in paths if path.startswith(f"{folder}/")}
        return model.files.load(sorted(paths, key=lambda path: (model.tree.size(path), path))[:3])

    def is_needed(self, path: str, entry: Import) -> bool:
        """Whether an import that nothing uses any more has to stay for its effect."""
        wanted = {module for user, module in self.adjustments.kept if user == path}
        loading = self.version.loading
        reached = loading.reached(loading.of_entries(path, [entry]), [path]) if wanted else ()
        return not wanted.isdisjoint(reached)

    def notes(self) -> Iterator[Finding]:
        for path, draft in sorted(self._drafts.items()):
            for function, specs in draft.deferred.items():
                place = self.model.place(path, draft.file.scopes[function].at)
                message = f"this function now imports `{specs[0].bound}` itself, to break a cycle"
                yield Finding("note", "local-import", place, message)
            for entry in draft.kept:
                message = (
                    "this import is no longer used here, and stays for its effect or for others"
                )
                way_out = "Delete it if nothing counts on that."
                yield Finding(
                    "note", "kept-import", self.model.place(path, entry.at), message, way_out
                )

    def results(self, newline: str) -> Iterator[tuple[str, bytes]]:
        """The new bytes of each file that has edits. An empty one gets this line end."""
        for path, draft in sorted(self._drafts.items()):
            code = draft.result() if draft.source.code else draft.result().replace("\n", newline)
            yield path, draft.source.text.encode(code)
        for path, splices in sorted(self.other_files.items()):
            text = decode(self.model.tree.read(path), python=False)
            yield path, text.encode(spliced(text.text, splices))
