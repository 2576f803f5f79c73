"""Finish a retirement that someone began by hand, so that the gate can compare it with its own."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress

from codemods.fold.flow import leaves
from codemods.fold.values import is_same
from codemods.remove import blocks
from migrate.errors import MigrateError
from migrate.findings import Finding
from migrate.index.symbols import Symbol
from migrate.refactor.prune.leftovers import counterparts
from migrate.refactor.prune.liveness import Liveness
from migrate.refactor.retire.bindings import lost_bindings
from migrate.refactor.retire.flags.find import find_flag
from migrate.refactor.retire.flags.flag import Flag
from migrate.refactor.retire.folding import Folded, Folder
from migrate.refactor.retire.pruning import Pruned, Row, pruned
from migrate.refactor.retire.request import Request
from migrate.refactor.retire.tidying import new_lines
from migrate.refactor.retire.units import Unit, Units
from migrate.refactor.retire.uses import UseFinder
from migrate.references.lookup import find_symbols
from migrate.references.model import Model
from migrate.workspace.changes import FileChange

_DECIDING = (ast.BoolOp, ast.UnaryOp, ast.Compare)


def finished(
    head: Model, request: Request, whole: Folded, result: Pruned
) -> tuple[Sequence[FileChange], list[Finding]]:
    """The edits that `head` lacks of a whole retirement, and its stale uses of the flag."""
    base = whole.units.model
    wanted = {change.path: change.after for change in result.changes}
    written = {path: head.tree.read(path) if path in head.tree else None for path in wanted}
    if written == wanted:
        return (), []
    liveness = Liveness(head)
    finder = UseFinder(Units(liveness.code), liveness)
    flag = _flag_in_head(finder, request, whole)
    for path, data in written.items():
        if data is not None and data != wanted[path] and head.files.get(path):
            _mark_leftovers(finder.units[path], new_lines(wanted[path] or b"", data), request.value)
    folded = Folder(finder, flag).run(also=[*counterparts(base, head, whole.copies)])
    is_free = folded.is_free and _declarations(flag) <= _declarations(whole.flag)
    symbols = [s for s in flag.symbols if s.scope >= 0 and head.exists(s)]
    rest = pruned(
        head,
        folded.units.changes(),
        None,
        retired=symbols if is_free else (),
        kept=() if is_free else symbols,
        orphans=[symbol for row in result.removed for symbol in symbols_of(head, row)],
    )
    return rest.changes, [*_stale(folded), *lost_bindings(folded.units, rest.changes)]


def _flag_in_head(finder: UseFinder, request: Request, whole: Folded) -> Flag:
    """If it is gone, others may still set its keys. A namesake does not take its place."""
    names = set(map(whole.units.model.describe, whole.flag.symbols))
    with suppress(MigrateError):
        flag = find_flag(finder, request)
        if not names or not names.isdisjoint(map(finder.model.describe, flag.symbols)):
            return flag
    return Flag(whole.flag.name, request.value, keys=whole.flag.keys)


def _declarations(flag: Flag) -> set[str]:
    """Those that go without a look at their effects, and so must not be new."""
    return set() if flag.is_variable else {ast.dump(spot.parent) for spot in flag.declarations}


def symbols_of(model: Model, row: Row) -> list[Symbol]:
    """What was removed from another version, if this one has it."""
    try:
        found = find_symbols(model, f"{row['path']}:{row['symbol'].partition(':')[2]}")
    except MigrateError:
        return []
    return [symbol for symbol in found if model.describe(symbol) == row["symbol"]]


def _stale(folded: Folded) -> Iterator[Finding]:
    flag = folded.flag
    yield from (one for one in folded.findings if one.level == "error")
    default = flag.default[1] if flag.default else None
    is_fixed = default is not None and is_same(default.value, flag.value)
    is_fixed = (
        is_fixed and not (flag.keys or flag.options) and (flag.is_variable or not flag.declarations)
    )
    for spot in () if is_fixed else folded.reads:
        message = f"`{flag.name}` is declared retired, and is still read here"
        yield Finding("error", "stale-flag", spot.place, message, "Fold it: `migrate retire` does.")


def _mark_leftovers(unit: Unit, lines: set[int], value: object) -> None:
    """Such as `if True`, a needless `pass`, and code after a `return`."""
    folding, values = unit.folding, unit.values
    for node in ast.walk(unit.tree):
        if isinstance(node, ast.Constant) and node.lineno in lines:
            user = unit.parent(node)
            is_tested = node is getattr(user, "test", getattr(user, "subject", None))
            is_flag = isinstance(node.value, bool) or is_same(node.value, value)
            if is_flag and (is_tested or isinstance(user, _DECIDING)):
                folding.known[node] = node.value
        for body in blocks(node) if isinstance(node, ast.stmt) else ():
            is_reached = True
            for statement in body:
                if statement.lineno in lines and (
                    isinstance(statement, ast.Pass) or not is_reached
                ):
                    folding.removed.add(statement)
                is_reached = is_reached and not leaves(statement, values)
