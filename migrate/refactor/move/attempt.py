"""One try at a move: its edits, and the project as they leave it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import groupby

from codemods.remove_lines import Lines
from migrate.effects.completion import statements_of
from migrate.findings import Finding, Place
from migrate.index.symbols import Symbol
from migrate.refactor.move.checks.bindings import is_same
from migrate.refactor.move.checks.relocation import Located, Moved, Relocation, refusal
from migrate.refactor.move.checks.version import Version
from migrate.refactor.move.contents import needed_by
from migrate.refactor.move.definitions import move_definitions
from migrate.refactor.move.editing.drafts import Adjustments, Drafts
from migrate.refactor.move.editing.spelling import Spelling
from migrate.refactor.move.modules import ModuleMove, new_paths
from migrate.refactor.move.request import Request
from migrate.refactor.move.uses import Uses
from migrate.references.model import Model
from migrate.resolve.modules import stem_of
from migrate.workspace.changes import FileChange
from migrate.workspace.text import decode

_LICENCE = re.compile(r"(?i)copyright|licen[sc]e|spdx-")


@dataclass
class Attempt:
    before: Version
    request: Request
    contents: dict[str, bytes] = field(default_factory=dict)  # by the old path, or a new file's
    paths: dict[str, str] = field(default_factory=dict)  # where modules and folders go
    names: dict[str, tuple[str, ...]] = field(default_factory=dict)  # that leave each module
    doubled: set[str] = field(default_factory=set)
    scratch: dict[tuple[str, str], str] = field(default_factory=dict)
    needed: list[Symbol] = field(default_factory=list)  # by the moved code, and staying behind
    findings: list[Finding] = field(default_factory=list)

    @property
    def changes(self) -> list[FileChange]:
        tree, found = self.before.model.tree, []
        for path in sorted({*self.contents, *(path for path in self.paths if path in tree)}):
            old = tree.read(path) if path in tree else None
            new = self.contents.get(path, old)
            if path in self.paths:
                found += [
                    FileChange(path, old, None),
                    FileChange(self.paths[path], None, new, path),
                ]
            elif new != old:
                found.append(FileChange(path, old, new))
        return found

    def version(self) -> Version:
        """The project with the edits so far."""
        model, changes = self.before.model, self.changes
        project = replace(model.project, tree=model.tree.with_changes(changes))
        return Version(Model(project, like=model)) if changes else self.before

    @cached_property
    def relocation(self) -> Relocation:
        after, target = self.version(), self.request.target
        moved = {(path, name): target for path, names in self.names.items() for name in names}
        same = partial(is_same, moved | self.scratch, self.paths)
        return Relocation(self.before, after, [*self._statements(after)], self.paths, same)

    def _statements(self, after: Version) -> Iterator[Moved]:
        if not self.names or after.model.files.get(self.request.target) is None:
            return
        there = after.effects.outline(self.request.target)
        for path, names in self.names.items():
            here = self.before.effects.outline(path)
            pairs = zip(statements_of(here, names), statements_of(there, names), strict=False)
            yield from (Moved(Located(here, old), Located(there, new)) for old, new in pairs)
        if owner := self.request.owner:
            title = (*self.before.model.files[owner.path].owner(owner.scope), owner.name)
            scope = [one for one in there.file.classes if there.file.owner(one) == title][-1]
            for method in self.request.symbols:
                here = self.before.effects.outline(method.path)
                olds, news = here.made[method], there.made[Symbol(owner.path, scope, method.name)]
                pairs = zip(olds, news[-len(olds) :], strict=True)
                yield from (Moved(Located(here, old), Located(there, new)) for old, new in pairs)


def attempt(before: Version, request: Request, adjustments: Adjustments, *, alone: bool) -> Attempt:
    result = Attempt(before, request, dict.fromkeys(request.new_files, b""))
    if request.kind == "module":
        _move_modules(result, adjustments)
        return result
    model, target = before.model, request.target
    if target in request.new_files:
        result.contents[target] = _licence(model, request.symbols[0].path)
        if _is_declared(model, request.symbols) and f"{target}i" not in model.tree:
            result.contents[f"{target}i"] = b""
    ordered = sorted(request.symbols, key=lambda symbol: symbol.path)
    for path, symbols in groupby(ordered, key=lambda symbol: symbol.path):
        drafts = Drafts(result.version(), adjustments)
        transfer = move_definitions(
            drafts, Uses(drafts.model), [*symbols], target, request.owner, alone=alone
        )
        result.names[path] = transfer.contents.names
        result.doubled |= transfer.needs.doubled
        result.scratch.update(((path, name), target) for name in transfer.contents.scratch)
        result.needed += (Symbol(path, 0, name) for name in needed_by(transfer.contents))
        result.findings += (*drafts.findings, *drafts.notes())
        if any(finding.rule == "inseparable" for finding in drafts.findings):
            break
        result.contents.update(drafts.results(drafts[path].original.lines.newline))
    return result


def _move_modules(result: Attempt, adjustments: Adjustments) -> None:
    request, model = result.request, result.before.model
    result.paths = new_paths(model, request.symbols, request.target)
    stems = [stem_of(result.paths[one.path]) for one in request.symbols]
    for stem in dict.fromkeys(stems):
        if (found := model.modules.at(stem)) is not None or stems.count(stem) > 1:
            message = "the package has a module of this name already"
            way_out = "Give it another name on the way, with --as NAME."
            result.findings.append(refusal("collision", Place(found or stem), message, way_out))
    if result.findings:
        result.paths = {}
        return
    modules = result.version().model.modules
    drafts = Drafts(result.before, adjustments, Spelling(modules))
    ModuleMove(drafts, request.symbols, result.paths, modules).edit()
    result.findings += (*drafts.findings, *drafts.notes())
    result.contents.update(drafts.results("\n"))


def _is_declared(model: Model, symbols: Sequence[Symbol]) -> bool:
    stubs = ((model.files.get(f"{one.path}i"), one.name) for one in symbols)
    return any(stub is not None and name in stub.scopes[0].bindings for stub, name in stubs)


def _licence(model: Model, path: str) -> bytes:
    """The notice at the top of a file, which holds for the code that leaves it."""
    lines = Lines(decode(model.tree.read(path), python=True).text[:4000])
    end = next((line for line in range(1, lines.last + 1) if not lines.is_comment(line)), 1)
    rows = [row for row in lines.rows[1:end] if not re.match(r"#!|.*coding[:=]", row)]
    return "".join(rows).encode() if any(map(_LICENCE.search, rows)) else b""
