"""`__all__`: its entries may follow the names, if it is built as before and nothing reads it."""

from __future__ import annotations

from migrate.findings import Place
from migrate.index.facts import Derived, line_of
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.resolve.namespaces import module_symbol
from migrate.verify.align.statements import ExportStatement, ParsedFile
from migrate.verify.change import FINISH, Change


def check_exports(change: Change) -> None:
    for old, new in change.counterpart.items():
        _check_entries(change, old, new)
        if old is not new and (fault := _building_fault(change, old, new)):
            change.flag("changed", new.place(new.export_statements[-1].node), fault)
        before, after = (" ".join(map(str, _names(file.export_statements))) for file in (old, new))
        if not change.rename_map.explains(before, after) and _is_read(change, new):
            change.flag("changed", Place(new.path), "`__all__` changes, and code goes through it")


def _check_entries(change: Change, old: ParsedFile, new: ParsedFile) -> None:
    head = change.head
    before, after = _names(old.export_statements), _names(new.export_statements)
    if before == after and change.disturbed.isdisjoint(after) and "__getattr__" not in new.code:
        return
    # Such a name is served by the module's `__getattr__`, and has to follow the strings there.
    lazy = {name for name in before if not change.base.member(old.path, name)}
    for text in (text for text in change.texts if text.pair.old.file is old) if lazy else ():
        if text.old.value in lazy:
            lazy = lazy - {text.old.value} | {text.new.value}
    for entry, name in zip(new.exports, after, strict=True):
        is_aliased = f"{head.modules.name(new.path)}.{name}" in change.aliased_paths
        if not (name in lazy or is_aliased or head.member(new.path, name)):
            message = f"`__all__` lists `{name}`, which the module does not have"
            change.flag("stale-use", new.place(entry), message, FINISH)


def _building_fault(change: Change, old: ParsedFile, new: ParsedFile) -> str:
    """One plain assignment is just its entries. Several steps must stay the steps they were."""
    if not new.export_statements or all(_is_plain(file.export_statements) for file in (old, new)):
        return ""
    remaining = iter(old.export_statements)
    for step in new.export_statements:
        names = set(_names([step]))
        if not any(step.form == was.form and names <= _may_list(change, was) for was in remaining):
            return "`__all__` is put together in another way"
    starts = old.export_statements[0].form == new.export_statements[0].form
    return "" if starts else "`__all__` no longer starts as it did"


def _may_list(change: Change, listing: ExportStatement) -> set[str]:
    names = _names([listing])
    return set(names).union(*(change.rename_map.names.get(name, ()) for name in names))


def _is_plain(listings: list[ExportStatement]) -> bool:
    return len(listings) < 2 and all(one.is_whole for one in listings)


def _names(listings: list[ExportStatement]) -> list[str]:
    return [str(entry.value) for listing in listings for entry in listing.entries]


def _is_read(change: Change, file: ParsedFile) -> bool:
    """By anything but another `__all__`, whose own users are followed through their stars."""
    model = change.head.model
    itself, listed = model.files[file.path], Symbol(file.path, 0, "__all__")
    near = {file.path, *model.search.files_containing(module_symbol(file.path).name)}
    paths = [path for path in model.search.files_containing("__all__") if path in near]
    for user, read in model.reads("__all__", {listed}, paths):
        if user is itself:
            is_read = any(type(user.exprs[one]) is Derived for one in _users(user, read))
        else:
            is_read = not _builds_all(user, read)
        if is_read:
            return True
    return False


def _users(file: File, read: int) -> list[int]:
    """What is made of an expression, and of that in turn, as in `for x in sorted(__all__)`."""
    found = list(file.parents(read))
    return [*found, *(outer for inner in found for outer in file.parents(inner))]


def _builds_all(file: File, read: int) -> bool:
    around = [s for s in file.facts.statements if not s.scope and s.first <= read < s.last]
    lines = {line_of(binding.at) for binding in file.bindings_of("__all__", 0)}
    return bool(around) and (
        around[-1].first_line in lines or file.path_of(around[-1].first) == "__all__"
    )
