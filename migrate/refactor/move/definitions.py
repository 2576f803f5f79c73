"""The edits that take top-level definitions or methods from one module to another."""

from __future__ import annotations

from collections.abc import Sequence

from migrate.findings import Finding, Place
from migrate.index.symbols import Symbol
from migrate.refactor.move.contents import Contents, find_contents
from migrate.refactor.move.editing.drafts import Drafts
from migrate.refactor.move.editing.imports import drop_unused
from migrate.refactor.move.transfer import Transfer
from migrate.refactor.move.users import Users, free_name
from migrate.refactor.move.uses import Uses


def move_definitions(
    drafts: Drafts,
    uses: Uses,
    symbols: Sequence[Symbol],
    target: str,
    owner: Symbol | None,
    *,
    alone: bool,
) -> Transfer:
    """`symbols` are of one module. Methods go to the class `owner`."""
    model, source = drafts.model, symbols[0].path
    contents = find_contents(drafts, uses, symbols, alone=alone or source == target)
    transfer = Transfer(drafts, contents, model.files[target], _scope(drafts, target, owner))
    transfer.prepare()
    users = Users(drafts, uses, transfer)
    users.follow_definitions()
    users.follow_imports(transfer.leave(users.is_wanted))
    stub = _move_stubs(drafts, uses, contents, target, owner)
    users.finish()
    for one in filter(None, (transfer, stub)):
        _tidy_target(drafts, uses, one)
        one.arrive()
    return transfer


def _scope(drafts: Drafts, path: str, owner: Symbol | None) -> int:
    """The body of a class, in its module or in that one's stub."""
    if owner is None:
        return 0
    names = (*drafts.model.files[owner.path].owner(owner.scope), owner.name)
    file = drafts.model.files[path]
    return next((scope for scope in reversed(file.classes) if file.owner(scope) == names), 0)


def _tidy_target(drafts: Drafts, uses: Uses, transfer: Transfer) -> None:
    """An `if TYPE_CHECKING:` may have held only what the target now defines."""
    target = transfer.target
    drop_unused(
        drafts,
        drafts.version.effects.outline(target.path),
        [],
        lambda entry: (
            entry.bound not in transfer.needs.reads
            and not uses.of_import(Symbol(target.path, 0, entry.bound))
        ),
        [],
    )


def _move_stubs(
    drafts: Drafts, uses: Uses, contents: Contents, target: str, owner: Symbol | None
) -> Transfer | None:
    model, source = drafts.model, contents.file
    old, new = (model.files.get(f"{path}i") for path in (source.path, target))
    names = [name for name in contents.names if old and name in old.scopes[0].bindings]
    methods = [
        Symbol(old.path, scope, method.name)
        for method in contents.methods
        for scope in (old.classes if old else ())
        if old and old.owner(scope) == source.owner(method.scope)
        if method.name in old.scopes[scope].bindings
    ]
    if old is None or not (names or methods):
        if new is not None and contents.names:
            message = f"this stub does not declare `{contents.names[0]}`"
            drafts.findings.append(Finding("warning", "stub", Place(new.path), message, "Add it."))
        return None
    if new is None or (methods and not _scope(drafts, new.path, owner)):
        message = f"this declares what is to move, and there is no place for it in {target}i"
        way_out = "Write that stub first. One with only the moved names would hide the others."
        drafts.refuse("stub", Place(old.path, 1), message, way_out)
        return None
    declared = Contents(drafts.version.effects.outline(old.path), tuple(names), tuple(methods))
    transfer = Transfer(drafts, declared, new, _scope(drafts, new.path, owner))
    transfer.prepare()
    for name in names:
        free_name(drafts, uses, Symbol(source.path, 0, name), new)
    transfer.leave(lambda symbol: False)
    return transfer
