"""With --local-imports, an import that would close a cycle goes into the functions that need it."""

from __future__ import annotations

from collections.abc import Sequence

from codemods.move.import_style import ImportSpec
from migrate.effects.definition_order import CallNeeds
from migrate.index.facts import Attribute
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.refactor.move.annotations import is_only_in_hints
from migrate.refactor.move.editing.drafts import Drafts


def defer(
    drafts: Drafts, file: File, reads: Sequence[int], spec: ImportSpec, home: str
) -> list[int] | None:
    """Import a name in each function of a file that reads it. `home` is where those will stand.

    The result is the reads in annotations, which still need an import. None if it cannot be done.
    """
    if home not in drafts.adjustments.deferring or not reads:
        return None
    name, draft = spec.bound, drafts[file.path]
    functions = {read: _outermost_function(file, file.scope_of(read)) for read in reads}
    hints = [read for read, function in functions.items() if function is None]
    inside = sorted({function for function in functions.values() if function is not None})
    if (
        not inside
        or (hints and not is_only_in_hints(drafts, file, hints, name))
        or not all(map(draft.may_import_in, inside))
        or any(binding.from_inner for binding in file.bindings_of(name, 0))
        or drafts.version.writers(Symbol(file.path, 0, name))
        or _is_called_on_import(drafts, file, name, home)
    ):
        return None
    for function in inside:
        draft.import_in(function, spec)
    return hints


def _outermost_function(file: File, scope: int) -> int | None:
    found = None
    while scope > 0:
        found = scope if file.scopes[scope].kind == "function" else found
        scope = file.scopes[scope].parent
    return found


def _is_called_on_import(drafts: Drafts, file: File, name: str, home: str) -> bool:
    """Whether a module of the cycle may run the import while the others are half run."""
    own, deferring = CallNeeds(file), drafts.adjustments
    leading = {one for one in file.scopes[0].bindings if name in own.reached_from([one])} - {name}
    for other in drafts.model.files.load(sorted({file.path, home, *deferring.circle})):
        calls = own if other is file else CallNeeds(other)
        wanted = leading | {
            entry.bound for entry in other.renaming_imports if entry.name in leading
        }
        for statement in (one for one in other.facts.statements if one.parent < 0):
            if needs := calls.of(span := range(statement.first, statement.last)):
                running = map(other.expr, other.outside_of(("function", "doctest"), span, 0))
                members = (expr.name for expr in running if type(expr) is Attribute)
                if not wanted.isdisjoint((*needs, *members)):
                    return True
    return False
