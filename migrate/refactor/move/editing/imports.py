"""An import as it has to be spelled elsewhere, and the imports that an edit leaves unused."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence

from codemods.move.import_style import ImportSpec
from codemods.remove import blocks
from migrate.effects.completion import outermost
from migrate.effects.definition_order import dotted_reads
from migrate.index.facts import Import, line_of
from migrate.index.file import File
from migrate.index.outline import IMPORTS, Outline
from migrate.refactor.move.editing.draft import Draft, spec_of
from migrate.refactor.move.editing.drafts import Drafts

_GUARD = "TYPE_CHECKING"


def carried(drafts: Drafts, file: File, entry: Import, target: str) -> ImportSpec:
    """One of a file's imports, as another file would have it."""
    spec, modules = spec_of(entry), drafts.model.modules
    found = modules.resolve(file.path, entry.module, entry.level)
    if entry.level and not found:  # a compiled module, or one that is made at build time
        package = next(iter(modules.resolve(file.path, "", entry.level)), None)
        if package is None:
            return spec
        above = drafts.spelling.module(target, package, relative=True, root=None)
        dotted = ".".join(filter(None, (above.module, entry.module)))
        return spec._replace(module=dotted, level=above.level)
    if not found or (not entry.level and modules.resolve(target, entry.module) == found):
        return spec
    module = drafts.spelling.like(target, found[0], entry, found[0])
    if entry.name is None and "." in module.module and "." not in entry.module:
        spec = spec._replace(alias=entry.bound)
    return spec._replace(module=module.module, level=module.level)


def guard_of(file: File, entry: Import) -> str:
    """How the `TYPE_CHECKING` above an import is spelled."""
    around = (s for s in file.facts.statements if s.first_line < line_of(entry.at) <= s.last_line)
    tests = [file.path_of(s.first + 1) or file.path_of(s.first) for s in around if s.kind == "If"]
    return next((test for test in tests if test.endswith(".TYPE_CHECKING")), "TYPE_CHECKING")


def is_in_example(file: File, scope: int) -> bool:
    return file.around(scope, "doctest") is not None


def node_of(draft: Draft, number: int) -> ast.stmt:
    """The syntax of one of the facts' statements."""
    statement = draft.file.facts.statements[number]
    body = draft.original.tree.body
    while True:
        for node in body:
            decorators = getattr(node, "decorator_list", None)
            line = decorators[0].lineno if decorators else node.lineno
            if (line, node.col_offset) == (statement.first_line, statement.column):
                return node
        around = (n for n in body if n.lineno <= statement.first_line <= (n.end_lineno or 0))
        body = [inner for node in around for block in blocks(node) for inner in block]
        assert body


def drop_unused(
    drafts: Drafts,
    outline: Outline,
    gone: Sequence[range],
    may_go: Callable[[Import], bool],
    entries: Iterable[Import],
) -> list[Import]:
    """Drop those of some imports that only `gone` code read, and each `if` that is left empty."""
    file, draft, spans = outline.file, drafts[outline.file.path], [*gone]
    dropped: list[Import] = []
    pending = [*entries]
    while True:
        for entry in pending:
            reads = file.reads(entry.bound, entry.scope)
            is_unread = not any(_goes_through(file, entry, r) for r in reads if not _in(r, spans))
            if is_unread and entry.at not in draft.redirected and may_go(entry):
                if drafts.is_needed(file.path, entry) or _is_tried(outline, entry):
                    draft.mark(entry)
                else:
                    draft.redirect(entry)
                    dropped.append(entry)
        emptied = [n for n in _emptied(draft, outline) if _span(outline, n) not in spans]
        if not emptied:
            return dropped
        for number in emptied:
            draft.removed.add(draft.original.start(node_of(draft, number)))
            spans.append(_span(outline, number))
        tested = {file.last_name(i) for n in emptied for i in _span(outline, n)}
        pending = [
            entry for entry in file.facts.imports if not entry.scope and entry.bound in tested
        ]


def _in(index: int, spans: Sequence[range]) -> bool:
    return any(index in span for span in spans)


def _span(outline: Outline, number: int) -> range:
    return range(outline.statements[number].first, outline.statements[number].last)


def _goes_through(file: File, entry: Import, read: int) -> bool:
    """Of several `import a.b`, a read may need just one."""
    if entry.name or entry.alias:
        return True
    ((_, _, names),) = dotted_reads(file, [read])
    plain = (one.module for one in file.facts.imports if _is_plain(one, entry.scope))
    fitting = [module for module in plain if ".".join([*names, ""]).startswith(f"{module}.")]
    return not fitting or entry.module == max(fitting, key=len)


def _is_plain(entry: Import, scope: int) -> bool:
    return entry.scope == scope and not (entry.name or entry.alias)


def _is_tried(outline: Outline, entry: Import) -> bool:
    """Whether it fails tells which branch runs."""
    around = outline.around(outline.statement_on(line_of(entry.start)))
    return not entry.scope and any(outline.statements[n].kind != "If" for n in around)


def _emptied(draft: Draft, outline: Outline) -> list[int]:
    file, statements = outline.file, outline.statements
    staying = {line_of(e.start) for e in file.facts.imports if draft.redirected.get(e.at) != []}
    dropped = (e for e in file.facts.imports if not e.scope and draft.redirected.get(e.at) == [])
    around = {outermost(outline, outline.statement_on(line_of(entry.start))) for entry in dropped}
    return [
        number
        for number in sorted(around)
        if statements[number].kind == "If"
        and not (draft.adds_to_guard and _GUARD in map(file.last_name, outline.test_of(number)))
        and all(
            statements[leaf].kind in IMPORTS and statements[leaf].first_line not in staying
            for leaf in outline.leaves(number)
        )
    ]
