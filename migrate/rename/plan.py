"""From what the user asked for to a plan: select, check, edit."""

from __future__ import annotations

import gc
import keyword
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from migrate.analysis.lookup import UnknownSymbolError, find_symbols
from migrate.analysis.model import Model
from migrate.analysis.symbols import MODULE_ITSELF, Symbol
from migrate.errors import MigrateError
from migrate.findings import Finding, Place
from migrate.rename.edits import file_changes, module_moves
from migrate.rename.fates import Judge, is_kept, is_symbol
from migrate.rename.hazards import hazards, unparsed
from migrate.rename.mentions import Document
from migrate.rename.outcome import Outcome, as_report, describe
from migrate.rename.retired import Retired
from migrate.rename.selection import Selector
from migrate.rename.words import Respelling
from migrate.workspace.changes import FileChange, Plan
from migrate.workspace.project import Project
from migrate.workspace.settings import RenameEntry

if TYPE_CHECKING:
    from migrate.rename.aliases.find import Alias


def plan_rename(
    project: Project, entries: Sequence[RenameEntry], *, recorded: bool = False
) -> Plan:
    """Each entry is planned on the tree as those before it leave it."""
    changes: dict[str, FileChange] = {}
    outcomes: list[Outcome] = []
    model = None
    collecting = gc.isenabled()
    gc.disable()  # facts only pile up, so collecting would walk them again and again for nothing
    try:
        for entry in entries:
            for step in (_move_off_aliases, _rename):
                if model is None or outcomes[-1].changes:
                    model = Model(
                        replace(project, tree=project.tree.with_changes(changes.values())), model
                    )
                outcomes.append(step(_Request(model, entry, recorded)))
                for change in outcomes[-1].changes:
                    first = changes.get(change.path, change)
                    changes[change.path] = replace(first, after=change.after)
    finally:
        if collecting:
            gc.enable()
    left = (change for _, change in sorted(changes.items()) if change.before != change.after)
    return Plan(as_report(entries, outcomes), tuple(left))


class _Request:
    def __init__(self, model: Model, entry: RenameEntry, recorded: bool) -> None:
        self.model, self.entry, self.recorded = model, entry, recorded
        self.by_symbol = is_symbol(entry.old)
        old = re.split(r"[.:/\\]", re.sub(r"\.pyi?:?$|:$", "", entry.old))[-1]
        new = entry.new
        if self.by_symbol and is_symbol(new):  # `Pool.size Pool.count`
            owner, new = re.split(r"[.:](?=\w*$)", new)
            if not entry.old.endswith((f"{owner}.{old}", f"{owner}:{old}")):
                raise MigrateError(
                    f"A rename cannot move `{entry.old}` to `{owner}`. Give just the new name."
                )
        _check_names(old, new, whole=self.by_symbol or entry.exact)
        for path in entry.only:
            if not recorded and not re.search(r"[*?[]|^\.?$", path):
                if not any(f"{p}/".startswith(f"{path.rstrip('/')}/") for p in model.tree.paths):
                    raise MigrateError(f"--only {path}: the project has no such file or folder.")
        self.respell = Respelling(old, new, exact=self.by_symbol or entry.exact)
        self.paths = model.search.holding_words(self.respell.needles)
        python = set(model.tree.python_paths())
        self.python_paths = [path for path in self.paths if path in python]

    def is_wanted(self, name: str) -> bool:
        old = self.respell.old
        is_mangled = name.startswith("_") and (name.endswith(old) or name.startswith(f"_{old}__"))
        return self.respell(name) != name or (is_mangled and "__" in name[2:])

    def retired(self) -> Retired:
        return Retired(self.model, self.python_paths, self.respell.needles)


def _check_names(old: str, new: str, *, whole: bool) -> None:
    for role, name in (("OLD", old), ("NEW", new)):
        if not (name.isidentifier() or (not whole and name and f"_{name}".isidentifier())):
            raise MigrateError(
                f"{role} must be a name, or words joined as in a name: `{name}` is not."
            )
    if whole and keyword.iskeyword(new):
        raise MigrateError(f"`{new}` is a reserved word of Python. Choose another name.")
    if old == new:
        raise MigrateError(f"OLD and NEW are both `{old}`.")


