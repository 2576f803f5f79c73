"""From what each file loses to its new bytes, checked by pyflakes."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module

from codemods.remove import Removals, blocks, remove
from codemods.remove_items import Function
from migrate.findings import Finding, Place
from migrate.index.facts import Import, Text, line_of, position
from migrate.index.outline import IMPORTS, Outline
from migrate.refactor.prune.members.deletions import Deletion, holding, start_of
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.removal.cuts import Cut
from migrate.refactor.prune.removal.flakes import new_faults
from migrate.syntax.parse import parse
from migrate.syntax.source import read_source
from migrate.workspace.changes import FileChange
from migrate.workspace.parallel import Shared, Standby

_PARALLEL_BYTES = 200_000


@dataclass(frozen=True)
class _FileEdit:
    """One file's edits by position, so that another process can make them."""

    path: str
    data: bytes
    statements: frozenset[int]  # by first line and column
    imported: frozenset[int]
    marked: frozenset[int]
    replaced: dict[int, str]
    exports: frozenset[int]
    deletions: tuple[Deletion, ...]


_Edited = tuple[bytes, list[str]]  # the new bytes, and what pyflakes has against them
Editor = Standby[list[_FileEdit], list[_Edited]]


def standing_by(*, worthwhile: bool) -> Editor:
    """Another process that loads libcst, which takes longer than a few files' edits do."""
    prepare = partial(import_module, "codemods.remove_names")
    return Standby(prepare, lambda jobs: [*map(_edit, jobs)], worthwhile=worthwhile)


def edited(
    code: Code, cuts: dict[str, Cut], editor: Editor | None = None
) -> tuple[list[FileChange], list[Finding]]:
    """The changes, and a refusal for each that pyflakes objects to."""
    tree = code.model.tree
    changes = [
        FileChange(path, tree.read(path), None) for path, cut in cuts.items() if cut.is_whole
    ]
    jobs = [
        _job(code.outline(path), cut, tree.read(path))
        for path, cut in cuts.items()
        if not cut.is_whole
    ]
    refusals = []
    is_much = sum(len(job.data) for job in jobs) > _PARALLEL_BYTES
    if editor and not is_much:
        editor.send(jobs)
        results: Iterable[tuple[int, _Edited]] = enumerate(editor.result())
    else:
        results = Shared(_edit, jobs, worthwhile=is_much).results()
    finished: dict[int, _Edited] = {}
    for number, result in results:
        finished[number] = result
        code.model.project.progress("Removing", len(finished), len(jobs))
    for number, job in enumerate(jobs):
        after, faults = finished[number]
        if after != job.data:
            changes.append(FileChange(job.path, job.data, after))
        refusals += [
            Finding(
                "error",
                "second-opinion",
                Place(job.path),
                f"pyflakes objects to this file after the removal: {fault}.",
                "Mark what it names with `# migrate: keep`, and please report this.",
            )
            for fault in faults
        ]
    return changes, refusals


def _job(outline: Outline, cut: Cut, data: bytes) -> _FileEdit:
    numbers = [*cut.conditions, *(n for symbol in cut.symbols for n in outline.made[symbol])]
    whole = (outline.statements[number] for number in numbers)
    strings = (outline.file.exprs[index] for index in cut.exports)
    return _FileEdit(
        outline.file.path,
        data,
        frozenset(position(s.first_line, s.column) for s in whole if s.kind not in IMPORTS),
        frozenset(entry.at for entry in cut.imports),
        frozenset(entry.at for entry in cut.marked),
        {entry.start: _module_import(outline, entry) for entry in cut.replaced},
        frozenset(text.at for text in strings if type(text) is Text),
        tuple(cut.deletions),
    )


def _module_import(outline: Outline, entry: Import) -> str:
    """A statement that loads the module of a `from` import, and takes no name that is in use."""
    package, _, last = entry.module.rpartition(".")
    if entry.level:
        statement, bound = f"from {'.' * entry.level}{package} import {last or '__name__'}", last
    else:
        statement, bound = f"import {entry.module}", entry.module.partition(".")[0]
    file = outline.file
    same = [e for e in file.facts.imports if e.bound == bound and not e.name and not e.alias]
    is_taken = bound in file.scopes[0].bindings or bound in file.facts.names
    if not bound or (is_taken and (entry.level or not same)):
        alias = f"_{last or 'package'}"
        while alias in file.scopes[0].bindings or alias in file.facts.names:
            alias = f"_{alias}"
        statement += f" as {alias}"
    return statement


def _edit(job: _FileEdit) -> _Edited:
    source = read_source(job.path, job.data)
    tree, removals = parse(source.code), Removals()
    for statement in _outer_statements(tree.body):
        decorators = getattr(statement, "decorator_list", None)
        line = decorators[0].lineno if decorators else statement.lineno
        if position(line, statement.col_offset) in job.statements:
            removals.statements.add(statement)
        elif isinstance(statement, ast.Import | ast.ImportFrom):
            removals.imported.update(a for a in statement.names if start_of(a) in job.imported)
            removals.marked.update(a for a in statement.names if start_of(a) in job.marked)
            if start_of(statement) in job.replaced:
                removals.replaced[statement] = job.replaced[start_of(statement)]
        elif job.exports and not any(blocks(statement)):
            _drop_exports(statement, job.exports, removals)
    for deletion in job.deletions:
        _delete(tree, deletion, job, removals)
    after = remove(source.code, tree, removals)
    return source.text.encode(after), new_faults(job.path, tree, after)


def _delete(tree: ast.Module, deletion: Deletion, job: _FileEdit, removals: Removals) -> None:
    kind, at = deletion.kind, deletion.at
    nodes = list(holding(tree, at))
    statement = [node for node in nodes if isinstance(node, ast.stmt)][-1]
    starting = [node for node in nodes if start_of(node) == at and node is not statement]
    if kind == "statement":
        removals.statements.add(statement)
    elif kind == "target" and isinstance(statement, ast.Assign | ast.AnnAssign):
        removals.targets.setdefault(statement, set()).add(starting[0])
    elif kind == "parameter" or kind == "attribute":
        removals.entries.setdefault(statement, set()).add((deletion.name, kind))
    elif kind == "item":
        owners = (n for n in nodes if isinstance(n, ast.Call | Function) and start_of(n) != at)
        removals.items.setdefault([*owners][-1], set()).add(starting[0])
    elif isinstance(string := nodes[-1], ast.Constant) and isinstance(nodes[-2], ast.expr):
        removals.strings.setdefault(nodes[-2], set()).add(str(string.value))
    elif isinstance(nodes[-1], ast.alias):
        (removals.marked if at in job.marked else removals.imported).add(nodes[-1])


def _outer_statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in body:
        yield statement
        if not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
            for block in blocks(statement):
                yield from _outer_statements(block)


def _drop_exports(statement: ast.stmt, places: frozenset[int], removals: Removals) -> None:
    lines = range(statement.lineno, (statement.end_lineno or 0) + 1)
    if not any(line_of(at) in lines for at in places):
        return
    for node in ast.walk(statement):
        items = getattr(node, "elts", None) or (node.args if isinstance(node, ast.Call) else ())
        gone = {
            str(i.value) for i in items if isinstance(i, ast.Constant) and start_of(i) in places
        }
        is_addition = isinstance(statement, ast.AugAssign) and node is statement.value
        if gone and (isinstance(node, ast.Call) or (is_addition and len(gone) == len(items))):
            removals.statements.add(statement)
        elif gone and isinstance(node, ast.expr):
            removals.strings[node] = gone
