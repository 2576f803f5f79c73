"""The findings of a judgement: at the lines that the author wrote, with their diffs and ids."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from migrate.findings import Finding, Place
from migrate.verify.align.statements import StatementNode
from migrate.verify.comparison import Comparison
from migrate.verify.diffs import statement_diff
from migrate.verify.judgement import Judgement
from migrate.verify.residual.blame import Blame
from migrate.verify.residual.edits import Edit, lines_of
from migrate.verify.residual.ids import Ids, meaning
from migrate.verify.residual.lines import carried
from migrate.workspace.tree import Tree


@dataclass(frozen=True)
class Residual:
    finding: Finding
    path: str  # without any edits, the whole of this file's change is left over
    edits: Sequence[Edit] = ()
    added: StatementNode | None = None


def residuals(original: Comparison, judgement: Judgement, blame: Blame) -> Iterator[Residual]:
    """Also the warnings and notes, which get no id."""
    change, ids, written = judgement.change, Ids(), original.head

    def of_file(finding: Finding) -> Residual:
        if finding.level != "error":
            return Residual(finding, finding.place.path)
        paths = {finding.place.path, *(place.path for place, _ in finding.related)}
        paths |= {old for old, new in change.moved_modules.items() if new in paths}
        code = [digest(tree, p) for p in sorted(paths) for tree in (original.base.tree, written)]
        return Residual(replace(finding, id=ids.of(finding, *code)), finding.place.path)

    for finding in dict.fromkeys(f for step in judgement.steps for f in step.findings):
        yield of_file(finding)
    for finding in dict.fromkeys(judgement.failures):
        yield of_file(_carried(finding, judgement.comparison.head, written))
    for finding, old, new in _distinct(judgement):
        edits = blame.edits(finding, old, new) if finding.level == "error" else []
        at = blame.statement(finding.place)
        finding = _carried(_with_diff(judgement, finding, old, new), change.head.tree, written)
        if finding.level != "error" or not (edits or old or new):
            yield of_file(finding)
            continue
        if old or new:
            is_split = bool(old and new and _parts(old) == _parts(new))
            code: list[object] = [meaning(s, header=is_split) for s in (old, new)]
        else:
            code = [meaning(at, header=True), *(_texts(blame, edit) for edit in edits)]
        finding = replace(finding, id=ids.of(finding, *code))
        yield Residual(finding, finding.place.path, edits, None if old else new)


def digest(tree: Tree, path: str) -> str:
    if path not in tree.modes:
        return ""
    found = hashlib.sha256(tree.modes[path].encode())
    for piece in tree.stream(path) if tree.modes[path].startswith("100") else [tree.read(path)]:
        found.update(piece)
    return found.hexdigest()


def _distinct(
    judgement: Judgement,
) -> list[tuple[Finding, StatementNode | None, StatementNode | None]]:
    """One diff says all that there is to say of a statement."""
    found: dict[object, tuple[Finding, StatementNode | None, StatementNode | None]] = {}
    for finding, old, new in judgement.change.findings:
        key = (finding.level, old, new) if old or new else finding
        found.setdefault(key, (finding, old, new))
    return sorted(found.values(), key=lambda entry: entry[0].place)


def _parts(statement: StatementNode) -> list[str]:
    return [block.part for block in statement.blocks]


def _texts(blame: Blame, edit: Edit) -> tuple[list[str], list[str]]:
    file = blame.file(edit.path)
    now = "".join(lines_of(file)[edit.rows.start : edit.rows.stop]) if file else ""
    return edit.text.strip().splitlines(), now.strip().splitlines()


def _with_diff(
    judgement: Judgement, finding: Finding, old: StatementNode | None, new: StatementNode | None
) -> Finding:
    if not (old or new):
        return finding
    lines, diff = statement_diff(old, new, judgement.change.rename_map)
    place = finding.place
    if old and new and not place.path.endswith(".ipynb"):
        place = Place(place.path, new.file.place_at(new.span[0]).line + lines)
    return replace(finding, place=place, diff=diff)


def _carried(finding: Finding, source: Tree, target: Tree) -> Finding:
    related = tuple((carried(place, source, target), part) for place, part in finding.related)
    return replace(finding, place=carried(finding.place, source, target), related=related)