def _move_off_aliases(request: _Request) -> Outcome:
    """A new use of an alias is a retired name coming back."""
    entry = request.entry

    def is_meant(alias: Alias) -> bool:
        old, new = (name.rpartition(".")[2] for name in (alias.old, alias.new))
        return request.respell(old) == new and not is_kept(entry, old)

    changes, findings = request.retired().moved_uses(is_meant)
    return Outcome(entry, changes, findings)


def _rename(request: _Request) -> Outcome:
    model, entry, respell = request.model, request.entry, request.respell
    tree, retired = model.tree, request.retired()
    python = set(request.python_paths)
    findings = [
        _too_large(path) for path in request.paths if tree.is_oversized(path) and path not in python
    ]
    documents = _documents(request, [p for p in request.paths if not tree.is_oversized(p)])
    names = sorted(
        {m.name for d in documents if d.source for m in d.mentions if m.at and not m.is_flag}
    )
    selector = Selector(model, entry, retired)
    if request.by_symbol:
        _select_symbol(request, selector, retired)
    for done, name in enumerate(() if request.by_symbol else names):
        model.project.progress("Resolving", done, len(names))
        if respell(name) != name and not is_kept(entry, name):
            selector.by_name(name, respell(name))
    for name in names:
        if name.startswith("_") and "__" in name[2:]:
            selector.by_mangled_name(name)
    selection = selector.selection
    fates = Judge(model, entry, respell, selection, retired).judge(
        [d for d in documents if d.path not in model.files.failures]
    )
    findings += [*selection.findings, *fates.findings]
    findings += hazards(model, selection.renames, respell.in_text if entry.strings else None)
    broken = {finding.place.path for finding in findings if finding.rule == "unparsed"}
    for document in documents:
        if document.path in model.files.failures and document.path not in broken:
            if document.mentions and not request.by_symbol:
                findings.append(unparsed(model, document.path, document.mentions[0].name))
    moves = module_moves(model, selection.renames)
    renamed = describe(model, selection.renames, moves)
    changes: list[FileChange] = []
    if entry.force or all(finding.level != "error" for finding in findings):
        changes = file_changes(model, fates.edits, moves)
        if renamed and (retired.aliases or entry.alias or entry.alias_only):
            from migrate.rename.aliases.add import add_aliases, follow_renames

            changes, followed = follow_renames(model, renamed, changes)
            findings += followed
            if entry.alias or entry.alias_only:
                changes, added = add_aliases(model, entry, renamed, changes)
                findings += added
    return Outcome(entry, changes, findings, renamed, fates.edits, model)


def _documents(request: _Request, paths: list[str]) -> list[Document]:
    model, needles, python = request.model, request.respell.needles, set(request.python_paths)
    texts = [Document(model, path, needles, request.is_wanted, is_python=False) for path in paths]
    wanted = [document.path for document in texts if document.mentions]
    model.files.load(path for path in wanted if path in python)
    return [
        Document(model, d.path, needles, request.is_wanted, is_python=True)
        if d.path in python
        else d
        for d in texts
        if d.mentions
    ]


def _select_symbol(request: _Request, selector: Selector, retired: Retired) -> None:
    model, entry, old, new = request.model, request.entry, request.respell.old, request.respell.new
    try:
        symbols = find_symbols(model, entry.old)
        is_done = all(_is_alias(model, retired, symbol) for symbol in symbols)
    except UnknownSymbolError as unknown:
        symbols, is_done = [], True
        if not request.recorded and not _successors(model, entry.old, old, new):
            raise unknown from None
    if is_done and (successors := _successors(model, entry.old, old, new)):
        selector.mend_stale_uses(old, successors)
    elif not is_done and not is_kept(entry, old):
        selector.by_symbol(symbols, new)


def _successors(model: Model, spelled: str, old: str, new: str) -> list[Symbol]:
    head, _, tail = spelled.rpartition(old)
    try:
        return find_symbols(model, f"{head}{new}{tail}")
    except UnknownSymbolError:
        return []


def _is_alias(model: Model, retired: Retired, symbol: Symbol) -> bool:
    line = 1 if symbol.scope == MODULE_ITSELF else model.place_of(symbol).line
    return retired.spells(symbol.path, line, symbol.name)


def _too_large(path: str) -> Finding:
    message = "this file holds the old words, and is too large to list where"
    return Finding("warning", "other-file", Place(path), message)
