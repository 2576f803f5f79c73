"""One rename from start to end: select, check, edit."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from migrate.findings import Finding, Level, Place
from migrate.index.symbols import MODULE_ITSELF, Data, Symbol
from migrate.refactor.rename.checks.derived_names import DERIVED
from migrate.refactor.rename.checks.preconditions import (
    check,
    folded,
    unparsed,
)
from migrate.refactor.rename.checks.proposal import Proposal
from migrate.refactor.rename.decisions import Decider, Decisions
from migrate.refactor.rename.editor import Editor
from migrate.refactor.rename.edits import Edits, broken_links, carried_moves, module_moves
from migrate.refactor.rename.hints import without_keep
from migrate.refactor.rename.mentions import Document
from migrate.refactor.rename.notices import breaks, notices
from migrate.refactor.rename.outcome import Outcome
from migrate.refactor.rename.outside.other_files import OtherFiles
from migrate.refactor.rename.outside.sides import Sides
from migrate.refactor.rename.renamed import Renamed, describe
from migrate.refactor.rename.request import Request
from migrate.refactor.rename.retired import Retired
from migrate.refactor.rename.select.assigned_globals import in_use
from migrate.refactor.rename.select.selector import Selection, Selector
from migrate.refactor.rename.settlements import Settlements
from migrate.references.lookup import UnknownSymbolError, find_symbols
from migrate.references.model import Model
from migrate.resolve.namespaces import module_symbol
from migrate.workspace.memory import without_collection
from migrate.workspace.unseen import Unseen


def carry_out(model: Model, request: Request, editor: Editor) -> list[Outcome]:
    """New uses of aliases move to the new names first, so that the rename never meets one."""
    project = model.project
    with without_collection():
        documents = _documents(model, request)
        for word in (request.respell.old, request.respell.new):
            model.search.files_containing(word)  # narrows the search for each name that holds it
        retired = Retired(model, request, documents)
        moved = Outcome(request.entry, *retired.moved_uses())
        if moved.changes:
            model = Model(replace(project, tree=project.tree.with_changes(moved.changes)), model)
            documents = _documents(model, request)
            retired = Retired(model, request, documents)
        return [moved, _rename(model, request, retired, documents, editor)]


class _Checked(NamedTuple):
    selection: Selection
    decisions: Decisions
    sides: Sides
    findings: list[Finding]


def _checked(
    model: Model, request: Request, retired: Retired, documents: list[Document]
) -> _Checked:
    """Settling one place may change the selection, and so bring the next refusal to light."""
    respell = request.respell.in_text if request.entry.strings else None
    settled, others = Settlements(request.entry, _lines_spelling(documents)), OtherFiles(model)
    while True:
        selection = _select(model, request, retired, documents, settled)
        readable = [one for one in documents if one.path not in model.files.failures]
        decisions = Decider(model, request, selection, retired, settled, others).decide(readable)
        reworded = settled.followed | settled.left
        reworded |= decisions.other_lines() if request.entry.everywhere else set()
        proposal = Proposal(
            model, selection.renames, respell, reworded, everywhere=request.entry.everywhere
        )
        findings = [*selection.findings, *(f for f in check(proposal) if f.rule != DERIVED)]
        sides = Sides(proposal, request, selection, decisions, others)
        findings = [*map(sides.with_option, findings), *sides.findings()]
        if not settled.take(findings):
            findings = list(map(settled.with_flags, folded(settled.remaining(findings))))
            findings += sorted(() if request.recorded else settled.idle_flags(), key=str)
            return _Checked(selection, decisions, sides, findings)


def _rename(
    model: Model, request: Request, retired: Retired, documents: list[Document], editor: Editor
) -> Outcome:
    entry = request.entry
    selection, decisions, sides, findings = _checked(model, request, retired, documents)
    moves = module_moves(model, selection.renames)
    renamed = describe(model, selection.renames, moves)
    edited = Edits(decisions.edits, editor)
    findings += [*decisions.findings, *broken_links(model, moves)]
    findings += notices(model, entry, renamed, decisions)
    if entry.everywhere and not (entry.alias or entry.alias_only):
        findings += breaks(sides.inputs)
    findings += _unread(model, request, documents, findings)
    findings += _out_of_view(model, request, renamed)
    is_safe = entry.force or all(finding.level != "error" for finding in findings)
    changes = edited.file_changes(model, moves) if is_safe else []
    if is_safe and changes and (retired.aliases or entry.alias or entry.alias_only):
        from migrate.refactor.aliases.add import with_aliases

        inputs = sides.inputs if entry.alias or entry.alias_only else []
        changes, of_aliases = with_aliases(model, entry, renamed, inputs, changes)
        findings += of_aliases
    findings += _modules_meant(model, request)
    if is_safe:
        changes += carried_moves(model, moves)
    if request.respell.exact:
        findings = [replace(one, way_out=without_keep(one.way_out)) for one in findings]
    edits = [
        (d.place(m), m.name, new) for d, chosen in decisions.edits.items() for m, new in chosen
    ]
    edits += [(Place(one.symbol.path), one.old, one.new) for one in renamed if one.kind == "module"]
    return Outcome(entry, changes, findings, edits)


def _out_of_view(model: Model, request: Request, renamed: list[Renamed]) -> Iterator[Finding]:
    entry = request.entry
    names = {one.old for one in renamed if one.kind != "local"} - {*entry.alias_only}
    if names := {n for n in names if n.startswith("_") or not entry.alias or entry.alias_only}:
        unseen = Unseen(model.project)
        yield from unseen.unsearched()
        for found in unseen.uses(names, {one.symbol.path for one in renamed}).values():
            yield from found


def _documents(model: Model, request: Request) -> list[Document]:
    needles, python = request.needles, set(request.python_paths)
    paths = (path for path in request.paths if not model.tree.is_oversized(path))
    texts = [
        Document(model, path, needles, request.is_wanted, with_strings=request.entry.strings)
        for path in paths
    ]
    model.files.load(text.path for text in texts if text.path in python and text.has_mentions)
    return [
        text.as_python() if text.path in python else text for text in texts if text.has_mentions
    ]


def _lines_spelling(documents: list[Document]) -> set[Place]:
    return {Place(d.path, d.place(mention).line) for d in documents for mention in d.mentions}


def _modules_meant(model: Model, request: Request) -> Iterator[Finding]:
    """Words leave the names of files alone, though a module may be all that was meant."""
    old, new = request.entry.old, request.entry.new
    modules = (module_symbol(path) for path in model.tree.python_paths() if old in path)
    for module in () if request.by_symbol or request.recorded else modules:
        if module.name == old and not module.path.endswith(".pyi"):
            dotted = model.modules.name(module.path)
            command = f"migrate rename {dotted if '.' in dotted else module.path} {new}"
            message = f"`{old}` is a module, and a rename by words leaves file names"
            yield Finding(
                "note", "file-name", Place(module.path), message, f"`{command}` renames it."
            )


def _names_in_code(documents: list[Document]) -> list[str]:
    return sorted({m.name for d in documents for m in d.mentions if m.at and not m.is_flag})


def _select(
    model: Model,
    request: Request,
    retired: Retired,
    documents: list[Document],
    settled: Settlements,
) -> Selection:
    selector, respell = Selector(model, request.entry, retired, settled), request.respell
    names = _names_in_code(documents)
    if request.by_symbol:
        _select_symbol(model, request, selector, retired)
    for done, name in enumerate(() if request.by_symbol else names):
        model.project.progress("Resolving", done, len(names))
        if respell(name) != name and not request.is_kept(name) and not request.is_data(name):
            selector.by_name(name, respell(name))
    for name in names:
        if request.is_data(name) and not request.is_kept(name):
            selector.by_data(name, respell(name))
        if name.startswith("_") and "__" in name[2:]:
            selector.by_mangled_name(name)
    selector.by_derivation()
    return selector.selection


def _select_symbol(model: Model, request: Request, selector: Selector, retired: Retired) -> None:
    old, new = request.respell.old, request.respell.new
    try:
        symbols = find_symbols(model, request.entry.old)
    except UnknownSymbolError:
        if not request.is_kept(old) and (variables := _unbound_variables(model, request)):
            selector.by_symbol(variables, new)
            return
        if request.entry.everywhere and not request.is_kept(old) and _is_linked(model, request):
            selector.by_data(old, new)
            return
        if successors := _successors(model, request):
            selector.mend_stale_uses(old, successors)
        if not (request.recorded or selector.selection.changing or retired.aliases):
            raise
        return
    if not all(_is_alias(model, retired, symbol) for symbol in symbols) and not request.is_kept(
        old
    ):
        selector.by_symbol(symbols, new)
    else:
        selector.mend_stale_uses(old, [])


def _unbound_variables(model: Model, request: Request) -> list[Symbol]:
    """What the symbol names, if that is a variable which only other code sets on its module."""
    name = request.respell.old
    try:
        modules = find_symbols(model, request.entry.old.removesuffix(name)[:-1] + ":")
    except UnknownSymbolError:
        return []
    named = {Symbol(module.path, 0, name) for module in modules}
    return sorted(named & in_use(model, model.references(name)))


def _is_linked(model: Model, request: Request) -> bool:
    """Whether the symbol is a native op, or what a module's `__getattr__` serves."""
    name, native = request.respell.old, model.links.native
    owner = re.split("[.:]", request.entry.old.removesuffix(name)[:-1].removesuffix(".py"))[-1]
    if native.exported(name) or native.torch_op(name):
        return bool(native.holding(owner)) or bool(model.search.files_containing(owner))
    served = (one for one in model.references(name) if isinstance(one.target.outside, Data))
    modules = {module_symbol(s.path).name for one in served for s in one.target.symbols}
    return posixpath.basename(owner) in modules


