"""Which lines of the change a finding is about, as the edits that put them back."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from migrate.findings import Finding, Place
from migrate.verify.align.skeletons import DEFINITIONS
from migrate.verify.align.statements import Block, ImportNode, ParsedFile, StatementNode
from migrate.verify.change import Change
from migrate.verify.checks.names.renames import Replay
from migrate.verify.residual.edits import Edit, applied, has_own_lines, lines_of, node_rows
from migrate.verify.residual.imports import without_names
from migrate.verify.residual.statements import Reverter


class Blame:
    def __init__(self, change: Change, replay: Replay) -> None:
        self._change, self.reverter = change, Reverter(change, replay)
        self._old_file = {new: old for old, new in change.counterpart.items()}
        self._python = set(change.head.tree.python_paths())
        self._removed = {change.new_place(s.place): s for s in change.alignment.removed}
        self.restored: set[StatementNode] = set()  # of the files that are deleted

    def edits(
        self, finding: Finding, old: StatementNode | None, new: StatementNode | None
    ) -> list[Edit]:
        """None at all if it is about a whole file, or about code that did not change."""
        reverter = self.reverter
        if finding.place.path.endswith(".ipynb"):
            return []
        if old and new:
            return reverter.header(old, new)
        if new:
            return reverter.added(new)
        if old := old or (self._removed.get(finding.place) if finding.rule == "not-dead" else None):
            self.restored.add(old)
            return reverter.removed(old)
        for place in (finding.place, *(place for place, _ in finding.related)):
            if (file := self.file(place.path)) is not None:
                for edits in self._candidates(finding, file, place):
                    if any(e.path != file.path for e in edits) or applied(file, edits) != file.code:
                        return edits
        return []

    def file(self, path: str) -> ParsedFile | None:
        is_code = path in self._python and not path.endswith(".ipynb")
        return self._change.head.file(path) if is_code else None

    def statement(self, place: Place) -> StatementNode | None:
        file = self.file(place.path)
        if file is None or not 0 < place.line <= len(lines_of(file)):
            return None
        line = lines_of(file)[place.line - 1]
        return file.statement_at(file.source.offset(place.line, 0) + len(line) - len(line.lstrip()))

    def _candidates(self, finding: Finding, file: ParsedFile, place: Place) -> Iterator[list[Edit]]:
        """From the narrowest cause to the widest."""
        if not 0 < place.line <= len(lines_of(file)):
            return
        reverter, rule, earlier = self.reverter, finding.rule, self._old_file.get(file)
        new = self.statement(place)
        old = reverter.predecessor.get(new) if new else None
        entries = [entry for entry in file.imports if place.line - 1 in node_rows(entry.node)]
        if rule == "stale-use":
            yield self._finished(file, place.line - 1)
        if rule == "docstring" and old and new and isinstance(new.node, DEFINITIONS):
            yield reverter.docstring(old.file, file, old.node, new.node)
        if rule == "docstring" and earlier:
            yield reverter.docstring(earlier, file, earlier.tree, file.tree)
        if new and not entries and rule in ("move", "order"):
            yield reverter.moved(new)
        if earlier and rule == "import":
            yield self._one_import(finding, earlier, file)
        if entries:
            yield self._imports(entries[0].block)
        if old and new and _says_otherwise(old, new):
            yield reverter.header(old, new, renamed=False)
        if new:
            yield reverter.moved(new)
        if rule in ("import", "rebound", "order"):
            yield self._imports(file.body)

    def _finished(self, file: ParsedFile, row: int) -> list[Edit]:
        """A line as the rename or the move should have left it."""
        line = lines_of(file)[row]
        paths = self._change.relocations
        for old, new in sorted((paths.dotted | paths.files).items(), reverse=True):
            if old in line:
                return [Edit(file.path, range(row, row + 1), line.replace(old, new))]
        return [Edit(file.path, range(row, row + 1), self._change.rename_map.applied(line))]

    def _one_import(self, finding: Finding, old: ParsedFile, new: ParsedFile) -> list[Edit]:
        """The import that the finding names, with any other of that name that came or went."""
        quoted = set(re.findall(r"`([^`]+)`", finding.message)[:1])

        def named(file: ParsedFile, other: ParsedFile) -> list[ImportNode]:
            others = {(str(e), e.block.is_local, e.typing_only) for e in other.imports}
            return [
                entry
                for entry in file.imports
                if quoted & {str(entry), entry.name}
                and (str(entry), entry.block.is_local, entry.typing_only) not in others
                and has_own_lines(file, entry.node)
            ]

        quoted |= {entry.name for entry in (*named(old, new), *named(new, old))} - {"*"}
        went = [entry for entry in named(old, new) if not entry.typing_only]
        return [
            *without_names(new, named(new, old)),
            *(
                edit._replace(text=_alone(edit.text, entry)) if not edit.rows else edit
                for entry in went
                for edit in self.reverter.import_statement(entry)
            ),
        ]

    def _imports(self, new: Block) -> list[Edit]:
        """All those of a block."""
        old = self.reverter.old_block.get(new)
        if old is None or old.import_spellings == new.import_spellings:
            return []
        before = {e.node: e for e in old.imports if not e.typing_only}
        return [
            *without_names(new.file, [e for e in new.imports if not e.typing_only]),
            *(edit for entry in before.values() for edit in self.reverter.import_statement(entry)),
        ]


def _alone(statement: str, entry: ImportNode) -> str:
    """The text of an import statement, with one of its names only."""
    if len(entry.node.names) == 1:
        return statement
    line = lines_of(entry.block.file)[entry.node.lineno - 1]
    return line[: entry.node.col_offset] + str(entry) + statement[len(statement.rstrip("\r\n")) :]


def _says_otherwise(old: StatementNode, new: StatementNode) -> bool:
    def said(statement: StatementNode) -> list[object]:
        skeleton = statement.skeleton
        hints = (hint and ast.dump(hint) for hint in skeleton.annotations)
        return [*skeleton.shape, *(token.value for token in skeleton.tokens), *hints]

    return said(old) != said(new)
