"""The files that differ between the base with all mechanical steps made, and the head."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from migrate.errors import RefusedError
from migrate.findings import FileDiff
from migrate.syntax.parse import ParseFailure
from migrate.verify.align.statements import ParsedFile, StatementNode
from migrate.verify.comparison import Comparison
from migrate.verify.judgement import Judgement
from migrate.verify.residual.blame import Blame
from migrate.verify.residual.edits import Edit, applied, rows_of, with_lead
from migrate.verify.residual.findings import Residual, digest
from migrate.verify.residual.imports import mended
from migrate.verify.residual.lines import merged
from migrate.workspace.stores import SUBMODULE
from migrate.workspace.text import is_binary
from migrate.workspace.tree import Tree


def _file_diff(base: Tree, old_path: str, head: Tree, path: str) -> FileDiff:
    modes = base.modes.get(old_path), head.modes.get(path)
    before, after = _bytes(base, old_path), _bytes(head, path)
    if (modes[0] and before is None) or (modes[1] and after is None):
        is_same = digest(base, old_path) == digest(head, path)
        return FileDiff(old_path, path, None, None, *modes, is_binary=not is_same)
    return FileDiff(old_path, path, before, after, *modes)


def whole_change(original: Comparison, moved: dict[str, str]) -> list[FileDiff]:
    """`moved` leads from old paths to new ones."""
    base, head, paths = original.base.tree, original.head, set(original.origin.paths)
    pairs = {
        new: old for old, new in moved.items() if {old, new} <= paths and old not in head.modes
    }
    paths -= set(pairs.values())
    return [_file_diff(base, pairs.get(path, path), head, path) for path in sorted(paths)]


def _bytes(tree: Tree, path: str) -> bytes | None:
    if tree.modes.get(path) == SUBMODULE:
        return b"Subproject commit %s\n" % tree.read(path)
    if path not in tree.modes or (tree.modes[path].startswith("100") and tree.is_oversized(path)):
        return None
    return None if is_binary(data := tree.read(path)) else data


def left_over(
    original: Comparison,
    judgement: Judgement,
    blame: Blame,
    residuals: Sequence[Residual],
    whole: Sequence[FileDiff],
) -> list[FileDiff]:
    """Where the lines of a finding cannot be singled out, its whole file is shown."""
    patch = _Patch(original, judgement, blame, residuals)
    entire = {one.path for one in residuals if not one.edits}
    found = []
    for path, edits in patch.edits.items():
        if path not in entire and (diff := patch.of_file(path, edits)):
            found.append(diff)
        else:
            entire.add(path)
    found += (diff for diff in whole if not entire.isdisjoint((diff.path, diff.old_path)))
    found = [d for d in found if d.before != d.after or d.is_binary or _is_relabelled(d)]
    return sorted(found or (whole if residuals else ()), key=lambda diff: diff.path)


def _is_relabelled(diff: FileDiff) -> bool:
    return (diff.old_path, diff.old_mode) != (diff.path, diff.mode)


class _Patch:
    def __init__(
        self,
        original: Comparison,
        judgement: Judgement,
        blame: Blame,
        residuals: Sequence[Residual],
    ) -> None:
        self._change, self._blame, self._written = judgement.change, blame, original.head
        self._base = original.base.tree
        self._added = {one.added for one in residuals if one.added}
        self._old_file = {new.path: old for old, new in self._change.files if old and new}
        self.edits: dict[str, list[Edit]] = defaultdict(list)
        for edit in (edit for one in residuals for edit in one.edits):
            self.edits[edit.path].append(edit)
        self._failing: dict[str, set[str]] = defaultdict(set)
        self._note_failing_imports()

    def of_file(self, path: str, edits: Sequence[Edit]) -> FileDiff | None:
        file, written = self._blame.file(path), self._written
        try:
            before = self._reverted(file, edits) if file else self._restored(path)
        except (ParseFailure, RefusedError):
            return None
        after = written.read(path) if path in written else None
        if file and before and after and (plain := self._change.head.tree.read(path)) != after:
            before = merged(plain, before, after) or before
        mode = written.modes.get(path)
        old_mode = None if before is None else mode or self._base.modes.get(path)
        return FileDiff(path, path, before, after, old_mode, mode)

    def _reverted(self, file: ParsedFile, edits: Iterable[Edit]) -> bytes | None:
        if self._is_all_new(file):
            return None
        encode = file.source.text.encode
        reverted = ParsedFile(file.path, encode(applied(file, edits)))
        more = mended(reverted, file, self._sources(file), self._failing[file.path])
        data = encode(applied(reverted, more))
        ParsedFile(file.path, data)
        return data

    def _is_all_new(self, file: ParsedFile) -> bool:
        is_new = file.path not in self._old_file and file.path not in self._change.base.tree
        return is_new and self._added.issuperset(file.body.statements)

    def _sources(self, file: ParsedFile) -> list[ParsedFile]:
        moved = (p.old.file for p in self._change.alignment.displaced if p.new.file is file)
        own = self._old_file.get(file.path) or self._change.base.file(file.path)
        return list(dict.fromkeys((*moved, *filter(None, [own]))))

    def _restored(self, path: str) -> bytes | None:
        """A deleted file, without what moved out of it or was dead."""
        file = self._change.base.file(path)
        if file is None:
            return None
        kept, reverter = self._blame.restored, self._blame.reverter
        kept = kept | {reverter.predecessor[moved] for moved in reverter.undone}
        edits = (
            Edit(path, with_lead(file, rows_of(statement)))
            for statement in file.body.statements
            if kept.isdisjoint(statement.walk())
        )
        return file.source.text.encode(applied(file, edits))

    def _note_failing_imports(self) -> None:
        """Those of definitions that are taken out, in whichever changed file they stand."""
        head = self._change.head
        going = set(self._going())
        names = {statement.name for statement in going}
        emptied = {s.file.path for s in going if self._is_all_new(s.file)}
        for _, file in self._change.files if going else ():
            for entry in file.imports if file and self._blame.file(file.path) else ():
                is_named = entry.alias.name in names
                if (is_named and going.intersection(head.statements(head.imported(entry)))) or (
                    emptied and head.loads(entry)[-1].name in emptied
                ):
                    self._failing[entry.block.file.path].add(str(entry))
                    self.edits.setdefault(entry.block.file.path, [])

    def _going(self) -> Iterator[StatementNode]:
        yield from self._added
        for pair in self._change.alignment.displaced:
            is_undone = pair.new in self._blame.reverter.undone
            if is_undone and self._change.counterpart.get(pair.old.file) is not pair.new.file:
                yield pair.new
