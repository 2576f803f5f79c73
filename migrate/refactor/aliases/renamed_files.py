"""The files of a plain rename, before and after it, and the aliases put into them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from codemods.aliases.read import read
from codemods.aliases.source import Definition, Source
from codemods.aliases.spec import AliasError, AliasSpec, Setting
from codemods.aliases.write import altered_line, set_aliases
from migrate.findings import Finding, Place
from migrate.refactor.aliases.files import as_finding, setting_for, source_in
from migrate.workspace.changes import FileChange
from migrate.workspace.text import decode
from migrate.workspace.tree import Tree


class RenamedFiles:
    """A file is asked for by the path that it had before the rename."""

    def __init__(self, tree: Tree, changes: Sequence[FileChange]) -> None:
        self.findings: list[Finding] = []
        self._old_tree, self._new_tree = tree, tree.with_changes(changes)
        self._changes = {change.path: change for change in changes}
        self._moves = {change.moved_from: change.path for change in changes if change.moved_from}
        self._before: dict[str, Source] = {}
        self._after: dict[str, Source] = {}

    @property
    def changes(self) -> list[FileChange]:
        return list(self._changes.values())

    def new_path(self, path: str) -> str:
        return self._moves.get(path, path)

    def is_changed(self, path: str) -> bool:
        return path in self._changes

    def before(self, path: str) -> Source:
        if path not in self._before:
            self._before[path] = source_in(self._old_tree, path)
        return self._before[path]

    def after(self, path: str) -> Source:
        if path not in self._after:
            self._after[path] = source_in(self._new_tree, self.new_path(path))
        return self._after[path]

    def definition(self, path: str, old_name: str) -> tuple[str, Definition | None]:
        """The qualified name and the statement that a class or function has after the rename."""
        pairs = zip(self.before(path).definitions, self.after(path).definitions, strict=False)
        found = [after for (name, _), after in pairs if name == old_name]
        return found[-1] if found else (old_name, None)  # overloads come first

    def set_aliases(
        self, path: str, specs: Collection[AliasSpec], *, star_imported: bool = False
    ) -> None:
        """Give a file just these aliases, or record why it cannot have them."""
        new_path = self.new_path(path)
        setting = setting_for(self._new_tree, new_path, star_imported=star_imported)
        try:
            if read(self.before(path)).pieces:
                self.findings += overwritten_edits(path, self.before(path))
            self.put(new_path, set_aliases(self.after(path), specs, setting).text)
        except AliasError as error:
            self.findings.append(as_finding(error, path))

    def put(self, new_path: str, text: str) -> None:
        saved = self._new_tree.read(new_path) if new_path in self._new_tree else b""
        before = self._old_tree.read(new_path) if new_path in self._old_tree else None
        change = self._changes.get(new_path, FileChange(new_path, before, None))
        self._changes[new_path] = replace(change, after=decode(saved, python=True).encode(text))


def overwritten_edits(path: str, source: Source) -> list[Finding]:
    """A notice, if writing this file's aliases afresh loses what someone changed in them."""
    if line := altered_line(source, Setting(path)):
        message = "this alias code had been edited, and is written afresh"
        way_out = "Make the edit again if it is still needed."
        return [Finding("warning", "alias-rewritten", Place(path, line), message, way_out)]
    return []
