"""The files of a plain rename or move, before and after it, and the aliases put into them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache

from codemods.aliases.imports import used_names, without_imports
from codemods.aliases.inputs.calls import with_input_aliases
from codemods.aliases.modules import write_module
from codemods.aliases.read import read
from codemods.aliases.source import Definition, Source
from codemods.aliases.spec import AliasError, AliasSpec, Setting
from codemods.aliases.style import Style
from codemods.aliases.write import altered_line, set_aliases
from migrate.findings import Finding, Place
from migrate.refactor.aliases.files import as_finding, layout_for, source_in, source_of
from migrate.refactor.aliases.helpers import setting_for, with_helper_modules
from migrate.workspace.changes import FileChange
from migrate.workspace.text import decode
from migrate.workspace.tree import Tree


class RenamedFiles:
    """A file is asked for by the path that it had before the rename."""

    def __init__(self, tree: Tree, changes: Sequence[FileChange]) -> None:
        self._old_tree, self._new_tree = tree, tree.with_changes(changes)
        self._changes = {change.path: change for change in changes}
        self._moves = {change.moved_from: change.path for change in changes if change.moved_from}
        self._wanted: dict[str, set[AliasSpec]] = {}
        self._at_sites: defaultdict[str, set[tuple[int, AliasSpec]]] = defaultdict(set)
        self.star_imported: set[str] = set()
        self.carrying: set[str] = set()  # a move has taken alias code out of these, or put it in
        self.before = cache(lambda path: _source(self._old_tree, path))
        self.after = cache(lambda path: _source(self._new_tree, self.new_path(path)))

    def new_path(self, path: str) -> str:
        return self._moves.get(path, path)

    def is_changed(self, path: str) -> bool:
        return path in self._changes

    def changed_with(self, words: Sequence[bytes]) -> list[str]:
        """The changed Python files that hold one of these words."""
        changed = [
            path for path in self._changes if path.endswith(".py") and path in self._old_tree
        ]
        holding = (
            path for word in words for path in self._old_tree.files_containing(word, changed)
        )
        return sorted(filter(self.remains, set(holding)))

    def remains(self, path: str) -> bool:
        return self.new_path(path) in self._new_tree

    def definition(self, path: str, old_name: str) -> tuple[str, Definition | None]:
        """The qualified name and the statement that a class or function has after the rename."""
        pairs = zip(self.before(path).definitions, self.after(path).definitions, strict=False)
        found = [after for (name, _), after in pairs if name == old_name]
        return found[-1] if found else (old_name, None)  # overloads come first

    def aliases(self, path: str) -> set[AliasSpec]:
        """Those that the file is to have."""
        return self._wanted[path] if path in self._wanted else set(read(self.after(path)).lines)

    def set_aliases(self, path: str, specs: Collection[AliasSpec]) -> None:
        """Have a file's alias code written afresh, for just these."""
        self._wanted[path] = set(specs)

    def add_at_site(self, path: str, number: int, spec: AliasSpec) -> None:
        """Add the alias of a flag or variable, at one of `sites.sites`."""
        self.set_aliases(path, self.aliases(path) | {spec})
        self._at_sites[path].add((number, spec))

    def put_module_alias(self, new_path: str, spec: AliasSpec, like: Source) -> None:
        setting = layout_for(self._old_tree, new_path)
        style, is_script = Style.of(like, setting.width), "__main__" in like.text
        text = write_module(spec, style, is_package=setting.is_package, is_script=is_script)
        self._put(new_path, text.replace("\n", like.newline))

    def written(self) -> tuple[list[FileChange], list[Finding]]:
        """All the changes, and why a file cannot have its aliases."""
        findings = []
        for path in sorted(self._wanted):
            try:
                findings += overwritten_edits(path, self.before(path))
                self._put(self.new_path(path), self._with_aliases(path))
            except AliasError as error:
                findings.append(as_finding(error, path))
        changes = list(self._changes.values())
        if self._wanted:
            changes, more = with_helper_modules(self._old_tree, changes)
            findings += more
        return changes, findings

    def _with_aliases(self, path: str) -> str:
        new_path, source = self.new_path(path), self.after(path)
        setting = setting_for(self._new_tree, new_path, star_imported=path in self.star_imported)
        if path in self.carrying:  # the move may have left imports that only alias code used
            pieces = read(self.before(path)).pieces
            source = without_imports(source, {n for p in pieces for n in used_names(p.node)})
        source = with_input_aliases(source, Style.of(source, setting.width), self._at_sites[path])
        setting = replace(setting, has_moved_code=path in self.carrying)
        return set_aliases(source, self._wanted[path], setting).text

    def _put(self, new_path: str, text: str) -> None:
        saved = self._new_tree.read(new_path) if new_path in self._new_tree else b""
        before = self._old_tree.read(new_path) if new_path in self._old_tree else None
        change = self._changes.get(new_path, FileChange(new_path, before, None))
        self._changes[new_path] = replace(change, after=decode(saved, python=True).encode(text))


def _source(tree: Tree, path: str) -> Source:
    return source_in(tree, path) if path in tree else source_of("")


def overwritten_edits(path: str, source: Source) -> list[Finding]:
    """A notice, if writing this file's aliases afresh loses what someone changed in them."""
    if line := altered_line(source, Setting(path)):
        message = "this alias code had been edited, and is written afresh"
        way_out = "Make the edit again if it is still needed."
        return [Finding("warning", "alias-rewritten", Place(path, line), message, way_out)]
    return []
