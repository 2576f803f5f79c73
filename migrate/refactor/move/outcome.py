"""What a move comes to, as a report: what went where, and who may notice."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from migrate.findings import Finding, Place, Report, counted
from migrate.index.symbols import MODULE_ITSELF, Symbol
from migrate.refactor.move.attempt import Attempt
from migrate.refactor.move.checks.home import logs_by_module
from migrate.resolve.namespaces import module_symbol


@dataclass(frozen=True)
class Row:
    """One thing that moves."""

    symbol: Symbol  # in the project before any step
    old: str
    new: str
    kind: str
    place: Place
    new_path: str
    is_asked: bool = True  # else it goes along with one that is


def rows_of(attempt: Attempt) -> Iterator[Row]:
    model, request = attempt.before.model, attempt.request
    modules = attempt.relocation.after.model.modules
    helpers = (Symbol(path, 0, name) for path, names in attempt.names.items() for name in names)
    for symbol in dict.fromkeys((*request.symbols, *helpers)):
        if symbol.scope == MODULE_ITSELF:
            path = attempt.paths.get(symbol.path, symbol.path)
            new = modules.name(path)
        elif symbol.scope and request.owner:
            path, new = request.target, f"{model.describe(request.owner)}.{symbol.name}"
        else:
            path, new = request.target, f"{modules.name(request.target)}:{symbol.name}"
        kind, place = model.kind(symbol), model.place_of(symbol)
        yield Row(symbol, model.describe(symbol), new, kind, place, path, symbol in request.symbols)


def notices(attempt: Attempt, rows: Sequence[Row], *, alias: bool) -> Iterator[Finding]:
    relocation = attempt.relocation
    check = "Check whatever reads that output."
    for row in rows:
        module = row.new.partition(":")[0]
        if row.kind in ("class", "module"):
            message = f"`repr` and `__module__` will show `{module}`; old pickles need --alias"
            yield from [Finding("note", "output", row.place, message, check)] * (not alias)
        is_gone = row.symbol.scope == MODULE_ITSELF or (
            not row.symbol.scope
            and not relocation.after.referents.member(row.symbol.path, row.symbol.name)
        )
        if is_gone and not alias and _is_api(attempt, row.symbol):
            message = f"`{row.old}` is exported, so outside callers will break"
            way_out = "--alias keeps the old place working, with a warning."
            yield Finding("warning", "api-break", row.place, message, way_out)
    for one in relocation.statements:
        if one.old.path != one.new.path and logs_by_module(one.old):
            module = relocation.after.model.modules.name(one.new.path)
            message = f"{one.old.title} will log as `{module}`"
            yield Finding("note", "output", one.old.place, message, check)
    for path in attempt.names if not alias else ():
        file = relocation.after.model.files.get(path)
        if file and module_symbol(path).name == path.rpartition("/")[2].removesuffix(".py"):
            if not file.facts.statements or _is_empty(attempt, path):
                message = "nothing is left in this module"
                yield Finding(
                    "warning",
                    "empty-module",
                    Place(path),
                    message,
                    "Delete it, if nothing imports it.",
                )
    yield from _left_in_documents(attempt)


def _left_in_documents(attempt: Attempt) -> Iterator[Finding]:
    """Sphinx takes a bare name from the module that a directive further up has named."""
    model = attempt.relocation.after.model
    documents = [path for path in model.tree.paths if path.endswith((".rst", ".md"))]
    for source, names in attempt.names.items():
        directive = rf"module(?:::|\}}) +{re.escape(model.modules.name(source))}\s"
        gone = [
            name for name in names if not attempt.relocation.after.referents.member(source, name)
        ]
        for path in model.search.matching(directive, documents) if gone else ():
            lines = model.tree.searchable(path).decode(errors="replace").split("\n")
            for number, line in enumerate(lines, 1):
                if found := re.search(rf"(?:::|\}}|:members:.*) +({'|'.join(gone)})\b", line):
                    message = f"this may document `{found[1]}` under its old module"
                    yield Finding(
                        "warning", "document", Place(path, number), message, "Move it by hand."
                    )


def _is_api(attempt: Attempt, symbol: Symbol) -> bool:
    """Under its old path. One that a package passes on is still there."""
    liveness = attempt.before.liveness
    if symbol.scope == MODULE_ITSELF:
        return liveness.is_api(symbol)
    return bool(liveness.graph.api_reach.export(symbol))


def _is_empty(attempt: Attempt, path: str) -> bool:
    """A docstring and imports do not count."""
    outline = attempt.relocation.after.effects.outline(path)
    names = {s.name for s in outline.made if not outline.is_import(s)} - {"__all__"}
    acts = any(one.kind == "Expr" and one.last > one.first + 1 for one in outline.statements)
    kinds = {one.kind for one in outline.statements}
    return not (names or acts) and kinds <= {"Expr", "Import", "ImportFrom", "Assign"}


def as_report(rows: Sequence[Row], findings: Sequence[Finding], *, force: bool) -> Report:
    asked = [row for row in rows if row.is_asked]
    width = min(max((len(row.old) for row in rows), default=0), 60)
    summary = [
        f"{row.old:<{width}} → {row.new}{'' if row.is_asked else '  (only the moved code uses it)'}"
        for row in rows
    ]
    way_out = "`migrate move`, without --check, makes this move."
    notes = [
        Finding("note", "move", row.place, f"`{row.old}` becomes `{row.new}`", way_out)
        for row in rows
    ]
    forced = "--force goes ahead despite this. Check each place."
    said = [
        replace(one, level="warning", way_out=forced) if force and one.level == "error" else one
        for one in findings
    ]
    noun = "module" if asked and asked[0].kind == "module" else "definition"
    headline = f"move: {counted(len(rows), noun)}" if rows else "move: nothing to move"
    moved = [
        {"old": r.old, "new": r.new, "kind": r.kind, "path": r.place.path, "line": r.place.line}
        | {"new_path": r.new_path}
        for r in rows
    ]
    return Report(
        "move", headline, tuple(summary), tuple(dict.fromkeys((*said, *notes))), {"moved": moved}
    )