def _successors(model: Model, request: Request) -> list[Symbol]:
    """What the symbol has become, if it was renamed before."""
    head, _, tail = request.entry.old.rpartition(request.respell.old)
    try:
        return find_symbols(model, f"{head}{request.respell.new}{tail}")
    except UnknownSymbolError:
        return []


def _is_alias(model: Model, retired: Retired, symbol: Symbol) -> bool:
    line = 1 if symbol.scope == MODULE_ITSELF else model.place_of(symbol).line
    return retired.spells(symbol.path, line, symbol.name)


def _unread(
    model: Model, request: Request, documents: list[Document], said: list[Finding]
) -> Iterator[Finding]:
    """Files that hold the old words and could not be looked into."""
    told = {finding.place.path for finding in said if finding.rule == "unparsed"}
    spelled = {
        document.path: document.mentions[0].name for document in documents if document.mentions
    }
    for path in request.paths:
        if model.tree.is_oversized(path):
            spelled[path] = request.respell.old
            if path not in request.python_paths or model.files.get(path):
                is_needed = request.entry.everywhere and not model.links.native.frozen(path)
                level: Level = "error" if is_needed else "warning"
                yield Finding(level, "other-file", Place(path), "too large to list the old name in")
        if path in model.files.failures and path in spelled and path not in told:
            if not request.by_symbol and not request.is_kept(spelled[path]):
                yield unparsed(model, path, spelled[path])
